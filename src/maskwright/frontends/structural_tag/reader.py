"""Reads the formats of a structural tag into nodes.

Free text stops at the end marker of the nearest tag round it, so each format is read with those `ends`.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from maskwright.errors import GrammarError
from maskwright.frontends.dispatch import FreeText, triggered
from maskwright.frontends.ebnf import ebnf_node
from maskwright.frontends.regex import xgrammar_term
from maskwright.frontends.schema import Schema
from maskwright.frontends.structural_tag.excludes import DOCUMENT, excluding, is_excludable
from maskwright.frontends.structural_tag.fields import Fields
from maskwright.frontends.structural_tag.markers import GAP, RUNS, marker_node
from maskwright.frontends.structural_tag.nested import NestedParameters, NestedStyle
from maskwright.frontends.structural_tag.parameters import Parameters
from maskwright.frontends.structural_tag.schema_styles import SCHEMA_STYLES
from maskwright.grammar import terms
from maskwright.grammar.nodes import NO_TEXT, Choice, Node, Repeat, Sequence, Terminal
from maskwright.work import Work, too_deep

Ends = tuple[str, ...]

_TELLING_FIELDS = {
    "value": "const_string",
    "json_schema": "json_schema",
    "begin": "tag",
    "elements": "sequence",
    "triggers": "triggered_tags",
    "separator": "tags_with_separator",
}
"""As in xgrammar, a format may leave out its `type` where a field shows it."""


class TagReader:
    def __init__(self, work: Work) -> None:
        self._work, self._depth = work, 0
        self._formats: dict[str, Callable[[Fields, Ends], Node]] = {
            "const_string": lambda fields, ends: _literal(fields.take("value", str)),
            "json_schema": lambda fields, ends: self._json_schema(fields, "json"),
            "qwen_xml_parameter": lambda fields, ends: self._json_schema(fields, "qwen_xml"),
            "regex": self._regex,
            "grammar": self._grammar,
            "any_text": self._any_text,
            "sequence": lambda fields, ends: Sequence(self._elements(fields, ends)),
            "or": lambda fields, ends: Choice(self._elements(fields, ends)),
            "optional": lambda fields, ends: Repeat(self._format(fields.child("content"), ends), 0, 1),
            "star": lambda fields, ends: Repeat(self._format(fields.child("content"), ends), 0),
            "plus": lambda fields, ends: Repeat(self._format(fields.child("content"), ends), 1),
            "repeat": self._repeat,
            "tag": lambda fields, ends: self._tag(fields)[1],
            "triggered_tags": self._triggered_tags,
            "tags_with_separator": self._tags_with_separator,
        }

    def read(self, spec: Any) -> Node:
        if hasattr(spec, "model_dump"):
            spec = spec.model_dump(by_alias=True)
        if isinstance(spec, str):
            spec = self._parse(spec)
        fields = Fields(spec, "#")
        if "format" not in fields and "structures" not in fields and spec.get("type") != "structural_tag":
            return self._format(fields, ())
        if fields.take("type", str, default="structural_tag") != "structural_tag":
            raise fields.refuse("type", 'must be "structural_tag"')
        if "structures" in fields:
            node = self._dispatch(fields, [self._structure(item) for item in fields.children("structures")], ())
        else:
            node = self._format(fields.child("format"), ())
        fields.finish()
        return node

    def _parse(self, text: str) -> Any:
        if len(text) > (most := self._work.limits.spec_size):
            raise GrammarError(f"the spec is longer than Limits.spec_size, {most} characters", "#", limit="spec_size")
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            raise GrammarError(f"not JSON: {error.msg}", line=error.lineno, column=error.colno) from None
        except (RecursionError, ValueError) as error:
            raise GrammarError(f"cannot be read as JSON: {error}", "#") from None

    def _format(self, fields: Fields, ends: Ends) -> Node:
        implied = next((kind for name, kind in _TELLING_FIELDS.items() if name in fields), None)
        kind = fields.take("type", str, default=implied) if implied else fields.take("type", str)
        if kind not in self._formats:
            raise fields.refuse("type", f'the format "{kind}" is not supported; use one of {", ".join(self._formats)}')
        self._depth += 1
        if self._depth > self._work.limits.nesting:
            raise GrammarError(too_deep(self._work.limits), fields.pointer, limit="nesting")
        try:
            self._work.spend()
        except GrammarError as error:
            raise error.at(fields.pointer) from None
        node = self._formats[kind](fields, ends)
        self._depth -= 1
        fields.finish()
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
        with _inside(fields, "pattern"):
            return Terminal(xgrammar_term(pattern, self._work))

    def _grammar(self, fields: Fields, ends: Ends) -> Node:
        text = fields.take("grammar", str)
        with _inside(fields, "grammar"):
            return ebnf_node(text, self._work)

    def _any_text(self, fields: Fields, ends: Ends) -> Node:
        text = FreeText(ends, fields.texts("excludes", optional=True)).term()
        return Terminal(terms.meet([text], most=fields.count("max_chars", default=None)))

    def _json_schema(self, fields: Fields, default_style: str, name: str = "json_schema") -> Node:
        source, style = fields.take(name, dict, bool, str), fields.take("style", str, default=default_style)
        ordered = not fields.take("any_order", bool, default=False)
        if style != "json" and style not in SCHEMA_STYLES:
            raise fields.refuse("style", f'"{style}" is not supported; use one of json, {", ".join(SCHEMA_STYLES)}')
        banned = fields.texts("excludes", optional=True)
        if not all(map(is_excludable, banned)):
            raise fields.refuse("excludes", 'may not hold ", \\ or a control character; use "not" with a "pattern"')
        if fields.count("max_whitespace_cnt", default=RUNS[GAP].most) < RUNS[GAP].most:
            raise fields.refuse("max_whitespace_cnt", f"is not supported below {RUNS[GAP].most}, the fixed cap")
        with _inside(fields, name):
            source, documents = (excluding(banned), {DOCUMENT: source}) if banned else (source, None)
            schema = Schema(source, self._work, key_order="schema" if ordered else "any", documents=documents)
            if not schema.types(schema.root):
                raise GrammarError("no value can match this schema")
            if style == "json":
                return schema.json(schema.root)
            if "object" not in schema.types(schema.root):
                raise GrammarError(f"the style {style} writes objects, and this schema allows none")
            if isinstance(described := SCHEMA_STYLES[style], NestedStyle):
                parameters: Parameters = NestedParameters(schema, described, self._work, ordered=ordered)
            else:
                parameters = Parameters(schema, described, self._work, ordered=ordered, padded=True)
            return Sequence([parameters.members(schema.root), marker_node(GAP)])

    def _tag(self, fields: Fields) -> tuple[str, Node]:
        """The tag's begin marker, and the whole tag."""
        begin, end = fields.take("begin", str), fields.take("end", str, list)
        ends = tuple(end) if isinstance(end, list) else (end,)
        if not ends or not all(isinstance(marker, str) for marker in ends):
            raise fields.refuse("end", "must be a string, or a list of one or more")
        content = self._format(fields.child("content"), tuple(filter(None, ends)))
        return begin, Sequence([_literal(begin), content, Choice([_literal(marker) for marker in ends])])

    def _tags(self, fields: Fields) -> list[tuple[str, Node]]:
        tags = []
        for tag in fields.children("tags"):
            if tag.take("type", str, default="tag") != "tag":
                raise tag.refuse("type", 'must be "tag"')
            tags.append(self._tag(tag))
            tag.finish()
        return tags

    def _structure(self, fields: Fields) -> tuple[str, Node]:
        begin, end = fields.take("begin", str), fields.take("end", str)
        node = Sequence([_literal(begin), self._json_schema(fields, "json", "schema"), _literal(end)])
        fields.finish()
        return begin, node

    def _triggered_tags(self, fields: Fields, ends: Ends) -> Node:
        return self._dispatch(fields, self._tags(fields), ends)

    def _dispatch(self, fields: Fields, tags: list[tuple[str, Node]], ends: Ends) -> Node:
        groups: dict[str, list[Node]] = {trigger: [] for trigger in fields.texts("triggers")}
        for begin, node in tags:
            matching = [trigger for trigger in groups if begin.startswith(trigger)]
            if len(matching) != 1:
                raise fields.refuse("triggers", f"exactly one must start the tag {begin!r}, and {len(matching)} do")
            groups[matching[0]].append(node)
        if unused := [trigger for trigger, nodes in groups.items() if not nodes]:
            raise fields.refuse("triggers", f"no tag starts with {unused[0]!r}; add one, or remove the trigger")
        branches: dict[str, Node] = {trigger: Choice(nodes) for trigger, nodes in groups.items()}
        banned = fields.texts("excludes", optional=True)
        at_least_one, only_one = _counts(fields)
        first = Choice(list(branches.values()))
        if at_least_one and only_one:
            return first
        free = FreeText((*branches, *ends), banned)
        rest = triggered(branches, free, self._work, most=1 if only_one else None, text_follows=not only_one)
        return Sequence([first, rest]) if at_least_one else rest

    def _tags_with_separator(self, fields: Fields, ends: Ends) -> Node:
        tag = Choice([node for _, node in self._tags(fields)])
        separator = _literal(fields.take("separator", str))
        at_least_one, only_one = _counts(fields)
        some = tag if only_one else Sequence([tag, Repeat(Sequence([separator, tag]))])
        return some if at_least_one else Repeat(some, 0, 1)


def _counts(fields: Fields) -> tuple[bool, bool]:
    return fields.take("at_least_one", bool, default=False), fields.take("stop_after_first", bool, default=False)


def _literal(text: str) -> Node:
    # Long texts stay out of the cache, which would otherwise keep them alive.
    return (_short_literal(text) if len(text) < 200 else Terminal(terms.markup(text))) if text else NO_TEXT


@lru_cache(maxsize=2048)
def _short_literal(text: str) -> Node:
    return Terminal(terms.markup(text))


@contextmanager
def _inside(fields: Fields, name: str) -> Iterator[None]:
    """Places an error of another front end within the tag."""
    try:
        yield
    except GrammarError as error:
        pointer = f"{fields.pointer}/{name}{(error.pointer or '#').partition('#')[2]}"
        raise error.at(pointer, error.line, error.column) from None
