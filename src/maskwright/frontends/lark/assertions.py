"""Terminals that look outside themselves become nodes, in which each look is a `Guard`."""

from __future__ import annotations

from collections.abc import Hashable

from maskwright.frontends.lark.closed import as_node, closed_term, is_lazy, looks_before
from maskwright.frontends.lark.edges import Edges, ShallowReach
from maskwright.frontends.lark.graph import any_of, in_a_row
from maskwright.frontends.lark.guards import Guard
from maskwright.frontends.lark.words import Expression, placed
from maskwright.frontends.regex.automaton import MAX_STATES, descendants, determinise
from maskwright.frontends.regex.elimination import Machine
from maskwright.frontends.regex.first_match import first_matches
from maskwright.frontends.regex.mirror import mirrored
from maskwright.frontends.regex.tree import Branches, Chain, Look, Loop, Tree, UnsupportedPattern, chain
from maskwright.grammar.nodes import NO_MATCH, NO_TEXT, Choice, Node, Repeat, Sequence, Terminal
from maskwright.grammar.terms import ANY_TEXT, NOTHING, UNBOUNDED, Kind, Term

Neighbours = tuple[Term | None, Term | None]  # the terms just before and after, where they are known and not nullable

MOST_LETTERS = 16


def _letters(look: Look) -> int:
    """About how many letters and classes a look spells out."""
    leaves = [part for part in descendants(look.item) if isinstance(part, Term) and not part.parts]
    return sum(1 if leaf.kind is Kind.CHARS else len(leaf.numbers) for leaf in leaves)


