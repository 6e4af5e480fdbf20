"""Why a text fails a schema, in the schema's terms."""

import datetime
import decimal
import enum
import json
import random
from typing import Annotated, Literal

import pydantic
import pytest

import maskwright as mw

STRING, INTEGER = {"type": "string"}, {"type": "integer"}


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


PLACE = record(year=INTEGER | {"minimum": 1000, "maximum": 2000}, city=STRING, colour={"enum": ["red", "blue"]})
CLOSED = {"properties": {"a": INTEGER, "b": INTEGER}, "additionalProperties": False}
PET = {
    "$defs": {"Cat": record(kind={"const": "cat"}, age=INTEGER), "Dog": record(kind={"const": "dog"}, age=STRING)},
    "oneOf": [{"$ref": "#/$defs/Cat"}, {"$ref": "#/$defs/Dog"}],
}
FEW = {"type": "array", "items": INTEGER, "minItems": 2, "maxItems": 3, "uniqueItems": True}
POSTAL = {
    "properties": {"in": STRING},
    "if": {"properties": {"in": {"const": "us"}}, "required": ["in"]},
    "then": {"required": ["zip"]},
    "else": {"required": ["code"]},
}
SHORT_KEY = {"propertyNames": {"maxLength": 2}, "minProperties": 1, "maxProperties": 1}
YEAR = "expected an integer from 1000 to 2000 at #/properties/year"
ORDER = ', unless the key order is "any"'

