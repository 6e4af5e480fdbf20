"""Terms: the regular half of the intermediate form.

A term is an immutable set of texts over code points (no surrogates). Build terms with the functions here, which
simplify as they go. The type, and the functions that compiles call most, are the core's (see `_core.pyi`). A term
that is kept and reused is handed to the core only once, so cache the common ones.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from maskwright._core import EMPTY as EMPTY
from maskwright._core import NOTHING as NOTHING
from maskwright._core import Kind as Kind
from maskwright._core import Term as Term
from maskwright._core import chars as chars
from maskwright._core import concat as concat
from maskwright._core import either as either
from maskwright._core import lies_in as lies_in
from maskwright._core import make_term
from maskwright._core import merged as merged
from maskwright._core import union as union

LAST_CODE_POINT = 0x10FFFF
UNBOUNDED = -1
MAX_COUNT = 2**31 - 2
"""No reply is this long: a greater maximum is no maximum, and a greater minimum is lowered to it."""

MAX_MODULUS = 10**18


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


def has_surrogate(value: str) -> bool:
    """No reply can hold one."""
    return not value.isascii() and any("\ud800" <= character <= "\udfff" for character in value)


def _literal(kind: Kind, value: str) -> Term:
    if has_surrogate(value):
        return NOTHING
    return make_term(kind, (), tuple(map(ord, value)), False) if value else EMPTY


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
    return make_term(Kind.REPEAT, (part,), counts(least, most), least == 0 or part.nullable)


def optional(part: Term) -> Term:
    return repeat(part, 0, 1)


ANY_CHAR = chars([(0, LAST_CODE_POINT)])
ANY_TEXT = repeat(ANY_CHAR)
"""Any text of ordinary tokens. It matches no control token."""

ANY_CONTROL = make_term(Kind.CONTROL, (), (), False)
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
    return make_term(Kind.MEET, inside + outside, (len(inside), *counts(least, most)), nullable)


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
    return make_term(Kind.DECIMAL, parts, (modulus, scale, *places, len(lowest), *map(int, lowest + highest)), False)
