"""Reads the values that keywords hold: numbers, counts, names and constants."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

from maskwright.frontends.schema.numbers import Exact, NumberShape
from maskwright.frontends.schema.places import Place, refusal
from maskwright.frontends.schema.shapes import (
    ANY,
    FALSE,
    NONE,
    NULL,
    TRUE,
    ArrayShape,
    Constant,
    Formula,
    ObjectShape,
    Property,
    Shapes,
)
from maskwright.frontends.schema.strings import StringShape
from maskwright.grammar.terms import MAX_COUNT
from maskwright.work import Work

CLOSED = (Property(ANY, NONE),)
_WIDEST_EXPONENT = 400
_LARGEST = 10**_WIDEST_EXPONENT


def exact(value: object, place: Place) -> Exact:
    """A float stands for its shortest decimal, which is what its author wrote."""
    if isinstance(value, bool) or not isinstance(value, (int, float, Decimal)):
        raise refusal(place, "must be a number")
    if isinstance(value, int):
        if abs(value) < _LARGEST:
            return int(value)
    else:
        written = Decimal(str(value))
        if written.is_finite() and max(abs(written.adjusted()), len(written.as_tuple().digits)) < _WIDEST_EXPONENT:
            numerator, denominator = written.as_integer_ratio()
            return numerator if denominator == 1 else Fraction(numerator, denominator)
    raise refusal(place, f"must be a finite number of fewer than {_WIDEST_EXPONENT} digits")


def count(schema: dict[str, Any], keyword: str, place: Place) -> int | None:
    if keyword not in schema:
        return None
    value = schema[keyword]
    if type(value) is not int or abs(value) > MAX_COUNT:
        value = exact(value, (place, keyword))
    if not isinstance(value, int) or value < 0:
        raise refusal((place, keyword), "must be a whole number from 0 up")
    return min(value, MAX_COUNT + 1)


def listed(value: object, place: Place) -> Sequence[Any]:
    if not isinstance(value, (list, tuple)):
        raise refusal(place, "must be an array")
    return value


def names(value: object, place: Place) -> Sequence[str]:
    if not isinstance(value, (list, tuple)):
        raise refusal(place, "must be an array of strings")
    for name in value:
        if not isinstance(name, str):
            raise refusal(place, "must be an array of strings")
    return value


def mapping(value: object, place: Place) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise refusal(place, "must be an object")
    for key in value:
        if not isinstance(key, str):
            raise refusal(place, "must be an object")
    return value


def are_alike(first: Any, second: Any, work: Work) -> bool:
    """Whether two values are written alike. To `==`, true is 1 and the order of keys is nothing."""
    pending = [(first, second)]
    while pending:
        work.spend()
        a, b = pending.pop()
        if a is b:
            continue
        if type(a) is not type(b):
            return False
        if isinstance(a, dict) and list(a) == list(b):
            pending += zip(a.values(), b.values(), strict=True)
        elif isinstance(a, (list, tuple)) and len(a) == len(b):
            pending += zip(a, b, strict=True)
        elif isinstance(a, (dict, list, tuple)) or a != b:
            return False
    return True


def constant_shapes(values: Sequence[Any], place: Place) -> Shapes:
    shapes, strings, numbers, arrays, objects = Shapes(), [], [], [], []
    for value in values:
        if isinstance(value, str):
            strings.append(value)
        elif value is None or isinstance(value, bool):
            shapes.literals |= NULL if value is None else TRUE if value else FALSE
        elif isinstance(value, (list, tuple)):
            items = tuple([Constant(place, None, item) for item in value])
            arrays.append(ArrayShape(items, NONE, len(items), len(items), constant=Constant(place, None, value)))
        elif isinstance(value, dict):
            parts: dict[str, Formula] = {key: Constant(place, None, it) for key, it in mapping(value, place).items()}
            objects.append(ObjectShape(parts, frozenset(parts), CLOSED, parts, constant=Constant(place, None, value)))
        elif isinstance(value, (int, float, Decimal)):
            numbers.append(exact(value, place))
        else:
            raise refusal(place, f"holds a {type(value).__name__}, which is no JSON value")
    if strings:
        shapes.strings = (StringShape(values=tuple(dict.fromkeys(strings))),)
    if numbers:
        shapes.numbers = (NumberShape(values=tuple(dict.fromkeys(numbers))),)
    shapes.arrays, shapes.objects = tuple(arrays), tuple(objects)
    return shapes
