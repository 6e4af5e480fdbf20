"""A body that ends at the first match of a stop pattern, where the two are captured apart.

A stop may begin inside the body and finish early in the one that was meant: the body `a-` cannot have the stop `--`.
So stops are grouped by the bodies that they cannot follow.
"""

from __future__ import annotations

from dataclasses import replace

from maskwright.errors import GrammarError
from maskwright.frontends.regex.automaton import MAX_STATES, determinise
from maskwright.frontends.regex.conditions import lettered_meet, shortest_matches
from maskwright.frontends.regex.elimination import Machine, eliminate
from maskwright.grammar.language import is_empty
from maskwright.grammar.terms import ANY_CHAR, ANY_TEXT, EMPTY, Term, concat, meet, union
from maskwright.work import Work

_SOME_TEXT = concat(ANY_CHAR, ANY_TEXT)


def bodies_and_stops(body: Term, stop: Term, work: Work) -> list[tuple[Term, Term]]:
    """Pairs whose texts, one after the other, are the shortest matches of the body and then the stop."""
    if stop.nullable:
        return [(shortest_matches(body, work), EMPTY)]
    stops = _without(stop, concat(stop, _SOME_TEXT), work)
    simple = _without(stops, concat(_SOME_TEXT, stop, _SOME_TEXT), work)
    groups = [(simple, [concat(body, stop, ANY_TEXT)])]
    machine = determinise(stop, work, MAX_STATES, anywhere=())
    for state in range(len(machine.moves)):
        finishing = concat(eliminate(_starting_at(machine, state), work), _SOME_TEXT)
        regrouped = []
        for group, banned in groups:
            if (late := _without(group, finishing, work)) is not group:
                begun = eliminate(_ending_at(machine, state), work)
                regrouped.append((lettered_meet([group, finishing], [], work), [*banned, concat(body, begun)]))
            if not is_empty(late, work):
                regrouped.append((late, banned))
        groups = regrouped
    pairs = [(lettered_meet([body], banned, work), group) for group, banned in groups]
    if simple is not stops:
        whole = shortest_matches(concat(body, stop), work)
        if not is_empty(meet([whole], [union(*[concat(*pair) for pair in pairs])]), work):
            raise GrammarError("one stop lies inside another, so it cannot be captured apart; capture an outer rule")
    return pairs


def _without(term: Term, excluded: Term, work: Work) -> Term:
    """The term itself if it loses nothing."""
    work.spend(16)
    return term if is_empty(meet([term, excluded]), work) else lettered_meet([term], [excluded], work)


def _ending_at(machine: Machine, state: int) -> Machine:
    return replace(machine, accepting=[each == state for each in range(len(machine.moves))])


def _starting_at(machine: Machine, state: int) -> Machine:
    rows = [machine.moves[state], *machine.moves]
    moves = [[target + 1 for target in row] for row in rows]
    return replace(machine, moves=moves, accepting=[machine.accepting[state], *machine.accepting])
