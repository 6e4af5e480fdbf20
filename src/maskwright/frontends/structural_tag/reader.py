"""Reads the formats of a structural tag into nodes. Those with markers are in `tags`, and schemas in `schemas`."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from maskwright.errors import GrammarError
from maskwright.frontends.dispatch import token_set
from maskwright.frontends.ebnf import ebnf_node
from maskwright.frontends.lark import lark_node
from maskwright.frontends.regex import xgrammar_term
from maskwright.frontends.structural_tag.ends import Ends
from maskwright.frontends.structural_tag.fields import Compile, Fields
from maskwright.frontends.structural_tag.markers import literal_node
from maskwright.frontends.structural_tag.schemas import schema_node
from maskwright.frontends.structural_tag.tags import Tags
from maskwright.grammar import terms
from maskwright.grammar.nodes import NO_TEXT, Choice, Counted, Node, Repeat, Sequence, Terminal
from maskwright.work import too_deep

_TELLING_FIELDS = {
    "value": "const_string",
    "json_schema": "json_schema",
    "begin": "tag",
    "elements": "sequence",
    "triggers": "triggered_tags",
    "separator": "tags_with_separator",
    "rules": "dispatch",
    "excludes": "any_text",
    "content": "optional",
}
"""As in xgrammar, a format may leave out its `type`. The first of these fields that it has then tells it."""


class TagReader:
    def __init__(self, compile: Compile) -> None:
        self._compile, self._work, self._depth = compile, compile.work, 0
        self._tags = tags = Tags(self._format)
        self._formats: dict[str, Callable[[Fields, Ends], Node]] = {
            "const_string": lambda fields, ends: literal_node(fields.take("value", str)),
            "json_schema": schema_node,
            "qwen_xml_parameter": lambda fields, ends: schema_node(fields, ends, default_style="qwen_xml"),
            "regex": self._regex,
            "grammar": self._grammar,
            "any_text": _any_text,
            "token": lambda fields, ends: token_set([fields.token("token", fields.take("token", int, str))]),
            "exclude_token": _exclude_token,
            "any_tokens": _any_tokens,
            "sequence": lambda fields, ends: Sequence(self._elements(fields, ends)),
            "or": lambda fields, ends: Choice(self._elements(fields, ends)),
            "optional": lambda fields, ends: Repeat(self._format(fields.child("content"), ends), 0, 1),
            "star": lambda fields, ends: Repeat(self._format(fields.child("content"), ends), 0),
            "plus": lambda fields, ends: Repeat(self._format(fields.child("content"), ends), 1),
            "repeat": self._repeat,
            "tag": lambda fields, ends: tags.tag(fields).node,
            "triggered_tags": tags.triggered,
            "token_triggered_tags": tags.token_triggered,
            "tags_with_separator": tags.separated,
            "dispatch": tags.dispatch,
            "token_dispatch": tags.token_dispatch,
        }

    def read(self, spec: Any) -> Node:
        if hasattr(spec, "model_dump"):
            spec = spec.model_dump(by_alias=True)
        if isinstance(spec, str):
            spec = self._parse(spec)
        fields = Fields(spec, "#", self._compile)
        if "format" not in fields and "structures" not in fields and fields.peek("type") != "structural_tag":
            return self._format(fields, Ends())
        fields.expect_type("structural_tag")
        node = self._tags.structures(fields) if "structures" in fields else self._format(fields.child("format"), Ends())
        fields.finish()
        return node

    def _parse(self, text: str) -> Any:
        if len(text) > (most := self._work.limits.spec_size):
            raise GrammarError(f"the spec is longer than Limits.spec_size, {most} characters", "#", limit="spec_size")
        try:
            return json.loads(text.removeprefix("\ufeff"))
        except json.JSONDecodeError as error:
            raise GrammarError(f"not JSON: {error.msg}", line=error.lineno, column=error.colno) from None
        except (RecursionError, ValueError) as error:
            raise GrammarError(f"cannot be read as JSON: {error}", "#") from None

    def _format(self, fields: Fields, ends: Ends) -> Node:
        implied = _implied_type(fields)
        kind = fields.take("type", str, default=implied) if implied else fields.take("type", str)
        if kind not in self._formats:
            raise fields.refuse("type", f'the format "{kind}" is not supported; use one of {", ".join(self._formats)}')
        self._depth += 1
        if self._depth > self._work.limits.nesting:
            raise GrammarError(too_deep(self._work.limits), fields.pointer, limit="nesting")
        try:
            self._work.spend()
            node = self._formats[kind](fields, ends)
            fields.finish()
        except RecursionError:
            reason = "Python's stack ran out before Limits.nesting was reached; flatten the tag"
            raise GrammarError(reason, fields.pointer) from None
        except GrammarError as error:
            raise error if error.pointer else error.at(fields.pointer) from None
        self._depth -= 1
        return node

    def _elements(self, fields: Fields, ends: Ends) -> list[Node]:
        return [self._format(element, ends) for element in fields.children("elements")]

    def _repeat(self, fields: Fields, ends: Ends) -> Node:
        least, most = fields.count("min"), fields.count("max", -1)
        if 0 <= most < least:
            raise fields.refuse("max", "must be at least min, or -1 for no bound")
        return Repeat(self._format(fields.child("content"), ends), least, None if most < 0 else most)

    def _regex(self, fields: Fields, ends: Ends) -> Node:
        pattern = fields.take("pattern", str)
        with fields.inside("pattern"):
            return Terminal(xgrammar_term(pattern, self._work))

    def _grammar(self, fields: Fields, ends: Ends) -> Node:
        text, syntax = fields.take("grammar", str), fields.take("syntax", str, default="ebnf")
        if syntax not in ("ebnf", "lark"):
            raise fields.refuse("syntax", 'must be "ebnf" or "lark"')
        with fields.inside("grammar"):
            return ebnf_node(text, self._work) if syntax == "ebnf" else lark_node(text, self._work)


def _implied_type(fields: Fields) -> str | None:
    kind = next((kind for name, kind in _TELLING_FIELDS.items() if name in fields), None)
    if kind != "dispatch" or "type" in fields:
        return kind
    match fields.peek("rules"):
        case [[str(), *_], *_] if "exclude_tokens" not in fields:
            return "dispatch"
    return "token_dispatch"


def _any_text(fields: Fields, ends: Ends) -> Node:
    excludes = fields.texts("excludes", optional=True)
    most_characters, most_tokens = fields.count("max_chars", default=None), fields.count("max_tokens", default=None)
    # A term counts a control token as one character, so a text whose characters are counted has none.
    free = ends.free_text(fields.compile, banned=excludes, controls=most_characters is None)
    text = Terminal(terms.meet([free.term()], most=most_characters))
    if most_tokens is None or most_tokens > terms.MAX_COUNT:
        return text
    return Counted(text, most_tokens) if most_tokens else NO_TEXT


def _exclude_token(fields: Fields, ends: Ends) -> Node:
    return token_set(fields.tokens("exclude_tokens", optional=True) + ends.tokens, negated=True)


def _any_tokens(fields: Fields, ends: Ends) -> Node:
    return Repeat(_exclude_token(fields, ends), 0, fields.count("max_tokens", default=None))
