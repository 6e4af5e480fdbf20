"""Intersection and difference of array shapes."""

from __future__ import annotations

from collections.abc import Iterator

from maskwright.frontends.schema.formulas import Formulas
from maskwright.frontends.schema.numbers import least_of
from maskwright.frontends.schema.shapes import ANY, NONE, ArrayShape, Contains


def intersect(a: ArrayShape, b: ArrayShape, formulas: Formulas) -> ArrayShape | None:
    length = max(len(a.prefix), len(b.prefix))
    formulas.work.spend(1 + length)
    least, most = max(a.least, b.least), least_of(a.most, b.most)
    prefix = tuple([formulas.both(a.item(index), b.item(index)) for index in range(length)])
    rest = formulas.both(a.rest, b.rest)
    if rest is NONE:
        most = least_of(most, length)
    if (most is not None and most < least) or (a.unique and b.repeating) or (a.repeating and b.unique):
        return None
    if any(map(formulas.is_empty, (*prefix, rest)[:least])):
        return None
    contains: tuple[Contains, ...] = ()
    for counted in dict.fromkeys(a.contains + b.contains):
        items, start, wanted, allowed, _ = counted
        if most is not None and wanted > max(0, most - start):
            return None
        if wanted and all(formulas.is_empty(formulas.both(item, items)) for item in (*prefix[start:], rest)):
            return None
        if allowed is None and all(formulas.is_empty(formulas.without(it, items)) for it in (*prefix[start:], rest)):
            least = max(least, start + wanted if wanted else 0)  # Every item counts.
        else:
            contains += (counted,)
    return ArrayShape(
        prefix,
        rest,
        least,
        most,
        contains,
        a.unique or b.unique,
        a.repeating or b.repeating,
        max(a.evaluated_prefix, b.evaluated_prefix),
        a.evaluated + b.evaluated,
        a.has_prefix_items or b.has_prefix_items,
        a.has_items or b.has_items,
    )


def subtract(a: ArrayShape, b: ArrayShape, formulas: Formulas) -> list[ArrayShape]:
    if intersect(a, b, formulas) is None:
        return [a]
    return [piece for other in _outside(b, formulas) if (piece := intersect(a, other, formulas))]


def _outside(shape: ArrayShape, formulas: Formulas) -> Iterator[ArrayShape]:
    if shape.least:
        yield ArrayShape(most=shape.least - 1)
    most = shape.longest()
    if most is not None:
        yield ArrayShape(least=most + 1)
    for index, item in enumerate(shape.prefix):
        if item is not ANY:
            yield ArrayShape((*[ANY] * index, formulas.negation(item)), least=index + 1)
    if shape.rest is not ANY and shape.rest is not NONE:
        yield ArrayShape(contains=(Contains(formulas.negation(shape.rest), len(shape.prefix), place=shape.rest.place),))
    for items, start, fewest, greatest, place in shape.contains:
        if fewest == 1:
            yield ArrayShape((ANY,) * start, formulas.negation(items))
        elif fewest:
            yield ArrayShape(contains=(Contains(items, start, 0, fewest - 1, place),))
        if greatest is not None:
            yield ArrayShape(contains=(Contains(items, start, greatest + 1, None, place),))
    if shape.unique:
        yield ArrayShape(least=2, repeating=shape.unique)
    if shape.repeating:
        yield ArrayShape(unique=shape.repeating)
