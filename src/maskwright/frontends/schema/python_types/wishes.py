"""The user's changes to a type's JSON Schema: `WithJsonSchema`, `json_schema_extra` and the like.

They do not change what validates, but their author wants them followed. Their code expects Pydantic's own schema, so it
gets that. What it has changed there then narrows the schema that is enforced.
"""

from __future__ import annotations

from functools import partial
from typing import Any

from maskwright.frontends.schema.dialects import applies, dialect_of
from maskwright.frontends.schema.python_types.context import Core, Json
from maskwright.frontends.schema.python_types.functions import is_pydantics

_VALIDATING = dialect_of({}, "#").keywords | {"then", "else", "minContains", "maxContains"}
_HOOK_LISTS = ("pydantic_js_functions", "pydantic_js_annotation_functions")
_ON_USERS_BEHALF = ("WithJsonSchema.", "SkipJsonSchema.", "SkipValidation.", "json_schema_update_func")
"""In the names of the hooks of Pydantic's own that carry out a wish."""


def without_wishes(schema: Core) -> Core | None:
    """The part as it would be without them, or None if it has none."""
    owner = schema.get("cls") if schema["type"] in ("model", "dataclass", "typed-dict") else None
    config = getattr(owner, "model_config", None) or getattr(owner, "__pydantic_config__", None) or {}
    if config.get("json_schema_extra"):
        plain: Core = schema.get("schema") or {**schema, "cls": None, "metadata": {}}
        return plain
    metadata = schema.get("metadata")
    if not metadata or not isinstance(metadata, dict):
        return None
    kept = {name: [hook for hook in metadata[name] if not _is_wish(hook)] for name in _HOOK_LISTS if name in metadata}
    if not metadata.get("pydantic_js_extra") and all(hooks == metadata[name] for name, hooks in kept.items()):
        return None
    return {**schema, "metadata": {**metadata, **kept, "pydantic_js_extra": None}}


def _is_wish(hook: Any) -> bool:
    function = hook.func if isinstance(hook, partial) else hook
    return not is_pydantics(function) or any(name in function.__qualname__ for name in _ON_USERS_BEHALF)


def replaces(plain: Json, wished: Json) -> bool:
    """Whether `wished` describes other values, and does not just add to `plain` or touch up its parts."""
    before, after = _VALIDATING.intersection(plain), _VALIDATING.intersection(wished)
    is_changed = any(plain[keyword] != wished[keyword] for keyword in before & after & {"type", "format", "enum"})
    return bool(after) and (not before or not before <= after or is_changed)


def narrowed(enforced: Json, plain: Json, wished: Json) -> Json:
    changes = _changes(plain, wished)
    return {"allOf": [enforced, changes]} if changes else enforced


def _changes(plain: Any, wished: Any) -> Any:
    """A schema of what `wished` asks beyond `plain`. A wish for another type would leave no value, and is not kept."""
    if not isinstance(plain, dict) or not isinstance(wished, dict):
        return {} if wished == plain else wished
    types = [each.get("type") for each in (plain, wished)]
    if all(isinstance(name, str) for name in types) and types[0] != types[1] and set(types) != {"integer", "number"}:
        return {}
    changes: Json = {}
    for keyword, value in wished.items():
        before = plain.get(keyword)
        if keyword not in _VALIDATING or value == before or _says_nothing(keyword, value, types[1]):
            continue
        if keyword == "properties" and before:
            inner = {key: _changes(before.get(key, {}), part) for key, part in value.items()}
            hidden = {key: False for key in before if key not in value and key not in plain.get("required", ())}
            if hidden or any(part != {} for part in inner.values()):
                changes[keyword] = inner | hidden
        elif keyword in ("anyOf", "oneOf", "prefixItems") and before and len(before) == len(value):
            if any(part != {} for part in map(_changes, before, value)):
                changes[keyword] = value
        elif keyword in ("items", "additionalProperties") and before is not None:
            if (inner := _changes(before, value)) != {}:
                changes[keyword] = inner
        else:
            changes[keyword] = value
    # These two keywords speak of what their neighbours leave.
    if "additionalProperties" in changes:
        changes.setdefault("properties", {key: {} for key in wished.get("properties", ())})
    if "items" in changes and "prefixItems" in wished:
        changes.setdefault("prefixItems", [{} for _ in wished["prefixItems"]])
    return changes


def _says_nothing(keyword: str, value: Any, kind: Any) -> bool:
    """Pydantic passes any unknown argument of `Field` on as a keyword, such as `required=True`."""
    is_flag = keyword == "required" and isinstance(value, bool)
    return is_flag or (isinstance(kind, str) and not applies(keyword, [kind]))
