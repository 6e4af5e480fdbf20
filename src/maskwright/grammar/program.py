"""Flattens a graph of nodes into the arrays that the core checks and runs."""

from __future__ import annotations

from maskwright import _core
from maskwright.errors import GrammarError, LimitError
from maskwright.grammar.language import is_empty, pattern
from maskwright.grammar.nodes import (
    Captured,
    Choice,
    Counted,
    Distinct,
    Members,
    Node,
    Repeat,
    Rule,
    Sequence,
    Terminal,
    Tokens,
    Words,
    parts_of,
)
from maskwright.grammar.terms import MAX_COUNT, NOTHING, Term, counts
from maskwright.work import Work

# As in native/parse/nodes.hpp.
TERMINAL, WORDS, SEQUENCE, CHOICE, REPEAT, MEMBERS, TOKENS, COUNTED, DISTINCT, CAPTURED = range(10)


class _Places(dict[Node, int]):
    """Numbers nodes as they are first met, and lists them in that order. A rule takes its body's number."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []

    def __missing__(self, node: Node) -> int:
        if type(node) is Rule and node.body is not None and type(node.body) is not Rule:
            place = self[node] = self[node.body]
        else:
            place = self[node] = len(self.nodes)
            self.nodes.append(node)
        return place

    def rule_holding(self, node: Node) -> Rule:
        """The nearest rule above the node that has an origin, or else one without."""
        holders = {part: holder for holder in reversed(self) for part in parts_of(holder)}
        while not (isinstance(node, Rule) and node.origin):
            if node not in holders:
                return Rule()
            node = holders.pop(node)
        return node


def flatten(root: Node, work: Work) -> _core.Program:
    """The code is a count and a record per node, the root's first. Records take their patterns and texts in turn."""
    code = [0]
    patterns: list[_core.Pattern] = []
    texts: list[str] = []
    paid: set[Term] = set()  # also where another compile made the core's copy, so that no verdict depends on that
    places = _Places()
    place = places.__getitem__
    place(root)
    for node in places.nodes:
        if type(node) is Terminal:
            term = node.term
            try:
                if term is NOTHING or (not term.plain and is_empty(term, work)):
                    code += CHOICE, 0
                else:
                    code += TERMINAL, node.escaped, term.nullable
                    patterns.append(term.native or pattern(term))
                if term.weight and term not in paid:
                    paid.add(term)
                    work.spend(term.weight)
            except GrammarError as error:
                raise places.rule_holding(node).placed(error) from None
        elif type(node) is Sequence:
            code += SEQUENCE, len(node.items), *map(place, node.items)
        elif type(node) is Members:
            code += MEMBERS, len(node.keys), len(node.required), len(node.extras), len(node.clauses)
            code.append(2 if node.ascending else node.ordered)
            code += *counts(node.least, node.most), place(node.first), place(node.separator), place(node.infix)
            code += *map(place, node.values), *node.required
            texts += node.keys
            for extra in node.extras:
                code += place(extra.key), place(extra.value), extra.capacity, extra.required
            for clause in node.clauses:
                code += len(clause.cases), len(clause.keys), *clause.keys
                code += [number for case in clause.cases for value, needed in case for number in (place(value), needed)]
        elif type(node) is Choice:
            code += CHOICE, len(node.items), *map(place, node.items)
        elif type(node) is Repeat:
            code += REPEAT, place(node.item), *counts(node.least, node.most)
        elif type(node) is Words:
            code += WORDS, len(node.texts)
            texts += node.texts
        elif type(node) is Tokens:
            ids = [min(end, MAX_COUNT) for span in node.ids for end in span]
            negation = 2 if node.negated and node.spares_stops else node.negated
            code += TOKENS, negation, len(node.names), len(node.ids), *ids
            texts += node.names
        elif type(node) is Counted:
            code += COUNTED, place(node.item), min(node.most, MAX_COUNT)
        elif type(node) is Distinct:
            parts = [node.separator, *node.prefix, node.rest, *map(Words, node.spares)]
            code += DISTINCT, len(node.prefix) + 1, len(node.spares), *counts(node.least, node.most), *map(place, parts)
        elif type(node) is Captured:
            code += CAPTURED, place(node.item)
            texts.append(node.name)
        elif type(node) is Rule:
            code += (CHOICE, 0) if node.body is None else (CHOICE, 1, place(node.body))
        else:
            raise TypeError(f"{node!r} is not a grammar node")
    code[0] = len(places.nodes)
    try:
        return _core.Program(code, patterns, texts, work.limits)
    except LimitError as error:
        raise places.rule_holding(root).placed(GrammarError(str(error), limit=error.limit)) from None
    except UnicodeEncodeError as error:
        raise GrammarError(f"{error.object!r} holds a lone surrogate, which no reply can; remove it") from None
