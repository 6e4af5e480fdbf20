"""Reads the one constraint that a request may put on its answer, in any of the spellings that clients use."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from maskwright.chat import fields
from maskwright.errors import GrammarError, RequestError
from maskwright.frontends.ebnf import is_ebnf
from maskwright.frontends.kinds import Part, compile_part
from maskwright.frontends.schema import KeyOrder
from maskwright.frontends.schema.schema import OnUnsupported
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
    "ebnf": "grammar",
    "regex": "regex",
    "structural_tag": "structural_tag",
}
_OUTPUTS = "structured_outputs"
_PATTERN_POINTER = "#/x-guidance/whitespace_pattern"
"""Where the schema's front end places a fault in the pattern, whoever gave it."""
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
    whitespace_pattern: str | None = None
    pattern_source: str = field(default="", compare=False, repr=False)
    on_unsupported: OnUnsupported = "refuse"
    description: str = field(default="", compare=False, repr=False)
    """What a response format says of its schema. It concerns only the prompt."""

    def compile(self, limits: Limits, reserved: tuple[str, ...]) -> Part:
        options: dict[str, Any] = {
            "key_order": self.key_order,
            "close_objects": self.close_objects,
            "on_unsupported": self.on_unsupported,
        }
        if self.kind == "json":
            return self._compile_json(limits, options)
        if self.kind == "structural_tag":
            return compile_part(self.kind, self.spec, limits=limits, reserved=reserved, compact=self.compact, **options)
        if self.kind == "grammar":
            return compile_part("ebnf" if is_ebnf(self.spec) else "lark", self.spec, limits=limits)
        return compile_part(self.kind, self.spec, limits=limits)

    def _compile_json(self, limits: Limits, options: dict[str, Any]) -> Part:
        options["whitespace"] = "compact" if self.compact else "flexible"
        options["whitespace_pattern"] = self.whitespace_pattern
        try:
            return compile_part("json_schema", self.spec, limits=limits, **options)
        except GrammarError as error:
            is_in_schema = "whitespace_pattern" in self.spec
            if error.pointer == _PATTERN_POINTER and not is_in_schema:
                raise RequestError(error.reason, self.pattern_source) from error
            raise


def read_on_unsupported(request: Mapping[str, Any]) -> OnUnsupported:
    return "relax" if fields.one_of(request, "on_unsupported", ("refuse", "relax")) == "relax" else "refuse"


def read_constraint(request: Mapping[str, Any]) -> Constraint | None:
    key_order = fields.one_of(request, "key_order", ("schema", "any"))
    on_unsupported = read_on_unsupported(request)

    outputs = fields.optional(request, _OUTPUTS, dict) or {}
    found = [*_response_format(request), *_structured_outputs(outputs)]
    found += [_constraint(kind, request[name], name) for name, kind in _SPELLINGS.items() if name in request]
    for other in found[1:]:
        if other != found[0]:
            raise RequestError(f"conflicts with {found[0].source}; a request may have one constraint", other.source)
    if not found or found[0].kind not in ("json", "structural_tag"):
        return found[0] if found else None
    constraint = replace(found[0], key_order=key_order or "schema", on_unsupported=on_unsupported)
    return _with_json_options(constraint, request, outputs)


def _with_json_options(constraint: Constraint, request: Mapping[str, Any], outputs: dict[str, Any]) -> Constraint:
    compact = fields.optional(outputs, "disable_any_whitespace", bool, _OUTPUTS)
    closed = fields.optional(outputs, "disable_additional_properties", bool, _OUTPUTS)
    pattern = fields.optional(request, "whitespace_pattern", str)
    inner = fields.optional(outputs, "whitespace_pattern", str, _OUTPUTS)
    if None not in (pattern, inner) and pattern != inner:
        raise RequestError(f"conflicts with {_OUTPUTS}.whitespace_pattern; send only one", "whitespace_pattern")
    constraint = replace(constraint, compact=bool(compact), close_objects=bool(closed))
    if pattern is None and inner is None:
        return constraint
    if constraint.kind != "json":
        raise RequestError("takes no whitespace_pattern; set max_whitespace_cnt in its schemas", constraint.source)
    source = fields.path(_OUTPUTS if pattern is None else "", "whitespace_pattern")
    return replace(constraint, whitespace_pattern=inner if pattern is None else pattern, pattern_source=source)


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
    if kind == "text" or given.get("json_schema"):
        fields.refuse(given, "schema", "put it in json_schema.schema", source)
    if kind != "text" and given.get("schema") is not None and not given.get("json_schema"):  # llama.cpp's spelling
        yield _constraint("json", given["schema"], f"{source}.schema")
    elif kind == "json_schema":
        described = fields.required(given, "json_schema", dict, source)
        constraint = _constraint("json", described.get("schema"), f"{source}.json_schema.schema")
        description = described.get("description")
        yield replace(constraint, description=description) if isinstance(description, str) else constraint
    elif kind == "json_object":
        yield _constraint("json", _ANY_OBJECT, source)


def _structured_outputs(outputs: dict[str, Any]) -> Iterator[Constraint]:
    for name, value in outputs.items():
        if name in _KINDS:
            yield _constraint(name, value, f"{_OUTPUTS}.{name}")
    if fields.optional(outputs, "json_object", bool, _OUTPUTS):
        yield _constraint("json", _ANY_OBJECT, f"{_OUTPUTS}.json_object")
