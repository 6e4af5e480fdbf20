"""Gemma's values, such as `{city:<|"|>Paris<|"|>,days:[1,2]}`: JSON with bare keys, and raw strings between marks."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from maskwright.frontends.schema import Formula, Roster, Schema
from maskwright.frontends.schema.shapes import ArrayShape
from maskwright.frontends.structural_tag.literals import SCALAR_TYPES, Literals, python_words
from maskwright.frontends.structural_tag.markers import literal_node
from maskwright.frontends.structural_tag.parameters import raw_extra
from maskwright.frontends.structural_tag.raw_text import ending_at, listed_texts
from maskwright.grammar.nodes import Node, Sequence, Terminal, Words
from maskwright.grammar.terms import Term
from maskwright.work import Work

_NOT_IN_KEYS = " :,{}[]"


class GemmaValues(Literals):
    def __init__(
        self,
        schema: Schema,
        work: Work,
        *,
        ordered: bool,
        most_blanks: int,
        string_mark: str = '<|"|>',
        can_write: Callable[[str], bool] = lambda key: True,
        words: bool = False,
    ) -> None:
        """`can_write` is asked about each key that the schema names. `words` allows Python's words."""
        super().__init__(schema, work, string_mark, ordered=ordered, most_blanks=most_blanks)
        self._can_write, self._words = can_write, words

    def _ways(self, formula: Formula) -> list[Node]:
        schema, types = self._schema, self._schema.types(formula)
        ways = [self._bare_object(roster) for roster in schema.objects(formula)]
        ways += [self._array(shape, formula) for shape in schema.shapes(formula).arrays]
        if scalars := types & SCALAR_TYPES:
            ways.append(schema.json(formula, scalars))
        if self._words:
            ways.append(python_words(schema, formula, types, self._work))
        if "string" in types:
            mark = literal_node(self._mark)
            ways.append(Sequence([mark, _string(schema.raw_string(formula), self._mark), mark]))
        return ways

    def _bare_object(self, roster: Roster) -> Node:
        extras = [raw_extra(extra, roster.keys, _NOT_IN_KEYS, self._value, self._work) for extra in roster.extras]
        return self._object(roster, [key if self._can_write(key) else None for key in roster.keys], extras)

    def _array(self, shape: ArrayShape, formula: Formula) -> Node:
        has_scalars = all(self._schema.types(item) <= SCALAR_TYPES for item in (*shape.prefix, shape.rest))
        if has_scalars and (shape.unique or not self._words):
            return self._json_array(shape, formula)
        return self._bracketed(self._arrays.items(shape))


def _string(term: Term, mark: str) -> Node:
    texts = listed_texts(term)
    return _free_string(term, mark) if texts is None else Words([text for text in texts if mark not in text])


@lru_cache(maxsize=1024)
def _free_string(term: Term, mark: str) -> Node:
    return Terminal(ending_at(term, mark))
