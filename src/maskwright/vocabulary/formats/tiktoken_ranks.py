"""tiktoken's files, which list the ordinary tokens and leave the others to the model's configuration or code."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from maskwright.errors import VocabularyError
from maskwright.extras import needs_extra
from maskwright.vocabulary.config import Configuration
from maskwright.vocabulary.files import read_bytes
from maskwright.vocabulary.pieces import Pieces

_MOST_RESERVED = 4096
"""Ids after the file's last that no listed token has. Models reserve a few hundred or thousand."""


def read_ranks(path: Path, configuration: Configuration) -> Pieces:
    with needs_extra("tiktoken"):
        from tiktoken.load import load_tiktoken_bpe
    # tiktoken keeps a copy of each file under its path. Without the hash it would give us a replaced file's old tokens.
    digest = hashlib.sha256(read_bytes(path)).hexdigest()
    try:
        ranks = load_tiktoken_bpe(str(path), expected_hash=digest)
    except (OSError, ValueError) as error:
        raise VocabularyError(f"{path} is cut short or damaged; tiktoken says: {str(error)[:200]}") from error
    pieces = Pieces({token: data for data, token in ranks.items()})
    if len(pieces.ordinary) < len(ranks):
        raise VocabularyError(f"{path} is cut short or damaged: it gives two tokens the same id")
    if not all(bytes([byte]) in ranks for byte in range(256)):
        raise VocabularyError(f"{path} is cut short or damaged: it lacks a token for some single byte")

    end = pieces.count()
    later = [token for token, _, _ in configuration.listed_tokens() if token >= end]
    if later and min(later) - end > _MOST_RESERVED:
        raise VocabularyError(f"{path} is cut short: it has {end} tokens, and the added ones begin at {min(later)}")
    # Kimi's own code and transformers both give this name to the ids that the configuration skips.
    for token in range(end, max(later, default=end))[:_MOST_RESERVED]:
        pieces.add(token, f"<|reserved_token_{token}|>", special=True)
    return pieces


def read_encoding(encoding: Any) -> Pieces:
    """A `tiktoken.Encoding`."""
    ordinary = {}
    for token in range(encoding.n_vocab):
        with suppress(KeyError):  # Its ids may have gaps.
            ordinary[token] = encoding.decode_single_token_bytes(token)
    pieces = Pieces(ordinary)
    for name in sorted(encoding.special_tokens_set):
        [token] = encoding.encode(name, allowed_special={name})
        pieces.add(token, name, special=True)
    with suppress(KeyError):
        pieces.stop_ids.add(encoding.eot_token)
    return pieces
