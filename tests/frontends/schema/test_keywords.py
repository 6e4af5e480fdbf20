"""Each keyword, in the forms that schema generators write, with texts that must pass and texts that must not."""

import json
from typing import Literal

import pytest

import maskwright as mw
from tests.frontends.schema.generators import DRAFTS

INTEGER, STRING = {"type": "integer"}, {"type": "string"}


def record(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def closed(required=(), **properties):
    return record(required, **properties) | {"additionalProperties": False}


def tagged(tag, **properties):
    return record(["kind", *properties], kind={"const": tag}, **properties)


CASES = {
    "optional behind a reference": (
        record(size={"anyOf": [{"$ref": "#/$defs/Size"}, {"type": "null"}]})
        | {"$defs": {"Size": {"enum": ["s", "m"]}}},
        [{}, {"size": None}, {"size": "m"}],
        [{"size": "l"}, {"size": {}}],
    ),
    "tagged union": (
        {"oneOf": [tagged(tag, **{tag: INTEGER}) for tag in "pqrst"]},
        [{"kind": "s", "s": 1}, {"p": 1, "kind": "p", "q": 2}],
        [{"kind": "s", "p": 1}, {"kind": "u"}],
    ),
    "overlapping oneOf": ({"oneOf": [{"minimum": 2}, INTEGER]}, [1, 2.5, "x"], [2, 1.5]),
    "oneOf of required keys": (
        {"type": "object", "oneOf": [{"required": [key]} for key in "abcd"]},
        [{"c": 1}, {"a": 1, "z": 1}],
        [{}, {"a": 1, "d": 1}],
    ),
    "anyOf keeps its siblings": (
        closed(a=STRING, b=STRING) | {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
        [{"b": ""}, {"a": "", "b": ""}],
        [{}, {"a": 1}, {"a": "", "c": ""}],
    ),
    "allOf": (
        {"allOf": [record("a", a=INTEGER), record("b", b=STRING)]},
        [{"a": 1, "b": ""}],
        [{"a": 1}, {"b": ""}, 1],
    ),
    "not": ({"type": "string", "not": {"enum": ["root"]}}, ["roots", "roo"], ["root"]),
    "not a format": ({"type": "string", "not": {"format": "email"}}, ["nobody"], ["a@example.org"]),
    "not closed": ({"not": closed(a=INTEGER)}, [{"b": 1}, {"a": ""}, 3], [{}, {"a": 1}]),
    "if": (
        {"if": {"properties": {"a": {"const": 1}}}, "then": {"required": ["b"]}, "else": {"required": ["c"]}},
        [{"a": 1, "b": 0}, {"a": 2, "c": 0}, {"b": 0}],
        [{"a": 1, "c": 0}, {"a": 2, "b": 0}, {}],
    ),
    "dependencies": (
        {"dependencies": {"a": ["b"], "c": {"properties": {"b": STRING}}}},
        [{"b": 1}, {"a": 1, "b": 1}, {"c": 1, "b": ""}],
        [{"a": 1}, {"c": 1, "b": 1}],
    ),
    "required without properties": ({"type": "object", "required": ["id"]}, [{"id": []}], [{}, {"ID": 1}]),
    "pattern properties": (
        {"properties": {"x1": {"minimum": 5}}, "patternProperties": {"^x": INTEGER, "1$": {"maximum": 9}}}
        | {"additionalProperties": STRING},
        [{"x1": 7, "x": 10, "y1": 0.5, "z": ""}],
        [{"x1": 10}, {"x1": 4}, {"x1": 5.5}, {"xx1": 10}, {"z": 1}],
    ),
    "property names": (
        {"propertyNames": {"enum": ["am", "pm"]}, "required": ["am"]},
        [{"am": 1}, {"pm": 1, "am": 1}],
        [{"pm": 1}, {"am": 1, "noon": 1}],
    ),
    "property counts": ({"minProperties": 1, "maxProperties": 2}, [{"": 1}], [{}, {"a": 1, "b": 1, "c": 1}]),
    "boolean subschemas": (record(yes=True, no=False), [{"yes": [1]}], [{"no": 1}]),
    "tuple": (
        {"prefixItems": [STRING, INTEGER], "items": {"type": "null"}, "minItems": 1, "maxItems": 3},
        [[""], ["", 1, None]],
        [[], [1], ["", 1, 1], ["", 1, None, None]],
    ),
    "older tuple": ({"items": [STRING], "additionalItems": False}, [[], [""]], [["", ""]]),
    "contains": (
        {"contains": INTEGER, "minContains": 2, "maxContains": 3},
        [[1, "", 2], [1, 2, 3, ""]],
        [[1, ""], [1, 2, 3, 4], []],
    ),
    "unique strings": ({"items": STRING, "uniqueItems": True}, [["ab", "abc", "a", ""]], [["a", "b", "a"], ["", ""]]),
    "unique scalars": (
        {"items": {"type": ["integer", "string", "null"]}, "uniqueItems": True},
        [[1, "1", 12, None]],
        [[1, 12, 1], [None, None], ["1", "1"]],
    ),
    "unique with a needed item": (
        {"items": {"enum": ["id", "mail", "name"]}, "uniqueItems": True, "contains": {"enum": ["id", "name"]}},
        [["mail", "id"], ["name"]],
        [["mail"], ["id", "id"], []],
    ),
    "unique short strings or null": (
        {"items": {"type": ["string", "null"], "maxLength": 1}, "uniqueItems": True},
        [['"', None, "\n", ""]],
        [["\n", "\n"], ["ab"], [None, None]],
    ),
    "unique lists in a oneOf": (
        {"oneOf": [{"items": item, "uniqueItems": True} for item in (STRING, INTEGER)]},
        [["a", "b"], [1, 2]],
        [[], ["a", "a"], [1, "a"]],
    ),
    "unique constants": (
        {"items": {"enum": [{"a": 1, "b": 2}, {"b": 2, "a": 1.0}, [1], 2, 2.0]}, "uniqueItems": True, "minItems": 3},
        [[[1], 2, {"b": 2, "a": 1}]],
        [[[1], 2, 2], [[1], {"a": 1, "b": 2}, {"b": 2, "a": 1}]],
    ),
    "unevaluated properties": (
        {"anyOf": [record("a", a=INTEGER), record("b", b=INTEGER)], "unevaluatedProperties": False},
        [{"a": 1}, {"a": 1, "b": 1}],
        [{"a": 1, "b": ""}, {"a": 1, "c": 1}],
    ),
    "unevaluated items": (
        {"allOf": [{"prefixItems": [STRING]}], "contains": {"const": 0}, "unevaluatedItems": False},
        [["", 0, 0]],
        [["", 0, 1]],
    ),
    "recursion": (
        closed(["kids"], kids={"type": "array", "items": {"$ref": "#"}}),
        [{"kids": [{"kids": [{"kids": []}]}]}],
        [{"kids": [{"kids": [{}]}]}],
    ),
    "an impossible optional part": (
        record(loop={"$ref": "#/$defs/a"}) | {"$defs": {"a": record("a", a={"$ref": "#/$defs/a"})}},
        [{}],
        [{"loop": {}}],
    ),
    "ids and anchors": (
        {
            "$id": "app://example.org/a/root",
            "prefixItems": [{"$ref": "inner#/$defs/n"}, {"$ref": "#word"}, {"$ref": "#/$defs/a~1b%20c"}],
            "$defs": {
                "i": {"$id": "inner", "$defs": {"n": INTEGER}},
                "w": {"$anchor": "word", **STRING},
                "a/b c": False,
            },
        },
        [[1, ""]],
        [["", ""], [1, 1], [1, "", 1]],
    ),
    "nullable": ({"type": "string", "nullable": True}, [None, ""], [1]),
    "nullable under a draft": ({"$schema": DRAFTS[7], "type": "string", "nullable": True}, [""], [None]),
    "siblings of $ref hold": ({"$ref": "#/$defs/n", "minimum": 3, "$defs": {"n": INTEGER}}, [3], [2]),
    "but not in draft 7": (
        {"$schema": DRAFTS[7], "$ref": "#/$defs/n", "minimum": 3, "$defs": {"n": INTEGER}},
        [2],
        [""],
    ),
    "draft 4": ({"$schema": DRAFTS[4], "const": 9, "minimum": 1, "exclusiveMinimum": True}, [2], [1]),
    "patterns search": ({"type": "string", "pattern": "\\d", "maxLength": 3}, ["a1", '"1\n'], ["ab", "٣", "1234"]),
    "a lookahead": ({"pattern": "^(?!^[-.]*$)-?\\d*\\.?\\d*$"}, ["-.5", "3"], ["", "-", "-.", "x"]),
    "format, pattern and length": (
        {"format": "date", "pattern": "-02-", "minLength": 10},
        ["2028-02-29"],
        ["2027-02-29", "2028-03-01"],
    ),
    "an unknown format": ({"format": "colour"}, ["anything"], []),
    "lengths count code points": ({"minLength": 2, "maxLength": 2}, ["🦉é", "\x01\\"], ["🦉", "abc"]),
    "constants keep their characters": (
        {"enum": ["雨", 'a"b', "a\\b", "a/b"]},
        ["雨", 'a"b', "a\\b", "a/b"],
        ["a", "ab"],
    ),
    "large integers": ({"type": "integer", "maximum": 2**63 - 1}, [2**63 - 1, -(10**30)], [2**63, 1.5]),
    "an open interval": (
        {"exclusiveMinimum": 0, "maximum": 1},
        [1, 1.0, 2.5e-07, 5e-324, 0.1 + 0.2],
        [0, 0.0, -0.0, 1.0000001],
    ),
    "decimal steps": ({"multipleOf": 0.01, "maximum": 20}, [19.99, 20, -0.07], [19.995, 20.01]),
    "small steps": ({"multipleOf": 1e-8}, [1e-06, 3.5e-07], [1e-09]),
    "any number": ({"type": "number"}, [1.7976931348623157e308, 5e-324, -0.0, 1e22, 12], []),
}


@pytest.mark.parametrize("name", CASES)
def test_keywords(name):
    schema, valid, invalid = CASES[name]
    grammar = mw.json_schema(schema, key_order="any")
    assert [value for value in valid if not grammar.matches(json.dumps(value, ensure_ascii=False))] == []
    assert [value for value in invalid if grammar.matches(json.dumps(value, ensure_ascii=False))] == []


@pytest.mark.parametrize(
    ("schema", "accepted", "rejected"),
    [
        (STRING, ['"\\u00e9\\ud83e\\udd89\\/"'], ['"\\ud83e"', '"\\udd89"', '"\\x41"', '"\n"', ' ""', '"" ']),
        ({"pattern": "^[^,]+$"}, ['"a\\"b"', '"\\n\\u001f"'], ['"a"b"', '"\\u002c"', '"\\u0061"']),
        ({"type": "object"}, ['{"a":1,"ab":1}'], ['{"a":1,"a":2}', '{"a":1,"\\u0061":2}', '{"a":1,}']),
        (record(a=INTEGER), ['{"a":1,"A":""}'], ['{"a":1,"a":1}', '{"\\u0061":""}']),
        ({"type": "array"}, ["[" + " " * 32 + "]"], ["[" + " " * 33 + "]", "[1," + "\n" * 33 + "1]"]),
        (INTEGER, ["-7"], ["1.0", "01", "1e2", "-"]),
        ({"type": "number"}, ["12.5E+3", "1e-07"], ["1e309", "9" * 40 + "e280", "1.", ".5"]),
        ({"exclusiveMaximum": 1}, ["0.9999999999999999"], ["0.99999999999999999999", "100e-5"]),
        ({"not": INTEGER}, ["1.5", "5e-1"], ["1.0", "1e0", "1.00000000000000000001", "0.99999999999999999999"]),
        ({"enum": [2.0, 1e-07]}, ["2", "2.0", "1e-07", "0.0000001"], ["2.1"]),
        ('{"minimum": 0.10000000000000000001}', ["0.11"], ["0.1"]),
    ],
)
def test_spellings(schema, accepted, rejected):
    grammar = mw.json_schema(schema)
    assert [text for text in accepted if not grammar.matches(text)] == []
    assert [text for text in rejected if grammar.matches(text)] == []


def test_a_pydantic_type():
    from pydantic import BaseModel

    class Order(BaseModel):
        size: Literal["s", "m"]
        tags: set[str] = set()

    grammar = mw.json_schema(Order)
    assert grammar.matches('{"size": "m", "tags": ["a", "b"]}')
    assert not grammar.matches('{"size": "m", "tags": ["a", "a"]}')
    assert mw.json_schema(Order | None).matches("null")
    assert mw.json_schema(list[Order]).matches('[{"size": "s"}]')


def test_json_object():
    grammar = mw.json_object()
    assert grammar.matches('{"a": [1, {"b": null}], "c": "\\u00e9"}')
    assert not any(map(grammar.matches, ["[]", "1", "{", '{"a": 1, "a": 1}']))


def test_documents_are_passed_in():
    documents = {"https://example.org/n": {"$defs": {"small": {"$ref": "m"}}}, "https://example.org/m": {"maximum": 3}}
    grammar = mw.json_schema({"$ref": "https://example.org/n#/$defs/small"}, documents=documents)
    assert grammar.matches("3")
    assert not grammar.matches("4")
