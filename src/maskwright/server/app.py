"""The HTTP routes."""

from __future__ import annotations

import asyncio
import json
import secrets
import time
from functools import partial

import fastapi
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from maskwright.server.exchange import Exchange, json_response, refusal
from maskwright.server.faults import Fault
from maskwright.server.intake import check_model
from maskwright.server.protocols import ROUTES
from maskwright.server.protocols.protocol import Json
from maskwright.server.protocols.responses_request import RESPONSE_KEY, not_stored
from maskwright.server.queries import QUERIES, tokenizer_info
from maskwright.server.service import Service


def create_app(service: Service, drained: asyncio.Event) -> fastapi.FastAPI:
    """Setting `drained` fails the requests that are still open."""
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
        check_model(settings, name)
        return _json(model)

    @app.get("/tokenizer_info", dependencies=guarded)
    async def describe_tokenizer() -> Response:
        return _json(tokenizer_info(service.chat))

    @app.get("/v1/responses/{name}", dependencies=guarded)
    async def stored_response(name: str) -> Response:
        if (stored := service.store.get(RESPONSE_KEY + name)) is None:
            raise Fault(404, not_stored("Response", name))
        return json_response(stored)

    @app.delete("/v1/responses/{name}", dependencies=guarded)
    async def delete_response(name: str) -> Response:
        if not service.store.drop(RESPONSE_KEY + name):
            raise Fault(404, not_stored("Response", name))
        return _json({"id": name, "object": "response", "deleted": True})

    async def exchange(route: str) -> Response:
        return Exchange(service, route, drained)

    for route in (*ROUTES, *QUERIES):
        app.add_api_route(route, partial(exchange, route), methods=["POST"], dependencies=guarded, name=route)

    @app.exception_handler(Fault)
    @app.exception_handler(HTTPException)
    async def refuse(http: fastapi.Request, error: Fault | HTTPException) -> Response:
        if isinstance(error, HTTPException):
            error = Fault(error.status_code, f"this server has no route {http.method} {http.url.path}")
        return refusal(http.url.path, error)

    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["retry-after"],
        )
    return app


def _json(content: Json) -> Response:
    return json_response(json.dumps(content))
