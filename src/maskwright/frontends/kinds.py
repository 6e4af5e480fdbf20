"""The front ends by name, for callers that get a spec's kind as data: the command line, chat requests and hosts."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Collection
from functools import cache, partial
from typing import Any, NamedTuple

from maskwright.errors import GrammarError
from maskwright.frontends.choice import choice, choice_node
from maskwright.frontends.ebnf import ebnf, ebnf_node
from maskwright.frontends.lark import lark, lark_node
from maskwright.frontends.regex import regex, regex_term
from maskwright.frontends.schema import Schema, json_object, json_schema
from maskwright.frontends.structural_tag import structural_tag, structural_tag_part
from maskwright.grammar import Grammar
from maskwright.grammar.nodes import Node, Terminal
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.work import Work, check_text, with_work


class Part(NamedTuple):
    """A spec that is to be embedded in a larger grammar."""

    node: Node
    alone: Grammar
    """Its own grammar, which proves that something matches it."""


class _Kind(NamedTuple):
    front_end: Callable[..., Grammar]
    """Its parameters after the spec are the kind's options."""
    part: Callable[..., Part]
    """Takes the spec, the compile's work, and the options but `limits`."""


def _part(build: Callable[..., Node], spec: Any, work: Work, **options: Any) -> Part:
    node = build(spec, work, **options)
    return Part(node, Grammar(node, work=work))


def _schema_part(spec: Any, work: Work, **options: Any) -> Part:
    schema = Schema(spec, work, **options)
    return Part(schema.json(schema.root), schema.grammar())


def _object_part(spec: None, work: Work, **options: Any) -> Part:
    return _schema_part({"type": "object"}, work, **options)


def _tag_part(spec: Any, work: Work, **options: Any) -> Part:
    return Part(*structural_tag_part(spec, work, **options))


def _regex_node(spec: str, work: Work, **options: Any) -> Node:
    return Terminal(regex_term(spec, work, **options))


_KINDS = {
    "json_schema": _Kind(json_schema, _schema_part),
    "json_object": _Kind(json_object, _object_part),
    "regex": _Kind(regex, partial(_part, _regex_node)),
    "choice": _Kind(choice, partial(_part, choice_node)),
    "ebnf": _Kind(ebnf, partial(_part, ebnf_node)),
    "lark": _Kind(lark, partial(_part, lark_node)),
    "structural_tag": _Kind(structural_tag, _tag_part),
}


def compile(kind: str, spec: Any = None, *, limits: Limits = DEFAULT_LIMITS, **options: Any) -> Grammar:
    """The grammar that the front end named `kind` makes of a spec, with that front end's options.

    Any spec may be text: for `"choice"` a JSON list, and for `"json_object"`, which needs none, an empty one."""
    spec = _checked(kind, spec, options, limits)
    specs = [] if kind == "json_object" else [spec]
    return _KINDS[kind].front_end(*specs, limits=limits, **options)


def compile_part(
    kind: str,
    spec: Any = None,
    *,
    limits: Limits = DEFAULT_LIMITS,
    reserved: tuple[str, ...] = (),
    compact: bool = False,
    **options: Any,
) -> Part:
    """As `compile`, for a caller that puts more round the spec.

    `reserved` are that caller's markers, whose control tokens the free text of a structural tag then leaves to it.
    With `compact`, the JSON in such a tag has no blanks."""
    spec = _checked(kind, spec, options, limits)
    if kind == "structural_tag":
        options |= {"reserved": reserved, "compact": compact}
    return with_work(limits, partial(_KINDS[kind].part, spec, **options))


@cache
def options_of(kind: str) -> tuple[str, ...]:
    names = tuple(inspect.signature(_KINDS[kind].front_end).parameters)
    return names if kind == "json_object" else names[1:]


def _checked(kind: str, spec: Any, options: Collection[str], limits: Limits) -> Any:
    """The spec, as its front end takes it."""
    if not isinstance(kind, str) or kind not in _KINDS:
        raise GrammarError(f"{kind!r} is not a kind of spec; use one of {', '.join(_KINDS)}")
    for name in options:
        if name not in options_of(kind):
            raise GrammarError(f"{kind} has no option {name!r}; it takes {', '.join(options_of(kind))}")
    if kind == "json_object" and spec not in (None, True, "", "{}", {}):
        raise GrammarError('json_object takes no spec; leave it out, or use the kind "json_schema"')
    return _listed(spec, limits) if kind == "choice" and isinstance(spec, str) else spec


def _listed(text: str, limits: Limits) -> list[Any]:
    check_text(text, "a list of choices", limits)
    try:
        choices = json.loads(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        reason = f"choices that are given as text must be a JSON list of strings: {error.msg}"
        raise GrammarError(reason, line=error.lineno, column=error.colno) from None
    except (RecursionError, ValueError):
        choices = None
    if not isinstance(choices, list):
        raise GrammarError("choices that are given as text must be a JSON list of strings", "#")
    return choices