class Assertions:
    """Makes the guards of one compile, and lists them in `guards`. Equal conditions share a guard."""

    def __init__(self, edges: Edges) -> None:
        self.work, self.edges, self.reach = edges.work, edges, ShallowReach()
        self.guards: list[Guard] = []
        self.known: dict[Hashable, Guard] = {}

    def terminal(self, tree: Tree, where: Expression) -> Term | Node:
        """A term if no assertion looks outside the tree."""
        with placed(where, "in this terminal: "):
            if self.reach.stays_inside(tree):
                return closed_term(tree, self.work)
            if is_lazy(tree):
                return self._lazy(tree, where)
            return in_a_row([self._node(tree, (None, None), where), self._to_the_last(tree, where)])

    def not_before(self, characters: Term) -> Node:
        """A guard of the front end's own."""
        return NO_TEXT if characters is NOTHING else self._look(Look(characters, False, True), None)

    def swapping(self, swaps: dict[Node, Node]) -> Node:
        self.guards.append(Guard(swap=lambda node: swaps.get(node, node)))
        return self.guards[-1]

    def _to_the_last(self, tree: Tree, where: Expression) -> Node:
        """After a large lookahead, a repeated class at the end takes all that it can, as in Lark's dynamic lexer.

        Otherwise a name could stop inside each reserved word, and every rule after it would be copied for each."""
        *others, last = tree.items if isinstance(tree, Chain) else (tree,)
        while isinstance(last, Term) and last.kind is Kind.CONCAT and last.parts:
            last = last.parts[-1]
        if not (isinstance(last, Term) and last.kind is Kind.REPEAT and last.numbers[1] == UNBOUNDED):
            return NO_TEXT
        is_large = any(isinstance(item, Look) and _letters(item) > MOST_LETTERS for item in others)
        is_class = last.parts[0].kind is Kind.CHARS
        return self._look(Look(last.parts[0], False, True), where) if is_large and is_class else NO_TEXT

    def _lazy(self, tree: Tree, where: Expression) -> Node:
        if isinstance(tree, Branches) and looks_before(tree):  # Each has a first match of its own.
            return Choice([as_node(self.terminal(item, where)) for item in tree.items])
        items = tree.items if isinstance(tree, Chain) else (tree,)
        leading = next((index for index, item in enumerate(items) if self.reach.widths(item)[1]), len(items))
        rest = chain(items[leading:])
        if looks_before(rest):
            raise UnsupportedPattern("beside a lazy repeat, only its start may look before it; split the terminal")
        ways = [
            Sequence([Terminal(closed_term(term, self.work)), self._guard(condition, False, where)])
            for term, condition in first_matches(rest, self.work)
        ]
        return Sequence([self._node(chain(items[:leading]), (None, None), where), Choice(ways)])

    def _node(self, tree: Tree, neighbours: Neighbours, where: Expression) -> Node:
        self.work.spend()
        if isinstance(tree, Term):
            return Terminal(closed_term(tree, self.work))
        if isinstance(tree, Loop):
            return Repeat(self._node(tree.item, (None, None), where), tree.least, tree.most)
        if isinstance(tree, Branches):
            return any_of([self._node(item, neighbours, where) for item in tree.items])
        if isinstance(tree, Chain):
            befores = self._nearest(tree.items, neighbours[0])
            afters = self._nearest(tree.items[::-1], neighbours[1])[::-1]
            rounds = list(zip(tree.items, zip(befores, afters, strict=True), strict=True))
            if any(self._verdict(item, pair) is False for item, pair in rounds):
                return NO_MATCH
            return in_a_row([self._node(item, pair, where) for item, pair in rounds])
        if (verdict := self._verdict(tree, neighbours)) is not None:
            return NO_TEXT if verdict else NO_MATCH
        if not tree.behind and looks_before(tree.item):
            return self._node(self._opened(tree), neighbours, where)
        return self._look(tree, where)

    def _nearest(self, items: tuple[Tree, ...], outer: Term | None) -> list[Term | None]:
        """For each item of a row, its neighbour on the side where the row starts."""
        found = []
        for item in items:
            found.append(outer)
            if self.reach.widths(item)[1]:
                outer = item if isinstance(item, Term) and not item.nullable else None
        return found

    def _verdict(self, tree: Tree, neighbours: Neighbours) -> bool | None:
        """Whether a look at one character holds, if the terminal's own text decides that, as for half of a `\\b`."""
        if not (isinstance(tree, Look) and isinstance(tree.item, Term) and tree.item.kind is Kind.CHARS):
            return None
        neighbour, side = (neighbours[0], -1) if tree.behind else (neighbours[1], 0)
        is_seen = neighbour and self.edges.lies_in(self.edges.of(neighbour, side), tree.item)
        return None if is_seen is None else is_seen != tree.negated

    def _opened(self, look: Look) -> Tree:
        """A lookahead that starts with assertions, as `(?!\\bif)` does, with those taken out of it."""
        item = look.item
        if isinstance(item, Look):
            return Look(item.item, item.behind, item.negated != look.negated)
        if isinstance(item, Branches):
            looks = tuple([Look(part, False, look.negated) for part in item.items])
            return Chain(looks) if look.negated else Branches(looks)
        if isinstance(item, Chain) and not self.reach.widths(item.items[0])[1]:
            looks = tuple([Look(part, False, look.negated) for part in (item.items[0], chain(item.items[1:]))])
            return Branches(looks) if look.negated else Chain(looks)
        raise UnsupportedPattern("a lookahead may look back past its start only there; move the lookbehind out of it")

    def _look(self, look: Look, where: Expression | None) -> Node:
        key = look.item, look.behind, look.negated, where is None
        if key not in self.known:
            item = mirrored(look.item, self.work) if look.behind else look.item
            if looks_before(item):
                raise UnsupportedPattern("a lookbehind cannot look past its own end; move that assertion out of it")
            machine = determinise(chain([item, ANY_TEXT]), self.work, MAX_STATES, anywhere=())
            self.known[key] = self._guard(machine.complement() if look.negated else machine, look.behind, where)
        return self.known[key]

    def _guard(self, condition: Machine, behind: bool, where: Expression | None) -> Guard:
        tables = *map(tuple, condition.moves), tuple(condition.accepting), *map(tuple, condition.classes)
        key = tables, behind, where is None
        if key not in self.known:
            self.guards.append(Guard(condition=condition, behind=behind, where=where))
            self.known[key] = self.guards[-1]
        return self.known[key]
