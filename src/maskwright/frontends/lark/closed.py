"""Terminals that look at nothing outside themselves, as nearly all do. Each becomes one term."""

from __future__ import annotations

from maskwright.frontends.lark.delimited import delimited_term
from maskwright.frontends.lark.edges import ShallowReach
from maskwright.frontends.regex.automaton import automaton_term
from maskwright.frontends.regex.conditions import lettered
from maskwright.frontends.regex.translation import whole_term
from maskwright.frontends.regex.tree import Chain, Look, Loop, Reach, Tree, UnsupportedPattern
from maskwright.grammar.language import MAX_DEPTH
from maskwright.grammar.nodes import Node, Terminal
from maskwright.grammar.terms import Term
from maskwright.work import Work


def stays_inside(tree: Tree) -> bool:
    return isinstance(tree, Term) or ShallowReach().stays_inside(tree)


def looks_before(tree: Tree, room: float = 0, reach: Reach | None = None) -> bool:
    """Whether some assertion may look further back than `room` characters before the tree's match."""
    reach = reach or ShallowReach()
    if isinstance(tree, Term):
        return False
    if isinstance(tree, Look) and tree.behind:
        room -= reach.widths(tree.item)[1]
    if isinstance(tree, Look | Loop):
        return room < 0 or looks_before(tree.item, room, reach)
    for item in tree.items:
        if looks_before(item, room, reach):
            return True
        if isinstance(tree, Chain):
            room += reach.widths(item)[0]
    return False


def is_lazy(tree: Tree) -> bool:
    if isinstance(tree, Look | Loop):
        return (isinstance(tree, Loop) and tree.lazy) or is_lazy(tree.item)
    return not isinstance(tree, Term) and any(map(is_lazy, tree.items))


def closed_term(tree: Tree, work: Work, *, to_the_end: bool = False) -> Term:
    """The texts that the tree matches with nothing round them. A lazy one ends at its first match, unless it must go
    `to_the_end`."""
    if is_lazy(tree) and not to_the_end:
        tree = delimited_term(tree, work) or automaton_term(tree, work, first_match=True)
    elif not isinstance(tree, Term):
        tree = lettered(whole_term(tree, work), work)
    if tree.depth > MAX_DEPTH - 50:  # Rules wrap the term in a few more.
        raise UnsupportedPattern("groups and assertions are nested too deeply; flatten them")
    return tree


def as_node(terminal: Term | Node) -> Node:
    return Terminal(terminal) if isinstance(terminal, Term) else terminal
