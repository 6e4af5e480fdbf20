"""Short JSON values of a node, found by walking its masks over single bytes under a small, rising budget.

A budget leaves no dead end, so every step of the walk leads to a value.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from maskwright._core import Matcher, Program
from maskwright.errors import BudgetError, GrammarError, LimitError
from maskwright.frontends.schema.punctuation import BLANKS, QUOTE
from maskwright.grammar.language import BYTES
from maskwright.grammar.nodes import Node, Sequence, Terminal
from maskwright.grammar.program import flatten
from maskwright.grammar.terms import Term
from maskwright.work import Work

_BLANKS = BLANKS.encode()
_STOP = 256
_AS_TEXT = [bytes([byte]) for byte in range(256)]
_PLAIN_FIRST = np.array(sorted(range(256), key=lambda byte: not _AS_TEXT[byte].isalnum()))
_OUTSIDE, _INSIDE, _ESCAPING = range(3)


def short_texts(node: Node, count: int, work: Work) -> list[str]:
    """`count` texts of a node that differ in more than blanks, or all that there are."""
    program = flatten(node, work)
    work.spend(program.size // 2)
    try:
        return [] if program.is_empty else _short_texts(program, count, work)
    except LimitError as error:
        raise GrammarError(str(error), limit=error.limit) from None


def short_strings(term: Term, count: int, work: Work) -> list[str]:
    """`count` texts of a term, or all that there are."""
    node = Sequence((QUOTE, Terminal(term, escaped=True), QUOTE))
    return list(map(json.loads, short_texts(node, count, work)))


def _short_texts(program: Program, count: int, work: Work) -> list[str]:
    found: dict[bytes, None] = {}
    fewest, slack = _fewest_tokens(program, work), 0
    while True:
        walk = _Walk(program, fewest + slack, work)
        for text in walk.texts():
            found[text] = None
            if len(found) == count:
                break
        if len(found) == count or not walk.was_cut:
            return [text.decode() for text in found]
        slack += 1 + slack // 2


def _fewest_tokens(program: Program, work: Work) -> int:
    try:
        Matcher(program, BYTES, 1, work.allowance)
    except BudgetError as error:
        return error.needed
    return 1


class _Walk:
    """One matcher has the budget. Its twin has none, and shows what the budget takes away."""

    def __init__(self, program: Program, budget: int, work: Work) -> None:
        self._free = Matcher(program, BYTES, None, work.allowance)
        self._tight = Matcher(program, BYTES, budget, work.allowance)
        self._mask = np.zeros((1, _STOP // 32 + 1), np.int32)
        self._work = work
        self.was_cut = False

    def texts(self) -> Iterator[bytes]:
        written = bytearray()
        pending = [(0, _OUTSIDE, iter(self._steps(_OUTSIDE)))]
        while pending:
            start, place, steps = pending[-1]
            if (step := next(steps, None)) is None:
                pending.pop()
                continue
            for matcher in (self._tight, self._free):
                matcher.rollback(len(written) - start)
            taken = list(takewhile(self._tight.accept, step))
            written[start:] = taken
            for byte in taken:
                self._free.accept(byte)
            if len(taken) < len(step):
                self.was_cut = True
                continue
            if self._tight.can_stop:
                yield bytes(written)
            place = _after(place, step[-1])
            pending.append((len(written), place, iter(self._steps(place))))

    def _steps(self, place: int) -> list[bytes]:
        """Each byte that may come next, after as few blanks as it needs."""
        self._work.spend(8)
        if place != _OUTSIDE:
            affordable = self._allowed(self._tight)
            self.was_cut |= affordable != self._allowed(self._free)
            self._work.spend(len(affordable) // 32)
            return [_AS_TEXT[byte] for byte in affordable]
        steps: dict[int, bytes] = {}
        gap = b""
        while True:
            self._work.spend()
            allowed = self._allowed(self._free)
            marks = [byte for byte in allowed if byte not in _BLANKS]
            new = {byte: gap + _AS_TEXT[byte] for byte in marks if byte not in steps}
            steps |= new
            blank = next((byte for byte in _BLANKS if byte in allowed), None)
            if blank is None or (marks and not new):
                self._free.rollback(len(gap))
                return list(steps.values())
            self._free.accept(blank)
            gap += _AS_TEXT[blank]

    def _allowed(self, matcher: Matcher) -> list[int]:
        matcher.fill_mask(self._mask)
        bits = np.unpackbits(self._mask.view(np.uint8), bitorder="little")
        allowed: list[int] = _PLAIN_FIRST[bits[_PLAIN_FIRST] == 1].tolist()
        return allowed


def _after(place: int, byte: int) -> int:
    if place == _ESCAPING:
        return _INSIDE
    if byte == ord('"'):
        return _INSIDE if place == _OUTSIDE else _OUTSIDE
    return _ESCAPING if byte == ord("\\") else place
