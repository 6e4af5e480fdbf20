"""Tools whose input is one text. test_inference.py and test_segments.py try them in the other styles."""

import pytest

import maskwright as mw
from maskwright.chat import Arguments, CallStart
from tests.chat.families import QUESTION, STYLES, ask, calls_of, chat_for, encode, passes, tool, written
from tests.chat.replies import check_custom_tools, custom, read


@pytest.mark.parametrize("controls", [True, False])
@pytest.mark.parametrize("name", STYLES)
def test_text_a_regex_and_a_grammar(name, controls):
    chat = chat_for(name, controls=controls)
    check_custom_tools(chat, lambda call: encode(chat, written(name, call)))


def test_the_input_is_streamed_without_its_escapes():
    chat = chat_for("hermes")
    turn = ask(chat, tools=[custom("run"), tool("ping")])
    text = '<tool_call>{"name": "run", "arguments": {"input": "q\\n\\ud83e\\udd89 \\"w\\" z"}}</tool_call>'
    parser = turn.parser()
    start, *pieces = [delta for token in encode(chat, text) for delta in parser.feed(token)]
    assert start == CallStart(0, start.id, "run", custom=True)
    assert len(pieces) > 4 and all(isinstance(piece, Arguments) for piece in pieces)
    assert "".join(piece.text for piece in pieces) == 'q\n🦉 "w" z'
    assert calls_of(read(turn, encode(chat, written("hermes", ("ping", {}))))) == [("ping", {})]


@pytest.mark.parametrize("name", ["hermes", "xml"])
def test_a_grammar_may_embed_a_schema_and_spell_a_control_token(name):
    chat = chat_for(name)
    turn = ask(chat, tools=[custom("run", "lark", 'start: "</think>" body\nbody: %json {"type": "object"}')])
    value = '{"a\\n": ["b\\""]}'
    message = read(turn, encode(chat, written(name, ("run", {"input": f"«</think>»{value}"}))))
    assert message["tool_calls"][0]["custom"]["input"] == "</think>" + value
    assert not passes(turn, encode(chat, written(name, ("run", {"input": f"</think>{value}"}))))


def test_a_closing_marker_inside_an_unfinished_input_is_text():
    chat = chat_for("xml")
    turn = ask(chat, tools=[custom("run", "lark", 'start: "(" any* ")"\nany: /[^()]/ | start')])
    value = "(a\n</parameter>b)"
    message = read(turn, encode(chat, written("xml", ("run", {"input": value}))))
    assert message["tool_calls"][0]["custom"]["input"] == value


@pytest.mark.parametrize(
    "grammar",
    [
        'start: any*\nany: /./s | "(" start ")"',
        'start: (any | json)+\nany: /[^{]/ | "(" start ")"\njson: %json {"type": "object"}',
        'start: any (/[<>]/ | /[^<>]+/ | "(" start ")")*\nany: %json {"type": "object"}',
    ],
)
@pytest.mark.parametrize("name", ["xml", "glm", "deepseek-v4"])
def test_several_terminals_cannot_close_the_input_and_go_on_unchecked(name, grammar):
    chat = chat_for(name, controls=False)
    count = tool("count", {"type": "object", "properties": {"n": {"enum": ["one"]}}})
    turn = ask(chat, tools=[custom("run", "lark", grammar), count])
    run = "run", {"input": '{"a<": "<b"} </para\n</arg <'}
    assert not passes(turn, encode(chat, written(name, run, ("count", {"n": "two"}))))
    first, second = read(turn, encode(chat, written(name, run, ("count", {"n": "one"}))))["tool_calls"]
    assert (first["custom"]["input"], second["function"]["arguments"]) == (run[1]["input"], '{"n": "one"}')


def test_the_prompt_shows_the_grammar_and_past_calls():
    chat = chat_for("hermes")
    call = {"id": "1", "type": "custom", "custom": {"name": "run", "input": "2 + 2"}}
    messages = [*QUESTION, {"role": "assistant", "tool_calls": [call]}]
    text = chat.tokenizer.decode(ask(chat, tools=[custom("run", "regex", "[0-9 +]+")], messages=messages).prompt_ids)
    assert "[0-9 +]+" in text and '{"name": "run", "arguments": {"input": "2 + 2"}}' in text


@pytest.mark.parametrize(
    ("definition", "field"),
    [
        (custom("run", "peg", "a"), "format.grammar.syntax"),
        (custom("run", "regex", "("), "format"),
        (custom("run", "lark", "start: <[5]>"), "format"),
        ({"type": "custom", "custom": {"name": "run", "format": {"type": "json"}}}, "format.type"),
        (custom("a b"), "name"),
    ],
)
def test_refusals(definition, field):
    with pytest.raises(mw.RequestError) as caught:
        ask(chat_for("hermes"), tools=[definition])
    assert caught.value.field == f"tools[0].custom.{field}"
