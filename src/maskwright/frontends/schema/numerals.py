"""How the numbers of a shape are written.

A numeral must be valid both as an exact decimal and as the double that a reader makes of it. So bounds move inwards to
doubles, and a number that may not be whole keeps its distance from the whole ones.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache

from maskwright.frontends.schema.numbers import ANY_NUMBER, INTEGER, Bound, Exact, NumberShape
from maskwright.frontends.schema.places import Unsupported
from maskwright.grammar import terms
from maskwright.grammar.terms import Term, concat, decimal, optional, repeat, text, union
from maskwright.work import Work, remembered

MOST_DIGITS = 64
"""Before the point, and after it. A bound that needs more raises the first."""

_MANTISSA_PLACES = 20
_DISTINCT_DIGITS = sys.float_info.dig
_FIRST_PLAIN_EXPONENT = -4
"""`json.dumps` writes `0.0001`, but `1e-05`."""
_LARGEST, _SMALLEST = int(Decimal(repr(sys.float_info.max))), Fraction(5, 10**324)
_DIGIT, _NONZERO = terms.chars([(48, 57)]), terms.chars([(49, 57)])
_MINUS, _POINT, _ZERO, _E = text("-"), text("."), text("0"), terms.one_of("eE")
_POSITIVE = concat(_NONZERO, repeat(_DIGIT, 0, MOST_DIGITS - 1))
_INTEGER = union(_ZERO, concat(optional(_MINUS), _POSITIVE))


def spellings(value: Exact, *, integer: bool) -> list[str]:
    """The first is the one that `json.dumps` gives."""
    if value.denominator == 1:
        return [str(value)] if integer else [str(value), f"{value}.0"]
    places = _places(value)
    digits = str(abs(value) * 10**places).zfill(places + 1)
    plain = f"{'-' * (value < 0)}{digits[:-places]}.{digits[-places:]}"
    return [repr(float(value)), plain] if -1 < value < 1 and _exact(float(value)) == value else [plain]


def _cost(shape: NumberShape) -> int:
    """In steps. A shape's bounds become many digits, and each small exponent is a term."""
    if shape.integer:
        return 10
    least = min([step for step in (shape.step, *shape.avoided) if step], default=1)
    exponents = max(_FIRST_PLAIN_EXPONENT - _split(least)[1], 0) if shape.avoided else 0
    return 100 + 25 * exponents * len(shape.avoided)


def numeral_term(shape: NumberShape, work: Work) -> Term:
    """For a shape without `values`."""
    if shape == INTEGER:
        return _INTEGER
    return _any_number() if shape == ANY_NUMBER else _constrained(shape, work)


@remembered(1024)
def _constrained(shape: NumberShape, work: Work) -> Term:
    if shape.numerals:
        return terms.meet([numeral_term(shape._replace(numerals=None), work), shape.numerals])
    work.spend(_cost(shape))
    mirrored = [bound and Bound(-bound.value, bound.is_open) for bound in (shape.high, shape.low)]
    negative = _magnitudes(shape._replace(low=mirrored[0], high=mirrored[1]), with_zero=False)
    zero = text("-0.0") if not shape.integer and shape.admits(0) else terms.NOTHING
    return union(_magnitudes(shape, with_zero=True), concat(_MINUS, negative), zero)


@remembered(1024)
def canonical_term(shape: NumberShape, work: Work) -> Term:
    """One numeral for each value of a shape without `values`: the one that `spellings` gives first for an integer."""
    if shape.numerals:
        return numeral_term(shape, work)
    if shape.is_whole():
        return numeral_term(shape._replace(integer=True), work)
    if shape == ANY_NUMBER:
        return union(_INTEGER, _fractions())
    whole = union(_ZERO, concat(optional(_MINUS), _NONZERO, repeat(_DIGIT)))
    return terms.meet([numeral_term(shape, work), union(whole, _fractions())])


@cache
def _fractions() -> Term:
    """Numbers that are not whole, as `json.dumps` writes them, and so short that no two are the same double."""

    def ending(most: int) -> Term:
        return concat(repeat(_DIGIT, 0, most - 1), _NONZERO)

    plain = [
        concat(_NONZERO, repeat(_DIGIT, before - 1, before - 1), _POINT, ending(_DISTINCT_DIGITS - before))
        for before in range(1, _DISTINCT_DIGITS)
    ]
    rest = ending(_DISTINCT_DIGITS - 1)
    below_one = concat(text("0."), repeat(_ZERO, 0, -_FIRST_PLAIN_EXPONENT - 1), _NONZERO, optional(rest))
    exponent = union(concat(_ZERO, decimal(1 - _FIRST_PLAIN_EXPONENT, 9)), decimal(10, -sys.float_info.min_10_exp))
    small = concat(_NONZERO, optional(concat(_POINT, rest)), text("e-"), exponent)
    return concat(optional(_MINUS), union(*plain, below_one, small))


