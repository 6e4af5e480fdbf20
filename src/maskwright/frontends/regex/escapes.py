"""Reads the escapes of a pattern that stand for one character."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import NoReturn

from maskwright.errors import GrammarError
from maskwright.frontends.regex.dialects import Dialect
from maskwright.frontends.regex.tree import UnsupportedPattern
from maskwright.frontends.regex.unicode import Casing, Ranges, in_any_case
from maskwright.grammar.terms import LAST_CODE_POINT, Term, chars
from maskwright.work import Work, remembered

_FOREIGN_ESCAPES = "AaeGHhKNPpQRXZz"  # ECMA-262 reads these as letters, which their author cannot have meant.

_LOW_SURROGATE = re.compile(r"\\u([dD][c-fC-F][0-9a-fA-F]{2})")
_OCTAL = re.compile(r"[0-7]{1,3}")
_BRACED = re.compile(r"\{([^}]*)\}")
_PROPERTY = re.compile(r"\{([^}]*)\}|([CLMNPSZ])")
_PROPERTY_IN_ANY_CASE = re.compile(_PROPERTY.pattern, re.IGNORECASE | re.ASCII)


@lru_cache(maxsize=64)
def _shorthand(letter: str, table: Callable[[str], Ranges]) -> Term:
    return chars(table(letter.lower()), negated=letter.isupper())


@remembered(256)
def _property(key: tuple[Dialect, str, bool, Casing | None], work: Work) -> Term | None:
    dialect, name, negated, casing = key
    work.spend(2000)  # a pass over Unicode
    if (members := dialect.properties(name)) is None:
        return None
    return chars(in_any_case(members, casing), negated=negated)


class EscapeReader:
    """Reads `text` from `at`. `flags` holds the letters of the flags that are in force."""

    def __init__(self, text: str, work: Work, dialect: Dialect, flags: str) -> None:
        self.text, self.work, self.dialect = text, work, dialect
        self.at, self.flags = 0, flags

    def fail(self, reason: str, at: int, *, limit: str | None = None) -> NoReturn:
        raise GrammarError(reason, column=at + 1, limit=limit)

    def refuse(self, reason: str, at: int) -> NoReturn:
        raise UnsupportedPattern(reason, column=at + 1)

    def casing(self) -> Casing | None:
        """Which letters stand for one another here, if any do."""
        if "i" not in self.flags:
            return None
        return Casing.ASCII if "a" in self.flags else self.dialect.casing

    def shorthand(self, letter: str) -> Term:
        """`\\d`, `\\s`, `\\w`, or the complement that its capital stands for."""
        return _shorthand(letter, self.dialect.ascii_shorthands if "a" in self.flags else self.dialect.shorthands)

    def escape(self, in_class: bool) -> int | Term:
        """The code point or the class that the escape at `at` stands for. The parser has taken the assertions."""
        text, start, dialect = self.text, self.at, self.dialect
        if start + 1 == len(text):
            self.fail("the pattern ends in a backslash; write \\\\ for a backslash", start)
        letter, self.at = text[start + 1], start + 2
        if not (letter.isascii() and letter.isalnum()):
            return ord(letter)
        if letter in "dswDSW":
            return self.shorthand(letter)
        if letter in dialect.escaped_letters:
            return ord(dialect.escaped_letters[letter])
        properties = _PROPERTY if dialect.is_lenient else _PROPERTY_IN_ANY_CASE  # `\plain` is hardly a property.
        if letter in "pP" and (name := properties.match(text, self.at)):
            self.at = name.end()
            return self._named_class(name[name.lastindex or 0], letter == "P", start)
        if digits := dialect.hexadecimal.match(text, start + 1):
            return self._hexadecimal(digits, start)
        if letter.isdigit():
            return self._octal(in_class, start)
        return (
            self._lenient_letter(letter, in_class, start) if dialect.is_lenient else self._named_letter(letter, start)
        )

    def _named_class(self, name: str, negated: bool, start: int) -> Term:
        negated ^= name.startswith("^") ^ ("!=" in name)
        casing = self.dialect.casing if "i" in self.flags else None
        bare = name.removeprefix("^").replace("!=", "=").strip()
        term = _property(
            (self.dialect, self.dialect.property_names.get(bare.lower(), bare), negated, casing), self.work
        )
        return term or self.fail(f"{name[:80]!r} is not a Unicode property; try L, Nd or Script=Greek", start)

    def _hexadecimal(self, digits: re.Match[str], start: int) -> int:
        point, self.at = int(digits[digits.lastindex or 0], 16), digits.end()
        if point > LAST_CODE_POINT:
            self.fail("this escape is past the last code point, 10FFFF", start)
        is_byte = self.dialect.has_byte_mode and "a" in self.flags and len(digits[0]) == len("xFF")
        if is_byte and point > 127:
            self.refuse("under (?-u) this is a byte, and replies are UTF-8; write the character", start)
        if self.dialect.is_lenient and 0xD800 <= point < 0xDC00 and (low := _LOW_SURROGATE.match(self.text, self.at)):
            point, self.at = 0x10000 + (point - 0xD800) * 0x400 + int(low[1], 16) - 0xDC00, low.end()
        return point

    def _octal(self, in_class: bool, start: int) -> int:
        if not self.dialect.has_octal:
            self.refuse("backreferences and octal escapes are not supported; write a code point as \\x00", start)
        found, lenient = _OCTAL.match(self.text, start + 1), self.dialect.is_lenient
        digits = found[0] if found else ""
        if not (in_class or digits.startswith("0") or (len(digits) == 3 and not lenient)):
            self.refuse("backreferences are not supported; spell the alternatives out", start)
        if lenient and not digits:
            return ord(self.text[start + 1])
        if lenient and int(digits, 8) > 255:
            digits = digits[:2]
        if not digits or int(digits, 8) > 255:
            self.fail("this is not an octal escape from \\0 to \\377", start)
        self.at = start + 1 + len(digits)
        return int(digits, 8)

    def _lenient_letter(self, letter: str, in_class: bool, start: int) -> int:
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
            advice = "write $" if letter == "Z" else "spell out what it stands for"
            self.refuse(f"\\{letter} belongs to another dialect, and is only a letter in ECMA-262; {advice}", start)
        return ord(letter)

    def _named_letter(self, letter: str, start: int) -> int:
        if letter == "N" and (name := _BRACED.match(self.text, self.at)):
            self.at = name.end()
            try:
                return ord(unicodedata.lookup(name[1]))
            except (KeyError, TypeError, UnicodeError):
                self.fail(f"no character is named {name[1][:80]!r}", start)
        self.fail(f"\\{letter} is an unknown or incomplete escape; write \\\\ for a backslash", start)
