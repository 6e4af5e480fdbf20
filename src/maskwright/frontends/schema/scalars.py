"""The JSON spelling of strings, numbers, booleans and null."""

from __future__ import annotations

from functools import cache, lru_cache
from json.encoder import encode_basestring

from maskwright.frontends.schema.numerals import numeral_term, spellings
from maskwright.frontends.schema.punctuation import QUOTE
from maskwright.frontends.schema.shapes import FALSE, NULL, TRUE, Shapes
from maskwright.frontends.schema.strings import ANY_STRING, StringShape
from maskwright.grammar import terms
from maskwright.grammar.nodes import Node, Sequence, Terminal, Words
from maskwright.grammar.terms import Term, concat, one_of, repeat, text, union
from maskwright.limits import Limits

LITERALS = {NULL: "null", TRUE: "true", FALSE: "false"}

_UNESCAPED = terms.chars([(0, 0x1F), (0x22, 0x22), (0x5C, 0x5C)], negated=True)
_HEX = one_of("0123456789abcdefABCDEF")


def _string(escape: Term) -> Term:
    return concat(text('"'), repeat(union(_UNESCAPED, concat(text("\\"), escape))), text('"'))


def _any_escape() -> Term:
    d, two = one_of("dD"), repeat(_HEX, 2, 2)
    single = concat(union(concat(one_of("0123456789abcefABCEF"), _HEX), concat(d, one_of("01234567"))), two)
    pair = concat(d, one_of("89abAB"), two, text("\\u"), d, one_of("cdefCDEF"), two)
    return union(one_of('"\\/bfnrt'), concat(text("u"), union(single, pair)))


ANY_SPELLING = _string(_any_escape())
ONE_SPELLING = _string(union(*(text(encode_basestring(chr(code))[2:-1]) for code in (*range(0x20), 0x22, 0x5C))))
"""Any string, as `json.dumps` writes it."""

_ANY_STRING_NODE = Terminal(ANY_SPELLING)


def is_writable(value: str) -> bool:
    """No reply can hold a lone surrogate."""
    return value.isascii() or not any("\ud800" <= character <= "\udfff" for character in value)


def listed_strings(shape: StringShape, limits: Limits) -> list[str]:
    values = shape.values or ()
    if shape.required or shape.excluded:
        values = shape.select(values, limits, surely=True)
    return [encode_basestring(value) for value in values if is_writable(value)]


def scalar_nodes(shapes: Shapes, limits: Limits) -> list[Node]:
    nodes: list[Node] = [_literal_node(shapes.literals)] if shapes.literals else []
    words: list[str] = []
    for string in shapes.strings:
        if string is ANY_STRING:
            nodes.append(_ANY_STRING_NODE)
        elif string.values is None:
            nodes.append(_string_node(string))
        else:
            words += listed_strings(string, limits)
    ranges = []
    for number in shapes.numbers:
        if number.values is None:
            ranges.append(numeral_term(number))
        else:
            words += [word for value in number.values for word in spellings(value, integer=number.integer)]
    if ranges:
        nodes.append(_terminal(union(*ranges)))
    return [*nodes, Words(words)] if words else nodes


@cache
def _literal_node(literals: int) -> Node:
    return Terminal(union(*(text(word) for bit, word in LITERALS.items() if literals & bit)))


@lru_cache(maxsize=1024)
def _terminal(term: Term) -> Node:
    return Terminal(term)


@lru_cache(maxsize=1024)
def _string_node(shape: StringShape) -> Node:
    return Sequence((QUOTE, Terminal(shape.term(surely=True), escaped=True), QUOTE))
