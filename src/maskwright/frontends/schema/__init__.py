"""JSON Schema, in three stages.

1. `sources` and `references` give each subschema a formula.
2. `assertions` and `applicators` turn a formula into `shapes`, the normal form, with the `algebra` of each type:
   `numbers`, `strings`, `arrays` and `objects`, whose free keys fall into `regions`.
3. `writer` emits shapes as JSON, with `containers`, `rosters`, `clauses`, `scalars`, `numerals`, `unique` and
   `punctuation`. It sees them through the `policies`, which the caller and `guidance` set. Unique items that
   are not plain scalars go to `canonical`, with `orders`, `distinct` and `examples`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from maskwright.frontends.schema.kept import KeptSchema
from maskwright.frontends.schema.policies import Closing
from maskwright.frontends.schema.punctuation import Whitespace
from maskwright.frontends.schema.rosters import FreeKeys, Roster
from maskwright.frontends.schema.schema import KeyOrder, OnUnsupported, Schema
from maskwright.frontends.schema.shapes import Formula
from maskwright.grammar import Grammar
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.work import Work, with_work

__all__ = ["Formula", "FreeKeys", "KeyOrder", "Roster", "Schema", "Whitespace", "json_object", "json_schema"]


def json_schema(
    schema: Any,
    key_order: KeyOrder = "schema",
    *,
    whitespace: Whitespace = "flexible",
    close_objects: Closing = False,
    on_unsupported: OnUnsupported = "refuse",
    documents: Mapping[str, Any] | None = None,
    most_blanks: int | None = None,
    whitespace_pattern: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Grammar:
    """The JSON texts that are valid under a schema: a dict, a bool, JSON text or a Python type.

    `key_order`: declared keys come in the schema's order and before any others, or in `"any"`.
    `whitespace`: `"flexible"`, `"compact"`, or the number of spaces to indent by.
    `close_objects`: an object that lists properties and says nothing of others gets no others. With `"strict"`,
    neither does one that lists none under `properties`, and an array ends with its `prefixItems`.
    `on_unsupported`: `"relax"` drops a keyword that cannot be enforced, and lists it in `Grammar.relaxed`.
    `documents`: the schemas that `$ref` may name, by URI. Nothing is fetched.
    `most_blanks`: the longest run of flexible blanks, in place of the default.
    `whitespace_pattern`: a regex that each run of flexible blanks must match, unless the schema gives its own.
    """

    def build(work: Work) -> Grammar:
        return Schema(
            schema,
            work,
            key_order=key_order,
            whitespace=whitespace,
            close_objects=close_objects,
            on_unsupported=on_unsupported,
            documents=documents,
            most_blanks=most_blanks,
            whitespace_pattern=whitespace_pattern,
        ).grammar()

    grammar = with_work(limits, build)
    grammar._source = KeptSchema(schema, documents, key_order, close_objects, limits)
    return grammar


def json_object(*, whitespace: Whitespace = "flexible", limits: Limits = DEFAULT_LIMITS) -> Grammar:
    """Any JSON object."""
    return json_schema({"type": "object"}, whitespace=whitespace, limits=limits)
