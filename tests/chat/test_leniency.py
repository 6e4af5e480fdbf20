"""One odd schema does not fail every request."""

import pytest

import maskwright as mw
from tests.chat.families import ask, calls_of, chat_for, encode, passes, tool, written

STYLES = ["hermes", "xml", "deepseek-v4.1"]
PLACE = "#/tools/1/function/parameters"


def with_odd(name, schema, **fields):
    """The turn, and whether it allows a call."""
    chat = chat_for(name)
    with pytest.raises(mw.RequestError):
        ask(chat, tools=[tool("ping"), tool("odd", schema, strict=True)], **fields)
    turn = ask(chat, tools=[tool("ping"), tool("odd", schema)], **fields)

    def allows(tool_name, arguments):
        tokens = encode(chat, written(name, (tool_name, arguments)))
        return passes(turn, tokens) and calls_of(turn.parse(tokens)) == [(tool_name, arguments)]

    assert allows("ping", {})
    return turn, allows


@pytest.mark.parametrize("name", STYLES)
@pytest.mark.parametrize(
    ("odd", "pointer", "keyword", "value"),
    [
        ({"type": "str"}, "/type", "type", "text"),
        ("string", "", "properties", "text"),
        ({"$ref": "#/$defs/gone"}, "/$ref", "$ref", [1]),
        ({"$ref": "#/$defs/Limits.Cpu"}, "/$ref", "$ref", [1]),
        ({"type": "string", "pattern": "(a"}, "/pattern", "pattern", "7"),
        ({"type": "object", "required": True}, "/required", "required", {}),
        ({"type": "array", "items": {"minimum": "1"}}, "/items/minimum", "minimum", [0]),
        ({"anyOf": [{"type": "null"}, {"type": "float"}]}, "/anyOf/1/type", "type", 1.5),
        ({"oneOf": [{"type": "integer"}, {"type": "str"}]}, "/oneOf", "oneOf", 1),
        ({"not": {"type": "float"}}, "/not", "not", 1),
    ],
)
def test_a_malformed_keyword_is_dropped_and_the_rest_holds(name, odd, pointer, keyword, value):
    schema = {"properties": {"a/b": odd, "n": {"type": "integer"}}, "required": ["n"], "additionalProperties": False}
    turn, allows = with_odd(name, schema)
    assert [(each.pointer, each.keyword) for each in turn.relaxed] == [(f"{PLACE}/properties/a~1b{pointer}", keyword)]
    assert allows("odd", {"a/b": value, "n": 1})
    assert not allows("odd", {"a/b": value}) and not allows("odd", {"n": "x"})


@pytest.mark.parametrize("name", STYLES)
@pytest.mark.parametrize("choice", ["auto", "required"])
@pytest.mark.parametrize("schema", [{"type": "string"}, {"properties": {"v": {"enum": []}}, "required": ["v"]}])
def test_a_tool_without_valid_arguments_cannot_be_called(name, choice, schema):
    turn, allows = with_odd(name, schema, tool_choice=choice)
    [report] = turn.relaxed
    assert report.pointer.startswith(PLACE) and "cannot be called" in report.reason
    assert not allows("odd", {}) and not allows("odd", {"v": 1})


def test_an_uncallable_tool_alone_leaves_free_text():
    chat = chat_for("hermes")
    turn = ask(chat, tools=[tool("odd", {"type": "string"})])
    assert passes(turn, encode(chat, "No.")) and not passes(turn, encode(chat, written("hermes", ("odd", {}))))


@pytest.mark.parametrize("name", STYLES)
@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {f"p{index}": {"type": "str"} for index in range(17)}},
        {"$ref": "#/$defs/a", "$defs": {"a": {"$ref": "#/$defs/a"}}},
    ],
)
def test_a_schema_past_a_limit_takes_any_object(name, schema):
    turn, allows = with_odd(name, schema)
    assert [(each.pointer, each.keyword) for each in turn.relaxed] == [(PLACE, "parameters")]
    assert allows("odd", {"any": [1]})


@pytest.mark.parametrize("strict", [True, False])
def test_a_type_without_values_does_not_fault_the_schema(strict):
    endless = {"type": "array", "minItems": 1, "items": {"$ref": "#/$defs/endless"}}
    schema = {"properties": {"v": {"anyOf": [{"type": "string"}, endless]}}, "$defs": {"endless": endless}}
    chat = chat_for("xml")
    turn = ask(chat, tools=[tool("odd", schema, strict=strict)])
    tokens = encode(chat, written("xml", ("odd", {"v": "[[]]"})))
    assert not turn.relaxed and passes(turn, tokens) and calls_of(turn.parse(tokens)) == [("odd", {"v": "[[]]"})]


def test_a_key_that_the_style_cannot_write_is_left_out():
    turn, allows = with_odd("xml", {"properties": {"a>\nb": {}, "n": {"type": "integer"}}, "required": ["n"]})
    assert ["cannot be written" in each.reason for each in turn.relaxed] == [True]
    assert allows("odd", {"n": 1}) and not allows("odd", {"n": 1, "a>\nb": 1}) and not allows("odd", {})
