"""Integers, floats and complex numbers."""

from __future__ import annotations

import math
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from functools import cache
from typing import Any

from maskwright.frontends.schema import numbers
from maskwright.frontends.schema.numbers import ANY_NUMBER, INTEGER, Bound, Exact, NumberShape
from maskwright.frontends.schema.numerals import canonical_term, check_step, numeral_term
from maskwright.frontends.schema.places import Unsupported
from maskwright.frontends.schema.python_types.context import Context, Core, Json, NoValue, any_of, fixed, judge, string
from maskwright.grammar.terms import ANY_TEXT, Term, concat, meet, one_of, optional, text, union

_NOT_FINITE = ("Infinity", "-Infinity", "NaN")
_EXACT_INTEGERS = 2**53
_TOLERATED = 2**23
"""Below this, a multiple is at most one double away from the product that Pydantic works out, which it lets pass."""


def exact(value: Any) -> Exact | float:
    """A float stands for its shortest decimal. Only an infinity stays a float."""
    if isinstance(value, (int, Fraction)):
        return value
    try:
        written = Decimal(str(value))
    except InvalidOperation:
        raise ValueError(f"{value!r} is no number") from None
    return Fraction(written) if written.is_finite() else float(written)


def shape_of(schema: Core, context: Context, shape: NumberShape = ANY_NUMBER) -> NumberShape:
    """The numbers of `shape` that meet the bounds and `multiple_of`."""
    parts = []
    for value, is_low, is_open in context.bounds(schema, exact):
        if not isinstance(value, float):
            parts.append(NumberShape(Bound(value, is_open)) if is_low else NumberShape(None, Bound(value, is_open)))
        elif (value > 0) == is_low:
            raise NoValue(context.place, "no finite number meets these bounds")
    parts += [NumberShape(step=abs(Fraction(exact(step)))) for step in context.every(schema, "multiple_of")]
    return within(shape, parts, context)


def within(shape: NumberShape, parts: list[NumberShape], context: Context) -> NumberShape:
    for part in parts:
        if (both := numbers.intersect(shape, part)) is None:
            raise NoValue(context.place, "no number meets all of these constraints")
        shape = both
    return shape


def nearer_than(size: Exact) -> NumberShape:
    return NumberShape(Bound(-size, is_open=True), Bound(size, is_open=True))


def writable(shape: NumberShape, context: Context) -> NumberShape:
    """Without a step that has too many digits, if the caller lets it be dropped."""
    try:
        check_step(shape.step or 1)
    except Unsupported as error:
        context.formulas.unsupported(context.place, str(error), "multiple_of")
        return shape._replace(step=1 if shape.integer else None)
    return shape


def integer(schema: Core, context: Context) -> Json:
    shape = writable(shape_of(schema, context, INTEGER), context)
    first, last = (None if count is None else Bound(count) for count in shape.multiples(1))
    return written(shape._replace(low=first, high=last), context)


def double(schema: Core, context: Context) -> Json:
    shape = writable(shape_of(schema, context), context)
    shape = shape._replace(low=_as_double(shape.low, math.inf), high=_as_double(shape.high, -math.inf))
    if shape.step:
        shape = within(shape, _safe_multiples(shape.step, context), context)
    if context.canonical:
        shape = shape._replace(
            numerals=canonical_term(ANY_NUMBER, context.work) if context.mixed else _pointed(context)
        )
    elif context.hashed:  # Unique items would otherwise have `1`, and not `1.0` as Pydantic writes it.
        shape = shape._replace(numerals=ANY_TEXT)
    if not _takes_long_integers():
        shape = shape._replace(numerals=meet([shape.numerals or ANY_TEXT], [fixed("-?[0-9]{19,}")]))
    if context.config.get("ser_json_inf_nan") != "strings" or context.canonical or context.is_key:
        return written(shape, context)
    accepts = judge(context.with_checks(schema), context.config)
    return any_of([written(shape, context), {"enum": [name for name in _NOT_FINITE if accepts(f'"{name}"')]}])


@cache
def _takes_long_integers() -> bool:
    return judge({"type": "float"})("9" * 20)


def _as_double(bound: Bound | None, inwards: float) -> Bound | None:
    """Pydantic rounds a long whole numeral to a double before it compares."""
    if bound is None or not bound.is_open or -_EXACT_INTEGERS < bound.value < _EXACT_INTEGERS:
        return bound
    return Bound(Fraction(exact(math.nextafter(float(bound.value), inwards))))


def _safe_multiples(step: Exact, context: Context) -> list[NumberShape]:
    """Those that Pydantic finds to be multiples, though it divides doubles."""
    is_a_double = step.denominator.bit_count() == 1
    if is_a_double:
        return [nearer_than(Fraction(_EXACT_INTEGERS, step.denominator))]
    if any(constraint.name == "multiple_of" for constraint in context.constraints):
        context.unchecked("multiple_of", "only Python can tell which multiples its % rounds to none")
    return [nearer_than(_TOLERATED)] + ([] if _takes_negative_multiples() else [NumberShape(Bound(0))])


@cache
def _takes_negative_multiples() -> bool:
    return judge({"type": "float", "multiple_of": 0.1})("-0.3")


def _pointed(context: Context) -> Term:
    """One numeral for each double that has a short one, as Pydantic writes it."""
    fractions = meet([canonical_term(ANY_NUMBER, context.work)], [fixed("-?[0-9]+")])
    return union(fixed(r"(?:0|-?[1-9][0-9]{0,14})\.0"), fractions)


def written(shape: NumberShape, context: Context) -> Json:
    if context.is_key:
        return string((canonical_term if context.canonical else numeral_term)(shape, context.work))
    schema: Json = {"type": "integer" if shape.integer else "number"}
    if shape.low:
        schema["exclusiveMinimum" if shape.low.is_open else "minimum"] = _decimal(shape.low.value)
    if shape.high:
        schema["exclusiveMaximum" if shape.high.is_open else "maximum"] = _decimal(shape.high.value)
    if shape.step and not (shape.integer and shape.step == 1):
        schema["multipleOf"] = _decimal(shape.step)
    return schema | ({"format": shape.numerals} if shape.numerals else {})


def _decimal(value: Exact) -> int | Decimal:
    return value.numerator if value.denominator == 1 else Decimal(value.numerator) / value.denominator


def complex_number(schema: Core, context: Context) -> Json:
    if context.canonical:
        size = meet([fixed(r"(?:0|[1-9][0-9]*)(?:\.[0-9]*[1-9])?")], [text("0")], most=15)
        signed = concat(optional(text("-")), size)
        imaginary = union(concat(one_of("+-"), size), text("+0"))
        return string(concat(union(signed, text("0"), concat(signed, imaginary)), text("j")))
    part = r"[0-9]{1,309}(?:\.[0-9]{1,340})?(?:e[+-]?[0-9]{1,2})?"
    return string(fixed(rf"-?{part}(?:(?:[+-]{part})?j)?"))
