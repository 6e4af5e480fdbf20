"""The kernel in torch's own operations, for a GPU on which Triton cannot compile. It never waits for the device."""

from __future__ import annotations

import torch


def launch(
    logits: torch.Tensor,
    words: torch.Tensor,
    offset: int,
    fill: int,
    rows: torch.Tensor | None,
    mask_rows: torch.Tensor | None,
) -> None:
    height, width = logits.shape
    # One more row and one more word, all zeros, stand for whatever the mask lacks.
    mask_height, mask_width = words.shape
    words = torch.nn.functional.pad(words, (0, 1, 0, 1))
    words = words[:height] if mask_rows is None else words[_or_spare(mask_rows, mask_height)]
    tokens = torch.arange(offset, offset + width, device=logits.device)
    forbidden = (words[:, (tokens >> 5).clamp(max=mask_width)] >> (tokens & 31).int()) & 1 == 0
    if rows is not None:
        votes = torch.zeros((height + 1, width), dtype=torch.int32, device=logits.device)
        forbidden = votes.index_add_(0, _or_spare(rows, height), forbidden.int())[:height] > 0
    logits.masked_fill_(forbidden, -torch.inf)


def _or_spare(rows: torch.Tensor, height: int) -> torch.Tensor:
    """Rows that came on the device are unchecked."""
    return rows.where((rows >= 0) & (rows < height), height)
