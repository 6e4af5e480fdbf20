"""Walks over a graph of nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from maskwright.grammar.nodes import Node, parts_of
from maskwright.work import Work

Parts = Callable[[Node], Iterable[Node]]


def holders(roots: Iterable[Node], work: Work | None = None, parts: Parts = parts_of) -> dict[Node, list[Node]]:
    """The roots and all that their parts lead to, the nearest first, each with the nodes of which it is a part."""
    found: dict[Node, list[Node]] = {root: [] for root in roots}
    nodes = list(found)
    for node in nodes:
        if work:
            work.spend()
        for part in parts(node):
            if part not in found:
                found[part] = []
                nodes.append(part)
            found[part].append(node)
    return found
