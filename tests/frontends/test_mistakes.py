import json
import re

import pytest

import maskwright as mw
from maskwright.frontends.mistakes import likely_mistakes

NAMED = {"properties": {"name": {"type": "string"}}}


def found(schema, **options):
    """Each place, with the name that is proposed there."""
    mistakes = likely_mistakes("json_schema", json.dumps(schema), options)
    return {where: "".join(re.findall(r'did you mean "(.*)"', reason)) for where, reason in mistakes}


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({"type": "string", "maxLenght": 3}, {"#/maxLenght": "maxLength"}),
        ({"min_items": 1, "tpye": "array"}, {"#/min_items": "minItems", "#/tpye": "type"}),
        ({"items": [{"OneOf": [{}]}]}, {"#/items/0/OneOf": "oneOf"}),
        ({"properties": {"a/b": {"emum": [1]}}}, {"#/properties/a~1b/emum": "enum"}),
        ({"$defs": {"a": {"inclusiveMinimum": 0.5}}}, {"#/$defs/a/inclusiveMinimum": "minimum"}),
        ({"$ref": "#/parts/a", "parts": {"a": {"requierd": ["b"]}}}, {"#/parts/a/requierd": "required"}),
        ({"not": {"additonalPropertie": False}}, {"#/not/additonalPropertie": "additionalProperties"}),
        ({"propertes": {"a": {}}, "required": ["a"]}, {"#/propertes": "properties"}),
        ({"additionalProperty": False}, {"#/additionalProperty": "additionalProperties"}),
        (
            {"regex": "a", "gt": 0, "unique": True},
            {"#/regex": "pattern", "#/gt": "exclusiveMinimum", "#/unique": "uniqueItems"},
        ),
        ({"type": "array", "minLength": 1}, {"#/minLength": "minItems"}),
        ({"type": ["string", "null"], "maximum": 1, "required": True}, {"#/maximum": "maxLength", "#/required": ""}),
        ({"name": "place", "schema": NAMED, "strict": True}, {"#": ""}),
        ({"name": "string", "age": "integer"}, {"#/name": ""}),
        ({"items": {"type": "object", "name": {"type": "string"}, "required": ["name"]}}, {"#/items/name": ""}),
        ({"properties": {"a": {}, "additionalProperties": False}}, {"#/properties": ""}),
        ({"format": "datetime", "items": {"format": "URL"}}, {"#/format": "date-time", "#/items/format": "uri"}),
        ({"properties": {"a": {"type": "array", "enum": ["red"]}}}, {"#/properties/a/enum": ""}),
        ({"$schema": "http://json-schema.org/draft-04/schema#", "items": {"const": 1}}, {"#/items/const": ""}),
        ({**NAMED, "required": ["name", "age"]}, {"#/required/1": ""}),
        ({**NAMED, "anyOf": [{"required": ["Name"]}]}, {"#/anyOf/0/required/0": "name"}),
        ({"properties": {"a": NAMED, "b": {"required": ["name"]}}}, {"#/properties/b/required/0": ""}),
        (
            {"patternProperties": {"^x": {}}, "additionalProperties": True, "required": ["xa", "a"]},
            {"#/required/1": ""},
        ),
    ],
)
def test_mistakes_in_a_schema(schema, expected):
    assert found(schema) == expected


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"tpye": {"type": "string"}, "item": {}, "requierd": {}}},
        {"const": {"tpye": "string"}, "examples": [{"maxLenght": 1}], "default": {"required": ["a"]}},
        {"x-type": "string", "_enum": [1], "//pattern": "a", "ui": {"maxLenght": 1}},
        {"example": "a", "cost": 1, "note": {}, "when": {}, "billable": True, "description_en": "a", "ref": "RFC 1"},
        {"type": "object", "item": {}, "max": 3, "types": ["cat"]},
        {"enum": [1], "enums": ["one"], "formats": ["a"]},
        {**NAMED, "oneOf": [{"required": ["name"]}, {"not": {"required": ["other"]}}]},
        {"allOf": [{"$ref": "#/$defs/named"}, {"required": ["name"]}], "$defs": {"named": NAMED}},
        {"allOf": [{"properties": {"a": NAMED}}, {"properties": {"a": {"required": ["name"]}}}]},
        {"items": NAMED, "if": {"required": ["a"]}, "then": {"items": {"required": ["name"]}}},
        {"additionalProperties": {"type": "integer"}, "required": ["a"]},
        {"$ref": "https://example.org/elsewhere", "required": ["a"]},
        {"type": ["integer", "string"], "minimum": 1, "minLength": 1, "format": "int32", "schema": {}},
        {"type": "string", "unique": True},
        {"title": "string", "default": {"type": "object"}, "x-kind": "string"},
        {"$ref": "#/$defs/all/one", "$defs": {"all": {"one": {"type": "string"}}}},
        {"format": "password", "type": "integer", "enum": ["a", 1.0]},
        True,
    ],
)
def test_no_false_alarm_in_a_schema(schema):
    assert found(schema) == {}


