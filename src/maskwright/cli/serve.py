"""`maskwright serve`: the options of the HTTP server."""

from __future__ import annotations

import argparse
import dataclasses
import logging
import os
import re
from collections.abc import Callable
from typing import Any

from maskwright.decoding.errors import StartError
from maskwright.extras import needs_extra
from maskwright.model.options import BACKENDS, PRECISIONS
from maskwright.server.settings import Settings


def add_parser(subparsers: Any) -> None:
    summary = "serve a model over the OpenAI and Anthropic protocols"
    parser = subparsers.add_parser("serve", help=summary, description=summary)
    parser.add_argument("model", metavar="MODEL", help="a checkpoint's folder or hub id")
    defaults = {field.name: field.default for field in dataclasses.fields(Settings) if field.name != "model"}
    parser.set_defaults(run=run, **defaults)
    count: dict[str, Any] = {"type": _whole(1), "metavar": "N"}
    shown = " (default: %(default)s)"

    add = parser.add_argument_group("model").add_argument
    add("--backend", choices=BACKENDS, help="the device" + shown)
    add("--precision", choices=PRECISIONS, help="auto is float32 on a CPU and 16 bits on a GPU" + shown)
    add("--context", **count, help="most tokens of a prompt and its reply (default: the model's own)")
    add("--parallel", **count, help="replies decoded in one batch" + shown)
    add("--no-drafts", dest="drafts", action="store_false", help="draw one token in each forward pass")
    add("--prompt-cache-bytes", type=_whole(0), metavar="N", help="bounds the prompt cache; 0 is off" + shown)
    add("--tensor-parallel", **count, help="processes that share the model" + shown)
    add(
        "--rank-masks",
        choices=("send", "replicate"),
        help="whether rank 0 sends each rank its bits, or every rank keeps the matchers" + shown,
    )

    add = parser.add_argument_group("replies").add_argument
    add("--chat-template", metavar="FILE", help="a Jinja template in place of the checkpoint's")
    add("--tool-style", metavar="NAME", help="the tool-call format (default: detected from the template)")
    add("--thinking", action=argparse.BooleanOptionalAction, help="the default of enable_thinking")
    add("--grammar-budget", action="store_true", help="finish constrained replies within their token limit by default")
    add("--show-schema", action="store_true", help="write a request's JSON Schema into its prompt by default")
    add("--text-ids", type=_ids, metavar="ID,ID", help="added tokens that are text, and not control tokens")

    add = parser.add_argument_group("vision").add_argument
    add("--vision", action="store_true", help="accept images")
    add("--vision-max-images", **count, help="most images in a request" + shown)
    add("--vision-image-tokens", **count, help="most image tokens in a request" + shown)

    add = parser.add_argument_group("HTTP").add_argument
    add("--name", help="the model's name in requests (default: MODEL)")
    add("--host", help="the address to listen on" + shown)
    add("--port", type=_whole(0, 65535), help="0 takes a free one" + shown)
    add(
        "--api-key",
        default=os.environ.get("MASKWRIGHT_API_KEY"),
        metavar="KEY",
        help="the key that clients must send (default: $MASKWRIGHT_API_KEY, or none)",
    )
    add("--cors-origins", type=_origins, metavar="URL,URL", help="sites whose pages may call the server, or *")
    add("--queue", type=_whole(0), metavar="N", help="replies that may wait for a lane" + shown)
    add("--max-body-bytes", **count, help="the largest request" + shown)
    add("--cache-bytes", **count, help="bounds the caches of token sets and grammars" + shown)
    add("--store-bytes", type=_whole(0), metavar="N", help="bounds the stored responses; 0 stores none" + shown)
    add("--store-seconds", **count, help="how long a stored response outlives its last use" + shown)
    add("--compile-workers", **count, help="processes that compile grammars" + shown)
    add("--compile-seconds", **count, help="how long one request may take to compile" + shown)
    add("--client-seconds", **count, help="how long a client may take to send a body, or may read nothing" + shown)
    add("--drain-seconds", **count, help="how long open requests may run after SIGTERM" + shown)
    add("--no-update-check", action="store_true", help="has no effect: the server never checks for updates")


def run(arguments: argparse.Namespace) -> int:
    settings = Settings(**{field.name: getattr(arguments, field.name) for field in dataclasses.fields(Settings)})
    if settings.api_key == "":
        raise StartError("the API key is empty; give one, or leave out --api-key and MASKWRIGHT_API_KEY")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    for name in ("maskwright", "uvicorn.access"):
        logging.getLogger(name).setLevel(logging.INFO)
    with needs_extra("server"):
        from maskwright.server.launch import serve
    return serve(settings)


def _ids(text: str) -> tuple[int, ...]:
    parts = text.replace(",", " ").split()
    if not all(part.isdecimal() for part in parts):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of token ids, such as 169,185")
    return tuple(map(int, parts))


def _origins(text: str) -> tuple[str, ...]:
    origins = tuple(origin.rstrip("/").lower() for origin in text.replace(",", " ").split())
    if not all(re.fullmatch(r"\*|[a-z][-a-z0-9+.]*://[^/*]+", origin) for origin in origins):
        raise argparse.ArgumentTypeError(f"{text!r} is not * or a list of origins, such as http://localhost:3000")
    return origins


def _whole(least: int, most: int = 1 << 48) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(
                f"must be {f'at least {least}' if int(text) < least else f'at most {most}'}"
            )
        return int(text)

    return number
