"""Models, dataclasses, typed dicts and the arguments of functions.

A field may be found under several names. An object uses one *naming* for all of its fields: the first alias of each,
or the second, or the names that Pydantic writes. Were the choice free for each field, the alternatives would multiply.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from inspect import isfunction, unwrap
from typing import Any, NamedTuple

from maskwright.frontends.schema.python_types.containers import optional, with_defaults
from maskwright.frontends.schema.python_types.context import Context, Core, Json, NoValue, Path, any_of
from maskwright.frontends.schema.python_types.defaults import has_invalid_default
from maskwright.frontends.schema.python_types.functions import is_pydantics

_NO_CONFIG: Core = {}
"""Always this one, since definitions are told apart by their config's identity."""


class _Field(NamedTuple):
    name: str
    paths: tuple[Path, ...]
    """Where Pydantic looks for it."""
    dumped: tuple[Path, ...]
    """Where Pydantic writes it: by default, and by alias."""
    value: Json | bool
    required: bool


class _Entry(NamedTuple):
    path: Path
    value: Json | bool
    required: bool


def paths_of(alias: Any) -> tuple[Path, ...]:
    """An alias is a key, a path or a list of paths."""
    if isinstance(alias, str):
        return ((alias,),)
    return tuple(map(tuple, alias)) if isinstance(alias[0], list) else (tuple(alias),)


def instance(schema: Core, context: Context) -> Json:
    owner = schema["cls"]
    if context.hashed and owner.__hash__ is None:
        raise NoValue(context.place, f"{owner.__name__} cannot be hashed, so no set holds one; make it frozen")
    methods = [owner.__init__] if schema.get("custom_init") else []
    if context.canonical:
        methods.append(owner.__eq__)
        if not all(field.compare for field in getattr(owner, "__dataclass_fields__", {}).values()):
            context.cannot_count("dataclasses that leave a field out of comparisons")
    for method in filter(_is_handwritten, methods):
        context.needs_python(method)
    if schema.get("post_init"):
        method = unwrap(getattr(owner, "model_post_init" if schema["type"] == "model" else "__post_init__"))
        if getattr(method, "__name__", None) != "init_private_attributes":
            context.needs_python(method)
    hashed = context.hashed and not _is_handwritten(owner.__hash__)
    inner = replace(context, config=schema.get("config", _NO_CONFIG), constraints=(), hashed=hashed)
    return context.read(schema["schema"], replace(inner, declared=tuple(getattr(owner, "__dataclass_fields__", ()))))


def _is_handwritten(method: Any) -> bool:
    """Whether it is neither built in, nor Pydantic's, nor one of the two that `dataclasses` compiles from a string."""
    if not isfunction(method):
        return False
    is_compiled = method.__name__ in ("__eq__", "__hash__") and method.__code__.co_filename == "<string>"
    return not is_compiled and not is_pydantics(method)


def typed_dict(schema: Core, context: Context) -> Json:
    if context.hashed:
        raise NoValue(context.place, "a dict cannot be hashed, so no set holds one")
    return fields(schema, replace(context, config=schema.get("config", _NO_CONFIG)))


def fields(schema: Core, context: Context) -> Json:
    given = schema["fields"]
    named = given.items() if isinstance(given, dict) else [(field["name"], field) for field in given]
    extra = context.option(schema, "extra_behavior", "extra_fields_behavior")
    read = [_field(name, field, schema, extra, context) for name, field in named]
    # In the core schema and in the JSON Schema, the fields that take only a keyword come last.
    ranks = {name: rank for rank, name in enumerate(context.declared)}
    orders = [sorted(read, key=lambda field: ranks.get(field.name, 0))]
    if orders[0] != read and not context.canonical:
        orders.append(read)
    extras = _extras(schema, extra, read, context)
    return any_of([_object(order, extras, context) for order in orders])


def arguments(schema: Core, context: Context) -> Json:
    """By keyword where that can be, but for a named tuple, which Pydantic writes as an array."""
    parameters = schema["arguments_schema"]
    by_position = [each for each in parameters if each.get("mode") != "keyword_only"]
    by_keyword = [each for each in parameters if each.get("mode") != "positional_only"]
    prefers_position = (schema.get("metadata") or {}).get("pydantic_js_prefer_positional_arguments")
    needs_position = len(by_keyword) < len(parameters) or "var_args_schema" in schema
    if prefers_position or needs_position:
        if any(each["schema"]["type"] != "default" for each in parameters if each not in by_position):
            raise NoValue(context.place, "no JSON gives arguments both by position and by keyword")
        return with_defaults([each["schema"] for each in by_position], schema.get("var_args_schema"), context)
    given = [{**each, "type": "dataclass-field", "validation_alias": each.get("alias")} for each in by_keyword]
    others = schema.get("var_kwargs_schema")
    if others and schema.get("var_kwargs_mode") == "unpacked-typed-dict":
        given += [{**field, "name": name} for name, field in others.get("fields", {}).items()]
        others = None
    extra = "allow" if others else "forbid"
    return fields({"fields": given, "extra_behavior": extra, "extras_schema": others}, context)


