"""Asks a grammar what could follow a text, by trying: bytes, whole words, or a given text."""

from __future__ import annotations

import re
import string

from maskwright import _core
from maskwright.grammar.reading import spelling

_FIRST_NAME = 257
"""The id of the first named token, after the bytes and the stop token."""
_WORD_BYTES = frozenset((string.ascii_letters + string.digits + "_").encode()) | frozenset(range(128, 256))
_BLANKS = frozenset(string.whitespace.encode())
_MOST_MARKS = 2
_WIDEST = 9
"""Where more letters than these can follow, the grammar has a class of them and not words. The digits are ten."""
_LONGEST = 60
_MOST_WORDS = 12
"""With one first letter."""
_MOST_TRIES = 3000


class Unreadable(Exception):
    """Single bytes and named tokens do not spell the text in this grammar."""


class Probe:
    def __init__(self, program: _core.Program, text: str) -> None:
        """`text` is the start of a reply."""
        names = _core.token_names(program)
        if names is None:
            raise Unreadable
        self._names = {name: token for token, name in enumerate(sorted(set(names)), _FIRST_NAME)}
        self._matcher = _core.Matcher(program, spelling(program, None), None)
        self._tries = _MOST_TRIES
        marks = b"|".join(map(re.escape, sorted(names, key=len, reverse=True))) or b"(?!)"
        for part in re.split(b"(" + marks + b")", text.encode(errors="surrogatepass")):
            is_token = part in self._names and self._matcher.accept(self._names[part])
            if not is_token and self._matcher._accept_bytes(part) < len(part):
                raise Unreadable

    @property
    def can_stop(self) -> bool:
        return self._matcher.can_stop

    def allows(self, text: str, *, to_end: bool = False) -> bool:
        """Whether the reply can go on with `text`, and with `to_end` also end after it."""
        encoded = text.encode(errors="surrogatepass")
        taken = self._matcher._accept_bytes(encoded)
        is_allowed = taken == len(encoded) and (self.can_stop or not to_end)
        self._matcher.rollback(taken)
        return is_allowed

    def words(self) -> list[str]:
        """What can come next, each up to the end of a word, or to where the grammar stops spelling it out.

        An empty text stands for non-ASCII characters that are too many to list."""
        found = [name for name, token in self._names.items() if self._matcher.grammar_allows(token)]
        for byte in self._next_bytes():
            found += self._after(b"", byte, is_forced=True) or ()
        return list(dict.fromkeys(word.decode(errors="ignore") for word in found))

    def _next_bytes(self) -> list[int]:
        return list(filter(self._matcher.grammar_allows, range(256)))

    def _after(self, start: bytes, byte: int, *, is_forced: bool) -> list[bytes] | None:
        """The words that begin so. If they are too many it gives None, or their common start if that `is_forced`."""
        word = start + bytes([byte])
        self._matcher.accept(byte)
        found = self._completions(word, is_forced)
        self._matcher.rollback()
        return [word] if found is None and is_forced else found

    def _completions(self, word: bytes, is_forced: bool) -> list[bytes] | None:
        self._tries -= 1
        if len(word) > _LONGEST or self._tries < 0:
            return None
        following = self._next_bytes()
        onward = self._within_word(word, following)
        is_whole = self.can_stop or len(onward) < len(following) or not onward
        only_repeats = is_whole and onward == [word[-1]] and len(set(word)) == 1
        if len(onward) > _WIDEST or only_repeats:
            return [word]
        found = [word] if is_whole else []
        is_forced = is_forced and len(found) + len(onward) == 1
        for byte in onward:
            more = self._after(word, byte, is_forced=is_forced)
            if more is None or len(found) + len(more) > _MOST_WORDS:
                return None
            found += more
        return found

    def _within_word(self, word: bytes, following: list[int]) -> list[int]:
        """The bytes that make the word longer. One that begins with punctuation, as a tag does, may hold more of it."""
        letters = [byte for byte in following if byte in _WORD_BYTES]
        if word[0] in _WORD_BYTES:
            return letters
        must_go_on = not self.can_stop and not word.isspace() and _BLANKS.isdisjoint(following)
        if must_go_on and (len(following) <= _MOST_MARKS or letters == following):
            return following
        return letters if word[-1] in _WORD_BYTES else []
