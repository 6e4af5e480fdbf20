"""JSON's punctuation and the blanks round it. These terminals are the same objects in every grammar."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from maskwright.grammar import terms
from maskwright.grammar.nodes import NO_TEXT, Node, Terminal
from maskwright.grammar.terms import EMPTY, Term, concat, text

Whitespace = Literal["flexible", "compact"] | int

MOST_BLANKS = 32
DEEPEST_INDENT = 24
"""Each level of indentation is a copy of the grammar, so deeper values are indented no further."""

BLANKS = " \t\n\r"
_BLANK, _QUOTE = terms.one_of(BLANKS), text('"')
QUOTE, OPEN_OBJECT, OPEN_ARRAY = Terminal(_QUOTE), Terminal(text("{")), Terminal(text("["))


@dataclass(frozen=True, eq=False)
class Layout:
    """Where blanks go. An indent comes on top of the terms."""

    padding: Term
    """Just inside a bracket."""
    comma: Term
    colon: Term
    indent: int | None = None

    def deeper(self, depth: int) -> int:
        """The depth of a container's parts. Without an indent all depths are written alike."""
        return 0 if self.indent is None else min(depth + 1, DEEPEST_INDENT)


def blanks(most: int | None) -> Term:
    return terms.repeat(_BLANK, 0, most)


@lru_cache(maxsize=64)
def plain_layout(whitespace: Whitespace, most_blanks: int | None) -> Layout:
    if isinstance(whitespace, int):
        return Layout(EMPTY, text(","), text(": "), whitespace)
    run = EMPTY if whitespace == "compact" else blanks(MOST_BLANKS if most_blanks is None else most_blanks)
    return Layout(run, concat(run, text(","), run), concat(run, text(":"), run))


@dataclass(frozen=True)
class Punctuation:
    """For the inside of a container at one depth."""

    first_item: Node
    next_item: Node
    first_key: Node
    next_key: Node
    colon: Node
    """From the key's closing quote on."""
    close_array: Node
    close_object: Node
    empty_array: Node | None
    """The closing of an empty container, where it differs."""
    empty_object: Node | None


@lru_cache(maxsize=256)
def punctuation(layout: Layout, depth: int) -> Punctuation:
    def terminal(*parts: Term) -> Node:
        whole = concat(*parts)
        return NO_TEXT if whole is EMPTY else Terminal(whole)

    inside = outside = layout.padding
    comma = layout.comma
    if layout.indent is not None:
        inside, outside = (text("\n" + " " * (layout.indent * level)) for level in (depth + 1, depth))
        comma = concat(comma, inside)
    return Punctuation(
        terminal(inside),
        terminal(comma),
        terminal(inside, _QUOTE),
        terminal(comma, _QUOTE),
        terminal(_QUOTE, layout.colon),
        terminal(outside, text("]")),
        terminal(outside, text("}")),
        *(None if layout.indent is None else terminal(text(bracket)) for bracket in "]}"),
    )
