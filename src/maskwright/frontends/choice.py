"""One text out of a list."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from maskwright.errors import GrammarError
from maskwright.grammar import Grammar, Mismatch
from maskwright.grammar.mismatch import one_of, quoted
from maskwright.grammar.nodes import Words
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.work import Work


def choice(texts: Iterable[str], *, limits: Limits = DEFAULT_LIMITS) -> Grammar:
    """The replies that are one of `texts`, exactly as written."""
    work = Work(limits)
    node = choice_node(texts, work)
    grammar = Grammar(node, work=work)
    grammar._source = _KeptChoices(node.texts)
    return grammar


class _KeptChoices(NamedTuple):
    texts: Sequence[str]

    def explain(self, text: str, mismatch: Mismatch, probe_after: object) -> Mismatch:
        found = f"found {quoted(text)}" if mismatch.position < len(text) else mismatch.found
        return replace(mismatch, found=found, reason=f"expected {one_of(self.texts, text)}")


def choice_node(texts: Iterable[str], work: Work) -> Words:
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