@cache
def _any_number() -> Term:
    fraction = optional(concat(_POINT, repeat(_DIGIT, 1, MOST_DIGITS)))
    # No number of digits takes these exponents beyond a double. The others need one digit before the point.
    low, high = MOST_DIGITS - 323, 307 - MOST_DIGITS
    loose = concat(union(_ZERO, _POSITIVE), fraction, optional(_exponents(low, high)))
    extreme = [_scientific(_SMALLEST, Fraction(10) ** low), _scientific(10**high, _LARGEST)]
    return concat(optional(_MINUS), union(loose, *extreme))


def _exact(double: float) -> Fraction:
    return Fraction(Decimal(repr(double)))


def _places(value: Exact) -> int:
    places = 0
    while 10**places % value.denominator:
        places += 1
    return places


def _inward(bound: Bound, direction: float) -> Exact:
    """The nearest decimal on the inner side of a bound that a double reads back as being there too."""
    value = min(bound.value, _LARGEST)
    double = float(value)
    # Past 2**53 a bound may be an integer that the reader compares exactly.
    readings = (_exact(double), Fraction(double)) if value > 2**53 else (_exact(double),)
    if any((reading - value) * int(math.copysign(1, direction)) < 0 for reading in readings) or (
        bound.is_open and value in readings
    ):
        double = math.nextafter(double, direction)
    return _exact(double) if math.isfinite(double) else 2 * _LARGEST


def _magnitudes(shape: NumberShape, *, with_zero: bool) -> Term:
    """The numerals, without a sign, of the shape's values from zero up."""
    low = max(Bound(0, not with_zero), shape.low or Bound(0))
    if shape.high and shape.high.value < low.value:
        return terms.NOTHING
    cap = Bound(max(10**MOST_DIGITS, 10 * math.ceil(max(low.value, shape.step or 0))), is_open=True)
    high = shape.high or cap
    if shape.step:
        bounded, (modulus, _) = shape._replace(low=low, high=high), _scaled(shape.step)
        avoided = sorted({modulus * Fraction(other, shape.step).numerator for other in shape.avoided})
        small = _small_multiples(bounded, shape.step)
        if 1 not in shape.avoided and math.lcm(*avoided) <= terms.MAX_MODULUS:  # Far quicker than a meet.
            return union(_multiples(bounded, shape.step, avoided), *small)
        return union(_avoiding(_multiples(bounded, shape.step), shape, high), *small)
    first, last = _inward(low, math.inf), _inward(shape.high, -math.inf) if shape.high else _LARGEST
    unit = 10**MOST_DIGITS
    numerals = decimal(
        math.ceil(first * unit), math.floor(min(last, cap.value) * unit), scale=MOST_DIGITS, places=(0, MOST_DIGITS)
    )
    if max(low.value, shape.high.value if shape.high else 0) > 2**53:  # Whole numerals are read exactly.
        numerals = union(numerals, _multiples(INTEGER._replace(low=low, high=high), 1))
    ways = [_avoiding(numerals, shape, high)]
    if shape.avoided:  # Below every avoided step, any exponent will do.
        ways += _small_numbers(max(first, min(shape.avoided)), last, shape.avoided)
        last = min(last, _inward(Bound(min(shape.avoided), is_open=True), -math.inf))
    return union(*ways, _scientific(max(first, _SMALLEST), last))


def _scaled(step: Exact) -> tuple[int, int]:
    scale = _places(step)
    modulus = int(step * 10**scale)
    if modulus > terms.MAX_MODULUS or scale > 400:
        raise Unsupported("multipleOf has more than 18 significant digits or 400 places")
    return modulus, scale


def _multiples(shape: NumberShape, step: Exact, avoided: Sequence[int] = ()) -> Term:
    modulus, scale = _scaled(step)
    first, last = _scaled_bounds(shape, step)
    most_places = 0 if shape.integer else max(scale, MOST_DIGITS)
    return decimal(first, last, modulus=modulus, scale=scale, places=(0, most_places), avoided=avoided)


def _scaled_bounds(shape: NumberShape, step: Exact) -> list[int]:
    """The first and the last multiple in a bounded shape, without their points."""
    modulus, _ = _scaled(step)
    return [count * modulus for count in shape.multiples(step) if count is not None]


