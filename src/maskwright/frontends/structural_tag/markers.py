"""Markers: the fixed text round calls and values.

A marker is written as the model writes it, with a small notation. `~` is a place where blanks are free, and the blanks
right after it are the usual ones there. `$name`, `$index`, `$id`, `$serial` and `$type` stand for short runs of
characters, and `$tilde` and `$dollar` for those two characters.
`pieces` is the one reading of that notation: grammars, parsers and prompts are all made from it.
"""

from __future__ import annotations

import re
from functools import lru_cache
from string import ascii_letters, ascii_lowercase, digits
from typing import NamedTuple

from maskwright.frontends.schema.punctuation import MOST_BLANKS
from maskwright.grammar import terms
from maskwright.grammar.nodes import NO_TEXT, Node, Terminal
from maskwright.grammar.terms import Term

BLANKS = " \t\n\r"
GAP = "~"
PAUSE = "\0"
"""A shorter gap, for the ends of a reply and of its thinking block."""


class Run(NamedTuple):
    characters: str
    least: int
    most: int


RUNS = {
    GAP: Run(BLANKS, 0, MOST_BLANKS),
    PAUSE: Run(BLANKS, 0, 8),
    "$name": Run(ascii_letters + digits + "_-.:/@+", 1, 256),
    "$index": Run(digits, 1, 6),
    "$id": Run(ascii_letters + digits, 9, 9),
    "$serial": Run(ascii_letters + digits + "_-", 1, 64),
    "$type": Run(ascii_lowercase, 1, 7),
}
_ESCAPES = {"$tilde": "~", "$dollar": "$"}
_NOTATION = re.compile(r"(~|\0|\$(?:name|index|id|serial|type|tilde|dollar))(?:(?<=~)[ \n]*)?")


def pieces(marker: str) -> list[str | Run]:
    """The literal texts and runs of a marker, in order."""
    found: list[str | Run] = []
    for place, written in enumerate(_NOTATION.split(marker)):
        piece = (RUNS.get(written) or _ESCAPES[written]) if place % 2 else written
        if isinstance(piece, str) and found and isinstance(found[-1], str):
            found[-1] += piece
        elif piece:
            found.append(piece)
    return found


def escape(text: str) -> str:
    """The marker that stands for just this text."""
    return text.replace("$", "$dollar").replace("~", "$tilde")


def first_literal(marker: str) -> str:
    return next((piece for piece in pieces(marker) if isinstance(piece, str)), "")


def spell(marker: str, **values: str) -> str:
    """The marker's usual spelling, with the given values of its runs."""
    words = _ESCAPES | {f"${name}": value for name, value in values.items()}
    return _NOTATION.sub(lambda found: words[found[1]] if found[1][0] == "$" else found[0][1:], marker)


@lru_cache(maxsize=1024)
def marker_term(marker: str, most_blanks: int = MOST_BLANKS) -> Term:
    """`most_blanks` is the length of its longest gap."""

    def run_term(run: Run) -> Term:
        return terms.repeat(terms.one_of(run.characters), run.least, most_blanks if run is RUNS[GAP] else run.most)

    parts = [terms.markup(piece) if isinstance(piece, str) else run_term(piece) for piece in pieces(marker)]
    return terms.concat(*parts)


@lru_cache(maxsize=1024)
def marker_node(marker: str, most_blanks: int = MOST_BLANKS) -> Node:
    term = marker_term(marker, most_blanks)
    return NO_TEXT if term is terms.EMPTY else Terminal(term)


def literal_node(text: str) -> Node:
    """A marker that has no notation."""
    # Long texts stay out of the cache, which would otherwise keep them alive.
    return (_short_literal(text) if len(text) < 200 else Terminal(terms.markup(text))) if text else NO_TEXT


@lru_cache(maxsize=2048)
def _short_literal(text: str) -> Node:
    return Terminal(terms.markup(text))
