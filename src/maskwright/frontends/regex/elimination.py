"""From a deterministic automaton to a term. `moves[state][symbol]` is the next state, and state 0 is the start."""

from __future__ import annotations

from collections import defaultdict
from functools import cache

from maskwright.frontends.regex.tree import UnsupportedPattern
from maskwright.frontends.regex.unicode import Ranges
from maskwright.grammar.language import MAX_DEPTH
from maskwright.grammar.terms import ANY_CHAR, ANY_TEXT, EMPTY, NOTHING, Term, chars, concat, repeat, union
from maskwright.work import Work

ACCEPT = -1


def minimise(moves: list[list[int]], accepting: list[bool], work: Work) -> tuple[list[list[int]], list[bool]]:
    """Merges the states that no text tells apart, and keeps the rest in their order."""
    groups, count = list(map(int, accepting)), 0
    while True:
        work.spend(len(moves) * (4 + len(moves[0])) // 32)
        numbers: dict[tuple[int, ...], int] = {}
        group = groups.__getitem__
        rows = zip(groups, moves, strict=True)
        groups = [numbers.setdefault((own, *map(group, row)), len(numbers)) for own, row in rows]
        if len(numbers) == count:
            break
        count = len(numbers)
    members = dict(zip(groups, range(len(moves)), strict=True)).values()
    return [[groups[target] for target in moves[state]] for state in members], [accepting[state] for state in members]


def eliminate(moves: list[list[int]], accepting: list[bool], symbols: list[Ranges], work: Work) -> Term:
    """The texts that the automaton accepts. `symbols` gives the code points of each symbol."""

    @cache
    def label(group: tuple[int, ...]) -> Term:
        if len(group) == len(symbols):
            return ANY_CHAR
        spans = [span for symbol in group for span in symbols[symbol]]
        work.spend(len(spans) // 8)
        return chars(spans)

    dead = {state for state, row in enumerate(moves) if not accepting[state] and set(row) == {state}}
    edges: list[dict[int, Term]] = []
    for state, row in enumerate(moves):
        targets: dict[int, list[int]] = {}
        for symbol, target in enumerate(row):
            if target not in dead:
                targets.setdefault(target, []).append(symbol)
        edges.append({target: label(tuple(group)) for target, group in targets.items()})
        if accepting[state]:
            edges[state][ACCEPT] = EMPTY
    term = solve(edges, work)[0]
    if term.depth > MAX_DEPTH - 100:  # Callers wrap the term in a few more.
        raise UnsupportedPattern("these assertions span too many characters; lower the counts near them")
    return term


def solve(edges: list[dict[int, Term]], work: Work) -> list[Term]:
    """For each state, the texts of the paths from it to `ACCEPT`. `edges[state][target]` is used up.

    Each state is substituted into those that lead to it, the last one first, so that the first state's term reads from
    left to right as the automaton does, and shares its tails."""
    sources: dict[int, set[int]] = defaultdict(set)
    for state, row in enumerate(edges):
        for target in row:
            sources[target].add(state)
    for state in reversed(range(len(edges))):
        cycle = edges[state].pop(state, NOTHING)
        loop = ANY_TEXT if cycle is ANY_CHAR else repeat(cycle)
        edges[state] = {target: concat(loop, term) for target, term in edges[state].items()}
        for source in sorted(sources[state]):
            if source < state:
                work.spend(4 * len(edges[state]))
                way_in = edges[source].pop(state)
                for target, way_out in edges[state].items():
                    edges[source][target] = union(edges[source].get(target, NOTHING), concat(way_in, way_out))
                    sources[target].add(source)
    solved: list[Term] = []
    for row in edges:  # Only edges to earlier states are left.
        solved.append(union(*[term if to == ACCEPT else concat(term, solved[to]) for to, term in row.items()]))
    return solved
