"""One request that has a body, from its first byte to the last of its answer."""

from __future__ import annotations

import asyncio
import json
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

import fastapi
from fastapi.responses import Response, StreamingResponse
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope, Send

from maskwright.errors import MaskwrightError
from maskwright.server.admission import SMALL_BODY_BYTES
from maskwright.server.faults import Fault
from maskwright.server.intake import Prepared
from maskwright.server.protocols import ROUTES, Protocol
from maskwright.server.service import Service

logger = logging.getLogger(__name__)

_CLIENT_LEFT = 499
_STREAM_HEADERS = {"content-type": "text/event-stream", "cache-control": "no-cache", "x-accel-buffering": "no"}


def json_response(text: str | bytes, status: int = 200) -> Response:
    return Response(text, status, media_type="application/json")


def refusal(path: str, fault: Fault) -> Response:
    """In the shape of the protocol that the path belongs to."""
    protocol = next((ROUTES[route] for route in ROUTES if path.startswith(route)), Protocol)
    response = json_response(json.dumps(protocol.error(fault)), fault.status)
    if fault.status == 429:
        response.headers["retry-after"] = "1"
    return response


class Exchange(Response):
    """It ends early when its client leaves, or when `drained` is set. It holds no place while it waits for its
    client to read."""

    def __init__(self, service: Service, route: str, drained: asyncio.Event) -> None:
        super().__init__()
        self._service, self._route, self._drained = service, route, drained
        self._data = bytearray()
        self._response: Response | None = None
        self._stream: _Stream | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The bytes count until the end, since an answer may echo them.
        with self._service.admission.body_bytes.share() as hold_bytes:
            status = await self._run(fastapi.Request(scope, receive), send, hold_bytes)
            self._service.metrics.requests.labels(self._route, status).inc()
            if self._stream:
                await self._stream.wait_until_sent()
            elif self._response:
                await send(_head(self._response))
                await send(_part(self._response.body))
            await send({"type": "http.response.body"})  # It waits until the client has taken most of the rest.
        self._service.trimmer.trim_soon()

    async def _run(self, http: fastapi.Request, send: Send, hold_bytes: Callable[[int], None]) -> int:
        """Makes the response or writes the stream, and returns the status that the request ends with."""
        try:
            await self._first_of(self._upload(http, hold_bytes), self._tire())
            await self._first_of(self._answer(send), _departure(http.receive))
        except Exception as error:
            fault = self._fault(error)
            _let_go(error)
            self._data.clear()
            if self._stream:
                self._stream.fail(fault)
            elif self._response is None:
                self._response = refusal(self._route, fault)
            return fault.status
        return 200

    async def _first_of(self, work: Awaitable[None], interruption: Awaitable[None]) -> None:
        """Does the work, unless the interruption or the end of the drain raises first."""
        tasks = [asyncio.ensure_future(each) for each in (work, interruption, self._outlast_drain())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            outcomes = await asyncio.gather(*tasks, return_exceptions=True)
        outcome = next(each for each in outcomes if not isinstance(each, asyncio.CancelledError))
        if outcome is not None:
            raise outcome

    async def _outlast_drain(self) -> None:
        await self._drained.wait()
        raise Fault(503, "the server is exiting, and could not finish this request in time; send it again")

    async def _tire(self) -> None:
        seconds = self._service.settings.client_seconds
        await asyncio.sleep(seconds)
        raise Fault(408, f"the body did not arrive within {seconds:g} s")

    async def _upload(self, http: fastapi.Request, hold_bytes: Callable[[int], None]) -> None:
        limit = self._service.settings.max_body_bytes
        too_large = partial(Fault, 413, f"the body has more than {limit:,} bytes")
        if int(http.headers.get("content-length", 0)) > limit:
            raise too_large()
        async for chunk in http.stream():
            self._data += chunk
            if len(self._data) > limit:
                raise too_large()
            hold_bytes(len(self._data) - SMALL_BODY_BYTES)

    async def _answer(self, send: Send) -> None:
        began = time.monotonic()
        with self._service.admission.places.share() as hold_places:
            hold_places(1)
            prepared = await self._prepare()
            if isinstance(prepared, bytes):
                self._response = json_response(prepared)
                return
            protocol = prepared.protocol
            try:
                hold_places(self._service.places_for(prepared))
                await self._generate(prepared, began, send)
            except Fault as fault:
                if protocol.request.stream and not self._stream and (texts := protocol.refusal_stream(fault)):
                    self._response = Response("".join(texts), headers=_STREAM_HEADERS)
                raise

    async def _prepare(self) -> Prepared | bytes:
        data, self._data = self._data, bytearray()
        return await self._service.prepare(self._route, data)

    async def _generate(self, prepared: Prepared, began: float, send: Send) -> None:
        protocol = prepared.protocol
        async with self._service.answer(prepared, began) as (generation, events):
            if protocol.request.stream:
                self._stream = _Stream(send, partial(protocol.failure, generation))
                self._stream.write(protocol.opening(generation))
            async for event in events:
                if self._stream:
                    self._stream.write(protocol.spell(generation, event))

        def finish() -> str:
            self._service.store.put(protocol.kept(generation))
            return "".join(protocol.closing(generation)) if self._stream else protocol.whole(generation)

        # Spelling many log probabilities takes seconds.
        has_scores = any(reply.scores or reply.prompt_scores for reply in generation.replies)
        text = await asyncio.to_thread(finish) if has_scores else finish()
        if self._stream:
            self._stream.write([text])
        else:
            self._response = json_response(text)

    def _fault(self, error: Exception) -> Fault:
        if isinstance(error, ClientDisconnect):
            return Fault(_CLIENT_LEFT, "the client hung up")
        if isinstance(error, MaskwrightError):
            return Fault.of(error)
        logger.error("A request to %s failed", self._route, exc_info=error)
        return Fault(500, "the server failed; its log has the cause")


def _let_go(error: BaseException | None) -> None:
    """An error that is kept in a variable and raised again is in a cycle with its frames, which hold the body and the
    matchers. Python's collector counts objects and not bytes, so it may be long in coming."""
    while error is not None:
        error.__traceback__, error = None, error.__context__


def _head(response: Response) -> Message:
    return {"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers}


def _part(data: bytes | memoryview) -> Message:
    return {"type": "http.response.body", "body": data, "more_body": True}


async def _departure(receive: Receive) -> None:
    await receive()  # After the body, the only message is a disconnect.
    raise ClientDisconnect


class _Stream:
    """Server-sent events. Writing never waits for the client: what it has not read piles up, until `connections.py`
    drops it."""

    def __init__(self, send: Send, spell_failure: Callable[[Fault], Iterable[str]]) -> None:
        self._send, self._spell_failure = send, spell_failure
        self._unsent: list[str] = []
        self._sending = asyncio.ensure_future(self._flush(_head(StreamingResponse((), headers=_STREAM_HEADERS))))

    def write(self, texts: Iterable[str]) -> None:
        self._unsent += texts
        if self._unsent and self._sending.done():
            self._sending = asyncio.ensure_future(self._flush())

    def fail(self, fault: Fault) -> None:
        self.write(self._spell_failure(fault))

    async def wait_until_sent(self) -> None:
        await self._sending

    async def _flush(self, start: Message | None = None) -> None:
        if start:
            await self._send(start)
        while self._unsent:
            data, self._unsent = "".join(self._unsent).encode(), []
            await self._send(_part(data))
