"""Each style against its family's template: what the template writes passes the masks and parses back."""

import pytest

import maskwright as mw
from maskwright.chat import ParameterStyle, ToolStyle, register_tool_style, styles, tool_styles
from maskwright.chat.inline_tools import write_calls
from tests.chat.families import STYLES, ask, calls_of, chat_for, encode, make_chat, passes, template, tool, written

TEXT = {"type": "string"}
EDIT = {
    "type": "object",
    "properties": {
        "path": TEXT,
        "body": TEXT,
        "force": {"type": "boolean"},
        "line": {"type": ["integer", "null"]},
        "tags": {"type": "array", "items": TEXT},
        "meta": {"type": "object"},
        "mode": {"enum": ["fast", "slow"]},
        "code": {"type": "string", "pattern": "^[A-Z]+$", "minLength": 2, "maxLength": 3},
        "note": {"type": ["string", "null"]},
    },
    "required": ["path"],
    "additionalProperties": False,
}
VALID = [
    {"path": "a.py", "body": "if a < b:\n    return \"}\" + '\\n'\n"},
    {"path": "42", "body": "true"},
    {"path": "", "body": "\n  blanks on both sides \n"},
    {"code": "AB", "mode": "slow", "force": True, "path": "größe 雨 🦉"},
    {"path": "x", "force": False, "line": None, "tags": [], "meta": {"k": [1.5, {"z": None}]}},
    {"path": '{"looks": "like json"}', "line": -7, "tags": ['a"b', "c\nd", "}"], "note": None},
    {"path": "x", "note": "Nonesuch"},
]
INVALID = [
    {"body": "no path"},
    {"path": "x", "other": "key"},
    {"path": "x", "mode": "quick"},
    {"path": "x", "code": "ab"},
    {"path": "x", "code": "A"},
    {"path": "x", "code": "ABCD"},
    {"path": "x", "line": 1.5},
    {"path": "x", "tags": [1]},
]
UNTYPED = ["xml", "glm"]


def required(chat, schema=EDIT):
    return ask(chat, tools=[tool("edit", schema), tool("edit_all")], tool_choice="required")


def round_trip(name, schema, arguments):
    chat = chat_for(name)
    turn, tokens = required(chat, schema), encode(chat, written(name, ("edit", arguments)))
    assert passes(turn, tokens)
    return calls_of(turn.parse(tokens))[0][1]


def test_every_shipped_style_has_a_family():
    assert {*STYLES, "harmony"} == set(tool_styles())  # That one is in test_segments.py.


@pytest.mark.parametrize("controls", [True, False])
@pytest.mark.parametrize("name", STYLES)
def test_a_template_is_detected_and_its_calls_parse_back(name, controls):
    chat = chat_for(name, controls=controls)
    assert chat.tool_style.name == name
    turn = required(chat)
    replies = [[("edit", arguments)] for arguments in VALID] + [[("edit_all", {})]]
    if name != "llama-3":
        replies.append([("edit", VALID[0]), ("edit_all", {}), ("edit", VALID[4])])
    for calls in replies:
        for text in (
            written(name, *calls),
            write_calls(chat.tool_style, [{"name": n, "arguments": a} for n, a in calls]),
        ):
            tokens = encode(chat, text)
            assert passes(turn, tokens), text
            message = turn.parse(tokens)
            assert (calls_of(message), message["content"]) == (calls, None)
            assert len({call["id"] for call in message["tool_calls"]}) == len(calls)


@pytest.mark.parametrize("name", STYLES)
def test_invalid_calls_do_not_pass(name):
    chat = chat_for(name)
    for call in [("edit", arguments) for arguments in INVALID] + [("other", {}), ("edit_all", {"path": "x"})]:
        assert not passes(required(chat), encode(chat, written(name, call))), call


@pytest.mark.parametrize("name", STYLES)
def test_the_letters_of_markers_in_a_value_stay_text(name):
    chat = chat_for(name)
    markers = "</think> <|end|> </tool_call> </arg_value> [TOOL_CALLS] </｜DSML｜ parameter> </｜DSML｜parameter>"
    text = written(name, ("edit", {"path": f"«{markers}»", "tags": [f"«{markers} </parameter>»"]}))
    assert passes(required(chat), encode(chat, text))
    expected = {"path": markers, "tags": [f"{markers} </parameter>"]}
    assert calls_of(required(chat).parse(encode(chat, text))) == [("edit", expected)]
    for token in ("</think>", "<|never|>"):
        assert not passes(required(chat), encode(chat, written(name, ("edit", {"path": token}))))


def test_a_raw_value_cannot_hold_its_closing_marker():
    chat = chat_for("xml")
    assert not passes(required(chat), encode(chat, written("xml", ("edit", {"path": "a</parameter>b"}))))


@pytest.mark.parametrize("name", ["glm", "deepseek-v4.1"])
def test_a_closing_marker_of_plain_letters_may_stand_in_a_json_string(name):
    chat, schema = chat_for(name, controls=False), {"type": "object"}
    arguments = {"a": ["</arg_value><arg_key>b</arg_key><arg_value>", "</｜DSML｜ parameter>"]}
    tokens = encode(chat, written(name, ("edit", arguments)))
    assert passes(required(chat, schema), tokens)
    assert calls_of(required(chat, schema).parse(tokens)) == [("edit", arguments)]


def test_an_open_quote_is_raw_text_where_the_closing_marker_is_a_token():
    assert round_trip("glm", {"type": "object"}, {"a": '["open'}) == {"a": '["open'}


