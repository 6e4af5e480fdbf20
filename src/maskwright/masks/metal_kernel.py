"""The kernel for torch's MPS device: one Metal thread per logit, which stores only if its bit is 0."""

from __future__ import annotations

from functools import cache
from typing import Any

import torch

SOURCE = """
kernel void mask_logits(
    device ELEMENT* logits, constant int* words, constant long* rows, constant long* mask_rows,
    constant long& height, constant long& row_stride, constant long& column_stride,
    constant long& mask_height, constant long& mask_width, constant long& word_row_stride, constant long& word_stride,
    constant long& offset, constant long& fill,
    uint2 place [[thread_position_in_grid]]) {
  const long row = rows[place.y], mask_row = mask_rows[place.y], column = place.x, token = column + offset;
  if (row < 0 || row >= height) return;
  const bool known = (token >> 5) < mask_width && mask_row >= 0 && mask_row < mask_height;
  const int word = known ? words[mask_row * word_row_stride + (token >> 5) * word_stride] : 0;
  if (((word >> int(token & 31)) & 1) == 0) logits[row * row_stride + column * column_stride] = ELEMENT(fill);
}
"""
"""The logits are bound as unsigned integers of their size, which also serves Metal versions without bfloat."""

ELEMENTS = {2: "ushort", 4: "uint"}


@cache
def _library(element: str) -> Any:
    return torch.mps.compile_shader(SOURCE.replace("ELEMENT", element))


def launch(
    logits: torch.Tensor,
    words: torch.Tensor,
    offset: int,
    fill: int,
    rows: torch.Tensor | None,
    mask_rows: torch.Tensor | None,
) -> None:
    if rows is None or mask_rows is None:
        rows = mask_rows = torch.arange(len(logits), device=logits.device)
    geometry = len(logits), *logits.stride(), *words.shape, *words.stride(), offset, fill
    if words.numel() == 0:  # An empty tensor has no buffer to bind.
        words = words.new_zeros(1)
    kernel = _library(ELEMENTS[logits.itemsize]).mask_logits
    kernel(logits, words, rows.long(), mask_rows.long(), *geometry, threads=(logits.shape[1], len(rows)))
