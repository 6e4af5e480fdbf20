"""Walks only the places where a subschema stands, so data and the names of properties are never taken for keywords."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from maskwright.errors import GrammarError
from maskwright.frontends.mistakes.keywords import MAPS, SUBSCHEMAS, misspellings, nearest
from maskwright.frontends.mistakes.meanings import lost_meanings, stray_property
from maskwright.frontends.mistakes.required import Families
from maskwright.frontends.schema.dialects import REFERENCE_KEYWORDS, dialect_of
from maskwright.frontends.schema.places import Place, Unsupported, pointer
from maskwright.frontends.schema.references import OUTERMOST, References, Target
from maskwright.frontends.schema.schema import read_document
from maskwright.work import Work

_CONDITIONS = ("not", "if", "contains")
"""A key that these require is only asked about."""
_SCHEMA_FIELDS = ("json_schema", "schema")
_WRAPPING_FIELDS = (*_SCHEMA_FIELDS, "parameters", "input_schema")


class Mistake(NamedTuple):
    where: str
    """A JSON pointer, or a line and a column."""
    reason: str


def schema_mistakes(spec: Any, documents: Mapping[str, Any], work: Work) -> Iterator[Mistake]:
    root = read_document(spec, work.limits)
    if field := _wrapping_field(root):
        yield Mistake("#", f'the schema has no keywords, so any JSON will do; did you mean the one under "{field}"?')
        return
    references, families = References(root, documents, work), Families(work)
    pending, seen = [(Target(root, "#", references.root), False)], set()
    demands: list[tuple[dict[str, Any], Place]] = []
    strays: list[tuple[Any, Place, str]] = []
    while pending:
        (schema, place, resource), is_condition = pending.pop()
        if not isinstance(schema, dict) or id(schema) in seen:
            continue
        seen.add(id(schema))
        work.spend()
        resource = resource.enter(schema, place)
        misspelt = dict(misspellings(schema, work))
        for written, meant in misspelt.items():
            reason = f'"{written}" is no keyword, and is ignored; did you mean "{meant}"?'
            yield Mistake(pointer((place, written)), reason)
            if meant == "properties":
                families.open(schema)
        if not misspelt and (stray := stray_property(schema)):
            strays.append((schema[stray], place, stray))
            families.open(schema)
        for written, reason in lost_meanings(schema, resource.dialect, work):
            yield Mistake(pointer((place, written)), reason)
        if isinstance(schema.get("required"), list) and not is_condition:
            demands.append((schema, place))
        parts = []
        for keyword, step, part in _subschemas(schema):
            families.relate(schema, keyword, step, part)
            inside = (place, keyword) if step is None else ((place, keyword), step)
            parts.append((Target(part, inside, resource), is_condition or keyword in _CONDITIONS))
        for keyword in REFERENCE_KEYWORDS.intersection(schema):
            try:
                target = references.resolve(keyword, str(schema[keyword]), resource, OUTERMOST, place)
            except (GrammarError, Unsupported):
                families.open(schema)
            else:
                families.relate(schema, "$ref", None, target.schema)
                parts.append((target, is_condition))
        pending += reversed(parts)
    for value, place, name in strays:
        if id(value) not in seen:  # Otherwise it is a definition, which a reference has led to.
            advice = f'to describe a key, write "properties": {{"{name}": {{"type": ...}}}}'
            yield Mistake(pointer((place, name)), f'"{name}" is no keyword, and is ignored; {advice}')
    for schema, place in demands:
        for index, key in enumerate(schema["required"]):
            if isinstance(key, str) and not families.describes(schema, key):
                yield Mistake(pointer(((place, "required"), index)), _without_schema(key, schema, families, work))


def _wrapping_field(root: Any) -> str | None:
    """Requests to a model's API hold a schema in an object, beside its name."""
    if not isinstance(root, dict) or not dialect_of({}, "#").keywords.isdisjoint(root):
        return None
    return next((field for field in _WRAPPING_FIELDS if isinstance(root.get(field), dict)), None)


def _subschemas(schema: dict[str, Any]) -> Iterator[tuple[str, str | int | None, Any]]:
    """Each with its keyword, and its key or index under that."""
    for keyword, value in schema.items():
        if keyword in MAPS and isinstance(value, dict):
            yield from ((keyword, key, part) for key, part in value.items())
        elif keyword in SUBSCHEMAS and isinstance(value, list):
            yield from ((keyword, index, part) for index, part in enumerate(value))
        elif keyword in SUBSCHEMAS:
            yield keyword, None, value


def _without_schema(key: str, schema: dict[str, Any], families: Families, work: Work) -> str:
    is_forbidden = schema.get("additionalProperties") is False
    effect = "additionalProperties forbids it" if is_forbidden else "any value will do"
    meant = nearest(key, [name for name in families.names(schema) if name not in schema["required"]], work)
    advice = f'did you mean "{meant}"?' if meant else "add it to properties"
    return f'the required key "{key}" has no schema, so {effect}; {advice}'


def tag_mistakes(text: str, work: Work) -> Iterator[Mistake]:
    """Those of the schemas in a structural tag. Its own fields are checked by the compile."""
    pending: list[tuple[Any, Place]] = [(read_document(text, work.limits), "#")]
    for value, place in pending:
        work.spend()
        steps = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        for step, part in steps:
            if step in _SCHEMA_FIELDS and isinstance(part, dict):
                for where, reason in schema_mistakes(part, {}, work):
                    yield Mistake(pointer((place, step)) + where.removeprefix("#"), reason)
            else:
                pending.append((part, (place, step)))
