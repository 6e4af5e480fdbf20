"""The reader of each kind of core schema."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

from maskwright.frontends.schema.python_types import (
    binary,
    constants,
    containers,
    decimals,
    durations,
    functions,
    moments,
    numbers,
    records,
    strings,
    unions,
    urls,
)
from maskwright.frontends.schema.python_types.context import BOUNDS, LENGTHS, Context, Core, Json

_NUMERIC = (*BOUNDS, "multiple_of")


class Reader(NamedTuple):
    read: Callable[[Core, Context], Json]
    constraints: Collection[str] | None = None
    """Those from outside that it enforces. With None it sees to all, or hands them on."""
    may_be_key: bool = True


def _inner(schema: Core, context: Context) -> Json:
    return context.read(schema["schema"], context)


def _json_side(schema: Core, context: Context) -> Json:
    return context.read(schema["json_schema"], context)


def _lax_or_strict(schema: Core, context: Context) -> Json:
    chosen = schema["strict_schema" if context.option(schema, "strict") else "lax_schema"]
    if chosen["type"] != "chain":
        return context.read(chosen, context)
    # The first step checks a container's type, and the last one its items.
    return context.read(chosen["steps"][-1], replace(context, as_python=True))


_BY_KINDS = {
    "any": Reader(unions.anything, ()),
    "none": Reader(constants.none),
    "bool": Reader(constants.boolean),
    "literal": Reader(constants.literal),
    "enum": Reader(constants.enum),
    "int": Reader(numbers.integer, _NUMERIC),
    "float": Reader(numbers.double, _NUMERIC),
    "complex": Reader(numbers.complex_number, ()),
    "decimal": Reader(decimals.decimal, (*_NUMERIC, "max_digits", "decimal_places")),
    "fraction": Reader(decimals.fraction, _NUMERIC),
    "str": Reader(strings.text, strings.CONSTRAINTS),
    "uuid": Reader(strings.uuid, ()),
    "bytes": Reader(binary.octets, LENGTHS),
    "date": Reader(moments.day, BOUNDS),
    "time datetime": Reader(moments.moment, BOUNDS),
    "timedelta": Reader(durations.duration, _NUMERIC),
    "url multi-host-url": Reader(urls.url, LENGTHS),
    "list deque generator": Reader(containers.sequence, LENGTHS, may_be_key=False),
    "set frozenset": Reader(containers.unordered, LENGTHS, may_be_key=False),
    "tuple": Reader(containers.positional, LENGTHS, may_be_key=False),
    "named-tuple": Reader(containers.named_tuple, LENGTHS, may_be_key=False),
    "dict frozendict ordered-dict counter": Reader(containers.mapping, LENGTHS, may_be_key=False),
    "model dataclass": Reader(records.instance, ()),
    "model-fields dataclass-args": Reader(records.fields, (), may_be_key=False),
    "typed-dict": Reader(records.typed_dict, (), may_be_key=False),
    "arguments": Reader(records.arguments, (), may_be_key=False),
    "model-field dataclass-field typed-dict-field named-tuple-field default custom-error": Reader(_inner),
    "json-or-python": Reader(_json_side),
    "lax-or-strict": Reader(_lax_or_strict),
    "nullable": Reader(unions.nullable),
    "union": Reader(unions.union),
    "tagged-union": Reader(unions.tagged_union),
    "missing-sentinel ellipsis is-instance is-subclass callable": Reader(unions.python_only),
    "function-before function-wrap function-after function-plain": Reader(functions.validated),
    "chain": Reader(functions.chain),
    "call": Reader(functions.call),
}
READERS = {kind: reader for kinds, reader in _BY_KINDS.items() for kind in kinds.split()}
