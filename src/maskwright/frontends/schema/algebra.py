"""Union, intersection and difference of whole sets of shapes, type by type."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from maskwright.frontends.schema import arrays, numbers, objects, strings
from maskwright.frontends.schema.formulas import Formulas
from maskwright.frontends.schema.numbers import ANY_NUMBER, NumberShape
from maskwright.frontends.schema.shapes import ANY_ARRAY, ANY_OBJECT, EVERYTHING, ArrayShape, ObjectShape, Shapes
from maskwright.frontends.schema.strings import ANY_STRING, StringShape
from maskwright.work import Work

Shape = TypeVar("Shape")
_Objects = tuple[ObjectShape, ...]


def unite(parts: Iterable[Shapes], *, annotated: bool = False) -> Shapes:
    """With `annotated`, a shape that holds everything does not stand for others, which may evaluate more."""
    result = Shapes()
    all_numbers: list[NumberShape] = []
    all_strings: list[StringShape] = []
    all_arrays: list[ArrayShape] = []
    all_objects: list[ObjectShape] = []
    for part in parts:
        result.literals |= part.literals
        result.relaxed |= part.relaxed
        all_numbers += part.numbers
        all_strings += part.strings
        all_arrays += part.arrays
        all_objects += part.objects
    result.numbers, result.strings = _distinct(all_numbers, ANY_NUMBER), _distinct(_one_list(all_strings), ANY_STRING)
    result.arrays = _distinct(all_arrays, None if annotated else ANY_ARRAY)
    result.objects = _distinct(all_objects, None if annotated else ANY_OBJECT)
    return result


def _distinct(shapes: list[Shape], everything: Shape | None) -> tuple[Shape, ...]:
    if len(shapes) < 2:
        return tuple(shapes)
    distinct = dict.fromkeys(shapes)
    return (everything,) if everything is not None and everything in distinct else tuple(distinct)


def _one_list(shapes: list[StringShape]) -> list[StringShape]:
    if len(shapes) < 2:
        return shapes
    lists = [shape.values for shape in shapes if shape.values and not shape.required and not shape.excluded]
    if len(lists) < 2:
        return shapes
    others = [shape for shape in shapes if not shape.values or shape.required or shape.excluded]
    return [StringShape(values=tuple(dict.fromkeys(value for values in lists for value in values))), *others]


def intersect(a: Shapes, b: Shapes, formulas: Formulas) -> Shapes:
    if a is EVERYTHING or b is EVERYTHING:
        return b if a is EVERYTHING else a
    both, work = Shapes(a.literals & b.literals, (), (), (), (), a.relaxed or b.relaxed), formulas.work
    if a.objects and b.objects:
        both.objects = _shared_objects(a.objects, b.objects, formulas)
    if a.numbers and b.numbers:
        both.numbers = _pairs(a.numbers, b.numbers, ANY_NUMBER, work, numbers.intersect)
    if a.strings and b.strings:
        both.strings = _pairs(a.strings, b.strings, ANY_STRING, work, strings.intersect, work)
    if a.arrays and b.arrays:
        both.arrays = _pairs(a.arrays, b.arrays, ANY_ARRAY, work, arrays.intersect, formulas)
    return both


def _shared_objects(a: _Objects, b: _Objects, formulas: Formulas) -> _Objects:
    both = _pairs(a, b, ANY_OBJECT, formulas.work, objects.intersect, formulas)
    if len(a) > 1 and len(b) > 1 and formulas.is_too_many(max(len(a), len(b)), len(both)):
        if clause := objects.folded(b):
            return _shared_objects(a, (clause,), formulas)
        if clause := objects.folded(a):
            return _shared_objects((clause,), b, formulas)
    return both


def _pairs(
    firsts: tuple[Shape, ...],
    seconds: tuple[Shape, ...],
    everything: Shape,
    work: Work,
    meet: Callable[..., Shape | None],
    *context: object,
) -> tuple[Shape, ...]:
    work.spend(len(firsts) * len(seconds))
    shapes = []
    for first in firsts:
        for second in seconds:
            if first is everything or second is everything or first is second:
                shapes.append(second if first is everything else first)
            elif (shape := meet(first, second, *context)) is not None:
                shapes.append(shape)
    return _distinct(shapes, None)


def subtract(a: Shapes, b: Shapes, formulas: Formulas) -> Shapes:
    if b.relaxed:
        return Shapes(a.literals, a.numbers, a.strings, a.arrays, a.objects, relaxed=True)

    def rest(
        kept: tuple[Shape, ...],
        removed: tuple[Shape, ...],
        everything: Shape,
        less: Callable[..., list[Shape]],
        *context: object,
    ) -> tuple[Shape, ...]:
        for other in removed:
            if not kept or other is everything:
                return ()
            formulas.work.spend(len(kept))
            kept = tuple([piece for shape in kept if shape is not other for piece in less(shape, other, *context)])
        return kept

    left = a.objects
    for other in b.objects:
        pieces = rest(left, (other,), ANY_OBJECT, objects.subtract, formulas)
        if formulas.is_too_many(len(left), len(pieces)):
            pieces = rest(left, (other,), ANY_OBJECT, objects.subtract, formulas, True)
        left = pieces
    return Shapes(
        a.literals & ~b.literals,
        rest(a.numbers, b.numbers, ANY_NUMBER, numbers.subtract),
        rest(a.strings, b.strings, ANY_STRING, strings.subtract, formulas.work),
        rest(a.arrays, b.arrays, ANY_ARRAY, arrays.subtract, formulas),
        left,
        a.relaxed,
    )
