"""Untangles an object shape's clauses into alternatives in which no two clauses share a key.

The core follows such clauses side by side. Clauses that do share a key are split on it, as a SAT solver would: once
with a demand on that key, and once with its opposite.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from maskwright.frontends.schema.formulas import Formulas
from maskwright.frontends.schema.shapes import ANY, NONE, Case, Clause, Demand, ObjectShape
from maskwright.grammar.nodes import MOST_CASES


class _Way(NamedTuple):
    """Demands on every key in question, and clauses over separate keys, whose cases already include those demands."""

    demands: Case
    clauses: tuple[Clause, ...] = ()


def untangled(shape: ObjectShape, formulas: Formulas, *, keep_clauses: bool) -> list[ObjectShape]:
    """Without `keep_clauses`, every clause is multiplied out."""
    keys = dict.fromkeys([key for clause in shape.clauses for case in clause for key in case])
    start = {key: Demand(shape.properties[key], key in shape.required) for key in keys}
    ways, shapes = _Solver(formulas).solve(start, list(shape.clauses)), []
    for demands, clauses in ways:
        formulas.work.spend(1 + len(shape.properties) // 8)
        required = shape.required.union(key for key, demand in demands.items() if demand.required)
        if shape.most is not None and len(required) > shape.most:
            continue
        spelled = next((clause for clause in clauses if not keep_clauses or len(clause) > MOST_CASES), None)
        if spelled:
            others = tuple([clause for clause in clauses if clause is not spelled])
            formulas.work.spend(len(spelled) * (1 + len(demands) // 8))
            ways += [_Way({**demands, **case}, others) for case in spelled]
        else:
            properties = {**shape.properties, **{key: demand.values for key, demand in demands.items()}}
            shapes.append(replace(shape, properties=properties, required=required, clauses=clauses))
    return shapes


class _Solver:
    def __init__(self, formulas: Formulas) -> None:
        self._formulas = formulas

    def solve(self, demands: Case, clauses: list[Clause]) -> list[_Way]:
        simplified = self._simplify(dict(demands), clauses)
        if simplified is None:
            return []
        ways = [_Way(simplified.demands)]
        for linked in _linked(simplified.clauses):
            options = [_Way({}, (linked[0],))] if len(linked) == 1 else self._split(simplified.demands, linked)
            self._formulas.work.spend(len(ways) * len(options) * (1 + len(demands) // 16))
            ways = [_Way({**way.demands, **it.demands}, way.clauses + it.clauses) for way in ways for it in options]
        return ways

    def _split(self, demands: Case, clauses: list[Clause]) -> list[_Way]:
        uses = Counter(key for clause in clauses for key in _keys(clause))
        own = {key: demands[key] for key in uses}
        [(key, _)] = uses.most_common(1)
        if own[key].required:
            values = next(case[key].values for clause in clauses for case in clause if key in case)
            halves = Demand(values, True), Demand(self._formulas.without(own[key].values, values), True)
        else:
            halves = Demand(own[key].values, True), Demand(NONE, False)
        options = []
        for half in halves:
            if not half.required or not self._formulas.is_empty(half.values):
                options += self.solve({**own, key: half}, clauses)
        if len(options) < 2 or any(len(option.clauses) > 1 for option in options):
            return options
        cases = [{**it.demands, **case} for it in options for case in (it.clauses[0] if it.clauses else [{}])]
        return [_Way({}, (tuple(cases),))]

    def _simplify(self, demands: dict[str, Demand], clauses: list[Clause]) -> _Way | None:
        """Drops the cases that cannot hold and the clauses that must. A clause's last case becomes a demand."""
        settled = False
        while not settled:
            settled, left = True, []
            for clause in clauses:
                cases = [narrowed for case in clause if (narrowed := self._narrow(demands, case)) is not None]
                if not cases:
                    return None
                if len(cases) == 1:
                    settled = settled and not cases[0]
                    demands.update(cases[0])
                elif all(cases):
                    left.append(tuple(cases))
            clauses = left
        return _Way(demands, tuple(clauses))

    def _narrow(self, demands: Case, case: Case) -> Case | None:
        """What holds in a case for the keys on which it adds something, or None if it cannot hold."""
        formulas, narrowed = self._formulas, {}
        formulas.work.spend(len(case))
        for key, (values, required) in case.items():
            known = demands[key]
            if values is ANY or formulas.is_empty(formulas.without(known.values, values)):
                values = known.values
            elif formulas.is_empty(values := formulas.both(known.values, values)):
                values = NONE
            demand = Demand(values, required or known.required)
            if demand.required and formulas.is_empty(values):
                return None
            if demand != known:
                narrowed[key] = demand
        return narrowed


def _keys(clause: Clause) -> dict[str, None]:
    return dict.fromkeys([key for case in clause for key in case])


def _linked(clauses: tuple[Clause, ...]) -> list[list[Clause]]:
    """The clauses, in sets that have no key in common."""
    by_key: dict[str, list[int]] = {}
    for index, clause in enumerate(clauses):
        for key in _keys(clause):
            by_key.setdefault(key, []).append(index)
    sets, seen = [], set()
    for first in range(len(clauses)):
        if first not in seen:
            seen.add(first)
            members = [first]
            for index in members:
                for key in _keys(clauses[index]):
                    found = [other for other in by_key.pop(key, ()) if other not in seen]
                    seen.update(found)
                    members += found
            sets.append([clauses[index] for index in members])
    return sets
