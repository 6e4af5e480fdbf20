"""What cannot be enforced is refused with its place, or relaxed towards allowing more; and the limits hold."""

import json
import random
from functools import reduce

import pytest

import maskwright as mw
from tests.frontends.schema.generators import random_schema, random_value
from tests.frontends.schema.judging import VOCABULARY, allowed_tokens

INTEGER = {"type": "integer"}
BACKREFERENCE = {"pattern": "(a)\\1"}
EITHER_ITEM = [
    {"anyOf": [{"prefixItems": [{}] * n + [{"type": name}]} for name in ("null", "array")]} for n in range(40)
]


def at_key(schema):
    return {"type": "object", "properties": {"a/b": schema}, "required": ["a/b"]}


@pytest.mark.parametrize(
    ("part", "place", "words"),
    [
        ({"type": "int"}, "/type", "is not a type"),
        ({"$ref": "#/$defs/gone"}, "/$ref", "points to nothing"),
        ({"$ref": "https://example.org/other"}, "/$ref", "documents="),
        ({"$id": "http://example.org", "$ref": "http://["}, "/$ref", "not a URI"),
        ({"pattern": "(a"}, "/pattern", "column 1"),
        (BACKREFERENCE, "/pattern", "relax"),
        ({"contains": {"type": "object"}, "maxContains": 2, "uniqueItems": True}, "/uniqueItems", "relax"),
        ({"type": "array", "not": {"uniqueItems": True}}, "/not/uniqueItems", "repeat an item"),
        ({"minLength": -1}, "/minLength", "from 0 up"),
        ({"maximum": "3"}, "/maximum", "number"),
        ({"maximum": float("inf")}, "/maximum", "finite"),
        ({"multipleOf": 0}, "/multipleOf", "greater than 0"),
        ({"required": True}, "/required", "array of strings"),
        ({"anyOf": [3]}, "/anyOf/0", "object or a boolean"),
        ({"enum": [b"x"]}, "/enum", "no JSON value"),
        ({"type": "integer", "minimum": 3, "maximum": 2}, "", "no value"),
        ({"type": "string", "pattern": "^a$", "minLength": 2}, "", "no value"),
        ({"allOf": [{"$ref": "#/properties/a~1b"}]}, "", "refers to itself"),
    ],
)
def test_a_refusal_has_a_pointer(part, place, words):
    with pytest.raises(mw.GrammarError, match=words) as refusal:
        mw.json_schema(at_key(part))
    assert refusal.value.pointer == "#/properties/a~1b" + place


@pytest.mark.parametrize(
    "schema",
    [False, at_key({"$ref": "#"}), {"type": "array", "items": {"enum": [1, 2]}, "uniqueItems": True, "minItems": 3}],
)
def test_a_schema_without_a_value_is_refused(schema):
    with pytest.raises(mw.GrammarError, match="no value"):
        mw.json_schema(schema, on_unsupported="relax")


def test_text_that_is_not_json_is_refused_with_its_line():
    with pytest.raises(mw.GrammarError, match="line 2, column 9"):
        mw.json_schema('{\n"type": }')


@pytest.mark.parametrize(
    ("schema", "kept_out"),
    [
        (BACKREFERENCE | {"maxLength": 2}, "abc"),
        ({"not": BACKREFERENCE, "maxLength": 2}, "abc"),
        ({"oneOf": [BACKREFERENCE, {"minLength": 1}], "type": "string"}, 1),
        ({"not": {"not": BACKREFERENCE}, "type": "string"}, 1),
    ],
)
def test_relaxing_allows_more_on_either_side_of_a_negation(schema, kept_out):
    grammar = mw.json_schema(schema, on_unsupported="relax")
    assert grammar.matches('"b"')
    assert not grammar.matches(json.dumps(kept_out))
    assert [dropped.keyword for dropped in grammar.relaxed] == ["pattern"]


