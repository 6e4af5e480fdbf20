"""Objects written as tagged parameters, such as `<parameter=city>Paris</parameter>`, in place of JSON.

A string is raw text up to the closing marker. Any other value is JSON.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

from maskwright.errors import GrammarError
from maskwright.frontends.schema import Formula, FreeKeys, Roster, Schema
from maskwright.frontends.schema.punctuation import MOST_BLANKS
from maskwright.frontends.structural_tag.literals import SCALAR_TYPES, PythonValues, python_words
from maskwright.frontends.structural_tag.markers import GAP, escape, first_literal, literal_node, marker_node, pieces
from maskwright.frontends.structural_tag.raw_text import (
    INSIDE_JSON_STRING,
    ending_at,
    listed_texts,
    may_hold,
    narrowed,
    without,
)
from maskwright.grammar import Relaxed, language, terms
from maskwright.grammar.nodes import NO_MATCH, PLENTY, Choice, Extra, Members, Node, Sequence, Terminal, Words
from maskwright.grammar.terms import ANY_TEXT, Term
from maskwright.work import Work

OTHER_TYPES = SCALAR_TYPES | {"array", "object"}
KEY = "$key"

CLOSERS = ")]}</`,;"
"""What the markup after the last key may start with, and so no key that stands in the same place."""

_NOT_IN_KEYS = "".join(map(chr, range(0x20))) + '<>"'
_NEWLINE = Terminal(terms.text("\n"))
_NEWLINE_OUTSIDE = terms.union(terms.concat(_NEWLINE.term, ANY_TEXT), terms.concat(ANY_TEXT, _NEWLINE.term))


@dataclass(frozen=True)
class ParameterStyle:
    """One parameter is `before_key`, the key, `after_key`, a label, the value, and `end`. All but `end` are markers.

    `string_label` comes before a raw string and `other_label` before JSON; `$type` in it is the value's JSON type.
    Without labels, only the schema tells a value's type. `$key` in `end` repeats the key. No grammar can repeat a free
    key, so such a style has only the keys that the schema names."""

    before_key: str
    after_key: str
    end: str
    string_label: str = ""
    other_label: str = ""
    python_words: bool = False
    """Whether a whole value may be `True`, `False` or `None`."""
    python_values: bool = False
    """Whether any value but a string may be a Python literal."""
    separator: str = ""
    """What comes between two parameters, before `before_key`."""
    type_labels: tuple[tuple[str, str], ...] = ()
    """Pairs of a JSON type and a label that its values have in place of `other_label`."""
    wrapping: tuple[str, str] | None = None
    """Two plain texts between which a string may stand, as `<![CDATA[` and `]]>`. It can then hold `end`."""

    def __post_init__(self) -> None:
        if not first_literal(self.separator + self.before_key) or not isinstance(
            next(iter(pieces(self.after_key)), None), str
        ):
            raise ValueError("before_key must hold some text, and after_key must start with some")
        if not self.end.strip() or pieces(self.end) != [self.end]:
            raise ValueError("end must be plain text, and more than blanks")
        if self.is_labelled and (self.string_label.startswith(self.other_label) or not self.string_label):
            raise ValueError("give two labels that differ, or none")

    @property
    def is_labelled(self) -> bool:
        return bool(self.string_label or self.other_label)

    def labels(self, kind: str) -> tuple[str, ...]:
        """Those that a value of this JSON type, other than "string", may have."""
        own = tuple(label for labelled, label in self.type_labels if labelled == kind)
        return own or (self.other_label.replace("$type", kind),)

    def at(self, key: str) -> ParameterStyle:
        """The style of the parameter with this key."""
        return replace(self, end=self.end.replace(KEY, key)) if KEY in self.end else self


class Keys:
    """Judges whether the keys that a schema names can be written bare, and be read back.

    With `relax`, one that cannot is listed in `relaxed`. Otherwise it refuses the schema."""

    def __init__(self, *, relax: bool) -> None:
        self._relax = relax
        self.relaxed: dict[str, Relaxed] = {}

    def can_write(self, key: str, stop: str, *, exposed: bool = False, repeated: bool = False) -> bool:
        """`stop` ends a key. `exposed`: no text of its own comes before one. `repeated`: a marker holds it."""
        if (key + stop).index(stop) < len(key):
            fault = f"it holds {stop!r}, which ends a key in this style"
        elif exposed and (not key or key != key.strip() or key[0] in CLOSERS):
            fault = "it would be read as the markup round it"
        elif repeated and pieces(key) != [key]:
            fault = "this style repeats it in a marker"
        else:
            return True
        reason = f"the key {key!r} cannot be written: {fault}"
        if not self._relax:
            raise GrammarError(f"{reason}; rename it", "#")
        self.relaxed[key] = Relaxed("#", "properties", reason)
        return False


class Parameters:
    """Writes the formulas of one schema in one style.

    With `padded`, as in structural tags, blanks may surround a value wherever they cannot be taken for part of it.
    `sealed` says that `style.end` will hold a control token, so that no text can be taken for it. With `relax`, a key
    that the style cannot write is forbidden and listed in `keys.relaxed`; otherwise it refuses the schema.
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
        self._schema, self.style, self._work = schema, style, work
        self._ordered, self._padded, self._sealed = ordered, padded, sealed
        self._most_blanks = most_blanks
        self.keys = Keys(relax=relax)
        self._values: dict[Formula, Node] = {}
        self._python = PythonValues(schema, work, ordered=ordered, most_blanks=most_blanks)

    def members(self, formula: Formula) -> Node:
        """The objects of a formula."""
        return Choice([self._members(roster) for roster in self._schema.objects(formula)])

    def bare_value(self, formula: Formula, ends: Iterable[str]) -> Node:
        """The values of a formula that allows no object, without markup. A string holds none of the `ends`."""
        return Choice(self._bare_ways(formula, self._schema.types(formula), ends))

    def other(self, formula: Formula, types: frozenset[str]) -> Node:
        """The values of these types, none of them "string", without any markup."""
        if self.style.python_values:
            return self._python.write(formula, types)
        node = self._schema.json(formula, None if types == self._schema.types(formula) else types)
        if self.style.python_words and types & {"null", "boolean"}:
            return Choice([node, python_words(self._schema, formula, types, self._work)])
        return node

    def _marker(self, marker: str) -> Node:
        return marker_node(marker, self._most_blanks)

    def _bare_ways(self, formula: Formula, types: frozenset[str], ends: Iterable[str]) -> list[Node]:
        ways = [self.other(formula, types & OTHER_TYPES)] if types & OTHER_TYPES else []
        if "string" in types:
            term = self._schema.raw_string(formula)
            for end in (self.style.end, *ends):
                self._work.spend(len(term.parts) + len(end))
                term = without(term, end)
            ways.append(Terminal(term))
        return ways

    def _members(self, roster: Roster) -> Members:
        style, stop, repeated = self.style, first_literal(self.style.after_key), KEY in self.style.end
        exposed = repeated or not first_literal(style.before_key).strip()
        if repeated and any(extra.required for extra in roster.extras):
            raise GrammarError("this schema needs a key that it does not name, which this style cannot write", "#")

        def value(key: str, formula: Formula) -> Node:
            if not self.keys.can_write(key, stop, exposed=exposed, repeated=repeated):
                return NO_MATCH
            return self._written(formula, style.at(key)) if repeated else self._value(formula)

        stops, free_keys = stop[0] + (CLOSERS + " ") * exposed, () if repeated else roster.extras
        return Members(
            roster.keys,
            list(map(value, roster.keys, roster.values)),
            roster.required,
            first=self._marker(style.before_key),
            separator=self._marker(style.separator + style.before_key),
            infix=self._marker(style.after_key),
            extras=[raw_extra(extra, roster.keys, stops, self._value, self._work) for extra in free_keys],
            ordered=self._ordered,
            least=roster.least,
            most=roster.most,
        )

    def _value(self, formula: Formula) -> Node:
        if formula not in self._values:
            self._values[formula] = self._written(formula, self.style)
        return self._values[formula]

    def _written(self, formula: Formula, style: ParameterStyle) -> Node:
        types = self._schema.types(formula)
        ways = self._strings(self._schema.raw_string(formula), style) if "string" in types else []
        groups: dict[str, frozenset[str]] = {}
        for kind in sorted(types & OTHER_TYPES):
            for label in style.labels(kind):
                groups[label] = groups.get(label, frozenset()) | {kind}
        for label, group in groups.items():
            ways.append(self._closed(label, self.other(formula, group), self._padded, style.end))
        return ways[0] if len(ways) == 1 else Choice(ways)

    def _strings(self, term: Term, style: ParameterStyle) -> list[Node]:
        if style.wrapping is None:
            return [self._string(term, style)]
        begin, end = style.wrapping
        bare = narrowed(term, excluded=[terms.concat(terms.text(begin), ANY_TEXT)])
        wrapped = [self._marker(style.string_label + escape(begin)), Terminal(ending_at(term, end))]
        return [
            _raw_string(bare, style, self._padded, self._sealed),
            Sequence([*wrapped, literal_node(end + style.end)]),
        ]

    def _string(self, term: Term, style: ParameterStyle) -> Node:
        texts = listed_texts(term)
        initials = {style.end[0], style.end.strip()[0]}
        # An enum is particular to its grammar. One whose texts stay clear of the markup needs no token sets.
        if texts is not None and not any(text[0] in "[{" or initials & set(text) for text in texts):
            return self._closed(style.string_label, Words(texts), self._padded and not style.is_labelled, style.end)
        return _raw_string(term, style, self._padded, self._sealed)

    def _closed(self, label: str, value: Node, padded: bool, end: str) -> Node:
        gap = GAP if padded else ""
        closed = [value, self._marker(gap + end)]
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
    if not (padded or sealed or style.python_values or "\n" in style.end) and may_hold(value, '"'):
        # `["a` and then the marker could also be JSON that goes on, and is read so.
        value = narrowed(value, excluded=[INSIDE_JSON_STRING])
    return Sequence([Terminal(value), end])
