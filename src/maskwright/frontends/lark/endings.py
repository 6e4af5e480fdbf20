"""Finds the sets of duties that can be pending at the end of a node, given those at its start."""

from __future__ import annotations

from collections import abc, defaultdict

from maskwright.frontends.lark.guards import DEAD, FREE, Guard, Pending
from maskwright.frontends.lark.sorting import Sorter
from maskwright.frontends.lark.words import fail
from maskwright.grammar.nodes import (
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
    parts_of,
)

Ends = frozenset[Pending]
Question = tuple[Node, Pending]

_ONLY_FREE: Ends = frozenset([FREE])
_DEEPEST_CALL = 24  # Deeper questions wait their turn, so Python's stack stays shallow.


class _Flow:
    """The least fixed point of where duties lead, worked out on demand. It may hold more than is possible."""

    def __init__(self, sorter: Sorter) -> None:
        self.sorter, self.duties, self.work = sorter, sorter.duties, sorter.work
        self.answers: dict[Question, Ends] = {}
        self.askers: dict[Question, dict[Question, None]] = defaultdict(dict)
        self.stale: dict[Question, None] = {}
        self.path: list[Question] = []

    def of(self, node: Node, pending: Pending) -> Ends:
        question = node, pending
        if question not in self.answers:
            self.answers[question] = frozenset()
            if len(self.path) < _DEEPEST_CALL:
                self._update(question)
            else:
                self.stale[question] = None
        if self.path:
            self.askers[question][self.path[-1]] = None
        else:
            while self.stale:
                self._update(self.stale.popitem()[0])
        return self.answers[question]

    def _update(self, question: Question) -> None:
        self.path.append(question)
        found = self.answer(*question)
        self.path.pop()
        if not found <= self.answers[question]:
            self.answers[question] |= found
            self.stale |= self.askers[question]

    def answer(self, node: Node, pending: Pending) -> Ends:
        """From the answers that are known so far."""
        self.work.spend(3)
        if isinstance(node, Guard):
            return frozenset([self.duties.past(node, pending) if node in self.duties.start else pending])
        if isinstance(node, Sequence):
            ends = frozenset([pending])
            for item in self.in_order(node.items):
                ends = self._after_any(item, ends)
            return ends
        if isinstance(node, Repeat):
            ends = fresh = self.of(node.item, pending)
            while node.most != 1 and (fresh := self._after_any(node.item, fresh) - ends):
                ends |= fresh
            return ends if node.least else ends | {pending}
        if isinstance(node, Choice | Rule | Counted | Captured):
            self.work.spend(len(parts_of(node)) // 2)
            return frozenset().union(*[self.of(part, pending) for part in parts_of(node)])
        return self._after_leaf(node, pending)

    def _after_any(self, node: Node, starts: Ends) -> Ends:
        self.work.spend(len(starts))
        return frozenset().union(*[self.of(node, start) for start in starts])

    def _after_leaf(self, node: Node, pending: Pending) -> Ends:
        if isinstance(node, Terminal) and not node.escaped:
            return frozenset(self.sorter.sort(node.term, pending))
        if isinstance(node, Words):
            return frozenset([self.after_text(text, pending) for text in node.texts])
        if isinstance(node, Tokens) and node.names and not node.negated:
            return frozenset([self.after_text(name, pending) for name in node.names])
        for guard in self.duties.guards(pending):
            if guard.where:
                unknown = "a token that is given by its id" if isinstance(node, Tokens) else "the inside of a %json"
                fail(f"this terminal may look at {unknown}; put a literal between them", guard.where)
        return _ONLY_FREE

    def after_text(self, text: str, pending: Pending) -> Pending:
        return self.duties.spell(pending, map(ord, reversed(text) if self.sorter.backward else text))

    def in_order(self, items: abc.Sequence[Node]) -> list[Node]:
        return list(reversed(items) if self.sorter.backward else items)

    def swapped(self, node: Node, pending: Pending) -> Node:
        for guard in self.duties.guards(pending):
            if guard.swap:
                node = guard.swap(node)
        return node


class _Fates(_Flow):
    """Follows one duty by itself. `DEAD` is among the answers if it takes any text from the node."""

    def of(self, node: Node, pending: Pending) -> Ends:
        return frozenset([pending]) if pending in (FREE, DEAD) else super().of(node, pending)

    def answer(self, node: Node, pending: Pending) -> Ends:
        if (other := self.swapped(node, pending)) is not node:
            return self.of(other, pending) | {DEAD}
        ends = super().answer(node, pending)
        return frozenset([pending]) if isinstance(node, Guard) and DEAD not in ends else ends


class Endings(_Flow):
    """Follows all duties, with those that the `guarded` nodes add. `DEAD` is never among the answers."""

    def __init__(self, sorter: Sorter, guarded: set[Node]) -> None:
        super().__init__(sorter)
        self.guarded, self.fates = guarded, _Fates(sorter)

    def of(self, node: Node, pending: Pending) -> Ends:
        pending = pending and self.unsettled(node, pending)
        return super().of(node, pending) if pending or node in self.guarded else _ONLY_FREE

    def answer(self, node: Node, pending: Pending) -> Ends:
        other = self.swapped(node, pending)
        return super().answer(node, pending) - {DEAD} if other is node else self.of(other, pending)

    def unsettled(self, node: Node, pending: Pending) -> Pending:
        """Without the duties that every text of the node meets."""
        return frozenset([duty for duty in pending if self.fates.of(node, frozenset([duty])) != _ONLY_FREE])

    def at_risk(self, node: Node, pending: Pending) -> Pending:
        """Only the duties that some text of the node breaks."""
        return frozenset([duty for duty in pending if DEAD in self.fates.of(node, frozenset([duty]))])
