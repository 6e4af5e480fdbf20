"""What becomes of a tool that is not strict when its schema is refused: the request goes on, and says what gave way.

The schema front end relaxes well-formed keywords itself. Here a malformed one is cut out at the place that its refusal
names, and the rest of the schema is tried again.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from maskwright.chat.calls import CompiledArguments, NoArguments
from maskwright.errors import GrammarError, MaskwrightError
from maskwright.grammar import Relaxed
from maskwright.grammar.nodes import NO_MATCH

MOST_CUTS = 16
"""Each costs a compile. A schema that needs more is given up."""

_SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_SCHEMA_LISTS = ("allOf", "anyOf", "prefixItems", "items")
_SCHEMAS = (
    "items",
    "additionalItems",
    "additionalProperties",
    "unevaluatedItems",
    "unevaluatedProperties",
    "then",
    "else",
)
"""A cut is made inside these keywords. Others, such as `oneOf`, go as a whole: a looser part could tighten them."""


def compile_leniently(parameters: str, compile_text: Callable[[str], CompiledArguments]) -> CompiledArguments:
    """The result's node is `NO_MATCH` if no arguments are valid. A refusal that no cut can mend is raised."""
    cuts: list[Relaxed] = []
    text = parameters
    while True:
        try:
            return _noting(cuts, compile_text(text), parameters)
        except NoArguments as error:
            cuts.append(Relaxed(error.pointer or "#", "parameters", f"the tool cannot be called: {error.reason}"))
            return _noting(cuts, CompiledArguments(NO_MATCH, (), None, 0), parameters)
        except GrammarError as error:
            if error.limit or len(cuts) == MOST_CUTS:
                raise
            schema = json.loads(text)
            if (cut := _cut(schema, error)) is None:
                raise
            cuts.append(cut)
            text = json.dumps(schema)


def any_object(
    parameters: str, cause: MaskwrightError, compile_text: Callable[[str], CompiledArguments]
) -> CompiledArguments:
    """What is left of a schema that is given up."""
    given_up = Relaxed("#", "parameters", f"any object is allowed, since {cause}")
    return _noting([given_up], compile_text("{}"), parameters)


def _noting(cuts: list[Relaxed], compiled: CompiledArguments, parameters: str) -> CompiledArguments:
    return compiled._replace(relaxed=(*cuts, *compiled.relaxed), weight=max(compiled.weight, len(parameters)))


def _cut(schema: dict[str, Any], error: GrammarError) -> Relaxed | None:
    """Removes the keyword in which the error lies. A subschema that is itself at fault comes to allow any value."""
    root, *escaped = (error.pointer or "").split("/")
    steps = [step.replace("~1", "/").replace("~0", "~") for step in escaped]
    at = 0
    holder: Any
    key: str | int
    while root == "#" and at < len(steps) and (keyword := steps[at]) in schema:
        part, name = schema[keyword], steps[at + 1] if at + 1 < len(steps) else None
        holder, key, width = schema, keyword, 1
        if name is not None and keyword in _SCHEMA_MAPS and isinstance(part, dict) and name in part:
            holder, key, width = part, name, 2
        elif name is not None and keyword in _SCHEMA_LISTS and isinstance(part, list) and name.isdecimal():
            holder, key, width = part, int(name), 2
        at += width
        if at < len(steps) and isinstance(holder[key], dict) and (width == 2 or keyword in _SCHEMAS):
            schema = holder[key]
            continue
        if width == 2 and keyword != "patternProperties":
            holder[key] = True
        else:
            del holder[key]
            if keyword == "patternProperties":  # Which keys are additional is no longer known.
                schema.pop("additionalProperties", None)
        return Relaxed("/".join(["#", *escaped[:at]]), keyword, error.reason)
    return None