def test_other_documents_are_read():
    documents = {"https://example.org/n": {**NAMED, "maxPropertis": 1}}
    schema = {"$ref": "https://example.org/n", "required": ["name"]}
    assert found(schema, documents=documents) == {"https://example.org/n#/maxPropertis": "maxProperties"}


def test_a_schema_may_be_a_dict():
    [mistake] = likely_mistakes("json_schema", {"minimun": 0.5, 1: 2}, {})
    assert mistake.where == "#/minimun"


def test_embedded_schemas_are_read():
    tag = {"type": "structural_tag", "format": {"type": "json_schema", "json_schema": {"minimun": 1}}}
    [in_tag] = likely_mistakes("structural_tag", json.dumps(tag), {})
    [in_lark] = likely_mistakes("lark", 'start: "a" %json {"minimun": 1}', {})
    assert (in_tag.where, in_lark.where) == ("#/format/json_schema/minimun", "line 1, column 12, #/minimun")


@pytest.mark.parametrize(
    ("kind", "text", "options", "expected"),
    [
        ("ebnf", 'root ::= "a"\nb ::= c\nc ::= "c"', {}, ["2 'b' is never", "3 'c' is never"]),
        ("ebnf", '\ufeffroot ::= "a"\r\n\r\nb ::= "b"\r\n', {"root": "b"}, ["1 'root' is never"]),
        ("ebnf", 'root ::= "a" | b\nb ::= "(" c+ ")"\nc ::= b', {}, ["2 'b' can never", "3 'c' can never"]),
        ("ebnf", 'root ::= b\nb[max_tokens=3] ::= "(" b* ")" c\nc[lazy] ::= "c"', {}, []),
        ("ebnf", 'root ::= TagDispatch(("<a>", b))\nb ::= "b"', {}, []),
        (
            "lark",
            'start: "a" | b\nb: "(" b ")"\nc: C\nC: "c"',
            {},
            ["2 'b' can never", "3 'c' is never", "4 'C' is never"],
        ),
        ("lark", 'start: l{b}\nl{x}: x ("," x)*\nb: "(" [b] ")"\nx: "x"', {}, ["4 'x' is never"]),
        ("lark", 'start: b::0\nb::_: "b" %if is_zeros(_) | c\nc[stop=END]: /.*/\nEND: "."', {}, []),
        ("lark", 'start: INT\n%import common (INT, WORD)\nGAP: " "\n%ignore GAP\n%extend INT: X\nX: "x"', {}, []),
        ("lark", 'start: %lark {\n start: "a"\n b: "b"\n}', {}, ["3 'b' is never"]),
    ],
)
def test_mistakes_in_a_grammar(kind, text, options, expected):
    mw.compile(kind, text, **options)
    mistakes = [f"{where}: {reason}" for where, reason in likely_mistakes(kind, text, options)]
    assert [re.sub(r"line (\d+), .*?('\w+' \w+ never).*", r"\1 \2", each) for each in mistakes] == expected


@pytest.mark.parametrize("kind", ["json_schema", "structural_tag", "ebnf", "lark", "choice"])
@pytest.mark.parametrize("spec", ["{", "3", "a: b", '{"required": [1], "properties": [], "$ref": 1}', None, int])
def test_a_malformed_spec_is_left_to_the_compile(kind, spec):
    assert likely_mistakes(kind, spec, {}) == []
