"""Formulas under *and*, *or* and *not*, and the bookkeeping of one compile that every part of the algebra needs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from maskwright.errors import GrammarError
from maskwright.frontends.schema.places import Place, placed, pointer, refusal
from maskwright.frontends.schema.shapes import ANY, NONE, Combination, Formula, Shapes
from maskwright.frontends.schema.strings import StringShape
from maskwright.grammar import Relaxed
from maskwright.work import Work

Result = TypeVar("Result")

_DEEPEST_PROBE = 8


class _Circular(Exception):
    """A probe has come round to a formula whose shapes are still being worked out."""


class Formulas:
    expand: Callable[[Formula], Shapes]
    """Works out a formula's shapes. The reader sets it."""

    def __init__(self, work: Work, *, relax: bool) -> None:
        self.work = work
        self.relaxed: dict[str, Relaxed] = {}
        self.may_relax = relax
        self._has_blamed = False  # The innermost keyword in which the work runs out is the one to name.
        self._combinations: dict[tuple[frozenset[Formula], frozenset[Formula]], Combination] = {}
        self._open: dict[object, int] = {}  # each with the number of probes that were open when it began
        self._probes = 0
        self._few_objects = 256 if work.avoids_clauses else 6  # Past so many alternatives, conditions become clauses.
        self._admitted: dict[tuple[Formula, str], bool] = {}

    def unsupported(self, place: Place, reason: str, keyword: str | None = None, *, limit: str | None = None) -> None:
        """Refuses the keyword at `place`, or notes that the caller is about to drop it."""
        where = pointer(place)
        if not self.may_relax:
            raise GrammarError(f'{reason}; pass on_unsupported="relax" to ignore it', where, limit=limit)
        self.relaxed.setdefault(where, Relaxed(where, keyword or where.rpartition("/")[2], reason))

    def affordable(self, place: Place, keyword: str, combine: Callable[[], Result]) -> Result | None:
        """The result of the keyword at `place`, or None if it is relaxed because it takes too much work."""
        if self.may_relax:
            result = self.work.if_affordable(combine)
            if result is not None:
                return result
        else:
            try:
                return combine()
            except GrammarError:
                if self.work.left >= 0 or self._has_blamed:
                    raise
                self._has_blamed = True
        reason = f"enforcing this takes more than Limits.expansion_work={self.work.limits.expansion_work} steps"
        self.unsupported(place, reason, keyword, limit="expansion_work")
        return None

    def is_too_many(self, before: int, after: int) -> bool:
        """Whether a step has made so many more object shapes that it is better done with a clause."""
        too_many = before > 1 and after > max(self._few_objects, before * 1.4)
        self.work.made_clauses |= too_many
        return too_many

    def shapes(self, formula: Formula) -> Shapes:
        if formula.shapes is None:
            formula.shapes = self.guarded(formula, formula, self.expand)
        return formula.shapes

    def guarded(self, key: object, formula: Formula, expand: Callable[[Formula], Shapes]) -> Shapes:
        """Calls `expand(formula)` within the limits on nesting and work, and gives its refusals a place."""
        opened = self._open
        if key in opened:
            if opened[key] < self._probes:
                raise _Circular
            raise refusal(formula.place, "this schema refers to itself without going into a value; break the cycle")
        if len(opened) >= self.work.limits.nesting:
            if self._probes:
                raise _Circular
            reason = f"combinators are nested deeper than Limits.nesting={self.work.limits.nesting}"
            raise refusal(formula.place, reason, limit="nesting")
        opened[key] = self._probes
        try:
            self.work.spend()
            return expand(formula)
        except GrammarError as error:
            raise placed(error, formula.place) from None
        finally:
            del opened[key]

    def peek(self, formula: Formula) -> Shapes | None:
        """The shapes of a part of a value, unless they lie too deep or are still being worked out."""
        if formula.shapes is not None or self._probes >= _DEEPEST_PROBE:
            return formula.shapes
        self._probes += 1
        try:
            return self.shapes(formula)
        except _Circular:
            return None
        finally:
            self._probes -= 1

    def is_empty(self, formula: Formula) -> bool:
        """True only if no value can be in it. The core prunes what this misses."""
        shapes = self.peek(formula)
        if shapes is None or shapes.literals or shapes.numbers or shapes.arrays or shapes.objects:
            return False
        return all(shape.is_empty(self.work) for shape in shapes.strings)

    def admits_key(self, keys: Formula, key: str) -> bool:
        if keys is ANY:
            return True
        if (keys, key) not in self._admitted:
            self._admitted[keys, key] = any(shape.select((key,), self.work) for shape in self.shapes(keys).strings)
        return self._admitted[keys, key]

    def both(self, a: Formula, b: Formula) -> Formula:
        if a is ANY or b is NONE or a is b:
            return b
        if b is ANY or a is NONE:
            return a
        (a_in, a_out), (b_in, b_out) = _sides(a), _sides(b)
        return self._combination(a_in + b_in, a_out + b_out, a.place if a.place != "#" else b.place)

    def negation(self, formula: Formula) -> Formula:
        if formula is ANY or formula is NONE:
            return NONE if formula is ANY else ANY
        if type(formula) is Combination and not formula.included and len(formula.excluded) == 1:
            return formula.excluded[0]
        return self._combination((), (formula,), formula.place)

    def without(self, a: Formula, b: Formula) -> Formula:
        return NONE if a is b else self.both(a, self.negation(b))

    def neither(self, formulas: Iterable[Formula]) -> Formula:
        result = ANY
        for formula in formulas:
            result = self.without(result, formula)
        return result

    def _combination(self, included: tuple[Formula, ...], excluded: tuple[Formula, ...], place: Place) -> Formula:
        inside, outside = key = frozenset(included), frozenset(excluded)
        self.work.spend(1 + (len(included) + len(excluded)) // 8)
        if key not in self._combinations:
            self.work.spend(1 + len(excluded) // 2)
            if any(inside.issuperset(_sides(part)[0]) and outside.issuperset(_sides(part)[1]) for part in outside):
                return NONE
            parts = tuple(dict.fromkeys(included)), tuple(dict.fromkeys(excluded))
            self._combinations[key] = Combination(place, None, *parts)
        return self._combinations[key]


def _sides(formula: Formula) -> tuple[tuple[Formula, ...], tuple[Formula, ...]]:
    if type(formula) is not Combination:
        return (formula,), ()
    shapes = formula.shapes
    if len(formula.excluded) > 4 and shapes and not shapes.arrays and not shapes.objects:
        return (formula,), ()  # A long chain of scalars is not worked out again for each new link.
    return formula.included, formula.excluded


def strings_of(shape: StringShape, place: Place = "#") -> Formula:
    return Formula(place, Shapes(strings=(shape,)))
