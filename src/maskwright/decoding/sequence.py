"""All the state of one reply."""

from __future__ import annotations

import hashlib
import itertools
import logging
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal

import torch

from maskwright.chat import Content, Delta, ReplyParser
from maskwright.decoding.columns import Columns
from maskwright.decoding.errors import DecodeError, typed
from maskwright.decoding.jobs import Drawn, Job, Outcome, Started
from maskwright.decoding.sampling import FAILED, Logprobs, Sampler, explain
from maskwright.decoding.trust import Trust
from maskwright.errors import MaskwrightError, RequestError
from maskwright.grammar import Matcher
from maskwright.masks.failures import Row
from maskwright.vocabulary import TextStream, Vocabulary

logger = logging.getLogger(__name__)

_keys = itertools.count()


class Sequence:
    """Made in any thread, and without a model. From its submission on, only the thread that steps may touch it."""

    def __init__(self, job: Job, vocabulary: Vocabulary, replica_of: tuple[int, tuple[Row, ...]] | None = None) -> None:
        """Raises `BudgetError` or `RequestError` for a job that cannot be done. On any rank but the first, a sequence
        is a replica: it is given its key and its matchers, and parses nothing."""
        _check_ids(job.stop_ids, vocabulary, "stop_token_ids")
        _check_ids(job.sampling.logit_bias, vocabulary, "logit_bias")
        self.key, self.matchers = replica_of or (next(_keys), make_matchers(job, vocabulary))
        """If the reply's matcher has a token budget, a second one without it follows: the reply has been steered from
        the first place at which the two would draw different tokens."""
        drafts = job.drafts and (replica_of is not None or self.matchers[0] is not None)
        self.job = replace(job, sampling=job.sampling.for_reply(0), drafts=drafts)
        self.tokens: list[int] = []
        self.trust = Trust()
        self.error: MaskwrightError | None = None
        self.is_over = False
        """Whether its last outcome has been given."""

        self.length = 0
        """How many tokens of the prompt and the reply its row of the cache holds."""
        self.cached_tokens = 0
        self.owner = hashlib.sha256(job.prompt.image_digest + ascii(job.cache_salt).encode()).digest()
        """Only sequences with the same owner share what the prompt cache holds."""
        self.position = torch.empty(0)
        """That of the prompt's last token: `[1, 1]`, or `[axes, 1, 1]` where images have positions on several axes."""
        self.prompt_logprobs: list[Logprobs] = []

        self._vocabulary = vocabulary
        is_endless = job.ignore_eos and self.matchers[0] is None
        self.stop_ids = frozenset(job.stop_ids).union(() if is_endless else vocabulary.stop_ids)
        self._sampler: Sampler | None = None
        self._parser: ReplyParser | _TextParser | None = None
        if replica_of is None:
            self._parser = job.turn.parser() if job.turn else _TextParser(vocabulary, self.matchers[0] is None)
        self._outcomes: list[Outcome] = []

    @property
    def needs_all_columns(self) -> bool:
        return self.job.explain or self.job.sampling.needs_all_columns

    @property
    def excess(self) -> int:
        """The tokens in its row of the cache that are a refused draft's, or padding. The last token drawn is not yet
        there, and is fed with the next pass."""
        return self.length - (len(self.job.prompt.ids) + len(self.tokens) - 1)

    def rows(self) -> list[Row]:
        """What masks each copy of its logits at the next place. An explanation takes a last copy, unmasked."""
        masked = [None if matcher is None else self.error or matcher for matcher in self.matchers]
        return masked + [None] * self.job.explain

    def start(self) -> None:
        """Notes that the prompt has been read."""
        self._give(Started(self.cached_tokens, self.prompt_logprobs), is_last=self.job.max_tokens == 0)

    def propose(self, logits: torch.Tensor, columns: Columns) -> torch.Tensor:
        """This rank's `(score, token)` for each matcher, from the `rows` of masked logits."""
        if self.error is None:
            with self.failing_alone("the sampler"):
                if self._sampler is None:
                    job, stop_ids = self.job, (*self.job.stop_ids, *self._vocabulary.stop_ids)
                    self._sampler = Sampler(job.sampling, job.prompt.ids, stop_ids, columns, logits.device)
                return self._sampler.propose(logits[: len(self.matchers)])
        return logits.new_tensor([[math.inf, FAILED]] * len(self.matchers))

    def commit(self, tokens: list[int | None], logits: torch.Tensor) -> bool:
        """Takes what all ranks have elected from the proposals. Returns whether that was a token."""
        token = tokens[0]
        if token is None:
            self.fail(DecodeError("the model gave no allowed token a finite logit; try a wider precision"))
            return False
        if token == FAILED:
            self.fail(DecodeError("the reply failed on another rank, whose log has the cause"))
            return False
        # The ranks must agree on these two, so they come before anything that can fail on one alone.
        self.tokens.append(token)
        if steered := token != tokens[-1]:
            self.matchers = self.matchers[:1]

        with self.failing_alone("reading a token"):
            assert self._sampler is not None
            self._sampler.accept(token)
            if self._parser is not None and not self.is_over:
                drawn = self._drawn(token, steered, logits, self._parser)
                self._give(drawn, is_last=drawn.end is not None)
        with self.failing_alone("the matcher"):
            for matcher in self.matchers:
                if isinstance(matcher, Matcher) and not matcher.accept(token):
                    raise DecodeError(f"token {token} passed the mask and then was refused")
        return True

    def fail(self, error: MaskwrightError) -> None:
        """The first error stands. The sequence keeps in step with its replicas until the first rank has it leave."""
        self.error = self.error or error
        self._give(self.error, is_last=True)

    @contextmanager
    def failing_alone(self, part: str) -> Iterator[None]:
        """For work that makes no collective call, and touches no other sequence."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, MaskwrightError):
                logger.exception("A reply failed in %s", part)
            self.fail(typed(error, part))

    def take_outcomes(self) -> list[Outcome]:
        outcomes, self._outcomes = self._outcomes, []
        return outcomes

    def _give(self, outcome: Outcome, *, is_last: bool) -> None:
        if not self.is_over:
            self._outcomes.append(outcome)
            self.is_over = is_last

    def _drawn(self, token: int, steered: bool, logits: torch.Tensor, parser: ReplyParser | _TextParser) -> Drawn:
        end: Literal["stop", "length"] | None = None
        if token in self.stop_ids:
            end, deltas = "stop", parser.stop(token)
        else:
            deltas = [] if token in self._vocabulary.stop_ids else parser.feed(token)  # It may be an ignored one.
            if len(self.tokens) == self.job.max_tokens:
                end, deltas = "length", deltas + parser.finish()

        alternatives = self.job.sampling.logprobs
        logprobs = None if alternatives is None else Logprobs.of(logits[:1], [token], alternatives)[0]
        explanation = explain(logits[-1], logits[0]) if self.job.explain else None
        return Drawn(token, deltas, end, parser.reasoning_tokens, logprobs, steered, explanation)


def make_matchers(job: Job, vocabulary: Vocabulary) -> tuple[Matcher | None, ...]:
    stop_ids = list(dict.fromkeys([*vocabulary.stop_ids, *job.stop_ids])) if job.stop_ids else None

    def make(budget: int | None) -> Matcher | None:
        if job.turn is not None:
            return job.turn.matcher(budget, stop_ids)
        return None if job.grammar is None else Matcher(job.grammar, vocabulary, budget, stop_ids)

    if job.max_tokens == 0:
        return (None,)
    matcher = make(job.max_tokens if job.is_budgeted else None)
    return (matcher, make(None)) if matcher is not None and job.is_budgeted else (matcher,)


def _check_ids(ids: Iterable[int], vocabulary: Vocabulary, field: str) -> None:
    for token in ids:
        if not 0 <= token < vocabulary.size:
            raise RequestError(f"{token} is no token; the ids run from 0 to {vocabulary.size - 1}", field)


class _TextParser:
    """A reply that is all content."""

    reasoning_tokens = 0

    def __init__(self, vocabulary: Vocabulary, is_free: bool) -> None:
        self._stream, self._is_free = TextStream(vocabulary), is_free

    def feed(self, token: int) -> list[Delta]:
        return self._content(self._stream.push(token))

    def stop(self, token: int) -> list[Delta]:
        return self.finish()

    def finish(self) -> list[Delta]:
        return self._content(self._stream.flush())

    def _content(self, text: str) -> list[Delta]:
        return [Content(text, self._is_free)] if text else []
