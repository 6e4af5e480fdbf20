"""The parts of a pattern that stand for one character: escapes and bracketed classes, in both dialects."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache
from typing import NoReturn

from maskwright.errors import GrammarError
from maskwright.frontends.regex.tree import UnsupportedPattern, ranges
from maskwright.frontends.regex.unicode import Ranges, in_any_case, property_class, python_class
from maskwright.grammar.terms import LAST_CODE_POINT, Term, chars
from maskwright.work import Work

_CONTROLS = {"f": 12, "n": 10, "r": 13, "t": 9, "v": 11}
_ASCII_CLASSES = {"d": [(48, 57)], "s": [(9, 13), (32, 32)], "w": [(48, 57), (65, 90), (95, 95), (97, 122)]}
_ECMA_SPACES = [
    (9, 13),
    (0x2000, 0x200A),
    *((ord(space), ord(space)) for space in " \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff"),
]
_FOREIGN_ESCAPES = "AaeGHhKNPpQRXZz"  # ECMA-262 reads these as letters, which their author cannot have meant.

_PYTHON_HEX = re.compile(r"x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})")
_ECMA_HEX = re.compile(r"x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]+)\}")
_LOW_SURROGATE = re.compile(r"\\u([dD][c-fC-F][0-9a-fA-F]{2})")
_OCTAL = re.compile(r"[0-7]{1,3}")
_BRACED = re.compile(r"\{([^}]*)\}")
_SHORT_CLASS = re.compile(r"\[\^?(?:[^\\]|\\.)(?:[^\\\]]|\\.){0,200}\]", re.DOTALL)


@lru_cache(maxsize=4096)
def character(point: int, any_case: bool = False, ascii_only: bool = False) -> Term:
    return chars(in_any_case([(point, point)], ascii_only) if any_case else [(point, point)])


@lru_cache(maxsize=64)
def shorthand(letter: str, ecma: bool, ascii_only: bool) -> Term:
    """`\\d`, `\\s`, `\\w`, or the complement that its capital stands for."""
    small = letter.lower()
    if ecma and small == "s":
        members = _ECMA_SPACES
    else:
        members = _ASCII_CLASSES[small] if ecma or ascii_only else python_class(small)
    return chars(members, negated=letter != small)


@lru_cache(maxsize=256)
def _property(name: str, negated: bool, any_case: bool) -> Term | None:
    if (members := property_class(name)) is None:
        return None
    return chars(in_any_case(members, False) if any_case else members, negated=negated)


_known_classes: dict[tuple[str, bool, str], Term] = {}  # A few classes recur in most patterns.


class ClassReader:
    """Reads `text` from `at`. `flags` holds the letters of the flags that are in force."""

    def __init__(self, text: str, ecma: bool, work: Work) -> None:
        self.text, self.ecma, self.work = text, ecma, work
        self.at, self.flags = 0, ""
        self.properties: set[str] = set()

    def fail(self, reason: str, at: int, *, limit: str | None = None) -> NoReturn:
        raise GrammarError(reason, column=at + 1, limit=limit)

    def refuse(self, reason: str, at: int) -> NoReturn:
        raise UnsupportedPattern(reason, column=at + 1)

    def bracketed(self) -> Term:
        start = self.at
        source = _SHORT_CLASS.match(self.text, start)
        if source and (known := _known_classes.get((source[0], self.ecma, self.flags))):
            self.at = source.end()
            return known
        term = self._members()
        if source and source.end() == self.at and len(term.numbers) < 4096:
            if len(_known_classes) >= 1024:
                _known_classes.clear()
            _known_classes[source[0], self.ecma, self.flags] = term
        return term

    def _members(self) -> Term:
        text, start = self.text, self.at
        negated = text.startswith("[^", start)
        first_member = self.at = start + 1 + negated
        written: Ranges = []
        named: Ranges = []
        while not (text.startswith("]", self.at) and (self.ecma or self.at > first_member)):
            begin = self.at
            members = [self._member(start)]
            if text.startswith("-", self.at) and not text.startswith("-]", self.at):
                self.at += 1
                low, high = members[0], self._member(start)
                if isinstance(low, int) and isinstance(high, int) and low <= high:
                    written.append((low, high))
                    continue
                if not self.ecma or (isinstance(low, int) and isinstance(high, int)):
                    self.fail(f"{text[begin : self.at]} is not a range; reorder it, or write the hyphen as \\-", begin)
                members += ord("-"), high
            for member in members:
                if isinstance(member, int):
                    written.append((member, member))
                else:
                    self.work.spend(len(member.numbers) // 8)
                    named += ranges(member)
        self.at += 1
        if "i" in self.flags:
            self.work.spend(sum(min(last - first, 3000) for first, last in written) // 8)
            written = in_any_case(written, "a" in self.flags)
        return chars(written + named, negated=negated)

    def _member(self, start: int) -> int | Term:
        if self.at == len(self.text):
            self.fail("this class is never closed; add ] or write \\[", start)
        self.work.spend()
        if self.text[self.at] == "\\":
            return self.escape(in_class=True)
        self.at += 1
        return ord(self.text[self.at - 1])

    def escape(self, in_class: bool) -> int | Term:
        """The code point or the class that the escape at `at` stands for."""
        text, start = self.text, self.at
        if start + 1 == len(text):
            self.fail("the pattern ends in a backslash; write \\\\ for a backslash", start)
        letter, self.at = text[start + 1], start + 2
        if not (letter.isascii() and letter.isalnum()):
            return ord(letter)
        if letter in "dswDSW":
            return shorthand(letter, self.ecma, "a" in self.flags)
        if letter in _CONTROLS:
            return _CONTROLS[letter]
        if letter == "b":  # The parser has taken the word boundaries.
            return 8
        if letter in "pP" and (name := _BRACED.match(text, self.at)):
            self.at = name.end()
            return self._named_class(name[1], letter == "P", start)
        if digits := (_ECMA_HEX if self.ecma else _PYTHON_HEX).match(text, start + 1):
            return self._hexadecimal(digits, start)
        if letter.isdigit():
            return self._octal(in_class, start)
        return self._ecma_letter(letter, in_class, start) if self.ecma else self._python_letter(letter, start)

    def _named_class(self, name: str, negated: bool, start: int) -> Term:
        if name not in self.properties:  # A new one costs a pass over Unicode.
            self.properties.add(name)
            self.work.spend(2000)
        term = _property(name.removeprefix("^"), negated != name.startswith("^"), "i" in self.flags)
        return term or self.fail(f"{name[:80]!r} is not a Unicode property; try L, Nd or Script=Greek", start)

    def _hexadecimal(self, digits: re.Match[str], start: int) -> int:
        point, self.at = int(digits[digits.lastindex or 0], 16), digits.end()
        if point > LAST_CODE_POINT:
            self.fail("this escape is past the last code point, 10FFFF", start)
        if self.ecma and 0xD800 <= point < 0xDC00 and (low := _LOW_SURROGATE.match(self.text, self.at)):
            point, self.at = 0x10000 + (point - 0xD800) * 0x400 + int(low[1], 16) - 0xDC00, low.end()
        return point

    def _octal(self, in_class: bool, start: int) -> int:
        found = _OCTAL.match(self.text, start + 1)
        digits = found[0] if found else ""
        if not (in_class or digits.startswith("0") or (len(digits) == 3 and not self.ecma)):
            self.refuse("backreferences are not supported; spell the alternatives out", start)
        if self.ecma and not digits:
            return ord(self.text[start + 1])
        if self.ecma and int(digits, 8) > 255:
            digits = digits[:2]
        if not digits or int(digits, 8) > 255:
            self.fail("this is not an octal escape from \\0 to \\377", start)
        self.at = start + 1 + len(digits)
        return int(digits, 8)

    def _ecma_letter(self, letter: str, in_class: bool, start: int) -> int:
        following = self.text[self.at : self.at + 1]
        if letter == "c":
            if following.isascii() and (following.isalpha() or (in_class and re.match(r"[0-9_]", following))):
                self.at += 1
                return ord(following) % 32
            self.at -= 1
            return ord("\\")
        if letter == "k" and following == "<" and not in_class:
            self.refuse("backreferences are not supported; spell the alternatives out", start)
        if letter in _FOREIGN_ESCAPES and not (in_class and letter in "AGKQRXZz"):
            advice = {"A": "write ^", "Z": "write $", "z": "write $"}.get(letter, "spell out what it stands for")
            self.refuse(f"\\{letter} belongs to another dialect, and is only a letter in ECMA-262; {advice}", start)
        return ord(letter)

    def _python_letter(self, letter: str, start: int) -> int:
        if letter == "a":
            return 7
        if letter == "N" and (name := _BRACED.match(self.text, self.at)):
            self.at = name.end()
            try:
                return ord(unicodedata.lookup(name[1]))
            except (KeyError, TypeError, UnicodeError):
                self.fail(f"no character is named {name[1][:80]!r}", start)
        self.fail(f"\\{letter} is an unknown or incomplete escape; write \\\\ for a backslash", start)
