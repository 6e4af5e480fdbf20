"""Key order, whitespace and closed objects."""

import json
import pickle

import pytest

import maskwright as mw
from maskwright.frontends.schema import Schema
from maskwright.grammar import terms
from maskwright.work import Work

PAIR = {"type": "object", "properties": {"b": {}, "a": {}}}


def test_keys_come_in_the_schemas_order_and_before_others():
    ordered, free = mw.json_schema(PAIR), mw.json_schema(PAIR, key_order="any")
    assert ordered.matches('{"b": 1, "a": 1, "z": 1}')
    for text in ('{"a": 1, "b": 1}', '{"z": 1, "a": 1}'):
        assert free.matches(text)
        assert not ordered.matches(text)


def test_inherited_keys_keep_their_place_in_the_text():
    base, own = {"allOf": [{"properties": {"id": {}}}]}, {"required": ["name", "id"], "properties": {"name": {}}}
    assert mw.json_schema(base | own).matches('{"id": 1, "name": 1}')
    assert mw.json_schema(own | base).matches('{"name": 1, "id": 1}')


@pytest.mark.parametrize("value", [{}, [], {"b": [1, [], {"c": {}}], "a": {"d": ["x"]}}, [[[1]]], "a b"])
def test_whitespace(value):
    texts = {"compact": json.dumps(value, separators=(",", ":"))} | {n: json.dumps(value, indent=n) for n in (0, 2, 4)}
    for policy, own in texts.items():
        grammar = mw.json_schema({}, whitespace=policy)
        assert {text for text in [*texts.values(), json.dumps(value)] if grammar.matches(text)} == {own}
        assert mw.json_schema({}).matches(own)


def test_closing_touches_only_objects_that_list_keys_and_say_nothing_of_others():
    def allows_another(schema):
        return mw.json_schema(schema, close_objects=True).matches('{"a": 1, "z": 1}')

    assert not allows_another(PAIR)
    assert not allows_another(PAIR | {"patternProperties": {"^x": {}}})
    assert allows_another(PAIR | {"patternProperties": {"^z": {}}})
    assert allows_another(PAIR | {"additionalProperties": True})
    assert allows_another({"type": "object"})
    assert allows_another({"allOf": [PAIR, {"properties": {"z": {}}}]})


PREFIX = {"prefixItems": [{"type": "integer"}]}


@pytest.mark.parametrize(
    ("schema", "text", "is_kept"),
    [
        ({"properties": {}}, '{"a": 1}', False),
        ({"type": "object", "allOf": [{"properties": {}}, {"maxProperties": 3}]}, '{"a": 1}', False),
        ({"type": "object"}, '{"a": 1}', True),
        ({"properties": {}, "additionalProperties": True}, '{"a": 1}', True),
        ({"properties": {}, "required": ["a"]}, '{"a": 1}', True),
        (PREFIX, "[1, 2]", False),
        ({"allOf": [PREFIX, {"maxItems": 3}]}, "[1, 2]", False),
        (PREFIX, "[1]", True),
        (PREFIX | {"items": True}, "[1, 2]", True),
        (PREFIX | {"minItems": 2}, "[1, 2]", True),
        (PREFIX | {"contains": {"type": "null"}}, "[1, null]", True),
        ({"not": PREFIX}, "[null, 2]", True),
    ],
)
def test_strict_closing_also_takes_empty_properties_and_tuples(schema, text, is_kept):
    assert mw.json_schema(schema, close_objects=True).matches(text)
    assert mw.json_schema(schema, close_objects="strict").matches(text) == is_kept


def test_policies_do_not_apply_under_a_negation():
    schema = {"type": "object", "not": PAIR | {"required": ["a", "b"]}}
    grammar = mw.json_schema(schema, close_objects=True)
    assert grammar.matches('{"a": 1}')
    assert not any(map(grammar.matches, ['{"a": 1, "b": 1}', '{"b": 1, "a": 1, "z": 1}']))


@pytest.mark.parametrize("option", [{"key_order": "sorted"}, {"whitespace": True}, {"on_unsupported": "skip"}])
def test_an_unknown_policy_is_refused_by_name(option):
    with pytest.raises(mw.GrammarError, match=next(iter(option))):
        mw.json_schema({}, **option)


def test_a_grammar_pickles_with_its_policies():
    schema = {"items": PAIR, "uniqueItems": True}
    grammar = pickle.loads(pickle.dumps(mw.json_schema(schema, whitespace="compact", on_unsupported="relax")))
    assert grammar.matches('[{"b":1}]')
    assert not grammar.matches('[{"b": 1}]')
    assert [dropped.keyword for dropped in grammar.relaxed] == ["uniqueItems"]