def test_a_dropped_key_pattern_does_not_make_its_keys_additional():
    schema = {"patternProperties": {"(a)\\1": {}}, "additionalProperties": False}
    grammar = mw.json_schema(schema, on_unsupported="relax")
    assert grammar.matches('{"aa": 1}')
    assert [dropped.keyword for dropped in grammar.relaxed] == ["patternProperties"]


def test_a_combinator_that_takes_too_much_work_is_relaxed_alone():
    schema = {"type": "object", "properties": {"n": INTEGER, "many": {"allOf": EITHER_ITEM}}}
    grammar = mw.json_schema(schema, on_unsupported="relax", limits=mw.Limits(expansion_work=20_000))
    assert {dropped.pointer.rpartition("/")[0] for dropped in grammar.relaxed} == {"#/properties/many/allOf"}
    assert not grammar.matches('{"many": [1]}')
    assert grammar.matches('{"n": 1, "many": {}}')
    assert not grammar.matches('{"n": ""}')


@pytest.mark.parametrize(
    ("schema", "limit"),
    [
        ({"allOf": EITHER_ITEM}, "expansion_work"),
        ({"properties": {str(n): INTEGER for n in range(30_000)}}, "expansion_work"),
        (reduce(lambda inner, _: {"not": inner}, range(5000), INTEGER), "nesting"),
        ({"$ref": "#"}, "nesting"),
        (json.dumps({"title": "x" * 2000}), "spec_size"),
    ],
    ids=range(5),
)
def test_a_limit_is_named(schema, limit):
    with pytest.raises(mw.GrammarError, match=f"Limits.{limit}"):
        mw.json_schema(schema, limits=mw.Limits(expansion_work=20_000, spec_size=1000))


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        ({"properties": {f"k{n}": INTEGER for n in range(5000)}}, {"k7": 1, "k4999": 1}, {"k4999": ""}),
        ({"enum": [f"v{n}" for n in range(50_000)]}, "v49999", "v50000"),
        (
            {"oneOf": [{"type": "object", "properties": {"t": {"const": n}}, "required": ["t"]} for n in range(1000)]},
            {"t": 999},
            {"t": 1000},
        ),
        ({"pattern": "^[a-z]*$", "maxLength": 20_000}, "a" * 20_000, "a" * 20_001),
        (
            {"items": {"type": "string"}, "uniqueItems": True},
            list(map(str, range(3000))),
            [*map(str, range(3000)), "7"],
        ),
        (reduce(lambda inner, _: {"items": inner}, range(3000), INTEGER), [[[]]], None),
        ({"items": {"$ref": "#"}, "type": "array"}, json.loads("[" * 500 + "]" * 500), [[1]]),
    ],
    ids=range(7),
)
def test_large_schemas_work(schema, valid, invalid):
    grammar = mw.json_schema(schema)
    assert grammar.matches(json.dumps(valid))
    assert invalid is None or not grammar.matches(json.dumps(invalid))


def damaged(value, rng):
    if rng.random() < 0.05:
        return rng.choice(
            [random_value(rng), 10**500, 1e308, -1, 2**31, "\ud800", "#", {"$ref": "#"}, {"$id": "x"}, {1: 2}]
        )
    if isinstance(value, dict):
        return {key if rng.random() < 0.99 else "\ud800": damaged(part, rng) for key, part in value.items()}
    return [damaged(part, rng) for part in value] if isinstance(value, list) else value


def compiles_or_is_refused(seed):
    rng = random.Random(seed)
    schema = damaged(random_schema(rng, rng.choice([4, 7, 2020])), rng)
    try:
        grammar = mw.json_schema(
            schema, on_unsupported=rng.choice(["refuse", "relax"]), limits=mw.Limits(expansion_work=5000)
        )
    except mw.GrammarError as error:
        assert error.pointer or error.line, schema
        return False
    matcher = mw.Matcher(grammar, VOCABULARY)
    assert all(matcher.accept(rng.choice(allowed_tokens(matcher))) for _ in range(30))
    return True


def test_a_damaged_schema_compiles_or_is_refused():
    assert 200 < sum(map(compiles_or_is_refused, range(1000))) < 900
