"""Properties of every style, on random replies under the masks."""

import json
import random

import jsonschema
import pytest

from maskwright.chat import Arguments, CallStart, assemble
from tests.chat.families import (
    MODEL_OPENS,
    PROMPT_OPENS,
    STYLES,
    ask,
    calls_of,
    chat_for,
    encode,
    named,
    passes,
    shaped,
    tool,
    walk,
    written,
)

SCHEMAS = {
    "plain": {
        "properties": {"text": {"type": "string"}, "n": {"type": "integer", "maximum": 9}, "on": {"type": "boolean"}},
        "required": ["text", "on"],
        "additionalProperties": False,
    },
    "strings": {
        "properties": {
            "a": {"type": "string", "pattern": "^[<>/a-z\\n]*$", "minLength": 2, "maxLength": 14},
            "ab": {"enum": ["<", '["', "", "1", 1, None, "\n"]},
            "b": {"type": "string", "maxLength": 3},
        },
        "minProperties": 2,
        "additionalProperties": False,
    },
    "mixed": {
        "properties": {"v": {"type": ["string", "integer", "array"], "minimum": 5, "maxLength": 2, "maxItems": 1}},
        "required": ["v"],
        "patternProperties": {"^x[12]$": {"type": ["null", "string"], "maxLength": 4}},
        "additionalProperties": False,
    },
    "open": {"type": "object", "maxProperties": 2},
    "union": {
        "oneOf": [
            {"properties": {"v": {"enum": ["1", "2"]}, "k": {"const": "a"}}, "required": ["v", "k"]},
            {"properties": {"v": {"enum": [1, 2]}, "k": {"const": "b"}}, "required": ["v", "k"]},
        ],
        "maxProperties": 2,
    },
}
TOOLS = [tool(name, schema, strict=True) for name, schema in SCHEMAS.items()]
ANSWER = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"], "maxProperties": 2}


def respelled(vocabulary, tokens, generator):
    """The same reply, split at other places."""
    ids = {vocabulary.token_bytes(t): t for t in range(vocabulary.size) if t not in vocabulary.control_ids}
    result, text = [], b""
    for token in tokens:
        if token not in vocabulary.control_ids:
            text += vocabulary.token_bytes(token)
            continue
        while text:
            piece = generator.choice([text[:n] for n in range(1, 9) if text[:n] in ids])
            result.append(ids[piece])
            text = text[len(piece) :]
        result.append(token)
    return result


def check(chat, turn, tokens, seed):
    message = turn.parse(tokens)
    for name, arguments in calls_of(message):
        jsonschema.validate(arguments, SCHEMAS[name])
    other = respelled(chat.vocabulary, tokens, random.Random(seed))
    assert turn.thinking_budget is not None or all(map(turn.matcher().accept, other))
    parser = turn.parser()
    deltas = [delta for token in other for delta in parser.feed(token)]
    assert parser.finish() == []
    assert assemble(deltas) == message
    assert all(isinstance(delta, CallStart) or delta.text for delta in deltas)
    return message


@pytest.mark.parametrize("controls", [True, False])
@pytest.mark.parametrize("name", STYLES)
def test_forced_calls_parse_and_validate(name, controls):
    chat = chat_for(name, controls=controls)
    for seed, choice in enumerate([*map(named, SCHEMAS), "required"] * 3):
        turn = ask(chat, tools=TOOLS, tool_choice=choice)
        message = check(chat, turn, walk(turn, seed, max_tokens=250), seed)
        assert message["content"] is None
        names = [name for name, _ in calls_of(message)]
        assert names if choice == "required" else names == [choice["function"]["name"]]


@pytest.mark.parametrize("name", STYLES)
def test_a_request_s_own_stop_token_may_be_the_last_marker_or_follow_it(name):
    chat = chat_for(name)
    turn, [other] = ask(chat, tools=TOOLS, tool_choice="required"), encode(chat, "<|image|>", stop=False)
    whole = encode(chat, written(name, ("plain", {"text": "a", "on": True})).rstrip(), stop=False)
    for *tokens, stop in [[*whole, other]] + [whole] * (whole[-1] in chat.vocabulary.control_ids):
        parser = turn.parser()
        message = assemble([delta for token in tokens for delta in parser.feed(token)] + parser.stop(stop))
        assert (calls_of(message), message["content"]) == ([("plain", {"text": "a", "on": True})], None)


@pytest.mark.parametrize("controls", [True, False])
@pytest.mark.parametrize("name", STYLES)
def test_a_call_that_opens_in_free_text_is_valid(name, controls):
    chat = chat_for(name, MODEL_OPENS, controls)
    turn = ask(chat, tools=TOOLS)
    opening = written(name, ("plain", {})).partition("plain")[0]
    for seed, before in enumerate(["", "<think>Hm.</think>\n", "" if name == "llama-3" else "So <"] * 2):
        tokens = walk(turn, seed, lead=encode(chat, before + opening, stop=False), max_tokens=250)
        assert calls_of(check(chat, turn, tokens, seed))


@pytest.mark.parametrize("controls", [True, False])
@pytest.mark.parametrize("name", STYLES)
def test_after_thinking_a_reply_is_calls_or_the_format(name, controls):
    chat = chat_for(name, PROMPT_OPENS, controls)
    turn = ask(chat, tools=TOOLS, response_format=shaped(ANSWER))
    for seed in range(6):
        lead = encode(chat, "Hm.</think>", stop=False) if seed else ()
        message = check(chat, turn, walk(turn, seed, lead=lead, max_tokens=200), seed)
        if "tool_calls" in message:
            assert message["content"] is None
        else:
            jsonschema.validate(json.loads(message["content"]), ANSWER)


@pytest.mark.parametrize("name", STYLES)
def test_a_reply_cut_anywhere_gives_a_start_of_the_whole_and_no_markup(name):
    chat = chat_for(name)
    turn = ask(chat, tools=TOOLS, tool_choice="required")
    calls = [("plain", {"text": "a <b> c", "on": True}), ("open", {"k": [1, "]"]})]
    tokens = encode(chat, written(name, *calls[: 1 if name == "llama-3" else 2]))
    whole = turn.parse(tokens)["tool_calls"]
    for cut in range(len(tokens)):
        message = turn.parse(tokens[:cut])
        assert not message["content"]
        for part, call in zip(message.get("tool_calls", []), whole, strict=False):
            assert call["function"]["arguments"].startswith(part["function"]["arguments"])


@pytest.mark.parametrize("name", STYLES)
def test_a_long_value_is_streamed_as_it_is_made(name):
    chat = chat_for(name)
    turn = ask(chat, tools=TOOLS)
    tokens = encode(chat, written(name, ("open", {"k": "1 q w z j q w z j q w z j"})))
    assert passes(turn, tokens)
    parser = turn.parser()
    pieces = [delta.text for token in tokens for delta in parser.feed(token) if isinstance(delta, Arguments)]
    assert len(pieces) > 12


@pytest.mark.parametrize("name", STYLES)
def test_tokens_that_no_mask_checked_never_break_the_parser(name):
    chat = chat_for(name, MODEL_OPENS)
    turn, generator = ask(chat, tools=TOOLS), random.Random(0)
    valid = encode(chat, written(name, ("union", {"v": "1", "k": "a"})))
    for _ in range(60):
        tokens = list(valid)
        tokens[generator.randrange(len(tokens))] = generator.randrange(chat.vocabulary.size)
        json.dumps(turn.parse(tokens), ensure_ascii=False).encode()
    unknown = written(name, ("unknown", {}))
    assert turn.parse(encode(chat, unknown))["content"].strip() == unknown.strip()
