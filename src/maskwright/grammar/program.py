"""Hands a graph of nodes to the core, which flattens it into the arrays that it checks and runs."""

from __future__ import annotations

from maskwright import _core
from maskwright.errors import GrammarError, LimitError
from maskwright.grammar.language import is_empty, pattern
from maskwright.grammar.nodes import Node, Rule, Terminal
from maskwright.grammar.terms import Term
from maskwright.grammar.walks import holders
from maskwright.work import Work


def flatten(root: Node, work: Work) -> _core.Program:
    paid: set[Term] = set()  # also where another compile made the core's copy, so that no verdict depends on that

    def is_possible(node: Terminal) -> bool:
        term = node.term
        try:
            if found := term.plain or not is_empty(term, work):
                pattern(term)
            if term.weight and term not in paid:
                paid.add(term)
                work.spend(term.weight)
        except GrammarError as error:
            raise _rule_holding(node, root).placed(error) from None
        return found

    try:
        return _core.Program.from_nodes(root, is_possible, work.limits)
    except LimitError as error:
        raise _rule_holding(root, root).placed(GrammarError(str(error), limit=error.limit)) from None
    except UnicodeEncodeError as error:
        raise GrammarError(f"{error.object!r} holds a lone surrogate, which no reply can; remove it") from None


def _rule_holding(node: Node, root: Node) -> Rule:
    """The nearest rule above the node that has an origin, or else one without."""
    above = holders([root])
    while not (isinstance(node, Rule) and node.origin):
        if node is root or node not in above:
            return Rule()
        node = above[node][0]
    return node
