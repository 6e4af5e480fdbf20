"""Turns a prompt into tokens, so that only the template can write a control token.

Before the template runs, each control token's text in the request is swapped for a placeholder that no request can
guess. Afterwards the placeholders are spelled with ordinary tokens.
"""

from __future__ import annotations

import json
import re
import secrets
from collections.abc import Callable
from functools import cached_property, partial
from itertools import zip_longest
from typing import Any

from tokenizers import AddedToken, Tokenizer

from maskwright.chat.dialect import Dialect, any_of
from maskwright.errors import ContextError, RequestError, VocabularyError

_CHARACTERS_PER_TOKEN = 6
"""More than ordinary text has, so that a prompt that fits is seldom tokenised twice."""
_SHORT_TEXT = 1 << 17
"""So many characters are tokenised in a moment, and give an exact count."""
_CUT_TOKENS = 1024
"""Far more than a text can gain by being cut short, which changes only the tokens next to the cut."""


class PromptEncoder:
    def __init__(self, tokenizer: Any, dialect: Dialect) -> None:
        self._is_in_python = hasattr(tokenizer, "tokens_trie")
        if not (self._is_in_python or hasattr(tokenizer, "backend_tokenizer")):
            advice = "load it with mistral_format=False, or use ChatFormat.from_pretrained"
            raise VocabularyError(f"a {type(tokenizer).__name__} is not backed by the tokenizers library; {advice}")
        self._tokenizer, self._dialect = tokenizer, dialect
        reserved = dialect.vocabulary.control_ids | dialect.stop_ids
        self._added: dict[int, AddedToken] = dict(tokenizer.added_tokens_decoder)
        for token in dialect.vocabulary.control_ids - self._added.keys():  # A converted SentencePiece model has such.
            piece = tokenizer.convert_ids_to_tokens(token)
            if piece and piece.encode() == dialect.vocabulary.token_bytes(token):
                self._added[token] = AddedToken(piece, normalized=False)
        self._swallows_blanks = any(added.lstrip for added in self._added.values())
        self._control_ids = {added.content: token for token, added in self._added.items() if token in reserved}
        self._controls, self._reserved_ids = any_of(self._control_ids), set(self._control_ids.values())
        thinking = dialect.thinking_style
        self._texts = [*self._control_ids, *((thinking.begin, thinking.end) if thinking else ()), ""]
        self._typed = any_of(self._texts)
        self._typed_in_json = any_of(json.dumps(text, ensure_ascii=False)[1:-1] for text in self._texts)
        # Letters and digits come through a template's filters, `tojson` and `trim` among them, unchanged.
        self._secret = f"x{secrets.token_hex(12)}"
        self._placeholder_of = {text: f"{self._secret}n{index}x" for index, text in enumerate(self._texts)}
        self._placeholders = re.compile(rf"{self._secret}n(\d+)x")

    def protect(self, value: Any) -> Any:
        """A part of a request, with placeholders in all its strings. It is copied if it needs any."""
        as_json = json.dumps(value, ensure_ascii=False, check_circular=False, default=repr, skipkeys=True)
        return self._protected(value) if self._typed_in_json.search(as_json) else value

    def _protected(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._typed.sub(lambda found: self._placeholder_of[found[0]], value)
        if isinstance(value, dict):
            return {self._protected(key): self._protected(part) for key, part in value.items()}
        return [self._protected(part) for part in value] if isinstance(value, list | tuple) else value

    def protect_calls(self, message: dict[str, Any]) -> dict[str, Any]:
        """Some styles make a tag of a call's name or of a key, and that tag must not be a control token either."""
        calls = [call | {"function": self._kept_apart(call["function"])} for call in message.get("tool_calls", ())]
        return message | {"tool_calls": calls} if calls else message

    def _kept_apart(self, function: dict[str, Any]) -> dict[str, Any]:
        def guarded(word: str) -> str:
            nothing = self._placeholder_of[""]
            return nothing + word + nothing if self._controls.search(f"<{word}></{word}>") else word

        def with_keys(value: Any) -> Any:
            if isinstance(value, dict):
                return {guarded(key) if isinstance(key, str) else key: with_keys(part) for key, part in value.items()}
            return list(map(with_keys, value)) if isinstance(value, list) else value

        return {"name": guarded(function["name"]), "arguments": with_keys(function["arguments"])}

    def reveal(self, text: str) -> str:
        return self._placeholders.sub(lambda found: self._texts[int(found[1])], text)

    def encode(self, prompt: str, most: int | None = None) -> list[int]:
        """The tokens of what a template wrote from protected values. More than `most` raise `ContextError`."""
        return self._within(most, prompt, self._encode_protected, "messages")

    def encode_completion(self, prompt: str, most: int | None = None, *, add_special_tokens: bool = True) -> list[int]:
        encode = partial(self._tokenizer.encode, add_special_tokens=add_special_tokens, verbose=False)
        return self._within(most, prompt, encode, "prompt")

    def _within(self, most: int | None, text: str, encode: Callable[[str], list[int]], field: str) -> list[int]:
        """Tries ever longer starts of a long text, so that a refusal costs about as much as a prompt that fits.

        Its length alone proves nothing: a tokenizer may drop characters, or take any number of them as one token."""
        _check_text(text, field)
        if most is None:
            return list(encode(text))
        size = enough = most + _CUT_TOKENS
        is_long = len(text) > max(_CHARACTERS_PER_TOKEN * enough, _SHORT_TEXT)
        while is_long and size < len(text):
            start = text[:size].rstrip() if self._swallows_blanks else text[:size]
            if (count := len(encode(start))) > enough:
                raise ContextError.of(count * len(text) // size, most, field, "judging by its start")
            size *= min(1 + enough // max(count, 1), _CHARACTERS_PER_TOKEN)
        if len(ids := list(encode(text))) > most:
            raise ContextError.of(len(ids), most, field)
        return ids

    def _encode_protected(self, prompt: str) -> list[int]:
        if self._secret not in prompt:
            return list(self._tokenizer.encode(prompt, add_special_tokens=False, verbose=False))
        if self._is_in_python:
            return self._encode_between_controls(prompt)
        tokenizer, originals = self._renamed
        renamed = self._controls.sub(lambda found: self._alias(found[0]), prompt)
        ids: list[int] = []
        for token in tokenizer.encode(self.reveal(renamed), add_special_tokens=False).ids:
            ids += [originals[token]] if token in originals else self._as_text(token)
        return ids

    def _encode_between_controls(self, prompt: str) -> list[int]:
        """transformers' tokenizers in Python, such as GPT-SW3's, encode each such stretch alone in any case."""
        ids: list[int] = []
        for text, control in zip_longest(self._controls.split(prompt), self._controls.findall(prompt)):
            for token in self._tokenizer.encode(self.reveal(text), add_special_tokens=False, split_special_tokens=True):
                ids += self._as_text(token)
            ids += [self._control_ids[control]] if control else []
        return ids

    def _as_text(self, token: int) -> list[int]:
        """Some models have a control token among their own pieces as well."""
        is_control = token in self._reserved_ids
        return self._dialect.byte_tokens(self._dialect.vocabulary.token_bytes(token)) if is_control else [token]

    def _alias(self, control: str) -> str:
        return f"{self._secret}c{self._control_ids[control]}x"

    @cached_property
    def _renamed(self) -> tuple[Tokenizer, dict[int | None, int]]:
        """The tokenizer with its control tokens under aliases, and the real id of each of its added tokens.

        Encoding the whole prompt with it keeps what depends on position, such as a space put before the first word."""
        original = self._tokenizer.backend_tokenizer
        tokenizer = Tokenizer(original.model)
        tokenizer.normalizer, tokenizer.pre_tokenizer = original.normalizer, original.pre_tokenizer
        names = {
            token: self._alias(added.content) if added.content in self._control_ids else added.content
            for token, added in self._added.items()
        }
        tokenizer.add_tokens(
            [
                AddedToken(names[token], lstrip=added.lstrip, rstrip=added.rstrip, normalized=added.normalized)
                for token, added in self._added.items()
            ]
        )
        return tokenizer, {tokenizer.token_to_id(name): token for token, name in names.items()}


def _check_text(text: str, field: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise RequestError("the prompt holds a lone surrogate, which is not text; remove it", field) from None
