"""From a tokenizer's pieces (`Ġthe`, `▁the`, `<0x0A>`) to the bytes that they put into a reply."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from maskwright.errors import VocabularyError

MAX_TOKENS = 1 << 24
"""Tables are indexed by id, so one stray id must not be able to ask for gigabytes."""

_BYTE_PIECE = re.compile(r"<0x([0-9A-Fa-f]{2})>")


def _byte_level_table() -> list[int]:
    """Byte-level BPE writes printable Latin-1 as itself, and the other bytes as the code points from 256 on."""
    printable = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
    outside = 0xFFFD  # not Latin-1, so that a piece with a character outside the alphabet fails to encode
    table = [byte if byte in printable else outside for byte in range(256)]
    return table + [byte for byte in range(256) if byte not in printable]


_BYTE_LEVEL = _byte_level_table()


@dataclass
class Spelling:
    """What a tokenizer's decoder does to each piece."""

    byte_level: bool = False
    byte_fallback: bool = False
    replacements: list[tuple[str, str]] = field(default_factory=list)
    drops_leading_space: bool = False

    @classmethod
    def sentencepiece(cls, *, byte_fallback: bool, drops_leading_space: bool) -> Spelling:
        return cls(byte_fallback=byte_fallback, replacements=[("▁", " ")], drops_leading_space=drops_leading_space)

    def bytes_of(self, piece: str) -> bytes:
        for old, new in self.replacements:
            piece = piece.replace(old, new)
        if self.byte_level:
            try:
                return piece.translate(_BYTE_LEVEL).encode("latin-1")
            except UnicodeEncodeError:
                pass  # The decoder leaves such a piece as it is.
        elif self.byte_fallback and (byte := _BYTE_PIECE.fullmatch(piece)):
            return bytes.fromhex(byte[1])
        return piece.encode()


@dataclass
class Pieces:
    """A tokenizer of any format: the bytes of its ordinary tokens, and the added tokens, which take their places."""

    ordinary: Mapping[int, bytes]
    spelling: Spelling = field(default_factory=Spelling)
    ids: Mapping[str, int] = field(default_factory=dict)
    """The ordinary pieces by name, in a format that names them."""
    added: dict[int, str] = field(default_factory=dict)
    special: set[int] = field(default_factory=set)
    stop_ids: set[int] = field(default_factory=set)
    """Those of the tokenizer's own file. An `eos_token` in the model's configuration replaces them."""
    templates: list[str] = field(default_factory=list)
    """The chat templates that the tokenizer's own file holds."""

    def add(self, token: int, content: str, *, special: bool) -> None:
        self.added[token] = content
        if special:
            self.special.add(token)

    def find(self, piece: str) -> int | None:
        return next((token for token, content in self.added.items() if content == piece), self.ids.get(piece))

    def count(self) -> int:
        """One more than the greatest id."""
        every = [*self.ordinary, *self.added]
        if not every or min(every) < 0 or max(every) >= MAX_TOKENS:
            raise VocabularyError(f"the tokenizer must have tokens, with ids from 0 to {MAX_TOKENS - 1}")
        return max(every) + 1

    def token_bytes(self, control_ids: frozenset[int]) -> list[bytes]:
        """An id without a piece gets no bytes."""
        tokens = [b""] * self.count()
        for token, data in self.ordinary.items():
            tokens[token] = data
        for token, piece in self.added.items():
            tokens[token] = piece.encode() if token in control_ids else self.spelling.bytes_of(piece)
        return tokens
