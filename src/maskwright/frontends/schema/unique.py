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
from maskwright.frontends.schema.numerals import canonical_term, spellings
from maskwright.frontends.schema.places import Place
from maskwright.frontends.schema.policies import Policies
from maskwright.frontends.schema.punctuation import QUOTE, Punctuation
from maskwright.frontends.schema.rosters import capacity
from maskwright.frontends.schema.scalars import LITERALS, is_writable, listed_strings, quoted
from maskwright.frontends.schema.shapes import ArrayShape, Contains, ObjectShape, Shapes
from maskwright.frontends.schema.values import exact
from maskwright.grammar.nodes import NO_TEXT, Choice, Extra, Members, Node, Terminal
from maskwright.grammar.terms import NOTHING, Term, union
from maskwright.work import Work


class _Items(NamedTuple):
    listed: list[str]
    """As written."""
    integers: Term
    strings: Term
    """Decoded."""


def listed_items(shape: ArrayShape, marks: Punctuation, policies: Policies, *, with_constants: bool) -> Node | None:
    """One item or more, or None if they are not such items. A constant array or object keeps its own order of keys."""
    formulas, shapes = policies.formulas, policies.shapes(shape.rest)
    allows_constants = with_constants and not shape.contains
    is_tuple = any(item is not shape.rest for item in shape.prefix)
    if is_tuple or not _can_list(shapes, allows_constants):
        return None
    matches = [policies.shapes(formulas.both(shape.rest, wanted.items)) for wanted in shape.contains]
    if not all(map(_needs_one_of_a_list, shape.contains, matches)):
        return None
    items = _items(shapes, formulas.work)
    needs = [_items(matching, formulas.work).listed for matching in matches]
    keys = list(dict.fromkeys(items.listed + [key for need in needs for key in need]))
    members = _members(items._replace(listed=keys), marks, formulas)
    members.least, members.most = max(shape.least, 1), shape.most

    ways = []
    indexes = {key: index for index, key in enumerate(keys)} if needs else {}
    for needed in product(*needs):
        formulas.work.spend(1 + len(keys) // 4)
        ways.append(replace(members, required={indexes[key] for key in needed}))
    return Choice(ways)


def _can_list(shapes: Shapes, allows_constants: bool) -> bool:
    are_constants = all(allows_constants and container.constant for container in _containers(shapes))
    return are_constants and all(number.values is not None or number.is_whole() for number in shapes.numbers)


def _needs_one_of_a_list(wanted: Contains, matches: Shapes) -> bool:
    needs_one_anywhere = wanted.start == 0 and wanted.least == 1 and wanted.most is None
    lists = [number.values for number in matches.numbers] + [string.values for string in matches.strings]
    return needs_one_anywhere and None not in lists


def _containers(shapes: Shapes) -> list[ArrayShape | ObjectShape]:
    return [*shapes.arrays, *shapes.objects]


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


def _items(shapes: Shapes, work: Work) -> _Items:
    listed = [word for bit, word in LITERALS.items() if shapes.literals & bit]
    listed += _constants(shapes)
    integers, strings = [], []
    for number in shapes.numbers:
        if number.values is None:
            integers.append(canonical_term(number, work))
        else:
            listed += [spellings(value, integer=True)[0] for value in number.values]
    for string in shapes.strings:
        if string.values is None:
            strings.append(string.term(surely=True))
        else:
            listed += listed_strings(string, work)
    return _Items(listed, union(*integers), union(*strings))


def _constants(shapes: Shapes) -> list[str]:
    """The arrays and objects, as written. Of those that differ only in the order of their keys, one is kept."""
    by_value = {}
    for constant in filter(None, [container.constant for container in _containers(shapes)]):
        value, place = constant.value, constant.place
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
