"""What one subschema seems to say, and does not: all of it is well formed, but is ignored or leaves no value."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Number
from typing import Any

from maskwright.frontends.mistakes.keywords import is_free_name, misplaced, nearest, types_named
from maskwright.frontends.schema.dialects import Dialect, dialect_of
from maskwright.frontends.schema.formats import FORMATS
from maskwright.work import Work

_KEYWORDS = dialect_of({}, "#").keywords
_FORMATS = sorted(FORMATS)
_OTHER_FORMATS = {"url": "uri", "guid": "uuid"}
_PYTHON_NAMES = ("str", "int", "float", "bool", "list", "dict")
_CLASSES: dict[str, type | tuple[type, ...]] = {
    "null": type(None),
    "boolean": bool,
    "integer": Number,
    "number": Number,
    "string": str,
    "array": (list, tuple),
    "object": dict,
}


def lost_meanings(schema: dict[str, Any], dialect: Dialect, work: Work) -> Iterator[tuple[str, str]]:
    """Each name in the subschema that does not do what it seems to, and why."""
    for written, kin in misplaced(schema):
        advice = f'did you mean "{kin}"?' if kin else "move it or remove it"
        yield written, f'"{written}" does not apply to this type, and is ignored; {advice}'
    for written in schema:
        if written in _KEYWORDS and written not in dialect.keywords:
            yield written, f'"{written}" is not in the draft that $schema names, and is ignored; remove $schema'
    if meant := _format_meant(schema.get("format"), work):
        yield "format", f'the format "{schema["format"]}" is not known, and is ignored; did you mean "{meant}"?'
    if _lists_only_other_types(schema):
        yield "enum", 'none of these values is of the "type" beside them, so nothing is ever written here'
    properties = schema.get("properties")
    if isinstance(properties, dict) and isinstance(properties.get("additionalProperties"), bool):
        yield "properties", '"additionalProperties" is the name of a key here; move it out of "properties"'


def stray_property(schema: dict[str, Any]) -> str | None:
    """The first name that describes a key, in a schema whose author has forgotten `properties`."""
    if schema.get("type", "object") != "object" or not _KEYWORDS.isdisjoint(schema.keys() - {"type", "required"}):
        return None
    return next((name for name, value in schema.items() if is_free_name(name) and _describes_value(value)), None)


def _describes_value(value: Any) -> bool:
    named = value.get("type") if isinstance(value, dict) else value
    return isinstance(named, type) or (isinstance(named, str) and (named in _CLASSES or named in _PYTHON_NAMES))


def _format_meant(name: Any, work: Work) -> str | None:
    if not isinstance(name, str) or name in FORMATS:
        return None
    return _OTHER_FORMATS.get(name.lower()) or nearest(name, _FORMATS, work)


def _lists_only_other_types(schema: dict[str, Any]) -> bool:
    types, values = types_named(schema.get("type")), schema.get("enum")
    if not (types and isinstance(values, list) and values) or schema.get("nullable"):
        return False
    return not any(isinstance(value, _CLASSES[name]) for value in values for name in types)
