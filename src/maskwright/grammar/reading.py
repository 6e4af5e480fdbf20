"""Follows plain text through a grammar, with no model's vocabulary."""

from __future__ import annotations

from maskwright import _core
from maskwright.grammar.language import BYTES


class TextReader(_core.Matcher):
    """A matcher whose tokens are bytes. Markers are read as their letters."""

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
