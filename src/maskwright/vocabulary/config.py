"""What a model's configuration says of its tokens: the width of the logits, the stop ids, the tokens with a role."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

MAX_WIDTH = 2**31 - 1

LANGUAGE_SECTIONS = ("text_config", "llm_config")
"""Where multimodal models keep their language model. Other sections, such as a vision tower's, count other ids."""

_TOKEN_LISTS = ("additional_special_tokens", "extra_special_tokens")


@dataclass
class Configuration:
    """Each mapping is the file of that name, or is empty."""

    config: Mapping[str, Any] = field(default_factory=dict)
    generation_config: Mapping[str, Any] = field(default_factory=dict)
    tokenizer_config: Mapping[str, Any] = field(default_factory=dict)
    special_tokens_map: Mapping[str, Any] = field(default_factory=dict)
    added_tokens: Mapping[str, Any] = field(default_factory=dict)
    kept_templates: Callable[[], list[str]] = list
    """Reads the chat templates that have files of their own."""

    def width(self) -> int | None:
        for section in _sections(self.config):
            width = section.get("vocab_size")
            if type(width) is int and 0 < width <= MAX_WIDTH:
                return width
        return None

    def stop_ids(self) -> set[int]:
        return self._ids(lambda key: key == "eos_token_id")

    def stop_names(self) -> set[str]:
        return self._names(lambda key: key == "eos_token")

    def role_ids(self) -> set[int]:
        """The tokens that begin, end or pad a text, stand for an image, and so on."""
        return self._ids(lambda key: key.endswith(("_token_id", "_token_index")))

    def role_names(self) -> set[str]:
        return self._names(lambda key: key.endswith("_token") or key in _TOKEN_LISTS)

    def listed_tokens(self) -> Iterator[tuple[int, str, bool]]:
        """The id, text and `special` flag of each added token that `tokenizer_config.json` lists."""
        for token, entry in (self.tokenizer_config.get("added_tokens_decoder") or {}).items():
            yield int(token), entry["content"], bool(entry.get("special"))

    def templates(self) -> list[str]:
        return [*texts_in(self.tokenizer_config.get("chat_template")), *self.kept_templates()]

    def _ids(self, is_wanted: Callable[[str], bool]) -> set[int]:
        found: set[int] = set()
        for section in (*_sections(self.config), *_sections(self.generation_config)):
            for value in (value for key, value in section.items() if is_wanted(key)):
                listed = value if isinstance(value, list | tuple) else [value]
                found.update(token for token in listed if type(token) is int and token >= 0)
        return found

    def _names(self, is_wanted: Callable[[str], bool]) -> set[str]:
        entries = (*self.tokenizer_config.items(), *self.special_tokens_map.items())
        return {name for key, value in entries if is_wanted(key) for name in texts_in(value) if name}


def texts_in(value: Any) -> Iterator[str]:
    """Tokens and templates are kept as a text, as an object with its `content`, or as a list or table of those."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from texts_in(value["content"] if "content" in value else list(value.values()))
    elif isinstance(value, list | tuple):
        for part in value:
            yield from texts_in(part)


def _sections(config: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """The most specific first, and the root last."""
    for name in LANGUAGE_SECTIONS:
        if isinstance(section := config.get(name), Mapping):
            yield section
    yield config
