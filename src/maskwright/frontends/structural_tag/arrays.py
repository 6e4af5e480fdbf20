"""Arrays in the styles that do not write them as JSON."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from maskwright.frontends.schema import Formula, Schema
from maskwright.frontends.schema.shapes import ArrayShape
from maskwright.frontends.structural_tag.raw_text import ending_at
from maskwright.grammar import language, terms
from maskwright.grammar.nodes import NO_MATCH, NO_TEXT, PLENTY, Extra, Members, Node, Repeat, Sequence, Terminal
from maskwright.grammar.terms import Term
from maskwright.work import Work


class ArrayStyle(NamedTuple):
    first: Term
    """What comes before the first item."""
    separator: Term
    before_string: Term
    string_end: str
    """The marker that ends a raw string."""
    after_end: Term = terms.EMPTY
    """The rest of an item that is a string."""


class Arrays:
    def __init__(self, schema: Schema, style: ArrayStyle, write: Callable[[Formula], Node], work: Work) -> None:
        """`write` gives one item, without what comes before it."""
        self._schema, self._style, self._write, self._work = schema, style, write, work
        self._first, self._separator = Terminal(style.first), Terminal(style.separator)

    def items(self, shape: ArrayShape) -> Node:
        """All the items of one array, which may be none."""
        self._work.spend(2 + len(shape.prefix))
        most = shape.longest()
        if shape.repeating or (most is not None and most < shape.least):
            return NO_MATCH
        if shape.unique and most not in (0, 1):
            if not (shape.prefix or shape.contains) and self._schema.types(shape.rest) <= {"string"}:
                return self._distinct_strings(shape)
            reason = "in this style uniqueItems is supported only for a list of strings, without contains"
            self._schema.unsupported(shape.unique, reason)
        some = NO_MATCH if most == 0 else self._schema.items(shape, self._separator, self._write)
        may_be_empty = not shape.least and not any(wanted.least for wanted in shape.contains)
        return Repeat(Sequence([self._first, some]), 0 if may_be_empty else 1, 1)

    def _distinct_strings(self, shape: ArrayShape) -> Node:
        """As members whose keys are the strings."""
        style = self._style
        strings = ending_at(self._schema.raw_string(shape.rest), style.string_end)
        return Members(
            keys=[],
            values=[],
            required=[],
            first=Terminal(terms.concat(style.first, style.before_string)),
            separator=Terminal(terms.concat(style.separator, style.before_string)),
            infix=Terminal(terms.concat(terms.markup(style.string_end), style.after_end)),
            extras=[Extra(Terminal(strings), NO_TEXT, language.count(strings, PLENTY, self._work))],
            least=shape.least,
            most=shape.most,
        )
