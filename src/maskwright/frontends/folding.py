"""Folds the regular parts of a graph of rules into large terminals, without changing its language.

The core caches token sets by terminal state, and pays for every token that crosses from one terminal to the next. A
grammar written character by character would have nearly all tokens cross. So rules are visited from the leaves up:
regular ones are inlined, neighbouring terminals are fused, and recursion at either end of a rule becomes a repeat.
"""

from __future__ import annotations

from collections.abc import Callable

from maskwright._core import (
    folded,
    folded_choice,
    folded_sequence,
    folded_star,
    node_of,
    rule_groups,
    split_at_rule,
    term_of,
)
from maskwright.errors import GrammarError
from maskwright.frontends.counting import free_of_left_recursion
from maskwright.frontends.regex.elimination import ACCEPT, solve
from maskwright.grammar.nodes import (
    NO_MATCH,
    Captured,
    Counted,
    Node,
    Repeat,
    Rule,
    Sequence,
)
from maskwright.grammar.terms import NOTHING, Term
from maskwright.work import Work, check_text

INLINE_DEPTH = 64
INLINE_SIZE = 5000
"""A rule's term is copied into its callers only up to this depth, and this many parts when written out in full."""

MOST_LEVELS = 24

MOST_LINEAR_RULES = 24
"""Rules that call one another only in last place are solved as one automaton, which takes cubic time."""


class Foreign(Rule):
    """Stands for a `body` that another front end has finished, and may share. Folding neither enters nor changes it."""

    __slots__ = ()


class Deferred(Rule):
    """Stands for a node that can be made only from the folded `body`."""

    def finished(self, body: Node, work: Work) -> Node:
        raise NotImplementedError


def read_and_fold(text: str, work: Work, read: Callable[[str, Work], Rule]) -> Node:
    """Runs a notation's reader, which returns the rule to start from, and folds what it reads."""
    check_text(text, "a grammar", work.limits)
    try:
        return fold(read(text.removeprefix("\ufeff"), work), work)
    except RecursionError:  # Only with a raised `Limits.nesting`, or from a deep caller.
        raise GrammarError("groups are nested too deeply for Python's stack; flatten them") from None


def fold(root: Rule, work: Work) -> Node:
    """Rewrites the rules' bodies in place, and returns the new root."""
    folder = _Folder(work)
    groups, calling_themselves = rule_groups(root, Deferred)
    recursive: list[Rule] = []
    rule = root
    try:
        for group in groups:
            if len(group) > 1 or group[0] in calling_themselves:
                recursive += group
            for rule in group:
                rule.body = folder.rewrite(rule.body or NO_MATCH)
                if rule in calling_themselves:
                    rule.body = folder.without_end_recursion(rule)
            if 1 < len(group) <= MOST_LINEAR_RULES:
                folder.solve_if_linear(group)
            for rule in group:
                folder.offer(rule)
        _merge_precedence_levels(recursive)
        free_of_left_recursion(folder.counted, folder.foreign, work)
    except GrammarError as error:
        raise root.placed(rule.placed(error)) from None
    return root


def _separated(operand: Node, operator: Node) -> Node:
    return folded_sequence(operand, folded_star(folded_sequence(operator, operand)))


def _merge_precedence_levels(rules: list[Rule]) -> None:
    """`sum ::= product ("+" product)*` over `product ::= atom ("*" atom)*` is `atom (("+" | "*") atom)*`. Precedence
    shapes only the parse tree, and each level would cost a thread after every operand."""
    levels: dict[Rule, tuple[Rule, Node]] = {}
    for rule in rules:
        match rule.body:
            case Sequence(items=[Rule() as operand, Repeat(item=item, least=0, most=None)]):
                operator, others = split_at_rule(item, operand, -1)
                if others is NO_MATCH:
                    levels[rule] = operand, operator
    for rule in levels:
        operand = rule
        operators: list[Node] = []
        while operand in levels and len(operators) < MOST_LEVELS:
            operand, operator = levels[operand]
            operators.append(operator)
        if len(operators) > 1:
            rule.body = _separated(operand, folded_choice(*operators))


class _Folder:
    def __init__(self, work: Work) -> None:
        self.work = work
        self.sizes: dict[Term, int] = {}
        self.done: dict[Node, Node] = {}  # also the rules that are inlined
        self.counted: list[Counted] = []
        self.foreign: set[Node] = set()

    def rewrite(self, node: Node) -> Node:
        return folded(node, self.done, self.rewrite_other)

    def rewrite_other(self, node: Node) -> Node:
        if type(node) is Captured:
            return Captured(self.rewrite(node.item), node.name)
        if type(node) is Counted:
            self.counted.append(Counted(self.rewrite(node.item), node.most))
            return self.counted[-1]
        if isinstance(node, Deferred):
            return node.finished(self.rewrite(node.body) if node.body else NO_MATCH, self.work)
        if type(node) is Foreign:
            self.foreign.add(sealed := Rule(node.body))
            return sealed
        return node

    def without_end_recursion(self, rule: Rule) -> Node:
        """Solves `rule ::= prefix rule | rule suffix | rule infix rule | base`, whatever those parts hold."""
        body = rule.body or NO_MATCH
        following, rest = split_at_rule(body, rule, 0)
        if following is NO_MATCH and type(body) is Sequence and body.items:
            # A list: `item ("," rule)?` is `item ("," item)*`.
            *item, last = body.items
            separator, ending = split_at_rule(last, rule, -1)
            if separator is NO_MATCH:
                return body
            return folded_sequence(*item, folded_star(folded_sequence(separator, *item)), ending)
        infix, suffix = split_at_rule(following, rule, -1)
        prefix, base = split_at_rule(rest, rule, -1)
        operand = folded_sequence(folded_star(prefix), base, folded_star(suffix))
        if infix is not NO_MATCH and term_of(operand) is None:
            operand = Rule(operand)
        return _separated(operand, infix)

    def solve_if_linear(self, group: tuple[Rule, ...]) -> None:
        edges: list[dict[int, Term]] = []
        for rule in group:
            rest, row = rule.body or NO_MATCH, {}
            for index, callee in enumerate(group):
                before, rest = split_at_rule(rest, callee, -1)
                if (term := term_of(before)) is None:
                    return
                row[index] = term
            if (term := term_of(rest)) is None:
                return
            edges.append({to: label for to, label in {**row, ACCEPT: term}.items() if label is not NOTHING})
        solved = solve(edges, self.work)
        if all(map(self.is_small, solved)):
            for rule, term in zip(group, solved, strict=True):
                rule.body = node_of(term)

    def offer(self, rule: Rule) -> None:
        """Lets callers inline a finished rule, if it is regular and small."""
        if rule.body and (term := term_of(rule.body)) and self.is_small(term):
            self.done[rule] = rule.body

    def is_small(self, term: Term) -> bool:
        return term.depth <= INLINE_DEPTH and self.size(term) <= INLINE_SIZE

    def size(self, term: Term) -> int:
        if term.parts and term not in self.sizes:
            self.sizes[term] = 1 + sum(map(self.size, term.parts))
        return self.sizes.get(term, 1)
