"""Gives each subschema one formula in each scope. A bare reference has its target's, and bare types a shared one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

from maskwright.frontends.schema import algebra
from maskwright.frontends.schema.dialects import Dialect
from maskwright.frontends.schema.formulas import Formulas
from maskwright.frontends.schema.numbers import INTEGER, width_of
from maskwright.frontends.schema.places import Place, Unsupported, refusal
from maskwright.frontends.schema.references import OUTERMOST, References, Resource, Scope
from maskwright.frontends.schema.shapes import ANY, EVERYTHING, NO_SHAPES, NONE, TYPES, Formula, Shapes, Source

TYPE_SHAPES = {name: EVERYTHING.of_types([name]) for name in TYPES} | {"integer": Shapes(numbers=(INTEGER,))}
TYPE_FORMULAS = {name: Formula("#", shapes) for name, shapes in TYPE_SHAPES.items()}


def type_shapes(given: object, place: Place) -> Shapes:
    """Of the value of `type` in the subschema at `place`."""
    if isinstance(given, str) and given in TYPE_SHAPES:
        return TYPE_SHAPES[given]
    names: Any = given if isinstance(given, (list, tuple)) else [given]
    for name in names:
        if not isinstance(name, str) or name not in TYPE_SHAPES:
            shown = repr(name) if isinstance(name, str) else f"a {type(name).__name__}"
            raise refusal((place, "type"), f"{shown} is not a type; use one of {', '.join(TYPE_SHAPES)}")
    return _united(*dict.fromkeys(names)).shapes or NO_SHAPES


def _bare(schema: Any, dialect: Dialect) -> Formula | None:
    """The shared formula of a subschema that has no keyword but a well-formed `type`."""
    if not isinstance(schema, dict):
        return ANY if schema is True else NONE if schema is False else None
    if not dialect.beyond_type.isdisjoint(schema):
        return None
    if "type" not in schema:
        return ANY
    given = schema["type"]
    if type(given) is str:
        return TYPE_FORMULAS.get(given)
    if type(given) is not list or not 0 < len(given) <= len(TYPE_SHAPES):
        return None
    for name in given:
        if type(name) is not str or name not in TYPE_SHAPES:
            return None
    return _united(*given)


@lru_cache(maxsize=256)
def _united(*names: str) -> Formula:
    return Formula("#", algebra.unite(TYPE_SHAPES[name] for name in names))


USUAL_FORMULAS = (
    ANY,
    *TYPE_FORMULAS.values(),
    *[_united(name, "null") for name in ("boolean", "integer", "number", "string")],
)


class Sources:
    def __init__(self, schema: Any, documents: Mapping[str, Any], formulas: Formulas) -> None:
        self._formulas = formulas
        self._references = References(schema, documents, formulas.work)
        self._known: dict[int | tuple[int, Scope], Formula] = {}
        self._targets: dict[tuple[str, int, Scope], Formula] = {}
        self.root = self.formula(schema, "#", self._references.root, OUTERMOST)

    def formula(self, schema: Any, place: Place, resource: Resource, scope: Scope, hops: int = 0) -> Formula:
        return _bare(schema, resource.dialect) or self._own(schema, place, resource, scope, hops)

    def properties(self, source: Source, listed: dict[str, Any], place: Place) -> dict[str, Formula]:
        """The formulas of the subschemas that stand by name in `source`."""
        found, resource, dialect = {}, source.resource, source.resource.dialect
        for key, schema in listed.items():
            found[key] = _bare(schema, dialect) or self._own(schema, (place, key), resource, source.scope, 0)
        return found

    def _own(self, schema: Any, place: Place, resource: Resource, scope: Scope, hops: int) -> Formula:
        if not isinstance(schema, dict):
            raise refusal(place, f"a schema must be an object or a boolean, not {type(schema).__name__}")
        dialect = resource.dialect
        if dialect.id_keyword in schema:
            resource = resource.enter(schema, place)
            scope = self._references.entered(resource, scope)
        key = id(schema) if scope == OUTERMOST else (id(schema), scope)
        known = self._known.get(key)
        if known is None:
            keywords = dialect.keywords.intersection(schema)
            if "$ref" in keywords and (dialect.ref_stands_alone or len(keywords) == 1):
                known = self.target("$ref", schema, place, resource, scope, hops + 1)
            else:
                known = Source(place, None, schema, keywords, resource, scope)
            self._known[key] = known
        return known

    def part(self, source: Source, schema: Any, place: Place) -> Formula:
        """The formula of a subschema that stands in `source`."""
        return self.formula(schema, place, source.resource, source.scope)

    def target(
        self, keyword: str, schema: dict[str, Any], place: Place, resource: Resource, scope: Scope, hops: int = 0
    ) -> Formula:
        reference, place = schema[keyword], (place, keyword)
        if not isinstance(reference, str):
            raise refusal(place, "must be a string")
        if scope.is_condition and not self._has_integer_formats:  # The target's own formula will do.
            scope = scope._replace(is_condition=False)
        key = keyword + reference, id(resource.schema), scope
        if key not in self._targets:
            if hops > (most := self._formulas.work.limits.nesting):
                reason = f"references go round in a circle, or on for more than Limits.nesting={most}"
                raise refusal(place, reason, limit="nesting")
            try:
                found = self._references.resolve(keyword, reference, resource, scope, place)
                if isinstance(
                    found.schema, dict
                ):  # The resources that a reference only points through are not entered.
                    scope = self._references.entered(found.resource.enter(found.schema, found.place), scope)
                self._targets[key] = self.formula(*found, scope, hops)
            except Unsupported as error:
                self._formulas.unsupported(place, str(error))
                return Formula(place, replace(EVERYTHING, relaxed=True))
        return self._targets[key]

    @cached_property
    def _has_integer_formats(self) -> bool:
        return any(width_of(target.schema) for target in self._references.subschemas)
