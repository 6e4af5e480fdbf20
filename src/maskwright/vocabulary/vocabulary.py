"""A model's tokens, and the text that they spell."""

from __future__ import annotations

import codecs
import operator
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from maskwright import _core
from maskwright.errors import VocabularyError
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.vocabulary.config import MAX_WIDTH, Configuration, texts_in
from maskwright.vocabulary.control import default_control_ids
from maskwright.vocabulary.files import fetch_templates, locate
from maskwright.vocabulary.formats import read_files, read_object
from maskwright.vocabulary.pieces import MAX_TOKENS, Pieces


class Vocabulary:
    """The tokens of one model. Make one and share it: it holds the cache that all grammars and threads draw on."""

    __slots__ = ("_control_ids", "_drops_leading_space", "_limits", "_native", "_size", "_stop_ids", "_tokens")

    def __init__(
        self,
        tokens: Iterable[bytes],
        *,
        stop_ids: Iterable[int],
        control_ids: Iterable[int] = (),
        text_ids: Iterable[int] = (),
        size: int | None = None,
        drops_leading_space: bool = False,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        """`tokens[id]` are a token's bytes, or a control token's text; one without bytes is never allowed. `text_ids`
        are text even if `control_ids` has them. `size` is the width of the logits. With `drops_leading_space`, a
        reply's first token loses one leading space."""
        self._tokens = list(tokens)
        if not set(map(type, self._tokens)) <= {bytes}:
            raise VocabularyError("every token must be a bytes object; Vocabulary.from_tokenizer reads tokenizers")
        self._size = len(self._tokens) if size is None else size
        if type(self._size) is not int or not 0 < self._size <= MAX_WIDTH:
            raise VocabularyError(f"the vocabulary's size must be an integer from 1 to {MAX_WIDTH}, not {self._size!r}")
        self._stop_ids = tuple(sorted(_checked_ids("stop_ids", stop_ids, min(self._size, MAX_TOKENS))))
        texts = _checked_ids("text_ids", text_ids, len(self._tokens))
        if stops := texts.intersection(self._stop_ids):
            raise VocabularyError(f"text_ids holds {min(stops)}, but a stop token is never text; leave it out of one")
        self._control_ids = _checked_ids("control_ids", control_ids, len(self._tokens)) - texts
        self._tokens += [b""] * (max(self._stop_ids, default=0) + 1 - len(self._tokens))
        self._drops_leading_space, self._limits = bool(drops_leading_space), limits
        self._native = _core.Vocabulary(
            self._tokens,
            control_ids=sorted(self._control_ids),
            stop_ids=list(self._stop_ids),
            size=self._size,
            drops_leading_space=self._drops_leading_space,
            cache_bytes=limits.cache_bytes,
        )

    @classmethod
    def from_pretrained(
        cls,
        source: str | os.PathLike[str],
        *,
        revision: str | None = None,
        gguf_file: str | None = None,
        chat_template: str | None = None,
        size: int | None = None,
        stop_ids: Iterable[int] | None = None,
        control_ids: Iterable[int] | None = None,
        text_ids: Iterable[int] = (),
        limits: Limits = DEFAULT_LIMITS,
    ) -> Vocabulary:
        """From a model's folder, its hub id, or its tokenizer's file. `gguf_file` names one of its files, which the hub
        sends whole. `size`, `stop_ids` and `control_ids` replace what the files say, and `text_ids` are text whatever
        they say. `chat_template` is the text of a further template, whose markers must stay control tokens."""
        place = locate(source, revision, gguf_file)
        with _reading(str(place)):
            pieces, configuration = read_files(place, partial(fetch_templates, source, place))
            pieces.templates += texts_in(chat_template)
            return cls._assemble(pieces, configuration, size, stop_ids, control_ids, text_ids, limits)

    @classmethod
    def from_tokenizer(
        cls,
        tokenizer: Any,
        *,
        config: Any = None,
        generation_config: Any = None,
        chat_template: str | None = None,
        size: int | None = None,
        stop_ids: Iterable[int] | None = None,
        control_ids: Iterable[int] | None = None,
        text_ids: Iterable[int] = (),
        limits: Limits = DEFAULT_LIMITS,
    ) -> Vocabulary:
        """From a tokenizer of transformers, tokenizers, tiktoken, sentencepiece or mistral-common. The model's `config`
        and `generation_config`, as dicts or transformers objects, add the width of the logits and the stop ids that the
        tokenizer does not know. The other options are those of `from_pretrained`."""
        own = {name: getattr(tokenizer, name, None) for name in ("eos_token", "chat_template")}
        roles = getattr(tokenizer, "special_tokens_map", {})
        configuration = Configuration(_as_dict(config), _as_dict(generation_config), own, roles)
        with _reading("the tokenizer"):
            pieces = read_object(tokenizer)
            pieces.templates += texts_in(chat_template)
            return cls._assemble(pieces, configuration, size, stop_ids, control_ids, text_ids, limits)

    @classmethod
    def _assemble(
        cls,
        pieces: Pieces,
        configuration: Configuration,
        size: int | None,
        stop_ids: Iterable[int] | None,
        control_ids: Iterable[int] | None,
        text_ids: Iterable[int],
        limits: Limits,
    ) -> Vocabulary:
        count = pieces.count()
        width = (configuration.width() or count) if size is None else size
        if stop_ids is None:
            named = {pieces.find(name) for name in configuration.stop_names()} - {None}
            found = {*(named or pieces.stop_ids), *configuration.stop_ids()}
            stop_ids = [token for token in found if token is not None and token < min(width, MAX_TOKENS)]
            if not stop_ids:
                warnings.warn("this model names no stop token, so no reply can end; pass stop_ids", stacklevel=3)
        stops, texts = _checked_ids("stop_ids", stop_ids, MAX_TOKENS), _checked_ids("text_ids", text_ids, count)
        if control_ids is None:
            control_ids = default_control_ids(pieces, configuration, stops)
        controls = _checked_ids("control_ids", control_ids, count)
        return cls(
            pieces.token_bytes(controls - texts),
            stop_ids=stops,
            control_ids=controls,
            text_ids=texts,
            size=width,
            drops_leading_space=pieces.spelling.drops_leading_space,
            limits=limits,
        )

    @property
    def native(self) -> _core.Vocabulary:
        return self._native

    @property
    def size(self) -> int:
        """The width of the logits, which may be more or less than the number of tokens."""
        return self._size

    @property
    def stop_ids(self) -> tuple[int, ...]:
        return self._stop_ids

    @property
    def control_ids(self) -> frozenset[int]:
        """Tokens that never match as text. Only a grammar's markup can ask for them."""
        return self._control_ids

    @property
    def drops_leading_space(self) -> bool:
        return self._drops_leading_space

    def token_bytes(self, token: int) -> bytes:
        """A token's bytes, or a control token's text. A padding column has none."""
        if 0 <= token < len(self._tokens):
            return self._tokens[token]
        if 0 <= token < self._size:
            return b""
        raise IndexError(f"token {token} is outside the vocabulary, whose size is {self._size}")

    def decode(self, tokens: Iterable[int]) -> str:
        """A reply's text, as a matcher reads it: without stop tokens, and with control tokens as their letters."""
        stream = TextStream(self)
        return "".join(map(stream.push, tokens)) + stream.flush()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts with an empty cache."""
        build = partial(
            type(self),
            stop_ids=self._stop_ids,
            control_ids=self._control_ids,
            size=self._size,
            drops_leading_space=self._drops_leading_space,
            limits=self._limits,
        )
        return build, (self._tokens,)

    def __repr__(self) -> str:
        return f"<Vocabulary of size {self._size}, stop_ids={self._stop_ids}>"


class TextStream:
    """Decodes one reply token by token, holding back an unfinished character. Bytes that are not UTF-8 give U+FFFD."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._drops_space = vocabulary.drops_leading_space

    def push(self, token: int) -> str:
        token = operator.index(token)
        data = b"" if token in self._vocabulary.stop_ids else self._vocabulary.token_bytes(token)
        if self._drops_space:
            data, self._drops_space = data.removeprefix(b" "), False
        return self._decoder.decode(data)

    def flush(self) -> str:
        return self._decoder.decode(b"", final=True)


def _checked_ids(name: str, ids: Iterable[int], end: int) -> frozenset[int]:
    try:
        checked = frozenset(map(operator.index, ids))
    except TypeError:
        raise VocabularyError(f"{name} must be a collection of integers, not {ids!r}") from None
    if outside := [token for token in checked if not 0 <= token < end]:
        raise VocabularyError(f"{name} holds {min(outside)}, but this vocabulary's ids run from 0 to {end - 1}")
    return checked


def _as_dict(config: Any) -> Mapping[str, Any]:
    if config is None:
        return {}
    return config if isinstance(config, Mapping) else dict(config.to_dict())


@contextmanager
def _reading(where: str) -> Iterator[None]:
    """JSON of the wrong shape shows up as one of Python's own errors."""
    try:
        yield
    except VocabularyError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise VocabularyError(f"{where} is not laid out as its library writes it: {error!r}") from error