def _small_multiples(shape: NumberShape, step: Exact) -> Iterator[Term]:
    """Those that `json.dumps` writes with an exponent, in that form."""
    modulus, scale = _scaled(step)
    first, last = _scaled_bounds(shape, step)
    for exponent in range(-scale, _FIRST_PLAIN_EXPONENT):
        places = scale + exponent
        least, most = max(first, 10**places), min(last, 10 ** (places + 1) - 1)
        mantissa = decimal(least, most, modulus=modulus, scale=places, places=(0, places))
        yield _with_exponent(mantissa, exponent, shape.avoided)


def _small_numbers(first: Exact, last: Exact, avoided: frozenset[Exact]) -> Iterator[Term]:
    """The same, for numbers from `first`, which is above zero, to `last` that need be no multiples."""
    unit = 10**_MANTISSA_PLACES
    for exponent in range(_split(first)[1], _FIRST_PLAIN_EXPONENT):
        factor = unit * 10**-exponent
        least, most = max(math.ceil(first * factor), unit), min(math.floor(last * factor), 10 * unit - 1)
        yield _with_exponent(
            decimal(least, most, scale=_MANTISSA_PLACES, places=(0, _MANTISSA_PLACES)), exponent, avoided
        )


def _with_exponent(mantissa: Term, exponent: int, avoided: frozenset[Exact]) -> Term:
    """For a negative exponent, and mantissas below 10."""
    steps = [step * 10**-exponent for step in sorted(avoided)]
    excluded = [_with_point(0, 10 ** (_places(step) + 1), step) for step in steps if step < 10]
    return concat(terms.meet([mantissa], excluded), _exponents(exponent, exponent))


def _with_point(first: int, last: int, step: Exact) -> Term:
    modulus, scale = _scaled(step)
    return decimal(first, last, modulus=modulus, scale=scale, places=(0, max(scale, MOST_DIGITS)))


def _avoiding(numerals: Term, shape: NumberShape, high: Bound) -> Term:
    if not shape.avoided:
        return numerals
    whole = union(_ZERO, concat(_NONZERO, repeat(_DIGIT)))
    excluded = [
        _with_point(0, math.ceil(high.value + 1) * 10 ** _places(step), step) if step != 1 else whole
        for step in shape.avoided
    ]
    return terms.meet([numerals], [*excluded, _nearly_whole()] if 1 in shape.avoided else excluded)


@cache
def _nearly_whole() -> Term:
    """Numerals with a point that a double may read as whole: it tells only about 16 digits apart."""
    nine, rest = text("9"), repeat(_DIGIT)
    near = [concat(_ZERO, _POINT, union(repeat(_ZERO), concat(repeat(nine, 16, 16), rest)))]
    for digits in range(1, 17):
        whole = concat(_NONZERO, repeat(_DIGIT, digits - 1, digits - 1 if digits < 16 else None))
        run = 16 - digits
        near.append(
            concat(
                whole, _POINT, union(repeat(_ZERO), concat(union(*(repeat(d, run, run) for d in (_ZERO, nine))), rest))
            )
        )
    return union(*near)


def _exponents(low: int, high: int) -> Term:
    padding = repeat(_ZERO, 0, 2)
    negative = concat(_MINUS, padding, decimal(max(-high, 0), -low))
    return concat(_E, union(negative, concat(optional(text("+")), padding, decimal(max(low, 0), high))))


def _split(value: Exact) -> tuple[Fraction, int]:
    """The mantissa, in units of its last place, and the exponent."""
    exponent = len(str(value.numerator)) - len(str(value.denominator))
    mantissa = value * Fraction(10) ** (_MANTISSA_PLACES - exponent)
    return (mantissa * 10, exponent - 1) if mantissa < 10**_MANTISSA_PLACES else (mantissa, exponent)


def _scientific(low: Exact, high: Exact) -> Term:
    """`d.ddde±n` for the numbers from `low`, which is above zero, to `high`."""
    if high < low:
        return terms.NOTHING
    unit = 10**_MANTISSA_PLACES

    def part(least: Exact, most: Exact, first: int, last: int) -> Term:
        if last < first:
            return terms.NOTHING
        mantissa = decimal(math.ceil(least), math.floor(most), scale=_MANTISSA_PLACES, places=(0, _MANTISSA_PLACES))
        return concat(mantissa, _exponents(first, last))

    (least, first), (most, last), top = _split(low), _split(high), 10 * unit - 1
    if first == last:
        return part(least, most, first, first)
    return union(part(least, top, first, first), part(unit, top, first + 1, last - 1), part(unit, most, last, last))


def check_step(step: Exact) -> None:
    _scaled(step)
