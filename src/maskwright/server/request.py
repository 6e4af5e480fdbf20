"""The one request that every protocol translates to."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Request:
    model: str | None
    chat: dict[str, Any]
    """The fields of an OpenAI chat request that decide the prompt and the grammar."""
    prompt: str | list[int] | None = None
    """A prompt that goes through no template, in place of `chat["messages"]`."""

    sampling: dict[str, Any] = field(default_factory=dict)
    """The fields of `Sampling` that the client set."""
    max_tokens: int | None = None
    grammar_budget: bool | None = None
    stop: tuple[str, ...] = ()
    reply_count: int = 1
    stream: bool = False

    names: dict[str, str] = field(default_factory=dict)
    """The client's name for each field that it spells otherwise than an OpenAI chat request does."""

    def name_of(self, path: str) -> str:
        """A path in the chat request, as the client wrote it."""
        for known in sorted(self.names, key=len, reverse=True):
            if path.startswith(known) and path[len(known) : len(known) + 1] in ("", ".", "["):
                return self.names[known] + path[len(known) :]
        return path

    def pointer_of(self, pointer: str) -> str:
        """The same for a JSON pointer."""
        for known in sorted(self.names, key=len, reverse=True):
            if f"{pointer}/".startswith(f"{_pointer(known)}/"):
                return _pointer(self.names[known]) + pointer[len(_pointer(known)) :]
        return pointer


def _pointer(path: str) -> str:
    return "#/" + path.replace("]", "").replace("[", "/").replace(".", "/")
