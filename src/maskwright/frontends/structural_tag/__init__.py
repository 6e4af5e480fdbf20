"""xgrammar's structural tags: free text, tokens, markers and schemas, combined by a JSON description."""

from __future__ import annotations

from typing import Any

from maskwright.errors import GrammarError
from maskwright.frontends.schema.policies import Closing
from maskwright.frontends.schema.schema import KeyOrder, OnUnsupported
from maskwright.frontends.structural_tag.fields import Compile
from maskwright.frontends.structural_tag.reader import TagReader
from maskwright.grammar import Grammar
from maskwright.grammar.nodes import Node
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.work import Work, with_work

__all__ = ["structural_tag", "structural_tag_part"]


def structural_tag(
    spec: Any,
    close_objects: Closing = False,
    on_unsupported: OnUnsupported = "refuse",
    *,
    key_order: KeyOrder = "schema",
    limits: Limits = DEFAULT_LIMITS,
) -> Grammar:
    """`spec` is a dict, its JSON text or xgrammar's own object: `{"type": "structural_tag", "format": ...}`, the older
    `{"structures": ..., "triggers": ...}`, or a format alone.

    `close_objects`: in every schema, an object that lists properties and says nothing of others gets no others.
    `on_unsupported`: `"relax"` drops a keyword or a field that cannot be enforced, and lists it in `Grammar.relaxed`.
    `key_order`: with `"any"`, every schema is read as if it had `any_order`.
    """
    return with_work(
        limits, lambda work: _read(spec, Compile(work, close_objects, on_unsupported, key_order=key_order))[1]
    )


def _read(spec: Any, compile: Compile) -> tuple[Node, Grammar]:
    node = TagReader(compile).read(spec)
    try:
        return node, Grammar(node, work=compile.work, relaxed=compile.relaxed)
    except GrammarError as error:
        raise error.at(error.pointer or "#") from None


def structural_tag_part(
    spec: Any,
    work: Work,
    *,
    close_objects: Closing = False,
    on_unsupported: OnUnsupported = "refuse",
    key_order: KeyOrder = "schema",
    reserved: tuple[str, ...] = (),
    compact: bool = False,
) -> tuple[Node, Grammar]:
    """The tag's node, and its own grammar, which lists what was relaxed."""
    return _read(spec, Compile(work, close_objects, on_unsupported, reserved, key_order, compact))
