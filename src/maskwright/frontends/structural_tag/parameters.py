"""Objects written as tagged parameters, such as `<parameter=city>Paris</parameter>`, in place of JSON.

A string is raw text up to the closing marker. Any other value is JSON.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from maskwright.errors import GrammarError
from maskwright.frontends.schema import ExtraPlan, Formula, ObjectPlan, Schema
from maskwright.frontends.structural_tag.markers import (
    GAP,
    containing,
    first_literal,
    marker_node,
    pieces,
    running_into,
)
from maskwright.grammar import Grammar, language, terms
from maskwright.grammar.nodes import NO_MATCH, PLENTY, Choice, Extra, Members, Node, Sequence, Terminal, Words
from maskwright.grammar.terms import ANY_CHAR, ANY_TEXT, NOTHING, UNBOUNDED, Kind, Term
from maskwright.limits import Limits

OTHER_TYPES = frozenset({"null", "boolean", "number", "array", "object"})
PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}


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

    With `padded`, as in structural tags, blanks may surround a value wherever they cannot be taken for part of it."""

    def __init__(
        self, schema: Schema, style: ParameterStyle, limits: Limits, *, ordered: bool = False, padded: bool = False
    ) -> None:
        self._schema, self._style, self._limits, self._ordered, self._padded = schema, style, limits, ordered, padded
        self._values: dict[Formula, Node] = {}

    def members(self, formula: Formula) -> Node:
        """The objects of a formula."""
        return Choice([self._members(plan) for plan in self._schema.objects(formula)])

    def other(self, formula: Formula, types: frozenset[str]) -> Node:
        """The values of these types, none of them "string", without any markup."""
        node = self._schema.json(formula, None if types == self._schema.types(formula) else types)
        if self._style.python_words and (literal := types & {"null", "boolean"}):
            literals = Grammar(self._schema.json(formula, literal), limits=self._limits)
            return Choice([node, Words([word for word, usual in PYTHON_WORDS.items() if literals.matches(usual)])])
        return node

    def _members(self, plan: ObjectPlan) -> Members:
        stop = first_literal(self._style.after_key)
        for key in plan.keys:
            if (key + stop).index(stop) < len(key):
                raise GrammarError(f"the key {key!r} holds {stop!r}, which ends a key in this style; rename it", "#")
        before = marker_node(self._style.before_key)
        return Members(
            plan.keys,
            [self._value(value) for value in plan.values],
            plan.required,
            first=before,
            separator=before,
            infix=marker_node(self._style.after_key),
            extras=[self._extra(extra, plan.keys, stop) for extra in plan.extras],
            ordered=self._ordered,
            least=plan.least,
            most=plan.most,
        )

    def _extra(self, extra: ExtraPlan, declared: list[str], stop: str) -> Extra:
        key, capacity = _free_keys(stop[0]), PLENTY
        if extra.key is not ANY_TEXT:
            key = terms.meet([extra.key, key])
            if (capacity := language.count(key, PLENTY, self._limits)) < PLENTY:
                capacity -= sum(language.contains(key, name, self._limits) for name in declared)
            if extra.required and capacity < PLENTY:
                raise GrammarError("this schema needs a key that cannot be written as a parameter; declare it", "#")
        return Extra(Terminal(key), self._value(extra.value) if capacity else NO_MATCH, capacity, extra.required)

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
        style = self._style
        listed = term.parts if term.kind is Kind.UNION else (term,)
        if all(part.kind is Kind.TEXT for part in listed):
            texts = ["".join(map(chr, part.numbers)) for part in listed]
            # An enum is particular to its grammar. One whose texts stay clear of the markup needs no token sets.
            if not any(text[0] in "[{" or set(text) & set(style.end.strip()[0] + style.end[0]) for text in texts):
                return self._closed(style.string_label, Words(texts), self._padded and not style.is_labelled)
        return _raw_string(term, style, self._padded)

    def _closed(self, label: str, value: Node, padded: bool) -> Node:
        gap = GAP if padded else ""
        closed = [value, marker_node(gap + self._style.end)]
        return Sequence([marker_node(label + gap), *closed] if label + gap else closed)


@lru_cache(maxsize=16)
def _free_keys(stop: str) -> Term:
    """The keys that a schema does not name are kept to one line, and clear of the markup round them."""
    ranges = [(0, 0x1F), *[(ord(character),) * 2 for character in '<>"' + stop]]
    return terms.repeat(terms.chars(ranges, negated=True), 1)


def _excluding(term: Term, excluded: list[Term]) -> Term:
    """One meet, not one inside another, so that its lengths stay counters which the core can clamp."""
    if term.kind is Kind.MEET:
        inside, least, most = term.numbers
        required, excluded = term.parts[:inside], [*term.parts[inside:], *excluded]
    elif term.kind is Kind.REPEAT and term.parts[0] is ANY_CHAR:
        required, (least, most) = (), term.numbers
    else:
        required, least, most = (term,), 0, UNBOUNDED
    return terms.meet(required, excluded, least, None if most == UNBOUNDED else most)


_QUOTE = terms.text('"')
_ESCAPE = terms.text("\\")
_QUOTED = terms.repeat(terms.union(terms.one_of('"\\', negated=True), terms.concat(_ESCAPE, ANY_CHAR)))
_INSIDE_JSON_STRING = terms.concat(
    terms.one_of("[{"),
    terms.repeat(terms.union(terms.one_of('"', negated=True), terms.concat(_QUOTE, _QUOTED, _QUOTE))),
    _QUOTE,
    _QUOTED,
    terms.optional(_ESCAPE),
)
_NEWLINE = terms.text("\n")


@lru_cache(maxsize=1024)
def _raw_string(term: Term, style: ParameterStyle, padded: bool) -> Node:
    """A raw string with its label and its closing marker."""
    end, label = style.end, marker_node(style.string_label)
    excluded = [containing(terms.markup(end.strip())), *running_into(end, [end])]
    value = _excluding(term, excluded)
    if value is NOTHING:
        return NO_MATCH
    if padded and not style.is_labelled and term is not ANY_TEXT:
        # Readers of these styles drop a newline on each side, so such newlines must not count towards the value.
        bare = _excluding(term, [*excluded, terms.concat(_NEWLINE, ANY_TEXT), terms.concat(ANY_TEXT, _NEWLINE)])
        lines = Sequence([Words(["\n"]), Terminal(value), Words(["\n"])])
        return Sequence([Choice([Terminal(bare), lines]), marker_node(end)])
    if padded or style.is_labelled or "\n" in end:
        return Sequence([label, Terminal(value), marker_node(end)])
    # Where `end` is plain letters, `["a` and then `end` could also be JSON that goes on. It is read as JSON. Where
    # `end` holds a control token, its letters differ from it, and this excludes nothing.
    like_json = terms.concat(_INSIDE_JSON_STRING, terms.text(end))
    return Terminal(terms.meet([terms.concat(value, terms.markup(end))], [like_json]))
