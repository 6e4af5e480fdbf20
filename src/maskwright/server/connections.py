"""What uvicorn leaves to its user: clients that stall, and requests that outlast the drain."""

from __future__ import annotations

import asyncio
import socket
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from maskwright.server.app import create_app
from maskwright.server.service import Service

_LOOKS = 4
"""A connection is looked at this often within `client_seconds`."""
_FAREWELL_SECONDS = 2


class HttpServer(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        self._drain_seconds, self._drained = service.settings.drain_seconds, asyncio.Event()

        class Connection(_Connection):
            seconds = service.settings.client_seconds

        app = create_app(service, self._drained)
        # Clients drop an idle connection after five seconds. If the server did so too, the two would race.
        options: dict[str, Any] = {"http": Connection, "timeout_keep_alive": Connection.seconds}
        super().__init__(uvicorn.Config(app, ws="none", lifespan="off", log_config=None, **options))

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn's own timeout cancels the open requests, which gives each a 500 in plain text."""
        draining = asyncio.ensure_future(super().shutdown(sockets))
        await asyncio.wait([draining], timeout=self._drain_seconds)
        self._drained.set()
        await self._wait_for_requests()
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await self._wait_for_requests()
        await draining

    async def _wait_for_requests(self) -> None:
        if self.server_state.tasks:
            await asyncio.wait(self.server_state.tasks, timeout=_FAREWELL_SECONDS)


class _Connection(H11Protocol):
    """Drops a client that, for `seconds`, reads nothing of what is waiting for it or does not get a request begun."""

    seconds: float

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._stall: tuple[object, int] | None = None
        self._looks = 0
        self._look()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        super().connection_lost(exc)

    def resume_writing(self) -> None:
        self._stall = None
        super().resume_writing()

    def _look(self) -> None:
        unsent = self.transport.get_write_buffer_size()
        is_answering = self.cycle is not None and not self.cycle.response_complete
        stall = (self.cycle, unsent) if unsent or not is_answering else None
        self._looks = self._looks + 1 if stall and stall == self._stall else 0
        self._stall = stall
        self._next_look = self.loop.call_later(self.seconds / _LOOKS, self._look)
        if self._looks == _LOOKS:
            self.transport.abort()
