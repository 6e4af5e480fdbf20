import pytest

import maskwright as mw
from tests.models import allowed_tokens, byte_level_tokenizer, save_tokenizer

TOKENIZER = byte_level_tokenizer()
OMNI = {
    "model_type": "nemotron_h_omni",
    "eos_token_id": 11,
    "llm_config": {"model_type": "nemotron_h", "vocab_size": 131072, "eos_token_id": 11},
}


@pytest.fixture
def load(tmp_path):
    return lambda **files: mw.Vocabulary.from_pretrained(save_tokenizer(tmp_path, TOKENIZER, **files))


@pytest.mark.parametrize(
    ("changes", "size"),
    [
        ({}, 131072),
        ({"vocab_size": 500}, 131072),
        ({"text_config": None}, 131072),
        ({"text_config": {}}, 131072),
        ({"text_config": {"vocab_size": 600}, "vocab_size": 500}, 600),
        ({"llm_config": "nemotron_h", "vocab_size": 500}, 500),
        ({"llm_config": None, "vision_config": {"vocab_size": 700}}, TOKENIZER.get_vocab_size()),
        ({"text_config": {"vocab_size": 2147483647}}, 2147483647),
    ],
)
def test_width(load, changes, size):
    vocabulary = load(config=OMNI | changes)
    assert (vocabulary.size, vocabulary.stop_ids) == (size, (11,))


@pytest.mark.parametrize("bad", [0, -1, True, "5", 1.5, 512.0, 2147483648, None, [5]])
def test_a_bad_width_falls_through(load, bad):
    place = {"vocab_size": bad}
    assert load(config=OMNI | {"text_config": place}).size == 131072
    assert load(config=OMNI | {"text_config": place, "llm_config": place, "vocab_size": 500}).size == 500
    assert load(config=OMNI | {"llm_config": place} | place).size == TOKENIZER.get_vocab_size()


def test_stop_ids_are_the_union(load):
    vocabulary = load(
        config={"eos_token_id": 5, "text_config": {"eos_token_id": [6, 7]}, "vision_config": {"eos_token_id": 8}},
        generation_config={"eos_token_id": [5, 11, True, "12", -1, None, 10**6]},
        tokenizer_config={"eos_token": {"content": "<|im_end|>"}},
        special_tokens_map={"eos_token": "<|endoftext|>"},
    )
    assert vocabulary.stop_ids == (0, 2, 5, 6, 7, 11)


def test_a_model_without_a_stop_token_is_reported(load):
    with pytest.warns(UserWarning, match="pass stop_ids"):
        assert load().stop_ids == ()


@pytest.mark.parametrize("size", [300, 1000])
def test_only_columns_with_a_token_are_allowed(load, size):
    vocabulary = load(config={"vocab_size": size, "eos_token_id": 2})
    mask = mw.allocate_mask(1, size)
    mw.Matcher(mw.regex("(?s).*"), vocabulary).fill_mask(mask)
    texts = {token: TOKENIZER.decode([token]) for token in range(3, min(size, TOKENIZER.get_vocab_size()))}
    assert {token for token, text in texts.items() if text.isascii()} < set(allowed_tokens(mask[0])) <= {2, *texts}
