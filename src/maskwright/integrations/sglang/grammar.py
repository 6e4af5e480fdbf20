"""SGLang's interface for one request's grammar. Every rank has its own, and calls it on the scheduler's thread.

Whether a call passes a limit depends on a rank's cache, so a reply can fail on one rank alone, and ranks that ended it
at different steps would hang. They need no messages to agree, where SGLang gives them all the same token. A rank that
has failed draws a stop token. If the ranks get that one, each ends the request there. Any other was drawn under a
healthy rank's mask, so the failed rank lets it pass. Only its greedy check of drafts lets each rank draw for itself."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from http import HTTPStatus
from typing import Any

from sglang.srt.constrained.base_grammar_backend import BaseGrammarObject
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarObject
from sglang.srt.constrained.xgrammar_backend import _allocate_token_bitmask, _apply_token_bitmask
from sglang.srt.managers.req_types import FINISH_ABORT

from maskwright.grammar import Grammar
from maskwright.integrations.hosting.options import Spec
from maskwright.integrations.hosting.replies import HostedReply, fill_replies
from maskwright.integrations.sglang import logger
from maskwright.masks import apply_mask
from maskwright.vocabulary import Vocabulary

_BYTES_PER_CHARACTER = 64
"""Roughly what a compiled grammar takes, for each character of its spec."""


class RequestGrammar(BaseGrammarObject):  # type: ignore[misc]
    def __init__(self, spec: Spec, grammar: Grammar, vocabulary: Vocabulary, stats: Any) -> None:
        super().__init__()
        self.spec, self.grammar, self.vocabulary, self.grammar_stats = spec, grammar, vocabulary, stats
        self.request: Callable[[], Any] = lambda: None
        """A weak reference, as is `reasoner`: both hold this object."""
        self.reasoner: Callable[[], Any] | None = None
        """The wrapper that hides tokens from a budget."""
        self.has_peers = False
        """Whether other ranks follow the same reply."""
        self._seen = 0
        self._abort: Any = None
        self._aborted_at = 0

    @cached_property
    def reply(self) -> HostedReply:
        """A request gets its own when it is admitted, and the copy in SGLang's cache needs none."""
        return HostedReply(self.grammar, self.vocabulary)

    def accept_token(self, token: int) -> None:
        reply = self.reply
        if self.reasoner is not None:
            self._count_reasoning(arriving=1)
        if not reply.accept_one(token):
            if reply.error is None:
                raise ValueError(f"the grammar does not allow token {token} here")
            if token in reply.stop_ids or not self.has_peers:
                self._end_with_error(reply.error)
        self.current_token = token
        self._seen += 1

    def try_accept_tokens(self, tokens: list[int]) -> bool:
        if self.reasoner is not None:
            self._count_reasoning(arriving=len(tokens))
        if self.is_terminated() or not self.reply.accept(tokens):
            return False
        self.current_token = tokens[-1] if tokens else self.current_token
        self._seen += len(tokens)
        return True

    def rollback(self, k: int) -> None:
        self.reply.rollback(k)
        self._seen -= k
        if self._abort is not None and self._seen <= self._aborted_at:
            request = self.request()
            if request is not None and request.to_finish is self._abort:
                request.to_finish = None
            self._abort = None

    def is_terminated(self) -> bool:
        matcher = self.reply.matcher
        return self._abort is not None if matcher is None else matcher.is_stopped

    def fill_vocab_mask(self, vocab_mask: Any, idx: int) -> None:
        if self.reasoner is not None:
            self._count_reasoning(arriving=0)
        self.reply.fill(vocab_mask.numpy(), idx)

    @staticmethod
    def fill_vocab_mask_batched(entries: Sequence[tuple[int, Any]], vocab_mask: Any) -> None:
        """The other rows come to allow every token, as they do in a new mask."""
        replies: list[HostedReply | None] = [None] * len(vocab_mask)
        reasoning = []
        for row, grammar in entries:
            if type(grammar) is not RequestGrammar:
                only_passes_on = type(grammar) is ReasonerGrammarObject and grammar._is_generation()
                if not only_passes_on or grammar.grammar is None:
                    reasoning.append((row, grammar))
                    continue
                grammar = grammar.grammar
            if grammar.reasoner is not None:
                grammar._count_reasoning(arriving=0)
            replies[row] = grammar.reply
        fill_replies(replies, vocab_mask.numpy())
        for row, grammar in reasoning:
            grammar.fill_vocab_mask(vocab_mask, row)

    @staticmethod
    def allocate_vocab_mask(vocab_size: int, batch_size: int, device: Any) -> Any:
        return _allocate_token_bitmask(vocab_size, batch_size)

    @staticmethod
    def reset_vocab_mask(vocab_mask: Any) -> None:
        vocab_mask.fill_(-1)

    @staticmethod
    def move_vocab_mask(vocab_mask: Any, device: Any) -> Any:
        return vocab_mask.to(device, non_blocking=True)

    @staticmethod
    def apply_vocab_mask(logits: Any, vocab_mask: Any) -> None:
        """SGLang has a kernel for each of its accelerators, and the layout is the same."""
        if logits.is_cpu:
            apply_mask(logits, vocab_mask)
        else:
            _apply_token_bitmask(logits, vocab_mask)

    def copy(self) -> RequestGrammar:
        """A grammar at its start, for no request yet."""
        stats = replace(self.grammar_stats, is_cache_hit=True, tree_traversal_time=[])
        return RequestGrammar(self.spec, self.grammar, self.vocabulary, stats)

    def memory_size_bytes(self) -> int:
        return _BYTES_PER_CHARACTER * max(len(self.spec.text), 256)

    def _count_reasoning(self, arriving: int) -> None:
        """The wrapper counts a token before it passes it on."""
        if self.reasoner is not None and (wrapper := self.reasoner()) is not None:
            self.reply.hide(max(wrapper._num_accepted - self._seen - arriving, 0))

    def _end_with_error(self, error: Exception) -> None:
        """A ValueError would do for a real token. But for a draft SGLang would take the token out of its mask, and
        could leave the sampler none. So the request is marked, and `rollback` takes the mark off again."""
        request = self.request()
        if request is None:
            raise ValueError(str(error))
        if self._abort is None:
            logger.error("maskwright ends request %s: %r", request.rid, error)
            self._abort = FINISH_ABORT(
                f"The grammar failed: {error}", HTTPStatus.INTERNAL_SERVER_ERROR, "InternalServerError"
            )
            self._aborted_at = self._seen
            request.to_finish = request.to_finish or self._abort
