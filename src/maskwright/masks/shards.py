"""Vocabulary shards: the columns of the logits that one rank holds, and the words of a mask that cover them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, TypeVar

from maskwright.masks.layout import word_count

Array = TypeVar("Array", bound=Any)


@dataclass(frozen=True)
class Shard:
    """`width` columns from `offset` on. They may start and end inside a word, and run past the vocabulary."""

    offset: int
    width: int

    def __post_init__(self) -> None:
        if self.offset < 0 or self.width < 0:
            raise ValueError(f"a shard's offset and width must not be negative, not {self.offset} and {self.width}")

    @classmethod
    def from_widths(cls, widths: Iterable[int]) -> list[Shard]:
        """Consecutive shards, one for each rank's width."""
        listed = list(widths)
        return [cls(end - width, width) for end, width in zip(accumulate(listed), listed, strict=True)]

    @classmethod
    def split(cls, size: int, ranks: int, *, pad_to: int | None = None) -> list[Shard]:
        """As `torch.chunk` and DTensor split `size` columns: the last shards may be short, or empty. With `pad_to`,
        all have one width, which is a multiple of it, and the last ones hold padding instead."""
        if size < 0 or ranks < 1 or (pad_to is not None and pad_to < 1):
            raise ValueError(f"{size} columns cannot be split over {ranks} ranks with pad_to={pad_to}")
        width = -(-size // ranks)
        if pad_to is not None:
            return cls.from_widths([-(-width // pad_to) * pad_to] * ranks)
        return cls.from_widths(min(width, max(size - rank * width, 0)) for rank in range(ranks))

    @property
    def columns(self) -> slice:
        return slice(self.offset, self.offset + self.width)

    @property
    def word_count(self) -> int:
        return word_count(self.offset % 32 + self.width) if self.width else 0

    def words(self, mask: Array) -> Array:
        """A view of this shard's part of every row, for `apply_mask(logits, words, shard.offset, local=True)`.
        It has fewer than `word_count` words where the shard runs past the mask."""
        first = self.offset // 32
        part: Array = mask[..., first : first + self.word_count]
        return part
