"""Reads `tools`, `tool_choice` and `parallel_tool_calls`."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from maskwright.chat import fields
from maskwright.errors import RequestError
from maskwright.frontends.structural_tag.markers import RUNS

Mode = Literal["none", "auto", "required"]

_NO_PARAMETERS = {"type": "object", "properties": {}, "additionalProperties": False}


class Tool(NamedTuple):
    name: str
    parameters: str
    """The schema as JSON text, by which a tool is recognised when it comes again."""
    strict: bool
    place: int
    """Its index in the request's list."""


@dataclass(frozen=True)
class Tools:
    definitions: list[dict[str, Any]]
    """All the tools, for the prompt. `tool_choice` does not change them, so it does not change the prompt."""
    callable: tuple[Tool, ...] = ()
    mode: Mode = "none"
    parallel: bool = True

    @property
    def offered(self) -> bool:
        return bool(self.definitions)


NO_TOOLS = Tools([])


def read_tools(request: Mapping[str, Any]) -> Tools:
    fields.refuse(request, "functions", "use tools")
    fields.refuse(request, "function_call", "use tool_choice")
    definitions: list[dict[str, Any]] = []
    tools: dict[str, Tool] = {}
    for definition, field in fields.objects(request, "tools"):
        tool, shown = _read_tool(definition, field, len(tools))
        if tools.setdefault(tool.name, tool) is not tool:
            raise RequestError(f"two tools are named {tool.name!r}; rename one", f"{field}.function.name")
        definitions.append(shown)

    parallel = fields.optional(request, "parallel_tool_calls", bool) is not False
    choice = fields.optional(request, "tool_choice", (str, dict))
    if isinstance(choice, dict) and choice.get("type") == "allowed_tools":
        mode, chosen = _allowed_tools(choice, tools)
    elif isinstance(choice, dict):
        mode, chosen, parallel = "required", [_named(choice, "tool_choice", tools)], False
    elif choice in (None, "none", "auto", "required"):
        mode, chosen = choice or "auto", list(tools.values())
    else:
        raise RequestError('must be "none", "auto", "required", a function or allowed_tools', "tool_choice")
    if mode == "required" and not chosen:
        raise RequestError("requires a call, but there is no tool to call; add one to tools", "tool_choice")
    if mode == "none" or not chosen:
        return Tools(definitions)
    return Tools(definitions, tuple(chosen), mode, parallel)


def _check_name(name: str, field: str) -> str:
    allowed = RUNS["$name"]
    if not name or len(name) > allowed.most or name.strip(allowed.characters):
        raise RequestError(f"must be 1 to {allowed.most} ASCII letters, digits or characters of _-.:/@+", field)
    return name


def _read_tool(definition: dict[str, Any], field: str, place: int) -> tuple[Tool, dict[str, Any]]:
    function = _function(definition, field)
    field += ".function"
    name = _check_name(fields.required(function, "name", str, field), f"{field}.name")
    fields.optional(function, "description", str, field)
    parameters = fields.optional(function, "parameters", dict, field)
    try:
        text = json.dumps(_NO_PARAMETERS if parameters is None else parameters)
    except (TypeError, ValueError) as error:
        raise RequestError(f"is not JSON: {error}", f"{field}.parameters") from None
    shown = {key: value for key, value in function.items() if value is not None}
    tool = Tool(name, text, bool(fields.optional(function, "strict", bool, field)), place)
    return tool, {"type": "function", "function": shown}


def _function(holder: dict[str, Any], field: str) -> dict[str, Any]:
    if holder.get("type", "function") != "function":
        raise RequestError(f'{holder["type"]!r} is not supported; use "function"', f"{field}.type")
    function: dict[str, Any] = fields.required(holder, "function", dict, field)
    return function


def _named(choice: dict[str, Any], field: str, tools: dict[str, Tool]) -> Tool:
    name = fields.required(_function(choice, field), "name", str, f"{field}.function")
    if name not in tools:
        raise RequestError(f"no tool is named {name!r}; add it to tools", f"{field}.function.name")
    return tools[name]


def _allowed_tools(choice: dict[str, Any], tools: dict[str, Tool]) -> tuple[Mode, list[Tool]]:
    allowed, field = fields.required(choice, "allowed_tools", dict, "tool_choice"), "tool_choice.allowed_tools"
    if allowed.get("mode") not in ("auto", "required"):
        raise RequestError('must be "auto" or "required"', f"{field}.mode")
    fields.required(allowed, "tools", list, field)
    chosen = {_named(item, place, tools) for item, place in fields.objects(allowed, "tools", field)}
    return allowed["mode"], [tool for tool in tools.values() if tool in chosen]
