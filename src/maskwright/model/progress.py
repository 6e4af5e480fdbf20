"""A bar for long work, which only a terminal shows."""

from __future__ import annotations

from typing import Any

from tqdm.auto import tqdm


def progress_bar(total: int, done: int = 0, is_shown: bool | None = None) -> Any:
    """A tqdm bar on standard error. With `is_shown=None` it shows if that is a terminal."""
    return tqdm(total=total, initial=done, unit="reply", disable=None if is_shown is None else not is_shown)
