"""Token bytes, checked against what the tokenizers library itself decodes."""

import random

import pytest
from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers

import maskwright as mw
from tests.models import allowed_tokens, byte_level_tokenizer, save_tokenizer, sentencepiece_tokenizer


def read(tokenizer, **options):
    return mw.Vocabulary.from_tokenizer(tokenizer, stop_ids=[2], **options)


def unigram(scheme):
    pieces = ["<unk>", "<s>", "</s>", "▁", "▁yes", "no", "y", "e", "s", "n", "o"]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=0))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=scheme)
    tokenizer.decoder = decoders.Metaspace(prepend_scheme=scheme)
    return tokenizer


def test_every_token_of_a_real_tokenizer(hub_vocabulary, hub_tokenizer):
    ids = [token for token in range(hub_vocabulary.size) if token not in hub_vocabulary.stop_ids]
    expected = hub_tokenizer.decode_batch([[token] for token in ids], skip_special_tokens=False)
    assert [hub_vocabulary.decode([token]) for token in ids] == expected
    assert hub_vocabulary.stop_ids == (50256,) and hub_vocabulary.control_ids == {50256}


@pytest.mark.parametrize("make", [byte_level_tokenizer, sentencepiece_tokenizer])
def test_any_text_comes_back(make):
    tokenizer, generator = make(), random.Random(0)
    vocabulary = read(tokenizer)
    alphabet = [*map(chr, range(0x180)), "yes", " no", "  ", "東京", "🙂"]
    for _ in range(200):
        text = "".join(generator.choices(alphabet, k=8))
        assert vocabulary.decode(tokenizer.encode(text).ids) == text


@pytest.mark.parametrize(("scheme", "text"), [("always", "yes yesno"), ("first", "yes yesno"), ("never", " yes yesno")])
def test_metaspace(scheme, text):
    assert read(unigram(scheme)).decode([4, 4, 5]) == unigram(scheme).decode([4, 4, 5]) == text


def test_sentencepieces_first_token_loses_its_space():
    tokenizer = sentencepiece_tokenizer()
    vocabulary, token = read(tokenizer), tokenizer.token_to_id
    assert vocabulary.drops_leading_space and vocabulary.token_bytes(token("▁yes")) == b" yes"
    matcher = mw.Matcher(mw.choice(["yesno"]), vocabulary)
    assert matcher.accept(token("▁yes")) and not matcher.accept(token("▁no")) and matcher.accept(token("no"))


def test_a_missing_decoder_is_taken_from_the_pre_tokenizer():
    tokenizer = byte_level_tokenizer()
    tokenizer.decoder = None
    assert read(tokenizer).decode(tokenizer.encode("the café").ids) == "the café"


@pytest.mark.parametrize("decoder", [decoders.WordPiece(), decoders.BPEDecoder(), decoders.Strip(" ", 1, 0), None])
def test_decoders_without_fixed_bytes_are_refused(decoder):
    tokenizer = Tokenizer(models.WordLevel({"a": 0, "b": 1, "c": 2}, unk_token="a"))
    tokenizer.decoder = decoder
    with pytest.raises(mw.VocabularyError, match="list of token bytes"):
        read(tokenizer)


def test_added_tokens_are_control_tokens_but_for_blanks():
    tokenizer = byte_level_tokenizer([AddedToken("</think>", special=False), "｜DSML｜", "\n\n\n", "    "])
    think, dsml, lines, spaces = map(tokenizer.token_to_id, ["</think>", "｜DSML｜", "\n\n\n", "    "])
    vocabulary = read(tokenizer)
    assert vocabulary.control_ids == {0, 1, 2, think, dsml}
    assert [vocabulary.decode([token]) for token in (dsml, lines, spaces)] == ["｜DSML｜", "\n\n\n", "    "]

    mask, anything = mw.allocate_mask(2, vocabulary.size), mw.regex("(?s).+")
    mw.fill_masks([mw.Matcher(anything, vocabulary), mw.Matcher(anything, read(tokenizer, control_ids=[dsml]))], mask)
    assert {think, dsml, lines, spaces} & set(allowed_tokens(mask[0])) == {lines, spaces}
    assert {think, dsml, lines, spaces} & set(allowed_tokens(mask[1])) == {think, lines, spaces}


def test_sentencepieces_added_blanks_are_spaces():
    tokenizer = sentencepiece_tokenizer()
    tokenizer.add_tokens(["▁▁▁", "<｜end▁of▁turn｜>"])
    vocabulary = read(tokenizer)
    blanks, marker = vocabulary.size - 2, vocabulary.size - 1
    assert vocabulary.token_bytes(blanks) == b"   " and vocabulary.control_ids == {0, 1, 2, marker}
    assert vocabulary.decode([marker]) == "<｜end▁of▁turn｜>"


def test_added_tokens_that_only_the_tokenizer_config_lists(tmp_path):
    config = {"added_tokens_decoder": {"400": {"content": "<turn>"}}, "eos_token": "<turn>"}
    vocabulary = mw.Vocabulary.from_pretrained(
        save_tokenizer(tmp_path, byte_level_tokenizer(), tokenizer_config=config)
    )
    assert (vocabulary.size, vocabulary.stop_ids, vocabulary.token_bytes(399)) == (401, (400,), b"")
