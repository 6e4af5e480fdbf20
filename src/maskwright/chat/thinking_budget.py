"""A matcher that closes the thinking block after a number of tokens.

A grammar cannot count tokens, and a batch is filled natively, so the count must become native state. The grammar here
has two branches, chosen by hidden tokens that come before the reply: the ordinary reply, or the closing marker at
once. When the budget is spent the matcher rewinds and takes the second, with one hidden token for each token of the
reply so far, so that `max_tokens` still counts true.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from maskwright import _core
from maskwright.chat.dialect import Dialect
from maskwright.chat.parser import ReplyParser
from maskwright.chat.plan import CLOSE_NOW, SKIP, THINK_ON, Plan
from maskwright.errors import BudgetError
from maskwright.grammar import Matcher

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

GRACE = 4
"""Tokens past the budget in which the model may finish a character, or a closing marker that it has begun."""

_NEVER = 1 << 62


class ThinkingMatcher(Matcher):
    """Once the block holds `budget` tokens, only the closing marker can follow."""

    __slots__ = ("_budget", "_dialect", "_plan", "_reply", "_settled", "_switched")

    def __init__(self, plan: Plan, dialect: Dialect, budget: int, max_tokens: int | None) -> None:
        assert plan.grammar is not None and plan.switchable is not None
        if max_tokens is not None:
            Matcher(plan.grammar, dialect.vocabulary, max_tokens)  # raises with the reply's own numbers
        super().__init__(plan.switchable, dialect.vocabulary, None if max_tokens is None else max_tokens + 1)
        self.grammar = plan.grammar
        self._plan, self._dialect, self._budget = plan, dialect, budget
        self._reply: list[int] = []
        self._settled = _NEVER  # the length at which the budget was found to have no more to do
        self._switched = False
        if not self._restart(THINK_ON):
            raise BudgetError(max_tokens or 0, (max_tokens or 0) + 1)
        self._enforce()

    @property
    def tokens(self) -> list[int]:
        return list(self._reply)

    def accept(self, token: int) -> bool:
        if not super().accept(token):
            return False
        self._reply.append(int(token))
        self._enforce()
        return True

    def rollback(self, count: int = 1) -> None:
        if not 0 <= count <= len(self._reply):
            raise ValueError(f"cannot roll back {count} of {len(self._reply)} tokens")
        del self._reply[len(self._reply) - count :]
        if len(self._reply) >= self._settled or not self._switched:
            super().rollback(count)
        else:
            self._switched = False
            self._restart(THINK_ON, self._reply)
        if len(self._reply) < self._settled:
            self._settled = _NEVER

    def fork(self) -> ThinkingMatcher:
        twin = ThinkingMatcher.__new__(ThinkingMatcher)
        _core.Matcher.__init__(twin, self)
        for name in (*Matcher.__slots__, *ThinkingMatcher.__slots__):
            setattr(twin, name, getattr(self, name))
        twin._reply = list(self._reply)
        return twin

    def fill_draft_masks(self, draft: Sequence[int], mask: NDArray[np.int32], row: int = 0) -> int:
        taken = super().fill_draft_masks(draft, mask, row)
        if self._settled != _NEVER or len(self._reply) + taken < self._budget:
            return taken
        twin = self.fork()
        mask[row + 1 : row + len(draft) + 1] = -1
        for taken, token in enumerate(draft):
            if not twin.accept(token):
                return taken
            twin.fill_mask(mask, row + taken + 1)
        return len(draft)

    def _enforce(self) -> None:
        if self._settled != _NEVER or len(self._reply) < self._budget:
            return
        parser = ReplyParser(self._plan, self._dialect)
        for token in self._reply:
            parser.feed(token)
        due = self._budget + (GRACE if parser.is_holding else 0)
        if parser.phase == "start" or (parser.phase == "reasoning" and parser.reasoning_tokens < due):
            return
        self._settled = len(self._reply)
        if parser.phase == "reasoning" and not self.is_stopped:
            self._switched = self._restart(SKIP * len(self._reply) + CLOSE_NOW)
            if not self._switched:  # `max_tokens` is tighter, and is closing the block itself.
                self._restart(THINK_ON, self._reply)

    def _restart(self, hidden: str, reply: Sequence[int] = ()) -> bool:
        super().rollback(len(super().tokens))
        return all(map(super().accept, [*self._dialect.byte_tokens(hidden.encode()), *reply]))
