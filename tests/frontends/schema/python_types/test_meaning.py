"""What random walks seldom reach: equal values with other spellings, the user's own code, and refusals."""

import collections.abc
import dataclasses
import datetime as dt
import enum
import ipaddress
import pathlib
import re
import subprocess
import sys
import uuid
from decimal import Decimal
from typing import Annotated, Any, Literal

import annotated_types as at
import pydantic as p
import pydantic.v1
import pytest
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import core_schema

import maskwright as mw
from maskwright.frontends.schema.python_types import adapter_of, readable_schema
from tests.frontends.schema.python_types import cases
from tests.frontends.schema.python_types.cases import constr, where

ID = "3f2b8c1e-9d4a-4e6b-8a57-0c1d2e3f4a5b"


@pytest.mark.parametrize(
    ("item", "first", "equal", "other"),
    [
        (float, "1.0", "1", "2.0"),
        (float, "0.0", "-0.0", "0.5"),
        (Decimal, '"1.5"', '"1.50"', '"1.05"'),
        (Decimal, '"0"', '"-0"', '"10"'),
        (bool | int, "true", "1", "2"),
        (int | float, "1", "1.0", "1.5"),
        (Any, "false", "0", "null"),
        (uuid.UUID, f'"{ID}"', f'"{ID.upper()}"', f'"{ID.replace("3", "4")}"'),
        (dt.datetime, '"2024-01-01T12:00:00Z"', '"2024-01-01T13:00:00+01:00"', '"2024-01-01T12:00:00"'),
        (dt.time, '"12:00:00"', '"12:00:00.000000"', '"12:00:00.000001"'),
        (dt.timedelta, '"PT1H"', '"PT60M"', '"PT59M"'),
        (constr(to_lower=True), '"é"', '"É"', '"e"'),
        (constr(strip_whitespace=True), '"a"', '"a\u2003"', '"a b"'),
        (p.HttpUrl, '"http://a.io/"', '"http://a.io:80/"', '"http://a.io:81/"'),
        (p.HttpUrl, '"http://a.io/"', '"http://a.io/b/.."', '"http://a.io/b"'),
        (p.EmailStr, '"a@b.io"', '"a@B.io"', '"b@b.io"'),
        (ipaddress.IPv6Address, '"1:0:3:4:5:6:7:8"', '"1::3:4:5:6:7:8"', '"1::4:5:6:7:8"'),
        (pathlib.Path, '"a/b"', '"a/./b"', '"a/../b"'),
        (cases.Spot, '{"x":0.0,"tag":"a"}', '{"x":0.0,"tag":"a","y":1}', '{"x":0.0,"tag":"b"}'),
    ],
)
def test_items_and_keys_are_counted_as_they_are_once_parsed(item, first, equal, other):
    containers = {where(set[item], min_length=2): "[{},{}]"}
    if first.startswith('"'):
        containers[where(dict[item, int], min_length=2)] = "{{{}:1,{}:2}}"
    for annotation, form in containers.items():
        with pytest.raises(p.ValidationError, match="at least 2"):
            p.TypeAdapter(annotation).validate_json(form.format(first, equal))
        grammar = mw.json_schema(annotation)
        assert not grammar.matches(form.format(first, equal))
        assert grammar.matches(form.format(first, other))


class Account(p.BaseModel):
    name: Annotated[str, p.AfterValidator(str.title), p.Field(max_length=3)]
    home: p.DirectoryPath | None = None

    @p.model_validator(mode="after")
    def is_known(self):
        return self


@dataclasses.dataclass
class Range:
    low: int

    def __post_init__(self):
        pass


class Started(p.BaseModel):
    _count: int = 0

    def model_post_init(self, context):
        pass


def kind_of(value):
    return "number" if isinstance(value, int) else "text"


def pay(amount: Decimal, *, note: str = ""):
    return amount


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [
        (
            Account,
            {
                ("#", "Account.is_known"),
                ("#/properties/name", "str.title"),
                ("#/properties/home", "PathType.validate_directory"),
            },
        ),
        (list[Range], {("#/$defs/Range", "Range.__post_init__")}),
        (dict[str, Annotated[int, p.BeforeValidator(abs)]], {("#/additionalProperties", "abs")}),
        (
            Annotated[Annotated[int, p.Tag("number")] | Annotated[str, p.Tag("text")], p.Discriminator(kind_of)],
            {("#", "kind_of")},
        ),
        (at.LowerCase[str], {("#", "str.islower")}),
        (p.ImportString, {("#", "import_string")}),
        (pay, {("#", "pay")}),
    ],
)
def test_python_code_is_listed_as_relaxed(annotation, expected):
    relaxed = mw.json_schema(annotation).relaxed
    assert {(each.pointer, each.reason.removeprefix("only Python can run ")) for each in relaxed} == expected
    assert {each.keyword for each in relaxed} == {"validator"}


