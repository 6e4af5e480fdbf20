"""The grammar of calls in a tool style."""

from __future__ import annotations

import pickle
from collections.abc import Mapping
from typing import NamedTuple

from maskwright.chat.readings import Readings
from maskwright.chat.styles import ToolStyle
from maskwright.errors import GrammarError
from maskwright.frontends.schema import Schema
from maskwright.frontends.schema.punctuation import MOST_BLANKS
from maskwright.frontends.structural_tag.keywords import Keywords, LiteralStyle
from maskwright.frontends.structural_tag.markers import marker_node
from maskwright.frontends.structural_tag.nested import NestedParameters, NestedStyle
from maskwright.frontends.structural_tag.parameters import KEY, Parameters, ParameterStyle
from maskwright.frontends.structural_tag.raw_text import without
from maskwright.grammar import Grammar, Relaxed
from maskwright.grammar.nodes import Choice, Node, Repeat, Sequence, Words
from maskwright.grammar.terms import ANY_TEXT, Term
from maskwright.work import Work


class NoArguments(GrammarError):
    """A schema that is understood, and under which no call can be written."""


class CompiledArguments(NamedTuple):
    node: Node
    relaxed: tuple[Relaxed, ...]
    readings: Readings | None
    """For a style whose values carry no type."""
    weight: int
    """The bytes of its spec and of its pickled grammar."""
    may_be_empty: bool = False
    """Set only for a style that has an `empty_call`."""


def compile_arguments(
    parameters: str, style: ToolStyle, work: Work, *, strict: bool, sealed: bool
) -> CompiledArguments:
    """`sealed`: the marker that closes a parameter holds a control token."""
    strings = None if sealed else _clear_of_markup(style)
    schema = Schema(parameters, work, key_order="any", on_unsupported="refuse" if strict else "relax", strings=strings)
    if "object" not in schema.types(schema.root):
        raise NoArguments("arguments are an object, and this schema allows none", "#")
    writer = _writer(schema, style, work, sealed=sealed, relax=not strict)
    node = writer.members(schema.root) if writer else schema.json(schema.root, {"object"})
    try:
        alone = Grammar(node, work=work)  # Among other tools, one that can never be called would go unnoticed.
    except GrammarError as error:
        if error.limit:
            raise error.at("#") from None
        try:
            schema.grammar()
        except GrammarError as placed:
            raise NoArguments(placed.reason, placed.pointer) from None
        raise NoArguments(
            f"no arguments of this schema can be written in the style {style.name}: {error.reason}", "#"
        ) from None
    readings = None
    if isinstance(writer, Parameters) and not writer.style.is_labelled:
        is_nested = isinstance(writer, NestedParameters)
        readings = Readings.of_trees(schema, work) if is_nested else Readings.of(schema, writer, work)
    may_be_empty = bool(style.empty_call) and Grammar(schema.json(schema.root, {"object"}), work=work).matches("{}")
    relaxed = *schema.relaxed, *(writer.keys.relaxed.values() if writer else ())
    return CompiledArguments(node, relaxed, readings, len(parameters) + len(pickle.dumps(alone)), may_be_empty)


def _writer(schema: Schema, style: ToolStyle, work: Work, *, sealed: bool, relax: bool) -> Parameters | Keywords | None:
    written = style.parameters
    if isinstance(written, LiteralStyle):
        return Keywords(schema, written, work, relax=relax)
    if isinstance(written, NestedStyle):
        return NestedParameters(schema, written, work, ordered=False, relax=relax, most_blanks=MOST_BLANKS)
    return Parameters(schema, written, work, sealed=sealed, relax=relax) if written else None


def _clear_of_markup(style: ToolStyle) -> Term | None:
    """Raw text cannot be told from a Python literal by its quotes, so there no string may hold the closing marker."""
    if isinstance(style.parameters, ParameterStyle) and style.parameters.python_values:
        return without(ANY_TEXT, max(style.parameters.end.strip().split(KEY), key=len))
    return None


def calls_node(
    style: ToolStyle, arguments: Mapping[str, CompiledArguments], *, most: int | None, opening: str | None = None
) -> Node:
    """From an opening marker, by default any of the style's, to the closing one. `arguments` are by tool name.

    There are at `most` that many calls."""
    # Tools share the text before their names, and the text after their arguments unless it repeats the name.
    by_start: dict[str, list[Node]] = {}
    tails_name = any("$name" in tail for tail in style.tails)
    for head in style.heads:
        before, mark, after = head.partition("$name")
        for name, each in arguments.items():
            tail = [Choice([_named(tail, name) for tail in style.tails])] if tails_name else []
            by_start.setdefault(before, []).append(Sequence([_named(mark + after, name), each.node, *tail]))
    shared = [] if tails_name else [Choice([marker_node(tail) for tail in style.tails])]
    ways = [(before, Sequence([Choice(named), *shared])) for before, named in by_start.items()]
    before, mark, after = style.empty_call.partition("$name")
    if empty := [_named(mark + after, name) for name, each in arguments.items() if each.may_be_empty]:
        ways.append((before, Sequence([Choice(empty)])))

    def call(leads: tuple[str, ...]) -> Node:
        return Choice([Sequence([Choice([marker_node(lead + start) for lead in leads]), rest]) for start, rest in ways])

    more = [Repeat(call((style.separator,)), 0, most and most - 1)] if most != 1 and style.is_parallel else []
    return Sequence([call(style.openings if opening is None else (opening,)), *more, marker_node(style.closing)])


def _named(marker: str, name: str) -> Node:
    first, *others = map(marker_node, marker.split("$name"))
    return Sequence([first, *(node for other in others for node in (Words([name]), other))])
