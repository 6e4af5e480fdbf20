"""Rewrites a count of tokens that can begin with itself, which the core does not take.

An occurrence inside another of the same count overlaps no more tokens than that one does. So inside its own item, a
count may be left out.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from maskwright.grammar.nodes import Captured, Choice, Counted, Node, Repeat, Rule, Sequence, Terminal, Tokens, parts_of
from maskwright.work import Work


def free_of_left_recursion(counts: Iterable[Counted], foreign: Collection[Node], work: Work) -> None:
    """Changes the items of those counts that may begin with themselves. No foreign node leads back to one."""
    pending = list(counts)
    while pending:
        count = pending.pop()
        if count in _callers(count, _first_parts, foreign, work):
            callers = _callers(count, parts_of, foreign, work)
            copies = _copies_without(count, callers, work)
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


def _callers(
    root: Node, parts: Callable[[Node], Collection[Node]], foreign: Collection[Node], work: Work
) -> dict[Node, list[Node]]:
    """For each node below the root, those of which it is a part."""
    callers: dict[Node, list[Node]] = defaultdict(list)
    pending = [root]
    while pending:
        node = pending.pop()
        work.spend()
        for part in () if node in foreign else parts(node):
            if part not in callers and part is not root:
                pending.append(part)
            callers[part].append(node)
    return callers


def _copies_without(count: Counted, callers: dict[Node, list[Node]], work: Work) -> dict[Node, Rule]:
    """A copy of each node that leads back to the count. The count's own copy stands for its item."""
    copies: dict[Node, Rule] = {count: Rule()}
    pending: list[Node] = [count]
    while pending:
        for caller in callers[pending.pop()]:
            if caller not in copies:
                copies[caller] = Rule()
                pending.append(caller)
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
