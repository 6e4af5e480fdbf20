"""The allowance of one compile, and the limits that every reader of a textual spec enforces."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextvars import ContextVar
from dataclasses import replace
from functools import lru_cache, partial, wraps
from typing import Any, NamedTuple, TypeVar

from maskwright import _core
from maskwright.collector import without_collection
from maskwright.errors import GrammarError
from maskwright.limits import DEFAULT_LIMITS, Limits

Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")

_QUICK_STEPS: ContextVar[int | None] = ContextVar("quick_steps", default=None)


class _Receipt(NamedTuple):
    """A remembered result, and what it cost."""

    result: Any
    steps: int
    """Its own, without those of its `parts`."""
    parts: dict[Hashable, _Receipt]
    """Every remembered result that went into it, directly or not."""


class Work:
    """Counts the steps of one try of a whole compile against `Limits.expansion_work`. One thread uses it."""

    __slots__ = (
        "_allowance",
        "_at_risk",
        "_paid",
        "_paid_steps",
        "_used",
        "avoids_clauses",
        "dropped",
        "left",
        "limits",
        "made_clauses",
    )

    def __init__(self, limits: Limits = DEFAULT_LIMITS, *, avoids_clauses: bool = False) -> None:
        self.limits, self.left = limits, limits.expansion_work
        self.avoids_clauses = avoids_clauses
        """Whether schemas multiply the conditions on an object out, as they do in the second try."""
        self.made_clauses = False
        """Whether some schema has done otherwise."""
        self.dropped = 0
        """The parts that `if_affordable` gave up."""
        self._at_risk = limits.expansion_work
        self._allowance: _core.Allowance | None = None
        self._paid: dict[Hashable, _Receipt] = {}
        self._paid_steps = 0
        self._used: dict[Hashable, _Receipt] = {}  # by the remembered result that is being built

    @property
    def allowance(self) -> _core.Allowance:
        """The core's steps, for the questions that this compile asks it."""
        if self._allowance is None:
            self._allowance = _core.Allowance(self.limits)
        return self._allowance

    @property
    def ran_out(self) -> bool:
        """Whether the compile, or some part that it then did without, took too many steps."""
        return self.left < 0 or self.dropped > 0

    def narrow(self, share: int) -> None:
        """Before it begins, leaves the compile its limits over `share`, here and in the core."""
        if share > 1:
            self.left //= share
            self._allowance = _core.Allowance(_core_share(self.limits, share))

    def spend(self, steps: int = 1) -> None:
        self.left -= steps
        if self.left < 0:
            most = self.limits.expansion_work
            reason = f"compiling takes more than Limits.expansion_work={most} steps; simplify the spec"
            raise GrammarError(reason, limit="expansion_work")

    def if_affordable(self, build: Callable[[], Result]) -> Result | None:
        """Builds a part that the compile can do without, or returns None if it takes too much work.

        A failure is hardly held against the rest of the spec, but each one quarters what the next part may take."""
        left, least = self.left, self.limits.expansion_work // 250
        allowed = self.left = min(left, self._at_risk)
        try:
            return build()
        except GrammarError:
            if self.left >= 0 or left <= least:
                raise
            self.dropped += 1
            self._at_risk = max(self._at_risk // 4, least)
            self.left = allowed - least
            return None
        finally:
            self.left += left - allowed

    def shared_steps(self) -> dict[Hashable, int]:
        """What was paid for each remembered result."""
        return {name: receipt.steps for name, receipt in self._paid.items() if receipt.steps}

    def _pay(self, name: Hashable, receipt: _Receipt) -> bool:
        """Pays for a result that another compile built, if there is enough left."""
        unpaid = {part: each for part, each in receipt.parts.items() if part not in self._paid} | {name: receipt}
        steps = sum([each.steps for each in unpaid.values()])
        if steps > self.left:
            return False
        self.left -= steps
        self._paid_steps += steps
        self._paid |= unpaid
        return True

    def _build(self, name: Hashable, build: Callable[[Key, Work], Any], key: Key) -> _Receipt:
        outer, self._used = self._used, {}
        before = self.left + self._paid_steps  # Paying for a part leaves this sum as it is.
        try:
            result = build(key, self)
        finally:
            parts, self._used = self._used, outer
        receipt = self._paid[name] = _Receipt(result, before - (self.left + self._paid_steps), parts)
        self._paid_steps += receipt.steps
        return receipt


@lru_cache(maxsize=64)
def _core_share(limits: Limits, share: int) -> Limits:
    return replace(limits, reply_steps=limits.reply_steps // share + 1)


def with_work(limits: Limits, build: Callable[[Work], Result]) -> Result:
    """Runs a whole compile. `build` may be called twice, so it must start afresh each time.

    Clauses suit a schema's conditions on separate keys. Those that share keys prune each other if they are multiplied
    out early, so a compile that made clauses and ran out of work has a second try without them."""
    return without_collection(partial(_try_twice, limits, build))


def _try_twice(limits: Limits, build: Callable[[Work], Result]) -> Result:
    first = Work(limits)
    if steps := _QUICK_STEPS.get():
        return _quick_try(first, steps, build)
    try:
        result = build(first)
    except GrammarError:
        if not (first.ran_out and first.made_clauses):
            raise
    else:
        return _fuller(result, first, build) if first.dropped and first.made_clauses else result
    return build(Work(limits, avoids_clauses=True))


def if_quick(steps: int, compile: Callable[[], Result]) -> Result | None:
    """The result of a compile that goes through `with_work`, or None if it is refused or takes over about `steps`."""
    previous = _QUICK_STEPS.set(steps)
    try:
        return compile()
    except GrammarError:
        return None
    finally:
        _QUICK_STEPS.reset(previous)


def _quick_try(work: Work, steps: int, build: Callable[[Work], Result]) -> Result:
    share = work.limits.expansion_work // steps
    work.narrow(share)
    result = build(work)
    # A compile may do without a part that it cannot afford, and is then not the one that was asked for.
    core_ran_low = 2 * work.allowance.spent * share > work.limits.reply_steps
    if work.ran_out or core_ran_low:
        raise GrammarError("this compile is not quick")
    return result


def _fuller(result: Result, first: Work, build: Callable[[Work], Result]) -> Result:
    """The first try's result, unless the second drops less."""
    second = Work(first.limits, avoids_clauses=True)
    try:
        other = build(second)
    except GrammarError:
        return result
    return other if second.dropped < first.dropped else result


def remembered(most: int) -> Callable[[Callable[[Key, Work], Result]], Callable[[Key, Work], Result]]:
    """Keeps the last `most` results of `build(key, work)`, which may call other remembered functions.

    A compile pays for its first use of a result what building it took, so no verdict depends on what is cached."""

    def decorate(build: Callable[[Key, Work], Result]) -> Callable[[Key, Work], Result]:
        @lru_cache(maxsize=most)
        def slot(key: Key, limits: Limits) -> list[_Receipt]:
            return []

        @wraps(build)
        def recall(key: Key, work: Work) -> Result:
            name = build, key
            if (receipt := work._paid.get(name)) is None:
                kept = slot(key, work.limits)
                receipt = kept[0] if kept else None
                # What cannot be paid for is built again, so that it fails where it would have.
                if receipt is None or not work._pay(name, receipt):
                    receipt = work._build(name, build, key)
                    kept[:] = [receipt]
            work._used |= receipt.parts
            work._used[name] = receipt
            result: Result = receipt.result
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
