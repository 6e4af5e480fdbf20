"""How transformers must be asked for a model's tokenizer, for it to be the one that a `Vocabulary` reads."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from maskwright.errors import VocabularyError
from maskwright.vocabulary.files import find_tokenizer
from maskwright.vocabulary.formats import is_gguf

TOKENIZER_OPTIONS: dict[str, Any] = {"trust_remote_code": False, "mistral_format": False}
"""Where mistral-common is installed, transformers would otherwise give a Mistral model a class without a template."""


def pretrained_arguments(source: str | os.PathLike[str]) -> tuple[str | os.PathLike[str], dict[str, Any]]:
    """The folder or hub id, and the options, for `AutoTokenizer.from_pretrained`."""
    place = Path(os.path.expanduser(source))
    if not place.exists():
        return source, TOKENIZER_OPTIONS
    with suppress(VocabularyError):  # transformers knows further formats.
        if is_gguf(path := find_tokenizer(place)):
            return path.parent, TOKENIZER_OPTIONS | {"gguf_file": path.name}
    if place.is_file():
        raise VocabularyError(f"{place} holds no chat template; give the model's folder")
    return place, TOKENIZER_OPTIONS
