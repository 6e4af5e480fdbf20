"""For a template that shows no tools: writes them, and if need be past calls and their results, into messages."""

from __future__ import annotations

import json
from typing import Any

from maskwright.chat.messages import Message, joined
from maskwright.chat.styles import ArgumentStyle, ToolStyle
from maskwright.frontends.structural_tag.keywords import LiteralStyle
from maskwright.frontends.structural_tag.markers import spell
from maskwright.frontends.structural_tag.nested import NestedStyle
from maskwright.frontends.structural_tag.parameters import KEY

_INSTRUCTIONS = """You can call these tools, each described by a line of JSON:
{tools}

To call a tool, write:
{example}

{results}If no tool is needed, just answer."""
_RESULTS = "Its result comes back between <tool_response> and </tool_response>. "

_FIRST = {"index": "0", "id": "call00000", "serial": "call00000"}
_TYPES = {type(None): "null", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


def inline_tools(
    messages: list[Message], definitions: list[dict[str, Any]], style: ToolStyle, *, with_history: bool
) -> list[Message]:
    written: list[Message] = []
    if definitions:
        tools = "\n".join(_json(definition["function"]) for definition in definitions)
        example = write_calls(style, [{"name": "tool_name", "arguments": {"parameter": "value"}}])
        rules = _INSTRUCTIONS.format(tools=tools, example=example, results=_RESULTS * with_history)
        written.append({"role": "system", "content": rules})
    opening = next((index for index, message in enumerate(messages) if message["role"] != "system"), len(messages))
    written[:0] = messages[:opening]
    if not with_history:
        return written + messages[opening:]
    after_result = False
    for message in messages[opening:]:
        is_result = message["role"] == "tool"
        if is_result:
            content = joined("<tool_response>", message["content"], "</tool_response>", between="\n")
            message = {"role": "user", "content": content}
        elif calls := message.get("tool_calls"):
            content = joined(message["content"], write_calls(style, [call["function"] for call in calls]), between="\n")
            message = {key: value for key, value in message.items() if key != "tool_calls"} | {"content": content}
        # Many templates insist that user and assistant take turns.
        if after_result and message["role"] == "user":
            message = {"role": "user", "content": joined(written.pop()["content"], message["content"], between="\n")}
        written.append(message)
        after_result = is_result
    return written


def write_calls(style: ToolStyle, calls: list[dict[str, Any]]) -> str:
    """Calls, each a `name` and its `arguments`, in the style's usual spelling."""
    texts = []
    for index, call in enumerate(calls):
        values = {"name": call["name"], "index": str(index), "id": f"call{index:05}", "serial": f"call{index:05}"}
        arguments = _arguments(style.parameters, call["arguments"])
        texts.append(spell(style.head, **values) + arguments + spell(style.tails[0], **values))
    return (
        spell(style.opening, **_FIRST) + spell(style.separator, **_FIRST).join(texts) + spell(style.closing, **_FIRST)
    )


def _arguments(style: ArgumentStyle, arguments: dict[str, Any]) -> str:
    if style is None:
        return _json(arguments)
    if isinstance(style, NestedStyle):
        return _tags(style, arguments)
    if not style.after_key and isinstance(style, LiteralStyle):
        return _literal(style.string_mark, arguments)
    written = []
    for key, value in arguments.items():
        kind = "string" if isinstance(value, str) else _TYPES[type(value)]
        if isinstance(style, LiteralStyle):
            text = _literal(style.string_mark, value) + spell(style.end)
        elif kind == "string":
            text = spell(style.string_label) + value + style.end.replace(KEY, key)
        else:
            text = spell(style.labels(kind)[0]) + _json(value) + style.end.replace(KEY, key)
        written.append(spell(style.before_key, type=kind) + key + spell(style.after_key) + text)
    return spell(style.separator).join(written)


def _literal(mark: str, value: Any) -> str:
    if mark and isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_literal(mark, part)}" for key, part in value.items()) + "}"
    if mark and isinstance(value, list):
        return "[" + ",".join(_literal(mark, item) for item in value) + "]"
    return mark + value + mark if mark and isinstance(value, str) else _json(value)


def _tags(style: NestedStyle, value: dict[str, Any] | list[Any]) -> str:
    flat, written = style.flat, []
    for key, part in value.items() if isinstance(value, dict) else [(style.item_name, item) for item in value]:
        before = spell(flat.before_key) + key + spell(flat.after_key)
        if isinstance(part, dict | list):
            text = spell(style.object_label if isinstance(part, dict) else style.array_label) + _tags(style, part)
        else:
            text = spell(flat.string_label) + part if isinstance(part, str) else spell(flat.other_label) + _json(part)
        end = flat.end + f"</{key}>" * bool(style.item_name)
        written.append((before if isinstance(value, dict) else spell(style.before_item)) + text + end)
    return "".join(written)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
