"""Keeps raw text clear of the markup round it.

The core shares token sets among all lengths of a string only if its term has no exclusion, and a string without that
sharing costs a walk of the vocabulary at every step. So these functions exclude as little as they can.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from maskwright.frontends.dispatch import containing, ending_in, overlaps
from maskwright.frontends.regex.literals import letters_of
from maskwright.frontends.regex.tree import bounds, meeting, ranges, writing_parts
from maskwright.grammar import terms
from maskwright.grammar.terms import ANY_CHAR, ANY_TEXT, Kind, Term
from maskwright.work import Work

_LONGEST_SPELLED_OUT = 100
"""Each character of a marker that `_without` spells out nests its term two deeper."""

_QUOTE, _ESCAPE = terms.text('"'), terms.text("\\")
_QUOTED = terms.repeat(terms.union(terms.one_of('"\\', negated=True), terms.concat(_ESCAPE, ANY_CHAR)))

INSIDE_JSON_STRING = terms.concat(
    terms.one_of("[{"),
    terms.repeat(terms.union(terms.one_of('"', negated=True), terms.concat(_QUOTE, _QUOTED, _QUOTE))),
    _QUOTE,
    _QUOTED,
    terms.optional(_ESCAPE),
)
"""Texts that open like a JSON container and stop inside quotes."""


def may_hold(term: Term, characters: str) -> bool:
    """False only if no text of the term has any of the characters."""
    if term.kind is Kind.MEET:
        return all(may_hold(part, characters) for part in writing_parts(term))
    codes, pending, seen = set(map(ord, characters)), [term], {term}
    while pending:
        top = pending.pop()
        if top.kind is Kind.CHARS:
            if any(first <= code <= last for first, last in ranges(top) for code in codes):
                return True
        elif top.kind is Kind.DECIMAL or (not top.parts and not codes.isdisjoint(top.numbers)):
            return True
        parts = writing_parts(top)
        pending += [part for part in parts if part not in seen]
        seen.update(parts)
    return False


def listed_texts(term: Term) -> list[str] | None:
    """The texts of a term that only lists some, as that of an enum does."""
    parts = term.parts if term.kind is Kind.UNION else (term,)
    if any(part.kind is not Kind.TEXT for part in parts):
        return None
    return [letters_of(part) for part in parts]


def narrowed(term: Term, required: Iterable[Term] = (), excluded: Iterable[Term] = ()) -> Term:
    """One meet, not one inside another, with the term's lengths as its own."""
    inside, outside, least, most = meeting(term)
    if term.kind is Kind.REPEAT and term.parts[0] is ANY_CHAR:
        inside, (_, least, most) = [], bounds(term)
    inside = [part for part in (*inside, *required) if part is not ANY_TEXT]
    return terms.meet(inside, [*outside, *excluded], least, most)


def ending_at(term: Term, end: str) -> Term:
    """The term's texts after which `end` first occurs. Blanks round `end` aside, they do not hold its letters."""
    if endings := overlaps([end], [end], Work())[end]:
        term = narrowed(term, excluded=ending_in(endings))
    return without(term, end.strip())


def without(term: Term, marker: str) -> Term:
    """The term's texts that do not hold the marker's letters."""
    return narrowed(term, [_without(marker)]) if may_hold(term, marker[0]) else term


@lru_cache(maxsize=64)
def _without(marker: str) -> Term:
    first, rest = marker[0], marker[1:]
    if first in rest or len(rest) > _LONGEST_SPELLED_OUT:
        return terms.complement(containing(terms.text(marker)))
    # Every `first` starts the marker anew, and what follows it must leave the marker before its end.
    others = terms.repeat(terms.one_of(first, negated=True))
    leaving = terms.NOTHING
    for character in reversed(rest):
        leaves_here = terms.concat(terms.one_of(first + character, negated=True), others)
        leaving = terms.union(terms.EMPTY, leaves_here, terms.concat(terms.text(character), leaving))
    return terms.concat(others, terms.repeat(terms.concat(terms.text(first), leaving)))
