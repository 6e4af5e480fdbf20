"""`uniqueItems` over strings, integers and constants, as members whose keys are the items.

Each value has one spelling, so distinct texts are distinct values.
"""

from __future__ import annotations

import json
from dataclasses import replace
from itertools import product
from json.encoder import encode_basestring
from typing import Any, NamedTuple

from maskwright.frontends.schema.formulas import Formulas
from maskwright.frontends.schema.numbers import NumberShape
from maskwright.frontends.schema.numerals import numeral_term, spellings
from maskwright.frontends.schema.places import Place, Unsupported
from maskwright.frontends.schema.plans import capacity
from maskwright.frontends.schema.policies import Policies
from maskwright.frontends.schema.punctuation import QUOTE, Punctuation
from maskwright.frontends.schema.scalars import LITERALS, is_writable, listed_strings, quoted
from maskwright.frontends.schema.shapes import ArrayShape, Contains, Formula, ObjectShape, Shapes
from maskwright.frontends.schema.values import exact
from maskwright.grammar.nodes import NO_TEXT, Choice, Extra, Members, Node, Terminal
from maskwright.grammar.terms import NOTHING, Term, union
from maskwright.work import Work

_ONLY_LISTED = "uniqueItems beside contains, or a negated items, is supported only for listed values"


class _Items(NamedTuple):
    listed: list[str]
    """As written."""
    integers: Term
    strings: Term
    """Decoded."""


def unique_items(shape: ArrayShape, marks: Punctuation, policies: Policies) -> Node:
    """One item or more."""
    if any(item is not shape.rest for item in shape.prefix):
        raise Unsupported("uniqueItems beside a tuple is not supported")
    formulas = policies.formulas
    items = _items(shape.rest, policies)
    needs = [_matches(wanted, shape.rest, policies) for wanted in shape.contains]
    keys = list(dict.fromkeys(items.listed + [key for need in needs for key in need]))
    members = _members(items._replace(listed=keys), marks, formulas)
    members.least, members.most = max(shape.least, 1), shape.most

    ways = []
    indexes = {key: index for index, key in enumerate(keys)} if needs else {}
    for needed in product(*needs):
        formulas.work.spend(1 + len(keys) // 4)
        ways.append(replace(members, required={indexes[key] for key in needed}))
    return Choice(ways)


def _matches(wanted: Contains, item: Formula, policies: Policies) -> list[str]:
    """The items of which a `contains` needs one, as written."""
    shapes = policies.shapes(item)
    if shapes.arrays or shapes.objects:
        raise Unsupported("uniqueItems over objects or arrays beside contains is not supported")
    matches = _items(policies.formulas.both(item, wanted.items), policies)
    needs_one_anywhere = wanted.start == 0 and wanted.least == 1 and wanted.most is None
    are_listed = matches.integers is NOTHING and matches.strings is NOTHING
    if not needs_one_anywhere or not are_listed:
        raise Unsupported(_ONLY_LISTED)
    return matches.listed


def _members(items: _Items, marks: Punctuation, formulas: Formulas) -> Members:
    """Listed items are the declared keys, and the others are free keys. No key has a value."""
    listed, integers, strings = items
    values = [NO_TEXT] * len(listed)
    quoted_keys = [key for key in listed if key.startswith('"')]
    decoded = [] if strings is NOTHING else list(map(json.loads, quoted_keys))
    strings_left = capacity(strings, decoded, formulas)

    are_all_strings = integers is NOTHING and len(quoted_keys) == len(listed)
    if are_all_strings:  # With the quotes outside, the items are the very terminals that keys and plain strings use.
        keys = [key[1:-1] for key in listed]
        free = Extra(Terminal(strings, escaped=True), NO_TEXT, strings_left)
        return Members(keys, values, (), marks.first_key, marks.next_key, QUOTE, [free])

    extras = [Extra(Terminal(integers), NO_TEXT, capacity(integers, listed, formulas))]
    if strings is not NOTHING:
        extras.append(Extra(Terminal(quoted(strings)), NO_TEXT, strings_left))
    return Members(listed, values, (), marks.first_item, marks.next_item, NO_TEXT, extras)


def _items(formula: Formula, policies: Policies) -> _Items:
    shapes = policies.shapes(formula)
    listed = [word for bit, word in LITERALS.items() if shapes.literals & bit]
    listed += _constants(shapes, policies)
    integers, strings = [], []
    for number in shapes.numbers:
        if number.values is None:
            integers.append(_integers(number, policies.formulas.work))
        else:
            listed += [spellings(value, integer=True)[0] for value in number.values]
    for string in shapes.strings:
        if string.values is None:
            strings.append(string.term(surely=True))
        else:
            listed += listed_strings(string, policies.formulas.work)
    return _Items(listed, union(*integers), union(*strings))


def _integers(shape: NumberShape, work: Work) -> Term:
    if not shape.step or shape.step.denominator != 1:
        raise Unsupported("uniqueItems over numbers that need not be whole is not supported")
    return numeral_term(shape._replace(integer=True), work)


def _constants(shapes: Shapes, policies: Policies) -> list[str]:
    """The arrays and objects, as written. Of those that differ only in the order of their keys, one is kept."""
    containers: list[ArrayShape | ObjectShape] = [*shapes.arrays, *shapes.objects]
    by_value = {}
    for container in containers:
        if container.constant is None or policies.narrows_strings:
            raise Unsupported("uniqueItems over objects or arrays is supported only for a plain enum of them")
        value, place = container.constant.value, container.constant.place
        by_value[_spelling(value, place, sort=True)] = _spelling(value, place, sort=False)
    return list(filter(is_writable, by_value.values()))


def _spelling(value: Any, place: Place, *, sort: bool) -> str:
    if isinstance(value, dict):
        keys = sorted(value) if sort else value
        members = [f"{encode_basestring(key)}: {_spelling(value[key], place, sort=sort)}" for key in keys]
        return "{" + ", ".join(members) + "}"
    if isinstance(value, (list, tuple)):
        items = [_spelling(item, place, sort=sort) for item in value]
        return "[" + ", ".join(items) + "]"
    if value is None or isinstance(value, (str, bool)):
        return json.dumps(value, ensure_ascii=False)
    return spellings(exact(value, place), integer=True)[0]
