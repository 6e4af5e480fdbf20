"""Against the real host, on a random model that is written here as a GGUF file. These tests need no torch."""

import json
import re

import numpy as np
import pytest

import maskwright as mw
from maskwright.integrations.llama_cpp import GrammarProcessor, model_vocabulary
from tests.models import CHAT_TEMPLATE, assert_is_person, byte_level_tokenizer, run_example, sentencepiece_tokenizer

llama_cpp = pytest.importorskip("llama_cpp", reason="llama-cpp-python is not installed")
gguf = pytest.importorskip("gguf", reason="gguf, which writes the test's model, is not installed")

PATTERN = r"é[0-9]{3} [a-f]{2,6}"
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


@pytest.fixture(scope="module", params=list(TOKENIZERS))
def llama(request, tmp_path_factory):
    path = write_model(tmp_path_factory.mktemp("gguf") / "model.gguf", request.param)
    return llama_cpp.Llama(path, n_threads=1, n_threads_batch=1, verbose=False)


def test_the_vocabulary_is_the_tokenizers(llama):
    ours = model_vocabulary(llama)
    original = mw.Vocabulary.from_tokenizer(TOKENIZERS[llama.metadata["tokenizer.ggml.model"]], stop_ids=[2])
    tokens = [original.token_bytes(token) for token in range(original.size)]
    assert [ours.token_bytes(token) for token in range(ours.size)] == [*tokens, b""]
    assert ours.control_ids == original.control_ids and 2 in ours.stop_ids


@pytest.mark.parametrize("temperature", [0, 1.5])
def test_completions_with_one_processor(llama, temperature):
    processor = GrammarProcessor(mw.regex(PATTERN), model_vocabulary(llama))
    for prompt in ("no", "no", "no yes no"):
        with processor:
            choice = llama(prompt, logits_processor=[processor], max_tokens=40, temperature=temperature)["choices"][0]
        assert re.fullmatch(PATTERN, choice["text"]) and choice["finish_reason"] == "stop"


def test_a_streamed_reply_finishes_within_max_tokens(llama):
    with GrammarProcessor(mw.regex("[a-z]{3,200};"), model_vocabulary(llama), max_tokens=8) as processor:
        chunks = [chunk["choices"][0] for chunk in llama("no", logits_processor=[processor], max_tokens=8, stream=True)]
    assert re.fullmatch("[a-z]{3,200};", "".join(chunk["text"] for chunk in chunks))
    assert chunks[-1]["finish_reason"] == "stop"


def test_a_failure_stops_the_reply_and_is_raised(llama):
    def forbid_b(input_ids, scores):
        scores[[token for token in range(len(scores)) if vocabulary.token_bytes(token) == b"b"]] = -np.inf
        return scores

    vocabulary = model_vocabulary(llama)
    processor = GrammarProcessor(mw.regex("7b7"), vocabulary)
    with pytest.raises(mw.DeadEndError), processor:
        reply = llama("no", logits_processor=[forbid_b, processor], max_tokens=20)
    assert reply["choices"][0]["text"] == "7"
    with processor:
        assert llama("no", logits_processor=[processor])["choices"][0]["text"] == "7b7"


def test_a_draft_model_is_refused(llama, monkeypatch):
    monkeypatch.setattr(llama, "draft_model", llama_cpp.llama_speculative.LlamaPromptLookupDecoding())
    with pytest.raises(ValueError, match="without draft_model"):
        model_vocabulary(llama)


def test_the_example(llama):
    assert_is_person(run_example("with_llama_cpp.py", llama.model_path))
