"""Reads text that is still arriving. Each scan is a generator that yields when it needs more."""

from __future__ import annotations

import re
from collections.abc import Callable, Generator
from typing import TypeVar

from maskwright.frontends.structural_tag.markers import RUNS, Run

Result = TypeVar("Result")
Scan = Generator[None, None, Result]
Write = Callable[[str], object]

_INSIDE_QUOTES = {
    '"': re.compile(r'(?:[^"\\]+|\\.)*', re.DOTALL),
    "'": re.compile(r"(?:[^'\\]+|\\x..|\\[^x])*", re.DOTALL),
}


class Pattern:
    """Alternative markers. `whole` matches one, with `$name` as a group; `partial` matches the start of one, where the
    text ends. `is_open` says that more text could lengthen a match."""

    def __init__(self, markers: list[list[str | Run]]) -> None:
        wholes, partials = [], []
        for marker in markers:
            whole, partial = "", ""
            for piece in marker:
                if isinstance(piece, str):
                    whole += re.escape(piece)
                    partial += "".join(rf"(?:{re.escape(character)}|\Z)" for character in piece)
                else:
                    characters = f"[{re.escape(piece.characters)}]"
                    run = f"{characters}{{{piece.least},{piece.most}}}"
                    whole += f"({run})" if piece is RUNS["$name"] else run
                    partial += rf"(?:{run}|{characters}{{0,{piece.least}}}\Z)"
            wholes.append(whole)
            partials.append(partial + r"\Z")
        self.whole, self.partial = re.compile("|".join(wholes)), re.compile("|".join(partials))
        self.is_open = any(map(_may_grow, markers))


def _may_grow(marker: list[str | Run]) -> bool:
    """Whether it ends in a run, or in text that the run before it could take too."""
    before, last = [None, None, *marker][-2:]
    return isinstance(last, Run) or (isinstance(before, Run) and not str(last).strip(before.characters))


class Scanner:
    def __init__(self) -> None:
        self.text = ""
        """What has come and is not yet consumed."""
        self.ended = False
        self.is_stopped = False
        """Whether a stop token ended the text, which was then not cut short."""
        self.stop = ""
        """The symbol of the stop token that ended the text, if it has one. It can end a marker, and is never text."""

    def sees(self, pattern: Pattern) -> Scan[re.Match[str] | None]:
        """Whether the pattern comes next. Consumes nothing."""
        while True:
            found = pattern.whole.match(self.text + self.stop)
            if self.ended or (found and not pattern.is_open) or not pattern.partial.match(self.text):
                return found
            yield

    def take(self, pattern: Pattern) -> Scan[bool]:
        """Consumes the pattern if it comes next."""
        if found := (yield from self.sees(pattern)):
            self.text = self.text[found.end() :]
        return found is not None

    def next_character(self) -> Scan[str]:
        """Consumes nothing. Empty at the end."""
        while not self.text and not self.ended:
            yield
        return self.text[:1]

    def until(self, pattern: Pattern, write: Write) -> Scan[str]:
        """Writes the text before the next of some literal markers, and returns that marker without consuming it.
        Returns nothing if the text ends first, leaving what could have been the marker's start."""
        while not (found := pattern.whole.search(self.text)):
            started = pattern.partial.search(self.text)
            self.move(started.start() if started else len(self.text), write)
            if self.ended:
                return ""
            yield
        self.move(found.start(), write)
        return found[0]

    def quoted(self, write: Write) -> Scan[None]:
        """Writes the string that comes next, JSON's or Python's. No piece ends inside an escape of Python's."""
        quote = self.text[0]
        self.move(1, write)
        while True:
            inside = _INSIDE_QUOTES[quote].match(self.text)
            self.move(inside.end() if inside else 0, write)
            if self.text.startswith(quote) or self.ended:
                return self.move(1, write)
            yield

    def up_to_last(self, pattern: Pattern, write: Write) -> Scan[None]:
        """Writes all the rest, but for a marker or the start of one at its very end."""
        while True:
            started = pattern.partial.search(self.text)
            self.move(started.start() if started else len(self.text), write)
            if self.ended:
                return
            yield

    def rest(self, write: Write) -> Scan[None]:
        while (yield from self.next_character()):
            self.move(len(self.text), write)

    def move(self, count: int, write: Write) -> None:
        taken, self.text = self.text[:count], self.text[count:]
        if taken:
            write(taken)
