"""Bars for long work, which are for people and not for logs."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import transformers
from tqdm.auto import tqdm


def progress_bar(total: int, done: int = 0, is_shown: bool | None = None) -> Any:
    """A tqdm bar on standard error. With `is_shown=None` it shows if that is a terminal."""
    return tqdm(total=total, initial=done, unit="reply", disable=None if is_shown is None else not is_shown)


@contextmanager
def loading() -> Iterator[None]:
    """transformers draws its own bars wherever standard error goes, unless it is told not to."""
    bars: Any = transformers.logging
    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    hides = bars.is_progress_bar_enabled() and not is_watched
    if hides:
        bars.disable_progress_bar()
    try:
        yield
    finally:
        if hides:
            bars.enable_progress_bar()
