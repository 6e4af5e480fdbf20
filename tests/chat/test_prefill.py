"""Replies that go on from the last message."""

import json
import pickle

import pytest

import maskwright as mw
from tests import models
from tests.chat.families import PROMPT_OPENS, QUESTION, calls_of, chat_for, encode, passes, tool, walk, written

PAIR = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"const": "x" * 40}}, "required": ["a", "b"]}


def go_on(chat, text, **fields):
    messages = [*QUESTION, {"role": "assistant", "content": text}]
    return chat.prepare({"messages": messages, "continue_final_message": True} | fields)


def test_the_prompt_ends_with_the_text_and_the_reply_is_no_reasoning():
    chat = chat_for("hermes", PROMPT_OPENS)
    turn = go_on(chat, "It is <|end|> ", add_generation_prompt=False)
    assert chat.tokenizer.decode(turn.prompt_ids).endswith("<|end|><|turn|>assistant\nIt is <|end|> ")
    assert turn.prompt_ids.count(chat.vocabulary.stop_ids[0]) == 1
    assert turn.parse(encode(chat, "green.")) == {"role": "assistant", "content": "green."}


def test_a_call_may_follow():
    chat = chat_for("hermes")
    turn, reply = go_on(chat, "Let me", tools=[tool("f")]), encode(chat, " see." + written("hermes", ("f", {})))
    assert passes(turn, reply) and calls_of(turn.parse(reply)) == [("f", {})]
    assert turn.parse(reply)["content"] == " see."


def test_an_answer_that_has_begun_is_completed():
    chat, text = chat_for("hermes"), '{"a": 1'
    turn = chat.attach(pickle.loads(pickle.dumps(go_on(chat, text, guided_json=PAIR, tools=[tool("f")]))))
    with pytest.raises(mw.BudgetError) as caught:
        turn.matcher(3)
    assert caught.value.max_tokens == 3
    with pytest.raises(mw.RequestError, match=r"^stop_token_ids: "):
        turn.matcher(stop_ids=encode(chat, text)[-2:])
    for seed in range(5):
        tokens = walk(turn, seed, max_tokens=caught.value.needed)
        assert len(tokens) <= caught.value.needed
        assert json.loads(text + turn.parse(tokens)["content"])["b"] == "x" * 40


def test_after_any_other_text_the_reply_is_a_whole_answer():
    chat = chat_for("hermes")
    turn = go_on(chat, "The answer is: ", guided_choice=["yes", "no"])
    assert passes(turn, encode(chat, "yes")) and not passes(turn, encode(chat, "es"))
    with pytest.raises(mw.RequestError, match=r"^guided_json: no valid answer begins"):
        go_on(chat, '{"a": true', guided_json=PAIR)


def test_the_space_before_the_next_word_is_kept():
    from transformers import PreTrainedTokenizerFast

    tokenizer = PreTrainedTokenizerFast(tokenizer_object=models.sentencepiece_tokenizer(), eos_token="</s>")
    template = "{% for message in messages %}<s>{{ message.content | trim }}</s>{% endfor %}"
    chat = mw.ChatFormat(tokenizer, mw.Vocabulary.from_tokenizer(tokenizer), chat_template=template)
    reply = tokenizer.encode("yes</s>", add_special_tokens=False)
    for fields, content in [({}, " yes"), ({"regex": "no yes"}, " yes"), ({"regex": "yes"}, "yes")]:
        turn = go_on(chat, "no", **fields)
        assert turn.parse(reply)["content"] == content and (not fields or passes(turn, reply))


def test_a_message_with_calls_cannot_be_continued():
    made = {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": "{}"}}]}
    with pytest.raises(mw.RequestError, match=r"^messages\[1\]: "):
        chat_for("hermes").prepare({"messages": [*QUESTION, made], "continue_final_message": True})
