"""`excludes` on a schema. It is itself written as a schema, so that lengths, enums and counts of keys stay exact."""

from __future__ import annotations

import json
from typing import Any

DOCUMENT = "tag-schema"
"""The name by which the result of `excluding` refers to the tag's own schema."""

_ESCAPES = {chr(code): json.dumps(chr(code))[2:-1] for code in range(0x20)}


def is_excludable(text: str) -> bool:
    """Whether JSON writes the text as it is, so that it means the same before and after escaping."""
    return json.dumps(text, ensure_ascii=False)[1:-1] == text


def excluding(texts: tuple[str, ...]) -> dict[str, Any]:
    """The values of `DOCUMENT` in whose strings and keys, at any depth, none of the texts is written."""
    holding = {"type": "string", "pattern": "|".join(_pattern(found) for text in texts for found in _sources(text))}
    inside = {"$ref": "#/$defs/clean"}
    clean = {"not": holding, "propertyNames": {"not": holding}, "additionalProperties": inside, "items": inside}
    return {"allOf": [{"$ref": DOCUMENT}, inside], "$defs": {"clean": clean}}


def _sources(text: str) -> list[str]:
    """The text, and what spells it only once escaped: a newline and `o` are written as `\\no`, which holds `no`."""
    sources = [text]
    for control, letters in _ESCAPES.items():
        if text in letters:
            sources.append(control)
        endings = [letters[cut:] for cut in range(len(letters))]
        sources += [control + text.removeprefix(ending) for ending in endings if text.startswith(ending)]
    return sources


def _pattern(text: str) -> str:
    return "".join(f"\\u{{{ord(character):x}}}" for character in text)
