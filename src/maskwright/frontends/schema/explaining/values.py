"""A text that fails where a value is due, or within a scalar or a constant."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from maskwright.errors import GrammarError
from maskwright.frontends.schema import json_schema
from maskwright.frontends.schema.dialects import NUMBER_KEYWORDS, STRING_KEYWORDS
from maskwright.frontends.schema.explaining.failure import Failure, place_of
from maskwright.frontends.schema.explaining.phrases import phrase, types_of
from maskwright.frontends.schema.explaining.position import BARE, STRING, UNKNOWN, whole_value
from maskwright.frontends.schema.explaining.subschemas import Alternative, type_of
from maskwright.frontends.schema.places import pointer
from maskwright.frontends.schema.python_types import CONDITIONS
from maskwright.grammar import Mismatch
from maskwright.grammar.mismatch import clipped, either, one_of

_OF_SCALARS = NUMBER_KEYWORDS | STRING_KEYWORDS | {"type", "nullable", "enum", "const"}
_FIRST_CHARACTERS = {
    "string": '"',
    "number": "-0123456789",
    "integer": "-0123456789",
    "boolean": "tf",
    "null": "n",
    "array": "[",
    "object": "{",
}
_SCALAR = re.compile(rf"""{STRING}|{BARE}|"[^\n]*|'[^'\n]*'""", re.DOTALL)
_MOST_CHECKED = 16


def constant(failure: Failure) -> Mismatch | None:
    """Within an array or an object that must be one of some constants."""
    for alternatives in failure.levels[:-1]:
        if alternatives and all(_constants(parts) is not None for parts in alternatives):
            listed = [each for parts in alternatives for each in _constants(parts) or ()]
            return failure.because(f"expected {one_of(listed)}", place_of(alternatives, "enum", "const"))
    return None


def value(failure: Failure) -> Mismatch | None:
    text, start, end = failure.text, failure.position.start, failure.mismatch.position
    if failure.position.due != "value" or text[start : start + 1].isspace():
        return None
    token = scalar[0] if (scalar := _SCALAR.match(text, start)) else text[start : start + 1]
    kind = next((kind for kind, first in _FIRST_CHARACTERS.items() if token and token[0] in first), None)
    alternatives = failure.levels[-1]
    alike = [parts for parts in alternatives if _may_be(parts, kind)]
    candidates = alike if len(alike) == 1 else alternatives
    stand_apart = len({id(parts[0].target.schema) for parts in candidates if parts}) > 1 and failure.position.containers
    is_union_of_parents = stand_apart and len(failure.levels[-2]) > 1
    place = place_of(failure.levels[-2]) if is_union_of_parents else place_of(candidates, *_OF_SCALARS)
    found = {"[": "an array", "{": "an object"}.get(token) or (clipped(token) if scalar else repr(token))

    if kind == "string" and start < end < len(text) and text[end] < " " and "\\" in failure.mismatch.expected:
        return failure.because("a control character in a string must be escaped", place, repr(text[end]))
    written = whole_value(token) if scalar else UNKNOWN
    if written is not UNKNOWN and _spelling(written) != token and _allows(failure, written):
        return failure.because(f"expected the spelling {clipped(_spelling(written))}", place, found)
    if kind == "string" and start < end and written is UNKNOWN and '"' in failure.mismatch.expected:
        return failure.because("expected the string's closing quote", place) if failure.is_cut_short else None
    if kind == "string" and written is UNKNOWN and re.fullmatch(STRING, token):  # It has a bad escape.
        return None
    if met := [parts for parts in alike[:_MOST_CHECKED] if written is not UNKNOWN and _meets(token, parts)]:
        return _ruled_out(failure, met, found) or replace(failure.mismatch, pointer=pointer(place))

    like = written if isinstance(written, str) else token.lstrip('"')
    options = described(alternatives, kind if start < end else None, like, lambda each: _allows(failure, each))
    kinds_here = [name for name, first in _FIRST_CHARACTERS.items() if any(map(failure.probe.allows, first))]
    if not options and len(kinds_here) == len(_FIRST_CHARACTERS):
        options = ["a JSON value"]
    return failure.because(f"expected {either(options)}", place, found) if options and kinds_here else None


def described(alternatives: list[Alternative], kind: str | None, like: str, allows: Callable[[Any], bool]) -> list[str]:
    """The constants that the grammar `allows`, then the other values. An alternative that names no type has `kind`."""
    constants: dict[str, Any] = {}
    phrases: dict[str, None] = {}
    for parts in alternatives:
        if (listed := _constants(parts)) is not None:
            constants |= {_spelling(each): each for each in listed if isinstance(each, dict | list) or allows(each)}
        else:
            phrases |= dict.fromkeys(phrase(name, parts) for name in types_of(parts) or filter(None, [kind]))
    return [one_of([*constants.values()], like), *phrases] if constants else [*phrases]


def _constants(parts: Alternative) -> list[Any] | None:
    return next((listed for part in parts if (listed := part.constants()) is not None), None)


def _may_be(parts: Alternative, kind: str | None) -> bool:
    listed = _constants(parts)
    types = types_of(parts) if listed is None else list(map(type_of, listed))
    return types is None or kind in types or (kind == "number" and "integer" in types)


def _spelling(value: Any) -> str:
    is_whole = isinstance(value, float) and value.is_integer()
    return json.dumps(int(value) if is_whole else value, ensure_ascii=False, default=float)


def _allows(failure: Failure, value: Any) -> bool:
    probe, text = failure.probe, _spelling(value)
    return probe.allows(text, to_end=True) or any(probe.allows(text + mark) for mark in ",]}\n ")


def _meets(token: str, parts: Alternative) -> bool:
    """Whether a scalar has all that `described` would say of these subschemas, so that the cause lies elsewhere."""
    if any(CONDITIONS in part.keywords for part in parts):
        return False
    assertions = [{name: value for name, value in part.keywords.items() if name in _OF_SCALARS} for part in parts]
    with suppress(GrammarError):
        return json_schema({"allOf": [True, *assertions]}, on_unsupported="relax").matches(token)
    return False


def _ruled_out(failure: Failure, met: list[Alternative], found: str) -> Mismatch | None:
    for part in met[0]:
        if "oneOf" in part.keywords and len(met) > 1:
            return failure.because("it matches more than one branch", (part.place, "oneOf"), found)
        if "not" in part.keywords:
            return failure.because("it is ruled out", (part.place, "not"), found)
    return None
