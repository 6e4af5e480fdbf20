"""Respells Python's literals, and values with marks round their strings, as JSON."""

from __future__ import annotations

from string import ascii_letters, digits

from maskwright.chat.dialect import Dialect
from maskwright.chat.readings import as_string, requoted
from maskwright.chat.scanner import Pattern, Scan, Scanner, Write
from maskwright.frontends.structural_tag.literals import PYTHON_WORDS
from maskwright.frontends.structural_tag.markers import BLANKS, Run

_WORD = Pattern([[Run(ascii_letters + digits + "+-.", 1, 1 << 20)]])
_PUNCTUATION = {",": ", ", ":": ": "} | {bracket: bracket for bracket in "[]{}"}


def read_literal(scanner: Scanner, dialect: Dialect, mark: str, write: Write) -> Scan[bool]:
    """Reads one value, and writes it as it comes. False if it breaks off. `mark` is a `string_mark`, if any."""
    opened: list[str] = []
    wants_key = False
    while first := (yield from _next_visible(scanner)):
        if wants_key and mark and first != "}":
            key: list[str] = []
            if not (yield from scanner.until(dialect.pattern(":"), key.append)):
                return False
            write(as_string(dialect.letters("".join(key)).strip(BLANKS)))
        elif mark and (yield from scanner.take(dialect.pattern(mark))):
            write('"')
            yield from scanner.until(dialect.pattern(mark), lambda text: write(as_string(dialect.letters(text))[1:-1]))
            if not (yield from scanner.take(dialect.pattern(mark))):
                return False
            write('"')
        elif first in "'\"":
            yield from _quoted(scanner, dialect, write)
        elif first in _PUNCTUATION:
            scanner.text = scanner.text[1:]
            write(_PUNCTUATION[first])
            if first in "[{":
                opened.append(first)
            elif first in "]}":
                del opened[-1:]
        elif (word := (yield from scanner.sees(_WORD))) and (scanner.text != word[0] or scanner.is_stopped):
            scanner.text = scanner.text[word.end() :]
            write(PYTHON_WORDS.get(word[0], word[0]))
        else:
            return False
        if not opened:
            return True
        wants_key = first in "{," and opened[-1] == "{"
    return False


def _quoted(scanner: Scanner, dialect: Dialect, write: Write) -> Scan[None]:
    is_json = scanner.text[0] == '"'
    yield from scanner.quoted(lambda text: write(dialect.letters(text if is_json else requoted(text))))


def _next_visible(scanner: Scanner) -> Scan[str]:
    while (first := (yield from scanner.next_character())) and first in BLANKS:
        scanner.text = scanner.text.lstrip(BLANKS)
    return first
