"""From a tokenizer's pieces (`Ġthe`, `▁the`, `<0x0A>`) to the bytes that they put into a reply."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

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


def _steps(component: Mapping[str, Any] | None) -> Iterator[Mapping[str, Any]]:
    if component and component["type"] == "Sequence":
        for part in component.get("decoders") or component.get("pretokenizers") or ():
            yield from _steps(part)
    elif component:
        yield component


def _spelling(description: Mapping[str, Any]) -> Spelling:
    advice = "build the Vocabulary from a list of token bytes"
    steps = list(_steps(description.get("decoder")))
    if not steps:  # These two pre-tokenizers are their own decoders.
        steps = [
            step for step in _steps(description.get("pre_tokenizer")) if step["type"] in ("ByteLevel", "Metaspace")
        ]
    if not steps:
        raise VocabularyError(f"the tokenizer has no decoder, so its tokens' bytes are unknown; {advice}")
    spelling, fused = Spelling(), False
    for step in steps:
        kind = step["type"]
        if kind == "ByteLevel":
            spelling.byte_level = fused = True
        elif kind == "ByteFallback":
            spelling.byte_fallback = True
        elif kind == "Fuse":
            fused = True
        elif kind == "Metaspace":
            spelling.replacements.append((step["replacement"], " "))
            spelling.drops_leading_space = step.get("prepend_scheme") != "never" and step.get("add_prefix_space", True)
        elif kind == "Replace" and "String" in step["pattern"] and not fused:
            spelling.replacements.append((step["pattern"]["String"], step["content"]))
        elif kind == "Strip" and fused and (step["content"], step["start"], step["stop"]) == (" ", 1, 0):
            spelling.drops_leading_space = True
        else:
            raise VocabularyError(f"the tokenizer's {kind} decoder does not give each token fixed bytes; {advice}")
    return spelling


@dataclass
class Pieces:
    """A tokenizer's pieces by id. `added` holds the added tokens, which take the place of the model's own."""

    ids: Mapping[str, int]
    added: dict[int, str]
    spelling: Spelling

    @classmethod
    def read(cls, description: Mapping[str, Any], tokenizer_config: Mapping[str, Any]) -> Pieces:
        """From the contents of `tokenizer.json` and `tokenizer_config.json`, which may list more added tokens."""
        vocab = description["model"]["vocab"]
        ids = vocab if isinstance(vocab, dict) else {entry[0]: token for token, entry in enumerate(vocab)}
        listed = tokenizer_config.get("added_tokens_decoder") or {}
        added = {int(token): entry["content"] for token, entry in listed.items()}
        added.update((entry["id"], entry["content"]) for entry in description.get("added_tokens") or ())
        return cls(ids, added, _spelling(description))

    def find(self, piece: str) -> int | None:
        return next((token for token, content in self.added.items() if content == piece), self.ids.get(piece))

    def control_ids(self) -> frozenset[int]:
        """The `special` flag is no guide: DeepSeek's markers have it false. Added runs of blanks are just text."""
        return frozenset(token for token, piece in self.added.items() if not self.spelling.bytes_of(piece).isspace())

    def token_bytes(self, control_ids: frozenset[int]) -> list[bytes]:
        """An id without a piece gets no bytes."""
        every = [*self.ids.values(), *self.added]
        if not every or min(every) < 0 or max(every) >= MAX_TOKENS:
            raise VocabularyError(f"the tokenizer must have tokens, with ids from 0 to {MAX_TOKENS - 1}")
        tokens, bytes_of = [b""] * (max(every) + 1), self.spelling.bytes_of
        for piece, token in self.ids.items():
            tokens[token] = bytes_of(piece)
        for token, piece in self.added.items():
            tokens[token] = piece.encode() if token in control_ids else bytes_of(piece)
        return tokens
