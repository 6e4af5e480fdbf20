"""Patterns that can all match one key give as few regions as their values need."""

import json
import random

import pytest

import maskwright as mw
from maskwright.frontends.schema import Schema
from maskwright.grammar.terms import Kind
from maskwright.work import Work
from tests.frontends.schema.judging import Judge, next_characters, random_reply

WORDS = ["id", "name", "url", "key", "date", "type", "size", "path", "code", "time"]
PATTERNS = ["a", "b", "^c", "d$", "ab", "^[ab]*$", "c.d", "^..$"]
VALUES = [
    *({"type": name} for name in ("integer", "string", ["string", "integer"])),
    *({"minimum": least} for least in (1, 2, 3)),
    *({"const": value} for value in (1, True)),
    {"multipleOf": 2},
    {"required": ["x"]},
    {},
    False,
]


def extras(values):
    schema = Schema({"patternProperties": dict(zip(WORDS, values, strict=False))}, Work())
    [roster] = schema.objects(schema.root)
    return roster.extras


@pytest.mark.parametrize(
    ("values", "regions"),
    [
        ([{"type": "object", "required": ["a"]} for _ in range(10)], 2),
        ([{"minimum": least} for least in range(10)], 11),
        ([{"minimum": -least} for least in range(10)], 11),
        ([{"const": value} for value in range(10)], 11),
        ([{"type": ["integer", "string"]}, {"type": "integer"}, {"type": "integer", "multipleOf": 1}], 3),
        ([{"required": [word]} for word in WORDS[:5]], 32),
    ],
)
def test_the_number_of_regions(values, regions):
    assert len(extras(values)) == regions


def test_nested_values_give_flat_meets_that_name_only_the_stricter_patterns():
    found = extras([{"minimum": least} for least in range(10)])
    assert sorted(len(extra.key.parts) for extra in found if extra.key.kind is Kind.MEET)[-10:] == list(range(2, 12))


def test_ten_patterns_whose_values_all_differ():
    grammar = mw.json_schema({"patternProperties": {word: {"required": [word]} for word in WORDS}})
    assert grammar.matches('{"id_name": {"id": 1, "name": 1}, "url": {"url": 1}, "other": {}}')
    assert not grammar.matches('{"id_name": {"id": 1}}')


def test_keys_that_anchors_keep_short_run_out():
    patterns = {"a": {"type": "array"}, "b": {"maxItems": 0}, "^(a|ab)$": {"minItems": 0}}
    schema = {"patternProperties": patterns, "propertyNames": {"pattern": "^(a|ab)$"}}
    grammar = mw.json_schema(schema, whitespace="compact")
    assert next_characters(grammar, '{"a":[],"ab":[]') == {"}"}


@pytest.mark.parametrize("seed", range(40))
def test_against_a_validator(seed):
    rng = random.Random(seed)
    halves = [{pattern: rng.choice(VALUES) for pattern in rng.sample(PATTERNS, count)} for count in (5, 2)]
    schema = {"type": "object", "allOf": [{"patternProperties": half} for half in halves]}
    schema["allOf"][0]["additionalProperties"] = rng.choice(VALUES)
    grammar, is_valid = mw.json_schema(json.dumps(schema)), Judge(schema)
    keys = ["".join(rng.choices("abcdx", k=rng.randrange(5))) for _ in range(40)]
    texts = [json.dumps({key: value}) for key in keys for value in (0, 1, 2, 3, 4, True, "", {}, {"x": 1})]
    assert [text for text in texts if grammar.matches(text) != is_valid(text)] == []
    assert is_valid(random_reply(grammar, rng))
