"""JSON from mlx-lm: python examples/with_mlx_lm.py [MODEL]"""

import sys
from pathlib import Path

from mlx_lm import generate, load

import maskwright as mw
from maskwright.integrations.mlx_lm import GrammarProcessor

name = sys.argv[1] if len(sys.argv) > 1 else "HuggingFaceTB/SmolLM2-135M-Instruct"
model, tokenizer = load(name)
grammar = mw.json_schema(Path(__file__).with_name("person.schema.json").read_text())
processor = GrammarProcessor(grammar, mw.Vocabulary.from_pretrained(name), max_tokens=80)

chat = [{"role": "user", "content": "The mathematician Ada Lovelace was born in London in 1815. Describe her in JSON."}]
prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True)
print(generate(model, tokenizer, prompt, logits_processors=[processor], max_tokens=80))
