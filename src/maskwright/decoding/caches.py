"""The one owner of the model's caches.

It lends one to each sequence for its prompt, filled with what the prompt cache holds of that. It stacks them into
batches, crops refused drafts off them, and keeps what has been read for later prompts.
"""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import torch

from maskwright.decoding import layers
from maskwright.decoding.group import Group
from maskwright.decoding.prefixes import Prefixes, State
from maskwright.decoding.runner import Batch, Runner
from maskwright.decoding.sequence import Sequence

logger = logging.getLogger(__name__)

MOST_PADDING = 8192
"""Rows that differ by more tokens than this run apart: a short row would cost the memory and time of the long one."""
_LEAST_MARKED = 16
"""A mark costs a pass and a copy of the state, which fewer tokens than this do not repay."""


class Caches:
    def __init__(self, runner: Runner, group: Group, prompt_cache_bytes: int) -> None:
        self.batches: list[Batch] = []
        """Of the sequences that are past their prompts."""
        self.prefixes: Prefixes | None = None
        self._runner, self._group = runner, group
        self._lent: dict[Sequence, Batch] = {}
        if prompt_cache_bytes and runner.sample_cache is not None:
            _, self._outline, size = layers.take_apart(runner.sample_cache)
            self.prefixes = Prefixes(prompt_cache_bytes, needs_states=size > 0)

    def should_wait(self, sequence: Sequence) -> bool:
        """Whether a sequence that has not begun should leave its next chunk to another, which is about to read it."""
        if sequence in self._lent:
            return False
        ends = ((other, other.length + self._runner.chunk) for other in self._reading_for(sequence))
        return any(_shares(sequence, other.job.prompt.ids[:end]) for other, end in ends)

    def lend(self, sequence: Sequence) -> tuple[Batch, set[int]]:
        """A cache of its own, to read its prompt into, and the lengths at which to `keep` it."""
        batch, marks = Batch([sequence]), set()
        if self.prefixes is not None:
            for other in self._reading_for(sequence):
                if _shares(sequence, other.job.prompt.ids[: other.length]):
                    self.keep(self._lent[other], other)
            shared = self._restore(batch, self.prefixes)
            marks = {len(sequence.job.prompt.ids)} | (_marks(sequence, shared) if self.prefixes.needs_states else set())
        self._lent[sequence] = batch
        return batch, marks

    def keep(self, batch: Batch, sequence: Sequence) -> None:
        """Stores a sequence's row in the prompt cache. A failure costs only that."""
        if self.prefixes is None or not sequence.length:
            return
        try:
            row = layers.row_of(batch.cache, batch.sequences.index(sequence), sequence.length)
            keys, rest, size = layers.take_apart(row)
            ids = (sequence.job.prompt.ids + sequence.tokens)[: sequence.length]
            self.prefixes.add(sequence.owner, ids, keys, State(rest, size) if size else None)
        except Exception:
            logger.exception("A prompt could not be cached")

    def gather(self) -> None:
        """Moves each sequence that has begun its reply into a batch."""
        for sequence in [sequence for sequence in self._lent if sequence.tokens]:
            own = self._lent.pop(sequence)
            batch = next((batch for batch in self.batches if self._fits(sequence, batch)), None)
            if batch is None or not self._stack(batch, own):
                self.batches.append(own)

    @contextmanager
    def tentatively(self, batch: Batch, width: int) -> Iterator[None]:
        """Round a pass of `width` tokens and its draws. The cache then forgets the tokens that were not drawn."""
        if width > 1:
            layers.record(batch.cache, width)
        yield
        if width > 1:
            counts = [sequence.excess for sequence in batch.sequences]
            for sequence, count in zip(batch.sequences, counts, strict=True):
                sequence.length -= count
            layers.crop(batch.cache, counts, max(batch.lengths))

    def release(self, batch: Batch, leaving: Collection[Sequence]) -> None:
        """Frees the rows that these sequences have in a batch, and keeps what they have read."""
        for sequence in batch.sequences:
            if sequence in leaving and sequence.length != len(sequence.job.prompt.ids):  # That length is kept already.
                self.keep(batch, sequence)
        self._remove(batch, leaving)

    def thin(self, batch: Batch) -> None:
        """Gives each row that has grown too long to share its cache a batch of its own."""
        if len(batch.sequences) == 1:
            return
        grown = {each: row for row, each in enumerate(batch.sequences) if each.length >= self._runner.most_stacked}
        self.batches += [Batch([each], layers.row_of(batch.cache, row, each.length)) for each, row in grown.items()]
        self._remove(batch, grown)

    def holding(self, sequences: Collection[Sequence]) -> list[Batch]:
        """The batches, lent ones too, in which any of these has a row."""
        every = [*self._lent.values(), *self.batches]
        return [batch for batch in every if any(sequence in sequences for sequence in batch.sequences)]

    def discard(self, batch: Batch) -> None:
        """Frees a whole batch, whatever state it is in."""
        self.batches = [other for other in self.batches if other is not batch]
        self._lent = {sequence: other for sequence, other in self._lent.items() if other is not batch}

    def _remove(self, batch: Batch, sequences: Collection[Sequence]) -> None:
        rows = [row for row, sequence in enumerate(batch.sequences) if sequence not in sequences]
        if not rows:
            self.discard(batch)
        elif len(rows) < len(batch.sequences):
            batch.sequences = [batch.sequences[row] for row in rows]
            layers.select(batch.cache, torch.tensor(rows, device=self._runner.device), max(batch.lengths))

    def _reading_for(self, sequence: Sequence) -> list[Sequence]:
        """The sequences in the middle of their prompts whose work this one may use."""
        if self.prefixes is None or sequence.job.prompt_logprobs is not None:
            return []
        reading = (other for other in self._lent if other.length < len(other.job.prompt.ids))
        return [other for other in reading if other.owner == sequence.owner]

    def _restore(self, batch: Batch, prefixes: Prefixes) -> int:
        """Fills a new batch from the prompt cache. Returns how much of the prompt an earlier one shared."""
        (sequence,) = batch.sequences
        prompt, shared, length, cache = sequence.job.prompt, 0, 0, None
        try:
            if sequence.job.prompt_logprobs is None:  # Logits are not stored, so the last token is always read.
                match = prefixes.find(sequence.owner, prompt.ids[:-1])
                if match.length >= max(prompt.images_end, 1):
                    cache = layers.put_together(match.keys, match.state.cache if match.state else self._outline)
                shared, length = match.shared, 0 if cache is None else match.length
        except Exception:
            logger.exception("A cached prompt could not be used")
        # A rank that ran out of memory may hold less than the others.
        if not (self._group.agrees(shared) and self._group.agrees(length)):
            return 0
        batch.cache, sequence.length, sequence.cached_tokens = cache, length, length
        return shared

    def _fits(self, sequence: Sequence, batch: Batch) -> bool:
        lengths = [*batch.lengths, sequence.length]
        has_room = max(lengths) < self._runner.most_stacked
        return self._runner.can_stack and has_room and max(lengths) - min(lengths) <= MOST_PADDING

    def _stack(self, batch: Batch, own: Batch) -> bool:
        """Unless it succeeds on every rank, the batch stays as it was."""
        height, length = len(batch.sequences), max(batch.lengths)
        try:
            layers.stack(batch.cache, own.cache)
            is_stacked = True
        except Exception:
            logger.exception("A row could not join its batch, and runs apart")
            is_stacked = False
        if self._group.agrees(is_stacked) and is_stacked:
            batch.sequences += own.sequences
            return True
        layers.select(batch.cache, slice(height), length)
        return False


def _shares(sequence: Sequence, ids: list[int]) -> bool:
    return sequence.job.prompt.ids[: len(ids)] == ids


def _marks(sequence: Sequence, shared: int) -> set[int]:
    """Where a later prompt may part from this one: where this one parted from the earlier ones, and ever more thinly
    back from its end. A template may write the last few tokens otherwise in the next turn, and another question about
    the same document changes some more."""
    prompt = sequence.job.prompt
    before_end = (len(prompt.ids) - 8**power for power in range(1, 8))
    least = max(sequence.length + _LEAST_MARKED, prompt.images_end)
    return {mark for mark in (shared, *before_end) if mark >= least}
