"""The one request that every protocol translates to."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from maskwright.chat.fields import pointer
from maskwright.server.events import LeftOut


@dataclass(frozen=True)
class Request:
    model: str | None
    chat: dict[str, Any]
    """The fields of an OpenAI chat request that decide the prompt and the grammar."""
    prompts: tuple[str | list[int], ...] = ()
    """Prompts that go through no template, in place of `chat["messages"]`."""

    sampling: dict[str, Any] = field(default_factory=dict)
    """The fields of `Sampling` that the client set."""
    job: dict[str, Any] = field(default_factory=dict)
    """Those of `Job`."""
    max_tokens: int | None = None
    grammar_budget: bool | None = None
    stop: tuple[str, ...] = ()
    keeps_stop: bool = False
    """Whether the text includes the stop string that ends it."""
    reply_count: int = 1
    """For each prompt."""
    echo: bool = False
    stream: bool = False

    names: dict[str, str] = field(default_factory=dict)
    """The client's name for each field that it spells otherwise than an OpenAI chat request does."""
    left_out: tuple[LeftOut, ...] = ()

    def name_of(self, path: str) -> str:
        """A path in the chat request, as the client wrote it."""
        for end in range(len(path), 0, -1):
            if path[end : end + 1] in ("", ".", "[") and path[:end] in self.names:
                return self.names[path[:end]] + path[end:]
        return path

    def pointer_of(self, place: str) -> str:
        """The same for a JSON pointer."""
        for known in sorted(self.names, key=len, reverse=True):
            if f"{place}/".startswith(f"{pointer(known)}/"):
                return pointer(self.names[known]) + place[len(pointer(known)) :]
        return place
