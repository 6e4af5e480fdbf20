"""What the notations that are nearly JSON have in common, and Python's: `{'city': 'Paris', 'open': True}`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache

from maskwright.frontends.schema import Formula, Roster, Schema
from maskwright.frontends.schema.scalars import JSON_ESCAPES, is_writable, with_escapes
from maskwright.frontends.schema.shapes import ArrayShape, Shapes
from maskwright.frontends.structural_tag.arrays import Arrays, ArrayStyle
from maskwright.frontends.structural_tag.markers import GAP, marker_node, marker_term
from maskwright.frontends.structural_tag.raw_text import listed_texts
from maskwright.grammar import Grammar, language, terms
from maskwright.grammar.nodes import (
    NO_MATCH,
    NO_TEXT,
    PLENTY,
    Choice,
    Extra,
    Members,
    Node,
    Rule,
    Sequence,
    Terminal,
    Words,
)
from maskwright.grammar.terms import Term
from maskwright.work import Work

SCALAR_TYPES = frozenset({"null", "boolean", "number"})
PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
PYTHON_ESCAPES = {code: repr(chr(code))[1:-1] for code in (*range(0x20), 0x5C)} | {0x27: "\\'"}
"""Between single quotes."""


class Literals(ABC):
    """Writes the formulas of one schema with JSON's brackets, commas and colons."""

    def __init__(self, schema: Schema, work: Work, string_mark: str, *, ordered: bool, most_blanks: int) -> None:
        self._schema, self._work, self._ordered, self._most_blanks = schema, work, ordered, most_blanks
        self._mark = string_mark
        gap, comma = marker_term(GAP, most_blanks), marker_term("~,~", most_blanks)
        self._arrays = Arrays(schema, ArrayStyle(gap, comma, terms.markup(string_mark), string_mark), self._value, work)
        self._values: dict[Formula, Rule] = {}
        self._pending: list[Formula] = []

    def write(self, root: Formula, types: frozenset[str] | None = None) -> Node:
        """The values, of these types if any are given. They are rules that are filled in from a list, so a schema may
        refer to itself."""
        node = self._value(root if types is None else Formula(root.place, self._schema.shapes(root).of_types(types)))
        while self._pending:
            formula = self._pending.pop()
            self._values[formula].body = Choice(self._ways(formula))
        return node

    @abstractmethod
    def _ways(self, formula: Formula) -> list[Node]: ...

    def _value(self, formula: Formula) -> Node:
        if formula not in self._values:
            self._values[formula] = Rule()
            self._pending.append(formula)
        return self._values[formula]

    def _marker(self, marker: str) -> Node:
        return marker_node(marker, self._most_blanks)

    def _object(self, roster: Roster, keys: list[str | None], extras: list[Extra], quote: str = "") -> Node:
        """`keys` are those of the roster as written, or None for one that cannot be."""
        self._work.spend(2 + len(roster.keys) // 4)
        members = Members(
            [ascii(key) if written is None else written for key, written in zip(roster.keys, keys, strict=True)],
            [NO_MATCH if key is None else self._value(value) for key, value in zip(keys, roster.values, strict=True)],
            roster.required,
            first=self._marker(GAP + quote),
            separator=self._marker("~,~" + quote),
            infix=self._marker(quote + "~:~"),
            extras=extras,
            ordered=self._ordered,
            least=roster.least,
            most=roster.most,
        )
        return Sequence([self._marker("{"), members, self._marker("~}")])

    def _bracketed(self, items: Node) -> Node:
        return Sequence([self._marker("["), items, self._marker("~]")])

    def _json_array(self, shape: ArrayShape, formula: Formula) -> Node:
        return self._schema.json(Formula(formula.place, Shapes(arrays=(shape,))))


class PythonValues(Literals):
    """Python's literals and JSON, mixed at will, except that the keys of one object have one kind of quotes."""

    def __init__(self, schema: Schema, work: Work, *, ordered: bool, most_blanks: int) -> None:
        super().__init__(schema, work, "'", ordered=ordered, most_blanks=most_blanks)

    def _ways(self, formula: Formula) -> list[Node]:
        schema, types = self._schema, self._schema.types(formula)
        ways = [way for roster in schema.objects(formula) for way in self._objects(roster)]
        ways += [way for shape in schema.shapes(formula).arrays for way in self._lists(shape, formula)]
        if scalars := types & (SCALAR_TYPES | {"string"}):
            ways += schema.json(formula, scalars), python_words(schema, formula, types, self._work)
        if "string" in types:
            term, quote = schema.raw_string(formula), self._marker("'")
            texts = listed_texts(term)
            inside = _inside_quotes(term) if texts is None else Words([t.translate(PYTHON_ESCAPES) for t in texts])
            ways.append(Sequence([quote, inside, quote]))
        return ways

    def _objects(self, roster: Roster) -> list[Node]:
        def quoted(quote: str, escapes: dict[int, str], free_key: Callable[[Term], Terminal]) -> Node:
            keys = [key.translate(escapes) if is_writable(key) else None for key in roster.keys]
            extras = [Extra(free_key(e.key), self._value(e.value), e.capacity, e.required) for e in roster.extras]
            return self._object(roster, keys, extras, quote)

        in_json = quoted('"', JSON_ESCAPES, lambda key: Terminal(key, escaped=True))
        return [in_json, quoted("'", PYTHON_ESCAPES, _inside_quotes)]

    def _lists(self, shape: ArrayShape, formula: Formula) -> list[Node]:
        if not shape.unique or shape.longest() in (0, 1):
            return [self._bracketed(self._arrays.items(shape))]
        # Items can be told apart only if each has one spelling.
        ways = [self._json_array(shape, formula)]
        if not (shape.prefix or shape.contains or shape.repeating) and self._schema.types(shape.rest) == {"string"}:
            strings = self._schema.raw_string(shape.rest)
            item = Extra(_inside_quotes(strings), NO_TEXT, language.count(strings, PLENTY, self._work))
            first, separator, quote = map(self._marker, ("~'", "~,~'", "'"))
            items = Members([], [], [], first, separator, quote, [item], least=shape.least, most=shape.longest())
            ways.append(self._bracketed(items))
        return ways


def python_words(schema: Schema, formula: Formula, types: frozenset[str], work: Work) -> Node:
    """Those of `True`, `False` and `None` that are values of the formula, and of these types."""
    if not (wanted := types & {"null", "boolean"}):
        return NO_MATCH
    literals = Grammar(schema.json(formula, wanted), work=work)
    return Words([word for word, usual in PYTHON_WORDS.items() if literals.matches(usual)])


@lru_cache(maxsize=1024)
def _inside_quotes(term: Term) -> Terminal:
    return Terminal(with_escapes(term, PYTHON_ESCAPES))
