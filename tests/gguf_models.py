"""Random models for llama.cpp, written as GGUF files."""

import json
import re

import numpy as np
import pytest

from tests.models import CHAT_TEMPLATE, byte_level_tokenizer, sentencepiece_tokenizer

gguf = pytest.importorskip("gguf", reason="gguf, which writes the test's model, is not installed")

TOKENIZERS = {
    "gpt2": byte_level_tokenizer(["<think>", "\n\n\n", "<" + "long" * 80 + ">"]),
    "llama": sentencepiece_tokenizer(),
}


def token_type(piece, added):
    if added:
        return gguf.TokenType.CONTROL if added.special else gguf.TokenType.USER_DEFINED
    return gguf.TokenType.BYTE if re.fullmatch("<0x..>", piece) else gguf.TokenType.NORMAL


def write_model(path, kind):
    tokenizer, width, random = TOKENIZERS[kind], 64, np.random.default_rng(0)
    pieces = [tokenizer.id_to_token(token) for token in range(tokenizer.get_vocab_size())]
    added = tokenizer.get_added_tokens_decoder()
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(512)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(width)
    writer.add_block_count(1)
    writer.add_head_count(2)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model(kind)
    writer.add_token_list([*pieces, "[PAD]"])
    types = [token_type(piece, added.get(token)) for token, piece in enumerate(pieces)]
    writer.add_token_types([*types, gguf.TokenType.UNUSED])
    if kind == "gpt2":
        writer.add_tokenizer_pre("gpt-2")
        writer.add_token_merges([" ".join(pair) for pair in json.loads(tokenizer.to_str())["model"]["merges"]])
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)
    writer.add_chat_template(CHAT_TEMPLATE)
    shapes = dict.fromkeys(["token_embd", "output"], (len(pieces) + 1, width))
    shapes |= dict.fromkeys(["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"], (width,))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        shapes[f"blk.0.{name}"] = width, width
    for name, shape in shapes.items():
        writer.add_tensor(f"{name}.weight", random.normal(0, 0.5, shape).astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return str(path)
