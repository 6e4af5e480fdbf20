"""Sets of strings, as decoded code points."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from maskwright.frontends.schema.numbers import least_of
from maskwright.grammar import language, terms
from maskwright.grammar.terms import Term
from maskwright.work import Work, remembered


class Condition(NamedTuple):
    """A pattern or a format. Every text of `inner` meets it, and every text that meets it is in `outer`."""

    inner: Term
    outer: Term


class StringShape(NamedTuple):
    required: tuple[Condition, ...] = ()
    excluded: tuple[Condition, ...] = ()
    least: int = 0
    most: int | None = None
    banned: frozenset[str] = frozenset()
    values: tuple[str, ...] | None = None
    """If given, the strings are among these. Only conditions whose two terms differ are kept beside them."""

    def term(self, *, surely: bool) -> Term:
        """The strings that are surely in the shape, or all that may be; `values` aside."""
        required = [condition.inner if surely else condition.outer for condition in self.required]
        excluded = [condition.outer if surely else condition.inner for condition in self.excluded]
        excluded.append(terms.union(*map(terms.text, sorted(self.banned))))
        return terms.meet(required, excluded, self.least, self.most)

    def select(self, values: tuple[str, ...], work: Work, *, surely: bool = False) -> tuple[str, ...]:
        """Those of `values` that may be in the shape, or that surely are."""
        if self.values is not None:
            own = self.values if len(values) == 1 else set(self.values)
            values = tuple([value for value in values if value in own])
        if self.least or self.most is not None or self.banned:
            lengths = range(self.least, terms.MAX_COUNT if self.most is None else self.most + 1)
            values = tuple([value for value in values if len(value) in lengths and value not in self.banned])
        for wanted, conditions in ((True, self.required), (False, self.excluded)):
            for condition in conditions:
                term = condition.inner if surely is wanted else condition.outer
                values = tuple([value for value in values if language.contains(term, value, work) is wanted])
        return values

    def is_empty(self, work: Work) -> bool:
        return not self.values if self.values is not None else _is_empty(self, work)


ANY_STRING = StringShape()


@remembered(1024)
def _is_empty(shape: StringShape, work: Work) -> bool:
    return language.is_empty(shape.term(surely=False), work)


def _inexact(conditions: tuple[Condition, ...]) -> tuple[Condition, ...]:
    return tuple([condition for condition in conditions if condition.inner is not condition.outer])


def intersect(a: StringShape, b: StringShape, work: Work) -> StringShape | None:
    required, excluded = a.required + b.required, a.excluded + b.excluded
    if a.values is not None or b.values is not None:
        values = b.select(a.values, work) if a.values is not None else a.select(b.values or (), work)
        return StringShape(_inexact(required), _inexact(excluded), values=values) if values else None
    least = max(a.least, b.least)
    most = least_of(a.most, b.most)
    if (most is not None and most < least) or not set(required).isdisjoint(excluded):
        return None
    return StringShape(tuple(dict.fromkeys(required)), tuple(dict.fromkeys(excluded)), least, most, a.banned | b.banned)


def subtract(a: StringShape, b: StringShape, work: Work) -> list[StringShape]:
    both = intersect(a, b, work)
    if both is None or both.is_empty(work):
        return [a]
    if a.values is not None and not _inexact(b.required + b.excluded):
        shared = set(both.values or ())
        left = tuple([value for value in a.values if value not in shared])
        return [a._replace(values=left)] if left else []
    pieces = (intersect(a, other, work) for other in _outside(b))
    return [piece for piece in pieces if piece is not None and not piece.is_empty(work)]


def _outside(shape: StringShape) -> Iterator[StringShape]:
    yield from (StringShape(excluded=(condition,)) for condition in shape.required)
    yield from (StringShape(required=(condition,)) for condition in shape.excluded)
    if shape.least:
        yield StringShape(most=shape.least - 1)
    if shape.most is not None:
        yield StringShape(least=shape.most + 1)
    if shape.banned:
        yield StringShape(values=tuple(sorted(shape.banned)))
    if shape.values is not None:
        yield StringShape(banned=frozenset(shape.values))
