"""The allowance of one compile, and the limits that every reader of a textual spec enforces."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import Any, TypeVar

from maskwright.errors import GrammarError
from maskwright.limits import DEFAULT_LIMITS, Limits

Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")


class Work:
    """Counts the steps of one try of a whole compile against `Limits.expansion_work`. One thread uses it."""

    __slots__ = ("_at_risk", "avoids_clauses", "left", "limits", "made_clauses", "paid")

    def __init__(self, limits: Limits = DEFAULT_LIMITS, *, avoids_clauses: bool = False) -> None:
        self.limits, self.left = limits, limits.expansion_work
        self.avoids_clauses = avoids_clauses
        """Whether schemas multiply the conditions on an object out, as they do in the second try."""
        self.made_clauses = False
        """Whether some schema has done otherwise."""
        self.paid: dict[Hashable, Any] = {}
        """The results of `remembered` functions that this compile has paid for."""
        self._at_risk = limits.expansion_work // 2

    def spend(self, steps: int = 1) -> None:
        self.left -= steps
        if self.left < 0:
            most = self.limits.expansion_work
            reason = f"compiling takes more than Limits.expansion_work={most} steps; simplify the spec"
            raise GrammarError(reason, limit="expansion_work")

    def if_affordable(self, build: Callable[[], Result]) -> Result | None:
        """Builds a part that the compile can do without, or returns None if it takes too much work.

        A failure is hardly held against the rest of the spec, but each one halves what the next part may take."""
        left, least = self.left, self.limits.expansion_work // 250
        allowed = self.left = min(left, self._at_risk)
        try:
            return build()
        except GrammarError:
            if self.left >= 0 or left <= least:
                raise
            self._at_risk = max(self._at_risk // 2, least)
            self.left = allowed - least
            return None
        finally:
            self.left += left - allowed


def with_work(limits: Limits, build: Callable[[Work], Result]) -> Result:
    """Runs a whole compile. `build` may be called twice, so it must start afresh each time.

    Clauses suit a schema's conditions on separate keys. Those that share keys prune each other if they are multiplied
    out early, so a compile that made clauses and ran out of work has a second try without them."""
    first = Work(limits)
    try:
        return build(first)
    except GrammarError:
        if first.left >= 0 or not first.made_clauses:
            raise
    return build(Work(limits, avoids_clauses=True))


def remembered(most: int) -> Callable[[Callable[[Key, Work], Result]], Callable[[Key, Work], Result]]:
    """Keeps the last `most` results of `build(key, work)`, which must not itself call a remembered function.

    A compile pays for its first use of a result what building it took, so no verdict depends on what is cached."""

    def decorate(build: Callable[[Key, Work], Result]) -> Callable[[Key, Work], Result]:
        @lru_cache(maxsize=most)
        def slot(key: Key, limits: Limits) -> list[tuple[Result, int]]:
            return []

        @wraps(build)
        def recall(key: Key, work: Work) -> Result:
            result: Result
            if (build, key) in work.paid:
                result = work.paid[build, key]
                return result
            kept, before = slot(key, work.limits), work.left
            if kept and kept[0][1] <= before:
                result, steps = kept[0]
                work.spend(steps)
            else:  # What cannot be paid for is built again, so that it fails where it would have.
                result = build(key, work)
                kept[:] = [(result, before - work.left)]
            work.paid[build, key] = result
            return result

        return recall

    return decorate


def check_text(text: object, noun: str, limits: Limits) -> None:
    if not isinstance(text, str):
        raise GrammarError(f"{noun} must be a string, not {type(text).__name__}")
    if len(text) > limits.spec_size:
        reason = f"{noun} has more than Limits.spec_size={limits.spec_size} characters; shorten it"
        raise GrammarError(reason, limit="spec_size")


def too_deep(limits: Limits) -> str:
    return f"groups are nested deeper than Limits.nesting={limits.nesting}; flatten them"


def place(text: str, offset: int) -> tuple[int, int]:
    """The line and the column of an offset, from 1."""
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
