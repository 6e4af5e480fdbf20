"""A cache bounded by the size of its entries, since one grammar can outweigh thousands."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")

_LEAST_WEIGHT = 4000
"""What an entry costs however small it is."""


class WeighedCache(Generic[Value]):
    """Keeps the most recently used values, up to a weight of `capacity` in all."""

    def __init__(self, capacity: int) -> None:
        self._room = capacity
        self._entries: OrderedDict[Hashable, tuple[Value, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], Value], weigh: Callable[[Value], int]) -> Value:
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                return self._entries[key][0]
        value = make()  # Outside the lock, so that a slow compile holds up nobody else.
        weight = max(weigh(value), _LEAST_WEIGHT)
        with self._lock:
            if key not in self._entries:
                self._entries[key] = value, weight
                self._room -= weight
            while self._room < 0 and len(self._entries) > 1:
                self._room += self._entries.popitem(last=False)[1][1]
        return value
