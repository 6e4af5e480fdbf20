"""Gives each subschema its one formula. A bare reference has its target's, and a bare type a shared one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from maskwright.frontends.schema.formulas import Formulas
from maskwright.frontends.schema.numbers import INTEGER
from maskwright.frontends.schema.places import Place, Unsupported, refusal
from maskwright.frontends.schema.references import References, Resource
from maskwright.frontends.schema.shapes import ANY, EVERYTHING, NONE, TYPES, Formula, Shapes, Source

TYPE_SHAPES = {name: EVERYTHING.of_types([name]) for name in TYPES} | {"integer": Shapes(numbers=(INTEGER,))}
_TYPE_FORMULAS = {name: Formula("#", shapes) for name, shapes in TYPE_SHAPES.items()}


class Sources:
    def __init__(self, schema: Any, documents: Mapping[str, Any], formulas: Formulas) -> None:
        self._formulas = formulas
        self._references = References(schema, documents, formulas.work)
        self._known: dict[int, Formula] = {}
        self._targets: dict[tuple[str, int], Formula] = {}
        self.root = self.formula(schema, "#", self._references.root)

    def formula(self, schema: Any, place: Place, resource: Resource, hops: int = 0) -> Formula:
        if not isinstance(schema, dict):
            if isinstance(schema, bool):
                return ANY if schema else NONE
            raise refusal(place, f"a schema must be an object or a boolean, not {type(schema).__name__}")
        dialect = resource.dialect
        keywords = dialect.keywords.intersection(schema)
        if len(keywords) < 2:
            if not keywords:
                return ANY
            name = schema.get("type")
            if type(name) is str and name in _TYPE_FORMULAS:
                return _TYPE_FORMULAS[name]
        known = self._known.get(id(schema))
        if known is None:
            if dialect.id_keyword in schema:
                resource = resource.enter(schema, place)
            if "$ref" in keywords and (dialect.ref_stands_alone or len(keywords) == 1):
                known = self.target("$ref", schema, place, resource, hops + 1)
            else:
                known = Source(place, None, schema, keywords, resource)
            self._known[id(schema)] = known
        return known

    def target(self, keyword: str, schema: dict[str, Any], place: Place, resource: Resource, hops: int = 0) -> Formula:
        reference, place = schema[keyword], (place, keyword)
        if not isinstance(reference, str):
            raise refusal(place, "must be a string")
        key = keyword + reference, id(resource.schema)
        if key not in self._targets:
            if hops > (most := self._formulas.work.limits.nesting):
                reason = f"references go round in a circle, or on for more than Limits.nesting={most}"
                raise refusal(place, reason, limit="nesting")
            try:
                found = self._references.resolve(keyword, reference, resource, place)
                self._targets[key] = self.formula(*found, hops)
            except Unsupported as error:
                self._formulas.unsupported(place, str(error))
                return Formula(place, replace(EVERYTHING, relaxed=True))
        return self._targets[key]