CASES = [
    (PLACE, '{"year":1815,"colour":"red"}', 'missing key "city"'),
    (PLACE, '{"year":1815,"cty":"a","colour":"red"}', 'missing key "city"'),
    (PLACE, '{"year":1815}', 'missing key "city" (and "colour")'),
    (PLACE, '{"year":1815,"colour":"red","city":"a"}', f'key "city" must come before "colour"{ORDER}'),
    (PLACE, '{"year":1815,"year":1}', 'repeated key "year"'),
    (PLACE, '{"year":1815,"co', 'expected key "city"'),
    (
        PLACE,
        '{"year":1815,"city":"a","colour":"re"}',
        'found "re"; expected one of "red", "blue" at #/properties/colour',
    ),
    (PLACE, '{"year":2815}', f"found 2815; {YEAR}"),
    (PLACE, '{"year":18}', f"found 18; {YEAR}"),
    (PLACE, '{"year":1815-06-18}', f"found 1815-06-18; {YEAR}"),
    ({"type": "object"}, '{"a":,}', "found ','; expected a JSON value"),
    ({"type": "number"}, "0}", "found '}'; expected the end of the text"),
    (INTEGER, "007", "found 007; expected an integer"),
    ({"format": "date", "formatMinimum": "2020-01-01"}, '"a"', 'found "a"; expected a string in the format "date"'),
    (PLACE, '{"year":"1815"}', f'found "1815"; {YEAR}'),
    (PLACE, '{"year":[1815]}', f"found an array; {YEAR}"),
    (PLACE, '{"year":1815.0}', "found 1815.0; expected the spelling 1815 at #/properties/year"),
    (PLACE, '{"year":1815,"city":None}', "found None; expected a string at #/properties/city"),
    (PLACE, '{"year":1815 "city"', "found '\"'; expected ','"),
    (PLACE, "{'year'", 'found "\'"; expected a key in double quotes'),
    (PLACE, "```json", "found '`'; expected an object"),
    (STRING, '"a', "the text ends too soon; expected the string's closing quote"),
    (STRING, '"a\nb"', "found '\\n'; a control character in a string must be escaped"),
    (CLOSED, '{"c":1}', 'unknown key "c"; expected one of "a", "b"'),
    (CLOSED, '{"a":1,"b":1,"c":1}', 'unknown key "c"'),
    (CLOSED, '{"b":1,"a":1}', f'key "a" must come before "b"{ORDER}'),
    (PET, '{"kind":"cow"}', 'found "cow"; expected one of "cat", "dog"'),
    (PET, '{"kind":"dog"}', 'missing key "age" at #/$defs/Dog'),
    (PET, '{"kind":"dog","age":3}', "found 3; expected a string at #/$defs/Dog/properties/age"),
    (PET, '{"kind":"cat","age":"3"}', 'found "3"; expected an integer at #/$defs/Cat/properties/age'),
    ({"anyOf": [record(a=STRING), record(b=STRING)]}, "{}", 'missing key "a" or "b"'),
    ({"allOf": [record(a=INTEGER), record(b=INTEGER)]}, '{"a":1}', 'missing key "b"'),
    (
        {"anyOf": [STRING | {"maxLength": 2}, {"type": "null"}]},
        '"abc"',
        'found "abc"; expected a string of at most 2 characters or null at #/anyOf/0',
    ),
    (STRING | {"format": "date"}, '"2023-02-30"', 'found "2023-02-30"; expected a string in the format "date"'),
    (
        {"pattern": "^[a-z]+$", "minLength": 3},
        '"aB"',
        'found "aB"; expected a string of at least 3 characters that matches /^[a-z]+$/',
    ),
    (
        {"exclusiveMinimum": 0, "multipleOf": 0.5},
        "0.2",
        "found 0.2; expected a number above 0 that is a multiple of 0.5",
    ),
    ({"oneOf": [{"multipleOf": 3}, {"multipleOf": 5}]}, "15", "found 15; it matches more than one branch at #/oneOf"),
    (STRING | {"not": {"const": "x"}}, '"x"', 'found "x"; it is ruled out at #/not'),
    ({"enum": [[1], {"a": 2}]}, "[2]", 'expected one of [1], {"a": 2}'),
    (FEW, "[1]", "expected at least 2 items"),
    (FEW, "[1,2,3,4]", "expected at most 3 items"),
    (FEW, "[1,1]", "repeated item 1"),
    (FEW, '[1,"a"]', 'found "a"; expected an integer at #/items'),
    ({"items": {"enum": ["a", "b"]}, "uniqueItems": True}, '["a","c"]', 'found "c"; expected "b" at #/items'),
    ({"contains": {"const": 1}}, "[2]", "missing an item that is asked for at #/contains"),
    ({"prefixItems": [INTEGER, STRING]}, "[1,2]", "found 2; expected a string at #/prefixItems/1"),
    (SHORT_KEY, "{}", "expected at least 1 key"),
    (SHORT_KEY, '{"a":1,"b":2}', "expected at most 1 key"),
    (
        SHORT_KEY,
        '{"abc":1}',
        'found key "abc"; expected a key that is a string of at most 2 characters at #/propertyNames',
    ),
    (
        {"patternProperties": {"^x": {}}, "additionalProperties": False},
        '{"y":1}',
        'unknown key "y"; expected a key that matches /^x/',
    ),
    ({"dependentRequired": {"a": ["b"]}}, '{"a":1}', 'missing key "b" at #/dependentRequired/a'),
    (POSTAL, '{"in":"us"}', 'missing key "zip" at #/then'),
    (POSTAL, '{"in":"uk"}', 'missing key "code" at #/else'),
]


@pytest.mark.parametrize(("schema", "text", "message"), CASES, ids=[text for _, text, _ in CASES])
def test_the_message(schema, text, message):
    assert str(mw.json_schema(schema).mismatch(text)) == message


@pytest.mark.parametrize(
    ("options", "text", "message"),
    [
        ({"close_objects": True}, '{"year":1815,"cty":"a","colour":"red"}', 'unknown key "cty"; missing key "city"'),
        ({"key_order": "any"}, '{"colour":"red","year":1815}', 'missing key "city"'),
        ({"whitespace": 1}, '{\n "year": 1815,\n "city": "a"\n}', 'missing key "colour"'),
        ({"whitespace": "compact"}, '{"year": 1815}', "found ' '; this blank is not allowed"),
    ],
)
def test_options_count(options, text, message):
    assert str(mw.json_schema(json.dumps(PLACE), **options).mismatch(text)) == message


