"""Logits processors for other engines: `transformers`, `mlx_lm` and `llama_cpp`. Each module imports its own host."""
