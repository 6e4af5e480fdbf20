"""Whether anything describes a key that a subschema requires.

Its schema often stands elsewhere: beside the `anyOf` that holds the subschema, in a part of an `allOf`, or behind a
`$ref`. So the subschemas that may speak of one value make a *family*, and a key is described if any member does so.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from maskwright.errors import GrammarError
from maskwright.frontends.regex import ecma_term
from maskwright.grammar import language
from maskwright.work import Work

_IN_PLACE = ("allOf", "anyOf", "oneOf", "if", "then", "else", "dependencies", "dependentSchemas", "$ref")
_FOR_ANY_KEY = ("additionalProperties", "unevaluatedProperties")


@dataclass(eq=False)
class _Family:
    names: dict[str, None] = field(default_factory=dict)
    patterns: list[str] = field(default_factory=list)
    is_open: bool = False
    """Whether every key has a schema, or may have one that is not known."""
    parts: dict[tuple[str, object], _Family] = field(default_factory=dict)
    """The families of the value's properties and items."""
    merged_into: _Family | None = None


class Families:
    def __init__(self, work: Work) -> None:
        self._work = work
        self._families: dict[int, _Family] = {}

    def relate(self, schema: dict[str, Any], keyword: str, step: str | int | None, part: Any) -> None:
        """`part` stands in `schema` under the keyword, and there under `step`."""
        family = self._of(schema)
        if keyword == "properties":
            family.names[str(step)] = None
        elif keyword == "patternProperties":
            family.patterns.append(str(step))
        elif keyword in _FOR_ANY_KEY and isinstance(part, dict) and part:
            family.is_open = True
        if isinstance(part, dict) and keyword in _IN_PLACE:
            self._merge(family, self._of(part))
        elif isinstance(part, dict):
            place = ("items", None) if keyword in ("contains", "prefixItems", "items") else (keyword, step)
            self._merge(family.parts.setdefault(place, self._of(part)), self._of(part))

    def open(self, schema: dict[str, Any]) -> None:
        self._of(schema).is_open = True

    def names(self, schema: dict[str, Any]) -> list[str]:
        return list(self._of(schema).names)

    def describes(self, schema: dict[str, Any], key: str) -> bool:
        family = self._of(schema)
        return family.is_open or key in family.names or any(self._matches(each, key) for each in family.patterns)

    def _matches(self, pattern: str, key: str) -> bool:
        self._work.spend()
        try:
            return language.contains(ecma_term(pattern, self._work), key, self._work)
        except GrammarError:
            return True

    def _of(self, schema: dict[str, Any]) -> _Family:
        return _head(self._families.setdefault(id(schema), _Family()))

    def _merge(self, first: _Family, second: _Family) -> None:
        """The smaller goes into the larger, which keeps the whole of the work near linear."""
        pending = [(first, second)]
        while pending:
            small, large = sorted(map(_head, pending.pop()), key=lambda each: len(each.names) + len(each.parts))
            if small is not large:
                self._work.spend()
                small.merged_into = large
                large.names |= small.names
                large.patterns += small.patterns
                large.is_open |= small.is_open
                pending += [(large.parts.setdefault(place, part), part) for place, part in small.parts.items()]


def _head(family: _Family) -> _Family:
    head = family
    while head.merged_into:
        head = head.merged_into
    while family.merged_into:
        family.merged_into, family = head, family.merged_into
    return head
