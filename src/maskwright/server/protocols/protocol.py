"""What the routes need of a protocol."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

from maskwright.server.events import Event, Generation
from maskwright.server.faults import Fault
from maskwright.server.request import Request

Json = dict[str, Any]
Recall = Callable[[str], bytes | None]
"""Gives what is stored under a key, if it is still there."""

_STRING_OR_INFINITY = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")|Infinity')


class Protocol(ABC):
    """One exchange with a client. The stream's methods yield server-sent events.

    It pickles once it is made, and what it keeps of the body is small or is JSON text."""

    request: Request

    @abstractmethod
    def __init__(self, body: Json, recall: Recall) -> None:
        """Raises `RequestError` for a body that cannot be served."""

    @abstractmethod
    def whole(self, generation: Generation) -> str:
        """The reply, as JSON text."""

    @abstractmethod
    def opening(self, generation: Generation) -> Iterator[str]: ...

    @abstractmethod
    def spell(self, generation: Generation, event: Event) -> Iterator[str]: ...

    @abstractmethod
    def closing(self, generation: Generation) -> Iterator[str]: ...

    def failure(self, generation: Generation, fault: Fault) -> Iterator[str]:
        """Ends a stream in place of `closing`."""
        yield server_sent(self.error(fault))

    def kept(self, generation: Generation) -> dict[str, bytes]:
        """What is to be stored of a finished exchange, by key."""
        return {}

    def refusal_stream(self, fault: Fault) -> Iterator[str] | None:
        """A whole stream in place of an error's status, if that is where clients look for this fault."""
        return None

    @staticmethod
    def error(fault: Fault) -> Json:
        """OpenAI's shape."""
        kind = "server_error" if fault.status >= 500 else "invalid_request_error"
        kind = {401: "authentication_error", 429: "rate_limit_error"}.get(fault.status, kind)
        return {"error": {"message": str(fault), "type": kind, "param": fault.field, "code": fault.code}}


def encoded(data: Json) -> str:
    # ASCII only: some clients also break lines at U+2028 and U+0085.
    text = json.dumps(data, separators=(",", ":"))
    # A client or a model may write a number too large for a float, which Python spells in a way that is not JSON.
    return _STRING_OR_INFINITY.sub(lambda found: found[1] or "1e999", text) if "Infinity" in text else text


def server_sent(data: Json | str, name: str | None = None) -> str:
    """`data` may be JSON text already."""
    line = f"data: {data if isinstance(data, str) else encoded(data)}\n\n"
    return f"event: {name}\n{line}" if name else line
