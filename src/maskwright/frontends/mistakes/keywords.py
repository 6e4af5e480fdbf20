"""Tells a misspelt keyword from a schema's own annotation.

A name counts as misspelt only if all of this holds: it is very near a keyword, that keyword is not there too, it would
apply to the schema's type, and the value is one that it takes.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from maskwright.frontends.schema import dialects
from maskwright.frontends.schema.sources import TYPE_SHAPES
from maskwright.work import Work

MAPS = frozenset({"properties", "patternProperties", "dependencies", "dependentSchemas", "$defs", "definitions"})
_LISTS = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
_SINGLE = frozenset(
    {"items", "additionalItems", "unevaluatedItems", "contains", "not", "if", "then", "else"}
    | {"additionalProperties", "unevaluatedProperties", "propertyNames"}
)
SUBSCHEMAS = _LISTS | _SINGLE

_PRIVATE = ("x-", "_", "@", "#", "/")
"""How extensions start, and keywords that are commented out."""
_NUMBER = (int, float, Decimal)
_COUNTS = [f"{end}{what}" for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")]
_VALUES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(sorted(MAPS - {"$defs", "definitions"}), (dict,)),
    **dict.fromkeys([*sorted(_LISTS), "enum", "required"], (list,)),
    **dict.fromkeys(sorted(_SINGLE), (dict, bool)),
    **dict.fromkeys(sorted(dialects.NUMBER_KEYWORDS), _NUMBER),
    **dict.fromkeys(_COUNTS, (int,)),
    **dict.fromkeys(["pattern", "format", "$ref", "description"], (str,)),
    **dict.fromkeys(["uniqueItems", "nullable"], (bool,)),
    "type": (str, list),
    "const": (str, bool, list, dict, type(None), *_NUMBER),
    "dependentRequired": (dict,),
}
"""The keywords whose loss changes what a model writes, and the types of their values."""
_OTHER_NAMES = {
    **dict.fromkeys(["min", "minvalue", "ge", "inclusiveminimum"], "minimum"),
    **dict.fromkeys(["max", "maxvalue", "le", "inclusivemaximum"], "maximum"),
    **dict.fromkeys(["gt", "exclusivemin"], "exclusiveMinimum"),
    **dict.fromkeys(["lt", "exclusivemax"], "exclusiveMaximum"),
    "minlen": "minLength",
    "maxlen": "maxLength",
    "regex": "pattern",
    "choices": "enum",
    "unique": "uniqueItems",
    "property": "properties",
    "additionalproperty": "additionalProperties",
    "patternproperty": "patternProperties",
}
_KIN = [(f"{end}imum", f"{end}Length", f"{end}Items", f"{end}Properties") for end in ("min", "max")]
_WORDS = frozenset({"cost", "num", "formal", "content", "contents", "container", "descriptor"})
"""Near a keyword, and with meanings of their own."""
_ANNOTATIONS = frozenset({"title", "default", "example", "id", "definitions", "contentSchema", "then", "else"})


def is_free_name(name: object) -> bool:
    """Whether neither JSON Schema nor a custom of its users gives it a meaning."""
    if not isinstance(name, str):
        return False
    return name not in _VALUES and name not in _ANNOTATIONS and not name.startswith(("$", *_PRIVATE))


def misspellings(schema: dict[str, Any], work: Work) -> Iterator[tuple[str, str]]:
    """Each name as it is written, with the keyword that was likely meant."""
    for written, value in schema.items():
        if not isinstance(written, str) or written in _VALUES or written in _WORDS or written.startswith(_PRIVATE):
            continue
        work.spend()
        possible = [keyword for keyword in _VALUES if keyword not in schema and _fits(keyword, value, schema)]
        meant = _OTHER_NAMES.get(_folded(written)) or nearest(written, possible, work)
        if meant is not None and meant in possible:
            yield written, meant


def misplaced(schema: dict[str, Any]) -> Iterator[tuple[str, str | None]]:
    """Each keyword that says nothing of the schema's type, with one that does and was likely meant."""
    types = types_named(schema.get("type"))
    for written in schema:
        if types and not dialects.applies(written, types):
            kin = next((each for each in _KIN if written in each), ())
            yield written, next((each for each in kin if each not in schema and dialects.applies(each, types)), None)


def _fits(keyword: str, value: Any, schema: dict[str, Any]) -> bool:
    if type(value) not in _VALUES[keyword]:
        return False
    if keyword == "type":
        return bool(value) and types_named(value) is not None
    if keyword in ("then", "else"):
        return "if" in schema
    if keyword == "$ref":
        return bool(re.search(r"#|\.json$", value))
    types = types_named(schema.get("type"))
    return types is None or dialects.applies(keyword, types)


def types_named(value: Any) -> set[str] | None:
    names = value if isinstance(value, list) else [value]
    return set(names) if all(isinstance(name, str) and name in TYPE_SHAPES for name in names) else None


def nearest(written: str, names: Sequence[str], work: Work) -> str | None:
    """The name that is a slip or two away, whatever the case and the punctuation."""
    work.spend(len(names) // 8)
    near, folded = [], _folded(written)
    for name in names:
        target = _folded(name)
        # Two letters more, as in `description_en`, or another start, as in `billable`, make another word.
        may_slip_twice = len(target) >= 8 and folded[:1] == target[0] and not folded.startswith(target)
        most = 2 if may_slip_twice else int(len(target) >= 4)
        if abs(len(folded) - len(target)) <= most and (slips := _slips(folded, target, most)) <= most:
            near.append((slips, name))
    return min(near)[1] if near else None


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _slips(a: str, b: str, most: int) -> int:
    """Letters that are added, dropped, changed or swapped with their neighbour. Any number past `most` means more."""
    same = next((index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    a, b = a[same:], b[same:]
    if not a or not b or not most:
        return max(len(a), len(b))
    rests = [(a[1:], b), (a, b[1:]), (a[1:], b[1:])]
    if a[:2] == b[1::-1]:
        rests.append((a[2:], b[2:]))
    return 1 + min(_slips(x, y, most - 1) for x, y in rests)
