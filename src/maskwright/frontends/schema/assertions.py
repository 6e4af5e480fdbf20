"""Reads the keywords of one subschema that speak of a single type, and `type`, `enum` and `const`."""

from __future__ import annotations

from typing import Any

from maskwright.errors import GrammarError
from maskwright.frontends.regex import UnsupportedPattern, ecma_term
from maskwright.frontends.schema import algebra, dialects, numbers, values
from maskwright.frontends.schema.formats import format_superset, format_term
from maskwright.frontends.schema.formulas import Formulas, strings_of
from maskwright.frontends.schema.numbers import Bound, NumberShape
from maskwright.frontends.schema.numerals import check_step
from maskwright.frontends.schema.places import Place, Unsupported, placed, refusal
from maskwright.frontends.schema.shapes import (
    ANY,
    EVERYTHING,
    NONE,
    NULL,
    ArrayShape,
    Contains,
    Formula,
    ObjectShape,
    Property,
    Shapes,
    Source,
)
from maskwright.frontends.schema.sources import Sources, type_shapes
from maskwright.frontends.schema.strings import ANY_STRING, Condition, StringShape
from maskwright.grammar.terms import Term, union

_MOST_COMPARED = 32


class Assertions:
    def __init__(self, sources: Sources, formulas: Formulas) -> None:
        self._sources, self._formulas = sources, formulas
        self._key_patterns: dict[tuple[str, ...], Formula] = {}

    def shapes(self, source: Source, annotated: bool) -> Shapes:
        schema, keywords, place = source.schema, source.keywords, source.place
        typed = type_shapes(schema["type"], place) if "type" in keywords else EVERYTHING
        shapes = Shapes(typed.literals, typed.numbers, typed.strings, typed.arrays, typed.objects)
        if "nullable" in keywords and schema["nullable"] is True:
            shapes.literals |= NULL
        if shapes.objects and not dialects.OBJECT_KEYWORDS.isdisjoint(keywords):
            self._objects(source, shapes, annotated)
        if shapes.arrays and not dialects.ARRAY_KEYWORDS.isdisjoint(keywords):
            self._arrays(source, shapes, annotated)
        if shapes.strings and not dialects.STRING_KEYWORDS.isdisjoint(keywords):
            self._strings(schema, place, shapes)
        if shapes.numbers and not dialects.NUMBER_KEYWORDS.isdisjoint(keywords):
            self._numbers(schema, place, shapes)
        if "format" in keywords and shapes.numbers and not source.scope.is_condition:
            if width := numbers.width_of(schema):
                shapes.numbers = tuple([shape._replace(width=width) for shape in shapes.numbers])
            elif isinstance(schema["format"], Term):
                shapes.numbers = tuple([shape._replace(numerals=schema["format"]) for shape in shapes.numbers])
        if "enum" in keywords:
            constants = values.listed(schema["enum"], (place, "enum"))
            self._formulas.work.spend(len(constants) // 2)
            shapes = algebra.intersect(shapes, values.constant_shapes(constants, (place, "enum")), self._formulas)
        if "const" in keywords:
            constant = values.constant_shapes([schema["const"]], (place, "const"))
            shapes = algebra.intersect(shapes, constant, self._formulas)
        return shapes

    def subschema(self, source: Source, keyword: str) -> Formula:
        schema, place = source.schema.get(keyword, True), (source.place, keyword)
        return self._sources.formula(schema, place, source.resource, source.scope)

    def condition(self, source: Source, keyword: str) -> Formula:
        """A subschema that values are only tested against."""
        scope = source.scope._replace(is_condition=True)
        return self._sources.formula(source.schema[keyword], (source.place, keyword), source.resource, scope)

    def subschemas(self, source: Source, keyword: str) -> list[Formula]:
        place = (source.place, keyword)
        parts = values.listed(source.schema[keyword], place)
        self._formulas.work.spend(len(parts))
        return [self._sources.part(source, part, (place, index)) for index, part in enumerate(parts)]

    def _numbers(self, schema: dict[str, Any], place: Place, shapes: Shapes) -> None:
        parts = []
        for inclusive, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
            bounds = []
            if inclusive in schema:
                bounds.append(Bound(values.exact(schema[inclusive], (place, inclusive)), schema.get(exclusive) is True))
            if not isinstance(schema.get(exclusive, False), bool):
                bounds.append(Bound(values.exact(schema[exclusive], (place, exclusive)), is_open=True))
            parts += [NumberShape(bound) if inclusive == "minimum" else NumberShape(None, bound) for bound in bounds]
        if "multipleOf" in schema:
            step = values.exact(schema["multipleOf"], (place, "multipleOf"))
            if step <= 0:
                raise refusal((place, "multipleOf"), "must be greater than 0")
            try:
                check_step(step)
                parts.append(NumberShape(step=step))
            except Unsupported as error:
                self._formulas.unsupported((place, "multipleOf"), str(error))
                shapes.relaxed = True
        for part in parts:
            shapes.numbers = tuple([both for shape in shapes.numbers if (both := numbers.intersect(shape, part))])

    def _pattern(self, keyword: str, pattern: object, place: Place, shapes: Shapes) -> Condition | None:
        if not isinstance(pattern, str):
            raise refusal(place, "must be a string")
        try:
            term = self._formulas.affordable(place, keyword, lambda: ecma_term(pattern, self._formulas.work))
        except GrammarError as error:
            if self._formulas.work.left < 0:
                raise placed(error, place) from None
            if not isinstance(error, UnsupportedPattern):
                raise refusal(place, str(error), limit=error.limit) from None
            self._formulas.unsupported(place, str(error), keyword, limit=error.limit)
            term = None
        if term is None:
            shapes.relaxed = True
            return None
        self._formulas.work.spend(len(pattern) // 4)
        return Condition(term, term)

    def _strings(self, schema: dict[str, Any], place: Place, shapes: Shapes) -> None:
        required = []
        if "pattern" in schema and (pattern := self._pattern("pattern", schema["pattern"], (place, "pattern"), shapes)):
            required.append(pattern)
        if "format" in schema:
            if isinstance(schema["format"], Term):  # Only the schema of a Python type has these.
                required.append(Condition(schema["format"], schema["format"]))
            elif not isinstance(schema["format"], str):
                raise refusal((place, "format"), "must be a string")
            elif inner := format_term(schema["format"]):
                required.append(Condition(inner, format_superset(schema["format"]) or inner))
        least, most = values.count(schema, "minLength", place) or 0, values.count(schema, "maxLength", place)
        if most is not None and most < least:
            shapes.strings = ()
        elif (shape := StringShape(tuple(required), (), least, most)) != ANY_STRING:
            shapes.strings = (shape,)

    def _arrays(self, source: Source, shapes: Shapes, annotated: bool) -> None:
        schema, keywords, place, dialect = source.schema, source.keywords, source.place, source.resource.dialect
        shape, rest = ArrayShape(), "items"
        if dialect.tuple_items and isinstance(schema.get("items"), (list, tuple)):
            if "prefixItems" in keywords:
                raise refusal((place, "items"), "must be one schema beside prefixItems")
            shape.prefix, rest = tuple(self.subschemas(source, "items")), "additionalItems"
        elif "prefixItems" in keywords:
            shape.prefix = tuple(self.subschemas(source, "prefixItems"))
            if "items" not in schema and dialect.tuple_items:
                rest = "additionalItems"
        shape.rest = self.subschema(source, rest)
        shape.has_prefix_items, shape.has_items = bool(shape.prefix), rest in schema
        shape.least, shape.most = values.count(schema, "minItems", place) or 0, values.count(schema, "maxItems", place)
        if "uniqueItems" in schema:
            if not isinstance(schema["uniqueItems"], bool):
                raise refusal((place, "uniqueItems"), "must be true or false")
            shape.unique = (place, "uniqueItems") if schema["uniqueItems"] else None
        if annotated:
            shape.evaluated_prefix, shape.evaluated = len(shape.prefix), (ANY,) if rest in schema else ()
        if "contains" in keywords:
            counted = schema if dialect.contains_counts else {}
            least, most = values.count(counted, "minContains", place), values.count(counted, "maxContains", place)
            items = self.subschema(source, "contains")
            shape.contains = (Contains(items, 0, 1 if least is None else least, most, (place, "contains")),)
            if annotated and dialect.contains_evaluates:
                shape.evaluated += (items,)
        shapes.arrays = (shape,) if shape.most is None or shape.least <= shape.most else ()

    def _objects(self, source: Source, shapes: Shapes, annotated: bool) -> None:
        schema, keywords, place = source.schema, source.keywords, source.place
        properties: dict[str, Formula] = {}
        listed: dict[str, Any] = {}
        if "properties" in keywords:
            inside = place, "properties"
            listed = values.mapping(schema["properties"], inside)
            self._formulas.work.spend(len(listed))
            properties = self._sources.properties(source, listed, inside)
        shape = ObjectShape(properties)
        shape.listed, shape.has_properties = listed, "properties" in keywords

        patterns = self._pattern_rules(source, shapes) if "patternProperties" in keywords else ()
        additional = None
        # Without all of the patterns, it is not known which keys are additional.
        if "additionalProperties" in keywords and not shapes.relaxed:
            others = self._formulas.neither([rule.keys for rule in patterns]) if patterns else ANY
            additional = Property(others, self.subschema(source, "additionalProperties"))
        if annotated:
            named = strings_of(StringShape(values=tuple(listed)))
            shape.evaluated = (ANY,) if additional or shapes.relaxed else (named, *[rule.keys for rule in patterns])
        rules = patterns + self._name_rules(source, shapes) if "propertyNames" in keywords else patterns

        if "required" in keywords:
            required = values.names(schema["required"], (place, "required"))
            shape.required = frozenset(required)
            for key in required:
                if key not in properties:
                    is_additional = additional and self._formulas.admits_key(additional.keys, key)
                    properties[key] = additional.values if additional and is_additional else ANY
        for rule in rules:
            self._hold_to(rule, properties)
        shape.rules = (*rules, additional) if additional else rules
        if "minProperties" in keywords or "maxProperties" in keywords:
            shape.least = values.count(schema, "minProperties", place) or 0
            shape.most = values.count(schema, "maxProperties", place)
        shapes.objects = (shape,)

    def _hold_to(self, rule: Property, properties: dict[str, Formula]) -> None:
        self._formulas.work.spend(len(properties))
        for key, value in properties.items():
            if self._formulas.admits_key(rule.keys, key):
                properties[key] = self._formulas.both(value, rule.values)

    def _name_rules(self, source: Source, shapes: Shapes) -> tuple[Property, ...]:
        names = self.subschema(source, "propertyNames")
        if self._formulas.shapes(names).relaxed:
            shapes.relaxed = True
            return ()
        return (Property(self._formulas.negation(names), NONE),)

    def _pattern_rules(self, source: Source, shapes: Shapes) -> tuple[Property, ...]:
        """Patterns with equal subschemas are one rule."""
        place, work = (source.place, "patternProperties"), self._formulas.work
        alike: list[tuple[Any, dict[str, Term]]] = []
        for pattern, part in values.mapping(source.schema["patternProperties"], place).items():
            if condition := self._pattern("patternProperties", pattern, (place, pattern), shapes):
                latest = alike[-_MOST_COMPARED:]
                matches = next((found for other, found in latest if values.are_alike(part, other, work)), None)
                if matches is None:
                    alike.append((part, matches := {}))
                matches[pattern] = condition.inner
        rules = []
        for part, matches in alike:
            first, term = (place, next(iter(matches))), union(*matches.values())
            keys = strings_of(StringShape((Condition(term, term),)), first)
            keys = self._key_patterns.setdefault(tuple(matches), keys)
            rules.append(Property(keys, self._sources.part(source, part, first)))
        return tuple(rules)
