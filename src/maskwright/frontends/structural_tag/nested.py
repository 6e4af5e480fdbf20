"""Tagged parameters all the way down: styles in which objects and arrays are tags too, not JSON."""

from __future__ import annotations

from dataclasses import dataclass, replace

from maskwright.frontends.schema import Formula, ObjectPlan, Schema
from maskwright.frontends.schema.places import refusal
from maskwright.frontends.schema.shapes import ArrayShape
from maskwright.frontends.structural_tag.markers import GAP, marker_node
from maskwright.frontends.structural_tag.parameters import Parameters, ParameterStyle
from maskwright.grammar.nodes import NO_TEXT, Choice, Members, Node, Repeat, Rule, Sequence, Words
from maskwright.work import Work

_SCALARS = frozenset({"null", "boolean", "number"})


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
    def __init__(self, schema: Schema, style: NestedStyle, work: Work, *, ordered: bool) -> None:
        super().__init__(schema, style.flat, work, ordered=ordered, padded=style.flat.is_labelled)
        self._nested = style
        self._pending: list[tuple[Rule, Formula]] = []

    def members(self, formula: Formula) -> Node:
        """Values are rules that are filled in from a list, so a schema may refer to itself."""
        root = super().members(formula)
        while self._pending:
            rule, value = self._pending.pop()
            rule.body = Choice(self._ways(value))
        return root

    def _members(self, plan: ObjectPlan) -> Members:
        if not self._nested.item_name:
            return super()._members(plan)
        if any(extra.required for extra in plan.extras):
            raise refusal("#", "this schema needs a key that it does not name, which this style cannot write")
        members = super()._members(replace(plan, extras=[]))
        members.values = [self._named(value, key) for key, value in zip(plan.keys, members.values, strict=True)]
        return members

    def _value(self, formula: Formula) -> Node:
        if formula not in self._values:
            self._values[formula] = rule = Rule()
            self._pending.append((rule, formula))
        return self._values[formula]

    def _ways(self, formula: Formula) -> list[Node]:
        types, style, end = self._schema.types(formula), self._nested, marker_node(GAP + self._style.end)
        ways = [self._string(self._schema.raw_string(formula))] if "string" in types else []
        if scalars := types & _SCALARS:
            ways.append(self._closed(self._style.other_label, self.other(formula, scalars), self._padded))
        if "object" in types:
            ways.append(Sequence([marker_node(style.object_label), Parameters.members(self, formula), end]))
        for shape in formula.shapes.arrays if formula.shapes else ():
            ways.append(Sequence([marker_node(style.array_label), self._items(shape, formula), end]))
        return ways

    def _items(self, shape: ArrayShape, formula: Formula) -> Node:
        if shape.contains or shape.unique or shape.repeating:
            raise refusal(formula.place, "contains and uniqueItems are not supported in this style; remove them")
        if shape.most is not None and shape.most < shape.least:
            return Choice([])
        prefix = shape.prefix[: shape.most]
        more = None if shape.most is None else shape.most - len(prefix)
        items: Node = Repeat(self._item(shape.rest), max(shape.least - len(prefix), 0), more)
        for index in reversed(range(len(prefix))):
            items = Sequence([self._item(prefix[index]), items])
            if index >= shape.least:
                items = Choice([items, NO_TEXT])
        return items

    def _item(self, formula: Formula) -> Node:
        value, style = self._value(formula), self._nested
        return Sequence([marker_node(style.before_item), self._named(value, style.item_name)])

    def _named(self, value: Node, name: str) -> Node:
        return Sequence([value, Words([f"</{name}>"])]) if self._nested.item_name else value
