"""The kernel for MLX, on Metal and on the CPU alike.

The logits are viewed in groups of 32 columns, and each word is broadcast over its group. `mx.compile` then fuses the
bit test and the choice into one pass. All other work here is on words."""

from __future__ import annotations

import mlx.core as mx
import numpy as np

from maskwright.masks.layout import Mask, word_count


@mx.compile
def _choose(groups: mx.array, words: mx.array, bits: mx.array) -> mx.array:
    return mx.where((words & bits) != 0, groups, float("-inf"))


def masked(
    logits: mx.array, mask: Mask | mx.array, offset: int, rows: list[int] | None, mask_rows: list[int] | None
) -> mx.array:
    height, width = logits.shape
    if logits.size == 0 or rows == []:
        return logits
    count = word_count(width)
    words = _aligned_words(mask, offset, count)
    words = words[:height] if rows is None or mask_rows is None else _spread(words, rows, mask_rows, height)
    # Only a width that is no multiple of 32 is padded, at the cost of a copy.
    padded = mx.pad(logits, [(0, 0), (0, 32 * count - width)]) if width % 32 else logits
    bits = mx.array(1 << np.arange(32, dtype=np.uint32))
    return _choose(padded.reshape(height, count, 32), words[:, :, None], bits).reshape(padded.shape)[:, :width]


def _aligned_words(mask: Mask | mx.array, offset: int, count: int) -> mx.array:
    """`count` words in which the token `offset` is the first bit. Past the mask they are zero."""
    first, shift = divmod(offset, 32)
    part = mask[:, first : first + count + 1]
    words = (part if isinstance(part, mx.array) else mx.array(np.ascontiguousarray(part))).astype(mx.uint32)
    words = mx.pad(words, [(0, 0), (0, count + 1 - words.shape[1])])
    return (words[:, :-1] >> shift) | (words[:, 1:] << (32 - shift)) if shift else words[:, :-1]


def _spread(words: mx.array, rows: list[int], mask_rows: list[int], height: int) -> mx.array:
    """A row of words for each row of the logits. One that is not chosen allows everything."""
    spread = mx.full((height, words.shape[1]), 0xFFFF_FFFF, dtype=mx.uint32)
    pairs = list(zip(rows, mask_rows, strict=True))
    while pairs:  # A row that is chosen twice takes a second round, and gets both masks, as in the other kernels.
        taken = dict(pairs)
        chosen = mx.array(list(taken))
        spread[chosen] = spread[chosen] & words[mx.array(list(taken.values()))]
        pairs = [(row, source) for row, source in pairs if taken[row] != source]
    return spread
