"""Where a text leaves a grammar, and the words for it. Any grammar can name its next words; a spec may know more."""

from __future__ import annotations

import json
import operator
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from heapq import nlargest
from itertools import groupby, takewhile
from typing import Any, Protocol

from maskwright import _core
from maskwright.errors import GrammarError, LimitError
from maskwright.grammar.probe import Probe, Unreadable

_MOST_LISTED = 12
_LONGEST_QUOTE = 60
_WORD = re.compile(r"\w*")
_PRINTABLE = frozenset(map(chr, range(32, 127)))


@dataclass(frozen=True)
class Mismatch:
    """Where a text leaves a grammar. `position` counts characters, and is the text's length if it ends too soon.

    `str` gives `found`, `reason` and `pointer` as one sentence. Those three do not count in comparisons."""

    position: int
    expected: str
    """The ASCII characters that could have come there."""
    non_ascii: bool
    """Whether some other character could have."""
    can_stop: bool
    """Whether the text could have ended there."""
    found: str = field(default="", compare=False)
    """What the text has there, such as `found "green"`. It is empty where the reason says so itself."""
    reason: str = field(default="", compare=False)
    """Such as `missing key "city"`, or `expected one of "red", "blue"`."""
    pointer: str | None = field(default=None, compare=False)
    """The subschema that asks for it."""

    @property
    def demand(self) -> str:
        """The reason and its place."""
        return self.reason if self.pointer in (None, "#") else f"{self.reason} at {self.pointer}"

    def __str__(self) -> str:
        return "; ".join(filter(None, [self.found, self.demand]))


class Source(Protocol):
    """The spec that a grammar was compiled from. It is only kept, and is read again when a text fails."""

    def explain(self, text: str, mismatch: Mismatch, probe_after: Callable[[str], Probe]) -> Mismatch:
        """The mismatch in the spec's own terms, or as it is."""


def explained(mismatch: Mismatch, text: str, program: _core.Program, source: Source | None) -> Mismatch:
    """The mismatch with its words. What a limit cuts short leaves a plainer reason, and at worst the characters."""
    options = _characters(mismatch.expected) + _others(mismatch.non_ascii, mismatch.can_stop)
    character = text[mismatch.position : mismatch.position + 1]
    found = f"found {character!r}" if character else "the text ends too soon"
    mismatch = replace(mismatch, found=found, reason=f"expected {either(options)}")
    probe_after = partial(Probe, program)
    with suppress(Unreadable, LimitError, GrammarError, RecursionError):
        mismatch = _in_words(text, mismatch, probe_after)
        if source is not None:
            mismatch = source.explain(text, mismatch, probe_after)
    return mismatch


def quoted(value: Any) -> str:
    """As JSON, and short."""
    return clipped(json.dumps(value, ensure_ascii=False, default=float))


def clipped(text: str) -> str:
    """On one line, and short."""
    return visible(text[:_LONGEST_QUOTE]) + "..." * (len(text) > _LONGEST_QUOTE)


def visible(text: str) -> str:
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def either(options: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(options[:-1]), *options[-1:]]))


def one_of(values: Sequence[Any], like: str = "") -> str:
    """Of many values, those are named that begin most `like` a text."""
    if len(values) == 1:
        return quoted(values[0])
    if len(values) <= _MOST_LISTED:
        return "one of " + ", ".join(map(quoted, values))
    start = like[:_LONGEST_QUOTE].casefold()
    nearest = nlargest(_MOST_LISTED, values, key=lambda value: _shared_letters(str(value).casefold(), start))
    return f"{one_of(nearest)} and {len(values) - _MOST_LISTED} more"


def _shared_letters(first: str, second: str) -> int:
    return sum(takewhile(bool, map(operator.eq, first, second)))


def _in_words(text: str, mismatch: Mismatch, probe_after: Callable[[str], Probe]) -> Mismatch:
    """A text that fails within one of the grammar's words is judged from that word's start."""
    position = mismatch.position
    begun = _word_at(text[:position][::-1], 0)[::-1]
    start = position - len(begun)
    probe = probe_after(text[:start])
    words = probe.words()
    if begun and not any(word.startswith(begun) and word != begun for word in words):
        start, probe = position, probe_after(text[:position])
        words = probe.words()
    if all(len(word) < 2 for word in words):
        return mismatch
    found = text[start:position] + (_word_at(text, position) or text[position : position + 1])
    letters = sorted(word for word in words if len(word) == 1 and word.isascii())
    listed = [word for word in words if word and word not in letters]
    options = [one_of(listed, found), *_characters("".join(letters)), *_others("" in words, probe.can_stop)]
    mismatch = replace(mismatch, reason=f"expected {either(options)}")
    return replace(mismatch, found=f"found {quoted(found)}") if position < len(text) and len(found) > 1 else mismatch


def _word_at(text: str, start: int) -> str:
    word = _WORD.match(text, start, start + _LONGEST_QUOTE + 1)
    return word[0] if word else ""


def _others(non_ascii: bool, can_stop: bool) -> list[str]:
    return ["a non-ASCII character"] * non_ascii + ["the end of the text"] * can_stop


def _characters(characters: str) -> list[str]:
    """Sorted characters: by those that are left out if they are few, or else with runs as ranges."""
    missing = sorted(_PRINTABLE.difference(characters))
    if len(missing) < 10:
        but = f" other than {' '.join(map(repr, missing))}" if missing else ""
        return [f"a printable ASCII character{but}", *(repr(blank) for blank in "\t\n\r" if blank in characters)]
    names: list[str] = []
    for _, group in groupby(enumerate(characters), lambda item: (ord(item[1]) - item[0], item[1].isalnum())):
        run = [character for _, character in group]
        names += [f"{run[0]!r} to {run[-1]!r}"] if len(run) > 2 and run[0].isalnum() else map(repr, run)
    return names
