"""Reads the one constraint that a request may put on its answer, in any of the spellings that clients use."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from maskwright.chat import fields
from maskwright.errors import RequestError
from maskwright.frontends.ebnf import is_ebnf
from maskwright.frontends.kinds import Part, compile_part
from maskwright.frontends.schema import KeyOrder
from maskwright.limits import Limits

_KINDS: dict[str, tuple[type, ...]] = {
    "json": (dict, bool, str),
    "regex": (str,),
    "choice": (list,),
    "grammar": (str,),
    "structural_tag": (dict, str),
}
_SPELLINGS = {
    "guided_json": "json",
    "guided_regex": "regex",
    "guided_choice": "choice",
    "guided_grammar": "grammar",
    "json_schema": "json",
    "grammar": "grammar",
    "structural_tag": "structural_tag",
}
_OPTIONS = ("json_object", "disable_any_whitespace", "disable_additional_properties", "disable_fallback")
_ANY_OBJECT = {"type": "object"}


@dataclass(frozen=True)
class Constraint:
    kind: str
    spec: str
    """As text, by which it is recognised when it comes again."""
    source: str = field(compare=False, repr=False)
    """The field that gave it."""
    key_order: KeyOrder = "schema"
    compact: bool = False
    close_objects: bool = False
    description: str = field(default="", compare=False, repr=False)
    """What a response format says of its schema. It concerns only the prompt."""

    def compile(self, limits: Limits, reserved: tuple[str, ...]) -> Part:
        if self.kind == "json":
            return compile_part(
                "json_schema",
                self.spec,
                limits=limits,
                key_order=self.key_order,
                whitespace="compact" if self.compact else "flexible",
                close_objects=self.close_objects,
            )
        if self.kind == "grammar":
            return compile_part("ebnf" if is_ebnf(self.spec) else "lark", self.spec, limits=limits)
        return compile_part(self.kind, self.spec, limits=limits, reserved=reserved)


def read_constraint(request: Mapping[str, Any]) -> Constraint | None:
    fields.refuse(request, "grammar_lazy", "use a structural tag with triggers")
    fields.refuse(request, "grammar_triggers", "use a structural tag with triggers")
    for name in request:
        if str(name).startswith("guided_") and name not in (*_SPELLINGS, "guided_decoding_backend"):
            fields.refuse(request, name, "use guided_json, guided_regex, guided_choice or guided_grammar")
    key_order = fields.optional(request, "key_order", str)
    if key_order not in (None, "schema", "any"):
        raise RequestError('must be "schema" or "any"', "key_order")

    outputs = fields.optional(request, "structured_outputs", dict) or {}
    found = [*_response_format(request), *_structured_outputs(outputs)]
    for name, kind in _SPELLINGS.items():
        # llama.cpp's clients send an empty grammar for none.
        if request.get(name) is not None and (name, request[name]) != ("grammar", ""):
            found.append(_constraint(kind, request[name], name))
    for other in found[1:]:
        if other != found[0]:
            raise RequestError(f"conflicts with {found[0].source}; a request may have one constraint", other.source)
    if not found or found[0].kind != "json":
        return found[0] if found else None
    return replace(
        found[0],
        key_order=key_order or "schema",
        compact=bool(outputs.get("disable_any_whitespace")),
        close_objects=bool(outputs.get("disable_additional_properties")),
    )


def _constraint(kind: str, spec: Any, source: str) -> Constraint:
    fields.checked(spec, source, _KINDS[kind])
    if kind == "choice" and not (spec and all(isinstance(option, str) for option in spec)):
        raise RequestError("must be a list of one or more strings", source)
    try:
        return Constraint(kind, spec if isinstance(spec, str) else json.dumps(spec), source)
    except (TypeError, ValueError) as error:
        raise RequestError(f"is not JSON: {error}", source) from None


def _response_format(request: Mapping[str, Any]) -> Iterator[Constraint]:
    source = "response_format"
    given = fields.optional(request, source, dict)
    if given is None:
        return
    kind = fields.required(given, "type", str, source)
    if kind == "structural_tag":
        yield _constraint("structural_tag", given, source)
        return
    if kind not in ("text", "json_object", "json_schema"):
        known = "text, json_object, json_schema or structural_tag"
        raise RequestError(f"{kind!r} is not supported; use {known}", f"{source}.type")
    if kind != "json_schema":
        fields.refuse(given, "json_schema", 'set the type to "json_schema"', source)
    if kind != "json_object":
        fields.refuse(given, "schema", "put it in json_schema.schema", source)
    if kind == "json_schema":
        described = fields.required(given, "json_schema", dict, source)
        constraint = _constraint("json", described.get("schema"), f"{source}.json_schema.schema")
        description = described.get("description")
        yield replace(constraint, description=description) if isinstance(description, str) else constraint
    elif given.get("schema") is not None and kind == "json_object":  # llama.cpp's spelling
        yield _constraint("json", given["schema"], f"{source}.schema")
    elif kind == "json_object":
        yield _constraint("json", _ANY_OBJECT, source)


def _structured_outputs(outputs: dict[str, Any]) -> Iterator[Constraint]:
    source = "structured_outputs"
    for name, value in outputs.items():
        if name in _OPTIONS:
            fields.optional(outputs, name, bool, source)
        elif name in _KINDS and value is not None:
            yield _constraint(name, value, f"{source}.{name}")
        elif value is not None:
            raise RequestError(f"is not supported; use one of {', '.join(_KINDS)}, json_object", f"{source}.{name}")
    if outputs.get("json_object"):
        yield _constraint("json", _ANY_OBJECT, f"{source}.json_object")
