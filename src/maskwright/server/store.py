"""Finished exchanges that a later request may refer to. They are in memory only, bounded, and expire."""

from __future__ import annotations

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

_SHARE = 8
"""One exchange may take the capacity over this, so that it cannot push out all the others."""
_ENTRY_BYTES = 256
"""What an entry costs besides its key and its value."""


@dataclass(eq=False)
class _Exchange:
    entries: dict[str, bytes]
    size: int


class Store:
    """An exchange's entries stay and go together, and the one unused for longest goes first. Any thread may call it."""

    def __init__(self, capacity: int, seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        """An exchange expires `seconds` after it was last put or read."""
        self._capacity, self._seconds, self._clock = capacity, seconds, clock
        self._lock = threading.Lock()  # It guards the three below.
        self.size = 0
        self._last_use: OrderedDict[_Exchange, float] = OrderedDict()
        self._by_key: dict[str, _Exchange] = {}

    def put(self, entries: dict[str, bytes]) -> None:
        """The keys are new. An exchange that is too large is not kept."""
        size = sum(_ENTRY_BYTES + len(key) + len(value) for key, value in entries.items())
        with self._lock:
            if entries and size <= self._capacity // _SHARE:
                exchange = _Exchange(entries, size)
                self._last_use[exchange] = self._clock()
                self._by_key.update(dict.fromkeys(entries, exchange))
                self.size += size
            self._trim()

    def get(self, key: str) -> bytes | None:
        with self._lock:
            self._trim()
            if (exchange := self._by_key.get(key)) is None:
                return None
            self._last_use[exchange] = self._clock()
            self._last_use.move_to_end(exchange)
            return exchange.entries[key]

    def drop(self, key: str) -> bool:
        """Removes the whole exchange that has this key. False if there is none."""
        with self._lock:
            self._trim()
            if (exchange := self._by_key.get(key)) is not None:
                self._remove(exchange)
            return exchange is not None

    def _trim(self) -> None:
        expired = self._clock() - self._seconds
        while self._last_use:
            exchange, last_use = next(iter(self._last_use.items()))
            if last_use > expired and self.size <= self._capacity:
                return
            self._remove(exchange)

    def _remove(self, exchange: _Exchange) -> None:
        del self._last_use[exchange]
        for key in exchange.entries:
            del self._by_key[key]
        self.size -= exchange.size
