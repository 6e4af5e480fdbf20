"""Whether a reply thinks: what the request asks for, and what the prompt then leaves to the model."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from typing import Any

from maskwright.chat import fields
from maskwright.chat.styles import ThinkingStyle
from maskwright.errors import RequestError

_SWITCHES = ("enable_thinking", "thinking")
"""Templates know the switch by one of these names."""


class Block(Enum):
    """The thinking block at the start of a reply."""

    NONE = "none"
    EMPTY = "empty"
    """The reply may not think, but may have the style's `empty` marker."""
    OPTIONAL = "optional"
    OPEN = "open"


def block_after(prompt: str, style: ThinkingStyle | None) -> Block:
    """Only the end of the prompt counts: earlier markers belong to past turns, or to a user's text."""
    prompt = prompt.rstrip()
    if style is None:
        return Block.NONE
    if prompt.endswith(style.end):
        is_closed = not style.starts_message or prompt.removesuffix(style.end).rstrip().endswith(style.begin)
        return Block.NONE if is_closed else Block.OPTIONAL
    return Block.OPEN if prompt.endswith(style.begin) else Block.OPTIONAL


def read_template_options(request: Mapping[str, Any], default: bool | None) -> dict[str, Any]:
    """The template's variables. Its own switch outranks `reasoning_effort`, which outranks the default."""
    options = dict(fields.optional(request, "chat_template_kwargs", dict) or {})
    if not all(isinstance(name, str) for name in options):
        raise RequestError("must have strings as its keys", "chat_template_kwargs")
    if (effort := fields.optional(request, "reasoning_effort", (str, int))) is not None:
        default = effort != "none"
        options.setdefault("reasoning_effort", effort)
    switches = [fields.optional(options, name, bool, "chat_template_kwargs") for name in _SWITCHES]
    enabled = next((switch for switch in (*switches, default) if switch is not None), None)
    options = {name: value for name, value in options.items() if name not in _SWITCHES}
    return options if enabled is None else options | dict.fromkeys(_SWITCHES, enabled)
