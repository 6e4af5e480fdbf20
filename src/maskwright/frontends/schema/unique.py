"""`uniqueItems`, as members whose keys are the items. Each value has one spelling, so distinct texts are distinct."""

from __future__ import annotations

import json
from itertools import product
from json.encoder import encode_basestring
from typing import Any, NamedTuple

from maskwright.frontends.schema.numerals import numeral_term, spellings
from maskwright.frontends.schema.places import Place, Unsupported
from maskwright.frontends.schema.plans import capacity
from maskwright.frontends.schema.policies import Policies
from maskwright.frontends.schema.punctuation import QUOTE, Punctuation
from maskwright.frontends.schema.scalars import LITERALS, is_writable, listed_strings, quoted
from maskwright.frontends.schema.shapes import ArrayShape, Formula, ObjectShape
from maskwright.frontends.schema.values import exact
from maskwright.grammar.nodes import NO_TEXT, Choice, Extra, Members, Node, Terminal
from maskwright.grammar.terms import NOTHING, Term, union


class _Items(NamedTuple):
    listed: list[str]
    """As written."""
    integers: Term
    strings: Term
    """Decoded."""


def unique_items(shape: ArrayShape, marks: Punctuation, policies: Policies) -> Node:
    """One item or more."""
    formulas = policies.formulas
    if any(item is not shape.rest for item in shape.prefix):
        raise Unsupported("uniqueItems beside a tuple is not supported")
    listed, integers, strings = _items(shape.rest, policies)
    if shape.contains and formulas.shapes(shape.rest).types() & {"array", "object"}:
        raise Unsupported("uniqueItems over objects or arrays beside contains is not supported")
    needs = [_items(formulas.both(shape.rest, wanted.items), policies) for wanted in shape.contains]
    if any(wanted[1:4] != (0, 1, None) for wanted in shape.contains) or any(
        need.integers is not NOTHING or need.strings is not NOTHING for need in needs
    ):
        raise Unsupported("uniqueItems beside contains, or a negated items, is supported only for listed values")
    keys = list(dict.fromkeys(listed + [key for need in needs for key in need.listed]))

    extras = [Extra(Terminal(integers), NO_TEXT, capacity(integers, keys, formulas))]
    taken = [json.loads(key) for key in keys if key[0] == '"'] if strings is not NOTHING else []
    infix: Node
    written, first, separator, infix = keys, marks.first_item, marks.next_item, NO_TEXT
    if integers is NOTHING and all(key[0] == '"' for key in keys):
        # With the quotes outside, the items are the very terminals that keys and plain strings use.
        written, first, separator, infix = [key[1:-1] for key in keys], marks.first_key, marks.next_key, QUOTE
        extras = [Extra(Terminal(strings, escaped=True), NO_TEXT, capacity(strings, taken, formulas))]
    elif strings is not NOTHING:
        extras.append(Extra(Terminal(quoted(strings)), NO_TEXT, capacity(strings, taken, formulas)))

    ways, values, least = [], [NO_TEXT] * len(keys), max(shape.least, 1)
    places = {key: index for index, key in enumerate(keys)} if needs else {}
    for needed in product(*(need.listed for need in needs)):
        formulas.work.spend(1 + len(keys) // 4)
        required = {places[key] for key in needed}
        ways.append(Members(written, values, required, first, separator, infix, extras, False, least, shape.most))
    return Choice(ways)


def _items(formula: Formula, policies: Policies) -> _Items:
    shapes = policies.shapes(formula)
    listed = [word for bit, word in LITERALS.items() if shapes.literals & bit]
    containers: list[ArrayShape | ObjectShape] = [*shapes.arrays, *shapes.objects]
    constants = {}
    for container in containers:
        if container.constant is None or policies.narrows_strings:
            raise Unsupported("uniqueItems over objects or arrays is supported only for a plain enum of them")
        value, place = container.constant.value, container.constant.place
        constants[_spelling(value, place, sort=True)] = _spelling(value, place, sort=False)
    listed += filter(is_writable, constants.values())
    integers = []
    for number in shapes.numbers:
        if number.values is not None:
            listed += [spellings(value, integer=True)[0] for value in number.values]
        elif number.step and number.step.denominator == 1:
            integers.append(numeral_term(number._replace(integer=True)))
        else:
            raise Unsupported("uniqueItems over numbers that need not be whole is not supported")
    for string in shapes.strings:
        listed += listed_strings(string, policies.formulas.work)
    strings = [string.term(surely=True) for string in shapes.strings if string.values is None]
    return _Items(listed, union(*integers), union(*strings))


def _spelling(value: Any, place: Place, *, sort: bool) -> str:
    if isinstance(value, dict):
        keys = sorted(value) if sort else value
        return (
            "{"
            + ", ".join(f"{encode_basestring(key)}: {_spelling(value[key], place, sort=sort)}" for key in keys)
            + "}"
        )
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(_spelling(item, place, sort=sort) for item in value) + "]"
    if isinstance(value, str):
        return encode_basestring(value)
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    return spellings(exact(value, place), integer=True)[0]
