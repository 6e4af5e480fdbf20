"""Prompts that the context cannot hold."""

import pickle
import re

import pytest
from tokenizers import AddedToken

import maskwright as mw
from tests.chat.families import chat_for, tool

WORDS = re.compile(r"prompt is too long: (\d+) tokens > (\d+) maximum")


def said(text, **fields):
    return {"messages": [{"role": "user", "content": text}]} | fields


def overflow(prepare, request, context):
    with pytest.raises(mw.ContextError) as caught:
        prepare(request, context=context)
    tokens, most = WORDS.match(pickle.loads(pickle.dumps(caught.value)).reason).groups()
    assert int(most) == context
    return int(tokens)


@pytest.mark.parametrize("text", ["Hello.", "many words <|end|> " * 3000, " " * 140_000], ids=range(3))
def test_the_bound_is_exact(text):
    chat = chat_for("hermes")
    for prepare, request in [(chat.prepare, said(text)), (chat.prepare_completion, {"prompt": text})]:
        ids = prepare(request).prompt_ids
        assert prepare(request, context=len(ids)).prompt_ids == ids
        assert overflow(prepare, request, len(ids) - 1) == len(ids)
    assert overflow(chat.prepare_completion, {"prompt": [5] * 9}, 8) == 9


def test_a_long_text_is_refused_by_its_start_and_before_the_compile(monkeypatch):
    chat, text = chat_for("hermes"), "many words " * 20_000
    encode, lengths = chat.tokenizer.encode, []
    whole = len(encode(text))
    monkeypatch.setattr(
        chat.tokenizer, "encode", lambda text, **more: lengths.append(len(text)) or encode(text, **more)
    )
    for prepare, request in [
        (chat.prepare, said(text, guided_regex="(")),
        (chat.prepare, said("Hello.", tools=[tool("weather", description=text)])),
        (chat.prepare_completion, {"prompt": text, "guided_regex": "("}),
    ]:
        assert overflow(prepare, request, 100) == pytest.approx(whole, rel=0.1)
    assert max(lengths) < len(text) / 10


@pytest.mark.parametrize("text", ["<left>" + " " * 150_000 + "a", "a" + " " * 150_000 + "<right>"], ids=range(2))
def test_a_long_text_fits_if_the_tokenizer_drops_most_of_it(text):
    tokenizer = pickle.loads(pickle.dumps(chat_for("hermes").tokenizer))
    tokenizer.add_tokens([AddedToken("<left>", rstrip=True), AddedToken("<right>", lstrip=True)])
    chat = mw.ChatFormat(tokenizer, mw.Vocabulary.from_tokenizer(tokenizer))
    assert len(chat.prepare_completion({"prompt": text}, context=10).prompt_ids) == 2
