"""Folds the regular parts of a graph of rules into large terminals, without changing its language.

The core caches token sets by terminal state, and pays for every token that crosses from one terminal to the next. A
grammar written character by character would have nearly all tokens cross. So rules are visited from the leaves up:
regular ones are inlined, neighbouring terminals are fused, and recursion at either end of a rule becomes a repeat.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from maskwright.errors import GrammarError
from maskwright.frontends.counting import free_of_left_recursion
from maskwright.frontends.regex.elimination import ACCEPT, solve
from maskwright.frontends.regex.tree import Tree, branches
from maskwright.grammar import terms
from maskwright.grammar.nodes import (
    NO_MATCH,
    NO_TEXT,
    Captured,
    Choice,
    Counted,
    Node,
    Repeat,
    Rule,
    Sequence,
    Terminal,
)
from maskwright.grammar.terms import EMPTY, NOTHING, Term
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
    callees: dict[Rule, dict[Rule, None]] = {}
    recursive: list[Rule] = []
    rule = root
    try:
        for group in _groups(root, callees):
            if len(group) > 1 or group[0] in callees[group[0]]:
                recursive += group
            for rule in group:
                rule.body = folder.rewrite(rule.body or NO_MATCH)
                if rule in callees[rule]:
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


def _callees(rule: Rule) -> dict[Rule, None]:
    found: dict[Rule, None] = {}
    seen: set[Node | None] = set()
    pending = [rule.body]
    while pending:
        node = pending.pop()
        if type(node) is Rule:
            found[node] = None
        elif node not in seen:
            seen.add(node)
            if type(node) is Sequence or type(node) is Choice:
                pending += node.items
            elif type(node) is Repeat or type(node) is Counted or type(node) is Captured:
                pending.append(node.item)
            elif isinstance(node, Deferred) and node.body:
                pending.append(node.body)
    return found


def _groups(root: Rule, callees: dict[Rule, dict[Rule, None]]) -> Iterator[list[Rule]]:
    """Tarjan's strongly connected components, callees first. It fills in `callees` as it goes."""
    callees[root] = _callees(root)
    lowest, unfinished = {root: 0}, [root]  # `lowest` has the unfinished rules only.
    path = [(root, 0, iter(callees[root]))]
    while path:
        rule, place, rest = path[-1]
        for callee in rest:
            if callee not in callees:
                callees[callee], lowest[callee] = _callees(callee), len(unfinished)
                path.append((callee, len(unfinished), iter(callees[callee])))
                unfinished.append(callee)
                break
        else:
            path.pop()
            for callee in callees[rule]:
                if lowest.get(callee, place) < lowest[rule]:
                    lowest[rule] = lowest[callee]
            if lowest[rule] == place:
                group, unfinished[place:] = unfinished[place:], []
                for member in group:
                    del lowest[member]
                yield group


def _term(node: Node) -> Term | None:
    if type(node) is Terminal and not node.escaped:
        return node.term
    return EMPTY if node is NO_TEXT else NOTHING if node is NO_MATCH else None


def _terminal(term: Term) -> Node:
    return NO_TEXT if term is EMPTY else NO_MATCH if term is NOTHING else Terminal(term)


def _sequence(nodes: Iterable[Node]) -> Node:
    flat: list[Node] = []
    for node in nodes:
        if type(node) is Sequence:
            flat += node.items
        else:
            flat.append(node)
    if NO_MATCH in flat:
        return NO_MATCH
    kept = _fused(flat) if len(flat) > 1 else flat
    return Sequence(kept) if len(kept) > 1 else kept[0] if kept else NO_TEXT


def _fused(row: list[Node]) -> list[Node]:
    """With one terminal for each run of them."""
    kept: list[Node] = []
    run: list[Term] = []
    for node in row:
        if type(node) is Terminal and not node.escaped:
            run.append(node.term)
            if len(run) > 1:
                continue
        elif run:
            if len(run) > 1:
                kept[-1] = Terminal(terms.concat(*run))
            run.clear()
        kept.append(node)
    if len(run) > 1:
        kept[-1] = Terminal(terms.concat(*run))
    return kept


def _choice(nodes: Iterable[Node], factors: bool = True) -> Node:
    regular: list[Tree] = []
    by_head: dict[Node, list[Node]] = {}
    for node in nodes:
        for item in node.items if type(node) is Choice else (node,):
            if term := _term(item):
                regular.append(term)
            else:
                by_head.setdefault(item.items[0] if factors and type(item) is Sequence else item, []).append(item)
    kept = [_factored(head, alike) if factors and len(alike) > 1 else alike[0] for head, alike in by_head.items()]
    if regular:
        merged = branches(regular)
        assert isinstance(merged, Term)
        kept.append(_terminal(merged))
    return Choice(kept) if len(kept) > 1 else kept[0] if kept else NO_MATCH


def _factored(head: Node, ways: list[Node]) -> Node:
    rests = [_sequence(way.items[1:]) if type(way) is Sequence else NO_TEXT for way in ways]
    return _sequence([head, _choice(rests, factors=False)])


