"""Lark grammars. `syntax` and `definitions` read them, `rules` builds nodes, `ignoring` adds `%ignore`."""

from __future__ import annotations

from maskwright.frontends.folding import read_and_fold
from maskwright.grammar import Grammar
from maskwright.grammar.nodes import Node
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.work import Work, with_work


def lark(text: str, *, start: str = "start", limits: Limits = DEFAULT_LIMITS) -> Grammar:
    """The replies that the rule `start` derives, as Lark reads them with `lexer="dynamic_complete"`."""
    return with_work(limits, lambda work: Grammar(lark_node(text, work, start=start), work=work))


def lark_node(text: str, work: Work, *, start: str = "start") -> Node:
    from maskwright.frontends.lark.rules import Builder  # It imports the `lark` library, which takes a while.

    return read_and_fold(text, work, lambda source, work: Builder(source, work).build(start))
