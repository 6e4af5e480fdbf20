"""Rows whose matchers fail.

Whether a call passes a limit depends on what is cached, so one rank's matcher can fail where the others' do not. That
rank must go on making the same collective calls as they do. So the error takes the matcher's place until the next
masks are filled, where all ranks learn of it together.
"""

from __future__ import annotations

from collections.abc import Sequence

from maskwright._core import Matcher, fill_masks
from maskwright.errors import MaskwrightError
from maskwright.masks.layout import Mask

Row = Matcher | MaskwrightError | None
"""A row's matcher, the error that making or advancing it raised, or None if the row is free."""


def set_apart(rows: Sequence[Row]) -> tuple[list[Matcher | None], dict[int, MaskwrightError]]:
    """The matchers, with None for each error, and the errors by row."""
    errors = {place: row for place, row in enumerate(rows) if isinstance(row, MaskwrightError)}
    return [None if isinstance(row, MaskwrightError) else row for row in rows], errors


def fill_sparing(matchers: Sequence[Matcher | None], mask: Mask) -> dict[int, MaskwrightError]:
    """`fill_masks`, but it returns the errors of the rows that fail. Only wrong arguments raise."""
    try:
        fill_masks(matchers, mask)
    except MaskwrightError as error:
        return dict(error.rows)  # type: ignore[attr-defined]
    except (TypeError, ValueError):
        raise
    except Exception as error:  # Such as a lack of memory. It names no row, so each is tried alone.
        if len(matchers) == 1:
            return {0: MaskwrightError(f"the matcher failed with {type(error).__name__}")}
        alone = (fill_sparing([matcher], mask[row : row + 1]) for row, matcher in enumerate(matchers))
        return {row: errors[0] for row, errors in enumerate(alone) if errors}
    return {}
