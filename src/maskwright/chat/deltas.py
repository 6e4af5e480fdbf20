"""The pieces of a reply, as the parser finds them. No piece of text is empty."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Reasoning:
    text: str


@dataclass(frozen=True, slots=True)
class Content:
    text: str
    free: bool
    """Whether the text is unconstrained, so that a stop string may cut it."""


@dataclass(frozen=True, slots=True)
class CallStart:
    """Comes once per call, before its arguments. `index` counts the reply's calls from 0."""

    index: int
    id: str
    name: str
    custom: bool = False
    """Whether the tool is a custom one."""


@dataclass(frozen=True, slots=True)
class Arguments:
    """A piece of the JSON text of a call's arguments, or of a custom call's input."""

    index: int
    text: str


Delta = Reasoning | Content | CallStart | Arguments


def assemble(deltas: Iterable[Delta]) -> dict[str, Any]:
    """The OpenAI assistant message that the deltas add up to. `content` is None in a reply of calls alone."""
    content: list[str] = []
    reasoning: list[str] = []
    calls: list[tuple[CallStart, list[str]]] = []
    for delta in deltas:
        if isinstance(delta, CallStart):
            calls.append((delta, []))
        elif isinstance(delta, Arguments):
            calls[delta.index][1].append(delta.text)
        else:
            (content if isinstance(delta, Content) else reasoning).append(delta.text)
    message: dict[str, Any] = {"role": "assistant", "content": "".join(content) if content or not calls else None}
    if reasoning:
        message["reasoning_content"] = "".join(reasoning)
    if calls:
        message["tool_calls"] = [_call(start, "".join(pieces)) for start, pieces in calls]
    return message


def _call(start: CallStart, text: str) -> dict[str, Any]:
    if start.custom:
        return {"id": start.id, "type": "custom", "custom": {"name": start.name, "input": text}}
    return {"id": start.id, "type": "function", "function": {"name": start.name, "arguments": text}}
