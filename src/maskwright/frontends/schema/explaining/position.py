"""Reads the part of a text that a schema's grammar took, which is therefore the start of some JSON."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from maskwright.grammar import Mismatch

STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
BARE = r"[-+.\w]+"
"""A number, `true`, `false` or `null`, or what was meant as one."""
UNKNOWN: Any = object()
"""In place of a value that cannot be read."""

_TOKEN = re.compile(rf'{STRING}|{BARE}|[][{{}}:,"]')
_DECODER = json.JSONDecoder(strict=False)

Due = Literal["value", "key", "colon", "comma", "end"]


@dataclass
class Container:
    start: int
    value: Any
    """A dict or a list of the members that are finished."""
    key: str = ""
    """The latest one."""

    @property
    def step(self) -> str | int:
        """The way to the member that is being written."""
        return self.key if isinstance(self.value, dict) else len(self.value)


class Position(NamedTuple):
    containers: list[Container]
    """Those that are open, the outermost first."""
    due: Due
    start: int
    """Of the key or scalar in which the text fails, or else the place where it does."""


def position_of(text: str, mismatch: Mismatch) -> Position:
    end = mismatch.position
    scalar_may_end = mismatch.can_stop or not set(",]} \n").isdisjoint(mismatch.expected)
    scalar_has_ended = scalar_may_end and not re.match(BARE, text[end : end + 1])
    containers: list[Container] = []
    due: Due = "value"
    for match in _TOKEN.finditer(text, 0, end):
        token = match[0]
        is_cut = match.end() == end and not scalar_has_ended and re.fullmatch(BARE, token)
        if token == '"' or is_cut:
            return Position(containers, due, match.start())
        if token in ("{", "["):
            containers.append(Container(match.start(), {} if token == "{" else []))
            due = "key" if token == "{" else "value"
        elif token in (",", ":"):
            due = "key" if token == "," and isinstance(containers[-1].value, dict) else "value"
        elif due == "key" and token != "}":
            containers[-1].key, due = json.loads(token), "colon"
        else:
            value = containers.pop().value if token in ("}", "]") else whole_value(token)
            due = "comma" if containers else "end"
            if containers:
                _add(containers[-1], value)
    return Position(containers, due, end)


def value_at(text: str, start: int) -> Any:
    try:
        return _DECODER.raw_decode(text, start)[0]
    except (ValueError, RecursionError):
        return UNKNOWN


def whole_value(token: str) -> Any:
    """`2020-01-31` and `007` begin with a value, but are none."""
    try:
        return _DECODER.decode(token)
    except ValueError:
        return UNKNOWN


def _add(container: Container, value: Any) -> None:
    if isinstance(container.value, dict):
        container.value[container.key] = value
    else:
        container.value.append(value)
