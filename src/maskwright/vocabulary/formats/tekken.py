"""Mistral's `tekken.json`: the special tokens, then as many of a longer list of byte strings as the model uses."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from maskwright.errors import VocabularyError
from maskwright.extras import needs_extra
from maskwright.vocabulary.pieces import MAX_TOKENS, Pieces

_VERSIONS_WITH_FIXED_TOKENS = ("v1", "v2", "v3", "v7")
"""Their files may leave the special tokens to the library."""


def read_tekken(description: Mapping[str, Any], where: str) -> Pieces:
    """`Tekkenizer.from_file` would refuse a byte-order mark, and image or audio settings newer than the library."""
    with needs_extra("tekken"):
        from mistral_common.tokens.tokenizers.base import TokenizerVersion
        from mistral_common.tokens.tokenizers.tekken import Tekkenizer
    config, special = description["config"], description.get("special_tokens")
    if special is None and config["version"] not in _VERSIONS_WITH_FIXED_TOKENS:
        raise VocabularyError(f"{where} is damaged: a Tekken file of {config['version']} must list its special_tokens")
    size, special_count = config["default_vocab_size"], config["default_num_special_tokens"]
    if not 0 <= special_count <= size <= min(special_count + len(description["vocab"]), MAX_TOKENS):
        raise VocabularyError(f"{where} is cut short or damaged: it does not hold the {size} tokens that it announces")
    try:
        tekkenizer = Tekkenizer(
            vocab=description["vocab"],
            special_tokens=list(Tekkenizer.DEPRECATED_SPECIAL_TOKENS if special is None else special),
            pattern=config["pattern"],
            vocab_size=size,
            num_special_tokens=special_count,
            version=TokenizerVersion(config["version"]),
        )
    except (AssertionError, ValueError) as error:
        raise VocabularyError(f"{where} is damaged, or newer than mistral-common: {repr(error)[:200]}") from error
    return read_tekkenizer(tekkenizer)


def read_tekkenizer(tekkenizer: Any) -> Pieces:
    first = tekkenizer.num_special_tokens
    pieces = Pieces({token: tekkenizer.id_to_byte_piece(token) for token in range(first, tekkenizer.n_words)})
    for token in range(first):
        name = tekkenizer.id_to_piece(token)
        pieces.add(token, getattr(name, "value", name), special=True)  # The library's own names are an enum's members.
    pieces.stop_ids.update(token for token, name in pieces.added.items() if name == "</s>")
    return pieces
