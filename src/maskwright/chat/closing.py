"""Keeps a grammar from spelling, over several terminals, the marker that closes the raw string which holds it.

The parser ends the string at that marker. Masks that were still inside it would check nothing of what follows.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from maskwright.errors import GrammarError
from maskwright.frontends.lark.edges import DEEPEST_WALK, Edges
from maskwright.frontends.lark.graph import reached
from maskwright.frontends.lark.guards import DEAD, Duties, Guard, Pending
from maskwright.frontends.lark.resolution import without_guards
from maskwright.frontends.lark.sorting import Sorted, Sorter
from maskwright.frontends.regex.automaton import MAX_STATES, determinise
from maskwright.frontends.regex.elimination import eliminate
from maskwright.grammar import terms
from maskwright.grammar.language import is_empty
from maskwright.grammar.nodes import Choice, Node, Repeat, Rule, Sequence, Terminal, Words, parts_of
from maskwright.grammar.terms import ANY_TEXT, Kind, Term
from maskwright.work import Work

_BARE_JSON = frozenset("[]:, \t\r\n0123456789+-.eE" + "true" + "false" + "null")
_DEEPEST_LOOK = 16


def guard_against(marker: str, after: Term, work: Work) -> Guard:
    """Holds unless the text that follows it has the marker at its start or after a character of the class `after`.

    That text is followed by the marker itself, which must not complete an earlier one either."""
    before = terms.optional(terms.concat(ANY_TEXT, after))
    starts = [marker[:size] for size in range(1, len(marker)) if (marker[:size] + marker).startswith(marker)]
    spelled = terms.union(terms.concat(terms.text(marker), ANY_TEXT), *map(terms.text, starts))
    return Guard(condition=determinise(terms.concat(before, spelled), work, MAX_STATES).complement())


def guarded(root: Node, guard: Guard, marker: str, work: Work) -> Node:
    """The texts that meet the guard, of a root whose terminals do not hold the marker.

    Only rules that could break the guard are copied, and most grammars have none."""
    terminals = {node.term for node in reached([root], work) if isinstance(node, Terminal)}
    return without_guards(Rule(Sequence([guard, root])), work, partial(_RoughSorter, marker, terminals))


class _RoughSorter(Sorter):
    """This guard is never settled, so it reaches every terminal in each of its states. Asking the core which of those
    sorts are empty would pass a compile's limits. Some empty ones are kept instead, which the core prunes."""

    def __init__(self, marker: str, terminals: set[Term], duties: Duties, backward: bool) -> None:
        super().__init__(duties, backward)
        self._terminals, self._rests = terminals, [marker[size:] for size in range(1, len(marker))]
        self._paths: dict[tuple[Pending, Pending], Term] = {}

    def _sort(self, term: Term, pending: Pending) -> Sorted:
        found = super()._sort(term, pending)
        if DEAD in found and term in self._terminals and not self._completes_marker(term, pending):
            return {after: part for after, part in found.items() if after != DEAD}
        return found

    def _completes_marker(self, term: Term, pending: Pending) -> bool:
        rests = [rest for rest in self._rests if self.duties.spell(pending, map(ord, rest)) == DEAD]
        starts = terms.concat(terms.union(*map(terms.text, rests)), ANY_TEXT)
        return not is_empty(terms.meet([term, starts]), self.work)

    def _by_meeting(self, term: Term, pending: Pending) -> Sorted:
        states, _ = self._machine(pending)
        if term.kind is Kind.REPEAT and term.depth <= DEEPEST_WALK:
            states = [*self.sort(term.parts[0], pending)]
            for state in states:
                states += [after for after in self.sort(term.parts[0], state) if after not in states]
            states += [pending] if term.nullable and pending not in states else []
        elif term.kind is Kind.MEET and term.depth <= DEEPEST_WALK:
            required = [self.sort(part, pending) for part in term.parts[: term.numbers[0]]]
            states = [state for state in states if all(state in sorts for sorts in required)]
        return {after: terms.meet([term, self._path(pending, after)]) for after in states}

    def _path(self, pending: Pending, after: Pending) -> Term:
        if (pending, after) not in self._paths:
            states, machine = self._machine(pending)
            accepting = [state == after for state in states]
            self._paths[pending, after] = eliminate(replace(machine, accepting=accepting), self.work)
        return self._paths[pending, after]


def check_apart_from_json(marker: str) -> None:
    """A guard does not see into a JSON object or string, so there the marker must be possible only in one string."""
    if set(marker) <= _BARE_JSON or not set(marker).isdisjoint('{}"'):
        raise GrammarError(f"this model ends a tool's input with {marker!r}, which JSON can spell; leave out the %json")


def last_characters(root: Node, work: Work) -> Term:
    """A class that holds the last character of every text of the root."""
    empties: dict[Node, bool] = {}

    def may_be_empty(node: Node, depth: int = 0) -> bool:
        if node not in empties:
            work.spend()
            empties[node] = True  # A guess that can only widen the class.
            verdicts = (may_be_empty(part, depth + 1) for part in parts_of(node))
            if isinstance(node, Terminal | Words):
                empties[node] = node.term.nullable if isinstance(node, Terminal) else "" in node.texts
            elif depth < _DEEPEST_LOOK and not (isinstance(node, Repeat) and not node.least):
                empties[node] = any(verdicts) if isinstance(node, Choice) else all(verdicts)
        return empties[node]

    def last_parts(node: Node) -> list[Node]:
        parts = []
        for part in reversed(parts_of(node)):
            parts.append(part)
            if isinstance(node, Sequence) and not may_be_empty(part):
                break
        return parts

    edges, classes = Edges(work), []
    for node in reached([root], work, last_parts):
        if isinstance(node, Terminal):
            classes.append(edges.of(node.term, -1))
        elif isinstance(node, Words):
            classes.append(terms.one_of("".join(text[-1:] for text in node.texts)))
    return edges.merged(classes)
