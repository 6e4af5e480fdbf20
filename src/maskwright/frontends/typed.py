"""A Python type, for callers that want an instance of it back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from maskwright.frontends.schema import json_schema
from maskwright.frontends.schema.python_types import adapter_of, is_type, readable_schema
from maskwright.grammar import Grammar

__all__ = ["CompiledType", "compile_type", "is_type"]


class CompiledType(NamedTuple):
    grammar: Grammar
    schema: dict[str, Any]
    """A JSON Schema to show to a model: with the type's descriptions, and without the patterns that enforce it."""
    validate: Callable[[str], Any]
    """The instance that a reply spells. A check of `grammar.relaxed` that fails raises Pydantic's `ValidationError`."""


def compile_type(annotation: Any, **options: Any) -> CompiledType:
    """Takes what `pydantic.TypeAdapter` takes, or an adapter. The options are those of `json_schema`."""
    adapter = adapter_of(annotation)
    return CompiledType(json_schema(adapter, **options), readable_schema(adapter), adapter.validate_json)
