"""xgrammar's structural tags: free text, markers and schemas, combined by a JSON description."""

from __future__ import annotations

from typing import Any

from maskwright.errors import GrammarError
from maskwright.frontends.structural_tag.reader import TagReader
from maskwright.grammar import Grammar
from maskwright.grammar.nodes import Node
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.work import Work, with_work

__all__ = ["structural_tag", "structural_tag_node"]


def structural_tag(spec: Any, *, limits: Limits = DEFAULT_LIMITS) -> Grammar:
    """`spec` is a dict, its JSON text or xgrammar's own object: `{"type": "structural_tag", "format": ...}`, the older
    `{"structures": ..., "triggers": ...}`, or a format alone. What cannot be enforced raises `GrammarError`."""
    return with_work(limits, lambda work: _grammar(spec, work))


def _grammar(spec: Any, work: Work) -> Grammar:
    node = structural_tag_node(spec, work)
    try:
        return Grammar(node, work=work)
    except GrammarError as error:
        raise error.at(error.pointer or "#") from None


def structural_tag_node(spec: Any, work: Work) -> Node:
    return TagReader(work).read(spec)
