"""Turns an object shape into lists of keys and values that map one to one onto `Members`, in any notation."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from maskwright.frontends.schema import objects
from maskwright.frontends.schema.clauses import untangled
from maskwright.frontends.schema.formulas import Formulas, strings_of
from maskwright.frontends.schema.regions import is_plainly_endless, regions
from maskwright.frontends.schema.shapes import ANY, NONE, Demand, Formula, ObjectShape, Property
from maskwright.frontends.schema.strings import ANY_STRING, StringShape
from maskwright.grammar import language, terms
from maskwright.grammar.nodes import PLENTY
from maskwright.grammar.terms import Term

_MOST_SPELLED_KEYS = 256
_NEVER_USED_UP = 1_000_000
"""Keys. An object that wrote so many before the one that a negation needs would meet a dead end."""


@dataclass(slots=True)
class FreeKeys:
    """Undeclared keys that have the same values."""

    key: Term
    value: Formula
    capacity: int
    required: bool = False


_ANY_FREE_KEYS = FreeKeys(terms.ANY_TEXT, ANY, PLENTY)


@dataclass(slots=True)
class Roster:
    """The keys of one alternative of an object, with their values."""

    keys: list[str]
    values: list[Formula]
    required: list[int]
    extras: list[FreeKeys]
    least: int
    most: int | None
    clauses: list[tuple[list[int], list[list[Demand]]]]
    """The keys and the cases of each `Clause`."""


def string_term(formula: Formula, formulas: Formulas) -> Term:
    """The strings that are surely in a formula."""
    parts: list[Term] = []
    for shape in formulas.shapes(formula).strings:
        if shape.values is not None:
            parts += map(terms.text, shape.select(shape.values, formulas.work, surely=True))
        else:
            parts.append(terms.ANY_TEXT if shape is ANY_STRING else shape.term(surely=True))
    return terms.union(*parts)


def capacity(term: Term, taken: list[str], formulas: Formulas) -> int:
    """How many texts of the term are not taken."""
    if term is terms.NOTHING:
        return 0
    number = PLENTY if term is terms.ANY_TEXT else language.count(term, PLENTY, formulas.work)
    return number if number == PLENTY else number - sum(language.contains(term, key, formulas.work) for key in taken)


def rosters(
    shape: ObjectShape, formulas: Formulas, *, close: bool, keep_clauses: bool, order: Collection[str]
) -> list[Roster]:
    """The declared keys of `order` come first."""
    if not shape.witnesses and not shape.clauses:
        return [_roster(shape, (), formulas, close, order)]
    return [_roster(way, free, formulas, close, order) for way, free in _ways(shape, formulas, keep_clauses)]


def _ways(shape: ObjectShape, formulas: Formulas, keep_clauses: bool) -> list[tuple[ObjectShape, list[Property]]]:
    """Alternatives with their witnesses placed and their clauses apart, each with the free keys that it must have."""
    ways: list[tuple[ObjectShape, list[Property]]] = [(shape, [])]
    for witness in shape.witnesses:
        ways = [way for partial, free in ways for way in _placements(witness, partial, free, formulas)]
        formulas.work.spend(len(ways) * (1 + len(shape.properties) // 8))
    if shape.clauses:
        keep = keep_clauses and shape.least <= 1 and shape.most is None
        ways = [(way, free) for partial, free in ways for way in untangled(partial, formulas, keep_clauses=keep)]
    return ways


def _placements(
    witness: Property, shape: ObjectShape, free: list[Property], formulas: Formulas
) -> Iterator[tuple[ObjectShape, list[Property]]]:
    """A witness is a declared key, a free key of its own, or the free key of an earlier witness."""

    def declared(
        keys: list[str], values: Formula, others: list[Property]
    ) -> Iterator[tuple[ObjectShape, list[Property]]]:
        for key in keys:
            value = formulas.both(objects.value_of(shape, key, formulas), values)
            if not formulas.is_empty(value):
                yield objects.with_key(shape, key, value, required=True), others

    yield from declared(
        [key for key in shape.properties if formulas.admits_key(witness.keys, key)], witness.values, free
    )
    undeclared = formulas.both(witness.keys, strings_of(StringShape(banned=frozenset(shape.properties))))
    choices = [(region, free) for region in regions(shape.rules, undeclared, formulas)]
    for index, earlier in enumerate(free):
        choices.append(
            (Property(formulas.both(earlier.keys, undeclared), earlier.values), free[:index] + free[index + 1 :])
        )
    for (keys, allowed), others in choices:
        values = formulas.both(allowed, witness.values)
        if formulas.is_empty(values):
            continue
        term = string_term(keys, formulas)
        if capacity(term, [], formulas) >= _NEVER_USED_UP:
            yield shape, [*others, Property(keys, values)]
        elif (spelled := language.texts(term, _MOST_SPELLED_KEYS, formulas.work)) is not None:
            yield from declared(spelled, values, others)
        else:
            reason = f"a negation needs one of {_MOST_SPELLED_KEYS} to {_NEVER_USED_UP} keys, which is not supported"
            formulas.unsupported(keys.place, reason, "not")
            yield shape, free


def _roster(
    shape: ObjectShape, witnesses: Sequence[Property], formulas: Formulas, close: bool, order: Collection[str]
) -> Roster:
    keys, values = [*shape.properties], [*shape.properties.values()]
    if keys[: len(order)] != [*order]:
        properties = {**dict.fromkeys(order, NONE), **shape.properties}
        keys, values = [*properties], [*properties.values()]
    if close and shape.least <= len(shape.listed):
        shape = _closed(shape, keys, values, formulas)
    extras = _free_keys(shape.rules, keys, formulas) if shape.rules else [_ANY_FREE_KEYS]
    for witness in witnesses:
        extras.append(FreeKeys(string_term(witness.keys, formulas), witness.values, PLENTY, required=True))
    required = []
    if shape.required:
        for index, key in enumerate(keys):
            if key in shape.required:
                required.append(index)
    roster = Roster(keys, values, required, extras, shape.least, shape.most, [])
    if shape.clauses:
        _add_clauses(roster, shape)
    return roster


def _closed(shape: ObjectShape, keys: list[str], values: list[Formula], formulas: Formulas) -> ObjectShape:
    """Leaves only the keys that the schema names, or that one of its rules gives values to. It changes `values`."""
    unnamed = formulas.neither(rule.keys for rule in shape.rules if rule.values is not NONE)
    for index, key in enumerate(keys):
        if key not in shape.listed and key not in shape.required and formulas.admits_key(unnamed, key):
            values[index] = NONE
    return replace(shape, rules=(*shape.rules, Property(unnamed, NONE)))


def _free_keys(rules: tuple[Property, ...], declared: list[str], formulas: Formulas) -> list[FreeKeys]:
    if len(rules) == 1 and rules[0].keys is ANY:
        return [] if rules[0].values is NONE else [FreeKeys(terms.ANY_TEXT, rules[0].values, PLENTY)]
    extras = []
    for region in regions(rules, ANY, formulas):
        term = string_term(region.keys, formulas)
        number = PLENTY if is_plainly_endless(region, formulas) else capacity(term, declared, formulas)
        extras.append(FreeKeys(term, region.values, number))
    return extras


def _add_clauses(roster: Roster, shape: ObjectShape) -> None:
    """A key of a clause is required only by its cases."""
    places = {key: index for index, key in enumerate(roster.keys)}
    for clause in shape.clauses:
        own = {key: Demand(roster.values[places[key]], key in shape.required) for case in clause for key in case}
        roster.clauses.append(([places[key] for key in own], [list({**own, **case}.values()) for case in clause]))
        roster.required = [index for index in roster.required if roster.keys[index] not in own]
