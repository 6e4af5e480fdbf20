"""Typed access to the fields of a request. A null field is an absent one."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from maskwright.chat.table import Route, screen
from maskwright.errors import GrammarError, LimitError, RequestError

_KINDS = {str: "a string", bool: "true or false", int: "an integer", list: "a list", dict: "an object"}


def path(within: str, name: str) -> str:
    return f"{within}.{name}" if within else name


def checked(value: Any, field: str, kinds: type | tuple[type, ...]) -> Any:
    kinds = kinds if isinstance(kinds, tuple) else (kinds,)
    if isinstance(value, kinds) and (bool in kinds or not isinstance(value, bool)):
        return value
    wanted = " or ".join(_KINDS[kind] for kind in kinds)
    raise RequestError(f"is missing; give {wanted}" if value is None else f"must be {wanted}", field)


def required(holder: Mapping[str, Any], name: str, kinds: type | tuple[type, ...], within: str = "") -> Any:
    return checked(holder.get(name), path(within, name), kinds)


def optional(holder: Mapping[str, Any], name: str, kinds: type | tuple[type, ...], within: str = "") -> Any:
    return None if holder.get(name) is None else required(holder, name, kinds, within)


def one_of(holder: Mapping[str, Any], name: str, values: tuple[str, ...], within: str = "") -> Any:
    if holder.get(name) not in (None, *values):
        raise RequestError(f"must be {' or '.join(map(json.dumps, values))}", path(within, name))
    return holder.get(name)


def count(holder: Mapping[str, Any], name: str, *, least: int = 0, within: str = "") -> int | None:
    value: int | None = optional(holder, name, int, within)
    if value is not None and not least <= value < 2**31:
        raise RequestError(f"must be from {least} to {2**31 - 1}", path(within, name))
    return value


def objects(holder: Mapping[str, Any], name: str, within: str = "") -> Iterator[tuple[dict[str, Any], str]]:
    """Each item of an optional list of objects, with its path."""
    for index, item in enumerate(optional(holder, name, list, within) or ()):
        field = f"{path(within, name)}[{index}]"
        yield checked(item, field, dict), field


def refuse(holder: Mapping[str, Any], name: str, advice: str, within: str = "") -> None:
    """Raises if an unsupported field asks for anything."""
    if holder.get(name):
        raise RequestError(f"is not supported; {advice}", path(within, name))


def pointer(field: str) -> str:
    """A field's path as a JSON pointer."""
    return "#/" + field.replace("]", "").replace("[", "/").replace(".", "/")


@contextmanager
def reading(request: Any, route: Route) -> Iterator[dict[str, Any]]:
    """Gives the fields that the table honours. An error about one of them names it as the request did."""
    if not isinstance(request, Mapping):
        raise RequestError("a request must be a JSON object")
    names: dict[str, str] = {}
    try:
        honoured, names = screen(request, route, decodes=False)
        yield honoured
    except RecursionError:
        raise RequestError("the request is nested too deeply; flatten it") from None
    except RequestError as error:
        if error.field in names:
            raise RequestError(error.reason, names[error.field]) from None
        raise


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """Makes a refused spec the fault of the field that holds it."""
    try:
        yield
    except (GrammarError, LimitError) as error:
        raise RequestError(str(error), field) from error
