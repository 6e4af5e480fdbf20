"""For a template that knows no tools: writes them, past calls and their results into ordinary messages."""

from __future__ import annotations

import json
from typing import Any

from maskwright.chat.messages import Message, joined
from maskwright.chat.styles import ToolStyle
from maskwright.frontends.structural_tag.markers import spell
from maskwright.frontends.structural_tag.parameters import ParameterStyle

_INSTRUCTIONS = """You can call these tools, each described by a line of JSON:
{tools}

To call a tool, write:
{example}

Its result comes back between <tool_response> and </tool_response>. If no tool is needed, just answer."""

_TYPES = {type(None): "null", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


def inline_tools(messages: list[Message], definitions: list[dict[str, Any]], style: ToolStyle) -> list[Message]:
    written: list[Message] = []
    if definitions:
        tools = "\n".join(_json(definition["function"]) for definition in definitions)
        example = write_calls(style, [{"name": "tool_name", "arguments": {"parameter": "value"}}])
        written.append({"role": "system", "content": _INSTRUCTIONS.format(tools=tools, example=example)})
    opening = next((index for index, message in enumerate(messages) if message["role"] != "system"), len(messages))
    written[:0] = messages[:opening]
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
        values = {"name": call["name"], "index": str(index), "id": f"call{index:05}"}
        if style.parameters is None:
            arguments = _json(call["arguments"])
        else:
            arguments = "".join(_parameter(style.parameters, *pair) for pair in call["arguments"].items())
        texts.append(spell(style.head, **values) + arguments + spell(style.tails[0], **values))
    return spell(style.opening) + spell(style.separator).join(texts) + spell(style.closing)


def _parameter(style: ParameterStyle, key: str, value: Any) -> str:
    if isinstance(value, str):
        labelled = spell(style.string_label) + value
    else:
        labelled = spell(style.other_label, type=_TYPES[type(value)]) + _json(value)
    return spell(style.before_key) + key + spell(style.after_key) + labelled + style.end


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
