"""Reads `messages` into the one form that templates are given.

A message has a `role` and a `content`, which is a string unless it holds images. An assistant's may have
`reasoning_content` and `tool_calls`, whose arguments are dicts. Fields that clients merely echo are left out.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from maskwright.chat import fields
from maskwright.chat.styles import ThinkingStyle, ToolStyle
from maskwright.chat.tools import INPUT
from maskwright.errors import RequestError
from maskwright.frontends.structural_tag.markers import spell

Message = dict[str, Any]
Parts = list[dict[str, str]]

_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant", "tool": "tool"}
_TEXT_PARTS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
_IMAGE_PARTS = ("image_url", "input_image", "image")
_CUT_OFF = "invalid_json"
"""The one key under which a past call's arguments are shown if they are not JSON. Templates take only objects."""


def read_messages(request: Mapping[str, Any], style: ToolStyle, thinking: ThinkingStyle | None) -> list[Message]:
    if not fields.required(request, "messages", list):
        raise RequestError("must hold at least one message", "messages")
    messages: list[Message] = []
    past_calls: dict[str, tuple[str, str]] = {}  # by the client's id: the template's id, and the tool's name
    for given, field in fields.objects(request, "messages"):
        role = _ROLES.get(fields.required(given, "role", str, field))
        if role is None:
            raise RequestError(f"must be one of {', '.join(_ROLES)}", f"{field}.role")
        message = {"role": role, "content": _content(given, field, may_be_absent=role in ("assistant", "tool"))}
        if name := fields.optional(given, "name", str, field):
            message["name"] = name
        if role == "assistant":
            fields.refuse(given, "function_call", "use tool_calls", field)
            message |= _reasoning(given, field, message["content"], thinking)
            calls = fields.objects(given, "tool_calls", field)
            if made := [_call(call, place, index, style, past_calls) for index, (call, place) in enumerate(calls)]:
                message["tool_calls"] = made
        elif role == "tool":
            call_id = fields.optional(given, "tool_call_id", str, field) or ""
            message["tool_call_id"], name = past_calls.get(call_id) or (_history_id(style, call_id, "", 0), "")
            if name:
                message.setdefault("name", name)
        messages.append(message)
    return messages


def read_prefill(request: Mapping[str, Any], messages: list[Message]) -> str | None:
    """The text of the last message, if the reply is to go on from it."""
    if not fields.optional(request, "continue_final_message", bool):
        return None
    last, field = messages[-1], f"messages[{len(messages) - 1}]"
    if last["role"] != "assistant":
        raise RequestError("needs a last message from the assistant", "continue_final_message")
    if "tool_calls" in last or not isinstance(last["content"], str):
        raise RequestError("can be continued only if it is all text; end with the results of its calls", field)
    return last["content"]


def parts_of(content: str | Parts) -> Parts:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def joined(*contents: str | Parts, between: str = "\n\n") -> str | Parts:
    """The contents as one, with adjacent texts merged."""
    merged: list[list[str] | None] = []  # runs of texts, and None for an image
    for part in (part for content in contents for part in parts_of(content)):
        if part["type"] == "image":
            merged.append(None)
        elif part["text"] and merged and merged[-1] is not None:
            merged[-1].append(part["text"])
        elif part["text"]:
            merged.append([part["text"]])
    parts = [{"type": "image"} if run is None else {"type": "text", "text": between.join(run)} for run in merged]
    return parts if None in merged else "".join(part["text"] for part in parts)


def count_images(messages: list[Message]) -> int:
    return sum(part["type"] == "image" for message in messages for part in parts_of(message["content"]))


def _content(message: dict[str, Any], field: str, *, may_be_absent: bool) -> str | Parts:
    content = (fields.optional if may_be_absent else fields.required)(message, "content", (str, list), field)
    if not isinstance(content, list):
        return content or fields.optional(message, "refusal", str, field) or ""
    parts: Parts = []
    for part, place in fields.objects(message, "content", field):
        kind = fields.required(part, "type", str, place)
        if kind in _TEXT_PARTS:
            parts.append({"type": "text", "text": fields.required(part, _TEXT_PARTS[kind], str, place)})
        elif kind in _IMAGE_PARTS:
            parts.append({"type": "image"})
        else:
            raise RequestError(f"{kind!r} is not supported; use text or image_url", f"{place}.type")
    return joined(parts, between="\n")


def _reasoning(given: dict[str, Any], field: str, content: str | Parts, thinking: ThinkingStyle | None) -> Message:
    reasoning = fields.optional(given, "reasoning_content", str, field) or fields.optional(
        given, "reasoning", str, field
    )
    if reasoning:
        return {"reasoning_content": reasoning}
    # A block left in the content would be kept as plain letters, where the template means to drop or mark it.
    if thinking and isinstance(content, str) and content.lstrip().startswith(thinking.begin):
        block, end, answer = content.lstrip().removeprefix(thinking.begin).partition(thinking.end)
        if end:
            return {"reasoning_content": block.strip(), "content": answer.lstrip()}
    return {}


def _call(
    call: dict[str, Any], field: str, index: int, style: ToolStyle, past_calls: dict[str, tuple[str, str]]
) -> dict[str, Any]:
    kind = "custom" if call.get("type") == "custom" else "function"
    function = fields.required(call, kind, dict, field)
    given_id = fields.optional(call, "id", str, field) or ""
    field += f".{kind}"
    name = fields.required(function, "name", str, field)
    arguments = fields.optional(function, "arguments", (str, dict), field) or {}
    if kind == "custom":
        arguments = {INPUT: fields.required(function, INPUT, str, field)}
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except ValueError:  # The reply was cut short, and the client will send it back on every later turn.
            arguments = {_CUT_OFF: arguments}
        if not isinstance(arguments, dict):
            raise RequestError("must be a JSON object", f"{field}.arguments")
    call_id = _history_id(style, given_id, name, index)
    past_calls[given_id] = call_id, name
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _history_id(style: ToolStyle, given: str, name: str, index: int) -> str:
    if not style.history_id:
        return given
    if not (len(given) == 9 and given.isascii() and given.isalnum()):
        given = hashlib.sha256(given.encode(errors="replace")).hexdigest()[:9]
    return spell(style.history_id, name=name, index=str(index), id=given)
