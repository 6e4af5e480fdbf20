"""Sorts the texts of a term by the duties that are pending after them."""

from __future__ import annotations

from dataclasses import replace

from maskwright.frontends.lark.edges import DEEPEST_WALK
from maskwright.frontends.lark.guards import DEAD, FREE, Duties, Pending
from maskwright.frontends.regex.automaton import explore
from maskwright.frontends.regex.conditions import lettered_meet
from maskwright.frontends.regex.elimination import Machine, eliminate
from maskwright.frontends.regex.literals import SPELLINGS
from maskwright.frontends.regex.mirror import mirrored_term
from maskwright.frontends.regex.tree import bounds
from maskwright.grammar.language import is_empty
from maskwright.grammar.terms import EMPTY, NOTHING, Kind, Term, chars, concat, repeat, union

Sorted = dict[Pending, Term]  # The texts under `DEAD` are not worked out.

_FEW_RANGES = 32


class Sorter:
    """With `backward`, texts are read from their end."""

    def __init__(self, duties: Duties, backward: bool) -> None:
        self.duties, self.backward, self.work = duties, backward, duties.work
        self.known: dict[tuple[Term, Pending], Sorted] = {}
        self.large_shares: dict[tuple[Term, int], Term] = {}
        self.machines: dict[Pending, tuple[list[Pending], Machine]] = {}

    def sort(self, term: Term, pending: Pending) -> Sorted:
        if pending in (FREE, DEAD) or term is EMPTY:
            return {pending: term}
        if (term, pending) not in self.known:
            self.work.spend(1 + len(term.parts) // 4)
            found = self._sort(term, pending)
            self.known[term, pending] = dict.fromkeys(found, term) if len(found) == 1 else found
        return self.known[term, pending]

    def _sort(self, term: Term, pending: Pending) -> Sorted:
        if term.kind is Kind.CHARS:
            return self._characters(term, pending)
        if term.kind in SPELLINGS:
            return {self.duties.spell(pending, reversed(term.numbers) if self.backward else term.numbers): term}
        if term.depth > DEEPEST_WALK:
            return self._by_meeting(term, pending)
        if term.kind is Kind.UNION:
            return _merged([self.sort(part, pending) for part in term.parts])
        if term.kind is Kind.CONCAT:
            return self._row(term.parts[::-1] if self.backward else term.parts, pending)
        return self._repeat(term, pending) if term.kind is Kind.REPEAT else self._by_meeting(term, pending)

    def _characters(self, term: Term, pending: Pending) -> Sorted:
        steps, shares = self.duties.steps(pending), self.duties.shares(term)
        groups: dict[Pending, list[int]] = {}
        for symbol in shares:
            groups.setdefault(steps[symbol], []).append(symbol)
        found = dict.fromkeys(groups, NOTHING)
        for after, symbols in groups.items():
            if len(groups) > 1 and after != DEAD:
                large = [self._large_share(term, symbol) for symbol in symbols if len(shares[symbol]) > _FEW_RANGES]
                spans = [span for symbol in symbols if len(shares[symbol]) <= _FEW_RANGES for span in shares[symbol]]
                self.work.spend(len(spans) // 8)
                found[after] = union(chars(spans), *large)
        return found

    def _large_share(self, term: Term, symbol: int) -> Term:
        """Such as the letters of `\\w` that no condition names. All the classes that hold them share one term."""
        if (term, symbol) not in self.large_shares:
            self.large_shares[term, symbol] = chars(self.duties.shares(term)[symbol])
        return self.large_shares[term, symbol]

    def _row(self, parts: tuple[Term, ...], pending: Pending) -> Sorted:
        found = {pending: EMPTY}
        for index, part in enumerate(parts):
            if found.keys() <= {FREE, DEAD}:  # The rest is taken as it is.
                return self._joined(found, self._concat(*parts[index:]))
            found = self._joined(found, part)
        return found

    def _joined(self, heads: Sorted, part: Term) -> Sorted:
        ways = []
        for between, head in heads.items():
            tails = self.sort(part, between)
            self.work.spend(len(tails))
            ways.append({after: self._concat(head, tail) for after, tail in tails.items()})
        return _merged(ways)

    def _concat(self, *parts: Term) -> Term:
        return concat(*reversed(parts)) if self.backward else concat(*parts)

    def _repeat(self, term: Term, pending: Pending) -> Sorted:
        item, (_, least, most) = term.parts[0], bounds(term)
        firsts = self.sort(item, pending)
        none = {} if least else {pending: EMPTY}
        if most == 1:
            return _merged([none, firsts])
        if firsts.keys() <= {pending, DEAD}:
            staying = repeat(firsts.get(pending, NOTHING), least, most)
            return firsts if staying is NOTHING else firsts | {pending: staying}
        _, machine = self._machine(pending)
        if item.nullable or any(0 in row for row in machine.moves):
            return self._by_meeting(term, pending)
        # What is pending never comes back, so only a few rounds are taken out of the repeat.
        return _merged([none, self._joined(firsts, repeat(item, max(least - 1, 0), most and most - 1))])

    def _by_meeting(self, term: Term, pending: Pending) -> Sorted:
        reached, machine = self._machine(pending)
        found = {}
        for after in reached:
            paths = eliminate(replace(machine, accepting=[each == after for each in reached]), self.work)
            part = lettered_meet([term, mirrored_term(paths, self.work) if self.backward else paths], [], self.work)
            if not is_empty(part, self.work):
                found[after] = part
        return found

    def _machine(self, pending: Pending) -> tuple[list[Pending], Machine]:
        """All that can become of what is pending, and the automaton with those states."""
        if pending not in self.machines:
            reached, moves = explore(pending, self.duties.steps, self.work)
            self.machines[pending] = reached, Machine(moves, [], self.duties.classes, [])
        return self.machines[pending]


def _merged(ways: list[Sorted]) -> Sorted:
    groups: dict[Pending, list[Term]] = {}
    for way in ways:
        for after, term in way.items():
            groups.setdefault(after, []).append(term)
    return {after: union(*group) for after, group in groups.items()}
