"""Has transformers load the tokenizer that a `Vocabulary` reads, for prompts to be encoded with."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from maskwright.errors import VocabularyError
from maskwright.extras import needs_extra
from maskwright.vocabulary.files import find_tokenizer, locate, parse_object, read_bytes
from maskwright.vocabulary.formats import is_gguf, is_tiktoken

TOKENIZER_OPTIONS: dict[str, Any] = {"trust_remote_code": False, "mistral_format": False}
"""Where mistral-common is installed, transformers would otherwise give a Mistral model a class without a template."""


def load_pretrained(source: str | os.PathLike[str]) -> Any:
    """The tokenizer of a folder, a hub id or a GGUF file, with its chat template. The errors are transformers' own."""
    tokenizer = _load(source)
    if tokenizer.chat_template is None:
        tokenizer.chat_template = _processors_template(tokenizer) or _tekken_template(tokenizer)
    return tokenizer


def _load(source: str | os.PathLike[str]) -> Any:
    with needs_extra("chat"):
        from transformers import AutoTokenizer, PreTrainedTokenizerFast
    place = Path(os.path.expanduser(source))
    path = _find(place)
    if path and is_gguf(path):
        return AutoTokenizer.from_pretrained(path.parent, gguf_file=path.name, **TOKENIZER_OPTIONS)
    if place.is_file():
        raise VocabularyError(f"{place} holds no chat template; give the model's folder")
    source = place if place.is_dir() else source
    try:
        return AutoTokenizer.from_pretrained(source, **TOKENIZER_OPTIONS)
    except ValueError:
        # Kimi's configuration asks for its own code, which the plain class can do without.
        if (path := _find(source)) and is_tiktoken(path):
            return PreTrainedTokenizerFast.from_pretrained(source)
        raise


def _processors_template(tokenizer: Any) -> Any:
    """Vision models may keep theirs with the processor."""
    from transformers.utils.hub import cached_file

    found = cached_file(tokenizer.name_or_path, "chat_template.json", _raise_exceptions_for_missing_entries=False)
    return found and parse_object(read_bytes(Path(found)), found)["chat_template"]


def _tekken_template(tokenizer: Any) -> str | None:
    """Mistral's own checkpoints have no template. mistral-common writes the one that suits their Tekken file."""
    path = Path(getattr(tokenizer, "vocab_file", None) or "")
    if not path.match("tekken*.json"):
        return None
    try:
        from mistral_common.integrations.chat_templates.chat_templates import convert_tokenizer_to_chat_template

        return str(convert_tokenizer_to_chat_template(path, use_special_token_variables=False))
    except Exception:  # Completions need none, and the caller may have a template of its own.
        return None


def _find(source: str | os.PathLike[str]) -> Path | None:
    try:
        return find_tokenizer(locate(source))
    except VocabularyError:  # transformers knows further formats.
        return None
