"""Arguments whose values are literals that end by themselves, as in `city='Paris', days=2`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from maskwright.frontends.schema import Formula, Roster, Schema
from maskwright.frontends.schema.punctuation import MOST_BLANKS
from maskwright.frontends.structural_tag.gemma import GemmaValues
from maskwright.frontends.structural_tag.literals import Literals, PythonValues
from maskwright.frontends.structural_tag.markers import first_literal, marker_node, pieces
from maskwright.frontends.structural_tag.parameters import CLOSERS, Keys, raw_extra
from maskwright.grammar.nodes import NO_MATCH, Choice, Members, Node, Sequence
from maskwright.work import Work


@dataclass(frozen=True)
class LiteralStyle:
    """Values are Python's literals or JSON. With a `string_mark`, they are JSON whose keys are bare and whose strings
    are raw text between two such marks.

    One argument is `before_key`, the key, `after_key`, the value and `end`, and `separator` comes between two. These
    are markers. Without `after_key`, the arguments are one such value, in its braces."""

    before_key: str = ""
    after_key: str = ""
    end: str = ""
    separator: str = ""
    string_mark: str = ""
    python_words: bool = False
    """Whether `True`, `False` and `None` may stand beside marked strings too."""

    def __post_init__(self) -> None:
        if self.after_key and not (first_literal(self.after_key) and self.end + self.separator + self.before_key):
            raise ValueError("after_key must hold some text, and something must come between two arguments")
        if self.string_mark and pieces(self.string_mark) != [self.string_mark.strip()]:
            raise ValueError("string_mark must be plain text, with no blanks round it")


class Keywords:
    """Writes the objects of one schema in one style. `relax` is that of `Keys`."""

    def __init__(self, schema: Schema, style: LiteralStyle, work: Work, *, relax: bool) -> None:
        self._schema, self._style, self._work = schema, style, work
        self.keys = Keys(relax=relax)
        self._values: Literals = PythonValues(schema, work, ordered=False, most_blanks=MOST_BLANKS)
        if mark := style.string_mark:
            can_write = partial(self.keys.can_write, stop=":", exposed=True)
            self._values = GemmaValues(
                schema,
                work,
                ordered=False,
                most_blanks=MOST_BLANKS,
                string_mark=mark,
                can_write=can_write,
                words=style.python_words,
            )

    def members(self, formula: Formula) -> Node:
        if not self._style.after_key:
            return self._values.write(formula, frozenset({"object"}))
        return Choice([self._members(roster) for roster in self._schema.objects(formula)])

    def _members(self, roster: Roster) -> Members:
        style, stop = self._style, first_literal(self._style.after_key)
        declared = zip(roster.keys, roster.values, strict=True)
        stops = f"{stop[0]}{CLOSERS} "
        return Members(
            roster.keys,
            [
                self._value(value) if self.keys.can_write(key, stop, exposed=True) else NO_MATCH
                for key, value in declared
            ],
            roster.required,
            first=marker_node(style.before_key),
            separator=marker_node(style.separator + style.before_key),
            infix=marker_node(style.after_key),
            extras=[raw_extra(extra, roster.keys, stops, self._value, self._work) for extra in roster.extras],
            least=roster.least,
            most=roster.most,
        )

    def _value(self, formula: Formula) -> Node:
        return Sequence([self._values.write(formula), marker_node(self._style.end)])
