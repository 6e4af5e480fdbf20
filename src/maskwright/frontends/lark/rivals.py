"""A lazy rule wins as soon as it matches, over every terminal that started where it did.

Tool calls in free text rely on that. In `start: call* TEXT`, where a call starts with `head[lazy]: TEXT "<call>"`, the
last `TEXT` could otherwise take a malformed call. So each place at which a lazy rule is one way on gets a guard, which
swaps the next terminal for those of its texts that the lazy rule leaves.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial

from maskwright.frontends.folding import Deferred, Foreign
from maskwright.frontends.lark.graph import reached
from maskwright.frontends.lark.guards import Guard
from maskwright.frontends.lark.resolution import without_guards
from maskwright.frontends.regex.conditions import lettered_meet
from maskwright.grammar.language import is_empty
from maskwright.grammar.nodes import Choice, Node, Repeat, Rule, Sequence, Terminal, parts_of
from maskwright.grammar.terms import ANY_CHAR, ANY_TEXT, NOTHING, Term, concat, meet
from maskwright.work import Work


@dataclass(slots=True, eq=False)
class Lazy(Deferred):
    """A rule that ends at the first of the `matches`, none of which is empty."""

    matches: Term = NOTHING

    def finished(self, body: Node, work: Work) -> Node:
        return body


def with_lazy_rules_winning(root: Rule, work: Work) -> Rule:
    """Changes the graph, which must hold no guards."""
    nodes = reached([root], work)
    nullable = _nullable(nodes, work)
    losers = _Losers(nodes, nullable, work)
    guard = cache(lambda winners: Guard(swap=partial(losers.narrowed, winners)))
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
        # For each terminal, the lazy rules that it has been narrowed by, or is a part of.
        self.judged: dict[Node, frozenset[Term]] = {node: frozenset() for node in nodes if type(node) is Terminal}
        self.ending_lazily: set[Node] = set()
        for rule in nodes:
            if isinstance(rule, Lazy):
                inside = [node for node in reached([rule], work) if node in self.judged]
                self.judged |= dict.fromkeys(inside, frozenset([rule.matches]))
                self.ending_lazily.update(reached([rule], work, partial(_outer_parts, nullable=nullable, step=-1)))
        self.narrowed = cache(self._narrowed)

    def _narrowed(self, winners: tuple[Term, ...], node: Node) -> Node:
        """Two lazy rules that match at the same place both go on."""
        if not (isinstance(node, Terminal) and node in self.judged):
            return node
        rest = concat(ANY_CHAR, ANY_TEXT) if node in self.ending_lazily else ANY_TEXT
        lost = [concat(winner, rest) for winner in winners if winner not in self.judged[node]]
        self.work.spend(16 * len(lost))
        lost = [texts for texts in lost if not is_empty(meet([node.term, texts]), self.work)]
        if not lost:
            return node
        narrowed = Terminal(lettered_meet([node.term], lost, self.work))
        self.judged[narrowed] = self.judged[node].union(winners)
        if node in self.ending_lazily:
            self.ending_lazily.add(narrowed)
        return narrowed
