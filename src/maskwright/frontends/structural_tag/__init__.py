"""xgrammar's structural tags: free text, markers and schemas, combined by a JSON description."""

from __future__ import annotations

from typing import Any

from maskwright.errors import GrammarError
from maskwright.frontends.structural_tag.reader import TagReader
from maskwright.grammar import Grammar
from maskwright.grammar.nodes import Node
from maskwright.limits import DEFAULT_LIMITS, Limits

__all__ = ["structural_tag", "structural_tag_node"]


def structural_tag(spec: Any, *, limits: Limits = DEFAULT_LIMITS) -> Grammar:
    """`spec` is a dict, its JSON text or xgrammar's own object: `{"type": "structural_tag", "format": ...}`, the older
    `{"structures": ..., "triggers": ...}`, or a format alone. What cannot be enforced raises `GrammarError`."""
    node = structural_tag_node(spec, limits=limits)
    try:
        return Grammar(node, limits=limits)
    except GrammarError as error:
        raise GrammarError(error.reason, error.pointer or "#") from None


def structural_tag_node(spec: Any, *, limits: Limits = DEFAULT_LIMITS) -> Node:
    return TagReader(limits).read(spec)
