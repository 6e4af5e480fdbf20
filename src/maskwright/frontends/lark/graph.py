"""Graphs of nodes before they are folded. A `%json` is a leaf to the walks here."""

from __future__ import annotations

from collections import abc
from functools import cache

from maskwright.frontends.folding import Foreign
from maskwright.grammar.nodes import (
    NO_MATCH,
    NO_TEXT,
    Choice,
    Node,
    Repeat,
    Sequence,
    Terminal,
    Tokens,
    parts_of,
)
from maskwright.grammar.walks import Parts, holders
from maskwright.work import Work

_DEEPEST_LOOK = 16


def in_a_row(nodes: abc.Iterable[Node]) -> Node:
    """A sequence without needless levels, each of which would be copied with it."""
    items = [item for node in nodes for item in (node.items if isinstance(node, Sequence) else (node,))]
    return items[0] if len(items) == 1 else Sequence(items) if items else NO_TEXT


def any_of(nodes: abc.Iterable[Node]) -> Node:
    items = [node for node in nodes if node is not NO_MATCH]
    return items[0] if len(items) == 1 else Choice(items) if items else NO_MATCH


def reached(roots: abc.Iterable[Node], work: Work, parts: Parts = parts_of) -> dict[Node, list[Node]]:
    """As `holders`, but for what is inside a `%json`."""
    return holders(roots, work, lambda node: () if isinstance(node, Foreign) else parts(node))


def may_go_on(root: Node, work: Work) -> bool:
    """False only if the root's texts end in terminals that nothing follows anywhere in it."""

    @cache
    def may_be_empty(node: Node, depth: int = 0) -> bool:
        work.spend()
        if isinstance(node, Terminal | Tokens | Foreign):
            return isinstance(node, Terminal) and node.term.nullable
        if depth == _DEEPEST_LOOK or (isinstance(node, Repeat) and not node.least):
            return True
        verdicts = (may_be_empty(part, depth + 1) for part in parts_of(node))
        return any(verdicts) if isinstance(node, Choice) else all(verdicts)

    def last_parts(node: Node) -> abc.Sequence[Node]:
        parts = parts_of(node)
        if isinstance(node, Sequence):
            return parts[next((index for index in reversed(range(len(parts))) if not may_be_empty(parts[index])), 0) :]
        return parts

    followed: list[Node] = []
    for node in reached([root], work):
        if isinstance(node, Sequence):
            followed += node.items[:-1]
        elif isinstance(node, Repeat) and node.most != 1:
            followed.append(node.item)
    last = {node for node in reached([root], work, last_parts) if isinstance(node, Terminal | Tokens | Foreign)}
    return may_be_empty(root) or not last.isdisjoint(reached(followed, work, last_parts))
