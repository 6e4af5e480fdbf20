"""Guards, and what they still ask of the text as it is read on.

A guard's condition is an automaton over the rest of the reply. A *duty* is one of its undecided states, and between two
characters a set of duties is *pending*. Lookbehinds are the same thing in a reply that is read from right to left.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from maskwright.frontends.lark.words import Expression
from maskwright.frontends.regex.elimination import Machine
from maskwright.frontends.regex.tree import ranges
from maskwright.frontends.regex.unicode import Ranges
from maskwright.grammar.nodes import Node, Rule
from maskwright.grammar.terms import LAST_CODE_POINT, Term
from maskwright.work import Work

Pending = frozenset[int]

_FAILED, _MET = 0, 1  # two duties that stand for the decided states of every condition
DEAD: Pending = frozenset([_FAILED])
FREE: Pending = frozenset()

_ONE_CHARACTER = Machine([[1], [1]], [True, True], [[(0, LAST_CODE_POINT)]], [])


@dataclass(slots=True, eq=False)
class Guard(Rule):
    """Matches no text, and holds where `condition` accepts all that follows or, if `behind`, all before it backwards.

    One with a `swap` replaces each node that starts before the next character. The core knows neither kind."""

    condition: Machine = field(default_factory=lambda: _ONE_CHARACTER)
    behind: bool = False
    swap: Callable[[Node], Node] | None = None
    """Gives back a node that is to stay, and its own results."""
    where: Expression | None = field(default=None, repr=False)
    """None for the front end's own guards, which a token that is given by its id always meets."""


class Duties:
    """The duties of some guards, over one alphabet: `classes` are the sets of characters that none tells apart."""

    def __init__(self, guards: list[Guard], work: Work) -> None:
        self.work = work
        columns = self._partition([guard.condition for guard in guards])
        self.moves = [[_FAILED] * len(columns), [_MET] * len(columns)]
        self.accepting = [False, True]
        self.guard_of: dict[int, Guard] = {}
        self.start: dict[Node, int] = {}
        for index, guard in enumerate(guards):
            self._add(guard, [column[index] for column in columns])
        self._steps: dict[Pending, list[Pending]] = {}
        self._verdicts: dict[tuple[int, int], set[tuple[bool, bool]]] = {}
        self._shares: dict[Term, dict[int, Ranges]] = {}

    def _partition(self, conditions: list[Machine]) -> list[tuple[int, ...]]:
        """Returns, for each of our symbols, the symbol that each condition has for it."""
        changes: dict[int, list[tuple[int, int]]] = {}
        for index, condition in enumerate(conditions):
            for symbol, spans in enumerate(condition.classes):
                for first, _ in spans:
                    changes.setdefault(first, []).append((index, symbol))
        self.work.spend(len(changes) * (4 + len(conditions)) // 32)
        self.starts = sorted(changes)
        self.ends = [*(start - 1 for start in self.starts[1:]), LAST_CODE_POINT]
        columns: dict[tuple[int, ...], int] = {}
        column = [0] * len(conditions)
        self.symbols = []
        for start in self.starts:
            for index, symbol in changes[start]:
                column[index] = symbol
            self.symbols.append(columns.setdefault(tuple(column), len(columns)))
        self.classes: list[Ranges] = [[] for _ in columns]
        for start, end, symbol in zip(self.starts, self.ends, self.symbols, strict=True):
            self.classes[symbol].append((start, end))
        return list(columns)

    def _add(self, guard: Guard, symbols: list[int]) -> None:
        machine = guard.condition
        self.work.spend(len(machine.moves) * (4 + len(symbols)) // 16)
        duties = list(range(len(self.moves), len(self.moves) + len(machine.moves)))
        self.guard_of |= dict.fromkeys(duties, guard)
        for decided, accepting in ((_FAILED, False), (_MET, True)):
            for state in machine.traps(accepting):
                duties[state] = decided
        self.moves += [[duties[row[symbol]] for symbol in symbols] for row in machine.moves]
        self.accepting += machine.accepting
        self.start[guard] = duties[0]

    def guards(self, pending: Pending) -> list[Guard]:
        return [self.guard_of[duty] for duty in sorted(pending)]

    def may_end(self, pending: Pending) -> bool:
        return all(self.accepting[duty] for duty in pending)

    def steps(self, pending: Pending) -> list[Pending]:
        """What is pending after each symbol."""
        if pending not in self._steps:
            self.work.spend(1 + len(self.classes) * (1 + len(pending)) // 4)
            rows = [self.moves[duty] for duty in (_MET, *pending)]
            self._steps[pending] = list(map(_undecided, zip(*rows, strict=True)))
        return self._steps[pending]

    def spell(self, pending: Pending, points: Iterable[int]) -> Pending:
        for point in points:
            if pending in (FREE, DEAD):
                break
            self.work.spend()
            pending = self.steps(pending)[self.symbols[bisect_right(self.starts, point) - 1]]
        return pending

    def shares(self, characters: Term) -> dict[int, Ranges]:
        """The characters of a class, by symbol."""
        if characters not in self._shares:
            shares: dict[int, Ranges] = {}
            for first, last in ranges(characters):
                for index in range(bisect_right(self.starts, first) - 1, bisect_right(self.starts, last)):
                    span = max(first, self.starts[index]), min(last, self.ends[index])
                    shares.setdefault(self.symbols[index], []).append(span)
            self.work.spend(1 + sum(map(len, shares.values())) // 8)
            self._shares[characters] = shares
        return self._shares[characters]

    def past(self, guard: Node, pending: Pending) -> Pending:
        """What is pending after one of our guards. Duties that others imply are left out, so that few sets arise."""
        new = self.start[guard]
        if new in (_FAILED, _MET) or self.guard_of[new].swap is not None:
            return _undecided([new, *pending])
        kept, is_implied = [], False
        for duty in pending:
            verdicts = self._together(duty, new)
            if (True, True) not in verdicts:
                return DEAD
            if self.guard_of[duty].swap is not None or (False, True) in verdicts:
                kept.append(duty)
                is_implied |= (True, False) not in verdicts
        return frozenset(kept if is_implied else [*kept, new])

    def _together(self, one: int, other: int) -> set[tuple[bool, bool]]:
        """The pairs of verdicts that two duties can give on one text."""
        if (one, other) not in self._verdicts:
            pairs, seen = [(one, other)], {(one, other)}
            for first, second in pairs:
                self.work.spend(1 + len(self.classes) // 16)
                found = set(zip(self.moves[first], self.moves[second], strict=True)) - seen
                pairs += found
                seen |= found
            self._verdicts[one, other] = {(self.accepting[first], self.accepting[second]) for first, second in pairs}
        return self._verdicts[one, other]


def _undecided(duties: Iterable[int]) -> Pending:
    pending = frozenset(duties)
    return DEAD if _FAILED in pending else pending - {_MET}
