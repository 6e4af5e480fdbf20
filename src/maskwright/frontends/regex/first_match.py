"""A lazy pattern whose lookaheads reach past its match, where the text that follows decides which match is first."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from maskwright.frontends.regex.automaton import (
    DEAD,
    END_OF_TEXT,
    Automaton,
    Pending,
    Place,
    Stack,
    check_loops,
    explore,
)
from maskwright.frontends.regex.elimination import Machine, eliminate, minimise
from maskwright.frontends.regex.literals import marker_term
from maskwright.frontends.regex.tree import Tree
from maskwright.grammar.terms import ANY_TEXT, EMPTY, Term
from maskwright.work import Work


def first_matches(tree: Tree, work: Work) -> list[tuple[Term, Machine]]:
    """Pairs of texts and a condition on all that follows: such a text is the tree's first match where that holds."""
    check_loops(tree)
    automaton = _Backtracker(tree, work)
    behind = tuple(automaton.start(ANY_TEXT, item) for item in automaton.behind)
    start: Place = automaton.start(tree, EMPTY, ANY_TEXT), behind
    places, moves = explore(start, partial(automaton.successors, ordered=True), work)
    conditions = list(map(automaton.condition, places))
    inside = Machine(moves, [], automaton.symbols, list(map(marker_term, automaton.marker_symbols)))
    pairs: list[tuple[Term, Machine]] = []
    for condition in conditions:
        work.spend(len(pairs) // 4)
        if any(condition.accepting) and all(condition != known for _, known in pairs):
            ending_so = replace(inside, accepting=[other == condition for other in conditions])
            pairs.append((eliminate(minimise(ending_so, work), work), condition))
    return pairs


class _Backtracker(Automaton):
    """Runs the tree before any text. A thread that reaches that text has ended the match, if its lookaheads hold."""

    def __init__(self, tree: Tree, work: Work) -> None:
        super().__init__(tree, work)
        [(self.beyond, _)] = self.always

    def move(self, place: Place, symbol: int, ordered: bool) -> Place:
        return self._parted(place, symbol)[0] if ordered else super().move(place, symbol, False)

    def _parted(self, place: Place, symbol: int) -> tuple[Place, Place]:
        """The threads that take the symbol into the match, and those for which it comes after the match."""
        state, context = place
        going_on: dict[tuple[Stack, Pending], None] = {}
        ended = set()
        vetoes: Pending = frozenset()  # A later thread is tried only if every earlier end fails.
        for stack, pending in self.advance(state, context, symbol, False):
            if stack != self.beyond:
                going_on[stack, pending | vetoes] = None
                continue
            ended.add((stack, pending))
            if not pending:
                break
            vetoes |= {(True, frozenset([(stack, pending)]))}
        after = tuple([self.step(look, context, symbol) for look in context])
        return (tuple(going_on), after) if going_on else DEAD, (frozenset(ended), after) if ended else DEAD

    def condition(self, place: Place) -> Machine:
        """What must follow for the match to end at this place."""

        def successors(outside: Place | None) -> list[Place | None]:
            if outside is None:
                return [self._parted(place, symbol)[1] for symbol in range(len(self.symbols))]
            return [self.move(outside, symbol, False) for symbol in range(len(self.symbols))]

        places, moves = explore(None, successors, self.work)
        accepting = [bool(self.step(*(outside or place), END_OF_TEXT)) for outside in places]
        return minimise(Machine(moves, accepting, self.symbols, []), self.work)
