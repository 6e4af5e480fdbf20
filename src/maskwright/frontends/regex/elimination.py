"""From a deterministic automaton to a term."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache

from maskwright.frontends.regex.tree import UnsupportedPattern
from maskwright.frontends.regex.unicode import Ranges
from maskwright.grammar.language import MAX_DEPTH
from maskwright.grammar.terms import ANY_CHAR, ANY_TEXT, EMPTY, NOTHING, Term, chars, concat, repeat, union
from maskwright.work import Work

ACCEPT = -1


@dataclass(frozen=True)
class Machine:
    """A deterministic automaton. `moves[state][symbol]` is the next state, and state 0 is the start. The symbols are
    the `classes`, which share out all code points, and then the `markers`."""

    moves: list[list[int]]
    accepting: list[bool]
    classes: list[Ranges]
    markers: list[Term]

    def complement(self) -> Machine:
        return replace(self, accepting=[not accepts for accepts in self.accepting])

    def traps(self, accepting: bool) -> set[int]:
        """The states of this kind that no symbol leaves."""
        rows = enumerate(self.moves)
        return {state for state, row in rows if self.accepting[state] == accepting and set(row) == {state}}


def minimise(machine: Machine, work: Work) -> Machine:
    """Merges the states that no text tells apart, and keeps the rest in their order."""
    moves = machine.moves
    groups, count = list(map(int, machine.accepting)), 0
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
    merged = [[groups[target] for target in moves[state]] for state in members]
    return replace(machine, moves=merged, accepting=[machine.accepting[state] for state in members])


def eliminate(machine: Machine, work: Work) -> Term:
    """The texts that the automaton accepts."""
    classes = machine.classes

    @cache
    def label(group: tuple[int, ...]) -> Term:
        if (cut := bisect_left(group, len(classes))) < len(group):
            markers = [machine.markers[symbol - len(classes)] for symbol in group[cut:]]
            return union(label(group[:cut]), *markers)
        if len(group) == len(classes):
            return ANY_CHAR
        spans = [span for symbol in group for span in classes[symbol]]
        work.spend(len(spans) // 8)
        return chars(spans)

    dead = machine.traps(accepting=False)
    edges: list[dict[int, Term]] = []
    for state, row in enumerate(machine.moves):
        targets: dict[int, list[int]] = {}
        for symbol, target in enumerate(row):
            if target not in dead:
                targets.setdefault(target, []).append(symbol)
        edges.append({target: label(tuple(group)) for target, group in targets.items()})
        if machine.accepting[state]:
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
