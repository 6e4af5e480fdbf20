"""Exact numbers, which Pydantic writes as strings: decimals, fractions and sizes in bytes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from decimal import getcontext
from fractions import Fraction
from typing import Any

from maskwright.frontends.schema.numbers import ANY_NUMBER, Exact, NumberShape, intersect
from maskwright.frontends.schema.numerals import MOST_DIGITS
from maskwright.frontends.schema.python_types.context import Context, Core, Json, any_of, fixed, judge, string
from maskwright.frontends.schema.python_types.numbers import nearer_than, shape_of, within, writable
from maskwright.grammar import terms
from maskwright.grammar.terms import NOTHING, Term, concat, meet, optional, text, union

_EXPONENTS = (*range(-18, -6), *range(1, 19))
"""Those of a constrained decimal. `str` gives none in between."""
_ZEROS = ("0", *(f"0.{'0' * places}" for places in range(1, 19)), *(f"0E{power:+}" for power in _EXPONENTS))
_DENOMINATORS = (*range(1, 101), 128, 256, 360, 1000)
"""Those of a fraction with bounds."""
_MINUS = text("-")


def decimal(schema: Core, context: Context) -> Json:
    shape = writable(shape_of(schema, context), context)
    digits, places = (min(context.every(schema, name), default=None) for name in ("max_digits", "decimal_places"))
    if shape == ANY_NUMBER and digits is None and places is None and not context.canonical:
        finite = fixed(rf"-?[0-9]{{1,{MOST_DIGITS}}}(?:\.[0-9]{{1,{MOST_DIGITS}}})?(?:[eE][+-]?[0-9]{{1,3}})?")
        special = fixed("-?Infinity|NaN") if context.option(schema, "allow_inf_nan") else NOTHING
        numbers: Json = {"type": "number", "format": terms.ANY_TEXT} if context.hashed else {"type": "number"}
        return any_of([string(union(finite, special)), *([] if context.is_key else [numbers])])
    if shape.step:  # A longer quotient is rounded, or an error.
        shape = within(shape, [nearer_than(shape.step * 10 ** (getcontext().prec - 1))], context)
    ranges = [each for limit in _digit_limits(digits, places) if (each := intersect(shape, limit))]
    context.work.spend(len(ranges) * len(_EXPONENTS))
    accepts = judge(context.with_checks(schema))  # How many digits zero has depends on its spelling and the release.
    zeros = [text(zero) for zero in _ZEROS if accepts(f'"{zero}"')]
    plain = union(*(_numerals(each, 0) for each in ranges))
    # Pydantic makes a double of a JSON number with a point, which keeps 15 digits.
    short = meet([plain, fixed(r"-?(?:[0-9]+|[0-9.]{1,16})")])
    if context.canonical:
        as_number = context.mixed and not context.is_key
        texts = meet([short if as_number else plain], [fixed(r".*\.[0-9]*0")])
        return {"type": "number", "format": texts} if as_number else string(union(texts, *zeros[:1]))
    scientific = [concat(_numerals(each, power), text(f"E{power:+}")) for each in ranges for power in _EXPONENTS]
    strings = string(union(plain, *scientific, concat(optional(_MINUS), union(*zeros))))
    numerals = union(short, *(text(zero) for zero in _ZEROS if accepts(zero)))
    return strings if context.is_key else any_of([strings, {"type": "number", "format": numerals}])


def _digit_limits(digits: int | None, places: int | None) -> Iterator[NumberShape]:
    """Sets of numbers whose union is those with at most so many digits and places, but for zeros at the end."""
    if digits is None:
        yield NumberShape(step=None if places is None else Fraction(1, 10**places))
    elif places is not None:
        yield nearer_than(10 ** max(digits - places, 0))._replace(step=Fraction(1, 10 ** min(places, digits)))
    else:
        for used in range(min(digits, MOST_DIGITS) + 1):
            yield nearer_than(10 ** (digits - used))._replace(step=Fraction(1, 10**used))


def _signed(shape: NumberShape, unit: Exact) -> Iterator[tuple[Term, int, int]]:
    """For each sign, the least and the greatest size of a number other than zero, in units."""
    first, last = shape.multiples(unit)
    cap = max(math.ceil(10**MOST_DIGITS / Fraction(unit)) - 1, 10 * abs(first or 0), 10 * abs(last or 0))
    first, last = -cap if first is None else first, cap if last is None else last
    yield terms.EMPTY, max(first, 1), last
    yield _MINUS, max(-last, 1), -first


def _numerals(shape: NumberShape, exponent: int) -> Term:
    """Without zero. With an exponent, the mantissas that go before it."""
    step = Fraction(shape.step or Fraction(1, 10**MOST_DIGITS))
    scale = next(places for places in range(401) if 10**places % step.denominator == 0)
    modulus, shifted = int(step * 10**scale), scale + exponent
    if shifted < 0:
        return NOTHING
    parts = []
    for sign, least, most in _signed(shape, Fraction(1, 10**scale)):
        if exponent:
            least, most = max(least, 10**shifted), min(most, 10 ** (shifted + 1) - 1)
        if least <= most:
            places = (0, max(shifted, 20))
            parts.append(concat(sign, terms.decimal(least, most, modulus=modulus, scale=shifted, places=places)))
    return union(*parts)


def fraction(schema: Core, context: Context) -> Json:
    shape = shape_of(schema, context)
    if shape == ANY_NUMBER and not context.canonical:
        whole = f"[0-9]{{1,{MOST_DIGITS}}}"
        written = string(fixed(rf"-?{whole}(?:/[1-9][0-9]{{0,{MOST_DIGITS}}}|\.{whole})?"))
        is_lax = not (context.is_key or context.option(schema, "strict"))
        return any_of([written, {"type": "number"}]) if is_lax else written
    context.work.spend(len(_DENOMINATORS))
    parts = [text("0")] if shape.admits(0) else []
    for denominator in _DENOMINATORS:
        modulus = (Fraction(shape.step) * denominator).numerator if shape.step else 1
        factors = [each for each in range(2, 101) if denominator % each == 0 and _is_prime(each)]
        avoided = [math.lcm(modulus, factor) for factor in factors] if context.canonical else []
        below = text(f"/{denominator}") if denominator > 1 else terms.EMPTY
        for sign, least, most in _signed(shape, Fraction(1, denominator)):
            parts.append(concat(sign, terms.decimal(least, most, modulus=modulus, avoided=avoided), below))
    return string(union(*parts))


def _is_prime(number: int) -> bool:
    return all(number % factor for factor in range(2, number))


def byte_size(validate: Any, inner: Core, context: Context) -> Json:
    """A size with a unit cannot be held to bounds, nor told from an equal one."""
    count = context.read({"type": "int", "ge": 0}, context)
    if context.is_normal:
        return count
    units = "|".join(sorted(validate.__self__.byte_sizes))
    sizes = concat(fixed(r"[0-9]{1,20}(?:\.[0-9]{1,20})?"), optional(fixed(f" ?(?ai:{units})")))
    return any_of([count, string(sizes)])
