"""Writes a rule as one term, so that `lazy` and `max_chars` can narrow it.

A rule that still calls itself after folding has no term. Its texts of a bounded length do: each call has less room
than its caller, by what must stand beside it, until none is left.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn

from maskwright.errors import GrammarError
from maskwright.frontends.folding import Deferred
from maskwright.frontends.regex.conditions import lettered_meet, shortest_matches
from maskwright.frontends.regex.literals import SPELLINGS
from maskwright.grammar import terms
from maskwright.grammar.language import MAX_DEPTH
from maskwright.grammar.nodes import Captured, Choice, Node, Repeat, Rule, Sequence, Terminal
from maskwright.grammar.terms import NOTHING, Term
from maskwright.work import Work

_DEEPEST = MAX_DEPTH - 100  # Callers wrap the term in a few more.


class _Recursive(Exception):
    pass


class Narrowed(Deferred):
    """The texts of `body` with at most `most` characters and, if it `is_lazy`, without a shorter one at their start."""

    def __init__(self, body: Node, is_lazy: bool, most: int | None, refuse: Callable[[GrammarError], NoReturn]) -> None:
        super().__init__(body)
        self.is_lazy, self.most, self.refuse = is_lazy, most, refuse

    def finished(self, body: Node, work: Work) -> Node:
        try:
            return Terminal(self.narrow(_whole_term(body, self.most, work), work))
        except GrammarError as error:
            self.refuse(error)

    def narrow(self, term: Term, work: Work) -> Term:
        if self.is_lazy:
            term = shortest_matches(term, work)
        return lettered_meet([term], [], work, most=self.most)


def _whole_term(body: Node, most: int | None, work: Work) -> Term:
    """A term with the body's texts of up to `most` characters, and perhaps longer ones of its texts."""
    try:
        return _Writer(work).term(body, None)
    except _Recursive:
        if most is None:
            raise GrammarError("a lazy rule must be regular; remove lazy, or the recursion") from None
    writer = _Writer(work)
    try:
        for room in range(most):  # What is remembered of the smaller rooms keeps the stack shallow.
            writer.term(body, room)
        return writer.term(body, most)
    except _Recursive:
        raise GrammarError("max_chars cannot follow a recursion that may add no text; use max_tokens") from None


class _Writer:
    def __init__(self, work: Work) -> None:
        self.work = work
        self.written: dict[tuple[Node, int | None], Term | None] = {}  # None while it is being written
        self.shortest: dict[Node, int] = {}

    def term(self, node: Node, room: int | None) -> Term:
        self.work.spend()
        if room is not None and room < self.least(node):
            return NOTHING
        key = node, None if type(node) is Terminal else room
        if key not in self.written:
            self.written[key] = None
            self.written[key] = self._write(node, room)
        if (term := self.written[key]) is None:
            raise _Recursive
        if term.depth > _DEEPEST:
            raise GrammarError("its texts nest too deeply for max_chars or lazy; lower max_chars, or use max_tokens")
        return term

    def _write(self, node: Node, room: int | None) -> Term:
        if isinstance(node, Terminal):
            return _json_string(node.term, self.work) if node.escaped else node.term
        if isinstance(node, Rule):
            term = self.term(node.body, room) if node.body else NOTHING
            return node.narrow(term, self.work) if isinstance(node, Narrowed) else term
        if isinstance(node, Choice):
            return terms.union(*[self.term(item, room) for item in node.items])
        if isinstance(node, Repeat):
            return terms.repeat(self.term(node.item, room), node.least, node.most)
        if isinstance(node, Sequence):
            least = sum(map(self.least, node.items))
            rooms = [None if room is None else room - least + self.least(item) for item in node.items]
            return terms.concat(*map(self.term, node.items, rooms))
        inside = "a capture" if isinstance(node, Captured) else "tokens or a count of them"
        raise GrammarError(f"max_chars and lazy cannot be put on a rule that holds {inside}; use max_tokens")

    def least(self, node: Node) -> int:
        """A length that no text of the node is below."""
        if node not in self.shortest:
            self.shortest[node] = 0  # for a recursion
            self.shortest[node] = self._measure(node)
        return self.shortest[node]

    def _measure(self, node: Node) -> int:
        self.work.spend()
        if isinstance(node, Terminal):
            return 0 if node.term.nullable else len(node.term.numbers) if node.term.kind in SPELLINGS else 1
        if isinstance(node, Sequence):
            return sum(map(self.least, node.items))
        if isinstance(node, Choice):
            return min(map(self.least, node.items), default=0)
        if isinstance(node, Repeat):
            return self.least(node.item) if node.least else 0
        return self.least(node.body) if isinstance(node, Rule) and node.body else 0


def _json_string(term: Term, work: Work) -> Term:
    """The texts of the term that JSON writes without an escape, which are those that xgrammar's `json_string` has."""
    unescaped = terms.chars([(0, 0x1F), (ord('"'), ord('"')), (ord("\\"), ord("\\"))], negated=True)
    return lettered_meet([term, terms.repeat(unescaped)], [], work)
