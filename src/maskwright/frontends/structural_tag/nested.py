"""Tagged parameters all the way down: styles in which objects and arrays are tags too, not JSON."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from maskwright.frontends.schema import Formula, Roster, Schema
from maskwright.frontends.schema.places import refusal
from maskwright.frontends.structural_tag.arrays import Arrays, ArrayStyle
from maskwright.frontends.structural_tag.literals import SCALAR_TYPES
from maskwright.frontends.structural_tag.markers import GAP, marker_term
from maskwright.frontends.structural_tag.parameters import Parameters, ParameterStyle
from maskwright.grammar import terms
from maskwright.grammar.nodes import Choice, Members, Node, Rule, Sequence, Words
from maskwright.work import Work


@dataclass(frozen=True)
class NestedStyle:
    """`flat` writes the members of every object, and scalars. An item of an array is `before_item` and a value."""

    flat: ParameterStyle
    before_item: str
    object_label: str = ""
    array_label: str = ""
    item_name: str = ""
    """If set, `flat.end` goes on with `</name>`, where the name is this or the key. No grammar can repeat a free key,
    so such a style has only the keys that the schema names."""


class NestedParameters(Parameters):
    def __init__(
        self, schema: Schema, style: NestedStyle, work: Work, *, ordered: bool, relax: bool, most_blanks: int
    ) -> None:
        flat = style.flat
        super().__init__(
            schema, flat, work, ordered=ordered, padded=flat.is_labelled, relax=relax, most_blanks=most_blanks
        )
        self._nested = style
        self._pending: list[tuple[Rule, Formula]] = []
        before = marker_term(style.before_item, most_blanks)
        name = terms.text(f"</{style.item_name}>" if style.item_name else "")
        items = ArrayStyle(before, before, marker_term(flat.string_label), flat.end, name)
        self._arrays = Arrays(schema, items, lambda item: self._named(self._value(item), style.item_name), work)

    def members(self, formula: Formula) -> Node:
        return self._filled(super().members(formula))

    def bare_value(self, formula: Formula, ends: Iterable[str]) -> Node:
        ways = self._bare_ways(formula, self._schema.types(formula) - {"array"}, ends)
        for shape in self._schema.shapes(formula).arrays:
            ways.append(Sequence([self._arrays.items(shape), self._marker(GAP)]))
        return self._filled(Choice(ways))

    def _filled(self, root: Node) -> Node:
        """Values are rules that are filled in from a list, so a schema may refer to itself."""
        while self._pending:
            rule, value = self._pending.pop()
            rule.body = Choice(self._ways(value))
        return root

    def _members(self, roster: Roster) -> Members:
        if not self._nested.item_name:
            return super()._members(roster)
        if any(extra.required for extra in roster.extras):
            raise refusal("#", "this schema needs a key that it does not name, which this style cannot write")
        members = super()._members(replace(roster, extras=[]))
        members.values = [self._named(value, key) for key, value in zip(roster.keys, members.values, strict=True)]
        return members

    def _value(self, formula: Formula) -> Node:
        if formula not in self._values:
            self._values[formula] = rule = Rule()
            self._pending.append((rule, formula))
        return self._values[formula]

    def _ways(self, formula: Formula) -> list[Node]:
        types, style, end = self._schema.types(formula), self._nested, self._marker(GAP + self.style.end)
        ways = [self._string(self._schema.raw_string(formula), self.style)] if "string" in types else []
        if scalars := types & SCALAR_TYPES:
            ways.append(
                self._closed(style.flat.other_label, self.other(formula, scalars), self._padded, style.flat.end)
            )
        if "object" in types:
            ways.append(Sequence([self._marker(style.object_label), Parameters.members(self, formula), end]))
        for shape in self._schema.shapes(formula).arrays:
            ways.append(Sequence([self._marker(style.array_label), self._arrays.items(shape), end]))
        return ways

    def _named(self, value: Node, name: str) -> Node:
        return Sequence([value, Words([f"</{name}>"])]) if self._nested.item_name else value
