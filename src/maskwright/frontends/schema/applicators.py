"""Works out a formula's shapes. The keywords that combine subschemas all come down to *and*, *or* and *not*."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from maskwright.frontends.schema import algebra, arrays, dialects, objects, values
from maskwright.frontends.schema.assertions import Assertions
from maskwright.frontends.schema.formulas import Formulas
from maskwright.frontends.schema.shapes import (
    ANY,
    EVERYTHING,
    NO_SHAPES,
    NONE,
    ArrayShape,
    Combination,
    Constant,
    Formula,
    ObjectShape,
    Property,
    Shapes,
    Source,
)
from maskwright.frontends.schema.sources import Sources
from maskwright.frontends.schema.tags import rivals


class Applicators:
    def __init__(self, sources: Sources, formulas: Formulas) -> None:
        self._sources, self._formulas = sources, formulas
        self._assertions = Assertions(sources, formulas)

    def expand(self, formula: Formula, annotated: bool = False) -> Shapes:
        if type(formula) is Source:
            if dialects.APPLICATORS.isdisjoint(formula.keywords):
                return self._assertions.shapes(formula, annotated)
            return self._apply(formula, annotated)
        if isinstance(formula, Constant):
            return values.constant_shapes([formula.value], formula.place)
        assert isinstance(formula, Combination)
        shapes = EVERYTHING
        for part in formula.included:
            shapes = self._and(shapes, part)
        for part in formula.excluded:
            shapes = self._without(shapes, part)
        return shapes

    def _shapes(self, formula: Formula, annotated: bool) -> Shapes:
        if not annotated or not isinstance(formula, Source):
            return self._formulas.shapes(formula)
        if formula.annotated is None:
            formula.annotated = self._formulas.guarded((formula,), formula, partial(self.expand, annotated=True))
        return formula.annotated

    def _and(self, shapes: Shapes, formula: Formula, annotated: bool = False) -> Shapes:
        return algebra.intersect(shapes, self._shapes(formula, annotated), self._formulas)

    def _without(self, shapes: Shapes, formula: Formula) -> Shapes:
        return algebra.subtract(shapes, self._formulas.shapes(formula), self._formulas)

    def _apply(self, source: Source, annotated: bool) -> Shapes:
        keywords, read = source.keywords, self._assertions
        annotated = annotated or "unevaluatedProperties" in keywords or "unevaluatedItems" in keywords
        # Keys come in the order of the text, so what stands before `properties` comes first.
        before, shapes = EVERYTHING, read.shapes(source, annotated)
        for keyword in source.schema:
            if keyword == "properties":
                before, shapes = algebra.intersect(before, shapes, self._formulas), EVERYTHING
            elif keyword in keywords and (keyword == "allOf" or keyword in dialects.REFERENCE_KEYWORDS):
                before = self._combine(before, source, keyword, annotated)
        shapes = algebra.intersect(before, shapes, self._formulas)
        # Those that subtract come last, when there is the least to subtract from.
        for keyword in ("anyOf", "oneOf", "if", *dialects.DEPENDENCY_KEYWORDS, "not"):
            if keyword in keywords:
                shapes = self._combine(shapes, source, keyword, annotated)
        # What a dropped keyword would have evaluated is not known.
        if "unevaluatedProperties" in keywords and not shapes.relaxed:
            allowed = read.subschema(source, "unevaluatedProperties")
            shapes = replace(shapes, objects=tuple(self._unevaluated_properties(shapes, allowed)))
        if "unevaluatedItems" in keywords and not shapes.relaxed:
            allowed = read.subschema(source, "unevaluatedItems")
            shapes = replace(shapes, arrays=tuple(self._unevaluated_items(shapes, allowed)))
        return shapes

    def _combine(self, shapes: Shapes, source: Source, keyword: str, annotated: bool) -> Shapes:
        place, formulas = (source.place, keyword), self._formulas
        if keyword == "allOf":  # Each part is tried alone, so that a costly one does not take the others with it.
            for index, part in enumerate(self._assertions.subschemas(source, keyword)):
                both = formulas.affordable((place, index), keyword, partial(self._and, shapes, part, annotated))
                shapes = both or replace(shapes, relaxed=True)
            return shapes
        combined = formulas.affordable(place, keyword, partial(self._keyword, shapes, source, keyword, annotated))
        if combined is not None:
            return combined
        if keyword == "oneOf":  # One branch at least is still the nearest thing.
            branches = self._assertions.subschemas(source, keyword)
            combined = formulas.affordable(place, keyword, partial(self._any_of, shapes, branches, False))
        return replace(combined or shapes, relaxed=True)

    def _keyword(self, shapes: Shapes, source: Source, keyword: str, annotated: bool) -> Shapes:
        read = self._assertions
        if keyword in dialects.REFERENCE_KEYWORDS:
            target = self._sources.target(keyword, source.schema, source.place, source.resource, source.scope)
            return self._and(shapes, target, annotated)
        if keyword in ("anyOf", "oneOf"):
            return (self._any_of if keyword == "anyOf" else self._one_of)(
                shapes, read.subschemas(source, keyword), annotated
            )
        if keyword == "not":
            return self._without(shapes, read.condition(source, keyword))
        if keyword != "if":
            return self._dependencies(shapes, source, keyword, annotated) if shapes.objects else shapes
        if not annotated and "then" not in source.schema and "else" not in source.schema:
            return shapes
        combined = self._if(shapes, source, annotated)
        if self._formulas.is_too_many(
            len(shapes.objects), len(combined.objects)
        ):  # Worked out alone, it can be a clause.
            alone = self._if(replace(shapes, objects=EVERYTHING.objects), source, annotated)
            if clause := objects.folded(alone.objects):
                folded = algebra.intersect(shapes, Shapes(objects=(clause,)), self._formulas)
                return replace(combined, objects=folded.objects, relaxed=combined.relaxed or alone.relaxed)
        return combined

    def _if(self, shapes: Shapes, source: Source, annotated: bool) -> Shapes:
        condition = self._assertions.condition(source, "if")
        then, otherwise = (self._assertions.subschema(source, keyword) for keyword in ("then", "else"))
        holding = self._and(self._and(shapes, condition, annotated), then, annotated)
        failing = self._without(self._and(shapes, otherwise, annotated), condition)
        return algebra.unite([holding, failing], annotated=annotated)

    def _any_of(self, shapes: Shapes, branches: list[Formula], annotated: bool) -> Shapes:
        if not annotated:
            return algebra.intersect(shapes, algebra.unite(map(self._formulas.shapes, branches)), self._formulas)
        found = NO_SHAPES  # Every branch that holds evaluates, so each set of branches is an alternative.
        for branch in branches:
            with_branch = [self._and(part, branch, annotated=True) for part in (shapes, found)]
            found = algebra.unite([found, *with_branch], annotated=True)
        return found

    def _one_of(self, shapes: Shapes, branches: list[Formula], annotated: bool) -> Shapes:
        parts = [self._and(shapes, branch, annotated) for branch in branches]
        alone = []
        for part, others in zip(parts, rivals(parts, self._formulas), strict=True):
            for other in others:
                part = self._without(part, branches[other])
            alone.append(part)
        return algebra.unite(alone, annotated=annotated)

    def _dependencies(self, shapes: Shapes, source: Source, keyword: str, annotated: bool) -> Shapes:
        place = (source.place, keyword)
        for key, needs in values.mapping(source.schema[keyword], place).items():
            is_list = keyword == "dependentRequired" or (keyword == "dependencies" and isinstance(needs, (list, tuple)))
            keys = [key, *values.names(needs, (place, key))] if is_list else [key]
            having = Shapes(objects=(ObjectShape(dict.fromkeys(keys, ANY), frozenset(keys)),))
            if not is_list:
                having = self._and(having, self._sources.part(source, needs, (place, key)), annotated)
            either = replace(EVERYTHING, objects=(ObjectShape({key: NONE}), *having.objects), relaxed=having.relaxed)
            shapes = algebra.intersect(shapes, either, self._formulas)
        return shapes

    def _unevaluated_properties(self, shapes: Shapes, allowed: Formula) -> Iterator[ObjectShape]:
        for shape in shapes.objects:
            rule = Property(self._formulas.neither(shape.evaluated), allowed)
            if both := objects.intersect(shape, ObjectShape(rules=(rule,), evaluated=(ANY,)), self._formulas):
                yield both

    def _unevaluated_items(self, shapes: Shapes, allowed: Formula) -> Iterator[ArrayShape]:
        for shape in shapes.arrays:
            rest = self._formulas.negation(self._formulas.neither([allowed, *shape.evaluated]))
            other = ArrayShape((ANY,) * shape.evaluated_prefix, rest, evaluated=(ANY,))
            if both := arrays.intersect(shape, other, self._formulas):
                yield both
