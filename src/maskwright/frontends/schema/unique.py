"""`uniqueItems`, as members whose keys are the items. Each value has one spelling, so distinct texts are distinct."""

from __future__ import annotations

from json.encoder import encode_basestring
from typing import Any

from maskwright.frontends.schema.formulas import Formulas
from maskwright.frontends.schema.numerals import numeral_term, spellings
from maskwright.frontends.schema.places import Place, Unsupported
from maskwright.frontends.schema.plans import capacity
from maskwright.frontends.schema.punctuation import QUOTE, Punctuation
from maskwright.frontends.schema.scalars import LITERALS, ONE_SPELLING, is_writable, listed_strings
from maskwright.frontends.schema.shapes import ArrayShape, ObjectShape
from maskwright.frontends.schema.strings import ANY_STRING
from maskwright.frontends.schema.values import exact
from maskwright.grammar import terms
from maskwright.grammar.nodes import NO_TEXT, PLENTY, Extra, Members, Terminal


def unique_items(shape: ArrayShape, least: int, marks: Punctuation, formulas: Formulas) -> Members:
    if shape.contains or any(item is not shape.rest for item in shape.prefix):
        raise Unsupported("uniqueItems beside contains or a tuple is not supported")
    items = formulas.shapes(shape.rest)
    keys = [word for bit, word in LITERALS.items() if items.literals & bit]
    containers: list[ArrayShape | ObjectShape] = [*items.arrays, *items.objects]
    constants = {}
    for container in containers:
        if container.constant is None:
            raise Unsupported("uniqueItems over objects or arrays is supported only where they are listed in an enum")
        value, place = container.constant.value, container.constant.place
        constants[_spelling(value, place, sort=True)] = _spelling(value, place, sort=False)
    keys += filter(is_writable, constants.values())
    integers = []
    for number in items.numbers:
        if number.values is not None:
            keys += [spellings(value, integer=True)[0] for value in number.values]
        elif number.step and number.step.denominator == 1:
            integers.append(numeral_term(number._replace(integer=True)))
        else:
            raise Unsupported("uniqueItems over numbers that need not be whole is not supported")
    only_strings = not keys and not integers
    for string in items.strings:
        keys += listed_strings(string, formulas.limits)
    keys = list(dict.fromkeys(keys))
    free = [string for string in items.strings if string.values is None]

    extras = []
    if integers:
        term = terms.union(*integers)
        extras.append(Extra(Terminal(term), NO_TEXT, capacity(term, keys, formulas)))
    if only_strings:
        if free:
            term = terms.union(*(string.term(surely=True) for string in free))
            taken = [value for string in items.strings for value in string.values or ()]
            listed = [value for value in dict.fromkeys(taken) if encode_basestring(value) in keys]
            extras.append(Extra(Terminal(term, escaped=True), NO_TEXT, capacity(term, listed, formulas)))
        keys, first, separator, infix = [key[1:-1] for key in keys], marks.first_key, marks.next_key, QUOTE
        return Members(keys, [NO_TEXT] * len(keys), (), first, separator, infix, extras, False, least, shape.most)
    if ANY_STRING in free:
        extras.append(Extra(Terminal(ONE_SPELLING), NO_TEXT, PLENTY))
    elif free:
        raise Unsupported("uniqueItems over constrained strings beside values of other types is not supported")
    values = [NO_TEXT] * len(keys)
    return Members(keys, values, (), marks.first_item, marks.next_item, NO_TEXT, extras, False, least, shape.most)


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
