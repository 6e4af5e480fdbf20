"""One step of decoding for every reply in progress: schedule, draft, forward, mask, draw, commit.

Every rank takes the same step, so what decides its course must be known to them all. A sequence that fails on one rank
goes through the motions until the next election tells the others.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from maskwright.decoding.caches import Caches
from maskwright.decoding.columns import Columns
from maskwright.decoding.drafts import Drafter, Drafts
from maskwright.decoding.errors import StartError, typed
from maskwright.decoding.group import Group, Turnover
from maskwright.decoding.jobs import Outcome
from maskwright.decoding.runner import Batch, Runner
from maskwright.decoding.sampling import Logprobs, elect
from maskwright.decoding.sequence import Sequence
from maskwright.masks.failures import Row
from maskwright.vocabulary import Vocabulary

logger = logging.getLogger(__name__)


class Lanes:
    def __init__(
        self, model: object, vocabulary: Vocabulary, group: Group, *, drafts: bool, prompt_cache_bytes: int
    ) -> None:
        try:
            self.runner = Runner(model)
        except Exception as error:
            advice = "; --tensor-parallel must divide its numbers of attention heads" * (group.size > 1)
            raise StartError(f"the model fails its first forward pass ({error}){advice}") from error
        group.attach(self.runner.width, vocabulary, self.runner.device)
        self._group, self.drafter, self._prompt_cache_bytes = group, Drafter(), prompt_cache_bytes
        self._takes_drafts = drafts and self.runner.can_crop()
        if drafts and not self._takes_drafts:
            logger.info("This model's cache cannot forget a refused token, so it runs without drafts")
        self.clear()
        if prompt_cache_bytes and self.caches.prefixes is None:
            logger.info("This model cannot go on from a stored cache, so prompts are not cached")

    def clear(self) -> None:
        """Forgets every sequence and cache, as after a step that was cut short."""
        self.caches = Caches(self.runner, self._group, self._prompt_cache_bytes)
        self._sequences: dict[int, Sequence] = {}
        self._reading: dict[Sequence, Iterator[torch.Tensor | None]] = {}

    @torch.inference_mode()
    def step(self, turnover: Turnover) -> dict[Sequence, list[Outcome]]:
        self._schedule(turnover)
        for batch in self.caches.batches:
            with self._failing_together(batch):
                self._advance(batch)
        if logits := self._read_prompts():
            self._draw(logits)
        return {sequence: sequence.take_outcomes() for sequence in self._sequences.values()}

    def _schedule(self, turnover: Turnover) -> None:
        leaving = {self._sequences.pop(key) for key in turnover.leave}
        for batch in self.caches.holding(leaving):
            with self._failing_together(batch):
                self.caches.release(batch, leaving)
        for sequence in leaving:
            self._reading.pop(sequence, None)
        for batch in list(self.caches.batches):
            with self._failing_together(batch):
                self.caches.thin(batch)
        self.caches.gather()
        for sequence in turnover.join:
            self._sequences[sequence.key] = sequence
            self._reading[sequence] = self._read(sequence)

    def _advance(self, batch: Batch) -> None:
        """One pass, and a token or more for each row. A draft only supplies logits ahead of time: each token is
        masked and drawn in its turn, and a row goes on to the next place if that token is the one that was fed."""
        began = time.perf_counter()
        drafts = self._draft(batch)
        kept = dict.fromkeys(batch.sequences, 0)
        with self.caches.tentatively(batch, drafts.width):
            logits = dict(zip(batch.sequences, self.runner.advance(batch, drafts.tokens, drafts.width), strict=True))
            fed = dict(zip(batch.sequences, drafts.tokens, strict=True))
            going_on, place = batch.sequences, 0
            while going_on:
                drawn = self._draw({sequence: logits[sequence][place] for sequence in going_on})
                going_on = [sequence for sequence in drawn if sequence.tokens[-1:] == fed[sequence][place : place + 1]]
                place += 1
                kept |= dict.fromkeys(going_on, place)
        if self._may_draft(batch) and self._group.rank == 0:
            self.drafter.review(batch, drafts, list(kept.values()), time.perf_counter() - began)

    def _may_draft(self, batch: Batch) -> bool:
        return self._takes_drafts and any(sequence.job.drafts for sequence in batch.sequences)

    def _draft(self, batch: Batch) -> Drafts:
        none = Drafts(1, [([], []) for _ in batch.sequences])
        if not self._may_draft(batch):
            return none
        return self._group.share(none if self._group.rank else self.drafter.plan(batch, self.runner.widest(batch)))

    def _read_prompts(self) -> dict[Sequence, torch.Tensor]:
        """Prompts take turns, and a step ends with the first chunk that finishes none. So a long prompt holds up
        neither the replies in progress nor a short prompt behind it."""
        logits: dict[Sequence, torch.Tensor] = {}
        for sequence in list(self._reading):
            if self.caches.should_wait(sequence):
                continue
            reader = self._reading.pop(sequence)
            for first in reader:
                if first is None:
                    self._reading[sequence] = reader
                    return logits
                logits[sequence] = first
        return logits

    def _read(self, sequence: Sequence) -> Iterator[torch.Tensor | None]:
        """Yields None after each chunk but the last, and then the logits for the first token, if one is to be drawn."""
        job, (batch, marks) = sequence.job, self.caches.lend(sequence)
        with self._failing_together(batch):
            for logits in self.runner.read(batch, marks):
                if sequence.length in marks:
                    self.caches.keep(batch, sequence)
                if job.prompt_logprobs is not None:
                    self._score(sequence, logits, job.prompt_logprobs)
                if sequence.length < len(job.prompt.ids):
                    yield None
            sequence.start()
            if job.max_tokens:
                yield logits[-1]

    def _score(self, sequence: Sequence, logits: torch.Tensor, alternatives: int) -> None:
        """`logits` follow each token of the chunk that the sequence has just read."""
        logits = self._group.columns.join(logits)
        with sequence.failing_alone("scoring the prompt"):
            following = sequence.job.prompt.ids[sequence.length - len(logits) + 1 : sequence.length + 1]
            sequence.prompt_logprobs += Logprobs.of(_finite(logits[: len(following)].clone()), following, alternatives)

    def _draw(self, logits: dict[Sequence, torch.Tensor]) -> list[Sequence]:
        """Masks, draws and commits one token for each sequence. Returns those that got one."""
        spans: dict[Sequence, slice] = {}
        copies: list[torch.Tensor] = []
        rows: list[Row] = []
        for sequence, row in logits.items():
            own = sequence.rows()
            spans[sequence] = slice(len(rows), len(rows) + len(own))
            copies += [row] * len(own)
            rows += own
        table = _finite(torch.stack(copies))
        errors = self._group.mask(table, rows)

        tables: dict[Sequence, torch.Tensor] = {}
        proposals: list[torch.Tensor] = []
        for sequence, span in spans.items():
            for error in (errors[row] for row in range(span.start, span.stop) if row in errors):
                sequence.fail(error)
            columns, tables[sequence] = self._group.columns, table[span]
            if sequence.needs_all_columns:
                columns, tables[sequence] = Columns([columns.total]), columns.join(table[span])
            proposals.append(sequence.propose(tables[sequence], columns))

        tokens = iter(elect(torch.cat(proposals), self._group.columns))
        return [
            sequence
            for sequence in spans
            if sequence.commit([next(tokens) for _ in sequence.matchers], tables[sequence])
        ]

    @contextmanager
    def _failing_together(self, batch: Batch) -> Iterator[None]:
        """Work on a cache that fails, as for lack of memory, takes only that cache's rows with it."""
        try:
            yield
        except Exception as error:
            if self._group.size > 1:  # The ranks may now be at different collectives.
                raise
            logger.exception("A forward pass failed")
            self.caches.discard(batch)
            for sequence in batch.sequences:
                sequence.fail(typed(error, "the model"))


def _finite(logits: torch.Tensor) -> torch.Tensor:
    """In place. An overflow still ranks first, and what is not a number is never drawn."""
    return logits.nan_to_num_(nan=-torch.inf, posinf=1e30, neginf=-torch.inf)
