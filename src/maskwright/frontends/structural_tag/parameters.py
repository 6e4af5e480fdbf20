"""Objects written as tagged parameters, such as `<parameter=city>Paris</parameter>`, in place of JSON.

A string is raw text up to the closing marker. Any other value is JSON.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

from maskwright.errors import GrammarError
from maskwright.frontends.schema import Formula, FreeKeys, Roster, Schema
from maskwright.frontends.schema.punctuation import MOST_BLANKS
from maskwright.frontends.structural_tag.markers import GAP, first_literal, marker_node, pieces
from maskwright.frontends.structural_tag.raw_text import (
    INSIDE_JSON_STRING,
    ending_at,
    listed_texts,
    may_hold,
    narrowed,
    without,
)
from maskwright.grammar import Grammar, Relaxed, language, terms
from maskwright.grammar.nodes import NO_MATCH, PLENTY, Choice, Extra, Members, Node, Sequence, Terminal, Words
from maskwright.grammar.terms import ANY_TEXT, Term
from maskwright.work import Work

SCALAR_TYPES = frozenset({"null", "boolean", "number"})
OTHER_TYPES = SCALAR_TYPES | {"array", "object"}
PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}

_NOT_IN_KEYS = "".join(map(chr, range(0x20))) + '<>"'
_NEWLINE = Terminal(terms.text("\n"))
_NEWLINE_OUTSIDE = terms.union(terms.concat(_NEWLINE.term, ANY_TEXT), terms.concat(ANY_TEXT, _NEWLINE.term))


@dataclass(frozen=True)
class ParameterStyle:
    """One parameter is `before_key`, the key, `after_key`, a label, the value, and `end`. All but `end` are markers.

    `string_label` comes before a raw string and `other_label` before JSON; `$type` in it is the value's JSON type.
    Without labels, only the schema tells a value's type."""

    before_key: str
    after_key: str
    end: str
    string_label: str = ""
    other_label: str = ""
    python_words: bool = False
    """Whether a whole value may be `True`, `False` or `None`."""

    def __post_init__(self) -> None:
        if not first_literal(self.before_key) or not isinstance(next(iter(pieces(self.after_key)), None), str):
            raise ValueError("before_key must hold some text, and after_key must start with some")
        if not self.end.strip() or pieces(self.end) != [self.end]:
            raise ValueError("end must be plain text, and more than blanks")
        if self.is_labelled and (self.string_label.startswith(self.other_label) or not self.string_label):
            raise ValueError("give two labels that differ, or none")

    @property
    def is_labelled(self) -> bool:
        return bool(self.string_label or self.other_label)


