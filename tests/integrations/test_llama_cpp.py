"""Against the real host, on a random model in a GGUF file. These tests need no torch."""

import re

import numpy as np
import pytest

import maskwright as mw
from maskwright.integrations.llama_cpp import GrammarProcessor, model_vocabulary
from tests.gguf_models import TOKENIZERS, write_model
from tests.models import assert_is_person, byte_level_tokenizer, run_example

llama_cpp = pytest.importorskip("llama_cpp", reason="llama-cpp-python is not installed")

PATTERN = r"é[0-9]{3} [a-f]{2,6}"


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
    assert model_vocabulary(llama, text_ids=[1]).control_ids == ours.control_ids - {1}
    from_file = mw.Vocabulary.from_pretrained(llama.model_path)
    assert [from_file.token_bytes(token) for token in range(from_file.size)] == [*tokens, b""]
    assert from_file.control_ids == ours.control_ids and set(from_file.stop_ids) <= set(ours.stop_ids)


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


def test_an_html_tag_is_text(tmp_path, monkeypatch):
    tokenizer = byte_level_tokenizer(["<think>", "<table>"])
    monkeypatch.setitem(TOKENIZERS, "gpt2", tokenizer)
    llama = llama_cpp.Llama(write_model(tmp_path / "model.gguf", "gpt2"), vocab_only=True, verbose=False)
    assert model_vocabulary(llama).control_ids == {0, 1, 2, tokenizer.token_to_id("<think>")}
