"""Lark grammars, with what llguidance adds to them.

1. `words`, `syntax` and `definitions` read the text.
2. `rules` builds nodes, with `options`, `stops` and `states` for llguidance's kinds of rule, and `ignoring` for
   `%ignore`. `terminals` puts terminals together from `literals`, without their `anchors`. Most are `closed`.
3. A terminal that looks outside itself leaves `guards` among the nodes (`assertions`). `resolution` removes them, with
   `graph`, `endings` and `sorting`.
4. `rivals` uses guards once more, to let lazy rules win over the terminals beside them.

`shared` loads the modules of the last two stages only for a grammar that needs them.
"""

from __future__ import annotations

from maskwright.frontends.folding import read_and_fold
from maskwright.grammar import Grammar
from maskwright.grammar.nodes import Node
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.work import Work, with_work


def lark(text: str, *, start: str = "start", limits: Limits = DEFAULT_LIMITS) -> Grammar:
    """The replies that the rule `start` derives, in a grammar written for Lark's Earley parser or for llguidance."""
    return with_work(limits, lambda work: Grammar(lark_node(text, work, start=start), work=work))


def lark_node(text: str, work: Work, *, start: str = "start") -> Node:
    from maskwright.frontends.lark.rules import read_grammar  # Most programs never read one.

    return read_and_fold(text, work, lambda source, work: read_grammar(source, work, start))
