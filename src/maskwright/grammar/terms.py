"""Terms: the regular half of the intermediate form.

A term is an immutable set of texts over code points (no surrogates). Build terms with the functions here, which
simplify as they go. A term that is kept and reused is handed to the core only once, so cache the common ones.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any

LAST_CODE_POINT = 0x10FFFF
UNBOUNDED = -1
MAX_COUNT = 2**31 - 2
"""No reply is this long: a greater maximum is no maximum, and a greater minimum is lowered to it."""

MAX_MODULUS = 10**18


class Kind(IntEnum):
    """What a term's `parts` and `numbers` mean. native/text/pattern.hpp has the same values."""

    CHARS = 0  # numbers: first, last, first, last, ... of sorted, separate ranges
    TEXT = 1  # numbers: code points
    MARKUP = 2  # numbers: code points
    CONCAT = 3
    UNION = 4
    REPEAT = 5  # one part; numbers: least, most
    MEET = 6  # parts: required, then excluded; numbers: how many are required, least length, most length
    # parts: decimals whose moduli are avoided
    DECIMAL = 7  # numbers: modulus, scale, least places, most places, digits in low, low's digits, high's digits
    LITERAL = 8  # numbers: code points
    CONTROL = 9
    COVERING = 10  # numbers: code points


class Term:
    """`nullable`: it matches the empty text. `plain`: it holds no meet, so only `NOTHING` is empty."""

    __slots__ = ("depth", "kind", "native", "nullable", "numbers", "parts", "plain", "weight")

    def __init__(self, kind: Kind, parts: tuple[Term, ...], numbers: tuple[int, ...], nullable: bool) -> None:
        self.kind, self.parts, self.numbers, self.nullable = kind, parts, numbers, nullable
        self.native: Any = None  # the core's copy, made on first use
        self.weight = 0  # the steps of a compile that making it is worth
        plain, depth = kind is not Kind.MEET, 0
        for part in parts:
            plain = plain and part.plain
            if part.depth > depth:
                depth = part.depth
        self.plain: bool = plain
        self.depth: int = depth + 1


NOTHING = Term(Kind.UNION, (), (), False)
EMPTY = Term(Kind.CONCAT, (), (), True)


def chars(ranges: Iterable[tuple[int, int]], *, negated: bool = False) -> Term:
    """One code point from the inclusive ranges, which may overlap; with `negated`, one outside them."""
    bounds: list[int] = []  # half-open
    for first, last in sorted(ranges):
        if bounds and first <= bounds[-1]:
            bounds[-1] = max(bounds[-1], last + 1)
        elif first <= last:
            bounds += first, last + 1
    if negated:
        bounds = [0, *bounds, LAST_CODE_POINT + 1]
    numbers: list[int] = []
    for begin, end in zip(bounds[::2], bounds[1::2], strict=True):
        if begin < min(end, 0xD800):
            numbers += begin, min(end, 0xD800) - 1
        if max(begin, 0xE000) < min(end, LAST_CODE_POINT + 1):
            numbers += max(begin, 0xE000), min(end - 1, LAST_CODE_POINT)
    return Term(Kind.CHARS, (), tuple(numbers), False) if numbers else NOTHING


def one_of(characters: str, *, negated: bool = False) -> Term:
    return chars([(code, code) for code in map(ord, characters)], negated=negated)


def text(value: str) -> Term:
    """Exactly this text, spelled with ordinary tokens. Text with a lone surrogate matches nothing."""
    return _literal(Kind.TEXT, value)


def markup(value: str) -> Term:
    """This text, in which each control token of the matcher's vocabulary must be that token, not its letters."""
    return _literal(Kind.MARKUP, value)


def literal(value: str) -> Term:
    """This text, in which each control token of the matcher's vocabulary may be that token or its letters."""
    return _literal(Kind.LITERAL, value)


def covering(value: str) -> Term:
    """The ways to spell this text with at least one control token, of which the first and the last may spell more.

    There may be none, so use it only in what a meet excludes."""
    return _literal(Kind.COVERING, value) if value else NOTHING


def _literal(kind: Kind, value: str) -> Term:
    numbers = tuple(map(ord, value))
    if not value.isascii() and any(0xD800 <= number < 0xE000 for number in numbers):
        return NOTHING
    return Term(kind, (), numbers, False) if value else EMPTY


