"""Divides an object's undeclared keys into regions, in each of which the same values are allowed.

Rules that can hold together multiply the regions. Three things keep them few: a rule that adds nothing to a part's
values does not divide it, parts with the same values are one region, and a part that allows no value is dropped.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from maskwright.frontends.schema import strings
from maskwright.frontends.schema.examples import short_strings
from maskwright.frontends.schema.formulas import Formulas
from maskwright.frontends.schema.shapes import ANY, NONE, Formula, Property, Shapes
from maskwright.frontends.schema.strings import StringShape
from maskwright.grammar import language, terms
from maskwright.grammar.terms import Term
from maskwright.work import Work, remembered

_Keys = tuple[StringShape, ...]
_FEW_PATTERNS = 3


class _Sides(NamedTuple):
    """A part of the keys, by the rules that it lies inside and those that it lies outside, as bits."""

    inside: int = 0
    outside: int = 0


class _Region(NamedTuple):
    values: Formula
    parts: dict[_Sides, _Keys]


def regions(rules: Sequence[Property], keys: Formula, formulas: Formulas) -> list[Property]:
    """Divides `keys` by the values that the rules allow them. Keys that are allowed no value may be left out."""
    division = _Division(rules, formulas.shapes(keys).strings, formulas)
    for index in range(len(rules)):
        division.divide(index)
    place = next((it.place for it in (keys, *(rule.keys for rule in rules)) if it.place != "#"), "#")
    found = []
    for values, parts in division.regions.values():
        shapes = tuple([shape for part in parts.values() for shape in part])
        found.append(Property(Formula(place, Shapes(strings=shapes)), values))
    return found


class _Division:
    def __init__(self, rules: Sequence[Property], keys: _Keys, formulas: Formulas) -> None:
        self._rules, self._keys, self._formulas = rules, keys, formulas
        self.regions: dict[Hashable, _Region] = {ANY: _Region(ANY, {_Sides(): keys})}
        """By what their values are."""

    def divide(self, index: int) -> None:
        moved = []
        for name, region in list(self.regions.items()):
            self._formulas.work.spend(len(region.parts))
            values = self._formulas.both(region.values, self._rules[index].values)
            if values is region.values:
                continue
            inside = {sides: self._side(keys, index, inside=True) for sides, keys in region.parts.items()}
            if not any(inside.values()):  # Values are read only once some key can have them.
                continue
            new_name = self._name(values)
            if new_name != name:
                moved += [(new_name, values, part) for part in self._take(region, inside, index)]
            if not region.parts:
                del self.regions[name]
        for name, values, (sides, keys) in moved:
            if name is not NONE:
                self._add(self.regions.setdefault(name, _Region(values, {})), sides, keys)

    def _take(self, region: _Region, inside: dict[_Sides, _Keys], index: int) -> list[tuple[_Sides, _Keys]]:
        """Removes from a region the keys of one rule, and returns them."""
        taken, bit = [], 1 << index
        for sides, keys in inside.items():
            if not keys:
                continue
            whole = region.parts.pop(sides)
            if outside := self._side(whole, index, inside=False):
                region.parts[sides._replace(outside=sides.outside | bit)] = outside
                taken.append((sides._replace(inside=sides.inside | bit), keys))
            else:
                taken.append((sides, whole))
        return taken

    def _add(self, region: _Region, sides: _Sides, keys: _Keys) -> None:
        """Two parts that differ only in the side of one rule become one."""
        merged = sides
        while twin := self._twin(region, merged):
            del region.parts[twin]
            merged = _Sides(merged.inside & twin.inside, merged.outside & twin.outside)
        region.parts[merged] = keys if merged == sides else self._keys_of(merged)

    def _twin(self, region: _Region, sides: _Sides) -> _Sides | None:
        if not region.parts:
            return None
        decided = sides.inside | sides.outside
        self._formulas.work.spend(1 + decided.bit_length() // 8)
        bits = [1 << index for index in range(decided.bit_length()) if decided >> index & 1]
        twins = (_Sides(sides.inside ^ bit, sides.outside ^ bit) for bit in bits)
        return next((twin for twin in twins if twin in region.parts), None)

    def _keys_of(self, sides: _Sides) -> _Keys:
        keys = self._keys
        for index in range(len(self._rules)):
            if (sides.inside | sides.outside) >> index & 1:
                keys = self._side(keys, index, inside=bool(sides.inside >> index & 1))
        return keys

    def _side(self, keys: _Keys, index: int, *, inside: bool) -> _Keys:
        formulas, rule = self._formulas, self._rules[index]
        others = formulas.shapes(rule.keys if inside else formulas.negation(rule.keys)).strings
        formulas.work.spend(len(keys) * len(others))
        shared = (strings.intersect(shape, other, formulas.work) for shape in keys for other in others)
        return tuple([shape for shape in dict.fromkeys(shared) if shape and _has_a_key(shape, formulas.work)])

    def _name(self, values: Formula) -> Hashable:
        """Equal only for formulas with the same values, and `NONE` for some of those with none."""
        if self._formulas.is_empty(values):
            return NONE
        shapes = self._formulas.peek(values)
        if shapes is None:
            return values
        parts = shapes.numbers, shapes.strings, shapes.arrays, shapes.objects
        return shapes.literals, shapes.relaxed, *map(frozenset, parts)


def _has_a_key(shape: StringShape, work: Work) -> bool:
    """Patterns that can all match one key multiply the states of a search, so a key that joins one match of each is
    tried first."""
    if len(shape.required) >= _FEW_PATTERNS:
        work.spend(len(shape.required) + len(shape.excluded))
        matches = sorted([_match(condition.outer, work) for condition in shape.required])
        if shape.select((" ".join([text for _, text in matches]),), work):
            return True
    work.spend(4 ** min(len(shape.required), 12) // 4)
    return not shape.is_empty(work)


def is_plainly_endless(region: Property, formulas: Formulas) -> bool:
    """Whether a region has keys to which blanks can be added for ever. Counting the keys of many patterns is slow."""
    for shape in formulas.shapes(region.keys).strings:
        conditions = shape.required + shape.excluded
        is_bounded = shape.values is not None or shape.most is not None
        if is_bounded or len(conditions) < _FEW_PATTERNS:
            continue
        if all(it.inner is it.outer and _ignores_a_last_blank(it.inner, formulas.work) for it in conditions):
            return True
    return False


@remembered(1024)
def _ignores_a_last_blank(pattern: Term, work: Work) -> bool:
    blank = terms.text(" ")
    matches, others = terms.concat(pattern, blank), terms.concat(terms.complement(pattern), blank)
    lost, gained = terms.meet([matches], [pattern]), terms.meet([others, pattern])
    return language.is_empty(lost, work) and language.is_empty(gained, work)


@remembered(1024)
def _match(pattern: Term, work: Work) -> tuple[int, str]:
    """A short text of a pattern, after a rank: -1 if nothing may come before it, and 1 if nothing may follow."""
    text = "".join(short_strings(pattern, 1, work))
    may_follow, may_lead = (language.contains(pattern, longer, work) for longer in (f" {text}", f"{text} "))
    return may_follow - may_lead, text
