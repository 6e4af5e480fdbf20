"""Types, each with a maker of random values. A case is a function, so that one which a release lacks can be skipped."""

import collections
import dataclasses
import datetime as dt
import enum
import ipaddress
import pathlib
import re
import typing
import uuid
import zoneinfo
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar

import annotated_types as at
import pydantic as p
from typing_extensions import NotRequired, TypeAliasType, TypedDict

from tests.frontends.schema.python_types import values as v

Item = TypeVar("Item")
UTC_NOON = v.NOON.replace(tzinfo=dt.timezone.utc)
OSLO = dt.timezone(dt.timedelta(hours=1))
HOUR = dt.timedelta(hours=1)


def where(annotation, **constraints):
    return Annotated[annotation, p.Field(**constraints)]


def configured(annotation, **config):
    return p.TypeAdapter(annotation, config=p.ConfigDict(**config))


def constr(**constraints):
    return Annotated[str, p.StringConstraints(**constraints)]


def encoded(encoding, **lengths):
    return configured(p.conbytes(**lengths), val_json_bytes=encoding, ser_json_bytes=encoding)


def counted(item):
    return where(set[item], min_length=3)


class Colour(enum.Enum):
    RED = "red"
    ONE = 1
    HALF = 0.5


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 20


class Access(enum.Flag):
    READ = 1
    WRITE = 4


