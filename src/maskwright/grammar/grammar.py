"""A compiled spec."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from maskwright import _core
from maskwright.errors import GrammarError
from maskwright.grammar.nodes import Node
from maskwright.grammar.program import flatten
from maskwright.grammar.reading import TextReader
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.work import Work


@dataclass(frozen=True)
class Relaxed:
    """A keyword that was dropped because it cannot be enforced."""

    pointer: str
    keyword: str
    reason: str


@dataclass(frozen=True)
class Mismatch:
    """Where a text leaves a grammar. `position` counts characters, and is the text's length if it ends too soon."""

    position: int
    expected: str
    """The ASCII characters that could have come there."""
    non_ascii: bool
    """Whether some other character could have."""
    can_stop: bool
    """Whether the text could have ended there."""


class Grammar:
    """An immutable set of replies. It knows no vocabulary, is safe to share between threads, and pickles."""

    __slots__ = ("_native", "_relaxed")

    def __init__(
        self, root: Node, *, limits: Limits = DEFAULT_LIMITS, relaxed: Iterable[Relaxed] = (), work: Work | None = None
    ) -> None:
        """Front ends call this, with their compile's `work`, whose limits then hold.

        A root that matches nothing raises a `GrammarError` without a place."""
        self._native = flatten(root, work or Work(limits))
        self._relaxed = tuple(relaxed)
        if self._native.is_empty:
            raise GrammarError("no reply can match this spec")

    @property
    def native(self) -> _core.Program:
        return self._native

    @property
    def relaxed(self) -> tuple[Relaxed, ...]:
        """What `on_unsupported="relax"` dropped."""
        return self._relaxed

    def matches(self, text: str) -> bool:
        """Whether `text` is a whole reply. Markers are read as their letters."""
        reader = TextReader(self._native)
        return reader.read(text) == len(text) and reader.can_stop

    def mismatch(self, text: str) -> Mismatch | None:
        """The first character of `text` that fails and what could have come there, or None if it matches."""
        reader = TextReader(self._native)
        position = reader.read(text)
        if position == len(text) and reader.can_stop:
            return None
        allowed = bytes([byte for byte in range(256) if reader.grammar_allows(byte)])
        return Mismatch(position, allowed.decode("ascii", "ignore"), not allowed.isascii(), reader.can_stop)
