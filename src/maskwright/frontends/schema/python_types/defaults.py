"""Under `validate_default`, a field whose default fails cannot be left out."""

from __future__ import annotations

from typing import Any

from pydantic_core import SchemaError, SchemaValidator

from maskwright.frontends.schema.python_types.context import Context, Core
from maskwright.frontends.schema.python_types.functions import is_users_code

_EMPTY_FACTORIES = (list, dict, set, frozenset, tuple, str, bytes, int)
_OF_MEMBERS = ("items_schema", "keys_schema", "values_schema")
_NO_SCHEMAS = ("metadata", "serialization", "default")


def has_invalid_default(schema: Core, context: Context) -> bool:
    """As far as that can be tried without running the user's code."""
    is_validated = schema["type"] == "default" and context.option(schema, "validate_default")
    if not is_validated or schema.get("on_error", "raise") != "raise":
        return False
    factory = schema.get("default_factory")
    if factory not in (None, *_EMPTY_FACTORIES):
        context.needs_python(factory)
        return False
    default, inner = factory() if factory else schema.get("default"), schema["schema"]
    if default is None and inner["type"] == "nullable":
        return False
    if inner["type"] in ("list", "set", "frozenset", "dict") and not default:
        inner = {name: value for name, value in inner.items() if name not in _OF_MEMBERS}
    whole = _runnable(inner, context)
    config: Any = context.config
    try:
        return whole is not None and not SchemaValidator(whole, config).isinstance_python(default)
    except (SchemaError, TypeError):  # A constraint does not apply to it.
        return True


def _runnable(schema: Core, context: Context) -> Any:
    """The part with the definitions that it refers to, or None if any of that is the user's code."""
    definitions: dict[str, Core] = {}
    pending: list[Any] = [schema]
    for part in pending:
        if isinstance(part, (list, tuple)):
            pending += part
        elif isinstance(part, dict):
            context.work.spend()
            if is_users_code(part):
                return None
            if part.get("type") == "definition-ref" and part["schema_ref"] not in definitions:
                pending.append(definitions.setdefault(part["schema_ref"], context.named[part["schema_ref"]]))
            is_schema = isinstance(part.get("type"), str)  # and no table of fields, which may have any names
            pending += [value for name, value in part.items() if not (is_schema and name in _NO_SCHEMAS)]
    return {"type": "definitions", "schema": schema, "definitions": [*definitions.values()]}
