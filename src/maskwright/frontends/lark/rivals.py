"""A lazy rule wins as soon as it matches, over every terminal that started where it did.

Tool calls in free text rely on that. In `start: call* TEXT`, where a call starts with `head[lazy]: TEXT "<call>"`, the
last `TEXT` could otherwise take a malformed call. So each place at which a lazy rule is one way on gets a guard, which
swaps the next terminal for those of its texts that the lazy rule leaves.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cache, partial

from maskwright.frontends.folding import Deferred, Foreign
from maskwright.frontends.lark.graph import reached
from maskwright.frontends.lark.guards import Guard
from maskwright.frontends.lark.resolution import without_guards
from maskwright.frontends.regex.conditions import shortest_matches
from maskwright.grammar.language import is_empty
from maskwright.grammar.nodes import Choice, Node, Repeat, Rule, Sequence, Terminal, parts_of
from maskwright.grammar.terms import ANY_CHAR, ANY_CONTROL, NOTHING, Kind, Term, concat, meet, repeat, union
from maskwright.work import Work

_DEEPEST_COMPARED = 32
_ANY_SYMBOL = union(ANY_CHAR, ANY_CONTROL)


@dataclass(slots=True, eq=False)
class Lazy(Deferred):
    """A rule that ends at the first of the `matches`, none of which is empty."""

    matches: Term = NOTHING

    def finished(self, body: Node, work: Work) -> Node:
        return body


class Heads:
    """Makes equal terms one. Many tools have the same lazy head, each written out for itself."""

    def __init__(self, work: Work) -> None:
        self.work = work
        self.known: dict[Hashable, Term] = {}
        self.shared = cache(self._shared)
        self.shortest = cache(partial(shortest_matches, work=work))

    def _shared(self, term: Term) -> Term:
        self.work.spend(1 + len(term.parts) // 4)
        if term.depth > _DEEPEST_COMPARED:
            return term
        return self.known.setdefault((term.kind, term.numbers, *map(self.shared, term.parts)), term)


def with_lazy_rules_winning(root: Rule, work: Work) -> Rule:
    """Changes the graph, which must hold no guards."""
    nodes = list(reached([root], work))
    nullable = _nullable(nodes, work)
    losers = _Losers(nodes, nullable, work)
    guard = cache(lambda winners: Guard(swap=partial(losers.narrowed, _any_of(winners))))
    for node, winners in _lazy_starts(nodes, nullable, work).items():
        if isinstance(node, Choice) and len(node.items) > 1:
            node.items = [Sequence([guard(tuple(winners)), Choice(node.items)])]
        elif isinstance(node, Repeat) and node.least != node.most:
            node.item, node.least, node.most = _guarded_rounds(node, guard(tuple(winners))), 1, 1
    return without_guards(root, work)


def _guarded_rounds(repeat: Repeat, guard: Guard) -> Node:
    """The guard stands wherever another round could start."""
    item, least, most = repeat.item, repeat.least, repeat.most
    open_ended = Sequence([guard, Repeat(Sequence([item, guard]), least, None if most is None else most - 1)])
    return open_ended if most is None else Choice([open_ended, Repeat(item, most, most)])


def _outer_parts(node: Node, nullable: set[Node], step: int) -> list[Node]:
    """The parts with which a node can start (step 1) or end (step -1)."""
    found = []
    for part in parts_of(node)[::step]:
        found.append(part)
        if isinstance(node, Sequence) and part not in nullable:
            break
    return found


def _lazy_starts(nodes: list[Node], nullable: set[Node], work: Work) -> dict[Node, dict[Term, None]]:
    """For each node that can start with lazy rules, their matches."""
    starters = _holders(nodes, partial(_outer_parts, nullable=nullable, step=1))
    starts: dict[Node, dict[Term, None]] = defaultdict(dict)
    for lazy in nodes:
        if isinstance(lazy, Lazy):
            for node in reached(starters[lazy], work, starters.__getitem__):
                starts[node][lazy.matches] = None
    return starts


def _any_of(winners: Iterable[Term]) -> Term:
    """Those that start with the same free text share it, which keeps their automaton small."""
    tails: dict[Term, list[Term]] = defaultdict(list)
    for winner in winners:
        head, *rest = winner.parts if winner.kind is Kind.CONCAT else [winner]
        tails[head].append(concat(*rest))
    return union(*[concat(head, union(*rests)) for head, rests in tails.items()])


def _nullable(nodes: list[Node], work: Work) -> set[Node]:
    holders = _holders(nodes, parts_of)
    missing = {node: _parts_needed(node) for node in nodes}
    found = [node for node in nodes if not missing[node]]
    for node in found:
        work.spend()
        for holder in holders[node]:
            missing[holder] -= 1
            if not missing[holder]:
                found.append(holder)
    return set(found)


def _parts_needed(node: Node) -> int:
    """How many of its parts must match the empty text for the node to do so."""
    if isinstance(node, Terminal):
        return 0 if node.term.nullable else 1
    if isinstance(node, Repeat):
        return min(node.least, 1)
    return len(node.items) if isinstance(node, Sequence) else 1


def _holders(nodes: list[Node], parts: Callable[[Node], Iterable[Node]]) -> dict[Node, list[Node]]:
    holders: dict[Node, list[Node]] = defaultdict(list)
    for node in nodes:
        for part in () if isinstance(node, Foreign) else parts(node):
            holders[part].append(node)
    return holders


class _Losers:
    """What is left of terminals beside lazy rules. Those of a `%json` are left whole."""

    def __init__(self, nodes: list[Node], nullable: set[Node], work: Work) -> None:
        self.work = work
        self.known: dict[tuple[Term, Node], Node] = {}
        self.met: dict[Node, frozenset[Term]] = {node: frozenset() for node in nodes if type(node) is Terminal}
        lazy_rules: list[Node] = [node for node in nodes if isinstance(node, Lazy)]
        self.ending_lazily = set(reached(lazy_rules, work, partial(_outer_parts, nullable=nullable, step=-1)))

    def narrowed(self, winners: Term, node: Node) -> Node:
        if not isinstance(node, Terminal) or node not in self.met or winners in self.met[node]:
            return node
        if (winners, node) not in self.known:
            self.known[winners, node] = self._narrowed(winners, node)
        return self.known[winners, node]

    def _narrowed(self, winners: Term, node: Terminal) -> Node:
        """Two lazy rules that match at the same place both go on. A winner takes only the control tokens that it
        spells, so these are judged as tokens and not by their letters."""
        lost = concat(winners, repeat(_ANY_SYMBOL, 1 if node in self.ending_lazily else 0))
        overlap = meet([node.term, lost])
        is_apart = is_empty(overlap, self.work)
        self.work.spend(16 + overlap.weight)
        if is_apart:
            return node
        narrowed = Terminal(meet([node.term], [lost]))
        self.met[narrowed] = self.met[node] | {winners}
        if node in self.ending_lazily:
            self.ending_lazily.add(narrowed)
        return narrowed
