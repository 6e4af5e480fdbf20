"""One text out of a list."""

from __future__ import annotations

from collections.abc import Iterable

from maskwright.errors import GrammarError
from maskwright.grammar import Grammar
from maskwright.grammar.nodes import Node, Words
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.work import Work


def choice(texts: Iterable[str], *, limits: Limits = DEFAULT_LIMITS) -> Grammar:
    """The replies that are one of `texts`, exactly as written."""
    work = Work(limits)
    return Grammar(choice_node(texts, work), work=work)


def choice_node(texts: Iterable[str], work: Work) -> Node:
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise GrammarError(f"the choices must be a list of strings, not {type(texts).__name__}")
    options: dict[str, None] = {}
    size, most = 0, work.limits.spec_size
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise GrammarError(f"a choice must be a string, not {type(text).__name__}", f"#/{index}")
        size += len(text) + 1
        if size > most:
            reason = f"the choices have more than Limits.spec_size={most} characters; give fewer"
            raise GrammarError(reason, limit="spec_size")
        options[text] = None
    if not options:
        raise GrammarError("there is nothing to choose from; give at least one text")
    return Words(list(options))
