"""Lists of distinct items, and the proof that the items which they require cannot run out.

A required item is safe if it has more values than the items before it can take. Where it has not, the list becomes
one alternative for each of its values, in which no earlier item has that value.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal

from maskwright.frontends.schema import algebra, arrays
from maskwright.frontends.schema.examples import short_texts
from maskwright.frontends.schema.formulas import Formulas
from maskwright.frontends.schema.places import Place, Unsupported
from maskwright.frontends.schema.shapes import ANY, ArrayShape, Shapes
from maskwright.frontends.schema.values import constant_shapes
from maskwright.grammar.nodes import NO_MATCH, Choice, Distinct, Node, Rule

_MOST_NEEDED_ITEMS = 2
_NEEDED_WITHIN = 8


def without_contains(shape: ArrayShape, formulas: Formulas) -> list[ArrayShape]:
    """One alternative for each index at which the first needed item may come, which is one of the first few."""
    if not shape.contains:
        return [shape]
    if formulas.may_relax:
        raise Unsupported("uniqueItems beside contains, or a negated items, would narrow where the needed items come")
    has_maximum = any(wanted.most is not None for wanted in shape.contains)
    if has_maximum or sum(wanted.least for wanted in shape.contains) > _MOST_NEEDED_ITEMS:
        raise Unsupported("uniqueItems is not supported beside maxContains, or where contains needs over two items")
    wanted, others = shape.contains[0], replace(shape, contains=shape.contains[1:])
    if not wanted.least:
        return without_contains(others, formulas)
    ways = []
    for misses in range(max(_NEEDED_WITHIN, len(shape.prefix) + 1 - wanted.start)):
        prefix = (*[ANY] * wanted.start, *[formulas.negation(wanted.items)] * misses, wanted.items)
        more = (wanted._replace(start=len(prefix), least=wanted.least - 1),) if wanted.least > 1 else ()
        if way := arrays.intersect(others, ArrayShape(prefix, least=len(prefix), contains=more), formulas):
            ways += without_contains(way, formulas)
    return ways


@dataclass(slots=True, eq=False)
class UniqueList:
    """One item or more."""

    items: list[Shapes]
    """For each index. The last stands for the rest too."""
    least: int
    most: int | None
    comma: Node
    write: Callable[[Shapes], Node]
    place: Place
    repeating: Callable[[], Node]
    """Writes the list as if its items could repeat."""
    rule: Rule = field(default_factory=Rule)
    is_stuck: bool = False
    """Whether a required array or object could be used up, though the list may have some value."""

    def item(self, index: int) -> Shapes:
        return self.items[min(index, len(self.items) - 1)]


class UniqueLists:
    def __init__(self, formulas: Formulas) -> None:
        self._formulas = formulas
        self._waiting: list[UniqueList] = []
        self._found: dict[Node, list[str]] = {}

    def add(self, unique: UniqueList) -> Node:
        for shapes in unique.items:
            unique.write(shapes)
        if unique.least > 1:
            self._waiting.append(unique)
        else:
            unique.rule.body = _distinct(unique, [])
        return unique.rule

    def settle(self) -> None:
        """Gives the waiting lists their bodies. Their items must have theirs.

        Items may hold such lists, which match nothing until they are settled. So a list is tried again for as long as
        others make progress, and one that is left at the end has no value."""
        while self._waiting:
            tried, self._waiting = self._waiting, []
            left = [unique for unique in reversed(tried) if not self._try(unique)]
            if len(left) == len(tried):
                stuck = next((unique for unique in left if unique.is_stuck), None)
                if stuck is None:
                    return
                reason = "uniqueItems is not supported where earlier items could use up a required array or object"
                self._formulas.unsupported(stuck.place, reason)
                stuck.rule.body = stuck.repeating()
                left.remove(stuck)
            self._waiting += reversed(left)

    def _try(self, unique: UniqueList) -> bool:
        spares: list[list[str]] = [[] for _ in unique.items]
        unique.is_stuck = False
        if unique.most is not None and unique.most < unique.least:
            return True
        rest = len(unique.items) - 1
        indexes = list(range(1, min(unique.least, rest)))
        if unique.least > rest:  # What is enough for the last required index of the rest is enough for all.
            indexes.append(unique.least - 1)
        for index in indexes:
            texts = spares[min(index, rest)] = self._texts(unique.write(unique.item(index)), index + 1)
            if len(texts) <= index and len(texts) <= self._takers(unique, index, texts):
                return self._mend(unique, index, texts)
        unique.rule.body = _distinct(unique, spares)
        return True

    def _texts(self, item: Node, count: int) -> list[str]:
        if len(self._found.get(item, ())) < count:
            self._found[item] = short_texts(item, count, self._formulas.work)
        return self._found[item][:count]

    def _takers(self, unique: UniqueList, index: int, texts: list[str]) -> int:
        """How many of the items before an index might be one of these."""
        values = _values(texts, unique.place)
        before = unique.items[: min(index, len(unique.items) - 1)]
        self._formulas.work.spend(len(before) * (1 + len(texts) // 8))
        might = [bool(algebra.intersect(item, values, self._formulas).types()) for item in before]
        return sum(might) + index - len(before)

    def _mend(self, unique: UniqueList, index: int, texts: list[str]) -> bool:
        """For a required item that could run out, all of whose texts so far are these."""
        item = unique.item(index)
        # Among more items than there are texts, the rest alone takes them all.
        earlier = [unique.item(at) for at in range(min(index, len(unique.items) + len(texts)))]
        if item.arrays or item.objects:
            unique.is_stuck = earlier.count(item) < len(texts)
            return False
        values = _values(texts, unique.place)
        sure_takers = 0
        for other, number in Counter(earlier).items():
            if other is item or not algebra.subtract(other, values, self._formulas).types():
                sure_takers += number
        ways = []
        for text in texts if sure_takers < len(texts) else ():
            self._formulas.work.spend(4 + index)
            value = _values([text], unique.place)
            before = [algebra.subtract(other, value, self._formulas) for other in earlier]
            after = unique.items[index + 1 :] or unique.items[-1:]
            ways.append(self.add(replace(unique, items=[*before, value, *after], rule=Rule())))
        unique.rule.body = Choice(ways) if ways else NO_MATCH
        return True


def _distinct(unique: UniqueList, spares: list[list[str]]) -> Distinct:
    *prefix, rest = map(unique.write, unique.items)
    return Distinct(prefix, rest, unique.comma, unique.least, unique.most, spares)


def _values(texts: list[str], place: Place) -> Shapes:
    return constant_shapes([json.loads(text, parse_float=Decimal) for text in texts], place)
