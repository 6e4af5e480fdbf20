"""Whether a reply thinks: what the request asks for, and what the prompt then leaves to the model."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from typing import Any, Literal, get_args

from maskwright.chat import fields
from maskwright.chat.styles import ThinkingStyle
from maskwright.errors import RequestError

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
ThinkingType = Literal["enabled", "adaptive", "between_tools", "disabled"]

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
    """The template's variables. Its own switch outranks the effort, which outranks the default."""
    options = dict(fields.optional(request, "chat_template_kwargs", dict) or {})
    if not all(isinstance(name, str) for name in options):
        raise RequestError("must have strings as its keys", "chat_template_kwargs")
    if (effort := _read_effort(request)) is not None:
        default = effort != "none"
        options.setdefault("reasoning_effort", effort)
    switches = [fields.optional(options, name, bool, "chat_template_kwargs") for name in _SWITCHES]
    enabled = next((switch for switch in (*switches, default) if switch is not None), None)
    options = {name: value for name, value in options.items() if name not in _SWITCHES}
    return options if enabled is None else options | dict.fromkeys(_SWITCHES, enabled)


def read_thinking_budget(request: Mapping[str, Any]) -> int | None:
    ours = fields.count(request, "thinking_budget")
    theirs = fields.count(fields.optional(request, "thinking", dict) or {}, "budget_tokens", within="thinking")
    if ours is not None and theirs not in (None, ours):
        raise RequestError("conflicts with thinking.budget_tokens; send only one", "thinking_budget")
    return theirs if ours is None else ours


def _read_effort(request: Mapping[str, Any]) -> str | int | None:
    """Anthropic's `thinking` and the `reasoning` of OpenAI's Responses also come in chat requests.

    An engine may have words of its own: any effort goes to the template, and an unknown type decides nothing."""
    reasoning = fields.optional(request, "reasoning", dict) or {}
    effort: str | int | None = fields.optional(request, "reasoning_effort", (str, int))
    if effort is None:
        effort = fields.optional(reasoning, "effort", (str, int), "reasoning")
    is_enabled = fields.optional(reasoning, "enabled", bool, "reasoning")
    if (kind := (fields.optional(request, "thinking", dict) or {}).get("type")) in get_args(ThinkingType):
        is_enabled = kind != "disabled"
    if is_enabled is None:
        return effort
    return (effort or "medium") if is_enabled else "none"
