"""Lark grammars, with what llguidance adds to them.

1. `words`, `syntax` and `definitions` read the text.
2. `rules` builds nodes, with `options`, `stops` and `states` for llguidance's kinds of rule, and `ignoring` for
   `%ignore`. `terminals` puts terminals together from `literals`, without their `anchors`. Most are `closed`,
   and most lazy ones `delimited`.
3. A terminal that looks outside itself leaves `guards` among the nodes (`assertions`). `resolution` removes them, with
   `graph`, `endings` and `sorting`.
4. `rivals` uses guards once more, to let lazy rules win over the terminals beside them.

`shared` loads the modules of the last two stages only for a grammar that needs them.
"""

from __future__ import annotations

from collections.abc import Callable

from maskwright.frontends.folding import read_and_fold
from maskwright.grammar import Grammar
from maskwright.grammar.nodes import Node, Rule
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.work import Work, with_work


def lark(text: str, *, start: str = "start", limits: Limits = DEFAULT_LIMITS) -> Grammar:
    """The replies that the rule `start` derives, in a grammar written for Lark's Earley parser or for llguidance."""
    read = _reader(start)  # Before the collector is held back, or the next call would pay for the import's objects.
    return with_work(limits, lambda work: Grammar(read_and_fold(text, work, read), work=work))


def lark_node(text: str, work: Work, *, start: str = "start") -> Node:
    return read_and_fold(text, work, _reader(start))


def _reader(start: str) -> Callable[[str, Work], Rule]:
    from maskwright.frontends.lark.rules import read_grammar  # Most programs never read one.

    return lambda text, work: read_grammar(text, work, start)
