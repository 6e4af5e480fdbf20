"""Finds the branches of a `oneOf` that can overlap, without trying every pair where constants tell them apart."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator

from maskwright.frontends.schema.formulas import Formulas
from maskwright.frontends.schema.shapes import FALSE, NULL, TRUE, Shapes

_FEW = 3


def rivals(branches: list[Shapes], formulas: Formulas) -> Iterator[list[int]]:
    """For each branch, the others that may share a value with it."""
    if len(branches) <= _FEW:
        return ([other for other in range(len(branches)) if other != index] for index in range(len(branches)))
    seen: defaultdict[str, set[Hashable]] = defaultdict(set)
    for branch in branches:
        for shape in branch.objects:
            for key in sorted(shape.required):
                seen[key].update(_constants(formulas.peek(shape.properties[key])) or ())
    tag = max(seen, key=lambda key: len(seen[key]), default=None)
    marks = [_marks(branch, tag, formulas) for branch in branches]
    by_mark: defaultdict[tuple[str, Hashable], set[int]] = defaultdict(set)
    by_type: defaultdict[str, set[int]] = defaultdict(set)
    for index, own in enumerate(marks):
        for mark in own:
            by_mark[mark].add(index)
            by_type[mark[0]].add(index)

    def others(index: int) -> list[int]:
        found: set[int] = set()
        for name, value in marks[index]:
            found |= by_type[name] if value is None else by_mark[name, value] | by_mark[name, None]
        formulas.work.spend(len(found) // 8)
        return sorted(found - {index})

    return map(others, range(len(branches)))


def _constants(shapes: Shapes | None) -> list[Hashable] | None:
    if shapes is None or shapes.arrays or shapes.objects:
        return None
    found: list[Hashable] = [(literal,) for literal in (NULL, TRUE, FALSE) if shapes.literals & literal]
    for listed in [shape.values for shape in shapes.strings] + [shape.values for shape in shapes.numbers]:
        if listed is None:
            return None
        found += listed
    return found


def _marks(branch: Shapes, tag: str | None, formulas: Formulas) -> set[tuple[str, Hashable]]:
    """Pairs of a type and a constant, or None for any. Two branches that share a value have marks that agree."""
    marks: set[tuple[str, Hashable]] = {("literal", bit) for bit in (NULL, TRUE, FALSE) if branch.literals & bit}
    for string in branch.strings:
        marks.update(("string", value) for value in string.values or [None])
    for number in branch.numbers:
        marks.update(("number", value) for value in number.values or [None])
    if branch.arrays:
        marks.add(("array", None))
    for shape in branch.objects:
        constants = _constants(formulas.peek(shape.properties[tag])) if tag and tag in shape.required else None
        marks.update(("object", value) for value in constants or [None])
    return marks
