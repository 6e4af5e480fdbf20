"""What surrounds a part of a type, and what the readers of all parts share."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic_core import SchemaValidator

from maskwright.frontends.regex import pattern_term
from maskwright.frontends.regex.dialects import PYTHON_LETTERS
from maskwright.frontends.schema.formulas import Formulas
from maskwright.frontends.schema.places import Place, pointer
from maskwright.grammar import Relaxed
from maskwright.grammar.terms import ANY_TEXT, Term
from maskwright.work import Work

Core = Mapping[str, Any]
"""A part of Pydantic's core schema."""
Json = dict[str, Any]
"""A JSON Schema, in which a `format` may be a term."""
Path = tuple[str | int, ...]
"""The keys and indexes that lead to a field's value."""

BOUNDS = ("ge", "gt", "le", "lt")
LENGTHS = ("min_length", "max_length")


class NoValue(Exception):
    """A part of a type accepts no JSON. What can do without the part catches this."""

    def __init__(self, place: Place, reason: str, spare: Json | None = None) -> None:
        self.place, self.reason = place, reason
        self.spare = spare
        """The values of a part that the user only wished away, for where one is needed."""


@dataclass(frozen=True, eq=False)
class Constraint:
    """One that stands outside the part which it constrains, as in `Annotated[int | float, Gt(0)]`."""

    name: str
    value: Any
    step: Core
    """A core schema that checks it."""


class Bound(NamedTuple):
    value: Any
    is_low: bool
    is_open: bool


@dataclass(frozen=True)
class Context:
    """Under one config, a part is spelled alike in contexts that are equal."""

    formulas: Formulas
    config: Core = field(compare=False)
    read: Callable[[Core, Context], Json] = field(default=None, compare=False)  # type: ignore[assignment]
    named: Mapping[str, Core] = field(default_factory=dict, compare=False)
    """The parts that others refer to. The generator sets these two."""
    place: Place = field(default="#", compare=False)
    constraints: tuple[Constraint, ...] = ()
    tags: tuple[tuple[Path, ...], ...] = ()
    """For each tagged union that has chosen this part, the paths at which it looks for the tag."""
    declared: tuple[str, ...] = ()
    """The names of a dataclass's fields, in the order in which Pydantic writes them."""
    is_key: bool = False
    """The value is a dict's key, and so written as a string."""
    hashed: bool = False
    """The value is, or is inside, a key or an item of a set."""
    canonical: bool = False
    """Values are counted once they are parsed, so no two spellings may give equal ones."""
    mixed: bool = False
    """The value is one of a union's alternatives, and may be equal to a number of another type."""
    rewritten: bool = False
    """A function of the user's sees the value first, and may turn it into any other."""
    as_python: bool = False
    """A function of Pydantic's sees it first. It then arrives as Python objects, which strict mode does not convert."""

    @property
    def work(self) -> Work:
        return self.formulas.work

    @property
    def is_normal(self) -> bool:
        """Whether a text must be one that parsing leaves as it is, because something looks at the parsed value."""
        return self.canonical or bool(self.constraints)

    def inside(self, *steps: str | int, **changes: Any) -> Context:
        """For an item, a key or a field."""
        place = self.place
        for step in steps:
            place = place, step
        fresh: dict[str, Any] = {"constraints": (), "tags": (), "declared": (), "is_key": False}
        return replace(self, place=place, **(fresh | changes))

    def enforcing(self, names: Collection[str] = ()) -> Context:
        """For a part that enforces only these constraints from outside. Any others are left to Python."""
        for each in self.constraints:
            if each.name not in names:
                self.unchecked(each.name, f"only Python can check {each.name}={each.value!r} here")
        return replace(self, constraints=tuple([each for each in self.constraints if each.name in names]))

    def with_checks(self, schema: Core) -> Core:
        """A core schema of the part and the constraints from outside."""
        return {"type": "chain", "steps": [schema, *(constraint.step for constraint in self.constraints)]}

    def option(self, schema: Core, name: str, config_name: str | None = None) -> Any:
        return self.config.get(config_name or name) if schema.get(name) is None else schema[name]

    def every(self, schema: Core, name: str, config_name: str | None = None) -> list[Any]:
        """The values of a constraint: the part's own, or else the config's, and those from outside."""
        own = self.option(schema, name, config_name) if config_name else schema.get(name)
        return ([] if own is None else [own]) + [each.value for each in self.constraints if each.name == name]

    def lengths(self, schema: Core, config_prefix: str | None = None) -> tuple[int, int | None]:
        least, most = (self.every(schema, name, config_prefix and config_prefix + name) for name in LENGTHS)
        return max(least, default=0), min(most, default=None)

    def bounds(self, schema: Core, convert: Callable[[Any], Any]) -> list[Bound]:
        """`convert` raises `ValueError` for a bound of another type, which a function before it may make sense of."""
        bounds = []
        for name in BOUNDS:
            for value in self.every(schema, name):
                try:
                    bounds.append(Bound(convert(value), is_low=name[0] == "g", is_open=name[1] == "t"))
                except ValueError:
                    self.unchecked(name, f"only Python can compare the value with {value!r}")
        return bounds

    def unchecked(self, keyword: str, reason: str) -> None:
        where = pointer(self.place)
        self.formulas.relaxed.setdefault(f"{where} {reason}", Relaxed(where, keyword, reason))

    def needs_python(self, function: Any) -> None:
        name = getattr(function, "__qualname__", type(function).__qualname__).rpartition("<locals>.")[2]
        self.unchecked("validator", f"only Python can run {name}")

    def cannot_count(self, what: str) -> None:
        """For a canonical context, where one value has spellings that no grammar tells apart."""
        self.formulas.unsupported(self.place, f"min_length cannot count {what}", "min_length")


def string(texts: Term) -> Json:
    return {"type": "string"} if texts is ANY_TEXT else {"type": "string", "format": texts}


def any_of(alternatives: list[Json]) -> Json:
    return alternatives[0] if len(alternatives) == 1 else {"anyOf": alternatives}


@lru_cache(maxsize=256)
def fixed(pattern: str) -> Term:
    """The term of one of this package's own patterns. They are few, so no compile pays for them."""
    return pattern_term(pattern, Work(), PYTHON_LETTERS)


def judge(schema: Any, config: Any = None) -> Callable[[str], bool]:
    """Pydantic's own verdict on JSON texts. It settles small sets of values, and where Pydantic's releases differ."""
    validator = SchemaValidator(schema, config)

    def accepts(text: str) -> bool:
        try:
            validator.validate_json(text)
        except (ValueError, TypeError, ArithmeticError):
            return False
        return True

    return accepts
