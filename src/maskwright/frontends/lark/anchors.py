"""Anchors round a regex in a grammar. People paste patterns in with them, and they mean that pattern's own ends."""

from __future__ import annotations

from maskwright.frontends.lark.closed import closed_term, looks_before
from maskwright.frontends.regex.tree import END, PYTHON_END, START, Branches, Chain, Tree, branches, chain
from maskwright.grammar.terms import EMPTY
from maskwright.work import Work

_ANCHORS = {0: (START,), -1: (END, PYTHON_END)}


def unanchored(tree: Tree, work: Work, *, even_alone: bool) -> Tree:
    """An anchor that is an alternative by itself, as in `(\\n|$)`, stays an end of the reply, unless `even_alone`."""
    if isinstance(tree, Branches):
        return branches([unanchored(item, work, even_alone=even_alone) for item in tree.items])
    open_ended = _without(tree, -1, even_alone)
    if open_ended is tree:
        return _without(tree, 0, even_alone)
    inside = EMPTY if open_ended is START else _without(open_ended, 0, even_alone)
    # Nothing may look past such an end, and a lazy repeat has to reach it.
    return inside if looks_before(inside) else closed_term(inside, work, to_the_end=True)


def _without(tree: Tree, side: int, even_alone: bool) -> Tree:
    """The tree without the anchors at its start (side 0) or end (side -1). If it has none, the same object."""
    if isinstance(tree, Branches):
        items = [_without(item, side, even_alone) for item in tree.items]
        return tree if tuple(items) == tree.items else branches(items)
    if isinstance(tree, Chain):
        items = list(tree.items)
        while items and items[side] in _ANCHORS[side]:
            del items[side]
        if items:
            items[side] = _without(items[side], side, even_alone)
        return tree if tuple(items) == tree.items else chain(items)
    return EMPTY if even_alone and tree in _ANCHORS[side] else tree
