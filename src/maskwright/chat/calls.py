"""The grammar of calls in a tool style."""

from __future__ import annotations

import pickle
from collections.abc import Mapping
from typing import NamedTuple

from maskwright.chat.readings import Readings
from maskwright.chat.styles import ToolStyle
from maskwright.errors import GrammarError
from maskwright.frontends.schema import Schema
from maskwright.frontends.structural_tag.markers import marker_node
from maskwright.frontends.structural_tag.parameters import Parameters
from maskwright.grammar import Grammar, Relaxed
from maskwright.grammar.nodes import Choice, Node, Repeat, Sequence, Words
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


def compile_arguments(
    parameters: str, style: ToolStyle, work: Work, *, strict: bool, sealed: bool
) -> CompiledArguments:
    """`sealed`: the marker that closes a parameter holds a control token."""
    schema = Schema(parameters, work, key_order="any", on_unsupported="refuse" if strict else "relax")
    if "object" not in schema.types(schema.root):
        raise NoArguments("arguments are an object, and this schema allows none", "#")
    writer = style.parameters and Parameters(schema, style.parameters, work, sealed=sealed, relax=not strict)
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
    is_untyped = style.parameters and not style.parameters.is_labelled
    readings = Readings.of(schema, writer, work) if writer and is_untyped else None
    relaxed = *schema.relaxed, *(writer.relaxed.values() if writer else ())
    return CompiledArguments(node, relaxed, readings, len(parameters) + len(pickle.dumps(alone)))


def calls_node(style: ToolStyle, arguments: Mapping[str, Node], *, parallel: bool, opening: str | None = None) -> Node:
    """From an opening marker, by default any of the style's, to the closing one. `arguments` are by tool name."""
    before, _, after = style.head.partition("$name")
    named = Choice([Sequence([Words([name]), marker_node(after), node]) for name, node in arguments.items()])
    call = Sequence([named, Choice([marker_node(tail) for tail in style.tails])])
    start = Choice([marker_node(text + before) for text in (style.openings if opening is None else [opening])])
    more = [Repeat(Sequence([marker_node(style.separator + before), call]))] if parallel else []
    return Sequence([start, call, *more, marker_node(style.closing)])
