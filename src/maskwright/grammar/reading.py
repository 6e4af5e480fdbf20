"""Reading plain text with a grammar, where no model's vocabulary is at hand."""

from __future__ import annotations

from functools import lru_cache

from maskwright import _core
from maskwright.errors import VocabularyError
from maskwright.grammar.language import BYTES, byte_vocabulary
from maskwright.vocabulary import Vocabulary


def spelling(program: _core.Program, vocabulary: Vocabulary | None) -> _core.Vocabulary:
    """The tokens by which a text is read: a model's, or else single bytes and those that the grammar names."""
    if vocabulary is not None:
        if not isinstance(vocabulary, Vocabulary):
            raise TypeError(f"the vocabulary must be a Vocabulary, not {type(vocabulary).__name__}")
        return vocabulary.native
    names = _core.token_names(program)
    if names is None:
        raise VocabularyError("this grammar has token ids or counts, so it needs a vocabulary to read a text; give one")
    return _with_names(frozenset(names)) if names else BYTES


@lru_cache(maxsize=8)
def _with_names(names: frozenset[bytes]) -> _core.Vocabulary:
    return byte_vocabulary(sorted(names), cache_bytes=8 << 20)


class TextReader(_core.Matcher):
    """Follows a text piece by piece, in a grammar that names no tokens but in markers, which are read as letters."""

    __slots__ = ()

    def __init__(self, program: _core.Program) -> None:
        super().__init__(program, BYTES, None)

    def read(self, text: str) -> int:
        """Takes the characters up to the first that fails, and returns how many it took."""
        encoded = text.encode(errors="surrogatepass")
        taken = self._accept_bytes(encoded)
        if taken == len(encoded):
            return len(text)
        whole = encoded[:taken].decode(errors="ignore")
        self.rollback(taken - len(whole.encode()))
        return len(whole)
