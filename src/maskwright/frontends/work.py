"""The limits that every reader of a textual spec enforces."""

from __future__ import annotations

from maskwright.errors import GrammarError
from maskwright.limits import Limits


class Work:
    """Counts the steps of one compile against `Limits.expansion_work`."""

    __slots__ = ("left", "limits")

    def __init__(self, limits: Limits) -> None:
        self.limits, self.left = limits, limits.expansion_work

    def spend(self, steps: int = 1) -> None:
        self.left -= steps
        if self.left < 0:
            limit = self.limits.expansion_work
            raise GrammarError(f"compiling takes more than Limits.expansion_work={limit} steps; simplify the spec")


def check_text(text: object, noun: str, limits: Limits) -> None:
    if not isinstance(text, str):
        raise GrammarError(f"{noun} must be a string, not {type(text).__name__}")
    if len(text) > limits.spec_size:
        raise GrammarError(f"{noun} has more than Limits.spec_size={limits.spec_size} characters; shorten it")


def too_deep(limits: Limits) -> str:
    return f"groups are nested deeper than Limits.nesting={limits.nesting}; flatten them"


def place(text: str, offset: int) -> tuple[int, int]:
    """The line and the column of an offset, from 1."""
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
