"""Alternatives, and the types that have every value or none."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace

from maskwright.frontends.schema.python_types.context import Context, Core, Json, NoValue, any_of
from maskwright.frontends.schema.python_types.records import paths_of

_SCALARS: Core = {"type": "union", "choices": [{"type": kind} for kind in ("none", "bool", "int", "float", "str")]}


def anything(schema: Core, context: Context) -> Json:
    """Lists and dicts cannot be hashed."""
    return context.read(_SCALARS, context) if context.hashed and not context.is_key else {}


def python_only(schema: Core, context: Context) -> Json:
    if "schema" in schema:  # A sentinel beside another type.
        return context.read(schema["schema"], context)
    if schema.get("cls") is Hashable:
        return anything(schema, replace(context.enforcing(), hashed=True))
    if context.rewritten and schema["type"] != "missing-sentinel":
        return {}
    wanted = getattr(schema.get("cls"), "__name__", schema["type"])
    raise NoValue(context.place, f"no JSON gives this Python object ({wanted}); add a validator that builds it")


def nullable(schema: Core, context: Context) -> Json:
    return _alternatives([schema["schema"], {"type": "none"}], context)


def union(schema: Core, context: Context) -> Json:
    choices = [choice[0] if isinstance(choice, tuple) else choice for choice in schema["choices"]]
    if not context.canonical:
        return _alternatives(choices, context)
    if schema.get("mode") == "left_to_right":
        context.cannot_count("the values of a union in which an earlier type may take a later one's")
    written = _alternatives(choices, replace(context, mixed=True))
    if not any(choice["type"] == "bool" for choice in choices):
        return written
    return {"allOf": [written, {"not": {"enum": ["0", "1"] if context.is_key else [0, 1]}}]}  # True is equal to 1.


def tagged_union(schema: Core, context: Context) -> Json:
    """The tag is a literal field of each choice, which `records` makes required."""
    choices = {id(choice): choice for choice in schema["choices"].values()}.values()
    if callable(schema["discriminator"]):
        context.needs_python(schema["discriminator"])
        return _alternatives(choices, context)
    return _alternatives(choices, replace(context, tags=(*context.tags, paths_of(schema["discriminator"]))))


def _alternatives(choices: Iterable[Core], context: Context) -> Json:
    written, causes = [], []
    for choice in choices:
        try:
            written.append(context.read(choice, context))
        except NoValue as cause:
            causes.append(cause)
    if not written:
        raise causes[0]
    has_container = any("$ref" in each or each.get("type") in ("array", "object") for each in written)
    if causes and context.hashed and has_container:
        context.unchecked("validator", "only Python can tell whether the union picks a type that can be hashed")
    return any_of(written)
