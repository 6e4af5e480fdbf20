"""Removes the guards from a graph of nodes, and keeps its language.

A node is copied for each set of duties that is pending at its start, and each group of sets that may be pending at its
end. Copies are kept few in two ways. A duty is not carried into a node that cannot break it. And a node's endings are
told apart only where what follows differs. So only the rules next to a guard are copied, and often none is.

Some copies match nothing. The core prunes those, so no reply is led into one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from maskwright.frontends.lark.endings import Endings, Ends
from maskwright.frontends.lark.graph import any_of, reached
from maskwright.frontends.lark.guards import DEAD, FREE, Duties, Guard, Pending
from maskwright.frontends.lark.sorting import Sorter
from maskwright.grammar.nodes import (
    NO_MATCH,
    NO_TEXT,
    Captured,
    Choice,
    Counted,
    Node,
    Repeat,
    Rule,
    Sequence,
    Terminal,
    Tokens,
    Words,
)
from maskwright.grammar.terms import union
from maskwright.work import Work

Row = int  # an index into `_Copier.cells`
_EMPTY_ROW: Row = 0


def without_guards(root: Rule, work: Work, sorter: Callable[[Duties, bool], Sorter] = Sorter) -> Rule:
    for backward in (False, True):
        guards, guarded = _find_guards(root, backward, work)
        if guards:
            root = _Copier(sorter(Duties(guards, work), backward), guarded).whole(root)
    return root


def _find_guards(root: Rule, backward: bool, work: Work) -> tuple[list[Guard], set[Node]]:
    """The guards of one direction, and the nodes that hold any."""
    holders = reached([root], work)
    guards = [node for node in holders if isinstance(node, Guard) and node.behind == backward]
    return guards, set(reached(guards, work, holders.__getitem__))


class _Copier:
    def __init__(self, sorter: Sorter, guarded: set[Node]) -> None:
        self.sorter, self.guarded, self.work = sorter, guarded, sorter.work
        self.endings = Endings(sorter, guarded)
        self.copies: dict[tuple[Node, Pending, Ends | None], Node] = {}
        self.unfilled: list[tuple[Rule, Node, Pending, Ends | None]] = []
        self.cells: list[tuple[Node, Row]] = [(NO_TEXT, _EMPTY_ROW)]  # a row's first node, and the rest of it
        self.rows: dict[tuple[tuple[Node, Row], ...], Row] = {}
        self.unrolled: dict[Repeat, Rule] = {}

    def whole(self, root: Rule) -> Rule:
        ends = frozenset(filter(self.sorter.duties.may_end, self.endings.of(root, FREE)))
        copy = Rule(self.copy(root, FREE, ends), origin=root.origin)
        while self.unfilled:
            rule, body, pending, wanted = self.unfilled.pop()
            rule.body = self.copy(body, pending, wanted)
        return copy

    def copy(self, node: Node, pending: Pending, wanted: Ends | None) -> Node:
        """The texts of the node that break no duty, and leave pending one of the sets `wanted`. None is any."""
        self.work.spend(2)
        ends = self.endings.of(node, pending)
        wanted = ends if wanted is None else wanted & ends
        if not wanted:
            return NO_MATCH
        if wanted == ends:
            pending, wanted = self.endings.at_risk(node, pending), None
            if not pending and node not in self.guarded:
                return node
        else:
            pending = self.endings.unsettled(node, pending)
        if (node, pending, wanted) not in self.copies:
            self.copies[node, pending, wanted] = self._made(self.endings.swapped(node, pending), pending, wanted)
        return self.copies[node, pending, wanted]

    def _made(self, node: Node, pending: Pending, wanted: Ends | None) -> Node:
        def is_wanted(after: Pending) -> bool:
            return after != DEAD if wanted is None else after in wanted

        if isinstance(node, Guard):
            return NO_TEXT if node in self.guarded else node
        if isinstance(node, Rule):
            rule = replace(node, body=None)
            self.unfilled.append((rule, node.body or NO_MATCH, pending, wanted))
            return rule
        if isinstance(node, Sequence):
            return self._sequence(self.endings.in_order(node.items), pending, wanted)
        if isinstance(node, Choice):
            return any_of([self.copy(item, pending, wanted) for item in node.items])
        if isinstance(node, Repeat):
            return self._repeat(node, pending, wanted)
        if isinstance(node, Counted | Captured):
            return replace(node, item=self.copy(node.item, pending, wanted))
        if isinstance(node, Terminal) and not node.escaped:
            parts = self.sorter.sort(node.term, pending)
            return Terminal(union(*[part for after, part in parts.items() if is_wanted(after)]))
        if isinstance(node, Words):
            return Words([text for text in node.texts if is_wanted(self.endings.after_text(text, pending))])
        if isinstance(node, Tokens) and node.names and not node.negated:
            return Tokens(names=[name for name in node.names if is_wanted(self.endings.after_text(name, pending))])
        return node

    def _sequence(self, items: list[Node], pending: Pending, wanted: Ends | None) -> Node:
        starts: list[Ends] = [frozenset([pending])]
        for item in items:
            starts.append(frozenset().union(*[self.endings.of(item, start) for start in starts[-1]]))
        rests = dict.fromkeys(starts.pop() if wanted is None else starts.pop() & wanted, _EMPTY_ROW)
        for item in reversed(items):
            rows = {start: self._row(item, start, rests) for start in starts.pop()}
            rests = {start: row for start, row in rows.items() if row is not None}
        return self._written(NO_TEXT, rests[pending]) if rests else NO_MATCH

    def _row(self, item: Node, pending: Pending, rests: dict[Pending, Row]) -> Row | None:
        """The item before what follows it. Equal rows are one, which is how endings come to be grouped."""
        groups: dict[Row, list[Pending]] = defaultdict(list)
        for after in self.endings.of(item, pending):
            if after in rests:
                groups[rests[after]].append(after)
        ways = tuple([(self.copy(item, pending, frozenset(groups[rest])), rest) for rest in sorted(groups)])
        if not ways:
            return None
        if len(ways) == 1 and ways[0][0] is NO_TEXT:
            return ways[0][1]
        if ways not in self.rows:
            self.rows[ways] = len(self.cells)
            is_one = len(ways) == 1
            self.cells.append(ways[0] if is_one else (Rule(Choice([self._written(*way) for way in ways])), _EMPTY_ROW))
        return self.rows[ways]

    def _written(self, first: Node, rest: Row) -> Node:
        items = [] if first is NO_TEXT else [first]
        while rest != _EMPTY_ROW:
            item, rest = self.cells[rest]
            items.append(item)
        self.work.spend(len(items) // 4)
        return items[0] if len(items) == 1 else Sequence(self.endings.in_order(items))

    def _repeat(self, node: Repeat, pending: Pending, wanted: Ends | None) -> Node:
        if wanted is None:
            starts = {pending, *self.endings.of(node, pending)}
            if len({self.endings.at_risk(node.item, start) for start in starts}) == 1:  # Every round is alike.
                return Repeat(self.copy(node.item, pending, None), node.least, node.most)
        if node not in self.unrolled:
            self.unrolled[node] = self._unroll(node)
        return self.copy(self.unrolled[node], pending, wanted)

    def _unroll(self, node: Repeat) -> Rule:
        """Takes one round out of a repeat: the last of an endless one, since left recursion piles up no frames."""
        item, least, most = node.item, node.least, node.most
        fewer = node if (least, most) == (0, None) else Repeat(item, max(least - 1, 0), most and most - 1)
        rounds: Node = item if most == 1 else Sequence([fewer, item] if most is None and least <= 1 else [item, fewer])
        body = NO_TEXT if most == 0 else rounds if least else Choice([NO_TEXT, rounds])
        rule = Rule(body)
        if item in self.guarded:
            self.guarded.update({fewer, rounds, body, rule} - {NO_TEXT})
        return rule
