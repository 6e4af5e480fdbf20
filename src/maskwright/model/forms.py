"""What a reply is to be: its grammar, the words that ask for it, and the way from its text to a value."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from maskwright.chat.showing import instruction
from maskwright.errors import GrammarError
from maskwright.frontends.schema import json_schema
from maskwright.frontends.schema.kept import KeptSchema
from maskwright.frontends.typed import compile_type, is_type
from maskwright.grammar import Grammar
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.model.options import SchemaOptions


class Form(NamedTuple):
    grammar: Grammar | None
    instruction: str
    """It shows the schema to the model. It is empty if there is none, or if it is not to be shown."""
    read: Callable[[str], Any]


def form_of(spec: Any, options: Mapping[str, Any], limits: Limits = DEFAULT_LIMITS) -> Form:
    """`spec` is a type, a JSON Schema, a `Grammar`, or None for free text."""
    for_schema = {name: value for name, value in options.items() if name in SchemaOptions.__annotations__}
    read: Callable[[str], Any]
    if isinstance(spec, list | tuple | set):
        raise GrammarError(
            f"a {type(spec).__name__} is no spec; write list[Type] for many, or choice(texts) for one text"
        )
    if spec is None or isinstance(spec, Grammar):
        for name in for_schema:
            raise TypeError(f"{name} is an option of a type or a schema; give it where the grammar is compiled")
        grammar, read = spec, str
        kept = spec and spec.source
        schema, documents = (kept.document(), kept.documents) if isinstance(kept, KeptSchema) else (None, None)
    else:
        for_schema.setdefault("close_objects", True)
        documents = for_schema.get("documents")
        if is_type(spec):
            grammar, schema, read = compile_type(spec, limits=limits, **for_schema)
        else:
            grammar, schema, read = json_schema(spec, limits=limits, **for_schema), spec, json.loads
    is_shown = schema is not None and options.get("show_schema", True)
    return Form(grammar, instruction(schema, documents=documents) if is_shown else "", read)
