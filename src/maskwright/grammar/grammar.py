"""A compiled spec."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from maskwright import _core
from maskwright.errors import GrammarError, LimitError
from maskwright.grammar.mismatch import Mismatch, Source, explained
from maskwright.grammar.nodes import Node
from maskwright.grammar.program import flatten
from maskwright.grammar.reading import spelling
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.vocabulary import Vocabulary
from maskwright.work import Work


@dataclass(frozen=True)
class Relaxed:
    """A keyword that was dropped because it cannot be enforced."""

    pointer: str
    keyword: str
    reason: str


class Grammar:
    """An immutable set of replies. It knows no vocabulary, is safe to share between threads, and pickles."""

    __slots__ = ("_native", "_relaxed", "_source")

    _source: Source
    """A front end may set it. It is not stored or pickled."""

    def __init__(
        self, root: Node, *, limits: Limits = DEFAULT_LIMITS, relaxed: Iterable[Relaxed] = (), work: Work | None = None
    ) -> None:
        """Front ends call this, with their compile's `work`, whose limits then hold.

        A root that matches nothing raises a `GrammarError` without a place."""
        self._native = flatten(root, work or Work(limits))
        self._relaxed = tuple(relaxed)
        if self._native.is_empty:
            raise GrammarError("no reply can match this spec")

    def to_bytes(self) -> bytes:
        """The grammar, its limits and `relaxed`, in a format that every platform and later release reads."""
        notes = [note for dropped in self._relaxed for note in (dropped.pointer, dropped.keyword, dropped.reason)]
        return self._native.to_bytes([note.encode(errors="surrogatepass") for note in notes])

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview, *, limits: Limits | None = None) -> Grammar:
        """What `to_bytes` gave. Any other bytes raise `GrammarError`. `limits` take the place of the stored ones."""
        grammar = cls.__new__(cls)
        try:
            grammar._native, encoded = _core.Program.from_bytes(bytes(memoryview(data)), limits)
            notes = [note.decode(errors="surrogatepass") for note in encoded]
        except (ValueError, LimitError) as error:
            raise GrammarError(str(error), limit=getattr(error, "limit", None)) from None
        grammar._relaxed = tuple(map(Relaxed, notes[0::3], notes[1::3], notes[2::3]))
        if grammar._native.is_empty:
            raise GrammarError("no reply can match the stored grammar")
        return grammar

    def __reduce__(self) -> tuple[Callable[[bytes], Grammar], tuple[bytes]]:
        return self.from_bytes, (self.to_bytes(),)

    @property
    def native(self) -> _core.Program:
        return self._native

    @property
    def relaxed(self) -> tuple[Relaxed, ...]:
        """What `on_unsupported="relax"` dropped, and the checks of a type that only Python can run."""
        return self._relaxed

    @property
    def source(self) -> Source | None:
        """The spec, if its front end has kept it."""
        return getattr(self, "_source", None)

    def matches(self, text: str, vocabulary: Vocabulary | None = None) -> bool:
        """Whether `text` is a whole reply. A token that the grammar names is read as its letters.

        A grammar that has token ids or counts needs a `vocabulary`. The text then matches if some tokens that spell it
        do, and a stop token that ends it may be left out, as `Vocabulary.decode` leaves it out."""
        encoded = text.encode(errors="surrogatepass")
        taken, can_stop, _ = _core.judge(self._native, spelling(self._native, vocabulary), encoded, False)
        return can_stop and taken == len(encoded)

    def mismatch(self, text: str, vocabulary: Vocabulary | None = None) -> Mismatch | None:
        """The first character of `text` that fails, what could have come there and why, or None if it matches."""
        encoded = text.encode(errors="surrogatepass")
        taken, can_stop, expected = _core.judge(self._native, spelling(self._native, vocabulary), encoded, True)
        if can_stop and taken == len(encoded):
            return None
        position = len(encoded[:taken].decode(errors="surrogatepass"))
        mismatch = Mismatch(position, expected.decode("ascii", "ignore"), not expected.isascii(), can_stop)
        return explained(mismatch, text, self._native, self.source)

    def captures(self, text: str, vocabulary: Vocabulary | None = None) -> dict[str, str]:
        """The text of each rule that is marked `capture`, by name. A `text` that does not match raises `ValueError`.

        Earlier parts of the grammar take as much as they can. A rule that occurs several times gives its last text."""
        if mismatch := self.mismatch(text, vocabulary):
            raise ValueError(f"the text leaves the grammar at character {mismatch.position}, so it has no captures")
        encoded = text.encode(errors="surrogatepass")
        found = _core.captures(self._native, spelling(self._native, vocabulary), encoded)
        return {name: encoded[start:end].decode(errors="replace") for name, start, end in found}
