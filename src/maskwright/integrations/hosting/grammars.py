"""A server's vocabulary and its compiled grammars."""

from __future__ import annotations

import logging
import threading
from collections.abc import Collection
from concurrent.futures import Future
from typing import Any

from maskwright.chat.cache import WeighedCache
from maskwright.errors import VocabularyError
from maskwright.grammar import Grammar
from maskwright.integrations.hosting.options import Spec
from maskwright.limits import Limits
from maskwright.pool import CompilerPool
from maskwright.vocabulary import Vocabulary

_SHARE_OF_CACHE = 64
"""A grammar is weighed by its spec's text, and takes some tens of times as much memory."""


def read_vocabulary(
    tokenizer: Any, source: str, revision: str | None, size: int, stop_ids: Collection[int], limits: Limits
) -> Vocabulary:
    """From the host's tokenizer, or from the files at `source` if that is of a class of the host's own."""
    stops = [token for token in stop_ids if token is not None and 0 <= token < size] or None
    try:
        read = Vocabulary.from_tokenizer(tokenizer, size=size, stop_ids=stops, limits=limits)
    except VocabularyError:
        read = Vocabulary.from_pretrained(source, revision=revision, size=size, stop_ids=stops, limits=limits)
    return as_hosted(read, limits)


def as_hosted(vocabulary: Vocabulary, limits: Limits, control_ids: Collection[int] = ()) -> Vocabulary:
    """With these control tokens too. A host decodes a reply with the end of its prompt, so a leading space stays."""
    if not vocabulary.drops_leading_space and vocabulary.control_ids.issuperset(control_ids):
        return vocabulary
    controls = [token for token in vocabulary.control_ids.union(control_ids) if token < vocabulary.size]
    tokens = map(vocabulary.token_bytes, range(vocabulary.size))
    return Vocabulary(tokens, stop_ids=vocabulary.stop_ids, control_ids=controls, limits=limits)


class Grammars:
    """Any thread may ask. Those that want one spec at once, as the replies to one prompt do, share the outcome."""

    def __init__(self, limits: Limits, logger: logging.Logger) -> None:
        self._pool, self._logger = CompilerPool(limits), logger
        self._capacity = limits.cache_bytes // _SHARE_OF_CACHE
        self._lock = threading.Lock()  # guards `_asked`
        self._asked: dict[Spec, Future[Grammar]] = {}
        self.clear()

    def get(self, spec: Spec) -> Grammar:
        with self._lock:
            is_first = spec not in self._asked
            outcome = self._asked.setdefault(spec, Future())
        if is_first:
            try:
                outcome.set_result(self._cache.get(spec, lambda: self._compile(spec), lambda grammar: len(spec.text)))
            except BaseException as error:
                outcome.set_exception(error)
            with self._lock:
                del self._asked[spec]
        return outcome.result()

    def clear(self) -> None:
        self._cache = WeighedCache[Grammar](self._capacity)

    def close(self) -> None:
        self._pool.close()

    def _compile(self, spec: Spec) -> Grammar:
        grammar = self._pool.compile(spec.kind, spec.text, **dict(spec.options))
        if grammar.relaxed:
            places = ", ".join(dropped.pointer for dropped in grammar.relaxed)
            self._logger.warning("maskwright was asked to relax, and does not enforce %.500r", places)
        return grammar
