"""Constraints on the answer, in each client's spelling."""

import json

import pytest

import maskwright as mw
from tests.chat.families import ask, chat_for, encode, passes, shaped, tool, walk

PAIR = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}, "required": ["a", "b"]}
TAG = {"type": "structural_tag", "format": {"type": "const_string", "value": "<tool_call>yes"}}
PAIR_TAG = {"type": "structural_tag", "format": {"type": "json_schema", "json_schema": PAIR}}
GOOD, SWAPPED = '{"a": 1, "b": 2}', '{"b": 2, "a": 1}'


@pytest.mark.parametrize(
    ("fields", "good", "bad"),
    [
        ({"response_format": {"type": "json_object"}}, "{}", "[]"),
        ({"response_format": {"type": "json_object", "schema": PAIR}}, GOOD, "{}"),
        ({"response_format": {"type": "json_schema", "schema": PAIR}}, GOOD, "{}"),
        ({"response_format": shaped(PAIR)}, GOOD, SWAPPED),
        ({"response_format": shaped(PAIR)}, GOOD, " " + GOOD),
        ({"response_format": shaped(PAIR), "key_order": "any"}, SWAPPED, '{"b": 2}'),
        ({"response_format": shaped({"type": "string"})}, '"«</think>»"', '"</think>"'),
        ({"response_format": TAG}, "<tool_call>yes", "«<tool_call>»yes"),
        ({"structural_tag": json.dumps(TAG)}, "<tool_call>yes", "yes"),
        ({"structured_outputs": {"structural_tag": json.dumps(TAG)}}, "<tool_call>yes", "yes"),
        ({"structured_outputs": {"json": PAIR, "regex": None}}, GOOD, "{}"),
        ({"structured_outputs": {"json": PAIR, "disable_any_whitespace": True}}, GOOD.replace(" ", ""), GOOD),
        ({"structured_outputs": {"json": PAIR, "disable_additional_properties": True}}, GOOD, GOOD[:-1] + ', "c": 3}'),
        (
            {"structured_outputs": {"structural_tag": PAIR_TAG, "disable_any_whitespace": True}},
            GOOD.replace(" ", ""),
            GOOD,
        ),
        ({"structured_outputs": {"json_object": True}}, "{}", "1"),
        ({"structured_outputs": {"regex": "a+"}}, "aa", "ab"),
        ({"structured_outputs": {"choice": ["yes", "no"]}}, "no", "maybe"),
        ({"structured_outputs": {"grammar": 'root ::= "a" root?'}}, "aa", "b"),
        ({"guided_json": json.dumps(PAIR)}, GOOD, "{}"),
        ({"guided_regex": " a"}, " a", "a"),
        ({"guided_regex": ""}, "", "a"),
        ({"guided_choice": ["yes", "no"], "guided_decoding_backend": "auto"}, "yes", "ye"),
        ({"guided_grammar": 'start: "::=" "b"+'}, "::=bb", "b"),
        ({"grammar": "# a comment\nroot ::= [0-9]+"}, "12", "a"),
        ({"json_schema": PAIR, "grammar": ""}, GOOD, "{}"),
        ({"guided_json": PAIR, "response_format": shaped(PAIR)}, GOOD, "{}"),
        ({"guided_regex": "a", "response_format": {"type": "text"}}, "a", "b"),
    ],
)
def test_a_constraint_holds_in_chat_and_in_completions(fields, good, bad):
    chat = chat_for("hermes")
    for turn in (ask(chat, **fields), chat.prepare_completion({"prompt": "Go on."} | fields)):
        assert turn.constrained
        assert passes(turn, encode(chat, good))
        assert not passes(turn, encode(chat, bad))
        assert turn.parse(encode(chat, good))["content"] == good.replace("«", "").replace("»", "")


@pytest.mark.parametrize(
    ("fields", "field", "cause"),
    [
        ({"response_format": "json"}, "response_format", "an object"),
        ({"response_format": {"type": "yaml"}}, "response_format.type", "yaml"),
        ({"response_format": {"type": "json_schema"}}, "response_format.json_schema", "missing"),
        ({"response_format": shaped(None)}, "response_format.json_schema.schema", "missing"),
        ({"response_format": shaped(PAIR) | {"type": "json_object"}}, "response_format.json_schema", "set the type"),
        ({"response_format": shaped({"items": {"$ref": "#/x"}})}, "response_format.json_schema.schema", "#/items"),
        ({"response_format": shaped(False)}, "response_format.json_schema.schema", "no value"),
        ({"response_format": TAG | {"format": {"type": "tokens"}}}, "response_format", "#/format/type"),
        ({"guided_json": PAIR | {"maxProperties": 1}, "tools": [tool("a")]}, "guided_json", "no value"),
        ({"guided_regex": "(a"}, "guided_regex", "column"),
        ({"guided_regex": 1}, "guided_regex", "a string"),
        ({"guided_choice": []}, "guided_choice", "one or more"),
        ({"guided_choice": [1]}, "guided_choice", "strings"),
        ({"guided_choice": ["\ud800"]}, "guided_choice", "surrogate"),
        ({"guided_json": "{"}, "guided_json", "JSON"),
        ({"guided_yaml": "a"}, "guided_yaml", "not supported"),
        ({"grammar": "root ::= other"}, "grammar", "other"),
        ({"grammar": 'root ::= "a"', "grammar_lazy": True}, "grammar_lazy", "not supported"),
        ({"structured_outputs": {"yaml": " "}}, "structured_outputs.yaml", "not supported"),
        ({"structured_outputs": {"regex": "a", "choice": ["a"]}}, "structured_outputs.choice", "conflicts"),
        ({"guided_regex": "a", "response_format": {"type": "json_object"}}, "guided_regex", "response_format"),
        ({"structural_tag": TAG, "whitespace_pattern": " "}, "structural_tag", "max_whitespace_cnt"),
        ({"guided_json": PAIR, "guided_whitespace_pattern": "("}, "guided_whitespace_pattern", "pattern: column 1"),
        (
            {"structured_outputs": {"json": PAIR, "whitespace_pattern": "x"}},
            "structured_outputs.whitespace_pattern",
            "blanks",
        ),
        ({"guided_json": {"x-guidance": {"whitespace_pattern": "("}}}, "guided_json", "x-guidance"),
        ({"on_unsupported": "ignore"}, "on_unsupported", "relax"),
        ({"key_order": "sorted"}, "key_order", "any"),
        ({"grammar_budget": 1}, "grammar_budget", "true or false"),
        ({"grammar_budget": True, "max_tokens": 0}, "max_tokens", "from 1"),
    ],
)
def test_a_bad_constraint_names_its_field_and_cause(fields, field, cause):
    with pytest.raises(mw.RequestError, match=cause) as caught:
        ask(chat_for("hermes"), **fields)
    assert caught.value.field == field


def test_grammar_budget_finishes_within_max_tokens():
    chat, fields = chat_for("hermes"), {"response_format": shaped({"type": "array", "minItems": 3})}
    assert ask(chat, max_tokens=9, **fields).max_tokens is None
    turn = ask(chat, grammar_budget=True, max_completion_tokens=9, **fields)
    for seed in range(10):
        tokens = walk(turn, seed, max_tokens=None)
        assert len(tokens) <= 9
        assert len(json.loads(turn.parse(tokens)["content"])) >= 3
    with pytest.raises(mw.BudgetError):
        turn.matcher(2)
