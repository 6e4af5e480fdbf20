"""What a server and its requests may ask for, and the spec that comes of it."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from maskwright.errors import RequestError
from maskwright.frontends.ebnf import is_ebnf
from maskwright.frontends.kinds import options_of
from maskwright.integrations.hosting.seams import HostError
from maskwright.limits import Limits

Setting = TypeVar("Setting")
Options = Mapping[str, Any]

LIKE_XGRAMMAR: Options = {"close_objects": "strict", "dialect": "ecma"}

_FLAGS = {"grammar_budget": True, "close_objects": "strict"}
"""What each stands for when it is true."""
_CHOICES = {
    "key_order": ("schema", "any"),
    "on_unsupported": ("refuse", "relax"),
    "whitespace": ("flexible", "compact", *range(17)),
    "dialect": ("ecma", "python", "rust"),
}


class Spec(NamedTuple):
    """The arguments of one compile."""

    kind: str
    text: str
    options: tuple[tuple[str, Any], ...]


def make_spec(kind: str, text: str, options: Options) -> Spec:
    """Keeps the options that this kind has. The kind may also be "grammar", for either EBNF or Lark."""
    if kind == "grammar":
        kind = "ebnf" if is_ebnf(text) else "lark"
    elif kind == "json_object":
        kind, text = "json_schema", '{"type": "object"}'
    return Spec(kind, text, tuple([(name, options[name]) for name in options_of(kind) if name in options]))


def request_options(fields: Options | None) -> dict[str, Any]:
    """Ours, among the extra fields of a request. The others belong to the host and its other plug-ins."""
    options: dict[str, Any] = {}
    for name, value in (fields or {}).items():
        if value is None:
            continue
        if name in _FLAGS:
            if value not in (False, True):  # vLLM passes them on as 0 and 1.
                raise RequestError(f"must be true or false, not {value!r}", name)
            options[name] = _FLAGS[name] if value else False
        elif name in _CHOICES:
            if type(value) not in (str, int) or value not in _CHOICES[name]:
                raise RequestError(f"must be one of {', '.join(map(json.dumps, _CHOICES[name]))}, not {value!r}", name)
            options[name] = value
    return options


def server_options() -> dict[str, Any]:
    """What holds for the requests that do not say otherwise."""
    return _setting("MASKWRIGHT_OPTIONS", _only_options)


def server_limits() -> Limits:
    return _setting("MASKWRIGHT_LIMITS", lambda fields: Limits(**fields))


def _only_options(fields: Options) -> dict[str, Any]:
    if others := fields.keys() - {*_FLAGS, *_CHOICES}:
        raise RequestError(f"is not one of {', '.join([*_FLAGS, *_CHOICES])}", min(others))
    return request_options(fields)


def _setting(variable: str, read: Callable[[Options], Setting]) -> Setting:
    try:
        return read({**json.loads(os.environ.get(variable, "").strip() or "{}")})
    except (TypeError, ValueError) as error:
        raise HostError(f"{variable} must be a JSON object of known settings: {error}") from None
