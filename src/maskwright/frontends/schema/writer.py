"""Emits the intermediate form for formulas, in JSON."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from json.encoder import encode_basestring
from math import prod

from maskwright.errors import GrammarError
from maskwright.frontends.schema.numbers import NumberShape, least_of
from maskwright.frontends.schema.numerals import numeral_cost
from maskwright.frontends.schema.places import Place, Unsupported, placed, refusal
from maskwright.frontends.schema.plans import ObjectPlan
from maskwright.frontends.schema.policies import Policies
from maskwright.frontends.schema.punctuation import DEEPEST_INDENT, OPEN_ARRAY, OPEN_OBJECT, punctuation
from maskwright.frontends.schema.scalars import is_writable, scalar_nodes
from maskwright.frontends.schema.shapes import NONE, ArrayShape, Demand, Formula, Shapes
from maskwright.frontends.schema.unique import unique_items
from maskwright.grammar import terms
from maskwright.grammar.nodes import (
    NO_MATCH,
    NO_TEXT,
    Choice,
    Clause,
    Extra,
    Members,
    Node,
    Repeat,
    Rule,
    Sequence,
    Terminal,
)

_MOST_COUNTED_WAYS = 50_000
_ANY_KEY = Terminal(terms.ANY_TEXT, escaped=True)


def _either(nodes: list[Node]) -> Node:
    return nodes[0] if len(nodes) == 1 else Choice(nodes)


class Writer:
    def __init__(self, policies: Policies) -> None:
        self._policies, self._formulas, self._layout = policies, policies.formulas, policies.layout
        depths = self._layout.deeper(DEEPEST_INDENT) + 1
        self._known: list[dict[Formula, Node]] = [{NONE: NO_MATCH} for _ in range(depths)]
        self.unwritten: Place | None = None
        """A negated `uniqueItems` whose arrays were left out."""
        self._ranges: set[NumberShape] = set()
        self._pending: list[tuple[Rule, Shapes, Place, int]] = []

    def write(self, formula: Formula) -> Node:
        """Containers are rules that are filled in from a list, so that no schema is too deep for the stack."""
        root, place = None, formula.place
        try:
            root = self._value(formula, 0)
            while self._pending:
                rule, shapes, place, depth = self._pending.pop()
                nodes = self._scalars(shapes)
                nodes += [self._array(shape, depth) for shape in shapes.arrays]
                for shape in shapes.objects:
                    nodes += [self._object(plan, depth) for plan in self._policies.plans(shape)]
                rule.body = _either(nodes)
        except Unsupported as error:
            raise refusal(place, str(error)) from None
        except GrammarError as error:
            raise placed(error, place) from None
        return root

    def _value(self, formula: Formula, depth: int) -> Node:
        known = self._known[depth]
        node = known.get(formula)
        if node is None:
            shapes = self._policies.shapes(formula)
            if shapes.arrays or shapes.objects:
                node = Rule()
                self._pending.append((node, shapes, formula.place, depth))
            else:
                node = _either(self._scalars(shapes))
            known[formula] = node
        return node

    def _scalars(self, shapes: Shapes) -> list[Node]:
        for number in shapes.numbers:
            if number.values is None and number not in self._ranges:
                self._ranges.add(number)
                self._formulas.work.spend(numeral_cost(number))
        return scalar_nodes(shapes, self._formulas.work)

    def _object(self, plan: ObjectPlan, depth: int) -> Node:
        marks, inner, value = punctuation(self._layout, depth), self._layout.deeper(depth), self._value
        self._formulas.work.spend(2 + len(plan.keys) // 4)
        keys = [encode_basestring(key)[1:-1] for key in plan.keys]
        values = [value(formula, inner) for formula in plan.values]
        if not is_writable("".join(keys)):
            values = [node if is_writable(key) else NO_MATCH for key, node in zip(keys, values, strict=True)]
            keys = [key.encode(errors="backslashreplace").decode() for key in keys]
        extras = []
        for extra in plan.extras:
            key = _ANY_KEY if extra.key is terms.ANY_TEXT else Terminal(extra.key, escaped=True)
            extras.append(Extra(key, value(extra.value, inner), extra.capacity, extra.required))
        members = Members(
            keys,
            values,
            plan.required,
            marks.first_key,
            marks.next_key,
            marks.colon,
            extras,
            self._policies.ordered,
            plan.least,
            plan.most,
        )
        if plan.clauses:
            members.clauses = [self._clause(plan, *clause, inner) for clause in plan.clauses]
        node = Sequence((OPEN_OBJECT, members, marks.close_object))
        if marks.empty_object is None or plan.least or plan.required or any(extra.required for extra in extras):
            return node
        if any(all(any(demand.required for demand in case) for case in cases) for _, cases in plan.clauses):
            return node
        members.least = 1
        return Choice((node, Sequence((OPEN_OBJECT, marks.empty_object))))

    def _clause(self, plan: ObjectPlan, keys: list[int], cases: list[list[Demand]], depth: int) -> Clause:
        self._formulas.work.spend(len(keys) * len(cases) // 4)
        writable = [is_writable(plan.keys[key]) for key in keys]
        return Clause(
            keys,
            [
                [
                    (self._value(it.values if can else NONE, depth), it.required)
                    for it, can in zip(case, writable, strict=True)
                ]
                for case in cases
            ],
        )

    def _array(self, shape: ArrayShape, depth: int) -> Node:
        marks = punctuation(self._layout, depth)
        self._formulas.work.spend(2 + len(shape.prefix))
        most = least_of(shape.most, len(shape.prefix) if shape.rest is NONE else None)
        items: Node | None = None
        ways = prod(2 * (1 + max(wanted.least, wanted.most or 0)) for wanted in shape.contains)
        if shape.contains and ways * max(len(shape.prefix), shape.least, most or 1) > _MOST_COUNTED_WAYS:
            reason = "these counts of items and of contains are too large to enforce together"
            self._formulas.unsupported(shape.contains[0].place, reason, "contains")
            shape = replace(shape, contains=())
        if shape.repeating:  # Valid only because it repeats an item. No writer wants that; see docs/json-schema.md.
            self.unwritten = shape.repeating
            return NO_MATCH
        if most == 0:
            items = NO_MATCH
        elif shape.unique and most != 1:
            try:
                items = unique_items(shape, marks, self._policies)
            except Unsupported as error:
                self._formulas.unsupported(shape.unique, str(error))
        if items is None:
            write = self._counted_items if shape.contains else self._items
            items = Sequence((marks.first_item, write(shape, most, marks.next_item, self._layout.deeper(depth))))
        if shape.least or any(wanted.least for wanted in shape.contains):
            return Sequence((OPEN_ARRAY, items, marks.close_array))
        if marks.empty_array is None:
            return Sequence((OPEN_ARRAY, Choice((items, NO_TEXT)), marks.close_array))
        return Sequence((OPEN_ARRAY, Choice((Sequence((items, marks.close_array)), marks.empty_array))))

    def _items(self, shape: ArrayShape, most: int | None, comma: Node, depth: int) -> Node:
        """One item or more."""
        head = max(len(shape.prefix), 1)
        if most is not None and most < shape.least:
            return NO_MATCH
        tail: Node = NO_TEXT
        if most is None or most > head:
            more = Sequence((comma, self._value(shape.rest, depth)))
            tail = Repeat(more, max(shape.least - head, 0), most and most - head)
        for index in range(min(head, most or head) - 1, 0, -1):
            tail = Sequence((comma, self._value(shape.item(index), depth), tail))
            if index >= shape.least:
                tail = Choice((tail, NO_TEXT))
        return Sequence((self._value(shape.item(0), depth), tail))

    def _counted_items(self, shape: ArrayShape, most: int | None, comma: Node, depth: int) -> Node:
        """One item or more, as an automaton over the index and the matches of each `contains`."""
        last = max(len(shape.prefix), shape.least, most or 1, *(wanted.start for wanted in shape.contains))
        start = (0, (0,) * len(shape.contains))
        rules, states = {start: Rule()}, [start]
        for state in states:
            index, counts = state
            ways: list[Node] = []
            if index >= max(shape.least, 1) and all(
                n >= it.least for n, it in zip(counts, shape.contains, strict=True)
            ):
                ways.append(NO_TEXT)
            for item, after in self._counted_steps(shape, index, counts) if index != most else ():
                target = (min(index + 1, last), after)
                if target not in rules:
                    rules[target] = Rule()
                    states.append(target)
                ways.append(Sequence((comma if index else NO_TEXT, self._value(item, depth), rules[target])))
            rules[state].body = Choice(ways)
        return rules[start]

    def _counted_steps(
        self, shape: ArrayShape, index: int, counts: tuple[int, ...]
    ) -> Iterator[tuple[Formula, tuple[int, ...]]]:
        formulas = self._formulas
        options: list[list[tuple[Formula | None, int]]] = []
        for count, (items, start, least, most, _) in zip(counts, shape.contains, strict=True):
            if index < start or (most is None and count >= least):
                options.append([(None, count)])
            elif most is None:  # An item that matches need not be counted, which saves a negation.
                options.append([(None, count), (items, count + 1)])
            else:
                options.append([(formulas.negation(items), count), *[(items, count + 1)] * (count < most)])
        for choice in product(*options):
            formulas.work.spend(2 + len(choice))
            item = shape.item(index)
            for condition, _ in choice:
                item = formulas.both(item, condition) if condition else item
            yield item, tuple([count for _, count in choice])
