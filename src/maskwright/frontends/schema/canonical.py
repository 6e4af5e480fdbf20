"""The writer of unique items, in which a value has one spelling up to blanks. So distinct texts are distinct values.

Scalars have theirs wherever they stand. An object's depends on the order of its keys, on which the alternatives of an
item, and the items of a tuple, may disagree. So all the shapes that may stand at one place in an item make a *slot*,
and are written together: `orders` gives them one order, and the values at each of their keys make a slot in turn.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from maskwright.frontends.schema import containers, orders
from maskwright.frontends.schema.containers import either
from maskwright.frontends.schema.distinct import UniqueList, UniqueLists, without_contains
from maskwright.frontends.schema.policies import Policies
from maskwright.frontends.schema.punctuation import punctuation
from maskwright.frontends.schema.rosters import Roster
from maskwright.frontends.schema.scalars import scalar_nodes
from maskwright.frontends.schema.shapes import NO_SHAPES, NONE, ArrayShape, Formula, ObjectShape, Shapes
from maskwright.frontends.schema.unique import listed_items
from maskwright.grammar.nodes import Node, Rule, Sequence

_Container = ArrayShape | ObjectShape
_Shape = TypeVar("_Shape", bound=_Container)


class _Slot:
    def __init__(self, depth: int) -> None:
        self.depth = depth
        self.rules: dict[_Container, Rule] = {}
        self.nodes: dict[Shapes, Node] = {}


class CanonicalWriter:
    def __init__(self, policies: Policies) -> None:
        self._policies, self._formulas, self._layout = policies, policies.formulas, policies.layout
        self._pending: list[_Slot] = []
        self._written: dict[tuple[frozenset[_Container], int], dict[_Container, Node]] = {}
        self._scalars: dict[Shapes, list[Node]] = {}
        self._lists = UniqueLists(self._formulas)

    def unique_items(self, shape: ArrayShape, depth: int) -> Node:
        """One item or more, for an array at this depth. The node is of use only after `finish`."""
        return self._distinct_items(_Slot(self._layout.deeper(depth)), depth, shape)

    def finish(self) -> None:
        """A slot is filled only after its parent, when all of its shapes are known."""
        while self._pending:
            slot = self._pending.pop()
            arrays = [shape for shape in slot.rules if isinstance(shape, ArrayShape)]
            objects = [shape for shape in slot.rules if isinstance(shape, ObjectShape)]
            if arrays:
                self._fill(slot, arrays, self._arrays)
            for family in orders.families(objects, self._formulas):
                self._fill(slot, family, self._objects)
        self._lists.settle()

    def _fill(self, slot: _Slot, shapes: list[_Shape], write: Callable[[list[_Shape], int], list[Node]]) -> None:
        """Shapes that have been written together before keep their nodes, which is what ends a recursion."""
        key = frozenset(shapes), slot.depth
        if key not in self._written:
            self._written[key] = dict(zip(shapes, write(shapes, slot.depth), strict=True))
        for shape, node in self._written[key].items():
            slot.rules[shape].body = node

    def _node(self, slot: _Slot, shapes: Shapes) -> Node:
        """Once the slot is filled, the arrays and objects must be some that it has."""
        if shapes not in slot.nodes:
            self._formulas.work.spend(1 + len(shapes.arrays) + len(shapes.objects))
            if shapes not in self._scalars:
                self._scalars[shapes] = scalar_nodes(shapes, self._formulas.work, canonical=True)
            own: list[_Container] = [*shapes.arrays, *shapes.objects]
            if own and not slot.rules:
                self._pending.append(slot)
            rules = [slot.rules.setdefault(shape, Rule()) for shape in own]
            slot.nodes[shapes] = either([*self._scalars[shapes], *rules])
        return slot.nodes[shapes]

    def _value(self, slot: _Slot, formula: Formula) -> Node:
        return self._node(slot, self._policies.shapes(formula))

    def _objects(self, family: list[ObjectShape], depth: int) -> list[Node]:
        marks, work = punctuation(self._layout, depth), self._formulas.work
        rosters = orders.ordered_rosters(family, self._policies)
        is_alone = sum(map(len, rosters)) == 1
        slots: dict[object, _Slot] = defaultdict(partial(_Slot, self._layout.deeper(depth)))

        def inner(key: object, formula: Formula) -> Node:
            # In one roster, each free key is in one region.
            return self._value(slots[formula if key is None and is_alone else key], formula)

        def write(roster: Roster) -> Node:
            members = containers.members(roster, marks, inner, work, ordered=True)
            members.ascending = any(not extra.required for extra in roster.extras)
            return containers.in_braces(members, marks)

        return [either(list(map(write, own))) for own in rosters]

    def _arrays(self, shapes: list[ArrayShape], depth: int) -> list[Node]:
        """Each index has a slot, as far as some tuple goes. The items of a unique array all share one."""
        length = 0 if any(shape.unique for shape in shapes) else max(len(shape.prefix) for shape in shapes)
        slots = [_Slot(self._layout.deeper(depth)) for _ in range(length + 1)]

        def inner(index: object, formula: Formula) -> Node:
            assert isinstance(index, int)
            return self._value(slots[min(index, length)], formula)

        nodes, marks = [], punctuation(self._layout, depth)
        unique_items = partial(self._inner_unique_items, slots[0], depth)
        for shape in shapes:
            if len(shape.prefix) < length and shape.rest is not NONE:
                shape = replace(shape, prefix=tuple(map(shape.item, range(length))))
            nodes.append(containers.array(shape, marks, inner, unique_items, self._policies))
        return nodes

    def _inner_unique_items(self, slot: _Slot, depth: int, shape: ArrayShape) -> Node:
        listed = listed_items(shape, punctuation(self._layout, depth), self._policies, with_constants=False)
        return listed or self._distinct_items(slot, depth, shape)

    def _distinct_items(self, slot: _Slot, depth: int, shape: ArrayShape) -> Node:
        marks = punctuation(self._layout, depth)
        ways = [self._list(slot, way, marks.next_item) for way in without_contains(shape, self._formulas)]
        return Sequence((marks.first_item, either(ways)))

    def _list(self, slot: _Slot, shape: ArrayShape, comma: Node) -> Node:
        assert shape.unique
        most = shape.longest()
        items = list(map(self._policies.shapes, shape.prefix[:most]))
        items.append(self._policies.shapes(shape.rest) if most is None or most > len(items) else NO_SHAPES)

        def repeating() -> Node:
            return containers.items(shape, comma, lambda _, item: self._value(slot, item), self._formulas)

        write = partial(self._node, slot)
        unique = UniqueList(items, max(shape.least, 1), most, comma, write, shape.unique, repeating)
        return self._lists.add(unique)


def is_open(shape: ArrayShape, policies: Policies) -> bool:
    """Whether some object in an array, at any depth, may have a free key. An untyped item may be such an object."""
    found: list[_Container] = [shape]
    seen: set[_Container] = set()
    for container in found:
        if container in seen:
            continue
        seen.add(container)
        if isinstance(container, ArrayShape):
            parts = [*container.prefix, container.rest][: container.longest()]
        else:
            rosters = policies.rosters(container)
            if any(roster.extras for roster in rosters):
                return True
            parts = [value for roster in rosters for value in roster.values]
            parts += [it.values for roster in rosters for _, cases in roster.clauses for case in cases for it in case]
        policies.formulas.work.spend(1 + len(parts) // 4)
        for shapes in map(policies.shapes, parts):
            found += [*shapes.arrays, *shapes.objects]
    return False
