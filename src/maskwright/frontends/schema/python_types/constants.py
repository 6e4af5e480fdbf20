"""Types with a list of values. Pydantic itself says which of their spellings it takes."""

from __future__ import annotations

import json
from collections.abc import Iterable
from enum import Enum, Flag
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from maskwright.frontends.schema.python_types.context import Context, Core, Json, NoValue, any_of, judge
from maskwright.grammar import terms

_ADVICE = "use strings or integers, or enums of them"
_MOST_FLAGS = 1024
"""Combinations. A larger `Flag` has only its named members."""


def none(schema: Core, context: Context) -> Json:
    return _listed(schema, [None], context) if context.is_key else {"type": "null"}


def boolean(schema: Core, context: Context) -> Json:
    return _listed(schema, [True, False], context) if context.is_key or context.constraints else {"type": "boolean"}


def literal(schema: Core, context: Context) -> Json:
    values = schema["expected"]
    if context.as_python and context.is_key:
        values = [value for value in values if isinstance(value, str)]
    if context.canonical:
        values = dict.fromkeys(values)  # 1 and True are one value.
    if any(isinstance(value, Enum) and not isinstance(value, (str, int)) for value in values):
        return _listed(schema, values, context, "derive the members' class from str or int, as well as from Enum")
    return _listed(schema, values, context)


def enum(schema: Core, context: Context) -> Json:
    values = [member.value for member in schema["members"]]
    if issubclass(schema["cls"], Flag) and 2 ** len(values) <= _MOST_FLAGS:
        combinations = {0}
        for value in values:
            combinations |= {value | other for other in combinations}
        values = sorted(combinations)
    return _listed(schema, values, context)


def _listed(schema: Core, values: Iterable[Any], context: Context, advice: str = _ADVICE) -> Json:
    checked = context.with_checks(schema)
    accepts = judge({"type": "dict", "keys_schema": checked} if context.is_key else checked, context.config)
    kept: list[Any] = []
    for value in values:
        context.work.spend()
        try:
            text = to_json({value: 0} if context.is_key else value, inf_nan_mode="null").decode()
        except (PydanticSerializationError, TypeError):
            continue
        if accepts(text) or context.rewritten:
            kept += json.loads(text) if context.is_key else [json.loads(text)]
    if not kept:
        raise NoValue(context.place, f"Pydantic reads none of these values from JSON; {advice}")
    return _spelled(kept, context)


def _spelled(values: list[Any], context: Context) -> Json:
    """`enum` would allow `1.0` for the integer 1, and in a set only `1` for the float."""
    alternatives: list[Json] = []
    if integers := [value for value in values if type(value) is int]:
        alternatives.append({"type": "integer", "enum": integers})
    if floats := [value for value in values if type(value) is float]:
        numerals = [to_json(value).decode() for value in floats] + ([] if context.canonical else [*map(repr, floats)])
        alternatives.append({"type": "number", "format": terms.union(*map(terms.text, numerals))})
    if others := [value for value in values if type(value) not in (int, float)]:
        alternatives.append({"enum": others})
    return any_of(alternatives)
