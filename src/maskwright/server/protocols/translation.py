"""A chat request that is being put together from a protocol's body, with the body's own name for each of its parts."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from maskwright.chat.fields import pointer
from maskwright.errors import RequestError
from maskwright.server.events import LeftOut

_OWN_TYPES = ("function", "custom", "namespace")
_SCHEMA_FIELDS = ("function", "input_schema", "parameters")
_MODES = ("auto", "none", "required", "any", "tool")
"""What clients of another protocol put as the type of a choice."""
_LONGEST_TYPE = 128
_MOST_LEFT_OUT = 4096


@dataclass
class Translation:
    chat: dict[str, Any]
    names: dict[str, str]
    """By path in `chat`, where the body's is another."""
    left_out: list[LeftOut] = field(default_factory=list)

    def set(self, names: dict[str, str] | None = None, /, **fields: Any) -> None:
        """A field that is None is absent. `names` are the body's for these fields and their parts."""
        names = names or {}
        given = {name: value for name, value in fields.items() if value is not None}
        for name in given.keys() & self.chat.keys():
            raise RequestError(f"conflicts with {names.get(name, name)}; send only one", self.names.get(name, name))
        self.chat |= given
        self.names |= names if given else {}

    def append(self, name: str, item: dict[str, Any], place: str) -> str:
        """Adds to `messages` or to `tools` what the body has at `place`, and gives its path in the chat request."""
        items = self.chat.setdefault(name, [])
        path = f"{name}[{len(items)}]"
        items.append(item)
        self.names[path] = place
        return path

    def leave_out(self, place: str, kind: str) -> None:
        if len(self.left_out) == _MOST_LEFT_OUT:
            raise RequestError(f"more than {_MOST_LEFT_OUT} hosted tools and uses of them; send fewer", place)
        self.left_out.append(LeftOut(pointer(place), kind))


def hosted_type(tool: Any) -> str | None:
    """The type of a tool whose schema only its maker's models know, such as `web_search`.

    New ones appear often, so they are not listed. A tool that brings a schema has a misspelt type, and is refused."""
    kind = tool.get("type") if isinstance(tool, dict) else None
    if not isinstance(kind, str) or kind in _OWN_TYPES or len(kind) > _LONGEST_TYPE:
        return None
    return kind if kind == "tool_search" or not any(name in tool for name in _SCHEMA_FIELDS) else None


def refuse_forced(hosted: str | None) -> None:
    if hosted in _MODES:
        raise RequestError('must be the string "none", "auto" or "required", or name a function', "tool_choice")
    if hosted:
        reason = f"this server runs no hosted tool, so it cannot call {hosted!r}; choose a tool of your own, or auto"
        raise RequestError(reason, "tool_choice")
