"""`timedelta`, in ISO 8601.

Pydantic writes years of 365 days, days, hours, minutes and seconds, each below the one before, and leaves out those
that are zero. That is a numeral of mixed radix, so it can be held to bounds. So can a count of one unit, as in `PT90M`.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from datetime import timedelta
from fractions import Fraction
from functools import cache

from maskwright.frontends.schema.numbers import Bound, NumberShape
from maskwright.frontends.schema.python_types import numbers
from maskwright.frontends.schema.python_types.context import Context, Core, Json, any_of, fixed, string
from maskwright.frontends.schema.python_types.moments import parser
from maskwright.grammar import terms
from maskwright.grammar.terms import EMPTY, NOTHING, Term, concat, meet, optional, text, union

# In microseconds.
_SECOND = 10**6
_MINUTE, _HOUR, _DAY = 60 * _SECOND, 3600 * _SECOND, 86400 * _SECOND
_LONGEST, _LONGEST_CLOCK = 999_999_999 * _DAY, 999_999_999 * _SECOND
_RADIX = ((365 * _DAY, "Y"), (_DAY, "D"), (_HOUR, "H"), (_MINUTE, "M"), (_SECOND, "S"))
_ALONE = (("P", 30 * _DAY, "M"), ("P", 7 * _DAY, "W"), ("P", _DAY, "D"), *(("PT", *unit) for unit in _RADIX[2:]))

_DATE_PART = "(?:[0-9]{1,6}Y)?(?:[0-9]{1,6}M)?(?:[0-9]{1,6}W)?(?:[0-9]{1,8}D)?"
_CLOCK_PART = r"T(?=.)(?:[0-9]{1,5}H)?(?:[0-9]{1,7}M)?(?:[0-9]{1,9}(?:\.[0-9]{1,6})?S)?"
_ANY_DURATION = f"-?P(?=.){_DATE_PART}(?:{_CLOCK_PART})?"
"""With so few digits that no sum overflows."""


def _microseconds(value: object) -> int:
    parsed: timedelta = parser("timedelta")(value)
    return parsed // timedelta(microseconds=1)


def duration(schema: Core, context: Context) -> Json:
    bounds = context.bounds(schema, _microseconds)
    low = max([-_LONGEST, *(bound.value + bound.is_open for bound in bounds if bound.is_low)])
    high = min([_LONGEST + _DAY - 1, *(bound.value - bound.is_open for bound in bounds if not bound.is_low)])
    step = math.lcm(*map(_microseconds, context.every(schema, "multiple_of")))
    context.work.spend(200)
    negative = concat(text("-"), _sizes(max(-high, 1), -low, step, context))
    ways = [_sizes(max(low, 1), high, step, context), negative, text("PT0S") if low <= 0 <= high else NOTHING]
    if not bounds and step == 1 and not context.canonical:
        ways.append(fixed(_ANY_DURATION))
    written, config = string(union(*ways)), context.config
    as_seconds = config.get("ser_json_temporal", config.get("ser_json_timedelta")) in ("float", "seconds")
    if not as_seconds or context.option(schema, "strict") or context.canonical or context.is_key:
        return written
    first, last = (Bound(Fraction(each, _SECOND)) for each in (max(low, -_LONGEST_CLOCK), min(high, _LONGEST_CLOCK)))
    return any_of([written, numbers.written(NumberShape(first, last, Fraction(step, _SECOND)), context)])


def _sizes(low: int, high: int, step: int, context: Context) -> Term:
    """Durations without a sign, from `low`, which is above zero."""

    @cache
    def span(index: int, low: int, high: int) -> Term:
        if high < low:
            return NOTHING
        unit, letter = _RADIX[index]
        if unit == _SECOND:
            return _count(low, high, unit, letter, step)
        (first, least), (last, most) = divmod(low, unit), divmod(high, unit)
        pieces = [(first, first, least, most)]
        if first < last:
            pieces = [(first, first, least, unit - 1), (first + 1, last - 1, 0, unit - 1), (last, last, 0, most)]
        ways = [concat(_count(a * unit, b * unit, unit, letter, step), span(index + 1, c, d)) for a, b, c, d in pieces]
        return concat(optional(text("T")), union(*ways)) if unit == _HOUR else union(*ways)

    def counts() -> Iterator[Term]:
        for start, unit, letter in _ALONE:
            most = min(high, _LONGEST_CLOCK) if start == "PT" else min(high, _LONGEST)
            yield concat(text(start), _count(low, most, unit, letter, step))

    written = [concat(text("P"), span(0, low, high)), fixed("P[0-9YD]*(?:T[0-9][0-9.HMS]*)?")]
    return meet(written, [fixed(r".*\.[0-9]*0S")]) if context.canonical else union(meet(written), *counts())


def _count(low: int, high: int, unit: int, letter: str, step: int) -> Term:
    """A count of one unit, of a length from `low` to `high` that is a multiple of `step`. Zero is left out."""
    if unit == _SECOND and step % _SECOND:
        counts = terms.decimal(max(low, 1), high, modulus=step, scale=6, places=(0, 6))
    else:
        counts = terms.decimal(max(-(-low // unit), 1), high // unit, modulus=step // math.gcd(step, unit))
    return union(concat(counts, text(letter)), EMPTY if low == 0 <= high else NOTHING)
