"""A mask is an int32 array with a row per reply. Token `t` is bit `t % 32` of word `t // 32`, and 1 allows it."""

from __future__ import annotations

import operator

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.int32]


def word_count(columns: int) -> int:
    return (columns + 31) // 32


def allocate_mask(rows: int, size: int) -> Mask:
    """A mask of `rows` rows for a vocabulary of `size` columns. It starts by allowing every token."""
    rows, size = operator.index(rows), operator.index(size)
    if rows < 0 or size < 1:
        raise ValueError(f"a mask needs 0 or more rows and a size of 1 or more, not {rows} and {size}")
    return np.full((rows, word_count(size)), -1, dtype=np.int32)
