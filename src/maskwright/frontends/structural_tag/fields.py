"""One JSON object of a structural tag, whose fields are checked as they are taken."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from maskwright.errors import GrammarError

_NEEDED: Any = object()
_KINDS = {str: "a string", bool: "true or false", int: "an integer", list: "a list", dict: "an object"}


class Fields:
    def __init__(self, value: Any, pointer: str) -> None:
        if not isinstance(value, Mapping):
            raise GrammarError(f"must be an object, not {type(value).__name__}", pointer)
        self.pointer = pointer
        self._left = {name: part for name, part in value.items() if part is not None}

    def __contains__(self, name: str) -> bool:
        return name in self._left

    def refuse(self, name: str, reason: str) -> GrammarError:
        return GrammarError(reason, f"{self.pointer}/{name}")

    def take(self, name: str, *kinds: type, default: Any = _NEEDED) -> Any:
        value = self._left.pop(name, default)
        if value is _NEEDED:
            raise GrammarError(f'"{name}" is missing', self.pointer)
        if value is default or type(value) in kinds or (dict in kinds and isinstance(value, Mapping)):
            return value
        if isinstance(value, Mapping) and value.get("type") == "token":
            raise self.refuse(name, 'the format "token" is not supported; write the token\'s text as a string')
        raise self.refuse(name, f"must be {' or '.join(_KINDS[kind] for kind in kinds)}")

    def count(self, name: str, least: int = 0, default: Any = _NEEDED) -> Any:
        value = self.take(name, int, default=default)
        if value is not default and value < least:
            raise self.refuse(name, f"must be at least {least}")
        return value

    def texts(self, name: str, *, optional: bool = False) -> tuple[str, ...]:
        """A list of strings, none of them empty."""
        values = self.take(name, list, default=[]) if optional else self.take(name, list)
        for index, value in enumerate(values):
            if not (isinstance(value, str) and value):
                raise self.refuse(f"{name}/{index}", "must be a string, and not empty")
        return tuple(dict.fromkeys(values))

    def child(self, name: str) -> Fields:
        return Fields(self.take(name, dict), f"{self.pointer}/{name}")

    def children(self, name: str) -> Iterator[Fields]:
        values = self.take(name, list)
        if not values:
            raise self.refuse(name, "must not be empty")
        return (Fields(value, f"{self.pointer}/{name}/{index}") for index, value in enumerate(values))

    def finish(self) -> None:
        """Refuses any field that nobody took, since it might have constrained the reply."""
        for name in self._left:
            escaped = str(name).replace("~", "~0").replace("/", "~1")
            raise self.refuse(escaped, f'the field "{name}" is not supported here; remove it')