def test_private_attributes_need_no_python_unless_the_user_starts_them():
    assert mw.json_schema(cases.Checked).relaxed == ()
    assert [each.reason.endswith("model_post_init") for each in mw.json_schema(Started).relaxed] == [True]


class Code:
    @classmethod
    def __get_pydantic_core_schema__(cls, source, handler):
        return core_schema.no_info_plain_validator_function(str)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema, handler):
        return {"type": "string", "pattern": "^[A-Z]+$"}


def without_titles(schema):
    del schema["properties"]["at"]["title"]
    schema["required"] = ["note"]


class Wishful(p.BaseModel, json_schema_extra=without_titles):
    at: dt.datetime
    note: str = p.Field("", json_schema_extra=lambda schema: schema.update(maxLength=len(schema.pop("default")) + 1))
    secret: SkipJsonSchema[int] = 0


class Prepared(Wishful):
    @p.model_validator(mode="before")
    @classmethod
    def prepare(cls, given):
        return given


class Needy(p.BaseModel):
    size: SkipJsonSchema[p.PositiveInt]


class Closed(p.BaseModel, json_schema_extra={"additionalProperties": False}):
    pet: cases.Cat = p.Field(json_schema_extra={"required": ["lives"]})


class Defaults(p.BaseModel, validate_default=True):
    tags: list[int] = p.Field(default_factory=list, min_length=1)
    link: p.HttpUrl = "none"
    others: list[int] = p.Field(default_factory=list)


Colour = enum.Enum("Colour", {"RED": "red"})


class Shared(p.BaseModel, validate_default=True):
    """Pydantic defines a type once, and refers to it, if several fields have it."""

    wall: Colour = Colour.RED
    door: Colour = "green"
    rooms: list["Shared"] = []


class Unlisted(p.BaseModel, validate_default=True):
    names: list[Annotated[str, p.AfterValidator(str.title)]] = p.Field([], min_length=1)


class Habits(p.BaseModel):
    name: str = p.Field(json_schema_extra={"required": True, "minimum": "a", "maxLength": 1})
    note: str | None = p.Field(None, json_schema_extra={"required": False})


NOON = '"at":"2024-01-01T12:00:00"'
EUROPEAN = p.WithJsonSchema({"type": "string", "pattern": r"^\d\d\.\d\d\.\d{4}$"})


