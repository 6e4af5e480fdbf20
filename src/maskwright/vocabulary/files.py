"""Finds and reads a model's tokenizer and configuration files."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from maskwright.errors import VocabularyError

FILE_NAMES = [
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "config.json",
    "generation_config.json",
]

_MERGES = re.compile(rb'"merges"\s*:\s*\[')


def locate(source: str | os.PathLike[str], revision: str | None = None) -> Path:
    """The folder itself, or the cached copy of a hub model's `FILE_NAMES`. Weights are not fetched."""
    name = os.fspath(source)
    if os.path.isdir(folder := os.path.expanduser(name)):
        return Path(folder)
    if not isinstance(source, str) or os.path.exists(folder) or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name):
        raise VocabularyError(f"{name} is not a folder; give a model's folder or its hub id")

    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class Silent(tqdm):
        """A progress bar would show even when the files, which are small, are all cached."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]

    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=FILE_NAMES, tqdm_class=Silent))
    except Exception as error:  # The hub's client also lets its HTTP library's errors through.
        cause = str(error).strip().partition("\n")[0]
        raise VocabularyError(f"{name} is not a folder, and the hub did not provide it: {cause}") from error


def read_config(path: Path) -> dict[str, Any]:
    """A JSON object, which is empty if the file does not exist."""
    return _parse(_read(path), str(path)) if path.exists() else {}


def read_tokenizer(folder: Path) -> dict[str, Any]:
    path = folder / "tokenizer.json"
    if not path.exists():
        raise VocabularyError(
            f"{folder} has no tokenizer.json; load the tokenizer with transformers and use Vocabulary.from_tokenizer"
        )
    return parse_tokenizer(_read(path), str(path))


def parse_tokenizer(data: bytes, where: str) -> dict[str, Any]:
    """A tokenizer's description, if possible without its merges.

    Merges say nothing about a token's bytes, and take most of the time and memory of parsing. `tokenizers` writes them
    last, so the text before them usually holds all that is needed."""
    if merges := _MERGES.search(data):
        with suppress(VocabularyError):
            head = _parse(data[: merges.end()] + b"]}}", where)
            if head.keys() >= {"added_tokens", "pre_tokenizer", "decoder"} and "vocab" in head.get("model", ()):
                return head
    return _parse(data, where)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise VocabularyError(f"{path} cannot be read: {error.strerror}") from error


def _parse(data: bytes, where: str) -> dict[str, Any]:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise VocabularyError(f"{where} is not JSON: {error}") from error
    if not isinstance(value, dict):
        raise VocabularyError(f"{where} must hold a JSON object")
    return value
