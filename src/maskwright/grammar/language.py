"""Questions about a term that front ends ask while they compile. The core answers, over single bytes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from maskwright import _core
from maskwright.errors import GrammarError, LimitError
from maskwright.grammar.terms import NOTHING, Term
from maskwright.work import Work

Answer = TypeVar("Answer")

MAX_DEPTH = 1000
"""The core takes no deeper term."""

# What it costs to hand a term over. A small one is paid for by the step that made it.
_FREE_RECORDS = 32
_RECORDS_PER_STEP = 4
_NUMBERS_PER_RECORD = 64


def byte_vocabulary(words: Iterable[bytes] = (), cache_bytes: int = 64 << 20) -> _core.Vocabulary:
    """Each byte is the token of that id. Then come a stop token and the words."""
    tokens = [*(bytes([byte]) for byte in range(256)), b"", *words]
    return _core.Vocabulary(
        tokens, control_ids=[], stop_ids=[256], size=len(tokens), drops_leading_space=False, cache_bytes=cache_bytes
    )


BYTES = byte_vocabulary()


def pattern(term: Term) -> _core.Pattern:
    """The core's copy of a term: records of kind, counts, parts and numbers, each after its parts."""
    if term.native is None:
        if term.depth > MAX_DEPTH:
            raise GrammarError(f"a regular expression is nested more than {MAX_DEPTH} deep; flatten it")
        code: list[int] = []
        places: dict[Term, int] = {}
        place = places.__getitem__
        pending = [(term, reversed(term.parts))]
        while pending:
            top, parts = pending[-1]
            for part in parts:
                if part not in places:
                    pending.append((part, reversed(part.parts)))
                    break
            else:
                code += top.kind, len(top.parts), len(top.numbers), *map(place, top.parts), *top.numbers
                places[top] = len(places)
                pending.pop()
        term.weight = max(len(places) + len(code) // _NUMBERS_PER_RECORD - _FREE_RECORDS, 0) // _RECORDS_PER_STEP
        term.native = _core.Pattern(code)
    native: _core.Pattern = term.native
    return native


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
