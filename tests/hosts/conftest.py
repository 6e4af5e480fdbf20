"""Tests inside a real vLLM or SGLang. `scripts/test-hosts` runs them in each host's own environment."""

import json
import shutil
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download

from tests.models import HUB_MODEL

HOST = next(filter(find_spec, ["vllm", "sglang"]), None)
collect_ignore_glob = ["test_*.py"] if HOST is None else ["test_sglang*" if HOST == "vllm" else "test_vllm*"]

_SPARE_TOKENS = {"<repo_name>": "<think>", "<reponame>": "</think>"}


def _as_ordinary(token):
    """A host would strip a `special` marker from the text before its parser sees it."""
    is_marker = token.get("content") in _SPARE_TOKENS.values()
    return token | {"special": False} if is_marker else token


@pytest.fixture(scope="session")
def host():
    return HOST


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """SmolLM2, with two of its unused tokens renamed so that a reasoning parser finds its markers."""
    source = Path(snapshot_download(HUB_MODEL, allow_patterns=["*.json", "model.safetensors"]))
    folder = tmp_path_factory.mktemp("model")
    for name in ("config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json"):
        text = (source / name).read_text(encoding="utf-8")
        for spare, marker in _SPARE_TOKENS.items():
            text = text.replace(json.dumps(spare), json.dumps(marker))
        (folder / name).write_text(json.dumps(json.loads(text, object_hook=_as_ordinary)), encoding="utf-8")
    shutil.copy(source / "model.safetensors", folder)
    return str(folder)


@pytest.fixture(scope="module")
def make_driver(folder):
    """Takes the options of this host's `Driver`. The drivers end with the module."""
    module, drivers = import_module(f"tests.hosts.{HOST}_driver"), []

    def make(**options):
        drivers.append(module.Driver(folder, **options))
        return drivers[-1]

    yield make
    for driver in reversed(drivers):
        driver.close()
