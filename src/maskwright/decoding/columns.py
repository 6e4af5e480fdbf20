"""The part of the vocabulary whose logits a rank holds."""

from __future__ import annotations

from collections.abc import Sequence

import torch
import torch.distributed as distributed
from torch.nn.functional import pad


class Columns:
    """Rank `i` holds the next `widths[i]` columns. With several ranks, `join` and `collect` are collective calls."""

    def __init__(self, widths: Sequence[int], rank: int = 0) -> None:
        self.widths = tuple(widths)
        self.offset, self.width, self.total = sum(widths[:rank]), widths[rank], sum(widths)

    def __contains__(self, token: int) -> bool:
        return self.offset <= token < self.offset + self.width

    def of(self, whole: torch.Tensor) -> torch.Tensor:
        return whole[..., self.offset : self.offset + self.width]

    def join(self, own: torch.Tensor) -> torch.Tensor:
        """All the columns, from each rank's own."""
        if len(self.widths) == 1:
            return own
        parts = self.collect(pad(own, (0, max(self.widths) - self.width)))
        return torch.cat([part[..., :width] for part, width in zip(parts, self.widths, strict=True)], dim=-1)

    def collect(self, own: torch.Tensor) -> torch.Tensor:
        """Every rank's tensor of one shape, along a new first dimension."""
        if len(self.widths) == 1:
            return own[None]
        parts = own.new_empty((len(self.widths), *own.shape))
        distributed.all_gather(list(parts), own.contiguous())
        return parts
