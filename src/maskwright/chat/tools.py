"""Reads `tools`, `tool_choice`, `parallel_tool_calls` and `max_tool_calls`."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from maskwright.chat import fields
from maskwright.chat.constraints import read_on_unsupported
from maskwright.errors import RequestError
from maskwright.frontends.structural_tag.markers import RUNS

Mode = Literal["none", "auto", "required"]

_NO_PARAMETERS = {"type": "object", "properties": {}, "additionalProperties": False}

INPUT = "input"
"""The one parameter of the function that stands for a custom tool."""


class Tool(NamedTuple):
    name: str
    parameters: str
    """The schema as JSON text, by which a tool is recognised when it comes again."""
    strict: bool
    place: int
    """Its index in the request's list."""
    syntax: str = ""
    """That of a custom tool's input: `"text"`, or `"regex"` or `"lark"` with the definition as `parameters`."""

    @property
    def kind(self) -> str:
        return "custom" if self.syntax else "function"


@dataclass(frozen=True)
class Tools:
    definitions: list[dict[str, Any]]
    """All the tools, for the prompt. `tool_choice` does not change them, so it does not change the prompt."""
    callable: tuple[Tool, ...] = ()
    mode: Mode = "none"
    most_calls: int | None = None

    @property
    def offered(self) -> bool:
        return bool(self.definitions)


NO_TOOLS = Tools([])


def read_tools(request: Mapping[str, Any]) -> Tools:
    may_relax = read_on_unsupported(request) == "relax"
    definitions: list[dict[str, Any]] = []
    tools: dict[str, Tool] = {}
    for definition, field in fields.objects(request, "tools"):
        tool, shown = _read_tool(definition, field, len(tools))
        tool = tool._replace(strict=False) if may_relax and not tool.syntax else tool
        if tools.setdefault(tool.name, tool) is not tool:
            raise RequestError(f"two tools are named {tool.name!r}; rename one", f"{field}.{tool.kind}.name")
        definitions.append(shown)

    most = fields.count(request, "max_tool_calls")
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
    if mode == "required" and most == 0:
        raise RequestError("allows no call, but tool_choice requires one; raise it", "max_tool_calls")
    if mode == "none" or not chosen or most == 0:
        return Tools(definitions)
    return Tools(definitions, tuple(chosen), mode, most if parallel else 1)


def _check_name(name: str, field: str) -> str:
    allowed = RUNS["$name"]
    if not name or len(name) > allowed.most or name.strip(allowed.characters):
        raise RequestError(f"must be 1 to {allowed.most} ASCII letters, digits or characters of _-.:/@+", field)
    return name


def _read_tool(definition: dict[str, Any], field: str, place: int) -> tuple[Tool, dict[str, Any]]:
    kind, function = _body(definition, field)
    field += f".{kind}"
    name = _check_name(fields.required(function, "name", str, field), f"{field}.name")
    description = fields.optional(function, "description", str, field)
    if kind == "custom":
        return _custom_tool(name, description or "", _input_format(function, field), place)
    parameters = fields.optional(function, "parameters", dict, field)
    try:
        text = json.dumps(_NO_PARAMETERS if parameters is None else parameters)
    except (TypeError, ValueError) as error:
        raise RequestError(f"is not JSON: {error}", f"{field}.parameters") from None
    shown = {key: value for key, value in function.items() if value is not None}
    tool = Tool(name, text, bool(fields.optional(function, "strict", bool, field)), place)
    return tool, {"type": "function", "function": shown}


def _input_format(custom: dict[str, Any], field: str) -> tuple[str, str]:
    """The syntax and the definition."""
    given = fields.optional(custom, "format", dict, field) or {"type": "text"}
    field += ".format"
    kind = fields.required(given, "type", str, field)
    if kind == "text":
        return "text", ""
    if kind != "grammar":
        raise RequestError('must be "text" or "grammar"', f"{field}.type")
    grammar, field = fields.required(given, "grammar", dict, field), f"{field}.grammar"
    if grammar.get("syntax") not in ("regex", "lark"):
        raise RequestError('must be "regex" or "lark"', f"{field}.syntax")
    return grammar["syntax"], fields.required(grammar, "definition", str, field)


def _custom_tool(name: str, description: str, format: tuple[str, str], place: int) -> tuple[Tool, dict[str, Any]]:
    syntax, definition = format
    about = "The tool's input, as plain text."
    if syntax != "text":
        about += f" It must match this {'regex' if syntax == 'regex' else 'Lark grammar'}:\n{definition}"
    properties = {INPUT: {"type": "string", "description": about}}
    parameters = {"type": "object", "properties": properties, "required": [INPUT], "additionalProperties": False}
    tool = Tool(name, json.dumps(parameters) if syntax == "text" else definition, True, place, syntax)
    return tool, {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def _body(holder: dict[str, Any], field: str) -> tuple[str, dict[str, Any]]:
    kind = holder.get("type", "function")
    if kind not in ("function", "custom"):
        raise RequestError(f'{kind!r} is not supported; use "function" or "custom"', f"{field}.type")
    return kind, fields.required(holder, kind, dict, field)


def _named(choice: dict[str, Any], field: str, tools: dict[str, Tool]) -> Tool:
    kind, body = _body(choice, field)
    name = fields.required(body, "name", str, f"{field}.{kind}")
    if name not in tools:
        raise RequestError(f"no tool is named {name!r}; add it to tools", f"{field}.{kind}.name")
    return tools[name]


def _allowed_tools(choice: dict[str, Any], tools: dict[str, Tool]) -> tuple[Mode, list[Tool]]:
    allowed, field = fields.required(choice, "allowed_tools", dict, "tool_choice"), "tool_choice.allowed_tools"
    if allowed.get("mode") not in ("auto", "required"):
        raise RequestError('must be "auto" or "required"', f"{field}.mode")
    fields.required(allowed, "tools", list, field)
    chosen = {_named(item, place, tools) for item, place in fields.objects(allowed, "tools", field)}
    return allowed["mode"], [tool for tool in tools.values() if tool in chosen]
