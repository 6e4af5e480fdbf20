"""Markers: the fixed text round calls and values, and the free text between them.

A marker is written as the model writes it, with a small notation. `~` is a place where blanks are free, and the blanks
right after it are the usual ones there. `$name`, `$index`, `$id` and `$type` stand for short runs of characters.
`pieces` is the one reading of that notation: grammars, parsers and prompts are all made from it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from string import ascii_letters, ascii_lowercase, digits
from typing import NamedTuple

from maskwright.grammar import terms
from maskwright.grammar.nodes import NO_TEXT, Choice, Node, Repeat, Sequence, Terminal
from maskwright.grammar.terms import ANY_TEXT, Term

BLANKS = " \t\n\r"
GAP = "~"
PAUSE = "\0"
"""A shorter gap, for the ends of a reply and of its thinking block."""


class Run(NamedTuple):
    characters: str
    least: int
    most: int


RUNS = {
    GAP: Run(BLANKS, 0, 32),
    PAUSE: Run(BLANKS, 0, 8),
    "$name": Run(ascii_letters + digits + "_-.:/@+", 1, 256),
    "$index": Run(digits, 1, 6),
    "$id": Run(ascii_letters + digits, 9, 9),
    "$type": Run(ascii_lowercase, 1, 7),
}
_NOTATION = re.compile(r"(~|\0|\$name|\$index|\$id|\$type)(?:(?<=~)[ \n]*)?")


def pieces(marker: str) -> list[str | Run]:
    """The literal texts and runs of a marker, in order."""
    return [RUNS[piece] if place % 2 else piece for place, piece in enumerate(_NOTATION.split(marker)) if piece]


def first_literal(marker: str) -> str:
    return next((piece for piece in pieces(marker) if isinstance(piece, str)), "")


def spell(marker: str, **values: str) -> str:
    """The marker's usual spelling, with the given values of its runs."""
    return _NOTATION.sub(lambda found: values[found[1][1:]] if found[1][0] == "$" else found[0][1:], marker)


@lru_cache(maxsize=1024)
def marker_term(marker: str) -> Term:
    return terms.concat(
        *[
            terms.markup(piece) if isinstance(piece, str) else terms.repeat(terms.one_of(piece[0]), *piece[1:])
            for piece in pieces(marker)
        ]
    )


@lru_cache(maxsize=1024)
def marker_node(marker: str) -> Node:
    return Terminal(marker_term(marker)) if marker else NO_TEXT


def containing(term: Term) -> Term:
    return terms.concat(ANY_TEXT, term, ANY_TEXT)


def running_into(marker: str, others: Iterable[str]) -> list[Term]:
    """The texts that would complete one of `others` part of the way through a `marker` that followed them."""
    endings = {
        other[:cut]
        for other in others
        for cut in range(max(1, len(other) - len(marker) + 1), len(other))
        if marker.startswith(other[cut:])
    }
    return [terms.concat(ANY_TEXT, terms.markup(ending)) for ending in sorted(endings)]


@lru_cache(maxsize=256)
def free_text(markers: tuple[str, ...], banned: tuple[str, ...] = (), before: str = "") -> Term:
    """Text without any of the literal `markers`, though the letters of their control tokens may occur, and without the
    letters of `banned`. If the marker `before` follows it, no other marker ends before that one does."""
    found = terms.union(*map(terms.markup, markers), *map(terms.text, banned))
    return terms.meet((), [containing(found), *running_into(before, markers + banned)])


def triggered(
    branches: Mapping[str, Node],
    markers: tuple[str, ...] = (),
    banned: tuple[str, ...] = (),
    most: int | None = None,
    *,
    text_follows: bool = True,
    bad_start: Term = terms.NOTHING,
) -> Node:
    """Free text in which each trigger starts its branch, up to `most` times. A branch begins with its trigger.

    Without `text_follows`, `most` is 1 and the branch ends the text. `bad_start` is what the first text may not be."""
    markers = (*branches, *markers)
    free = free_text(markers, banned)
    tail = Terminal(free) if text_follows else NO_TEXT
    more = None if most is None else most - 1
    if not any(running_into(trigger, markers + banned) for trigger in branches):
        # One reading of the text serves every trigger, which keeps a step of free text to a single token set.
        branch = Sequence([Choice(list(branches.values())), tail])
        return Sequence([Terminal(terms.meet([free], [bad_start])), Repeat(branch, 0, most)])

    def step(excluded: Term) -> Node:
        texts = {trigger: terms.meet([free_text(markers, banned, trigger)], [excluded]) for trigger in branches}
        return Choice([Sequence([Terminal(text), branches[trigger]]) for trigger, text in texts.items()])

    branched = Sequence([step(bad_start), Repeat(step(terms.NOTHING), 0, more), tail])
    return Choice([Terminal(terms.meet([free], [bad_start])), branched])
