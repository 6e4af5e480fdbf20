"""Fixtures that several test folders share. Nothing here imports torch until a test asks for a model."""

import os

import pytest

import maskwright as mw
from tests import models

# Training a tokenizer would otherwise start threads, and some tests fork.
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")


@pytest.fixture(scope="session")
def hub_vocabulary():
    return mw.Vocabulary.from_pretrained(models.BASE_MODEL)


@pytest.fixture(scope="session")
def hub_tokenizer():
    """The `tokenizers.Tokenizer` of `hub_vocabulary`."""
    from tokenizers import Tokenizer

    return Tokenizer.from_pretrained(models.BASE_MODEL)


@pytest.fixture(scope="session")
def chat_model():
    """The name of a model that follows instructions. Not every mirror of the hub has one."""
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(models.HUB_MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    except OSError as error:
        pytest.skip(f"the hub did not provide {models.HUB_MODEL}: {str(error).splitlines()[0]}")
    return models.HUB_MODEL


@pytest.fixture(scope="session")
def tiny_vocabulary():
    """The vocabulary of `tiny_model`, made without torch."""
    return mw.Vocabulary.from_tokenizer(models.byte_level_tokenizer(), size=384, stop_ids=[2])


@pytest.fixture(scope="session")
def tiny_model_folder(tmp_path_factory):
    return models.save_tiny_model(tmp_path_factory.mktemp("tiny-model"))


@pytest.fixture(scope="session")
def tiny_model(tiny_model_folder):
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(tiny_model_folder)


@pytest.fixture(scope="session")
def tiny_tokenizer(tiny_model_folder):
    """The transformers tokenizer of `tiny_model`. It pads on the left."""
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(tiny_model_folder, padding_side="left")
