"""Unicode classes and case folding. Each table is built on first use, by asking the library that defines it."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from enum import IntEnum, auto
from functools import cache, lru_cache

import numpy as np

from maskwright.grammar.terms import LAST_CODE_POINT

Ranges = list[tuple[int, int]]

# Past these stretches, all of a plane but its last two code points is alike: unassigned, or for private use.
_LETTERS_END, _TAGS, _TAGS_END = 0x40000, 0xE0000, 0xE1000
_CASED_END = _DIGITS_END = 0x20000
_ASCII = "".join(map(chr, range(128)))
_CASES_OF_ASCII = "\u0130\u0131\u017f\u212a"  # all letters outside ASCII that are a case of one inside it


class Casing(IntEnum):
    """Which letters are cases of one another."""

    ASCII = auto()
    PYTHON = auto()  # as `re.IGNORECASE` has it
    SIMPLE = auto()  # Unicode's simple folding, which keeps the Turkish İ and ı apart from i


def _spans(ends: str) -> Ranges:
    return list(zip(map(ord, ends[::2]), map(ord, ends[1::2]), strict=True))


def _singles(characters: str) -> Ranges:
    return [(point, point) for point in map(ord, characters)]


POSIX_CLASSES = {
    "alnum": _spans("09AZaz"),
    "alpha": _spans("AZaz"),
    "ascii": _spans("\0\x7f"),
    "blank": _spans("\t\t  "),
    "cntrl": _spans("\0\x1f\x7f\x7f"),
    "digit": _spans("09"),
    "graph": _spans("!~"),
    "lower": _spans("az"),
    "print": _spans(" ~"),
    "punct": _spans("!/:@[`{~"),
    "space": _spans("\t\r  "),
    "upper": _spans("AZ"),
    "word": _spans("09AZ__az"),
    "xdigit": _spans("09AFaf"),
}
_WIDE_SPACES = _spans("\u2000\u200a") + _singles("\xa0\u1680\u2028\u2029\u202f\u205f\u3000")
_ECMA_SPACES = POSIX_CLASSES["space"] + _WIDE_SPACES + _singles("\ufeff")
_UNICODE_SPACES = POSIX_CLASSES["space"] + _WIDE_SPACES + _singles("\x85")


def ascii_class(letter: str) -> Ranges:
    """`\\d`, `\\s` or `\\w` within ASCII."""
    return POSIX_CLASSES[{"d": "digit", "s": "space", "w": "word"}[letter]]


def ecma_class(letter: str) -> Ranges:
    return _ECMA_SPACES if letter == "s" else ascii_class(letter)


def rust_class(letter: str) -> Ranges:
    """`\\d`, `\\s` or `\\w`, as Unicode's standard for regular expressions defines it."""
    members = _UNICODE_SPACES if letter == "s" else property_class("Nd" if letter == "d" else "Word")
    assert members
    return members


@cache
def code_points(begin: int, end: int, step: int = 1) -> str:
    points = np.arange(begin, end, step, dtype="<u4")
    return str(points.view(f"<U{len(points)}").item())


@cache
def python_class(letter: str) -> Ranges:
    """`\\d`, `\\s` or `\\w`, as this interpreter's `re` reads it."""
    if letter == "d":  # Digits come in runs from zero to nine, so every tenth code point is enough to ask about.
        zeros = [ord(digit) - int(digit) for digit in filter(str.isdecimal, code_points(0, _DIGITS_END, 10))]
        return [(zero, zero + 9) for zero in zeros]
    if letter == "s":
        return _UNICODE_SPACES + _spans("\x1c\x1f")
    return [(run.start(), run.end() - 1) for run in re.finditer(r"\w+", code_points(0, _LETTERS_END))]


@lru_cache(maxsize=256)
def property_class(name: str) -> Ranges | None:
    """The characters of `\\p{name}`, or None if there is no such property."""
    import regex

    if not re.fullmatch(r"[A-Za-z][\w =:.-]{0,80}", name, re.ASCII):
        return None
    try:
        runs = regex.compile(rf"\p{{{name}}}+")
    except (regex.error, ValueError, OverflowError):
        return property_class(name[2:]) if name[:2].lower() == "is" else None
    members = [(run.start(), run.end() - 1) for run in runs.finditer(code_points(0, _LETTERS_END))]
    members += [(_TAGS + run.start(), _TAGS + run.end() - 1) for run in runs.finditer(code_points(_TAGS, _TAGS_END))]
    for plane in range(_LETTERS_END, LAST_CODE_POINT, 0x10000):
        first = _TAGS_END if plane == _TAGS else plane
        stretches = (first, plane + 0xFFFD), (plane + 0xFFFE, plane + 0xFFFF)
        members += [stretch for stretch in stretches if runs.match(chr(stretch[0]))]
    return members


@cache
def _case_groups(casing: Casing, only_ascii: bool) -> tuple[list[int], dict[int, list[int]]]:
    """The cased code points in order, and for each of them all its cases; or only those that have one in ASCII."""
    if casing is Casing.ASCII:
        everything = _ASCII
    else:
        everything = _ASCII + _CASES_OF_ASCII if only_ascii else code_points(0, _CASED_END)
    if casing is Casing.SIMPLE:
        everything = everything.replace("\u0130\u0131", "")
    groups: dict[str, list[int]] = {}
    for start in range(0, len(everything), 128):
        block = everything[start : start + 128]
        if block.lower() != block.upper():
            for character in block:
                groups.setdefault(character.lower()[0].upper(), []).append(ord(character))
    partners = {point: group for group in groups.values() if len(group) > 1 for point in group}
    return sorted(partners), partners


def in_any_case(ranges: Ranges, casing: Casing | None) -> Ranges:
    """The ranges and, with a casing, the other cases of their letters."""
    if casing is None:
        return ranges
    cased, partners = _case_groups(casing, all(last < len(_ASCII) for _, last in ranges))
    widened: Ranges = []
    for first, last in ranges:
        widened.append((first, last))
        for point in cased[bisect_left(cased, first) : bisect_right(cased, last)]:
            widened += [(other, other) for other in partners[point] if not first <= other <= last]
    return widened
