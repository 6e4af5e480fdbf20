"""One prepared request."""

from __future__ import annotations

import pickle
import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from maskwright.chat.deltas import assemble
from maskwright.chat.dialect import Dialect
from maskwright.chat.parser import ReplyParser
from maskwright.chat.plan import Plan
from maskwright.errors import BudgetError, MaskwrightError, RequestError
from maskwright.grammar import Grammar, Matcher, Relaxed


class Turn:
    """A prompt, the grammar of its reply, and the parser of that reply. Any number of replies may share one.

    A turn pickles without its vocabulary or tokenizer. The attributes below can be read from the copy at once; its
    methods need `ChatFormat.attach` first."""

    prompt_ids: list[int]
    image_count: int
    """The request's image parts. Each is in `prompt_ids` as the placeholder that the template writes for it."""
    grammar_key: str
    """Equal for turns of one `ChatFormat` whose replies have the same grammar."""
    relaxed: tuple[Relaxed, ...]
    """What gave way in schemas that are not strict, or may be relaxed. Their pointers start at the request."""
    constrained: bool
    """Whether the answer is owed in a fixed form: a response format or the like, or a forced call."""
    max_tokens: int | None
    """The request's token limit, if it asked with `grammar_budget` for a reply that finishes within it."""
    thinking_budget: int | None

    # These defaults also serve turns that an earlier release pickled.
    _lead_ids: tuple[int, ...] = ()
    """The start of the constrained answer, where the prompt already holds it."""
    _keeps_leading_space = False
    _hides_controls = False

    def __init__(
        self,
        prompt_ids: list[int],
        plan: Plan,
        dialect: Dialect,
        *,
        image_count: int = 0,
        max_tokens: int | None = None,
        thinking_budget: int | None = None,
        relaxed: tuple[Relaxed, ...] = (),
        lead_ids: Iterable[int] = (),
        continues_text: bool = False,
        hides_controls: bool = False,
    ) -> None:
        self.prompt_ids, self.image_count = prompt_ids, image_count
        self.grammar_key, self.relaxed, self.constrained = plan.key, plan.relaxed + relaxed, not plan.free
        self.max_tokens, self.thinking_budget = max_tokens, thinking_budget
        self._lead_ids, self._hides_controls = tuple(lead_ids), hides_controls
        self._keeps_leading_space = continues_text and (plan.free or bool(self._lead_ids))
        self._call_prefix = f"call_{secrets.token_hex(10)}"
        self._plan: Plan | bytes = plan
        self._dialect: Dialect | None = dialect

    @property
    def grammar(self) -> Grammar | None:
        """The whole reply, reasoning included, and a prefill if that begins the answer.

        None if the request constrains nothing."""
        return self._unpacked().grammar

    def matcher(self, max_tokens: int | None = None, stop_ids: Iterable[int] | None = None) -> Matcher | None:
        """A new matcher for one reply, or None if the request constrains nothing. It applies the thinking budget.

        `max_tokens` takes the place of `self.max_tokens`. One too small for any reply raises `BudgetError`.
        `stop_ids` take the place of the vocabulary's."""
        plan, dialect = self._unpacked(), self._attached()
        limit = self.max_tokens if max_tokens is None else max_tokens
        grammar = plan.counted or plan.grammar
        if grammar is None:
            return None
        stop_ids = None if stop_ids is None else list(stop_ids)
        if set(self._lead_ids).intersection(stop_ids or ()):
            raise RequestError("one of them is in the answer that the last message begins; remove it", "stop_token_ids")
        return _after(self._lead_ids, partial(Matcher, grammar, dialect.vocabulary, stop_ids=stop_ids), limit)

    def parser(self) -> ReplyParser:
        """A new streaming parser for one reply."""
        return ReplyParser(
            self._unpacked(),
            self._attached(),
            self._call_prefix,
            keeps_leading_space=self._keeps_leading_space,
            hides_controls=self._hides_controls,
        )

    def parse(self, token_ids: Iterable[int]) -> dict[str, Any]:
        """The OpenAI assistant message of a reply, with or without its stop token. One cut short gives what it has."""
        parser = self.parser()
        return assemble([delta for token in token_ids for delta in parser.feed(token)] + parser.finish())

    def __getstate__(self) -> dict[str, Any]:
        # The plan travels as bytes, so that a receiver who knows `grammar_key` need not rebuild it.
        return self.__dict__ | {"_dialect": None, "_plan": getattr(self._plan, "packed", self._plan)}

    def _unpacked(self) -> Plan:
        plan: Plan = pickle.loads(self._plan) if isinstance(self._plan, bytes) else self._plan
        self._plan = plan
        return plan

    def _attached(self) -> Dialect:
        if self._dialect is None:
            raise MaskwrightError("this turn was unpickled and has no vocabulary; pass it to ChatFormat.attach first")
        return self._dialect


def _after(lead_ids: tuple[int, ...], make: Callable[[int | None], Matcher], limit: int | None) -> Matcher:
    """A matcher that has taken the lead, and that finishes within `limit` more tokens."""
    if not lead_ids:
        return make(limit)

    def within(room: int) -> Matcher | None:
        with suppress(BudgetError):
            matcher = make(room + len(lead_ids))
            return matcher if all(map(matcher.accept, lead_ids)) else None
        return None

    if limit is None:
        matcher = make(None)
        for token in lead_ids:
            matcher.accept(token)
        return matcher
    if (fitting := within(limit)) is None:
        rooms = [1 << power for power in range(limit.bit_length(), 31)]
        raise BudgetError(limit, next((room for room in rooms if within(room) is not None), 1 << 31))
    return fitting