@pytest.mark.parametrize(
    ("annotation", "accepted", "rejected"),
    [
        (Account, ['{"name":"ann"}'], ['{"name":"anne"}']),
        (Annotated[int, p.AfterValidator(abs), at.Gt(1)], ["2"], ["1"]),
        (Annotated[str, p.BeforeValidator(str), p.StringConstraints(pattern="^a", to_lower=True)], ['"ab"'], ['"b"']),
        (Annotated[dt.date, p.PlainValidator(str)], ['"2024-01-01"'], ["1"]),
        (Annotated[dt.date, p.BeforeValidator(str), EUROPEAN], ['"01.02.2024"'], ['"2024-02-01"']),
        (Annotated[p.PositiveInt, p.WithJsonSchema({"type": "integer", "maximum": 5})], ["5"], ["0", "6"]),
        (Annotated[int, p.WithJsonSchema({"type": "string"})], ["5"], ['"a"']),
        (p.SkipValidation[int], ["5"], ['"a"']),
        (Code, ['"AB"'], ['"ab"']),
        (
            Wishful,
            [f'{{{NOON},"note":"a"}}'],
            [f"{{{NOON}}}", f'{{{NOON},"note":"ab"}}', f'{{{NOON},"note":"","secret":1}}'],
        ),
        (Prepared, [f'{{{NOON},"note":""}}'], ['{"at":"noon","note":""}']),
        (Annotated[dt.date, p.PlainValidator(str), p.Field(json_schema_extra={"x": 1})], ['"2024-01-01"'], ["1"]),
        (Needy, ['{"size":1}'], ["{}", '{"size":0}']),
        (Closed, ['{"pet":{"lives":1}}'], ['{"pet":{}}', '{"pet":{"lives":1},"b":1}']),
        (pay, ['{"amount":"1.5"}'], ['{"amount":"a"}', '{"amount":1,"other":1}']),
        (where(cases.Cat | cases.Dog, discriminator="kind"), ['{"kind":"cat"}'], ["{}", '{"lives":1}']),
        (
            where(cases.Circle | cases.Square, discriminator="kind"),
            ['{"@type":"circle"}'],
            ['{"@type":"circle","kind":1}'],
        ),
        (
            cases.Aliased,
            ['{"names":[1,true],"a":"2024-01-01"}', '{"names":[1,true],"b":{"c":"2024-01-01"}}'],
            ['{"names":[1,true],"a":"2024-01-01","size":""}'],
        ),
        (Shared, ['{"door":"red"}'], ["{}"]),
        (Unlisted, ['{"names":["a"]}'], ["{}"]),
        (Habits, ['{"name":"a"}'], ['{"name":"ab"}']),
        (cases.Checked, ['{"size":1}'], ["{}"]),
        (Defaults, ['{"tags":[1],"link":"http://a"}'], ['{"tags":[1]}', '{"link":"http://a"}']),
        (cases.configured(p.PositiveFloat, ser_json_inf_nan="strings"), ['"Infinity"', "1"], ['"-Infinity"', '"1"']),
        (dict[p.Json[list[int] | int], int], ['{"1":1}'], ['{"[]":1}']),
        (collections.defaultdict[Literal["a", True], int], ['{"a":1}'], ['{"true":1}']),
        (where(Decimal, ge=10**70), [f'"{10**70}"'], ['"1"']),
        (set[p.NameEmail], ["[]"], ['["a@b.io"]']),
        (dict[int, int], ['{"-1":1}'], ['{"a":1}', '{"1":1,"01":2}']),
        (dict[tuple[int, int], int], ["{}"], ['{"1,2":1}']),
        (set[cases.Cat], ["[]"], ["[{}]"]),
        (
            where(dt.timedelta, le=dt.timedelta(weeks=2)),
            ['"PT90M"', '"P2W"', '"PT336H"'],
            ['"P1M"', '"PT337H"', '"P14DT1S"'],
        ),
        (
            p.HttpUrl,
            ['"https://1.example"'],
            ['"https://example.1"', '"https://a.0x"', '"https://xn--a.io"', '"ftp://a.io"'],
        ),
        (p.EmailStr, ['"a@b.io"'], ['"a@b"', '"a@b.test"', '"a@b.c1"', '"a..b@c.io"']),
        (where(float, lt=1e20), ["9e19"], ["99999999999999999999"]),
        (where(Decimal, max_digits=18, decimal_places=2), ['"9999999999999999.99"'], ["9999999999999999.99"]),
        (p.Json[cases.Film], [r'"{\"price\": 1}"'], ['"{}"', '{"price": 1}']),
        (p.TypeAdapter(str, config={"str_max_length": 1}), ['"a"'], ['"ab"']),
        (collections.abc.Iterable[int], ["[1]"], ['["a"]']),
        (type(None), ["null"], ["0"]),
    ],
)
def test_texts(annotation, accepted, rejected):
    grammar = mw.json_schema(annotation)
    assert [text for text in accepted if not grammar.matches(text)] == []
    assert [text for text in rejected if grammar.matches(text)] == []


def test_a_pattern_knows_the_letters_that_pydantic_knows():
    adapter = p.TypeAdapter(constr(pattern=r"^\w$"))
    grammar = mw.json_schema(adapter)
    verdicts = {chr(code): adapter.validator.isinstance_python(chr(code)) for code in range(0x1E000, 0x40000, 499)}
    assert {letter: grammar.matches(f'"{letter}"') for letter in verdicts} == verdicts


def test_strict_items_of_a_defaultdict_are_left_to_python():
    assert mw.json_schema(collections.defaultdict[str, list[p.StrictInt]]).relaxed == ()
    [dropped] = mw.json_schema(collections.defaultdict[str, list[p.StrictBytes]]).relaxed
    assert (dropped.pointer, dropped.keyword) == ("#/additionalProperties/items", "strict")


@pytest.mark.parametrize(
    ("annotation", "keywords"),
    [
        (where(p.SecretStr, pattern="^a$"), ["pattern"]),
        (where(p.SecretStr, min_length=1), []),
        (set[list[int] | tuple[int, ...]], ["validator"]),
        (set[list[int] | int], []),
    ],
)
def test_what_pydantic_may_fail_to_apply_is_listed(annotation, keywords):
    assert [each.keyword for each in mw.json_schema(annotation).relaxed] == keywords


def test_objects_close():
    grammar = mw.json_schema(list[cases.Square | cases.Dog], close_objects=True)
    assert grammar.matches('[{"Side":1},{"side":1},{"name":""}]')
    assert not grammar.matches('[{"name":"","age":1}]')