@pytest.mark.parametrize("name", UNTYPED)
@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        ({"type": ["string", "null"]}, "null", None),
        ({"type": ["string", "integer"]}, "12", 12),
        ({"type": ["string", "integer"]}, "12.5", "12.5"),
        ({"type": ["string", "integer"]}, "-", "-"),
        ({"type": ["string", "integer"]}, "", ""),
        ({"type": ["string", "integer"], "minimum": 20}, "12", "12"),
        ({"type": ["string", "array"], "items": {"type": "null"}}, "[1]", "[1]"),
        ({"enum": ["1", 2]}, "1", "1"),
        ({}, '{"a": [true]}', {"a": [True]}),
        ({}, '"quoted"', '"quoted"'),
    ],
)
def test_untyped_text_is_a_string_only_if_nothing_else_fits(name, schema, text, value):
    assert round_trip(name, {"properties": {"v": schema}}, {"v": text}) == {"v": value}
    assert round_trip(name, {"patternProperties": {"^v": schema}}, {"v1": text}) == {"v1": value}


def test_python_words_are_read_by_the_schema():
    schema = {"properties": {"a": {"type": ["string", "null"]}, "b": {"const": True}, "c": TEXT}}
    assert round_trip("xml", schema, {"a": "None", "b": "true", "c": "True"}) == {"a": None, "b": True, "c": "True"}
    chat = chat_for("xml")
    assert not passes(required(chat, schema), encode(chat, written("xml", ("edit", {"b": False}))))


@pytest.mark.parametrize("name", UNTYPED)
def test_a_later_parameter_can_decide_an_earlier_one_s_type(name):
    def case(kind, value):
        return {"properties": {"value": {"type": value}, "kind": {"const": kind}}, "required": ["kind", "value"]}

    schema = {"type": "object", "oneOf": [case("zip", "string"), case("count", "integer")]}
    assert round_trip(name, schema, {"value": "10115", "kind": "zip"}) == {"value": "10115", "kind": "zip"}
    assert round_trip(name, schema, {"value": "10115", "kind": "count"}) == {"value": 10115, "kind": "count"}


@pytest.mark.parametrize("name", [*UNTYPED, "deepseek-v4.1"])
def test_free_keys_are_distinct_and_run_out(name):
    chat, schema = chat_for(name), {"propertyNames": {"enum": ["a", "b", "c<"]}, "minProperties": 2}
    assert round_trip(name, schema, {"b": 1, "a": 2}) == {"b": 1, "a": 2}
    assert round_trip(name, {"propertyNames": {"pattern": "^a+$"}}, {"aa": 1}) == {"aa": 1}
    twice = written(name, ("edit", {"a": 1, "KEY": 2})).replace("KEY", "a")
    assert not passes(required(chat, schema), encode(chat, twice))


def test_a_key_that_the_style_cannot_write_refuses_a_strict_tool():
    with pytest.raises(mw.RequestError, match="ends a key in this style"):
        ask(chat_for("xml"), tools=[tool("edit", {"properties": {"a>\nb": TEXT}}, strict=True)])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hermes", '<tool_call>{"name":"edit","arguments":{"path":"x"}}</tool_call>'),
        ("llama-3", '<|python_tag|>{\n    "name": "edit",\n    "parameters": {"path": "x"}\n}'),
        ("mistral-nemo", '[TOOL_CALLS] [{"name": "edit", "arguments": {"path": "x"}}]'),
        ("mistral-small", '[TOOL_CALLS]edit[ARGS]{"path": "x"}'),
        ("glm", "\n<tool_call>edit\n<arg_key>path</arg_key>\n<arg_value>x</arg_value>\n</tool_call>"),
    ],
)
def test_other_usual_spellings(name, text):
    chat = chat_for(name)
    for turn in (required(chat), ask(chat, tools=[tool("edit", EDIT)])):
        assert passes(turn, encode(chat, text))
        assert calls_of(turn.parse(encode(chat, text))) == [("edit", {"path": "x"})]


def test_a_registered_style_is_detected_enforced_and_parsed(monkeypatch):
    monkeypatch.setattr(styles, "_STYLES", tool_styles())
    style = ToolStyle("brackets", "@@$name($arguments)", parameters=ParameterStyle("~-", "=", "]]"), separator="~\n")
    register_tool_style(style)
    calls = "{% for c in calls %}@@{{ c.function.name }}({% for k, v in c.function.arguments.items() %}"
    chat = make_chat(template(calls + "-{{ k }}={{ v }}]]{% endfor %}){% endfor %}"))
    assert chat.tool_style is style
    turn = ask(chat, tools=[tool("edit", EDIT)])
    tokens = encode(chat, "To @ you: @@edit(-path=a]b]] -line=3]])")
    assert passes(turn, tokens)
    assert turn.parse(tokens)["content"] == "To @ you:"
    assert calls_of(turn.parse(tokens)) == [("edit", {"path": "a]b", "line": 3})]
    # A marker that overlaps itself counts from where it first ends.
    assert not passes(turn, encode(chat, "@@edit(-path=a]]])"))
    assert not passes(turn, encode(chat, "@@@edit(-path=a]])"))
    with pytest.raises(ValueError, match="already named"):
        register_tool_style(ToolStyle("brackets", "<$name $arguments>"))


@pytest.mark.parametrize(
    "fields",
    [
        {"call": "<call>$name"},
        {"call": "<call>$arguments$name"},
        {"call": "$name $arguments"},
        {"call": "$name $arguments", "opening": "<calls>"},
        {"call": "<$name>$arguments", "parameters": ParameterStyle("<", ">", "</>")},
    ],
)
def test_a_style_that_could_not_be_parsed_is_refused(fields):
    with pytest.raises(ValueError, match="mine: "):
        ToolStyle("mine", **fields)
