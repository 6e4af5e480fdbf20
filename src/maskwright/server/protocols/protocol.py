"""What the routes need of a protocol."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from maskwright.server.events import Event, Generation
from maskwright.server.faults import Fault
from maskwright.server.request import Request

Json = dict[str, Any]


class Protocol(ABC):
    """One exchange with a client. The stream's methods yield server-sent events."""

    request: Request

    @abstractmethod
    def __init__(self, body: Json) -> None:
        """Raises `RequestError` for a body that cannot be served."""

    @abstractmethod
    def whole(self, generation: Generation) -> Json: ...

    @abstractmethod
    def opening(self, generation: Generation) -> Iterator[str]: ...

    @abstractmethod
    def spell(self, generation: Generation, event: Event) -> Iterator[str]: ...

    @abstractmethod
    def closing(self, generation: Generation) -> Iterator[str]: ...

    def failure(self, generation: Generation, fault: Fault) -> Iterator[str]:
        """Ends a stream in place of `closing`."""
        yield server_sent(self.error(fault))

    @staticmethod
    def error(fault: Fault) -> Json:
        """OpenAI's shape."""
        kind = "server_error" if fault.status >= 500 else "invalid_request_error"
        kind = {401: "authentication_error", 429: "rate_limit_error"}.get(fault.status, kind)
        return {"error": {"message": str(fault), "type": kind, "param": fault.field, "code": fault.code}}


def server_sent(data: Json, name: str | None = None) -> str:
    # ASCII only: some clients also break lines at U+2028 and U+0085.
    line = f"data: {json.dumps(data, separators=(',', ':'))}\n\n"
    return f"event: {name}\n{line}" if name else line