def test_a_long_chain_of_models_compiles():
    model = int
    for index in range(25):
        model = p.create_model(f"M{index}", next=(model, ...))
    grammar = mw.json_schema(model)
    assert [grammar.matches('{"next":' * 25 + last + "}" * 25) for last in ("1", "{}")] == [True, False]


class Unknown:
    pass


class Opaque(p.BaseModel, arbitrary_types_allowed=True):
    thing: Unknown


@dataclasses.dataclass(frozen=True)
class Labelled:
    size: int
    label: str = dataclasses.field(compare=False)


def unfinished(part: "Undefined"): ...  # noqa: F821


class Unfinished(p.BaseModel):
    later: "Undefined"  # noqa: F821


@pytest.mark.filterwarnings("ignore:Mixing V1 models")
@pytest.mark.parametrize(
    ("annotation", "pointer", "words"),
    [
        (Unknown, "#", "Pydantic cannot use this type.*Unknown.*; use a BaseModel"),
        (Unfinished, "#", "'Undefined'"),
        (unfinished, "#", "'Undefined'"),
        (constr(pattern="(?=a)"), "#", "look-around"),
        (pydantic.v1.create_model("Old", size=(int, ...)), "#", "derive it from pydantic.BaseModel"),
        (Literal[Colour.RED], "#", "derive the members' class from str"),
        (Opaque, "#/properties/thing", "add a validator"),
        (tuple[int, Opaque], "#/$defs/Opaque/properties/thing", "add a validator"),
        (tuple[where(int, gt=1, lt=2)], "#/prefixItems/0", "no number"),
        (where(set[list[int]], min_length=1), "#/items", "cannot hash"),
        (where(set[frozenset[int]], min_length=2), "#/items", 'on_unsupported="relax"'),
        (where(set[Labelled], min_length=2), "#/$defs/Labelled", "out of comparisons"),
        (list[constr(pattern=re.compile(r"(a)\1"))], "#/items/pattern", 'on_unsupported="relax"'),
    ],
)
def test_refusals(annotation, pointer, words):
    with pytest.raises(mw.GrammarError, match=words) as refused:
        mw.json_schema(annotation)
    assert refused.value.pointer == pointer


def test_an_unsupported_pattern_can_be_relaxed():
    grammar = mw.json_schema(constr(pattern=re.compile(r"(a)\1"), max_length=2), on_unsupported="relax")
    assert [each.pointer for each in grammar.relaxed] == ["#/pattern"]
    assert grammar.matches('"b"') and not grammar.matches('"aaa"')


def test_the_readable_schema_has_bounds_and_no_patterns():
    annotation = tuple[where(dt.date, ge=dt.date(2020, 1, 1), description="Due"), Decimal]
    day, price = readable_schema(adapter_of(annotation))["prefixItems"]
    assert day == {"type": "string", "format": "date", "formatMinimum": "2020-01-01", "description": "Due"}
    assert price == {"anyOf": [{"type": "number"}, {"type": "string"}]}


def test_pydantic_is_optional():
    program = "import sys, maskwright as mw; sys.modules['pydantic'] = None; mw.json_schema({}); mw.json_schema(int)"
    error = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert "MissingExtraError" in error and '"types" extra' in error


@pytest.mark.parametrize(("annotation", "sign"), [(p.PastDatetime, -1), (p.FutureDatetime, 1)])
def test_past_and_future_go_by_the_clock(annotation, sign):
    grammar, now, hour = mw.json_schema(annotation), dt.datetime.now(dt.timezone.utc), sign * dt.timedelta(hours=1)
    assert grammar.matches(f'"{(now + hour).isoformat()}"') and not grammar.matches(f'"{(now - hour).isoformat()}"')


@pytest.mark.filterwarnings("ignore:Pydantic V1 style")
def test_a_validator_in_the_older_style_is_listed_by_its_name():
    class Order(p.BaseModel):
        size: int

        @p.validator("size")
        def is_in_stock(cls, size):
            return size

    assert [each.reason for each in mw.json_schema(Order).relaxed] == ["only Python can run Order.is_in_stock"]


def test_a_setting_counts_only_if_the_installed_pydantic_knows_it(monkeypatch):
    adapter = p.TypeAdapter(p.conbytes(max_length=6), config={"val_json_bytes": "base64"})
    assert mw.json_schema(adapter).matches('"AAAAAAAA"') == ("val_json_bytes" in p.ConfigDict.__annotations__)
    monkeypatch.delitem(p.ConfigDict.__annotations__, "val_json_bytes", raising=False)
    assert not mw.json_schema(adapter).matches('"AAAAAAAA"')
