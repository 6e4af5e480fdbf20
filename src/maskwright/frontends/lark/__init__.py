"""Lark grammars. `syntax` reads them with the `lark` library, `rules` builds nodes, `ignoring` adds `%ignore`."""

from __future__ import annotations

from maskwright.errors import GrammarError
from maskwright.frontends.folding import fold
from maskwright.frontends.work import Work, check_text
from maskwright.grammar import Grammar
from maskwright.grammar.nodes import Node
from maskwright.limits import DEFAULT_LIMITS, Limits


def lark(text: str, *, start: str = "start", limits: Limits = DEFAULT_LIMITS) -> Grammar:
    """The replies that the rule `start` derives, as Lark reads them with `lexer="dynamic_complete"`."""
    return Grammar(lark_node(text, start=start, limits=limits), limits=limits)


def lark_node(text: str, *, start: str = "start", limits: Limits = DEFAULT_LIMITS) -> Node:
    from maskwright.frontends.lark.rules import Builder  # It imports the `lark` library, which takes a while.

    check_text(text, "a grammar", limits)
    work = Work(limits)
    try:
        return fold(Builder(text.removeprefix("\ufeff"), work).build(start), work)
    except RecursionError:
        raise GrammarError("groups are nested too deeply for Python's stack; flatten them") from None
