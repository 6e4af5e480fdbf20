"""The width of the logits and the stop ids, as a model's configuration files give them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

MAX_WIDTH = 2**31 - 1

LANGUAGE_SECTIONS = ("text_config", "llm_config")
"""Where multimodal models keep their language model. Other sections, such as a vision tower's, count other ids."""


def _sections(config: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """The most specific first, and the root last."""
    for name in LANGUAGE_SECTIONS:
        if isinstance(section := config.get(name), Mapping):
            yield section
    yield config


def configured_width(config: Mapping[str, Any]) -> int | None:
    for section in _sections(config):
        width = section.get("vocab_size")
        if type(width) is int and 0 < width <= MAX_WIDTH:
            return width
    return None


def configured_stop_ids(config: Mapping[str, Any]) -> set[int]:
    found: set[int] = set()
    for section in _sections(config):
        value = section.get("eos_token_id")
        listed = value if isinstance(value, list | tuple) else [value]
        found.update(token for token in listed if type(token) is int and token >= 0)
    return found
