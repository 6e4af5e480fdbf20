"""Bounds what all open requests hold together: places in the queue, and the bytes of their bodies."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from maskwright.server.faults import Fault
from maskwright.server.settings import Settings

_LARGEST_BODIES = 8
_LEAST_BODY_BYTES = 512 << 20
SMALL_BODY_BYTES = 1 << 18
"""So much of each body is not counted, so that large uploads cannot keep out an ordinary request."""


class Room:
    """Used from one event loop."""

    def __init__(self, size: int, reason: str) -> None:
        self._left, self._reason = size, reason

    @contextmanager
    def share(self) -> Iterator[Callable[[int], None]]:
        """Gives a function that sets the share to a size, or raises a 429. Leaving frees the share."""
        held = 0

        def hold(size: int) -> None:
            nonlocal held
            more = max(size, 0) - held
            if more > self._left:
                raise Fault(429, f"{self._reason}; try again shortly", code="queue_full")
            self._left -= more
            held += more

        try:
            yield hold
        finally:
            self._left += held


class Admission:
    def __init__(self, settings: Settings) -> None:
        self.places = Room(settings.parallel + settings.queue, "every lane is taken and the queue is full")
        body_bytes = max(_LARGEST_BODIES * settings.max_body_bytes, _LEAST_BODY_BYTES)
        self.body_bytes = Room(body_bytes, "too many large requests are open")
