"""Lists, tuples, sets and dicts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from maskwright.frontends.schema.numbers import least_of
from maskwright.frontends.schema.python_types.context import Context, Core, Json, NoValue

_ANY: Core = {"type": "any"}
_HASHABLE = ("frozenset", "frozendict", "generator")


def optional(schema: Core | None, context: Context, *, is_needed: bool) -> Json | bool:
    """A part without a value fails what holds it only if it is needed."""
    try:
        return context.read(schema or _ANY, context)
    except NoValue as error:
        if not is_needed:
            return False
        if error.spare is None:
            raise
        return error.spare


def _check_hashable(schema: Core, context: Context) -> None:
    if context.hashed and schema["type"] not in _HASHABLE:
        raise NoValue(context.place, f"Python cannot hash this {schema['type']}, so it is no key and in no set")


def _counts(noun: str, least: int, most: int | None) -> Json:
    return ({f"min{noun}": least} if least else {}) | ({} if most is None else {f"max{noun}": most})


def _array(schema: Core, context: Context, **changes: Any) -> Json:
    _check_hashable(schema, context)
    least, most = context.lengths(schema)
    items = optional(schema.get("items_schema"), context.inside("items", **changes), is_needed=least > 0)
    return {"type": "array", "items": items, **_counts("Items", least, most)}


def sequence(schema: Core, context: Context) -> Json:
    return _array(schema, context)


def unordered(schema: Core, context: Context) -> Json:
    """Pydantic drops an item that is equal to an earlier one, which matters only to `min_length`."""
    least, most = context.lengths(schema)
    if context.canonical and (most is None or most > 1):
        context.cannot_count("sets of several items, whose order makes no difference")
    return _array(schema, context, hashed=True, canonical=context.canonical or least > 1) | {"uniqueItems": True}


def positional(schema: Core, context: Context) -> Json:
    items, index = schema["items_schema"], schema.get("variadic_item_index")
    if index is None:
        return prefixed(items, len(items), None, schema, context)
    if index + 1 < len(items):  # Which items are the last ones is not known until the array ends.
        return prefixed([*items[:index], *items[index + 1 :]], len(items) - 1, None, schema, context)
    return prefixed(items[:index], index, items[index], schema, context)


def named_tuple(schema: Core, context: Context) -> Json:
    return with_defaults([field["schema"] for field in schema["fields"]], None, context)


def with_defaults(items: Sequence[Core], rest: Core | None, context: Context) -> Json:
    needed = [index + 1 for index, item in enumerate(items) if item["type"] != "default" or context.canonical]
    return prefixed(items, max(needed, default=0), rest, {}, context)


def prefixed(items: Sequence[Core], needed: int, rest: Core | None, schema: Core, context: Context) -> Json:
    least, most = context.lengths(schema)
    least = max(least, needed)
    written: Json = {"type": "array"}
    if items:
        written["prefixItems"] = [
            optional(item, context.inside("prefixItems", index), is_needed=index < least)
            for index, item in enumerate(items)
        ]
    if rest is None:
        most = least_of(most, len(items))
    else:
        written["items"] = optional(rest, context.inside("items"), is_needed=least > len(items))
    return written | _counts("Items", least, most)


def mapping(schema: Core, context: Context) -> Json:
    """A key that parses as an earlier one takes its place, which matters only to `min_length`."""
    _check_hashable(schema, context)
    least, most = context.lengths(schema)
    of_keys = context.inside("propertyNames", is_key=True, hashed=True, canonical=context.canonical or least > 1)
    keys = optional(schema.get("keys_schema"), of_keys, is_needed=least > 0)
    values = optional(schema.get("values_schema"), context.inside("additionalProperties"), is_needed=least > 0)
    written = {"type": "object", "additionalProperties": values, **_counts("Properties", least, most)}
    return written if keys in ({}, {"type": "string"}) else written | {"propertyNames": keys}
