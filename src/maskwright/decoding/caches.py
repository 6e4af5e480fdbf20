"""The one owner of the model's caches. It lends one to each sequence for its prompt, then stacks them into batches."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import torch

from maskwright.decoding import layers
from maskwright.decoding.group import Group
from maskwright.decoding.runner import Batch, Runner
from maskwright.decoding.sequence import Sequence

logger = logging.getLogger(__name__)

MOST_PADDING = 8192
"""Rows that differ by more tokens than this run apart: a short row would cost the memory and time of the long one."""


class Caches:
    def __init__(self, runner: Runner, group: Group) -> None:
        self.batches: list[Batch] = []
        """Of the sequences that are past their prompts."""
        self._runner, self._group = runner, group
        self._lent: dict[Sequence, Batch] = {}

    def lend(self, sequence: Sequence) -> Batch:
        """A cache of its own, to read its prompt into."""
        self._lent[sequence] = Batch([sequence])
        return self._lent[sequence]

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
        """Frees the rows that these sequences have in a batch."""
        rows = [row for row, sequence in enumerate(batch.sequences) if sequence not in leaving]
        if not rows:
            self.discard(batch)
        elif len(rows) < len(batch.sequences):
            batch.sequences = [batch.sequences[row] for row in rows]
            layers.select(batch.cache, torch.tensor(rows, device=self._runner.device), max(batch.lengths))

    def holding(self, sequences: Collection[Sequence]) -> list[Batch]:
        """The batches, lent ones too, in which any of these has a row."""
        every = [*self._lent.values(), *self.batches]
        return [batch for batch in every if any(sequence in sequences for sequence in batch.sequences)]

    def discard(self, batch: Batch) -> None:
        """Frees a whole batch, whatever state it is in."""
        self.batches = [other for other in self.batches if other is not batch]
        self._lent = {sequence: other for sequence, other in self._lent.items() if other is not batch}

    def _fits(self, sequence: Sequence, batch: Batch) -> bool:
        lengths = [*batch.lengths, sequence.length]
        return self._runner.can_stack and max(lengths) - min(lengths) <= MOST_PADDING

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
