"""Questions about a term that front ends ask while they compile. The core answers, over single bytes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from maskwright import _core
from maskwright._core import MAX_DEPTH as MAX_DEPTH
from maskwright._core import pattern as pattern
from maskwright.errors import GrammarError, LimitError
from maskwright.grammar.terms import NOTHING, Term
from maskwright.work import Work

Answer = TypeVar("Answer")


def byte_vocabulary(words: Iterable[bytes] = (), cache_bytes: int = 64 << 20) -> _core.Vocabulary:
    """Each byte is the token of that id. Then come a stop token and the words."""
    tokens = [*(bytes([byte]) for byte in range(256)), b"", *words]
    return _core.Vocabulary(
        tokens, control_ids=[], stop_ids=[256], size=len(tokens), drops_leading_space=False, cache_bytes=cache_bytes
    )


BYTES = byte_vocabulary()


def _ask(question: Callable[..., Answer], term: Term, *arguments: Any) -> Answer:
    try:
        return question(pattern(term), *arguments)
    except LimitError as error:
        raise GrammarError(str(error), limit=error.limit) from None


def is_empty(term: Term, work: Work) -> bool:
    """Whether no text matches. Like the questions below, it raises a `GrammarError` without a place past a limit."""
    if term.plain or term.nullable:
        return term is NOTHING
    return _ask(BYTES.count, term, 1, work.allowance) == 0


def contains(term: Term, text: str, work: Work) -> bool:
    return _ask(BYTES.contains, term, text.encode(errors="surrogatepass"), work.allowance)


def count(term: Term, cap: int, work: Work) -> int:
    """The number of texts that match, or `cap` if there are more."""
    return _ask(BYTES.count, term, cap, work.allowance)


def texts(term: Term, cap: int, work: Work) -> list[str] | None:
    """Every text that matches, or None if there are more than `cap`."""
    if count(term, cap + 1, work) > cap:
        return None
    return [text.decode() for text in _ask(BYTES.texts, term, work.allowance)]