@pytest.mark.parametrize("options", [{}, {"x-guidance": {"whitespace_pattern": " {1,200}", "item_separator": ", ?"}}])
@pytest.mark.parametrize("most", [0, 1, 100])
def test_the_longest_run_of_blanks(options, most):
    grammar = Schema(options, Work(), most_blanks=most).grammar()
    for gaps in ("[_]", "[1_,2]", "[1,_2]", '{"a":_1}'):
        assert grammar.matches(gaps.replace("_", " " * most))
        assert not grammar.matches(gaps.replace("_", " " * (most + 1)))


def test_strings_are_held_to_a_term_at_every_depth():
    lower = terms.repeat(terms.one_of("ab"))
    schema = {"properties": {"a": {}, "b": {"enum": ["b", "c", ["c"]]}, "c": {}}}
    grammar = Schema(schema, Work(), close_objects=True, strings=lower).grammar()
    assert grammar.matches('{"a": [{"ab": "ba"}], "b": "b"}')
    others = ['{"a": [{"c": 1}]}', '{"a": ["c"]}', '{"b": "c"}', '{"b": ["c"]}', '{"c": 1}', '{"ab": 1}']
    assert not any(map(grammar.matches, others))


@pytest.mark.parametrize(
    ("name", "least", "greatest"),
    [
        ("int8", -128, 127),
        ("uint16", 0, 65535),
        ("int32", -2147483648, 2147483647),
        ("int64", -9223372036854775808, 9223372036854775807),
        ("uint", 0, 18446744073709551615),
        ("uint128", 0, 2**128 - 1),
        ("double-int", -9007199254740991, 9007199254740991),
    ],
)
@pytest.mark.parametrize("typed", [{}, {"type": "number"}, {"type": ["integer", "null"]}])
def test_an_integer_format_bounds_numbers(name, least, greatest, typed):
    grammar = mw.json_schema(typed | {"format": name})
    values = [least - 1, least, 1.5, greatest, greatest + 1]
    assert [value for value in values if grammar.matches(str(value))] == [least, greatest]


BYTE = {"type": "integer", "format": "uint8"}
BYTE_REFERENCE = {"$ref": "#/$defs/byte"}


def with_keys(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


@pytest.mark.parametrize(
    ("schema", "accepted", "rejected"),
    [
        ({"allOf": [BYTE, {"format": "int8"}], "multipleOf": 2}, [0, 126], [-2, 128, 1]),
        (BYTE | {"enum": [1, 256]}, [1], [256]),
        (BYTE | {"not": {"const": 7}}, [6, 255], [7, 256]),
        ({"items": BYTE, "uniqueItems": True}, [[0, 255]], [[256], [1, 1]]),
        ({"type": "string", "format": "int64"}, ["many"], [1]),
        ({"anyOf": [BYTE, {"type": "integer", "minimum": 300}]}, [255, 300], [256]),
        ({"oneOf": [BYTE, {"minimum": 200}]}, [199, 300.5], [-1, 200, 300]),
        ({"not": BYTE}, [1.5], [1, 300]),
        ({"not": {"not": {"items": BYTE}}}, [[300]], [[1.5]]),
        ({"if": BYTE, "then": {"minimum": 5}, "else": False}, [300], [4, -1]),
        ({"if": with_keys(a=BYTE_REFERENCE), "then": with_keys(b=BYTE_REFERENCE)}, [{"a": 300, "b": 1}], [{"a": 300}]),
        ({"if": {"minimum": 1}, "then": BYTE}, [255, -1], [256]),
        ({"oneOf": [with_keys(a={}, b={}), with_keys(a=BYTE, b=BYTE)]}, [{"a": 300, "b": ""}], [{"a": 300, "b": 1}]),
    ],
)
def test_an_integer_format_narrows_what_is_valid_and_never_what_is_negated(schema, accepted, rejected):
    grammar = mw.json_schema(schema | {"$defs": {"byte": dict(BYTE)}})
    assert [value for value in accepted + rejected if grammar.matches(json.dumps(value))] == accepted


def test_an_integer_format_that_leaves_no_value_is_refused_with_its_place():
    with pytest.raises(mw.GrammarError, match="#/properties/a: no value"):
        mw.json_schema(with_keys(a=BYTE | {"minimum": 256}))