def concat(*parts: Term) -> Term:
    if NOTHING in parts:
        return NOTHING
    kept = tuple([part for part in parts if part is not EMPTY])
    if len(kept) < 2:
        return kept[0] if kept else EMPTY
    return Term(Kind.CONCAT, kept, (), all(part.nullable for part in kept))


def union(*parts: Term) -> Term:
    kept = tuple([part for part in dict.fromkeys(parts) if part is not NOTHING])
    if len(kept) < 2:
        return kept[0] if kept else NOTHING
    return Term(Kind.UNION, kept, (), any(part.nullable for part in kept))


def counts(least: int, most: int | None) -> tuple[int, int]:
    """A pair of counts as the core takes it."""
    return min(least, MAX_COUNT), UNBOUNDED if most is None or most > MAX_COUNT else most


def repeat(part: Term, least: int = 0, most: int | None = None) -> Term:
    if most is not None and most < least:
        return NOTHING
    if part is NOTHING:
        return NOTHING if least else EMPTY
    if most == 0 or part is EMPTY:
        return EMPTY
    if least == most == 1:
        return part
    return Term(Kind.REPEAT, (part,), counts(least, most), least == 0 or part.nullable)


def optional(part: Term) -> Term:
    return repeat(part, 0, 1)


ANY_CHAR = chars([(0, LAST_CODE_POINT)])
ANY_TEXT = repeat(ANY_CHAR)
"""Any text of ordinary tokens. It matches no control token."""

ANY_CONTROL = Term(Kind.CONTROL, (), (), False)
"""One control token of the matcher's vocabulary that is not a stop token. There may be none, so never require it."""


def meet(required: Iterable[Term] = (), excluded: Iterable[Term] = (), least: int = 0, most: int | None = None) -> Term:
    """Intersection and complement: texts in all of `required` and none of `excluded`, of `least` to `most` code
    points. With nothing required, the texts are those of `ANY_TEXT`."""
    inside = tuple(dict.fromkeys(required)) or (ANY_TEXT,)
    outside = tuple([part for part in dict.fromkeys(excluded) if part is not NOTHING])
    if NOTHING in inside or any(part in inside for part in outside) or (most is not None and most < least):
        return NOTHING
    if len(inside) == 1 and not outside:
        if not least and most is None:
            return inside[0]
        if inside[0] is ANY_TEXT:
            return repeat(ANY_CHAR, least, most)
    nullable = not least and all(part.nullable for part in inside) and not any(part.nullable for part in outside)
    return Term(Kind.MEET, inside + outside, (len(inside), *counts(least, most)), nullable)


def complement(part: Term) -> Term:
    return meet((), (part,))


def decimal(
    low: int,
    high: int,
    *,
    modulus: int = 1,
    scale: int = 0,
    places: tuple[int, int] = (0, 0),
    avoided: Sequence[int] = (),
) -> Term:
    """Unsigned numerals `0|[1-9][0-9]*`, with a point and `places` (least, most) digits after it, of the values
    `n / 10**scale` where `0 <= low <= n <= high` and `modulus` divides `n`, but none of `avoided` does.

    The most places must be at least `scale`; digits past `scale` are zeros. The least is 0 or 1. The common
    multiple of the moduli must not pass `MAX_MODULUS`."""
    if not (0 < modulus <= MAX_MODULUS and 0 <= scale <= places[1] and 0 <= places[0] <= min(1, places[1])):
        raise ValueError(f"no decimal term has modulus {modulus}, scale {scale} and places {places}")
    low = -(-max(low, 0) // modulus) * modulus
    high = high // modulus * modulus
    if any(modulus % other == 0 for other in avoided):
        return NOTHING
    while not all(low % other for other in avoided):
        low += modulus
    while not all(high % other for other in avoided):
        high -= modulus
    if high < low:
        return NOTHING
    parts = tuple([decimal(0, 0, modulus=other) for other in avoided])
    lowest, highest = str(low).zfill(scale + 1), str(high).zfill(scale + 1)
    return Term(Kind.DECIMAL, parts, (modulus, scale, *places, len(lowest), *map(int, lowest + highest)), False)