class Parameters:
    """Writes the formulas of one schema in one style.

    With `padded`, as in structural tags, blanks may surround a value wherever they cannot be taken for part of it.
    `sealed` says that `style.end` will hold a control token, so that no text can be taken for it. With `relax`, a key
    that the style cannot write is forbidden and listed in `relaxed`; otherwise it refuses the schema.
    `most_blanks` is the longest gap in the markup."""

    def __init__(
        self,
        schema: Schema,
        style: ParameterStyle,
        work: Work,
        *,
        ordered: bool = False,
        padded: bool = False,
        sealed: bool = False,
        relax: bool = False,
        most_blanks: int = MOST_BLANKS,
    ) -> None:
        self._schema, self._style, self._work = schema, style, work
        self._ordered, self._padded, self._sealed, self._relax = ordered, padded, sealed, relax
        self._most_blanks = most_blanks
        self.relaxed: dict[str, Relaxed] = {}
        self._values: dict[Formula, Node] = {}

    def members(self, formula: Formula) -> Node:
        """The objects of a formula."""
        return Choice([self._members(roster) for roster in self._schema.objects(formula)])

    def bare_value(self, formula: Formula, ends: Iterable[str]) -> Node:
        """The values of a formula that allows no object, without markup. A string holds none of the `ends`."""
        return Choice(self._bare_ways(formula, self._schema.types(formula), ends))

    def other(self, formula: Formula, types: frozenset[str]) -> Node:
        """The values of these types, none of them "string", without any markup."""
        node = self._schema.json(formula, None if types == self._schema.types(formula) else types)
        if self._style.python_words and (literal := types & {"null", "boolean"}):
            literals = Grammar(self._schema.json(formula, literal), work=self._work)
            return Choice([node, Words([word for word, usual in PYTHON_WORDS.items() if literals.matches(usual)])])
        return node

    def _marker(self, marker: str) -> Node:
        return marker_node(marker, self._most_blanks)

    def _bare_ways(self, formula: Formula, types: frozenset[str], ends: Iterable[str]) -> list[Node]:
        ways = [self.other(formula, types & OTHER_TYPES)] if types & OTHER_TYPES else []
        if "string" in types:
            term = self._schema.raw_string(formula)
            for end in (self._style.end, *ends):
                self._work.spend(len(term.parts) + len(end))
                term = without(term, end)
            ways.append(Terminal(term))
        return ways

    def _members(self, roster: Roster) -> Members:
        stop = first_literal(self._style.after_key)
        for key in roster.keys:
            if (key + stop).index(stop) < len(key):
                reason = f"the key {key!r} cannot be written: it holds {stop!r}, which ends a key in this style"
                if not self._relax:
                    raise GrammarError(f"{reason}; rename it", "#")
                self.relaxed[key] = Relaxed("#", "properties", reason)
        before, members = self._marker(self._style.before_key), zip(roster.keys, roster.values, strict=True)
        return Members(
            roster.keys,
            [NO_MATCH if key in self.relaxed else self._value(value) for key, value in members],
            roster.required,
            first=before,
            separator=before,
            infix=self._marker(self._style.after_key),
            extras=[raw_extra(extra, roster.keys, stop[0], self._value, self._work) for extra in roster.extras],
            ordered=self._ordered,
            least=roster.least,
            most=roster.most,
        )

    def _value(self, formula: Formula) -> Node:
        if formula not in self._values:
            types, style = self._schema.types(formula), self._style
            ways = [self._string(self._schema.raw_string(formula))] if "string" in types else []
            others = types & OTHER_TYPES
            groups = [frozenset({name}) for name in sorted(others)] if "$type" in style.other_label else [others]
            for group in filter(None, groups):
                label = style.other_label.replace("$type", min(group))
                ways.append(self._closed(label, self.other(formula, group), self._padded))
            self._values[formula] = ways[0] if len(ways) == 1 else Choice(ways)
        return self._values[formula]

    def _string(self, term: Term) -> Node:
        style, texts = self._style, listed_texts(term)
        initials = {style.end[0], style.end.strip()[0]}
        # An enum is particular to its grammar. One whose texts stay clear of the markup needs no token sets.
        if texts is not None and not any(text[0] in "[{" or initials & set(text) for text in texts):
            return self._closed(style.string_label, Words(texts), self._padded and not style.is_labelled)
        return _raw_string(term, style, self._padded, self._sealed)

    def _closed(self, label: str, value: Node, padded: bool) -> Node:
        gap = GAP if padded else ""
        closed = [value, self._marker(gap + self._style.end)]
        return Sequence([self._marker(label + gap), *closed] if label + gap else closed)


def raw_extra(extra: FreeKeys, declared: list[str], stops: str, write: Callable[[Formula], Node], work: Work) -> Extra:
    """The keys that a schema does not name are kept to one line, and clear of markup and of the characters `stops`."""
    key, capacity, banned = extra.key, extra.capacity, _NOT_IN_KEYS + stops
    if key is ANY_TEXT:
        key = _free_keys(banned)
    elif may_hold(key, banned):
        key = narrowed(key, [_free_keys(banned)])
        if (capacity := language.count(key, PLENTY, work)) < PLENTY:
            capacity -= sum(language.contains(key, name, work) for name in declared)
        if extra.required and capacity < PLENTY:
            raise GrammarError("this schema needs a key that cannot be written in this style; declare it", "#")
    return Extra(Terminal(key), write(extra.value) if capacity else NO_MATCH, capacity, extra.required)


@lru_cache(maxsize=16)
def _free_keys(banned: str) -> Term:
    return terms.repeat(terms.one_of(banned, negated=True), 1)


@lru_cache(maxsize=1024)
def _raw_string(term: Term, style: ParameterStyle, padded: bool, sealed: bool) -> Node:
    """A raw string with its label and its closing marker."""
    value, end = term if sealed else ending_at(term, style.end), marker_node(style.end)
    if style.is_labelled:
        return Sequence([marker_node(style.string_label), Terminal(value), end])
    if padded and term is not ANY_TEXT:
        # Readers of these styles drop a newline on each side, so such newlines must not count towards the value.
        bare = narrowed(value, excluded=[_NEWLINE_OUTSIDE]) if may_hold(value, "\n") else value
        return Sequence([Choice([Terminal(bare), Sequence([_NEWLINE, Terminal(value), _NEWLINE])]), end])
    if not (padded or sealed or "\n" in style.end) and may_hold(value, '"'):
        # `["a` and then the marker could also be JSON that goes on, and is read so.
        value = narrowed(value, excluded=[INSIDE_JSON_STRING])
    return Sequence([Terminal(value), end])
