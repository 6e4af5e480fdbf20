"""JSON's punctuation and the blanks round it. These terminals are the same objects in every grammar."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from maskwright.grammar import terms
from maskwright.grammar.nodes import NO_TEXT, Node, Terminal
from maskwright.grammar.terms import Term, concat, text

Whitespace = Literal["flexible", "compact"] | int

MOST_BLANKS = 32
DEEPEST_INDENT = 24
"""Each level of indentation is a copy of the grammar, so deeper values are indented no further."""

_BLANKS = terms.repeat(terms.one_of(" \t\n\r"), 0, MOST_BLANKS)
_QUOTE = text('"')
QUOTE, OPEN_OBJECT, OPEN_ARRAY = Terminal(_QUOTE), Terminal(text("{")), Terminal(text("["))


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
def punctuation(whitespace: Whitespace, depth: int) -> Punctuation:
    def terminal(*parts: Term) -> Node:
        whole = concat(*parts)
        return NO_TEXT if whole is terms.EMPTY else Terminal(whole)

    if isinstance(whitespace, int):
        before, after_colon = terms.EMPTY, text(" ")
        inside, outside = (text("\n" + " " * (whitespace * level)) for level in (depth + 1, depth))
    else:
        before = after_colon = inside = outside = _BLANKS if whitespace == "flexible" else terms.EMPTY
    comma = concat(before, text(","), inside)
    return Punctuation(
        terminal(inside),
        terminal(comma),
        terminal(inside, _QUOTE),
        terminal(comma, _QUOTE),
        terminal(_QUOTE, before, text(":"), after_colon),
        terminal(outside, text("]")),
        terminal(outside, text("}")),
        *(terminal(text(bracket)) if isinstance(whitespace, int) else None for bracket in "]}"),
    )
