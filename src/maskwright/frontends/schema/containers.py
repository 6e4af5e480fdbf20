"""The nodes of objects and arrays. Whoever calls says how the values inside them are written."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from json.encoder import encode_basestring
from math import prod

from maskwright.frontends.schema.formulas import Formulas
from maskwright.frontends.schema.places import Unsupported
from maskwright.frontends.schema.policies import Policies
from maskwright.frontends.schema.punctuation import OPEN_ARRAY, OPEN_OBJECT, Punctuation
from maskwright.frontends.schema.rosters import Roster
from maskwright.frontends.schema.scalars import is_writable
from maskwright.frontends.schema.shapes import NONE, ArrayShape, Demand, Formula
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
from maskwright.work import Work

Inner = Callable[[str | int | None, Formula], Node]
"""Writes the values of a formula that stand at a declared key, at an index, or at a free key."""

_MOST_COUNTED_WAYS = 50_000
_ANY_KEY = Terminal(terms.ANY_TEXT, escaped=True)


def either(nodes: list[Node]) -> Node:
    return nodes[0] if len(nodes) == 1 else Choice(nodes)


def members(roster: Roster, marks: Punctuation, inner: Inner, work: Work, *, ordered: bool) -> Members:
    work.spend(2 + len(roster.keys) // 4)
    keys, values = roster.keys, []
    for index, key in enumerate(keys):
        values.append(inner(key, roster.values[index]))
    letters = "".join(keys)
    are_as_written = letters.isprintable() and '"' not in letters and "\\" not in letters
    if not are_as_written:
        keys, values = _escaped(keys, values)
    extras = []
    for extra in roster.extras:
        free = _ANY_KEY if extra.key is terms.ANY_TEXT else Terminal(extra.key, escaped=True)
        extras.append(Extra(free, inner(None, extra.value), extra.capacity, extra.required))
    first, separator, infix = marks.first_key, marks.next_key, marks.colon
    node = Members(keys, values, roster.required, first, separator, infix, extras, ordered, roster.least, roster.most)
    if roster.clauses:
        node.clauses = list(_clauses(roster, inner, work))
    return node


def _escaped(keys: list[str], values: list[Node]) -> tuple[list[str], list[Node]]:
    """A key that no reply can hold stays, without a value."""
    written = [encode_basestring(key)[1:-1].encode(errors="backslashreplace").decode() for key in keys]
    return written, [node if is_writable(key) else NO_MATCH for key, node in zip(keys, values, strict=True)]


def _clauses(roster: Roster, inner: Inner, work: Work) -> Iterator[Clause]:
    def demanded(index: int, demand: Demand) -> tuple[Node, bool]:
        key = roster.keys[index]
        return inner(key, demand.values if is_writable(key) else NONE), demand.required

    for indexes, cases in roster.clauses:
        work.spend(len(indexes) * len(cases) // 4)
        yield Clause(indexes, [list(map(demanded, indexes, case)) for case in cases])


def in_braces(inside: Members, marks: Punctuation) -> Node:
    node = Sequence((OPEN_OBJECT, inside, marks.close_object))
    if marks.empty_object is None or not _may_be_empty(inside):
        return node
    inside.least = 1
    return Choice((node, Sequence((OPEN_OBJECT, marks.empty_object))))


def _may_be_empty(inside: Members) -> bool:
    if inside.least or inside.required or any(extra.required for extra in inside.extras):
        return False
    return all(any(not any(required for _, required in case) for case in clause.cases) for clause in inside.clauses)


def array(
    shape: ArrayShape, marks: Punctuation, inner: Inner, unique_items: Callable[[ArrayShape], Node], policies: Policies
) -> Node:
    """`unique_items` writes one item or more, with the blanks before the first, or raises `Unsupported`."""
    formulas, most = policies.formulas, shape.longest()
    formulas.work.spend(2 + len(shape.prefix))
    if shape.contains and _counted_ways(shape) > _MOST_COUNTED_WAYS:
        reason = "these counts of items and of contains are too large to enforce together"
        formulas.unsupported(shape.contains[0].place, reason, "contains")
        shape = replace(shape, contains=())
    if shape.repeating:  # Valid only because it repeats an item. No writer wants that; see docs/json-schema.md.
        policies.unwritten = shape.repeating
        return NO_MATCH
    if most == 0:
        return _in_brackets(NO_MATCH, shape, marks)
    if shape.unique and most != 1:
        try:
            return _in_brackets(unique_items(shape), shape, marks)
        except Unsupported as error:
            formulas.unsupported(shape.unique, str(error))
    listed = items(shape, marks.next_item, inner, formulas)
    return _in_brackets(Sequence((marks.first_item, listed)), shape, marks)


def _counted_ways(shape: ArrayShape) -> int:
    counts = prod(2 * (1 + max(wanted.least, wanted.most or 0)) for wanted in shape.contains)
    return counts * max(len(shape.prefix), shape.least, shape.longest() or 1)


def _in_brackets(items: Node, shape: ArrayShape, marks: Punctuation) -> Node:
    if shape.least or (shape.contains and any(wanted.least for wanted in shape.contains)):
        return Sequence((OPEN_ARRAY, items, marks.close_array))
    if marks.empty_array is None:
        return Sequence((OPEN_ARRAY, Choice((items, NO_TEXT)), marks.close_array))
    return Sequence((OPEN_ARRAY, Choice((Sequence((items, marks.close_array)), marks.empty_array))))


def items(shape: ArrayShape, comma: Node, inner: Inner, formulas: Formulas) -> Node:
    """One item or more, whether or not they are unique."""
    if shape.contains:
        return _counted_items(shape, comma, inner, formulas)
    head, most = len(shape.prefix) or 1, shape.longest()
    if most is not None and most < shape.least:
        return NO_MATCH
    tail: Node = NO_TEXT
    if most is None or most > head:
        more = Sequence((comma, inner(head, shape.rest)))
        tail = Repeat(more, shape.least - head if shape.least > head else 0, most and most - head)
    if head > 1:
        for index in range(min(head, most or head) - 1, 0, -1):
            tail = Sequence((comma, inner(index, shape.item(index)), tail))
            if index >= shape.least:
                tail = Choice((tail, NO_TEXT))
    return Sequence((inner(0, shape.item(0)), tail))


def _counted_items(shape: ArrayShape, comma: Node, inner: Inner, formulas: Formulas) -> Node:
    """An automaton over the index and the matches of each `contains`."""
    most = shape.longest()
    last = max(len(shape.prefix), shape.least, most or 1, *(wanted.start for wanted in shape.contains))
    start = (0, (0,) * len(shape.contains))
    rules, states = {start: Rule()}, [start]
    for state in states:
        index, counts = state
        has_enough = all(count >= wanted.least for count, wanted in zip(counts, shape.contains, strict=True))
        ways: list[Node] = [NO_TEXT] if has_enough and index >= max(shape.least, 1) else []
        for item, after in _counted_steps(shape, index, counts, formulas) if index != most else ():
            target = (min(index + 1, last), after)
            if target not in rules:
                rules[target] = Rule()
                states.append(target)
            ways.append(Sequence((comma if index else NO_TEXT, inner(index, item), rules[target])))
        rules[state].body = Choice(ways)
    return rules[start]


def _counted_steps(
    shape: ArrayShape, index: int, counts: tuple[int, ...], formulas: Formulas
) -> Iterator[tuple[Formula, tuple[int, ...]]]:
    options: list[list[tuple[Formula | None, int]]] = []
    for count, (matching, start, least, most, _) in zip(counts, shape.contains, strict=True):
        if index < start or (most is None and count >= least):
            options.append([(None, count)])
        elif most is None:  # An item that matches need not be counted, which saves a negation.
            options.append([(None, count), (matching, count + 1)])
        else:
            options.append([(formulas.negation(matching), count), *[(matching, count + 1)] * (count < most)])
    for choice in product(*options):
        formulas.work.spend(2 + len(choice))
        item = shape.item(index)
        for condition, _ in choice:
            item = formulas.both(item, condition) if condition else item
        yield item, tuple([count for _, count in choice])
