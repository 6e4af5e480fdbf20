"""The schema of a type that is shown to a model. It is Pydantic's own, and exists for every type with a grammar."""

from __future__ import annotations

from datetime import date, time, timedelta
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import to_jsonable_python

_TEMPORAL = (date, time, timedelta)
_BOUNDS = {
    "ge": "formatMinimum",
    "gt": "formatExclusiveMinimum",
    "le": "formatMaximum",
    "lt": "formatExclusiveMaximum",
}


class Readable(GenerateJsonSchema):
    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        """A model that is not told a date's bounds writes another, which the masks then bend into them."""
        bounds = {shown: schema[name] for name, shown in _BOUNDS.items() if name in schema}
        temporal = {shown: bound for shown, bound in bounds.items() if isinstance(bound, _TEMPORAL)}
        written = super().generate_inner(schema)
        # Some releases put such bounds under the keywords for numbers, where they are no JSON.
        kept = {keyword: value for keyword, value in written.items() if not isinstance(value, _TEMPORAL)}
        return {**kept, **to_jsonable_python(temporal)} if temporal else written

    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        written = super().decimal_schema(schema)
        for alternative in written.get("anyOf", ()):
            alternative.pop("pattern", None)
        return written

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {} if schema["type"] == "function-plain" else {"not": {}}

    def emit_warning(self, kind: Any, detail: str) -> None:
        """They are all about annotations that are left out."""
