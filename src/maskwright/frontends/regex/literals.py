"""Literals, and the control tokens that they may spell.

A front end knows no vocabulary, so any literal may spell a control token. Keeping a token beside an assertion, a length
or another case of its letters takes work, which is spent only on *markers*: the parts of a literal that look like one.
"""

from __future__ import annotations

import re
from functools import lru_cache

from maskwright.frontends.regex.classes import character
from maskwright.frontends.regex.unicode import Casing
from maskwright.grammar import terms
from maskwright.grammar.terms import Kind, Term

_BRACKET = r"[<>\[\]\u2190-\u2bff\uff5c]"  # also arrows, shapes, and the wide bar of DeepSeek's tokens
_MARKER = re.compile(rf"(<[^<>\s]{{1,100}}>|{_BRACKET}\S{{1,100}}{_BRACKET})")

SPELLINGS = (Kind.TEXT, Kind.MARKUP, Kind.LITERAL)
"""The kinds of term whose numbers are the letters of a text."""

Marker = tuple[Kind, str]


def letters_term(literal: str) -> Term:
    return character(ord(literal)) if len(literal) == 1 else terms.text(literal)


def literal_term(literal: str) -> Term:
    """The letters, or in their place the control tokens that they spell."""
    return character(ord(literal)) if len(literal) == 1 else terms.literal(literal)


def letters_of(term: Term) -> str:
    return "".join(map(chr, term.numbers))


def only_letter(term: Term) -> str | None:
    """The character of a class that has just one."""
    return chr(term.numbers[0]) if term.kind is Kind.CHARS and term.numbers[0] == term.numbers[-1] else None


def pieces(literal: str) -> list[tuple[str, bool]]:
    """The literal in parts, each with whether it is a marker."""
    return [(piece, place % 2 == 1) for place, piece in enumerate(_MARKER.split(literal)) if piece]


def markers(term: Term) -> dict[int, Marker]:
    """The markers of a term without parts, by where they start in it."""
    if term.kind is Kind.MARKUP:
        return {0: (Kind.MARKUP, letters_of(term))}
    if term.kind is Kind.LITERAL:
        return {found.start(): (Kind.LITERAL, found[0]) for found in _MARKER.finditer(letters_of(term))}
    return {}


def marker_term(marker: Marker) -> Term:
    kind, letters = marker
    return terms.markup(letters) if kind is Kind.MARKUP else terms.literal(letters)


def caseless_terms(literal: str, casing: Casing, names_tokens: bool) -> list[Term]:
    """A row of terms for the literal in any case. A marker names its token as written, in capitals or without."""
    if not names_tokens or literal.isalnum():
        return [character(ord(letter), casing) for letter in literal]
    row: list[Term] = []
    for piece, is_marker in pieces(literal):
        row += [_caseless_marker(piece, casing)] if is_marker else caseless_terms(piece, casing, False)
    return row


@lru_cache(maxsize=256)
def _caseless_marker(marker: str, casing: Casing) -> Term:
    cases = {marker, marker.lower(), marker.upper()} if marker.isascii() else {marker}
    letters = terms.concat(*[character(ord(letter), casing) for letter in marker])
    return terms.union(letters, *map(terms.literal, sorted(cases)))
