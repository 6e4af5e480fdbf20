"""Rewrites a count of tokens that can begin with itself, which the core does not take.

An occurrence inside another of the same count overlaps no more tokens than that one does. So inside its own item, a
count may be left out.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from maskwright.grammar.nodes import Captured, Choice, Counted, Node, Repeat, Rule, Sequence, Terminal, Tokens, parts_of
from maskwright.grammar.walks import Parts, holders
from maskwright.work import Work


def free_of_left_recursion(counts: Iterable[Counted], foreign: Collection[Node], work: Work) -> None:
    """Changes the items of those counts that may begin with themselves. No foreign node leads back to one."""

    def holders_below(count: Counted, parts: Parts) -> dict[Node, list[Node]]:
        return holders([count], work, lambda node: () if node in foreign else parts(node))

    pending = list(counts)
    while pending:
        count = pending.pop()
        if holders_below(count, _first_parts)[count]:
            copies = _copies_without(count, holders_below(count, parts_of), work)
            count.item = copies[count]
            pending += [copy.body for copy in copies.values() if type(copy.body) is Counted]


def _first_parts(node: Node) -> Collection[Node]:
    """The parts with which a node may begin, and perhaps some more."""
    if not isinstance(node, Sequence):
        return parts_of(node)
    for index, item in enumerate(node.items):
        if isinstance(item, Tokens) or (isinstance(item, Terminal) and not item.term.nullable):
            return node.items[:index]
    return node.items


def _copies_without(count: Counted, callers: dict[Node, list[Node]], work: Work) -> dict[Node, Rule]:
    """A copy of each node that leads back to the count. The count's own copy stands for its item."""
    copies = {node: Rule() for node in holders([count], parts=callers.__getitem__)}
    for node, copy in copies.items():
        parts = [copies.get(part, part) for part in parts_of(node)]
        work.spend(len(parts))
        if isinstance(node, Sequence | Choice):
            copy.body = replace(node, items=parts)
        elif isinstance(node, Repeat | Counted | Captured) and node is not count:
            copy.body = replace(node, item=parts[0])
        else:
            copy.body = parts[0]
    return copies