def test_other_documents_and_python_types():
    mismatch = mw.json_schema({"items": {"$ref": "urn:place"}}, documents={"urn:place": PLACE}).mismatch('[{"year":1}')
    assert mismatch.pointer == "urn:place#/properties/year"
    colour = enum.Enum("Colour", {"RED": "red", "BLUE": "blue"})
    mismatch = mw.json_schema(pydantic.create_model("Car", colour=(colour, ...))).mismatch('{"colour":"green"}')
    assert (mismatch.reason, mismatch.pointer) == ('expected one of "red", "blue"', "#/$defs/Colour")


def test_what_a_python_type_asks_beyond_its_json_schema():
    day = Annotated[datetime.date, pydantic.Field(ge=datetime.date(2020, 1, 1))]
    assert mw.json_schema(day).mismatch('"2019-01-01"').reason.endswith('"date" and not before 2020-01-01')
    cat, dog = (pydantic.create_model(name, kind=(Literal[name], name)) for name in ("cat", "dog"))
    pet = Annotated[cat | dog, pydantic.Field(discriminator="kind")]
    assert mw.json_schema(pet).mismatch("{}").reason == 'missing key "kind"'


PRICE = Annotated[decimal.Decimal, pydantic.Field(max_digits=6, decimal_places=2)]
DIGITS = "a number with at most 4 digits before the point and 2 after or a string that holds such a number"


@pytest.mark.parametrize(
    ("annotation", "text", "ending"),
    [
        (PRICE, '"19.999"', DIGITS),
        (PRICE, "12345.6", DIGITS),
        (decimal.Decimal, '"1,000"', "a number or a string that holds such a number"),
        (pydantic.PastDate, '"2999-01-01"', '"date" and in the past'),
        (pydantic.AwareDatetime, '"2020-01-01T00:00:00"', '"date-time" and with an offset'),
        (Annotated[datetime.timedelta, pydantic.Field(le=datetime.timedelta(1))], '"P2D"', "of at most P1D"),
        (pydantic.HttpUrl, '"ftp://a.io"', 'with the scheme "http" or "https"'),
        (pydantic.EmailStr, '"a@b.test"', '"email" and at a public domain'),
        (pydantic.UUID4, '"3f2b8c1e-9d4a-1e6b-8a57-0c1d2e3f4a5b"', 'in the format "uuid4"'),
        (pydantic.constr(strip_whitespace=True, min_length=1), '" "', "with no blanks at its ends"),
        (pydantic.conbytes(max_length=1), '"é"', "counted in bytes"),
        (pydantic.Json[list[int]], '"[a]"', "that holds JSON of its type"),
    ],
)
def test_a_value_that_only_the_type_rejects_is_named_whole(annotation, text, ending):
    mismatch = mw.json_schema(annotation).mismatch(text)
    assert mismatch.found == f"found {text}"
    assert mismatch.reason.endswith(ending)


def test_keys_of_a_python_type():
    class Person(pydantic.BaseModel, populate_by_name=True):
        first_name: str = pydantic.Field(alias="firstName")
        ages: dict[int, str]

    grammar = mw.json_schema(Person)
    assert str(grammar.mismatch("{}")) == 'missing key "firstName" (and "ages")'
    assert str(grammar.mismatch('{"first_name":"a"}')) == 'missing key "ages"'
    assert str(grammar.mismatch('{"first_name":1}')) == "found 1; expected a string at #/properties/first_name"
    assert grammar.mismatch('{"firstName":"a","ages":{"a":""}}').reason.endswith("that holds an integer")


def test_a_hook_that_needs_the_aliases_does_no_harm():
    class Hooked(pydantic.BaseModel, json_schema_extra=lambda schema: schema["properties"]["Size"].pop("title")):
        size: int = pydantic.Field(0, alias="Size")

    assert mw.json_schema(Hooked).mismatch('{"other":1 2').reason == "expected ',' or '}'"


def test_a_damaged_text_always_has_a_reason_on_one_line():
    generator = random.Random(0)
    for schema, text, _ in CASES:
        grammar = mw.json_schema(schema)
        for place in range(len(text)):
            damaged = text[:place] + generator.choice('"\\,:}]{[ \nx1\ud800') + generator.choice(["", text[place:]])
            mismatch = grammar.mismatch(damaged)
            assert mismatch is None or (mismatch.reason and str(mismatch).isprintable())
