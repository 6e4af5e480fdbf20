"""The masks never allow a prefix that cannot be finished."""

import random

import pytest

import maskwright as mw
from tests.frontends.schema.judging import next_characters, random_reply

TWO_KEYS = {"type": "object", "propertyNames": {"pattern": "^[ab]$"}}
COUNTED = {"type": "object", "properties": {key: {} for key in "abc"}, "additionalProperties": False}


def unique(items):
    return {"type": "array", "items": items, "uniqueItems": True}


@pytest.mark.parametrize(
    ("schema", "key_order", "prefix", "allowed"),
    [
        ({"type": "string", "pattern": "^(x|y.{300})$", "maxLength": 200}, "any", '"', "x"),
        ({"type": "string", "pattern": "^(x|y.{3}|z.*)$", "minLength": 5}, "any", '"', "z"),
        (TWO_KEYS, "any", '{"a":0,"', "b"),
        (TWO_KEYS, "any", '{"a":[],"b":[]', "}"),
        (unique({"type": "integer", "minimum": 1, "maximum": 3}), "any", "[2,", "13"),
        (unique({"type": "integer", "minimum": 1, "maximum": 3}), "any", "[2,1,3", "]"),
        (unique({"enum": [1, 12]}), "any", "[1,1", "2"),
        (unique({"type": "string", "pattern": "^a?$"}), "any", '["","', "a"),
        (COUNTED | {"required": ["c"], "maxProperties": 1}, "any", '{"', "c"),
        (COUNTED | {"minProperties": 2}, "schema", '{"', "ab"),
        (COUNTED | {"minProperties": 2}, "any", '{"c":[]', ","),
        (COUNTED | {"properties": {"a": {"type": "integer", "enum": ["1"]}, "b": {}}}, "any", '{"', "b"),
        ({"type": "integer", "minimum": 95, "maximum": 104}, "any", "", "19"),
        ({"type": "integer", "multipleOf": 999983, "minimum": 1, "maximum": 2000000}, "any", "", "19"),
        ({"type": "number", "minimum": 0.5, "maximum": 1}, "any", "1", ".eE"),
        ({"type": "string", "format": "date"}, "any", '"2027-02-2', "012345678"),
    ],
)
def test_next_characters(schema, key_order, prefix, allowed):
    assert next_characters(mw.json_schema(schema, key_order, whitespace="compact"), prefix) == set(allowed)


@pytest.mark.parametrize(
    "schema",
    [
        {"format": "email", "minLength": 12, "maxLength": 20},
        {"format": "email", "pattern": "^(?!.*\\.\\.)[a-z.]+@[a-z.]+\\.[a-z]{2,}$", "maxLength": 254},
        {"format": "uri", "pattern": "^https://.*\\.png$", "maxLength": 30},
        {"pattern": "^(?=.*[a-z])(?=.*[0-9])(?=.*é)", "minLength": 8, "maxLength": 300},
    ],
)
def test_budgets_hold_where_endings_are_searched(schema):
    grammar = mw.json_schema(schema | {"type": "string"})
    assert all(grammar.matches(random_reply(grammar, random.Random(seed), spare=60)) for seed in range(30))
