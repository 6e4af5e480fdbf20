"""What subschemas ask of a value, in words: `an integer from 1 to 5`."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from maskwright.frontends.schema.explaining.subschemas import Alternative, Part
from maskwright.frontends.schema.numbers import width_of
from maskwright.frontends.schema.python_types import CONDITIONS
from maskwright.grammar.mismatch import clipped, quoted

_NUMBER = (int, float, Decimal)
_NOUNS = {
    "string": "a string",
    "integer": "an integer",
    "number": "a number",
    "boolean": "a boolean",
    "array": "an array",
    "object": "an object",
    "null": "null",
}


def types_of(parts: Alternative) -> list[str] | None:
    """The types that all of them allow, or None if none names any."""
    named = [types for part in parts if (types := part.types()) is not None]
    if not named:
        return None
    allowed = [name for name in _NOUNS if all(_includes(types, name) for types in named)]
    return [name for name in allowed if name != "integer" or "number" not in allowed]


def phrase(kind: str, parts: Alternative) -> str:
    read = {"string": _of_string, "integer": _of_number, "number": _of_number}.get(kind)
    if read is None:
        return _NOUNS[kind]
    conditions = dict.fromkeys(each for part in parts for each in (*read(part), *part.get(CONDITIONS, list, ())))
    clauses = [condition for condition in conditions if condition.startswith("that ")]
    others = [condition for condition in conditions if condition not in clauses]
    return " ".join(filter(None, [_NOUNS[kind], " and ".join(others), " and ".join(clauses)]))


def counted(count: Any, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{int(count)} {noun}s"


def _includes(types: list[str], name: str) -> bool:
    return name in types or (name == "integer" and "number" in types)


def _of_string(part: Part) -> list[str]:
    least, most = part.get("minLength", _NUMBER), part.get("maxLength", _NUMBER)
    conditions = []
    if most is not None:
        start = "" if least == most else f"{int(least)} to " if least else "at most "
        conditions.append(f"of {start}{counted(most, 'character')}")
    elif least:
        conditions.append(f"of at least {counted(least, 'character')}")
    if name := part.get("format", str):
        conditions.append(f"in the format {quoted(name)}")
    if pattern := part.get("pattern", str):
        conditions.append(f"that matches /{clipped(pattern)}/")
    return conditions


def _of_number(part: Part) -> list[str]:
    lower = _bounds(part, "minimum", "exclusiveMinimum", "of at least", "above")
    upper = _bounds(part, "maximum", "exclusiveMaximum", "of at most", "below")
    conditions = [f"{words} {bound}" for words, bound in (lower | upper).items()]
    if [*lower, *upper] == ["of at least", "of at most"]:
        conditions = [f"from {part.keywords['minimum']} to {part.keywords['maximum']}"]
    if step := part.get("multipleOf", _NUMBER):
        conditions.append(f"that is a multiple of {step}")
    if width_of(part.keywords):
        conditions.append(f"in the format {quoted(part.keywords['format'])}")
    return conditions


def _bounds(part: Part, inclusive: str, exclusive: str, inclusive_words: str, exclusive_words: str) -> dict[str, Any]:
    closed, opened = part.get(inclusive, _NUMBER), part.get(exclusive, _NUMBER)
    if isinstance(opened, bool):  # Draft 4's form
        closed, opened = (None, closed) if opened else (closed, None)
    bounds = {inclusive_words: closed, exclusive_words: opened}
    return {words: bound for words, bound in bounds.items() if bound is not None}