class Cat(p.BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int = 9


class Dog(p.BaseModel):
    kind: Literal["dog", "puppy"] = "dog"
    name: str = ""


class Circle(p.BaseModel):
    kind: Literal["circle"] = p.Field("circle", alias="@type")
    radius: int = 1


class Square(p.BaseModel, populate_by_name=True, extra="forbid"):
    kind: Literal["square"] = p.Field("square", alias="@type")
    side: int = p.Field(1, alias="Side")


class BlackFish(p.BaseModel):
    kind: Literal["fish"] = "fish"
    shade: Literal[Level.LOW] = Level.LOW


class GoldFish(p.BaseModel):
    kind: Literal["fish"] = "fish"
    shade: Literal[Level.HIGH] = Level.HIGH


class Aliased(p.BaseModel, populate_by_name=True):
    first: int = p.Field(validation_alias=p.AliasPath("names", 0))
    last: bool = p.Field(False, validation_alias=p.AliasPath("names", -1))
    city: dt.date = p.Field(validation_alias=p.AliasChoices("a", p.AliasPath("b", "c")))
    size: int = p.Field(0, alias="c")


class Tree(p.BaseModel):
    born: p.PastDate | None = None
    children: list["Tree"] = []


class Box(p.BaseModel, Generic[Item]):
    content: Item


class Open(p.BaseModel, extra="allow"):
    __pydantic_extra__: dict[str, dt.date]
    size: int = 0


class Spot(p.BaseModel, frozen=True):
    x: float = 0.0
    tag: Literal["a", "b"] = "a"


class Trimmed(p.BaseModel, str_strip_whitespace=True, str_min_length=2, str_max_length=4, str_to_lower=True):
    word: str
    counts: dict[str, int] = {}
    cat: Cat | None = None


class Checked(p.BaseModel, validate_default=True, use_enum_values=True):
    size: p.PositiveInt = 0
    level: Level = Level.LOW
    _cache: int = 0


@dataclasses.dataclass
class Span:
    note: str = dataclasses.field(default="", kw_only=True)
    start: dt.date
    days: int = 1
    cached: int = dataclasses.field(default=0, init=False)


class Pair(NamedTuple):
    when: dt.time
    size: int = 0


class Film(TypedDict):
    price: Decimal
    seen: NotRequired[dt.datetime]


class Sum(TypedDict):
    op: Literal["+"]
    terms: list[Annotated["Sum | Number", p.Field(discriminator="op")]]


@dataclasses.dataclass
class Number:
    op: Literal["n"] = "n"
    value: Decimal = Decimal(0)


class Days(p.RootModel[list[dt.date]]):
    pass


Nested = TypeAliasType("Nested", "list[Nested] | p.UUID4")
SHAPES = v.either(lambda rng: Circle(radius=v.integers(rng)), lambda rng: Square(side=v.integers(rng)))
PETS = v.records(kind=v.one_of("cat", "dog", "puppy"), lives=v.integers, name=v.texts())
FISH = where(BlackFish | GoldFish, discriminator="shade")
PATTERNS = v.one_of("a+", r"^\d{2}(x|y)?$", "[a-z]*")
UTF8 = v.texts(most=5)

EXPORTED = {
    **dict.fromkeys(["PositiveInt", "NegativeInt", "NonNegativeInt", "NonPositiveInt", "StrictInt"], v.integers),
    **dict.fromkeys(["PositiveFloat", "NegativeFloat", "NonNegativeFloat", "NonPositiveFloat"], v.floats),
    **dict.fromkeys(["FiniteFloat", "StrictFloat"], v.floats),
    **dict.fromkeys([f"UUID{version}" for version in (1, 3, 4, 5, 6, 7, 8)], v.uuids),
    **dict.fromkeys(["PastDate", "FutureDate"], v.far_dates),
    **dict.fromkeys(["PastDatetime", "FutureDatetime", "AwareDatetime", "NaiveDatetime"], v.far_datetimes),
    **dict.fromkeys(["StrictStr", "SecretStr"], v.texts()),
    **dict.fromkeys(["StrictBytes", "SecretBytes"], lambda rng: UTF8(rng).encode()),
    **dict.fromkeys(["Base64Bytes", "Base64UrlBytes"], lambda rng: p.Base64Encoder.encode(v.octets(rng))),
    **dict.fromkeys(["Base64Str", "Base64UrlStr"], lambda rng: p.Base64Encoder.encode(UTF8(rng).encode())),
    **dict.fromkeys(["AnyHttpUrl", "HttpUrl"], v.urls("http", "https")),
    **dict.fromkeys(["AnyWebsocketUrl", "WebsocketUrl"], v.urls("ws", "wss")),
    **dict.fromkeys(
        ["Json", "JsonValue"], v.either(v.anything, lambda rng: p.TypeAdapter(Any).dump_json(v.anything(rng)))
    ),
    "AnyUrl": v.either(v.urls("https", "s3", "file"), v.one_of("mailto:ann@example.org", "urn:isbn:1", "unix:///a")),
    "FileUrl": v.urls("file"),
    "FtpUrl": v.urls("ftp"),
    "PostgresDsn": v.urls("postgres", "postgresql+asyncpg", many_hosts=True),
    "MongoDsn": v.urls("mongodb", many_hosts=True),
    "NatsDsn": v.urls("nats", "wss", many_hosts=True),
    "CockroachDsn": v.urls("cockroachdb"),
    "AmqpDsn": v.urls("amqps"),
    "RedisDsn": v.urls("redis"),
    "KafkaDsn": v.urls("kafka"),
    "MySQLDsn": v.urls("mysql+pymysql"),
    "MariaDBDsn": v.urls("mariadb"),
    "ClickHouseDsn": v.urls("clickhouse+native"),
    "SnowflakeDsn": v.urls("snowflake"),
    "EmailStr": v.emails,
    "NameEmail": v.either(v.emails, lambda rng: f"Ann Lée <{v.emails(rng)}>"),
    "IPvAnyAddress": v.addresses,
    "IPvAnyInterface": v.interfaces,
    "IPvAnyNetwork": v.networks,
    "StrictBool": v.booleans,
    "PaymentCardNumber": v.card_numbers,
    "ByteSize": v.either(v.integers, v.one_of("1.5 GiB")),
}
"""The types that Pydantic exports, by name."""

CASES = {
    "any": lambda: (Any, v.anything),
    "int with bounds": lambda: (where(int, gt=-7, le=500, multiple_of=3), v.integers),
    "float with bounds": lambda: (where(float, gt=0.1, lt=1e20), v.floats),
    "float in cents": lambda: (where(float, multiple_of=0.01), v.short_floats),
    "float in quarters": lambda: (where(float, multiple_of=0.25, le=float("inf")), v.short_floats),
    "complex": lambda: (complex, v.complex_numbers),
    "Decimal": lambda: (Decimal, v.decimals),
    "Decimal with bounds": lambda: (where(Decimal, gt=Decimal("-0.5"), le=100), v.decimals),
    "Decimal with digits": lambda: (where(Decimal, max_digits=3), v.decimals),
    "Decimal with places": lambda: (where(Decimal, decimal_places=9), v.decimals),
    "Decimal with both": lambda: (p.condecimal(max_digits=5, decimal_places=2), v.decimals),
    "Decimal below one": lambda: (p.condecimal(max_digits=2, decimal_places=2), v.decimals),
    "Decimal in steps": lambda: (where(Decimal, multiple_of=Decimal("0.05"), ge=0), v.decimals),
    "Decimal with NaN": lambda: (where(Decimal, allow_inf_nan=True), v.one_of("NaN", "-Infinity", 1)),
    "Fraction": lambda: (Fraction, v.fractions),
    "Fraction with bounds": lambda: (where(Fraction, gt=Fraction(-1, 3), le=2), v.fractions),
    "stripped": lambda: (constr(strip_whitespace=True, min_length=2, max_length=4), v.texts()),
    "stripped pattern": lambda: (constr(strip_whitespace=True, pattern=r"^a.|\s"), v.texts()),
    "Rust's classes": lambda: (constr(pattern=r"^\w\d?[\p{L}--a]?$"), v.texts(most=3)),
    "Rust's negations": lambda: (constr(pattern=r"^\W\P{Ll}?$"), v.texts(most=2)),
    "Rust's flags": lambda: (constr(pattern=r"(?i)^[[:alpha:]]+\b.?$", to_upper=True), v.texts(most=3)),
    "Python's pattern": lambda: (configured(constr(pattern=r"(?!b)\w$"), regex_engine="python-re"), v.texts()),
    "compiled pattern": lambda: (constr(pattern=re.compile("^b.", re.IGNORECASE | re.DOTALL)), v.texts()),
    "ASCII": lambda: (constr(ascii_only=True), v.texts()),
    "strings by config": lambda: (Trimmed, v.records(word=v.texts("ab "), counts=v.dicts(v.texts("ab "), v.integers))),
    "bytes with lengths": lambda: (p.conbytes(min_length=3, max_length=6), UTF8),
    "long bytes": lambda: (p.conbytes(min_length=2, max_length=70), UTF8),
    "bytes in hex": lambda: (encoded("hex", max_length=3), v.octets),
    "bytes in Base64": lambda: (encoded("base64", min_length=2, max_length=5), v.octets),
    "Base64 with lengths": lambda: (where(p.Base64Bytes, min_length=2, max_length=4), EXPORTED["Base64Bytes"]),
    "date": lambda: (dt.date, v.dates),
    "date with bounds": lambda: (p.condate(gt=dt.date(2024, 2, 28), lt=dt.date(2030, 6, 15)), v.dates),
    "time": lambda: (dt.time, v.times),
    "time with bounds": lambda: (where(dt.time, gt=v.NOON.time(), le=dt.time(17, 30)), v.times),
    "time with a zone": lambda: (where(dt.time, ge=dt.time(1, tzinfo=OSLO), lt=UTC_NOON.timetz()), v.times),
    "datetime": lambda: (dt.datetime, v.datetimes()),
    "datetime, naive bounds": lambda: (where(dt.datetime, gt=v.NOON, lt=v.NOON + 30 * HOUR), v.datetimes()),
    "datetime, aware bounds": lambda: (
        where(dt.datetime, ge=UTC_NOON.astimezone(OSLO), lt=UTC_NOON + HOUR),
        v.datetimes(),
    ),
    "AwareDatetime with a bound": lambda: (where(p.AwareDatetime, le=UTC_NOON), v.datetimes()),
    "timedelta": lambda: (dt.timedelta, v.durations),
    "timedelta with bounds": lambda: (where(dt.timedelta, gt=-1.5 * HOUR, le=9000 * HOUR), v.durations),
    "short timedelta": lambda: (where(dt.timedelta, ge=HOUR / 7000, lt=HOUR), v.durations),
    "timedelta in steps": lambda: (where(dt.timedelta, multiple_of=HOUR / 4), v.durations),
    "timedelta as seconds": lambda: (configured(where(dt.timedelta, gt=HOUR), ser_json_timedelta="float"), v.durations),
    "UUID": lambda: (uuid.UUID, v.uuids),
    "short URL": lambda: (where(p.HttpUrl, max_length=24), v.one_of("http://a.io", "https://example.org/a?b")),
    "URL with constraints": lambda: (Annotated[p.AnyUrl, p.UrlConstraints(24, ["s3"], True)], v.urls("s3")),
    "IPv4Address": lambda: (ipaddress.IPv4Address, v.addresses),
    "IPv6Address": lambda: (ipaddress.IPv6Address, v.addresses),
    "IPv4Network": lambda: (ipaddress.IPv4Network, v.interfaces),
    "IPv6Network": lambda: (ipaddress.IPv6Network, v.interfaces),
    "IPv6Interface": lambda: (ipaddress.IPv6Interface, v.interfaces),
    "Path": lambda: (pathlib.Path, v.texts("a/.é")),
    "Pattern": lambda: (re.Pattern, PATTERNS),
    "ZoneInfo": lambda: (zoneinfo.ZoneInfo, v.time_zones),
    "Secret": lambda: (p.Secret[constr(max_length=12)], v.texts()),
    "SecretStr with a length": lambda: (where(p.SecretStr, min_length=3), v.texts()),
    "Json of a model": lambda: (p.Json[list[Cat]], v.one_of("[]", '[{"lives": 3}, {}]')),
    "Literal": lambda: (Literal["a", 1, True, None, 2.0], v.one_of("a", 1, True, None, 2.0)),
    "Enum": lambda: (Colour, v.one_of(*Colour)),
    "IntEnum with a bound": lambda: (list[Annotated[Level, at.Gt(1)]], v.lists(v.one_of(*Level), 1)),
    "Flag": lambda: (Access, v.one_of(Access.READ, Access.READ | Access.WRITE)),
    "Hashable": lambda: (typing.Hashable, v.scalars),
    "a bound on a union": lambda: (Annotated[int | float, at.Gt(0), at.Le(9)], v.short_floats),
    "a bound on an optional": lambda: (where(Decimal | None, ge=1), v.either(v.decimals, v.one_of(None))),
    "list": lambda: (p.conlist(dt.date, min_length=1, max_length=2), v.lists(v.dates)),
    "Sequence": lambda: (where(typing.Sequence[int], min_length=2), v.lists(v.integers)),
    "deque": lambda: (where(collections.deque[dt.time], max_length=2), v.lists(v.times)),
    "tuple": lambda: (tuple[int, dt.date], v.tuples(v.integers, v.dates)),
    "open tuple": lambda: (where(tuple[bool, ...], min_length=1, max_length=3), v.lists(v.booleans)),
    "NamedTuple": lambda: (Pair, v.tuples(v.times, v.integers)),
    "OnErrorOmit": lambda: (list[p.OnErrorOmit[int]], v.lists(v.integers)),
    "set of floats": lambda: (set[float], v.lists(v.floats)),
    "set of Decimals": lambda: (p.confrozenset(Decimal, max_length=2), v.lists(v.decimals)),
    "set of steps": lambda: (set[where(dt.timedelta, multiple_of=HOUR / 4)], v.lists(v.durations, 2)),
    "set of anything": lambda: (set, v.lists(v.scalars)),
    "set of frozensets": lambda: (set[frozenset[int]], v.lists(v.lists(v.integers))),
    "set of lists or ints": lambda: (set[list[int] | Cat | int], v.lists(v.integers)),
    "counted floats": lambda: (counted(where(float, ge=-1, le=2)), v.lists(v.one_of(-1, 0, 0.5, 1, 1.25, 2), 6)),
    "counted Decimals": lambda: (counted(Decimal), v.lists(v.plain_decimals)),
    "counted Fractions": lambda: (counted(Fraction), v.lists(v.fractions)),
    "counted complex": lambda: (counted(complex), v.lists(v.one_of(0j, 1 + 0j, 2j, 1.5 - 2j), 6)),
    "counted numbers": lambda: (counted(bool | int | float), v.lists(v.one_of(True, False, 2, 2.5), 6)),
    "counted anything": lambda: (counted(Any), v.lists(v.one_of(True, None, 2, "a", 2.5), 6)),
    "counted words": lambda: (
        counted(constr(to_lower=True, strip_whitespace=True, max_length=1)),
        v.lists(v.texts(most=1)),
    ),
    "counted datetimes": lambda: (counted(dt.datetime), v.lists(v.datetimes(v.ZONES[:2]))),
    "counted timedeltas": lambda: (counted(dt.timedelta), v.lists(v.durations)),
    "counted UUIDs": lambda: (counted(uuid.UUID), v.lists(v.uuids)),
    "counted URLs": lambda: (counted(p.HttpUrl), v.lists(v.one_of(*(f"http://{host}.io" for host in "abcd")), 6)),
    "counted addresses": lambda: (counted(p.IPvAnyAddress), v.lists(v.one_of("::", "::1", "1:0:2::", "1.2.3.4"), 6)),
    "counted paths": lambda: (counted(pathlib.Path), v.lists(v.one_of("a", "/a", "a/b", "../c"), 6)),
    "counted models": lambda: (counted(Spot), v.lists(v.records(x=v.short_floats, tag=v.one_of("a", "b")))),
    "int keys": lambda: (
        where(dict[where(int, ge=1, le=4), bool], min_length=2),
        v.dicts(v.one_of(1, 2, 4), v.booleans),
    ),
    "float keys": lambda: (dict[p.PositiveFloat, bool], v.dicts(v.floats, v.booleans)),
    "counted float keys": lambda: (where(dict[float, bool], min_length=3), v.dicts(v.short_floats, v.booleans)),
    "bool keys": lambda: (dict[bool, int], v.dicts(v.booleans, v.integers)),
    "Decimal keys": lambda: (dict[Decimal, bool], v.dicts(v.decimals, v.booleans)),
    "date keys": lambda: (dict[dt.date | None, bool], v.dicts(v.dates, v.booleans)),
    "UUID keys": lambda: (typing.Mapping[uuid.UUID, bool], v.dicts(v.uuids, v.booleans)),
    "enum keys": lambda: (dict[Level | Colour, int], v.dicts(v.one_of(*Level, Colour.RED), v.integers)),
    "pattern keys": lambda: (dict[constr(pattern="^a"), int], v.dicts(v.texts(), v.integers)),
    "OrderedDict": lambda: (where(collections.OrderedDict[int, bool], max_length=2), v.dicts(v.integers, v.booleans)),
    "defaultdict": lambda: (collections.defaultdict[int, list[int]], v.dicts(v.integers, v.lists(v.integers))),
    "Counter": lambda: (collections.Counter[int], v.dicts(v.integers, v.integers)),
    "tags with defaults": lambda: (where(Cat | Dog, discriminator="kind"), PETS),
    "tags with aliases": lambda: (where(Circle | Square, discriminator="kind"), SHAPES),
    "nested tags": lambda: (where(Cat | FISH, discriminator="kind"), v.one_of(Cat(), GoldFish(), BlackFish())),
    "aliases": lambda: (Aliased, v.records(first=v.integers, last=v.booleans, city=v.dates, size=v.integers)),
    "recursion": lambda: (Tree, v.records(born=v.far_dates, children=v.lists(v.records(born=v.far_dates)))),
    "recursive tags": lambda: (
        Sum,
        v.records(op=v.one_of("+"), terms=v.lists(v.one_of(Number(), {"op": "+", "terms": []}))),
    ),
    "recursive alias": lambda: (Nested, v.lists(v.lists(v.uuids, 1), 2)),
    "generic": lambda: (
        tuple[Box[dt.time], Box[int]],
        v.tuples(v.records(content=v.times), v.records(content=v.integers)),
    ),
    "extra fields": lambda: (Open, v.records(size=v.integers, other=v.dates)),
    "validated defaults": lambda: (Checked, v.records(size=v.integers, level=v.one_of(*Level))),
    "RootModel": lambda: (Days, v.lists(v.dates)),
    "dataclass": lambda: (Span, v.records(start=v.dates, days=v.integers)),
    "TypedDict": lambda: (Film, v.records(price=v.decimals, seen=v.datetimes())),
    "NewType": lambda: (typing.NewType("Day", dt.date), v.dates),
}
CASES |= {name: lambda name=name: (getattr(p, name), EXPORTED[name]) for name in EXPORTED}
