"""Rows whose matchers have already failed.

Whether a call passes a limit depends on what is cached, so one rank's matcher can fail where the others' do not. That
rank must go on making the same collective calls as they do. So the error takes the matcher's place until the next
masks are filled, where all ranks learn of it together.
"""

from __future__ import annotations

from collections.abc import Sequence

from maskwright._core import Matcher
from maskwright.errors import MaskwrightError

Row = Matcher | MaskwrightError | None
"""A row's matcher, the error that making or advancing it raised, or None if the row is free."""


def set_apart(rows: Sequence[Row]) -> tuple[list[Matcher | None], dict[int, MaskwrightError]]:
    """The matchers, with None for each error, and the errors by row."""
    errors = {place: row for place, row in enumerate(rows) if isinstance(row, MaskwrightError)}
    return [None if isinstance(row, MaskwrightError) else row for row in rows], errors
