"""The schema by which a type's mismatches are worded: the readable one, and in words what only the type asks."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from pydantic.json_schema import JsonSchemaValue
from pydantic_core import to_jsonable_python

from maskwright.frontends.schema.python_types import CONDITIONS
from maskwright.frontends.schema.python_types.context import Core
from maskwright.frontends.schema.python_types.readable import Readable
from maskwright.grammar.mismatch import either, quoted

_OF_MOMENTS = {"ge": "not before", "gt": "after", "le": "not after", "lt": "before"}
_OF_DURATIONS = {"ge": "of at least", "gt": "above", "le": "of at most", "lt": "below", "multiple_of": "in steps of"}
_ZONES = {"aware": "with an offset", "naive": "without an offset"}
_NUMBERS = {"int": "an integer", "float": "a number"}


class Explained(Readable):
    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        """A `format` counts as a condition, since a type's is not the one that a JSON Schema means by that name."""
        written = super().generate_inner(schema)
        conditions = [*written.get(CONDITIONS, ()), *_conditions(schema)]
        if written.get("format") in ("email", "name-email"):
            conditions = ["at a public domain"]
        return {**written, CONDITIONS: conditions} if conditions or "format" in written else written

    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        written = super().decimal_schema(schema)
        for alternative in written.get("anyOf", ()):
            if alternative["type"] == "string":
                alternative[CONDITIONS] = ["that holds such a number"]
            elif digits := _digits(schema.get("max_digits"), schema.get("decimal_places")):
                alternative[CONDITIONS] = [f"with at most {digits}"]
        return written

    def url_schema(self, schema: Any) -> JsonSchemaValue:
        return _with_schemes(super().url_schema(schema), schema)

    def multi_host_url_schema(self, schema: Any) -> JsonSchemaValue:
        return _with_schemes(super().multi_host_url_schema(schema), schema)

    def dict_schema(self, schema: Any) -> JsonSchemaValue:
        written = super().dict_schema(schema)
        if noun := _NUMBERS.get(schema.get("keys_schema", {}).get("type")):
            is_bounded = not _OF_DURATIONS.keys().isdisjoint(schema["keys_schema"])
            condition = f"that holds {noun}" + " within its bounds" * is_bounded
            written["propertyNames"] = {"type": "string", CONDITIONS: [condition]}
        return written


def _with_schemes(written: JsonSchemaValue, schema: Core) -> JsonSchemaValue:
    """A URL's class asks for this part of its schema directly, so `generate_inner` does not see it."""
    schemes = [quoted(scheme) for scheme in schema.get("allowed_schemes") or ()]
    return {**written, CONDITIONS: [f"with the scheme {either(schemes)}"]} if schemes else written


def _digits(most: int | None, places: int | None) -> str:
    if places is None:
        return "" if most is None else f"{most} digits"
    return f"{places} decimal places" if most is None else f"{most - places} digits before the point and {places} after"


def _conditions(schema: Core) -> Iterator[str]:
    kind = schema["type"]
    if kind in ("date", "time", "datetime", "timedelta"):
        for name, words in (_OF_DURATIONS if kind == "timedelta" else _OF_MOMENTS).items():
            if schema.get(name) is not None:
                yield f"{words} {to_jsonable_python(schema[name])}"
    if "now_op" in schema:
        yield f"in the {schema['now_op']}"
    if (zone := schema.get("tz_constraint")) is not None:
        yield _ZONES.get(zone) or f"with an offset of {to_jsonable_python(timedelta(seconds=zone))}"
    if schema.get("strip_whitespace"):
        yield "with no blanks at its ends"
    if kind == "bytes" and ("min_length" in schema or "max_length" in schema):
        yield "whose length is counted in bytes"
    if kind == "json":
        yield "that holds JSON of its type"