def _field(name: str, field: Core, schema: Core, extra: str | None, context: Context) -> _Field:
    paths = _lookups(name, field, context.config)
    required = field["schema"]["type"] != "default"
    if field["type"] == "typed-dict-field":
        required = field.get("required", required and schema.get("total", True))
    is_ignored, inner = field.get("init") is False, context.inside("properties", paths[0][0])
    required = (required or context.canonical or has_invalid_default(field["schema"], inner)) and not is_ignored
    for tag in context.tags:
        if (name,) in tag or not set(tag).isdisjoint(paths):
            shared = [path for path in paths if path in tag]
            # If its default is its only value, the field need not be found where the union finds the tag.
            has_one_value = not required and len(field["schema"].get("schema", {}).get("expected", ())) == 1
            paths = (*shared, *tag) if not shared or (has_one_value and extra != "forbid") else tuple(shared)
            required = True
    value = False if is_ignored and extra == "forbid" else optional(field, inner, is_needed=required)
    by_alias = (field.get("serialization_alias") or name,)
    dumped = (by_alias,) if context.config.get("serialize_by_alias") else ((name,), by_alias)
    return _Field(name, tuple(dict.fromkeys(paths)), dumped, value, required)


def _lookups(name: str, field: Core, config: Core) -> tuple[Path, ...]:
    alias = field.get("validation_alias")
    if not alias or config.get("validate_by_alias") is False:
        return ((name,),)
    by_name = config.get("validate_by_name") or config.get("populate_by_name")
    return (*paths_of(alias), (name,)) if by_name else paths_of(alias)


def _extras(schema: Core, extra: str | None, read: list[_Field], context: Context) -> Json:
    """An ignored key would give two items of a set different texts, and one that is kept might not be hashed."""
    if extra == "forbid" or context.canonical:
        return {"additionalProperties": False}
    if extra != "allow":
        return {}
    values = context.inside("additionalProperties", hashed=False)
    written: Json = {"additionalProperties": optional(schema.get("extras_schema"), values, is_needed=False)}
    if "extras_keys_schema" in schema:
        keys = optional(schema["extras_keys_schema"], context.inside("propertyNames", is_key=True), is_needed=False)
        written["propertyNames"] = {"anyOf": [{"enum": [path[0] for field in read for path in field.paths]}, keys]}
    return written


def _object(read: list[_Field], extras: Json, context: Context) -> Json:
    namings = _namings(read)
    context.work.spend(len(namings) * len(read))
    return any_of([_named(read, naming) | extras for naming in namings[: 1 if context.canonical else None]])


def _namings(read: list[_Field]) -> list[tuple[Path, ...]]:
    """Each gives every field one of its paths. The first is as near as can be to what Pydantic writes."""

    def dumped(field: _Field, index: int) -> Path:
        return next((path for path in field.dumped[index:] if path in field.paths), field.paths[0])

    def aliased(field: _Field, index: int) -> Path:
        aliases = [path for path in field.paths if path != (field.name,)] or field.paths
        return aliases[min(index, len(aliases) - 1)]

    namings = [tuple(dumped(field, index) for field in read) for index in (0, -1)]
    namings.append(tuple((field.name,) if (field.name,) in field.paths else field.paths[0] for field in read))
    for index in range(max((len(field.paths) for field in read), default=0)):
        namings.append(tuple(aliased(field, index) for field in read))
    return list(dict.fromkeys(namings))


def _named(read: list[_Field], naming: tuple[Path, ...]) -> Json:
    """A path that the naming does not use is no free key, since Pydantic would read the field from it."""
    entries = [_Entry(path, field.value, field.required) for field, path in zip(read, naming, strict=True)]
    used = {path[0] for path in naming}
    for field, chosen in zip(read, naming, strict=True):
        for path in field.paths:
            if path != chosen:
                entries.append(_Entry(path, field.value, False) if path[0] in used else _Entry(path[:1], False, False))
    return _keyed(entries)


def _by_step(entries: Iterable[_Entry]) -> dict[Any, list[_Entry]]:
    steps = defaultdict(list)
    for entry in entries:
        steps[entry.path[0]].append(entry._replace(path=entry.path[1:]))
    return steps


def _holding(entries: list[_Entry]) -> Json | bool:
    """A value that has each entry at its path."""
    parts = [entry.value for entry in entries if not entry.path]
    if keyed := [entry for entry in entries if entry.path and isinstance(entry.path[0], str)]:
        parts.append(_keyed(keyed))
    elif indexed := [entry for entry in entries if entry.path]:
        parts.append(_indexed(indexed))
    return parts[0] if len(parts) == 1 else {"allOf": parts}


def _keyed(entries: list[_Entry]) -> Json:
    steps = _by_step(entries)
    required = [key for key, own in steps.items() if any(entry.required for entry in own)]
    return {"type": "object", "properties": {key: _holding(own) for key, own in steps.items()}, "required": required}


def _indexed(entries: list[_Entry]) -> Json:
    """An index from the end fixes the array's length."""
    steps = _by_step(entries)
    from_end = max(-min(steps), 0)
    length = max(max(steps) + 1, 0) + from_end
    own = {index % length: each for index, each in steps.items()}
    needed = [index + 1 for index, each in own.items() if any(entry.required for entry in each)]
    items = [_holding(own[index]) if index in own else {} for index in range(length)]
    counts = {"minItems": length, "maxItems": length} if from_end else {"minItems": max(needed, default=0)}
    return {"type": "array", "prefixItems": items, **counts}
