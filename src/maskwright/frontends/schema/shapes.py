"""The normal form: a set of JSON values as a union of shapes for each type.

An array or object shape describes its parts by formulas, whose own shapes are worked out only when they are needed.
That is what lets a schema refer to itself. Nothing here knows JSON's punctuation.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from maskwright.frontends.schema.numbers import ANY_NUMBER, NumberShape, least_of
from maskwright.frontends.schema.places import Place
from maskwright.frontends.schema.references import OUTERMOST, Resource, Scope
from maskwright.frontends.schema.strings import ANY_STRING, StringShape

NULL, TRUE, FALSE = 1, 2, 4


@dataclass(slots=True, eq=False)
class Formula:
    """A set of JSON values. Formulas are compared by identity; one of this class itself has its shapes given."""

    place: Place = "#"
    shapes: Shapes | None = None


@dataclass(slots=True, eq=False)
class Source(Formula):
    """A subschema, with those of its keywords that validate."""

    schema: Any = None
    keywords: Collection[str] = ()
    resource: Resource = None  # type: ignore[assignment]
    scope: Scope = OUTERMOST
    annotated: Shapes | None = None
    """Its shapes with what they evaluate, for `unevaluatedProperties` and `unevaluatedItems`."""


@dataclass(slots=True, eq=False)
class Constant(Formula):
    value: Any = None


@dataclass(slots=True, eq=False)
class Combination(Formula):
    """The values in all of `included` and in none of `excluded`."""

    included: tuple[Formula, ...] = ()
    excluded: tuple[Formula, ...] = ()


ANY, NONE = Formula(), Formula()


class Contains(NamedTuple):
    """From `least` to `most` of the items from index `start` on are in `items`."""

    items: Formula
    start: int = 0
    least: int = 1
    most: int | None = None
    place: Place = "#"


@dataclass(slots=True, eq=False)
class ArrayShape:
    prefix: tuple[Formula, ...] = ()
    rest: Formula = ANY
    least: int = 0
    most: int | None = None
    contains: tuple[Contains, ...] = ()
    unique: Place | None = None
    """The keyword that makes the items unique."""
    repeating: Place | None = None
    """The negated keyword that makes two items equal."""
    evaluated_prefix: int = 0
    evaluated: tuple[Formula, ...] = ()
    """Items in any of these are evaluated, wherever they stand."""
    has_prefix_items: bool = False
    has_items: bool = False
    """Whether those keywords stand outside any negation."""
    constant: Constant | None = None

    def item(self, index: int) -> Formula:
        return self.prefix[index] if index < len(self.prefix) else self.rest

    def longest(self) -> int | None:
        return least_of(self.most, len(self.prefix) if self.rest is NONE else None)


class Property(NamedTuple):
    """A key that is a string of `keys`, with a value in `values`."""

    keys: Formula
    values: Formula


class Demand(NamedTuple):
    """On one declared key: if it is there, its value is in `values`."""

    values: Formula
    required: bool


Case = Mapping[str, Demand]
Clause = tuple[Case, ...]


@dataclass(slots=True, eq=False)
class ObjectShape:
    properties: Mapping[str, Formula] = field(default_factory=dict)
    """All that holds for each declared key. Required keys are declared."""
    required: frozenset[str] = frozenset()
    rules: tuple[Property, ...] = ()
    """Each undeclared key of a rule has a value of that rule."""
    listed: Collection[str] = ()
    """The keys that stand under `properties` outside any negation, in their order."""
    least: int = 0
    most: int | None = None
    witnesses: tuple[Property, ...] = ()
    """For each, the object has such a property. They come from negated rules."""
    evaluated: tuple[Formula, ...] = ()
    """Keys in any of these are evaluated."""
    clauses: tuple[Clause, ...] = ()
    """One case of each holds. They stand for alternatives that would be too many to multiply out."""
    has_properties: bool = False
    """Whether that keyword, even an empty one, stands outside any negation."""
    constant: Constant | None = None


ANY_ARRAY, ANY_OBJECT = ArrayShape(), ObjectShape()


@dataclass(slots=True, eq=False)
class Shapes:
    literals: int = 0
    numbers: tuple[NumberShape, ...] = ()
    strings: tuple[StringShape, ...] = ()
    arrays: tuple[ArrayShape, ...] = ()
    objects: tuple[ObjectShape, ...] = ()
    relaxed: bool = False
    """A keyword was dropped, so these hold more than they should, and nothing may be subtracted by them."""

    def types(self) -> frozenset[str]:
        parts = (self.literals & NULL, self.literals & ~NULL, self.numbers, self.strings, self.arrays, self.objects)
        return frozenset([name for name, part in zip(TYPES, parts, strict=True) if part])

    def of_types(self, types: Collection[str]) -> Shapes:
        return Shapes(
            self.literals & (NULL * ("null" in types) | (TRUE | FALSE) * ("boolean" in types)),
            self.numbers if "number" in types else (),
            self.strings if "string" in types else (),
            self.arrays if "array" in types else (),
            self.objects if "object" in types else (),
            self.relaxed,
        )


TYPES = ("null", "boolean", "number", "string", "array", "object")
ANY.shapes = EVERYTHING = Shapes(NULL | TRUE | FALSE, (ANY_NUMBER,), (ANY_STRING,), (ANY_ARRAY,), (ANY_OBJECT,))
NONE.shapes = NO_SHAPES = Shapes()
