"""`tool_choice`, and what else a request says about its tools."""

import numpy as np
import pytest

import maskwright as mw
from maskwright.chat import Content
from tests.chat.families import (
    PROMPT_OPENS,
    STYLES,
    allowed,
    ask,
    calls_of,
    chat_for,
    encode,
    named,
    passes,
    shaped,
    tool,
    written,
)

CITY = {"properties": {"city": {"type": "string"}}, "required": ["city"], "additionalProperties": False}
TOOLS = [tool("weather", CITY), tool("time", CITY), tool("ping")]
WEATHER, TIME = ("weather", {"city": "Oslo"}), ("time", {"city": "Lima"})
ODD = {"properties": {"rows": {"type": "array", "items": {"type": "object"}, "uniqueItems": True}}}
IMPOSSIBLE = CITY | {"properties": {"city": {"enum": []}}}
MANY_CALLS = [name for name in STYLES if name != "llama-3"]


def accepts(name, text, **fields):
    chat = chat_for(name)
    return passes(ask(chat, tools=TOOLS, **fields), encode(chat, text))


def allowed_tools(mode, *names):
    return {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": [named(name) for name in names]}}


@pytest.mark.parametrize("name", STYLES)
@pytest.mark.parametrize(
    ("choice", "prose", "weather", "time"),
    [
        (None, True, True, True),
        ("auto", True, True, True),
        ("none", True, False, False),
        ("required", False, True, True),
        (named("time"), False, False, True),
        (allowed_tools("auto", "time", "ping"), True, False, True),
        (allowed_tools("required", "weather"), False, True, False),
        (allowed_tools("auto"), True, False, False),
    ],
)
def test_tool_choice(name, choice, prose, weather, time):
    replies = ["It is < 3 {degrees}.", written(name, WEATHER), written(name, TIME), written(name, ("time", {}))]
    assert [accepts(name, reply, tool_choice=choice) for reply in replies] == [prose, weather, time, False]
    assert (
        ask(chat_for(name), tools=TOOLS, tool_choice=choice).prompt_ids == ask(chat_for(name), tools=TOOLS).prompt_ids
    )


@pytest.mark.parametrize("name", STYLES)
def test_a_model_that_would_write_a_valid_call_is_not_steered(name):
    chat = chat_for(name, PROMPT_OPENS)
    own = encode(chat, "Ask for the time.\n</think>" + written(name, TIME))
    for choice in ("auto", "required", named("time")):
        matcher, mask = ask(chat, tools=TOOLS, tool_choice=choice).matcher(), mw.allocate_mask(1, chat.vocabulary.size)
        for token in own:
            logits = np.eye(1, chat.vocabulary.size, token, dtype=np.float32)
            matcher.fill_mask(mask)
            mw.apply_mask(logits, mask)
            assert logits.argmax() == token and matcher.accept(token)


@pytest.mark.parametrize("name", STYLES)
def test_how_many_calls(name):
    twice = written(name, TIME, TIME)
    for choice in ("auto", "required"):
        assert accepts(name, twice, tool_choice=choice) == (name in MANY_CALLS)
        assert not accepts(name, twice, tool_choice=choice, parallel_tool_calls=False)
        assert accepts(name, written(name, TIME), tool_choice=choice, parallel_tool_calls=False)
    assert not accepts(name, twice, tool_choice=named("time"))
    assert not accepts(name, written(name, TIME) * 2, parallel_tool_calls=False)
    assert not accepts(name, "\n" * 9 + written(name, TIME), tool_choice="required")


@pytest.mark.parametrize("name", MANY_CALLS)
def test_text_round_calls_is_content(name):
    chat = chat_for(name)
    turn = ask(chat, tools=TOOLS)
    tokens = encode(chat, f"First:\n{written(name, WEATHER).strip()} then\n\n{written(name, TIME)}\n")
    assert passes(turn, tokens)
    assert (turn.parse(tokens)["content"], calls_of(turn.parse(tokens))) == ("First: then", [WEATHER, TIME])
    assert turn.parse(encode(chat, " No call <\n")) == {"role": "assistant", "content": " No call <\n"}


@pytest.mark.parametrize("name", ["deepseek-v4.1", "hermes", "mistral", "kimi-k2"])
def test_the_letters_of_a_control_token_open_no_call(name):
    chat, text = chat_for(name), written(name, ("time", {"wrong": 1}))
    for choice in ("auto", "none"):
        turn = ask(chat, tools=TOOLS, tool_choice=choice)
        assert passes(turn, encode(chat, f"«{text}»"))
        assert turn.parse(encode(chat, f"«{text}»")) == {"role": "assistant", "content": text}


def test_free_text_allows_every_token_but_the_never_set():
    chat = chat_for("hermes")
    vocabulary, options = chat.vocabulary, allowed(ask(chat, tools=TOOLS).matcher())
    controls = {vocabulary.token_bytes(token) for token in options if token in vocabulary.control_ids}
    assert controls == {b"<tool_call>", b"<|end|>"}
    plain = [token for token in range(vocabulary.size) if token not in vocabulary.control_ids]
    assert {token for token in plain if vocabulary.token_bytes(token).isascii()} - set(options) == {
        token for token in plain if not vocabulary.token_bytes(token)
    }


@pytest.mark.parametrize("fields", [{}, {"tools": []}, {"tool_choice": "none"}, {"response_format": {"type": "text"}}])
def test_a_request_that_asks_for_nothing_has_no_matcher(fields):
    chat = chat_for("hermes")
    turn = ask(chat, **fields)
    assert (turn.grammar, turn.matcher(), turn.constrained) == (None, None, False)
    assert turn.parse(encode(chat, " <tool_call> ok\n")) == {"role": "assistant", "content": " <tool_call> ok\n"}


@pytest.mark.parametrize("name", STYLES)
def test_tools_beside_a_format_mean_a_call_or_the_json(name):
    chat, answer = chat_for(name), '{"name": "weather"}'
    fields = {"response_format": shaped({"properties": {"name": {"type": "string"}}, "type": "object"})}
    assert [accepts(name, text, **fields) for text in (answer, written(name, TIME), "Hello")] == [True, True, False]
    turn = ask(chat, tools=TOOLS, **fields)
    assert turn.parse(encode(chat, answer)) == {"role": "assistant", "content": answer}
    assert calls_of(turn.parse(encode(chat, written(name, TIME)))) == [TIME]
    for forced in ("required", named("time")):
        assert not accepts(name, answer, tool_choice=forced, **fields)
        assert accepts(name, written(name, TIME), tool_choice=forced, **fields)


def test_json_that_only_looks_like_a_call_is_the_answer():
    chat, text = chat_for("llama-3"), written("llama-3", ("time", {"wrong": 1}))
    turn = ask(chat, tools=TOOLS, response_format={"type": "json_object"})
    assert passes(turn, encode(chat, text))
    assert turn.parse(encode(chat, text)) == {"role": "assistant", "content": text}


def test_the_parser_says_when_text_is_free():
    chat = chat_for("hermes")
    parser = ask(chat, tools=TOOLS).parser()
    call = encode(chat, written("hermes", TIME), stop=False)
    assert parser.feed(encode(chat, "q")[0]) == [Content("q", free=True)]
    assert parser.in_free_text
    for token in call[:-3]:
        parser.feed(token)
        assert not parser.in_free_text
    parser = ask(chat, guided_regex="q+").parser()
    assert parser.feed(encode(chat, "q")[0]) == [Content("q", free=False)]
    assert not parser.in_free_text


@pytest.mark.parametrize("name", ["hermes", "xml", "deepseek-v4.1"])
def test_an_odd_keyword_refuses_a_strict_tool_and_is_reported_for_another(name):
    chat = chat_for(name)
    turn = ask(chat, tools=[tool("ping"), tool("odd", ODD)])
    [relaxed] = turn.relaxed
    assert relaxed.keyword == "uniqueItems"
    assert relaxed.pointer.startswith("#/tools/1/function/parameters/properties/rows")
    assert passes(turn, encode(chat, written(name, ("odd", {"rows": [{}, {}]}))))
    assert not passes(turn, encode(chat, written(name, ("odd", {"rows": [1]}))))
    strict = ask(chat, tools=[tool("odd", ODD, strict=True)])
    assert passes(strict, encode(chat, written(name, ("odd", {"rows": [{}, {"a": 1}]}))))
    assert not passes(strict, encode(chat, written(name, ("odd", {"rows": [{}, {}]}))))
    echo = {"type": "object", "properties": {"rows": {"pattern": "(a)\\1"}}}
    with pytest.raises(mw.RequestError, match=r"#/properties/rows/pattern") as caught:
        ask(chat, tools=[tool("ping"), tool("odd", echo, strict=True)])
    assert caught.value.field == "tools[1].function.parameters"


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"tools": {}}, "tools"),
        ({"tools": ["ping"]}, "tools[0]"),
        ({"tools": [{"type": "web_search"}]}, "tools[0].type"),
        ({"tools": [{"type": "function"}]}, "tools[0].function"),
        ({"tools": [tool('a"b')]}, "tools[0].function.name"),
        ({"tools": [tool("")]}, "tools[0].function.name"),
        ({"tools": [tool("a"), tool("a")]}, "tools[1].function.name"),
        ({"tools": [tool("a", strict="yes")]}, "tools[0].function.strict"),
        ({"tools": [tool("a", [])]}, "tools[0].function.parameters"),
        ({"tools": [tool("a", {"const": {1}})]}, "tools[0].function.parameters"),
        ({"tools": [tool("a", {"type": "string"}, strict=True)]}, "tools[0].function.parameters"),
        ({"tools": [tool("a", {"$ref": "#/gone"}, strict=True)]}, "tools[0].function.parameters"),
        ({"tools": [*TOOLS, tool("a", IMPOSSIBLE, strict=True)]}, "tools[3].function.parameters"),
        ({"tools": [*TOOLS, tool("a", IMPOSSIBLE)], "tool_choice": named("a")}, "tools[3].function.parameters"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"tools": TOOLS, "tool_choice": "any"}, "tool_choice"),
        ({"tools": TOOLS, "tool_choice": named("other")}, "tool_choice.function.name"),
        ({"tools": TOOLS, "tool_choice": allowed_tools("some", "ping")}, "tool_choice.allowed_tools.mode"),
        ({"tools": TOOLS, "tool_choice": allowed_tools("required")}, "tool_choice"),
        (
            {"tools": TOOLS, "tool_choice": allowed_tools("auto", "x")},
            "tool_choice.allowed_tools.tools[0].function.name",
        ),
        ({"tools": TOOLS, "parallel_tool_calls": 0}, "parallel_tool_calls"),
        ({"functions": [{"name": "a"}]}, "functions"),
    ],
)
def test_a_bad_request_names_its_field(fields, field):
    with pytest.raises(mw.RequestError) as caught:
        ask(chat_for("hermes"), **fields)
    assert caught.value.field == field


@pytest.mark.parametrize("name", STYLES)
@pytest.mark.parametrize("choice", ["auto", "required"])
def test_max_tool_calls(name, choice):
    chat = chat_for(name)
    most = 2 if chat.tool_style.is_parallel else 1
    turn = ask(chat, tools=[tool("f")], tool_choice=choice, max_tool_calls=2)
    assert passes(turn, encode(chat, written(name, *[("f", {})] * most)))
    for text in (written(name, *[("f", {})] * 3), written(name, ("f", {})) * 3):
        assert not passes(turn, encode(chat, text))


def test_max_tool_calls_of_zero():
    chat = chat_for("hermes")
    assert not passes(ask(chat, tools=[tool("f")], max_tool_calls=0), encode(chat, written("hermes", ("f", {}))))
    with pytest.raises(mw.RequestError, match=r"^max_tool_calls: "):
        ask(chat, tools=[tool("f")], max_tool_calls=0, tool_choice="required")
