"""The HTTP routes."""

from __future__ import annotations

import asyncio
import json
import logging
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

import fastapi
import pydantic_core
from fastapi.responses import Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from maskwright.errors import MaskwrightError
from maskwright.server.faults import Fault
from maskwright.server.protocols import ROUTES, Protocol
from maskwright.server.protocols.protocol import Json
from maskwright.server.service import Service

logger = logging.getLogger(__name__)

_CLIENT_LEFT = 499
_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]


def create_app(service: Service) -> fastapi.FastAPI:
    app = fastapi.FastAPI(openapi_url=None)
    settings = service.settings
    model = {
        "id": settings.served_name,
        "object": "model",
        "created": int(time.time()),
        "owned_by": "maskwright",
        "max_model_len": service.context,
    }

    async def authorise(http: fastapi.Request) -> None:
        if settings.api_key is None:
            return
        scheme, _, token = http.headers.get("authorization", "").partition(" ")
        offered = (token if scheme.lower() == "bearer" else "", http.headers.get("x-api-key", ""))
        if not any(secrets.compare_digest(key.encode("latin-1"), settings.api_key.encode()) for key in offered):
            raise Fault(401, "the API key is missing or wrong", code="invalid_api_key")

    guarded = [fastapi.Depends(authorise)]

    @app.get("/health")
    async def health() -> Response:
        if service.decoder.failure:
            raise Fault.of(service.decoder.failure)
        return _json({"status": "ok"})

    @app.get("/metrics", dependencies=guarded)
    async def metrics() -> Response:
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/v1/models", dependencies=guarded)
    async def models() -> Response:
        return _json({"object": "list", "data": [model]})

    @app.get("/v1/models/{name:path}", dependencies=guarded)
    async def one_model(name: str) -> Response:
        service.check_model(name)
        return _json(model)

    async def generate(route: str) -> Response:
        return _Exchange(service, route)

    for route in ROUTES:
        app.add_api_route(route, partial(generate, route), methods=["POST"], dependencies=guarded, name=route)

    @app.exception_handler(Fault)
    @app.exception_handler(HTTPException)
    async def refuse(http: fastapi.Request, error: Fault | HTTPException) -> Response:
        if isinstance(error, HTTPException):
            error = Fault(error.status_code, f"this server has no route {http.method} {http.url.path}")
        protocol = next((ROUTES[route] for route in ROUTES if http.url.path.startswith(route)), Protocol)
        return _refusal(protocol, error)

    return app


class _Exchange(Response):
    """One request for a reply, from its body to its last byte. It is cancelled when its client leaves."""

    def __init__(self, service: Service, route: str) -> None:
        super().__init__()
        self._service, self._route, self._status = service, route, _CLIENT_LEFT

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        protocol = ROUTES[self._route]
        try:
            exchange = protocol(await self._body(fastapi.Request(scope, receive)), self._service.store.get)
            work = asyncio.ensure_future(self._answer(exchange, scope, receive, send))
            departure = asyncio.ensure_future(receive())  # After the body, the only message is a disconnect.
            try:
                await asyncio.wait([work, departure], return_when=asyncio.FIRST_COMPLETED)
            finally:
                departure.cancel()
                work.cancel()
                with suppress(asyncio.CancelledError):
                    await work
        except ClientDisconnect:
            pass
        except Exception as error:
            await _refusal(protocol, self._fault(error))(scope, receive, send)
        finally:
            self._service.metrics.requests.labels(self._route, self._status).inc()

    async def _body(self, http: fastapi.Request) -> Json:
        limit, data = self._service.settings.max_body_bytes, bytearray()
        async for chunk in http.stream():
            data += chunk
            if len(data) > limit:
                raise Fault(413, f"the body has more than {limit:,} bytes")
        try:
            # Unlike Python's own parser, this one bounds nesting and refuses lone surrogates.
            body = pydantic_core.from_json(data, allow_inf_nan=False)
        except ValueError as error:
            raise Fault(400, f"the body is not JSON: {error}") from None
        if not isinstance(body, dict):
            raise Fault(400, "the body must be a JSON object")
        return body

    async def _answer(self, exchange: Protocol, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(texts: Iterable[str], *, is_last: bool = False) -> None:
            if (data := "".join(texts).encode()) or is_last:
                await send({"type": "http.response.body", "body": data, "more_body": not is_last})

        async with self._service.answer(exchange.request) as (generation, events):
            if not exchange.request.stream:
                async for _ in events:
                    pass
                self._status = 200
                self._service.store.put(exchange.kept(generation))
                await Response(exchange.whole(generation), media_type="application/json")(scope, receive, send)
                return

            await send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
            try:
                await write(exchange.opening(generation))
                async for event in events:
                    await write(exchange.spell(generation, event))
                self._service.store.put(exchange.kept(generation))
                ending, self._status = list(exchange.closing(generation)), 200
            except Exception as error:
                ending = list(exchange.failure(generation, self._fault(error)))
            await write(ending, is_last=True)

    def _fault(self, error: Exception) -> Fault:
        if isinstance(error, MaskwrightError):
            fault = Fault.of(error)
        else:
            logger.error("A request to %s failed", self._route, exc_info=error)
            fault = Fault(500, "the server failed; its log has the cause")
        self._status = fault.status
        return fault


def _json(content: Json, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")


def _refusal(protocol: type[Protocol], fault: Fault) -> Response:
    response = _json(protocol.error(fault), fault.status)
    if fault.status == 429:
        response.headers["retry-after"] = "1"
    return response
