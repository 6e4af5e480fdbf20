"""The JSON spelling of strings, numbers, booleans and null."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, lru_cache
from json.encoder import encode_basestring

from maskwright.frontends.regex.literals import letters_of
from maskwright.frontends.regex.tree import ranges
from maskwright.frontends.schema.numerals import canonical_term, numeral_term, spellings
from maskwright.frontends.schema.punctuation import QUOTE
from maskwright.frontends.schema.shapes import FALSE, NULL, TRUE, Shapes
from maskwright.frontends.schema.strings import ANY_STRING, StringShape
from maskwright.grammar import terms
from maskwright.grammar.nodes import Node, Sequence, Terminal, Words
from maskwright.grammar.terms import Kind, Term, concat, one_of, repeat, text, union
from maskwright.work import Work

LITERALS = {NULL: "null", TRUE: "true", FALSE: "false"}

JSON_ESCAPES = {code: encode_basestring(chr(code))[1:-1] for code in (*range(0x20), 0x22, 0x5C)}

_UNESCAPED_RANGES = ((0x20, 0x21), (0x23, 0x5B), (0x5D, terms.LAST_CODE_POINT))
_UNESCAPED = terms.chars(_UNESCAPED_RANGES)
_HEX = one_of("0123456789abcdefABCDEF")


def _any_escape() -> Term:
    d, two = one_of("dD"), repeat(_HEX, 2, 2)
    single = concat(union(concat(one_of("0123456789abcefABCEF"), _HEX), concat(d, one_of("01234567"))), two)
    pair = concat(d, one_of("89abAB"), two, text("\\u"), d, one_of("cdefCDEF"), two)
    return union(one_of('"\\/bfnrt'), concat(text("u"), union(single, pair)))


_ANY_STRING_NODE = Terminal(concat(text('"'), repeat(union(_UNESCAPED, concat(text("\\"), _any_escape()))), text('"')))


def quoted(whole: Term) -> Term:
    """The term's strings as `json.dumps` writes them. It is for where an escaped terminal cannot hold the quotes."""
    return concat(text('"'), with_escapes(whole, JSON_ESCAPES), text('"'))


def with_escapes(whole: Term, escapes: Mapping[int, str]) -> Term:
    """The term's texts, with these code points respelled. No spelling may be the start of another."""
    plain = ranges(terms.chars([(code, code) for code in escapes], negated=True))

    @cache
    def escaped(term: Term) -> Term:
        parts, numbers = list(map(escaped, term.parts)), term.numbers
        if term.kind is Kind.TEXT:
            return text(letters_of(term).translate(escapes))
        if term.kind is Kind.CHARS:
            spans = ranges(term)
            codes = [code for code in escapes if any(first <= code <= last for first, last in spans)]
            kept = [(max(a, c), min(b, d)) for a, b in spans for c, d in plain]
            return union(terms.chars(kept), *(text(escapes[code]) for code in codes))
        if term.kind is Kind.DECIMAL:
            return term
        if term.kind in (Kind.CONCAT, Kind.UNION):
            return concat(*parts) if term.kind is Kind.CONCAT else union(*parts)
        least, most = numbers[-2], None if numbers[-1] == terms.UNBOUNDED else numbers[-1]
        if term.kind is Kind.REPEAT:
            return repeat(parts[0], least, most)
        return terms.meet([*parts[: numbers[0]], repeat(escaped(terms.ANY_CHAR), least, most)], parts[numbers[0] :])

    return escaped(whole)


def is_writable(value: str) -> bool:
    return value.isascii() or not terms.has_surrogate(value)


def listed_strings(shape: StringShape, work: Work) -> list[str]:
    values = shape.values or ()
    if shape.required or shape.excluded:
        values = shape.select(values, work, surely=True)
    return [encode_basestring(value) for value in values if is_writable(value)]


def scalar_nodes(shapes: Shapes, work: Work, *, canonical: bool = False) -> list[Node]:
    """If `canonical`, each value has one spelling, whatever shape it is in."""
    nodes: list[Node] = [_literal_node(shapes.literals)] if shapes.literals else []
    words: list[str] = []
    for string in shapes.strings:
        if string is ANY_STRING and not canonical:
            nodes.append(_ANY_STRING_NODE)
        elif string.values is None:
            nodes.append(_string_node(string))
        else:
            words += listed_strings(string, work)
    numerals = []
    for number in shapes.numbers:
        if number.values is None:
            numerals.append(canonical_term(number, work) if canonical else numeral_term(number, work))
        elif canonical:
            words += [spellings(value, integer=True)[0] for value in number.values]
        else:
            words += [word for value in number.values for word in spellings(value, integer=number.integer)]
    if numerals:
        nodes.append(_terminal(union(*numerals)))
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
