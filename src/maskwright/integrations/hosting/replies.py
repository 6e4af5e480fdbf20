"""Replies as a host's loop needs them: nothing that is called for each token ever raises.

A reply that meets an error keeps it. From then on its masks allow only its stop tokens and it accepts nothing, so the
host finds it refusing its next token, and ends that request alone."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from maskwright._core import fill_masks
from maskwright.errors import BudgetError
from maskwright.grammar import Grammar, Matcher
from maskwright.masks.layout import Mask
from maskwright.vocabulary import Vocabulary


class HostedReply:
    """`max_tokens` covers all that the model writes, also the tokens that the host hides from the grammar."""

    __slots__ = ("_grammar", "_hidden", "_vocabulary", "error", "matcher", "max_tokens", "stop_ids")

    def __init__(
        self, grammar: Grammar, vocabulary: Vocabulary, stop_ids: Collection[int] = (), max_tokens: int | None = None
    ) -> None:
        """Without `stop_ids`, those of the vocabulary end the reply."""
        self._grammar, self._vocabulary, self.max_tokens, self._hidden = grammar, vocabulary, max_tokens, 0
        known = [token for token in stop_ids if 0 <= token < vocabulary.size]
        self.stop_ids = tuple(sorted(known)) or vocabulary.stop_ids
        self.error: Exception | None = None
        self.matcher: Matcher | None = None
        """None once the reply has failed."""
        try:
            self.matcher = self._new_matcher(max_tokens)
        except Exception as error:
            self.fail(error)

    @property
    def is_stopped(self) -> bool:
        return self.matcher is not None and self.matcher.is_stopped

    def accept_one(self, token: int) -> bool:
        """As `accept`, which would take several times as long as the core does."""
        matcher = self.matcher
        try:
            return matcher is not None and (matcher.is_stopped or matcher.accept(token))
        except Exception as error:
            self.fail(error)
            return False

    def accept(self, tokens: Sequence[int]) -> bool:
        """Takes all the tokens or none. What follows a stop token is ignored."""
        taken = self._advance(tokens)
        if self.matcher is not None and (taken == len(tokens) or self.matcher.is_stopped):
            return True
        self.rollback(taken)
        return False

    def legal_prefix(self, tokens: Sequence[int]) -> list[int]:
        taken = self._advance(tokens)
        self.rollback(taken)
        return list(tokens[:taken])

    def rollback(self, count: int) -> None:
        if count and self.matcher is not None:
            try:
                self.matcher.rollback(count)
            except Exception as error:
                self.fail(error)

    def fill(self, mask: Mask, row: int) -> None:
        if self.matcher is not None:
            try:
                return self.matcher.fill_mask(mask, row)
            except Exception as error:
                self.fail(error)
        allow_only(mask, row, self.stop_ids)  # A sampler cannot draw from a row without tokens.

    def fail(self, error: Exception) -> None:
        self.error, self.matcher = error.with_traceback(None), None

    def room_to_reason(self, closing: int) -> int:
        """The most hidden tokens that leave enough for an answer, and for `closing` more that end the reasoning."""
        assert self.max_tokens is not None
        needed = closing
        try:
            self._new_matcher(0)
        except BudgetError as error:
            needed += error.needed
        if needed > self.max_tokens:
            raise BudgetError(self.max_tokens, needed)
        return self.max_tokens - needed

    def hide(self, count: int) -> None:
        """Says how many tokens the model has written that the grammar has not seen."""
        if count == self._hidden or self.max_tokens is None or self.matcher is None:
            return
        self._hidden, tokens = count, self.matcher.tokens
        try:
            self.matcher = self._matcher_after(tokens, max(self.max_tokens - count, 0))
        except Exception as error:
            self.fail(error)

    def _matcher_after(self, tokens: list[int], left: int) -> Matcher:
        """If too few tokens are left it aims at the shortest reply known, and the host may have to cut that off."""
        try:
            matcher = self._new_matcher(left)
        except BudgetError as error:
            matcher = self._new_matcher(error.needed)
        if all(map(matcher.accept, tokens)):
            return matcher
        assert self.matcher is not None
        return self.matcher

    def _new_matcher(self, max_tokens: int | None) -> Matcher:
        is_usual = self.stop_ids == self._vocabulary.stop_ids
        return Matcher(self._grammar, self._vocabulary, max_tokens, None if is_usual else self.stop_ids)

    def _advance(self, tokens: Sequence[int]) -> int:
        matcher, taken = self.matcher, 0
        if matcher is None:
            return 0
        try:
            for token in tokens:
                if matcher.is_stopped or not matcher.accept(token):
                    break
                taken += 1
        except Exception as error:
            self.fail(error)
            return 0
        return taken


def fill_replies(replies: Sequence[HostedReply | None], mask: Mask, threads: int | None = None) -> None:
    """Fills row `i` from `replies[i]`, all in one call into the core. None allows every token."""
    matchers = [None if reply is None else reply.matcher for reply in replies]
    try:
        fill_masks(matchers, mask, threads)
        if all(matchers):
            return
    except Exception as error:
        failures = getattr(error, "rows", None)
        for row, reply in enumerate(replies):
            if reply is None:
                mask[row] = -1
            elif failures is None:  # Not even the core knows whose error it is.
                reply.fill(mask, row)
            elif row in failures:
                reply.fail(failures[row])
    for row, reply in enumerate(replies):
        if reply is not None and reply.matcher is None:
            reply.fill(mask, row)


def allow_only(mask: Mask, row: int, tokens: Iterable[int]) -> None:
    words = mask[row].view(np.uint32)
    words[:] = 0
    for token in tokens:
        words[token // 32] |= np.uint32(1 << token % 32)
