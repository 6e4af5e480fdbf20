"""Gives freed memory back to the system.

glibc keeps what is freed, in one arena for each thread, and returns only an arena's end. Bodies and tensors of ever new
sizes leave holes before that end, so resident memory would creep although what is in use stays level.
"""

from __future__ import annotations

import asyncio
import ctypes

TRIM_SECONDS = 3
"""Pages that are given back must be faulted in again, so this is not done for each request."""


def trim() -> None:
    """Returns the holes too. Other allocators do so unasked."""
    if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        malloc_trim(0)


class Trimmer:
    """Used from one event loop."""

    def __init__(self) -> None:
        self._is_due = False

    def trim_soon(self) -> None:
        if not self._is_due:
            self._is_due = True
            asyncio.get_running_loop().call_later(TRIM_SECONDS, self._trim)

    def _trim(self) -> None:
        self._is_due = False
        trim()
