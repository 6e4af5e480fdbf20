"""Bytes: as the text that they encode in UTF-8, in hexadecimal, or in Base64."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any

from pydantic.types import Base64Encoder, Base64UrlEncoder

from maskwright.frontends.schema.python_types.context import LENGTHS, Context, Core, Json, fixed, string
from maskwright.frontends.schema.python_types.strings import of_form
from maskwright.grammar import terms
from maskwright.grammar.terms import EMPTY, NOTHING, Term, chars, concat, meet, one_of, repeat, text, union

_STANDARD, _URL_SAFE = (ascii_uppercase + ascii_lowercase + digits + last for last in ("+/", "-_"))
_ALPHABETS = {Base64Encoder: _STANDARD, Base64UrlEncoder: _URL_SAFE}

_LAST_OF_WIDTH = {1: 0x7F, 2: 0x7FF, 3: 0xFFFF, 4: terms.LAST_CODE_POINT}
_COUNTED = 64
"""Up to this many bytes, the length of a text is exact."""

_BYTE, _ASCII, _TAIL = range(0x100), range(0x80), range(0x80, 0xC0)
_UTF8: dict[str, list[tuple[Sequence[int], str]]] = {
    "start": [
        (_ASCII, "start"),
        (range(0xC2, 0xE0), "one more"),
        ([0xE0], "E0"),
        ([*range(0xE1, 0xED), 0xEE, 0xEF], "two more"),
        ([0xED], "ED"),
        ([0xF0], "F0"),
        (range(0xF1, 0xF4), "three more"),
        ([0xF4], "F4"),
    ],
    "one more": [(_TAIL, "start")],
    "two more": [(_TAIL, "one more")],
    "three more": [(_TAIL, "two more")],
    "E0": [(range(0xA0, 0xC0), "one more")],
    "ED": [(range(0x80, 0xA0), "one more")],
    "F0": [(range(0x90, 0xC0), "two more")],
    "F4": [(range(0x80, 0x90), "two more")],
}
"""For each state of a decoder, the bytes that lead to another."""


def octets(schema: Core, context: Context) -> Json:
    least, most = context.lengths(schema)
    encoding = context.config.get("val_json_bytes")
    if encoding == "base64":
        return string(_base64(_URL_SAFE, _BYTE, least, most))
    if encoding == "hex":
        return string(repeat(fixed("[0-9a-f]{2}" if context.canonical else "[0-9a-fA-F]{2}"), least, most))
    return string(_utf8(least, most))


def _utf8(least: int, most: int | None) -> Term:
    """Texts of so many bytes. In a long one every character counts as the widest, or for `least` as one byte."""
    if most is not None and most <= _COUNTED:
        return _counted(least, most)
    lengths = [_counted(least, None) if least <= _COUNTED else repeat(terms.ANY_CHAR, least)]
    if most is not None:
        lengths.append(union(*(repeat(chars([(0, last)]), 0, most // width) for width, last in _LAST_OF_WIDTH.items())))
    return meet(each for each in lengths if each is not terms.ANY_TEXT)


@lru_cache(maxsize=1024)
def _counted(least: int, most: int | None) -> Term:
    if not least and most is None:
        return terms.ANY_TEXT
    ways = [] if least else [EMPTY]
    for width, last in _LAST_OF_WIDTH.items():
        if most is None or width <= most:
            character = chars([(_LAST_OF_WIDTH.get(width - 1, -1) + 1, last)])
            ways.append(concat(character, _counted(max(least - width, 0), most and most - width)))
    return union(*ways)


def encoded(decode: Any, inner: Core, context: Context) -> Json:
    """`Base64Bytes`, `Base64Str` and their kin. Constraints from outside hold for what is decoded."""
    alphabet = _ALPHABETS.get(decode.__self__.encoder)
    least, most = context.lengths({})
    context = replace(context.enforcing(LENGTHS), constraints=())
    while inner["type"] == "function-after":  # Some releases decode a string in two steps.
        inner = inner["schema"]
    is_decoded_twice = inner["type"] == "bytes" and context.config.get("val_json_bytes", "utf8") != "utf8"
    if alphabet is None or is_decoded_twice:
        context.needs_python(decode.__self__.encoder.decode)
        return context.read(inner, context)
    if decode.__name__ == "decode":
        texts = _base64(alphabet, _BYTE, least, most)
    else:
        texts = _base64(alphabet, _ASCII, least, most) if least or most is not None else _base64_of_text(alphabet)
    return of_form(texts, inner, replace(context, canonical=True))


def _base64(alphabet: str, each: Sequence[int], least: int, most: int | None) -> Term:
    """So many bytes out of `each`."""
    ways = []
    for left in range(3):
        first, last = max(-((left - least) // 3), 0), None if most is None else (most - left) // 3
        ways.append(concat(repeat(_group(alphabet, [each] * 3), first, last), _group(alphabet, [each] * left)))
    return union(*ways)


def _group(alphabet: str, choices: Sequence[Sequence[int]]) -> Term:
    """Up to three bytes, each out of its own choices, with their padding."""

    def rest(index: int, carried: int) -> Term:
        """`carried` are the low bits of the byte before, which the next letter starts with."""
        shift = 2 * index + 2
        if index == 3:
            return text(alphabet[carried])
        if index == len(choices):
            return text(alphabet[carried << (8 - shift)] + "=" * (3 - index))
        by_low_bits = defaultdict(set)
        for byte in choices[index]:
            by_low_bits[byte & (1 << shift) - 1].add(alphabet[carried << (8 - shift) | byte >> shift])
        alike = defaultdict(list)
        for low, letters in by_low_bits.items():
            alike["".join(sorted(letters))].append(low)
        return union(*(concat(one_of(letters), following(index + 1, tuple(lows))) for letters, lows in alike.items()))

    @cache
    def following(index: int, lows: tuple[int, ...]) -> Term:
        if index == 3:
            return one_of("".join(alphabet[low] for low in lows))
        return union(*(rest(index, low) for low in lows))

    return rest(0, 0) if choices else EMPTY


def _walks(state: str, length: int) -> Iterator[tuple[list[Sequence[int]], str]]:
    if not length:
        yield [], state
        return
    for choices, following in _UTF8[state]:
        for later, end in _walks(following, length - 1):
            yield [choices, *later], end


@cache
def _base64_of_text(alphabet: str) -> Term:
    """The groups are the edges between the decoder's states, which are then taken out one by one."""
    edges: dict[tuple[str, str], Term] = defaultdict(lambda: NOTHING)
    for state in _UTF8:
        for length in range(4):
            for choices, end in _walks(state, length):
                if length == 3 or end == "start":
                    edge = state, end if length == 3 else "end"
                    edges[edge] = union(edges[edge], _group(alphabet, choices))
    states = list(_UTF8)
    while len(states) > 1:
        gone = states.pop()
        loop = repeat(edges[gone, gone])
        for source in states:
            for target in (*states, "end"):
                detour = concat(edges[source, gone], loop, edges[gone, target])
                edges[source, target] = union(edges[source, target], detour)
    return concat(repeat(edges["start", "start"]), edges["start", "end"])
