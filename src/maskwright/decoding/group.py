"""The ranks that take each step together, in the case that there is one. `ranks` has the case of several."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import torch

from maskwright.decoding.columns import Columns
from maskwright.decoding.sequence import Sequence
from maskwright.errors import MaskwrightError
from maskwright.masks import apply_mask
from maskwright.masks.buffer import MaskBuffer
from maskwright.masks.failures import Row, fill_sparing, set_apart
from maskwright.vocabulary import Vocabulary

Value = TypeVar("Value")


@dataclass
class Turnover:
    """The sequences that leave before a step, by their keys, and those that join. One that is over must leave."""

    leave: list[int] = field(default_factory=list)
    join: list[Sequence] = field(default_factory=list)


class Group:
    rank, size = 0, 1
    columns: Columns

    def attach(self, width: int, vocabulary: Vocabulary, device: torch.device) -> None:
        """Comes before the first step. `width` is that of this rank's logits."""
        self.columns = Columns([width])
        self._buffer = MaskBuffer(1, vocabulary.size, device)
        self._vocabulary = vocabulary

    def announce(self, turnover: Turnover) -> None:
        """Has the other ranks take the step that the first is about to."""

    def share(self, value: Value) -> Value:
        """The first rank's value."""
        return value

    def agrees(self, value: int) -> bool:
        """Whether every rank has this value."""
        return True

    def mask(self, logits: torch.Tensor, rows: list[Row]) -> Mapping[int, MaskwrightError]:
        """Masks each row of logits in place by its matcher, and returns the errors of the rows that it could not.
        A GPU is still busy with the forward pass while the masks are filled."""
        healthy, errors = set_apart(rows)
        constrained = [row for row, matcher in enumerate(healthy) if matcher is not None]
        if constrained:
            if len(self._buffer.on_device) < len(rows):
                self._buffer = MaskBuffer(2 * len(rows), self._vocabulary.size, logits.device)
            errors |= fill_sparing(healthy, self._buffer.host())
            apply_mask(logits, self._buffer.upload(len(rows)), rows=constrained)
        return errors
