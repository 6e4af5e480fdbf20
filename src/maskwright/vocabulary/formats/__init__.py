"""Reads a tokenizer of any format into `Pieces`. Each format's own library parses it, and no model's code is run."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from maskwright.errors import VocabularyError
from maskwright.vocabulary.config import Configuration
from maskwright.vocabulary.files import find_tokenizer, missing_content, read_bytes, read_configuration
from maskwright.vocabulary.formats.gguf_file import read_gguf
from maskwright.vocabulary.formats.sentencepiece_model import read_sentencepiece
from maskwright.vocabulary.formats.tekken import read_tekken, read_tekkenizer
from maskwright.vocabulary.formats.tiktoken_ranks import read_encoding, read_ranks
from maskwright.vocabulary.formats.tokenizer_json import parse_tokenizer, read_description
from maskwright.vocabulary.pieces import Pieces

# How each format begins. Names do not tell: `tokenizer.model` is SentencePiece in Llama 2 and tiktoken in Llama 3.
_GGUF = re.compile(rb"GGUF")
_RANKS = re.compile(rb"(\xef\xbb\xbf)?\s*[A-Za-z0-9+/]+=*[ \t]+\d")
_SENTENCEPIECE = re.compile(rb"\n[\x80-\xff]?[\x00-\x7f]\n")
_HEAD_BYTES = 256

_ADVICE = "give a model's folder, or a tokenizer.json, tiktoken, Tekken, SentencePiece or GGUF file"


def is_gguf(path: Path) -> bool:
    return path.is_file() and _GGUF.match(read_bytes(path, _HEAD_BYTES)) is not None


def is_tiktoken(path: Path) -> bool:
    return path.is_file() and _RANKS.match(read_bytes(path, _HEAD_BYTES)) is not None


def read_files(place: Path, fetch_templates: Callable[[], None]) -> tuple[Pieces, Configuration]:
    """A folder's tokenizer, or the one in this file, and the configuration beside it."""
    if is_gguf(place):  # It is a whole model, and its neighbours may be any other's.
        return read_gguf(place), Configuration()
    path = find_tokenizer(place)
    configuration = read_configuration(path, fetch_templates)
    if path.suffix != ".json":
        return _completed(_read_by_content(path, configuration), configuration), configuration
    description = parse_tokenizer(read_bytes(path), str(path))
    if description.keys() >= {"config", "vocab"}:
        return _completed(read_tekken(description, str(path)), configuration), configuration
    if "model" not in description:
        raise VocabularyError(f"{path} is not laid out as a tokenizer: {_ADVICE}")
    pieces = read_description(description)
    for token, content, special in configuration.listed_tokens():
        pieces.add(token, pieces.added.get(token, content), special=special)
    return pieces, configuration


def _read_by_content(path: Path, configuration: Configuration) -> Pieces:
    head = read_bytes(path, _HEAD_BYTES)
    if _GGUF.match(head):
        return read_gguf(path)
    if _RANKS.match(head):
        return read_ranks(path, configuration)
    if _SENTENCEPIECE.match(head):
        return read_sentencepiece(read_bytes(path), str(path), configuration.tokenizer_config.get("add_prefix_space"))
    raise VocabularyError(f"{path} is not a tokenizer: {missing_content(head) or _ADVICE}")


def _completed(pieces: Pieces, configuration: Configuration) -> Pieces:
    """With the tokens that transformers would add when it made a `tokenizer.json`. They may rename the file's own."""
    for content, token in configuration.added_tokens.items():
        pieces.add(token, content, special=False)
    for token, content, special in configuration.listed_tokens():
        pieces.add(token, content, special=special)
    for name in configuration.role_names():
        if (found := pieces.find(name)) is not None:
            pieces.add(found, name, special=True)
    return pieces


def read_object(tokenizer: Any) -> Pieces:
    """A tokenizer in memory. It is known by what it offers, so that no library is imported to ask."""
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if hasattr(backend, "to_str"):
        return read_description(parse_tokenizer(backend.to_str().encode(), "the tokenizer"))
    if hasattr(tokenizer, "decode_single_token_bytes"):
        return read_encoding(tokenizer)
    if hasattr(tokenizer, "serialized_model_proto"):
        return read_sentencepiece(tokenizer.serialized_model_proto(), "the tokenizer")
    if hasattr(tokenizer, "id_to_byte_piece"):
        return read_tekkenizer(tokenizer)
    # mistral-common's wrappers, from transformers' own inwards.
    for name in ("tokenizer", "instruct_tokenizer", "_model"):
        inner = getattr(tokenizer, name, None)
        if (
            any(type(part).__module__.startswith("mistral_common.") for part in (tokenizer, inner))
            and inner is not None
        ):
            return read_object(inner)
    raise VocabularyError(
        f"a {type(tokenizer).__name__} is not backed by the tokenizers library, tiktoken, sentencepiece or "
        "mistral-common; use Vocabulary.from_pretrained, or build the Vocabulary from a list of token bytes"
    )
