"""Sets of numbers, as exact rationals: an interval, a step and steps to avoid, or a list of values."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from math import gcd, lcm
from typing import Any, NamedTuple

from maskwright.grammar.terms import Term, meet

Exact = int | Fraction


class Bound(NamedTuple):
    value: Exact
    is_open: bool = False

    def flipped(self) -> Bound:
        return Bound(self.value, not self.is_open)


class NumberShape(NamedTuple):
    low: Bound | None = None
    high: Bound | None = None
    step: Exact | None = None
    avoided: frozenset[Exact] = frozenset()
    """No value is a multiple of one of these."""
    integer: bool = False
    """Written without a point. Unless there are `values`, the step is then whole."""
    values: tuple[Exact, ...] | None = None
    """If given, only `integer` counts beside them."""
    width: tuple[int, int] | None = None
    """The least and the greatest value of an integer format. It is a policy: it takes nothing from the set."""
    numerals: Term | None = None
    """If given, no others are written, and these all are, in unique items too. It is a Python type's policy."""

    def admits(self, value: Exact) -> bool:
        if self.low and (value <= self.low.value if self.low.is_open else value < self.low.value):
            return False
        if self.high and (value >= self.high.value if self.high.is_open else value > self.high.value):
            return False
        return not (self.step and value % self.step) and all(value % step for step in self.avoided)

    def is_whole(self) -> bool:
        """For a shape without `values`."""
        return self.step is not None and self.step.denominator == 1

    def select(self, values: tuple[Exact, ...], wanted: bool = True) -> tuple[Exact, ...]:
        admits = self.admits if self.values is None else set(self.values).__contains__
        return tuple([value for value in values if admits(value) is wanted])

    def multiples(self, step: Exact) -> tuple[int | None, int | None]:
        """The least and the greatest `n` with `n * step` in the interval."""
        first = last = None
        if self.low:
            first = self.low.value // step + 1 if self.low.is_open else -(-self.low.value // step)
        if self.high:
            last = -(-self.high.value // step) - 1 if self.high.is_open else self.high.value // step
        return first, last

    def is_empty(self) -> bool:
        """May miss an empty shape, which the core then prunes."""
        if self.values is not None:
            return not self.values
        if self.step and any(self.step % step == 0 for step in self.avoided):
            return True
        if not self.low or not self.high:
            return False
        if self.step:
            first, last = self.multiples(self.step)
            return first is not None and last is not None and first > last
        return self.low.value >= self.high.value and not self.admits(self.low.value)


ANY_NUMBER = NumberShape()
INTEGER = NumberShape(step=1, integer=True)

_BITS = (8, 16, 32, 64, 128)
WIDTHS = {f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in _BITS}
"""The integer formats of OpenAPI's registry, and those that schemars writes."""
WIDTHS |= {f"uint{bits}": (0, 2**bits - 1) for bits in _BITS}
WIDTHS |= {"int": WIDTHS["int64"], "uint": WIDTHS["uint64"]}
WIDTHS |= {"double-int": (1 - 2**53, 2**53 - 1), "sf-integer": (1 - 10**15, 10**15 - 1)}


def width_of(schema: dict[str, Any]) -> tuple[int, int] | None:
    name = schema.get("format")
    return WIDTHS.get(name) if isinstance(name, str) else None


def _common_multiple(a: Exact | None, b: Exact | None) -> Exact | None:
    if not a or not b:
        return a or b
    multiple = Fraction(lcm(a.numerator, b.numerator), gcd(a.denominator, b.denominator))
    return multiple.numerator if multiple.denominator == 1 else multiple


def intersect(a: NumberShape, b: NumberShape) -> NumberShape | None:
    integer = a.integer or b.integer
    if a.values is not None:
        both = NumberShape(values=b.select(a.values), integer=integer)
    elif b.values is not None:
        both = NumberShape(values=a.select(b.values), integer=integer)
    else:
        low = max(a.low, b.low) if a.low and b.low else a.low or b.low
        high = min(a.high.flipped(), b.high.flipped()).flipped() if a.high and b.high else a.high or b.high
        both = NumberShape(low, high, _common_multiple(a.step, b.step), a.avoided | b.avoided, integer)
    if a.width or b.width:
        lows, highs = zip(*filter(None, (a.width, b.width)), strict=True)
        both = both._replace(width=(max(lows), min(highs)))
    if a.numerals or b.numerals:
        both = both._replace(numerals=meet(filter(None, (a.numerals, b.numerals))))
    return None if both.is_empty() else both


def within_width(shape: NumberShape) -> NumberShape | None:
    """The values that the shape's integer format can hold."""
    if shape.width is None:
        return shape
    least, greatest = shape.width
    return intersect(shape._replace(width=None), INTEGER._replace(low=Bound(least), high=Bound(greatest)))


def subtract(a: NumberShape, b: NumberShape) -> list[NumberShape]:
    if a.values is not None:
        left = b.select(a.values, wanted=False)
        return [a._replace(values=left)] if left else []
    if intersect(a, b) is None:
        return [a]
    outside = _outside(b) if b.values is None else _between(sorted(a.select(b.values)))
    return [piece for other in outside if (piece := intersect(a, other))]


def _outside(shape: NumberShape) -> Iterator[NumberShape]:
    if shape.low:
        yield NumberShape(high=shape.low.flipped())
    if shape.high:
        yield NumberShape(low=shape.high.flipped())
    if shape.step:
        yield NumberShape(shape.low, shape.high, avoided=frozenset({shape.step}))
    for step in shape.avoided:
        yield NumberShape(shape.low, shape.high, step, integer=step == 1)  # To draft 4, 1.0 is no integer.


def _between(values: list[Exact]) -> Iterator[NumberShape]:
    bounds = [None, *(Bound(value, is_open=True) for value in values), None]
    return (NumberShape(low, high) for low, high in pairwise(bounds))


def least_of(a: int | None, b: int | None) -> int | None:
    """Of two greatest counts, where None is no bound."""
    return a if b is None else b if a is None else min(a, b)
