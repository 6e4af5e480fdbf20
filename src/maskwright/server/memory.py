"""Keeps resident memory level. Left alone, glibc, oneDNN and Python's collector each make it creep."""

from __future__ import annotations

import asyncio
import ctypes
import gc
import os
import resource
import sys

TRIM_SECONDS = 3
"""Pages that are given back must be faulted in again, so this is not done for each request."""
_KEPT_KERNELS = 128


def bound_kernels() -> None:
    """Comes before the first forward pass. On a CPU, torch has oneDNN generate code for each new shape of a convolution
    or a 16-bit product, and keep 1,024. Every length of a prompt is such a shape."""
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, str(_KEPT_KERNELS))


def freeze_loaded() -> None:
    """Python makes a full collection only once the objects that outlive the others have grown by a quarter. Beside
    torch's million, cycles would wait for hours, and then stall every reply."""
    gc.collect()
    gc.freeze()
    gc.collect()  # It counts those objects anew.


def trim() -> None:
    """glibc gives back only the end of an arena. This also returns the holes that bodies and tensors leave in it."""
    if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        malloc_trim(0)


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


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
