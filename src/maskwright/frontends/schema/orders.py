"""One order of keys for all the object shapes that could write the same value.

Such shapes declare one another's keys, in one order. Free keys follow, each greater than the one before.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

from maskwright.frontends.schema import objects
from maskwright.frontends.schema.examples import short_strings
from maskwright.frontends.schema.formulas import Formulas
from maskwright.frontends.schema.policies import Policies
from maskwright.frontends.schema.rosters import FreeKeys, Roster
from maskwright.frontends.schema.shapes import NONE, ObjectShape, Shapes
from maskwright.frontends.schema.tags import rivals
from maskwright.grammar import terms
from maskwright.work import Work

_MOST_PAIRS = 2048
_FEW_KEYS = 256
_SHORTEST_KEYS = 64


def families(shapes: Sequence[ObjectShape], formulas: Formulas) -> list[list[ObjectShape]]:
    """The shapes, in sets of which no two share a value. Past some number of comparisons they are one set."""
    if len(shapes) < 2:
        return [list(shapes)] if shapes else []
    leaders = list(range(len(shapes)))
    pairs = 0
    for index, others in enumerate(rivals([Shapes(objects=(shape,)) for shape in shapes], formulas)):
        for other in others:
            if other > index or leaders[other] == leaders[index]:
                continue
            if (pairs := pairs + 1) > _MOST_PAIRS:
                return [list(shapes)]
            formulas.work.spend(1 + len(shapes) // 64)
            if not objects.are_disjoint(shapes[other], shapes[index], formulas):
                joined, kept = leaders[index], leaders[other]
                leaders = [kept if leader == joined else leader for leader in leaders]
    found: dict[int, list[ObjectShape]] = {}
    for leader, shape in zip(leaders, shapes, strict=True):
        found.setdefault(leader, []).append(shape)
    return list(found.values())


def ordered_rosters(family: Sequence[ObjectShape], policies: Policies) -> list[list[Roster]]:
    """Those of each shape. All have one order of declared keys, and free keys that can ascend without a dead end."""
    work = policies.formulas.work
    listed = [list(shape.listed) for shape in family]
    named = [key for shape in family for key in _named_keys(shape, policies.formulas)]
    keys = _merged(listed, work) | dict.fromkeys(named)
    rosters = _rosters(family, list(keys), policies)
    chosen = {key for roster in chain(*rosters) for key in _chosen_keys(roster, work)}
    # A roster may itself declare the few keys that a witness can have.
    while more := (chosen | _keys_in_use(chain(*rosters))).difference(keys):
        keys |= dict.fromkeys(sorted(more))
        rosters = _rosters(family, list(keys), policies)
    return [[narrowed for roster in own if (narrowed := _narrowed(roster))] for own in rosters]


def _named_keys(shape: ObjectShape, formulas: Formulas) -> list[str]:
    """Those that it declares and allows, and those that a witness may not be, which would else be free keys too."""
    declared = [key for key, value in shape.properties.items() if value is not NONE]
    others = [keys.banned for witness in shape.witnesses for keys in formulas.shapes(witness.keys).strings]
    return declared + sorted(frozenset().union(*others).difference(shape.properties))


def _merged(orders: Iterable[list[str]], work: Work) -> dict[str, None]:
    """An order that keeps the first of these, and each later one as far as those before it allow."""
    merged: dict[str, None] = {}
    for order in orders:
        work.spend(1 + (len(merged) + len(order)) // 16)
        ahead_of: dict[str, list[str]] = {}
        new: list[str] = []
        for key in order:
            if key in merged:
                ahead_of[key], new = new, []
            else:
                new.append(key)
        placed = [key for known in merged for key in (*ahead_of.get(known, ()), known)]
        merged = dict.fromkeys(placed + new)
    return merged


def _rosters(family: Sequence[ObjectShape], keys: list[str], policies: Policies) -> list[list[Roster]]:
    rosters, formulas = [], policies.formulas
    for shape in family:
        formulas.work.spend(len(keys) * (1 + len(shape.rules)) // 8)
        properties = {key: objects.value_of(shape, key, formulas) for key in keys}
        rosters.append(policies.rosters(replace(shape, properties={**properties, **shape.properties}), order=keys))
    return rosters


def _keys_in_use(rosters: Iterable[Roster]) -> set[str]:
    members = chain.from_iterable(zip(roster.keys, roster.values, strict=True) for roster in rosters)
    return {key for key, value in members if value is not NONE}


def _may_need_free_keys(roster: Roster) -> bool:
    """Several, if the optional keys are left out."""
    return roster.least > len(roster.required) + 1


def _chosen_keys(roster: Roster, work: Work) -> list[str]:
    """Short keys to declare. A reply that has written the greatest free key can write no other, so an object can count
    on only one."""
    witnesses = [extra for extra in roster.extras if extra.required]
    counts = [] if _has_room_for(witnesses, roster) else [(extra, len(witnesses) + 1) for extra in witnesses]
    if _may_need_free_keys(roster):
        lacking = roster.least - 1 - len(_keys_in_use([roster]))
        for extra in roster.extras:
            if extra.capacity <= _FEW_KEYS:
                counts.append((extra, _FEW_KEYS))
            elif lacking > 0 and not extra.required:
                counts.append((extra, max(lacking, _SHORTEST_KEYS)))
    if not counts:
        return []
    declared = terms.union(*map(terms.text, roster.keys))
    return [key for extra, count in counts for key in short_strings(terms.meet([extra.key], [declared]), count, work)]


def _has_room_for(witnesses: list[FreeKeys], roster: Roster) -> bool:
    return len(witnesses) == 1 and not _may_need_free_keys(roster)


def _narrowed(roster: Roster) -> Roster | None:
    """A free key that must come could be shut out by a greater one, so it is the only one."""
    witnesses = [extra for extra in roster.extras if extra.required]
    if not witnesses:
        return roster
    return replace(roster, extras=witnesses) if _has_room_for(witnesses, roster) else None
