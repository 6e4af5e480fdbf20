"""The CUDA kernel. It never reads the logits: each lane looks up its column's bit, and stores only if it is 0."""

from __future__ import annotations

import torch
import triton
import triton.language as tl

BLOCK = 2048
# Triton would compile again whenever a number became 1 or a multiple of 16, or a pointer lost its alignment.
_POINTERS = ["logits", "words", "rows", "mask_rows"]
_SHAPE = ["height", "width", "row_stride", "column_stride"]
_MASK_SHAPE = ["mask_height", "mask_width", "word_row_stride", "word_stride"]


@triton.jit(do_not_specialize=[*_POINTERS, *_SHAPE, *_MASK_SHAPE, "offset"])  # type: ignore[untyped-decorator]
def mask_logits(  # type: ignore[no-untyped-def]
    logits, words, rows, mask_rows,
    height: tl.int64, width: tl.int64, row_stride: tl.int64, column_stride: tl.int64,
    mask_height: tl.int64, mask_width: tl.int64, word_row_stride: tl.int64, word_stride: tl.int64,
    offset: tl.int64,
    CHOSEN: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0).to(tl.int64)
    mask_row = row
    if CHOSEN:
        mask_row = tl.load(mask_rows + row).to(tl.int64)
        row = tl.load(rows + row).to(tl.int64)
    # Rows that came on the device are unchecked. One that does not exist is taken to be empty.
    row_width = tl.where((row >= 0) & (row < height), width, 0)
    row_words = tl.where((mask_row >= 0) & (mask_row < mask_height), mask_width, 0)
    columns = tl.program_id(1).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    tokens = columns + offset
    known = (tokens >> 5) < row_words
    word = tl.load(words + mask_row * word_row_stride + (tokens >> 5) * word_stride, mask=known, other=0)
    forbidden = ((word >> (tokens & 31).to(tl.int32)) & 1) == 0
    tl.store(logits + row * row_stride + columns * column_stride, float("-inf"), mask=forbidden & (columns < row_width))


def launch(
    logits: torch.Tensor,
    words: torch.Tensor,
    offset: int,
    fill: int,
    rows: torch.Tensor | None,
    mask_rows: torch.Tensor | None,
) -> None:
    """Triton converts minus infinity itself, so `fill` is not needed."""
    grid = len(logits if rows is None else rows), triton.cdiv(logits.shape[1], BLOCK)
    geometry = *logits.shape, *logits.stride(), *words.shape, *words.stride(), offset
    # Triton launches on the current device.
    with torch.cuda.device_of(logits):  # type: ignore[no-untyped-call]
        mask_logits[grid](logits, words, rows, mask_rows, *geometry, CHOSEN=rows is not None, BLOCK=BLOCK)
