"""A reply that is read while it is written."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from functools import cache
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Stream(Iterator[str], Generic[Value]):
    """The pieces of a reply's text. No thread of its own writes them: reading them runs the model."""

    def __init__(self, pieces: Generator[str], finish: Callable[[], Value]) -> None:
        self._pieces, self._finish = pieces, cache(finish)  # A validator is run once.

    def __next__(self) -> str:
        return next(self._pieces)

    def result(self) -> Value:
        """What the model's call would have returned or raised. It first reads any pieces that are left."""
        for _ in self:
            pass
        return self._finish()

    def __enter__(self) -> Stream[Value]:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Gives up the rest of the reply, as dropping the stream does."""
        self._pieces.close()
