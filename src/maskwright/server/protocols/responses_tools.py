"""The tools of OpenAI's Responses protocol, as those of a chat request. A chat has no namespaces, so names join."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from maskwright.server.protocols.fields import Hosted, Item, Many, Options, as_hosted
from maskwright.server.protocols.protocol import Json
from maskwright.server.protocols.translation import Translation, hosted_type, refuse_forced


def full_name(namespace: str | None, name: str) -> str:
    """OpenAI allows no dot in a name, so this one cannot be another tool's."""
    return f"{namespace}.{name}" if namespace else name


class Function(Item):
    type: Literal["function"]
    name: str
    description: str | None = None
    parameters: Any = None
    strict: bool | None = None

    def for_chat(self) -> Json:
        return {"parameters": self.parameters, "strict": self.strict}


class Custom(Item):
    type: Literal["custom"]
    name: str
    description: str | None = None
    format: Json | None = None

    def for_chat(self) -> Json:
        is_flat = self.format and self.format.get("type") == "grammar" and "grammar" not in self.format
        return {"format": {"type": "grammar", "grammar": self.format} if is_flat else self.format}


class Namespace(Item):
    type: Literal["namespace"]
    name: str
    description: str | None = None
    tools: Many[Annotated[Function | Custom, Field(discriminator="type")]]


_OrHosted = BeforeValidator(lambda tool: as_hosted(tool, hosted_type(tool)))
Tool = Annotated[Function | Custom | Namespace | Hosted, Field(discriminator="type"), _OrHosted]


class Named(Item):
    type: Literal["function", "custom", "namespace"]
    name: str
    namespace: str | None = None


class AllowedTools(Options):
    type: Literal["allowed_tools"]
    mode: Literal["auto", "required"]
    tools: Many[Annotated[Named | Hosted, Field(discriminator="type"), _OrHosted]]


def _choice_or_hosted(choice: Any) -> Any:
    kind = hosted_type(choice)
    return choice if kind == "allowed_tools" else as_hosted(choice, kind)


ToolChoice = Annotated[Named | AllowedTools | Hosted, Field(discriminator="type"), BeforeValidator(_choice_or_hosted)]


class _Offered(NamedTuple):
    tool: Function | Custom
    place: str
    namespace: str = ""
    introduction: str = ""
    """What is said of its namespace, if it is the first tool there."""


class Toolbox:
    """Adds tools to a translation, from a request's `tools` and from the items of its input."""

    def __init__(self, translation: Translation) -> None:
        self.namespaces: dict[str, str] = {}
        """By the full name of each tool that is in one."""
        self._translation = translation
        self._names: set[str] = set()
        self._members: dict[tuple[str, str], list[str]] = {}
        """The full names that `("namespace", its name)` or `("tool", a short name)` stands for."""

    def add(self, tools: list[Tool], field: str) -> None:
        """A tool that an earlier list has given is passed over, since a conversation may load it again."""
        new = [
            each for each in self._flat(tools, field) if full_name(each.namespace, each.tool.name) not in self._names
        ]
        for tool, place, namespace, introduction in new:
            name = full_name(namespace, tool.name)
            description = "\n\n".join(filter(None, [introduction, tool.description])) or None
            described = {"name": name, "description": description} | tool.for_chat()
            path = self._translation.append("tools", {"type": tool.type, tool.type: described}, place)
            self._translation.names |= {
                f"{path}.{tool.type}": place,
                f"{path}.custom.format.grammar": f"{place}.format",
            }
            self._names.add(name)
            if namespace:
                self.namespaces[name] = namespace
                self._members.setdefault(("namespace", namespace), []).append(name)
                self._members.setdefault(("tool", tool.name), []).append(name)

    def choice(self, given: ToolChoice | str | None) -> Json | str | None:
        if isinstance(given, Hosted):
            refuse_forced(given.kind)
        if isinstance(given, AllowedTools):
            chosen = {(each.type, each.namespace, each.name): each for each in given.tools if isinstance(each, Named)}
            return _allowed(given.mode, [name for each in chosen.values() for name in self._names_of(each)])
        if isinstance(given, Named):
            names = self._names_of(given)
            return _named(names[0]) if len(names) == 1 else _allowed("required", names)
        return given if isinstance(given, str) else None

    def _names_of(self, chosen: Named) -> list[str]:
        """The full names of the tools that a choice may mean."""
        name = full_name(chosen.namespace, chosen.name)
        if chosen.type == "namespace":
            return self._members.get(("namespace", name), [name])
        return [name] if name in self._names else self._members.get(("tool", name), [name])

    def _flat(self, tools: list[Tool], field: str) -> Iterator[_Offered]:
        for index, tool in enumerate(tools):
            place = f"{field}[{index}]"
            if isinstance(tool, Hosted):
                self._translation.leave_out(place, tool.kind)
            elif isinstance(tool, Namespace):
                about = f"{full_name(tool.name, '*')}: {tool.description}" if tool.description else ""
                for number, member in enumerate(tool.tools):
                    yield _Offered(member, f"{place}.tools[{number}]", tool.name, "" if number else about)
            else:
                yield _Offered(tool, place)


def _named(name: str) -> Json:
    return {"type": "function", "function": {"name": name}}


def _allowed(mode: str, names: list[str]) -> Json:
    return {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": list(map(_named, names))}}
