"""Finds and reads a model's tokenizer and configuration files."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from maskwright.errors import VocabularyError
from maskwright.vocabulary.config import Configuration, texts_in

TOKENIZER_NAMES = [
    "tokenizer.json",
    "tekken.json",
    "tiktoken.model",
    "tokenizer.model",
    "spiece.model",
    "tekken*.json",
    "*.tiktoken",
    "*.model.v*",
]
"""In the order of preference. A GGUF file comes after them all."""

_TEMPLATE_NAMES = ["chat_template.jinja", "additional_chat_templates/*.jinja"]
_TEMPLATE_HOLDERS = ["chat_template.json", "processor_config.json"]
_CONFIG_NAMES = ["config.json", "generation_config.json", "tokenizer_config.json", "special_tokens_map.json"]
_OTHER_FORMATS_CONFIG_NAMES = ["params.json", "added_tokens.json"]

_GGUF_WITHOUT_TOKENS = re.compile(r"mmproj|-(?!00001)\d{5}-of-\d{5}\.gguf$")
"""An image encoder, or a later part of a split model."""


def locate(source: str | os.PathLike[str], revision: str | None = None, gguf_file: str | None = None) -> Path:
    """The folder or file itself, or a cached folder with a hub model's small files. Only `gguf_file` holds weights."""
    name = os.fspath(source)
    if os.path.exists(local := os.path.expanduser(name)):
        return Path(local, gguf_file or "")
    if not isinstance(source, str) or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name):
        raise VocabularyError(f"{name} is not a folder or a file; give a model's folder, hub id or tokenizer file")
    if gguf_file:
        return _download(name, revision, [gguf_file]) / gguf_file
    usual, *others = TOKENIZER_NAMES
    folder = _download(name, revision, [usual, *_CONFIG_NAMES])
    return folder if (folder / usual).exists() else _download(name, revision, others + _OTHER_FORMATS_CONFIG_NAMES)


def fetch_templates(source: str | os.PathLike[str], snapshot: Path) -> None:
    """Adds a hub model's chat templates to the folder that `locate` gave. Few tokenizers need them."""
    if not os.path.exists(os.path.expanduser(source)):
        _download(os.fspath(source), snapshot.name, _TEMPLATE_NAMES + _TEMPLATE_HOLDERS)


def _download(name: str, revision: str | None, patterns: list[str]) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class Silent(tqdm):
        """A progress bar would show even when the files, which are small, are all cached."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]

    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=patterns, tqdm_class=Silent))
    except Exception as error:  # The hub's client also lets its HTTP library's errors through.
        cause = str(error).strip().partition("\n")[0]
        raise VocabularyError(f"{name} is not a folder, and the hub did not provide it: {cause}") from error


def find_tokenizer(place: Path) -> Path:
    """The file that holds a folder's tokenizer. A file is its own."""
    if not place.is_dir():
        return place
    for pattern in (*TOKENIZER_NAMES, "*.gguf"):
        found = sorted(path for path in place.glob(pattern) if not _GGUF_WITHOUT_TOKENS.search(path.name))
        if len(found) > 1:
            raise VocabularyError(f"{place} has both {found[0].name} and {found[1].name}; give the file that you mean")
        if found:
            return found[0]
    raise VocabularyError(
        f"{place} has no tokenizer.json, and no tiktoken, Tekken, SentencePiece or GGUF file; name a hub model's GGUF "
        "file with gguf_file, or load the tokenizer with transformers and use Vocabulary.from_tokenizer"
    )


def read_configuration(tokenizer: Path, fetch: Callable[[], None]) -> Configuration:
    """From the files beside a tokenizer's. `fetch` is called before the templates are looked for."""
    folder = tokenizer.parent
    configuration = Configuration(
        config=_read_config(folder / "config.json"),
        generation_config=_read_config(folder / "generation_config.json"),
        tokenizer_config=_read_config(folder / "tokenizer_config.json"),
        special_tokens_map=_read_config(folder / "special_tokens_map.json"),
        kept_templates=partial(_read_templates, folder, fetch),
    )
    if tokenizer.name != "tokenizer.json":
        # Meta's and Mistral's own checkpoints have a params.json in place of config.json.
        configuration.config = configuration.config or _read_config(folder / "params.json")
        configuration.added_tokens = _read_config(folder / "added_tokens.json")
    return configuration


def _read_templates(folder: Path, fetch: Callable[[], None]) -> list[str]:
    fetch()
    paths = [path for pattern in _TEMPLATE_NAMES for path in folder.glob(pattern)]
    held = [_read_config(folder / name).get("chat_template") for name in _TEMPLATE_HOLDERS]
    return [*(read_bytes(path).decode(errors="replace") for path in paths), *texts_in(held)]


def _read_config(path: Path) -> dict[str, Any]:
    """A JSON object, which is empty if the file does not exist."""
    return parse_object(read_bytes(path), str(path)) if path.exists() else {}


def read_bytes(path: Path, most: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise VocabularyError(f"{path} cannot be read: {error.strerror}") from error


def parse_object(data: bytes, where: str) -> dict[str, Any]:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise VocabularyError(f"{where} is not JSON: {missing_content(data) or error}") from error
    if not isinstance(value, dict):
        raise VocabularyError(f"{where} must hold a JSON object")
    return value


def missing_content(head: bytes) -> str | None:
    """Why a file that begins so is only a stand-in, if it is."""
    if head.startswith(b"version https://git-lfs"):
        return "it is only a Git LFS pointer; fetch the file itself with `git lfs pull`"
    return None if head else "it is empty; download it again"
