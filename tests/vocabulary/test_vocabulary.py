import pickle

import numpy as np
import pytest

import maskwright as mw

TOKENS = [b" a", b"\xc3", b"\xa9", b"<tool>", b"</s>"]


def describe(vocabulary):
    tokens = [vocabulary.token_bytes(token) for token in range(vocabulary.size)]
    return tokens, vocabulary.stop_ids, vocabulary.control_ids, vocabulary.drops_leading_space


@pytest.fixture
def vocabulary():
    return mw.Vocabulary(TOKENS, stop_ids=np.array([4, 6]), control_ids=[3], size=8, drops_leading_space=True)


def test_a_list_of_token_bytes(vocabulary):
    assert describe(vocabulary) == ([*TOKENS, b"", b"", b""], (4, 6), {3}, True)
    for token in (-1, 8):
        with pytest.raises(IndexError, match="outside the vocabulary"):
            vocabulary.token_bytes(token)


def test_pickle(vocabulary):
    assert describe(pickle.loads(pickle.dumps(vocabulary))) == describe(vocabulary)


def test_a_stream_holds_back_half_a_character(vocabulary):
    stream = mw.TextStream(vocabulary)
    assert [stream.push(token) for token in (0, 0, 1, 2, 3, 4, 1)] == ["a", " a", "", "é", "<tool>", "", ""]
    assert stream.flush() == "\ufffd"


def test_every_source_gives_the_same_vocabulary(tiny_model_folder, tiny_model, tiny_tokenizer, tiny_vocabulary):
    from_folder = mw.Vocabulary.from_pretrained(tiny_model_folder)
    from_objects = mw.Vocabulary.from_tokenizer(tiny_tokenizer, config=tiny_model.config)
    assert describe(from_folder) == describe(from_objects) == describe(tiny_vocabulary)
    alone = mw.Vocabulary.from_tokenizer(tiny_tokenizer)
    assert (alone.size, alone.stop_ids) == (len(tiny_tokenizer), (2,))
    assert mw.Vocabulary.from_tokenizer(tiny_tokenizer, generation_config={"eos_token_id": 0}).stop_ids == (0, 2)


@pytest.mark.parametrize(
    ("tokens", "options", "message"),
    [
        (["a"], {}, "bytes object"),
        ([], {}, "size must be"),
        (TOKENS, {"size": True}, "size must be"),
        (TOKENS, {"size": 2**31}, "size must be"),
        (TOKENS, {"stop_ids": [5]}, "stop_ids holds 5"),
        (TOKENS, {"stop_ids": 4}, "collection of integers"),
        (TOKENS, {"control_ids": [-1]}, "control_ids holds -1"),
    ],
)
def test_bad_arguments(tokens, options, message):
    with pytest.raises(mw.VocabularyError, match=message):
        mw.Vocabulary(tokens, **{"stop_ids": [0]} | options)


def test_an_object_that_is_no_tokenizer():
    with pytest.raises(mw.VocabularyError, match="a str is not backed"):
        mw.Vocabulary.from_tokenizer("gpt2")
