"""`uniqueItems` over objects, arrays, tuples, fractions and untyped items."""

import json
import random

import pytest

import maskwright as mw
from tests.frontends.schema.judging import Judge, next_characters, random_reply

INTEGER, STRING, BOOLEAN, NUMBER = ({"type": name} for name in ("integer", "string", "boolean", "number"))


def unique(items, **more):
    return {"type": "array", "uniqueItems": True, "items": items} | more


def unique_tuple(*prefix, rest=False):
    return unique(rest, prefixItems=list(prefix), minItems=len(prefix))


def record(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def closed(*required, **properties):
    return record(*required, **properties) | {"additionalProperties": False}


CASES = {
    "records": (
        unique(closed("b", b=INTEGER, a=STRING)),
        ['[{"b": 1}, {"b": 1, "a": ""}, {"b": 12}]', '[{"b": 1, "a": "x y"}, {"b": 1, "a": "xy"}]'],
        ['[{"b": 1}, {"b": 2}, { "b":1 }]', '[{"a": "", "b": 1}]', '[{"b": 1, "a": "\\u0061"}]'],
    ),
    "free keys ascend after the declared ones": (
        unique(record(m={})),
        ['[{"m": 1, "": 2, "a": 3, "ab": 4, "é": 5}, {"a": {"x": 1, "y": 2}}]'],
        ['[{"b": 1, "a": 2}]', '[{"a": 1, "m": 2}]', '[{"a": {"y": 1, "x": 2}}]'],
    ),
    "untyped": (
        {"uniqueItems": True},
        ['[0, false, "0", [0], [false], {}, [], null, 0.5, {"a": []}]'],
        ["[1, 1.0]", "[0, -0]", "[[1, 2], [1,2]]", "[10, 1e1]", "[{}, { }]", '["/", "\\/"]'],
    ),
    "fractions": (
        unique(NUMBER),
        ["[1, 1.5, -1.5, 0.0001, 1e-05, 1.25e-10, 100, 12345678.9012345]"],
        ["[0.5, 0.50]", "[1.5, 1.5]", "[0.00001]", "[1e-5]", "[1e-04]", "[-0.0]", "[0.1, 0.10000000000000001]"],
    ),
    "fractions under bounds, in a list and with a step": (
        unique({"anyOf": [{"type": "number", "minimum": 0, "maximum": 1}, {"enum": [0.5, 2.0]}, {"multipleOf": 2.5}]}),
        ["[0, 0.5, 1, 2, 2.5, 5, 3e-07]"],
        ["[0.5, 0.5]", "[2, 2.0]", "[0, 0.0]", "[5, 5.0]", "[2.50]", "[1.5]"],
    ),
    "alternatives that order their keys differently": (
        unique({"anyOf": [closed(a=INTEGER, b=INTEGER), closed(b={}, c={}, a={})]}),
        ['[{"a": 1, "b": 2}, {"a": "", "b": 2}]'],
        ['[{"a": 1, "b": 2}, {"b": 2, "a": 1}]'],
    ),
    "a key that is declared in one alternative and free in another": (
        unique({"anyOf": [closed(z=INTEGER, y=INTEGER), {"additionalProperties": NUMBER}]}),
        ['[{"z": 1, "y": 2}, {"z": 1.5, "y": 2, "a": 3}]'],
        ['[{"z": 1, "y": 2}, {"y": 2, "z": 1}]'],
    ),
    "alternatives that share no value keep their own orders": (
        unique({"anyOf": [closed("t", t={"const": 1}, a={}, b={}), closed("t", b={}, a={}, t={"const": 2})]}),
        ['[{"t": 1, "a": 1, "b": 2}, {"b": 2, "a": 1, "t": 2}]'],
        ['[{"t": 1}, {"t": 1}]'],
    ),
    "orders that differ deep inside": (
        unique({"anyOf": [{"items": record(k=record(b={}, a={}))}, {"prefixItems": [{}, record(k=record(a={}))]}]}),
        ['[[{}, {"k": {"b": 1, "a": 2}}]]'],
        ['[[{}, {"k": {"b": 1, "a": 2}}], [{}, {"k": {"a": 2, "b": 1}}]]'],
    ),
    "the positions of a tuple": (
        unique_tuple(closed(b={}, a={}), closed(a={}, b={}), rest={}),
        ['[{"b": 1, "a": 2}, {"b": 2, "a": 1}, {}]'],
        ['[{"b": 1, "a": 2}, {"a": 2, "b": 1}]', "[{}, {}]", '[{}, {"a": 1}, 1, {}]'],
    ),
    "constants beside other items": (
        unique({"anyOf": [{"enum": [{"b": 1, "a": 2.0}, [1]]}, {"type": "object", "maxProperties": 3}]}),
        ['[{"b": 1, "a": 2}, [1], {"b": 1}]'],
        ['[{"b": 1, "a": 2}, {"a": 2, "b": 1}]', "[[1], [ 1]]"],
    ),
    "itself": (
        unique({"$ref": "#"}),
        ["[[], [[]], [[], [[]]], [[[]], []]]"],
        ["[[[], []]]", "[[[]], [[]]]"],
    ),
    "unique strings inside unique records": (
        unique(closed(tags=unique(STRING))),
        ['[{"tags": ["a", "b"]}, {"tags": ["b", "a"]}]'],
        ['[{"tags": ["a", "a"]}]', '[{"tags": ["a"]}, {"tags": [ "a" ]}]'],
    ),
    "every value is needed": (
        unique(closed(a=BOOLEAN), minItems=3),
        ['[{"a": false}, {}, {"a": true}]'],
        ['[{}, {"a": true}]', '[{}, {"a": true}, {}]'],
    ),
    "an item that could use up a later one": (
        unique_tuple({}, {"enum": [1, 2]}, {"enum": [1, 2]}),
        ["[3, 1, 2]", "[{}, 2, 1]"],
        ["[1, 2, 1]", "[3, 1, 1]"],
    ),
    "a rest that the tuple could use up": (
        unique(BOOLEAN, prefixItems=[{}], minItems=3),
        ["[null, true, false]", "[0, false, true]"],
        ["[true, false, true]", "[0, true]"],
    ),
    "a key that only a negation asks for": (
        unique({"type": "object", "not": closed(a={})}),
        ['[{"b": 1}, {"a": 1, "b": 1}]'],
        ['[{"a": 1}]', '[{"b": 1}, {"b": 1}]'],
    ),
    "two such keys": (
        unique({"allOf": [{"not": {"patternProperties": {f"^{key}": False}}} for key in "ab"]}),
        ['[{"a": 1, "b": 1}, {"a": 1, "bank": 1}]'],
        ['[{"a": 1}]', '[{"a": 1, "b": 1}, {"b": 1, "a": 1}]'],
    ),
    "several keys out of a few": (
        unique({"type": "object", "propertyNames": {"enum": ["x", "y", "z"]}, "minProperties": 2}),
        ['[{"x": 1, "z": 1}, {"y": 1, "z": 1}]'],
        ['[{"z": 1}]', '[{"z": 1, "x": 1}]'],
    ),
    "several free keys": (
        unique({"type": "object", "minProperties": 2}),
        ['[{"a": 1, "b": 2}, {"a": 1, "b": 2, "name": 3}]'],
        ['[{"a": 1}]', '[{"b": 2, "a": 1}]'],
    ),
    "a needed item": (
        unique(closed(a=INTEGER), contains=record("a", a={"minimum": 5})),
        ['[{"a": 5}]', '[{}, {"a": 1}, {"a": 6}, {"a": 7}, {"a": 2}]'],
        ['[{}, {"a": 1}]', '[{"a": 1}, {"a": 5}, {"a": 1}]', "[]"],
    ),
    "two needed strings": (
        unique(STRING, contains={"pattern": "^x"}, minContains=2),
        ['["x", "a", "xy", "b"]'],
        ['["x", "a"]', '["x", "x"]'],
    ),
    "an integer format": (unique({"items": {"format": "uint8"}}), ["[[255], [0]]"], ["[[256]]", "[[1], [1]]"]),
}


@pytest.mark.parametrize("key_order", ["schema", "any"])
@pytest.mark.parametrize(("schema", "accepted", "rejected"), CASES.values(), ids=CASES)
def test_texts(schema, accepted, rejected, key_order):
    grammar = mw.json_schema(schema, key_order)
    assert [text for text in accepted + rejected if grammar.matches(text)] == accepted


@pytest.mark.parametrize("whitespace", ["flexible", 1])
@pytest.mark.parametrize("name", CASES)
def test_replies_within_a_budget_are_valid(name, whitespace):
    schema = CASES[name][0]
    grammar, is_valid = mw.json_schema(schema, whitespace=whitespace), Judge(schema)
    replies = [random_reply(grammar, random.Random(seed), spare=20 * seed) for seed in range(4)]
    assert list(filter(is_valid, replies)) == replies


@pytest.mark.parametrize(
    ("schema", "prefix", "allowed"),
    [
        (unique(closed("a", a=BOOLEAN)), '[{"a":true},{"a":', "f"),
        (unique(closed("a", a=BOOLEAN)), '[{"a":true},{"a":false}', "]"),
        (unique({"type": "number", "multipleOf": 0.5, "minimum": 0, "maximum": 1}), "[0.5,1,0", "]"),
        (unique_tuple({"enum": [1, 2]}, {"const": 1}), "[", "2"),
        (unique_tuple(BOOLEAN, BOOLEAN), "[true,", "f"),
        (unique({"propertyNames": {"pattern": "^[ab]$"}}), '[{"b":[]', "}"),
        (CASES["several keys out of a few"][0], '[{"', "xy"),
        (CASES["a rest that the tuple could use up"][0] | {"prefixItems": [{"type": ["boolean", "null"]}]}, "[", "n"),
    ],
)
def test_next_characters(schema, prefix, allowed):
    assert next_characters(mw.json_schema(schema, whitespace="compact"), prefix) == set(allowed)


@pytest.mark.parametrize(
    ("item", "values", "whitespace"),
    [
        (closed(a=BOOLEAN, b={"enum": [" ", "x" * 200]}), 9, "flexible"),
        (closed(a=BOOLEAN, b={"enum": [" ", "x" * 200]}), 9, 2),
        ({"type": "array", "items": BOOLEAN, "maxItems": 2}, 7, "flexible"),
        ({"type": "array", "items": BOOLEAN, "maxItems": 2}, 7, 2),
        (unique({"enum": [0.5, [], 1]}, minItems=2, prefixItems=[{"enum": [0.5, 1]}]), 8, "compact"),
    ],
)
def test_the_least_count_may_be_the_number_of_values_and_no_more(item, values, whitespace):
    grammar = mw.json_schema(unique(item, minItems=values), whitespace=whitespace)
    reply = random_reply(grammar, random.Random(0))
    assert len(set(map(json.dumps, json.loads(reply)))) == values
    with pytest.raises(mw.GrammarError, match="no value"):
        mw.json_schema(unique(item, minItems=values + 1), whitespace=whitespace)


@pytest.mark.parametrize(
    "schema",
    [
        unique_tuple(BOOLEAN, BOOLEAN, BOOLEAN),
        unique_tuple(*({"enum": list(range(9))} for _ in range(10))),
        unique({"type": "number", "multipleOf": 0.5, "minimum": 0, "maximum": 50}, minItems=10**9),
        unique({"$ref": "#"}, minItems=2),
        unique_tuple({"const": 1}, {"enum": [1]}),
    ],
)
def test_a_list_without_a_value_is_refused(schema):
    with pytest.raises(mw.GrammarError, match="no value"):
        mw.json_schema(schema)


@pytest.mark.parametrize(
    ("schema", "repeating"),
    [
        (unique_tuple(unique(BOOLEAN), {"const": []}), "[[], []]"),
        (unique(STRING, contains={"pattern": "a"}, maxContains=2), '["a", "a"]'),
    ],
)
def test_what_is_left_is_refused_or_relaxed(schema, repeating):
    with pytest.raises(mw.GrammarError, match="relax") as refusal:
        mw.json_schema(schema)
    assert refusal.value.pointer == "#/uniqueItems"
    grammar = mw.json_schema(schema, on_unsupported="relax")
    assert [dropped.pointer for dropped in grammar.relaxed] == ["#/uniqueItems"]
    assert grammar.matches(repeating)


@pytest.mark.parametrize(
    ("item", "text", "options", "is_enforced"),
    [
        ({}, "1.0", {}, False),
        (record(a=INTEGER), '{"c": 1, "b": 1}', {}, False),
        (closed(a={"type": "array"}), '{"a": []}', {}, False),
        (record(a=INTEGER), '{"a": 1}', {"close_objects": True}, True),
        (closed(a=NUMBER, b={"type": "array", "items": {"$ref": "#/items"}}), '{"a": 1}', {}, True),
        ({"type": "array", "prefixItems": [INTEGER], "maxItems": 1}, "[1]", {}, True),
    ],
)
def test_relaxing_drops_the_keyword_only_over_open_items(item, text, options, is_enforced):
    grammar = mw.json_schema(unique(item), on_unsupported="relax", **options)
    assert grammar.matches(f"[{text}]")
    assert grammar.matches(f"[{text}, {text}]") != is_enforced
    assert [dropped.keyword for dropped in grammar.relaxed] == ([] if is_enforced else ["uniqueItems"])


def test_a_long_list_is_bounded():
    assert mw.json_schema(unique(record(), minItems=300)).matches(json.dumps([{"a": n} for n in range(300)]))
    with pytest.raises(mw.GrammarError) as refusal:
        mw.json_schema(unique(record(), minItems=10**6), limits=mw.Limits(expansion_work=10_000))
    assert refusal.value.limit == "expansion_work"


@pytest.mark.parametrize(
    ("limits", "limit"),
    [(mw.Limits(expansion_work=20_000), "expansion_work"), (mw.Limits(reply_steps=1_000_000), "reply_steps")],
)
def test_one_allowance_covers_the_search_for_items_of_all_lists(limits, limit):
    def lists(count):
        return {"properties": {str(key): unique({"$ref": "#"}, minItems=20) for key in range(count)}}

    assert mw.json_schema(lists(2), limits=limits).matches("{}")
    with pytest.raises(mw.GrammarError) as refusal:
        mw.json_schema(lists(200), limits=limits)
    assert refusal.value.limit == limit
