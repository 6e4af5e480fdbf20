"""Holds back Python's collector of cycles during a compile.

A compile makes thousands of objects, which live until it ends and then are mostly freed at once. Passes of the
collector before that find nothing, and they bring on a pass over the host's whole heap.
"""

from __future__ import annotations

import gc
import os
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

_pausing: set[object] = set()


def without_collection(run: Callable[[], Result]) -> Result:
    """Only the call that switched the collector off switches it on, so calls that overlap cannot starve it."""
    if not gc.isenabled():
        return run()
    try:
        _pausing.add(run)
        gc.disable()
        return run()
    finally:
        gc.enable()
        _pausing.discard(run)


def _after_fork() -> None:
    """The thread that would switch it on may not exist in the child."""
    if _pausing:
        gc.enable()
        _pausing.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
