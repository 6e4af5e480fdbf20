"""Gemma 4's values, such as `{city:<|"|>Paris<|"|>,days:[1,2]}`: JSON with bare keys, and raw strings between marks."""

from __future__ import annotations

from functools import lru_cache

from maskwright.frontends.schema import Formula, Roster, Schema
from maskwright.frontends.schema.shapes import ArrayShape, Shapes
from maskwright.frontends.structural_tag.arrays import Arrays, ArrayStyle
from maskwright.frontends.structural_tag.markers import GAP, marker_node, marker_term
from maskwright.frontends.structural_tag.parameters import SCALAR_TYPES, raw_extra
from maskwright.frontends.structural_tag.raw_text import ending_at, listed_texts
from maskwright.grammar.nodes import Choice, Members, Node, Rule, Sequence, Terminal, Words
from maskwright.grammar.terms import Term
from maskwright.work import Work

_STRING_MARK = '<|"|>'
_NOT_IN_KEYS = " :,{}[]"


class GemmaValues:
    """Writes the formulas of one schema."""

    def __init__(self, schema: Schema, work: Work, *, ordered: bool, most_blanks: int) -> None:
        self._schema, self._work, self._ordered, self._most_blanks = schema, work, ordered, most_blanks
        gap, comma = marker_term(GAP, most_blanks), marker_term("~,~", most_blanks)
        style = ArrayStyle(gap, comma, marker_term(_STRING_MARK), _STRING_MARK)
        self._arrays = Arrays(schema, style, self._value, work)
        self._values: dict[Formula, Rule] = {}
        self._pending: list[Formula] = []

    def write(self, root: Formula) -> Node:
        """Values are rules that are filled in from a list, so a schema may refer to itself."""
        node = self._value(root)
        while self._pending:
            formula = self._pending.pop()
            self._values[formula].body = Choice(self._ways(formula))
        return node

    def _value(self, formula: Formula) -> Node:
        if formula not in self._values:
            self._values[formula] = Rule()
            self._pending.append(formula)
        return self._values[formula]

    def _marker(self, marker: str) -> Node:
        return marker_node(marker, self._most_blanks)

    def _ways(self, formula: Formula) -> list[Node]:
        schema, types = self._schema, self._schema.types(formula)
        ways = [self._object(roster) for roster in schema.objects(formula)]
        ways += [self._array(shape, formula) for shape in schema.shapes(formula).arrays]
        if scalars := types & SCALAR_TYPES:
            ways.append(schema.json(formula, scalars))
        if "string" in types:
            mark = self._marker(_STRING_MARK)
            ways.append(Sequence([mark, _string(schema.raw_string(formula)), mark]))
        return ways

    def _object(self, roster: Roster) -> Node:
        self._work.spend(2 + len(roster.keys) // 4)
        members = Members(
            roster.keys,
            [self._value(value) for value in roster.values],
            roster.required,
            first=self._marker(GAP),
            separator=self._marker("~,~"),
            infix=self._marker("~:~"),
            extras=[raw_extra(extra, roster.keys, _NOT_IN_KEYS, self._value, self._work) for extra in roster.extras],
            ordered=self._ordered,
            least=roster.least,
            most=roster.most,
        )
        return Sequence([self._marker("{"), members, self._marker("~}")])

    def _array(self, shape: ArrayShape, formula: Formula) -> Node:
        if all(self._schema.types(item) <= SCALAR_TYPES for item in (*shape.prefix, shape.rest)):
            return self._schema.json(Formula(formula.place, Shapes(arrays=(shape,))))
        return Sequence([self._marker("["), self._arrays.items(shape), self._marker("~]")])


def _string(term: Term) -> Node:
    texts = listed_texts(term)
    return _free_string(term) if texts is None else Words([text for text in texts if _STRING_MARK not in text])


@lru_cache(maxsize=1024)
def _free_string(term: Term) -> Node:
    return Terminal(ending_at(term, _STRING_MARK))