def _repeat(node: Node, least: int = 0, most: int | None = None) -> Node:
    if term := _term(node):
        return _terminal(terms.repeat(term, least, most))
    return node if least == most == 1 else Repeat(node, least, most)


def _split(node: Node, rule: Rule, side: int) -> tuple[Node, Node]:
    """Parts a node by whether it starts (side 0) or ends (side -1) with the rule. Returns what stands beside the
    rule in those that do, and the others."""
    if node is rule:
        return NO_TEXT, NO_MATCH
    if type(node) is Repeat and (node.least, node.most) == (0, 1):
        beside, others = _split(node.item, rule, side)
        if beside is not NO_MATCH:
            return beside, _choice([others, NO_TEXT])
    elif type(node) is Choice and node.items:
        halves = [_split(item, rule, side) for item in node.items]
        if any(beside is not NO_MATCH for beside, _ in halves):
            return _choice([beside for beside, _ in halves]), _choice([others for _, others in halves])
    elif type(node) is Sequence and node.items:
        beside, others = _split(node.items[side], rule, side)
        if beside is not NO_MATCH:
            before, after = (node.items[:-1], ()) if side else ((), node.items[1:])
            return _sequence([*before, beside, *after]), _sequence([*before, others, *after])
    return NO_MATCH, node


def _merge_precedence_levels(rules: list[Rule]) -> None:
    """`sum ::= product ("+" product)*` over `product ::= atom ("*" atom)*` is `atom (("+" | "*") atom)*`. Precedence
    shapes only the parse tree, and each level would cost a thread after every operand."""
    levels: dict[Node, tuple[Rule, Node]] = {}
    for rule in rules:
        match rule.body:
            case Sequence([Rule() as operand, Repeat(item, 0, None)]):
                operator, others = _split(item, operand, -1)
                if others is NO_MATCH:
                    levels[rule] = operand, operator
    for rule in rules:
        operand = rule
        operators: list[Node] = []
        while operand in levels and len(operators) < MOST_LEVELS:
            operand, operator = levels[operand]
            operators.append(operator)
        if len(operators) > 1:
            rule.body = _sequence([operand, _repeat(_sequence([_choice(operators), operand]))])


class _Folder:
    def __init__(self, work: Work) -> None:
        self.work = work
        self.inlined: dict[Rule, Node] = {}
        self.sizes: dict[Term, int] = {}
        self.rewritten: dict[Node, Node] = {}
        self.counted: list[Counted] = []
        self.foreign: set[Node] = set()

    def rewrite(self, node: Node) -> Node:
        if type(node) is Rule:
            return self.inlined.get(node, node)
        if type(node) is Terminal:
            return node
        done = self.rewritten.get(node)
        if done is None:
            done = self.rewritten[node] = self.rewrite_parts(node)
        return done

    def rewrite_parts(self, node: Node) -> Node:
        if type(node) is Sequence:
            return _sequence([self.rewrite(item) for item in node.items])
        if type(node) is Choice:
            return _choice([self.rewrite(item) for item in node.items])
        if type(node) is Repeat:
            return _repeat(self.rewrite(node.item), node.least, node.most)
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
        following, rest = _split(body, rule, 0)
        if following is NO_MATCH and type(body) is Sequence and body.items:
            # A list: `item ("," rule)?` is `item ("," item)*`.
            *item, last = body.items
            separator, ending = _split(last, rule, -1)
            return body if separator is NO_MATCH else _sequence([*item, _repeat(_sequence([separator, *item])), ending])
        infix, suffix = _split(following, rule, -1)
        prefix, base = _split(rest, rule, -1)
        operand = _sequence([_repeat(prefix), base, _repeat(suffix)])
        if infix is not NO_MATCH and _term(operand) is None:
            operand = Rule(operand)
        return _sequence([operand, _repeat(_sequence([infix, operand]))])

    def solve_if_linear(self, group: list[Rule]) -> None:
        edges: list[dict[int, Term]] = []
        for rule in group:
            rest, row = rule.body or NO_MATCH, {}
            for index, callee in enumerate(group):
                before, rest = _split(rest, callee, -1)
                if (term := _term(before)) is None:
                    return
                row[index] = term
            if (term := _term(rest)) is None:
                return
            edges.append({to: label for to, label in {**row, ACCEPT: term}.items() if label is not NOTHING})
        solved = solve(edges, self.work)
        if all(map(self.is_small, solved)):
            for rule, term in zip(group, solved, strict=True):
                rule.body = _terminal(term)

    def offer(self, rule: Rule) -> None:
        """Lets callers inline a finished rule, if it is regular and small."""
        if rule.body and (term := _term(rule.body)) and self.is_small(term):
            self.inlined[rule] = rule.body

    def is_small(self, term: Term) -> bool:
        return term.depth <= INLINE_DEPTH and self.size(term) <= INLINE_SIZE

    def size(self, term: Term) -> int:
        if term.parts and term not in self.sizes:
            self.sizes[term] = 1 + sum(map(self.size, term.parts))
        return self.sizes.get(term, 1)
