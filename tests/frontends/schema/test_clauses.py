"""Many conditions on one object, which are followed side by side instead of being multiplied out."""

import json
import random

import pytest

import maskwright as mw
from maskwright.frontends.schema import Schema
from maskwright.work import Work
from tests.frontends.schema.judging import Judge, random_reply

KEYS = ["", *"abcdefgh"]
PARTS = [{}, {}, {"type": "integer"}, {"type": "string"}, {"const": 1}, {"enum": [1, "x", None]}, {"minimum": 2}, False]


def condition(rng, depth=1):
    def plain():
        keys = rng.sample(KEYS, rng.randint(1, 3))
        return {"properties": {key: rng.choice(PARTS) for key in keys[:2]}, "required": keys[rng.randint(0, 2) :]}

    def part():
        return {"allOf": [condition(rng, 0) for _ in range(3)]} if depth and rng.random() < 0.1 else plain()

    key, *others = rng.sample(KEYS, 3)
    return rng.choice(
        [
            lambda: {"dependentRequired": {key: others[: rng.randint(1, 2)]}},
            lambda: {"dependentSchemas": {key: part()}},
            lambda: {"if": part(), rng.choice(["then", "else"]): part()},
            lambda: {rng.choice(["anyOf", "anyOf", "oneOf"]): [part() for _ in range(rng.randint(2, 3))]},
            lambda: {"not": part()},
        ]
    )()


def compare(seed):
    """Returns how many valid values were tried."""
    rng = random.Random(seed)
    schema = {"type": "object", "properties": {key: {} for key in KEYS}, "allOf": [condition(rng) for _ in range(5)]}
    schema |= rng.choice([{}, {}, {"additionalProperties": False}, {"minProperties": 1}, {"maxProperties": 4}])
    is_valid = Judge(schema)
    values = [{key: rng.choice([1, 1, 2, "x", None]) for key in rng.sample(KEYS, rng.randrange(7))} for _ in range(60)]
    try:
        free, ordered = mw.json_schema(schema, "any"), mw.json_schema(schema, whitespace=rng.choice(["flexible", 0]))
    except mw.GrammarError as error:
        assert "no value" in error.reason, (seed, str(error))
        assert not any(is_valid(json.dumps(value)) for value in values), seed
        return 0
    verdicts = [is_valid(json.dumps(value)) for value in values]
    for value, verdict in zip(values, verdicts, strict=True):
        assert free.matches(json.dumps(value)) == verdict, (seed, value)
        assert ordered.matches(json.dumps(value, sort_keys=True, indent=0)) == verdict, (seed, value)
    for grammar in (free, ordered):
        for spare in (0, 10, 60):
            assert is_valid(reply := random_reply(grammar, rng, spare)), (seed, reply)
    return sum(verdicts)


@pytest.mark.parametrize("block", range(4))
def test_random_conditions(block):
    assert sum(map(compare, range(block * 50, block * 50 + 50))) > 200


def variant(n, **tag):
    properties = tag | {f"a{n}": {"type": "string"}, f"b{n}": {"type": "integer"}, f"c{n}": {"type": "boolean"}}
    return {"type": "object", "properties": properties, "required": [f"a{n}"]}


@pytest.mark.parametrize("key_order", ["schema", "any"])
@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        ({"dependentRequired": {f"a{n}": [f"b{n}"] for n in range(60)}}, {"a59": 1, "b59": 1}, {"a59": 1, "b58": 1}),
        ({"dependentRequired": {f"a{n}": ["base"] for n in range(60)}}, {"a0": 1, "base": 1}, {"a30": 1}),
        (
            {
                "allOf": [
                    {"if": {"properties": {f"on{n}": {"const": False}}}, "else": {"required": [f"v{n}"]}}
                    for n in range(40)
                ]
            },
            {"on3": False, "on39": True, "v39": 1},
            {"on39": True},
        ),
        (
            {"allOf": [{"anyOf": [{"required": [f"a{n}"]}, {"required": [f"b{n}"]}]} for n in range(40)]},
            {f"a{n}": 1 for n in range(40)},
            {f"a{n}": 1 for n in range(39)},
        ),
        ({"oneOf": [variant(n) for n in range(15)]}, {"a14": "", "b14": 1}, {"a13": "", "a14": ""}),
        (
            {"oneOf": [variant(n, kind={"const": n}) for n in range(15)]},
            {"kind": 9, "a9": "", "a8": ""},
            {"a8": "", "a9": ""},
        ),
    ],
    ids=range(6),
)
def test_dozens_of_conditions(schema, valid, invalid, key_order):
    grammar = mw.json_schema(schema | {"type": "object"}, key_order)
    assert grammar.matches(json.dumps(valid))
    assert not grammar.matches(json.dumps(invalid))
    assert Judge(schema)(random_reply(grammar, random.Random(0)))


def test_conditions_that_do_not_suit_clauses_are_multiplied_out():
    own = [{f"{key}{n}": {"type": "integer"} for key in "abcdefgh"} for n in range(8)]
    branches = [{"required": ["mode"]}, *({"properties": {"mode": {"const": 0}} | keys} for keys in own)]
    schema, limits = {"type": "object", "maxProperties": 1, "oneOf": branches}, mw.Limits(expansion_work=20_000)
    with pytest.raises(mw.GrammarError, match="expansion_work"):
        Schema(schema, Work(limits)).grammar()
    grammar = mw.json_schema(schema, limits=limits)
    assert grammar.matches('{"mode": 1}')
    assert not any(map(grammar.matches, ['{"mode": 0}', '{"a1": ""}', "{}"]))


def test_a_hundred_conditions_on_one_tag():
    conditions = [{"if": {"properties": {"kind": {"const": n}}}, "then": {"required": [f"v{n}"]}} for n in range(100)]
    grammar = mw.json_schema(
        {"properties": {"kind": {"enum": [*range(100)]}}, "required": ["kind"], "allOf": conditions}
    )
    assert grammar.matches('{"kind": 99, "v99": 1}')
    assert not grammar.matches('{"kind": 99, "v98": 1}')
