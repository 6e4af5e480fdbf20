"""Cuts the text of a Lark grammar into words, and places errors at them."""

from __future__ import annotations

import json
import re
from functools import partial
from types import TracebackType
from typing import Any, NoReturn

from maskwright import _core
from maskwright._core import Word as Word
from maskwright.errors import GrammarError
from maskwright.work import Work, place

_STEPS_PER_WORD = 2
_SKIPPER = json.JSONDecoder(parse_int=len, parse_float=len)  # It only finds where a value ends.


class Syntax:
    """A statement or an expression. `word` is its name, or where it starts. Names and literals are bare words."""

    __slots__ = ("kind", "parts", "word")

    def __init__(self, kind: str, word: Word, parts: list[Any]) -> None:
        self.kind, self.word, self.parts = kind, word, parts


Expression = Syntax | Word


def origin(where: Expression) -> tuple[str, int]:
    word = where if isinstance(where, Word) else where.word
    return word.source, word.offset


def fail(reason: str, where: Expression, *, limit: str | None = None) -> NoReturn:
    raise GrammarError(reason, None, *place(*origin(where)), limit=limit)


class placed:
    """A context that gives this place to the errors that have no line yet."""

    def __init__(self, where: Expression, lead: str = "") -> None:
        self.where, self.lead = where, lead

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if isinstance(error, RecursionError):
            reason = "this is nested too deeply for Python's stack; flatten it, or lower its counts"
            fail(self.lead + reason, self.where)
        if isinstance(error, GrammarError) and error.line is None:
            line, column = place(*origin(self.where))
            raise GrammarError(self.lead + error.reason, error.pointer, line, column, limit=error.limit) from None


def read_words(text: str, work: Work) -> list[Word]:
    """The last word is a newline."""
    affordable = max(work.left, 0) // _STEPS_PER_WORD
    words = _core.lark_words(text, affordable + 1, partial(_json_end, work))
    work.spend(_STEPS_PER_WORD * len(words))
    if words[-1].kind == "stray":
        fail(_why_stray(words[-1]), words[-1])
    return words


def _json_end(work: Work, directive: Word, start: int) -> int:
    try:
        _, end = _SKIPPER.raw_decode(directive.source, start)
    except json.JSONDecodeError as error:
        reason = f"{directive.kind} must be followed by JSON: {error.msg}"
        raise GrammarError(reason, None, error.lineno, error.colno) from None
    except RecursionError:
        fail("this JSON is nested too deeply; flatten it", directive)
    work.spend((end - start) // 64)
    return end


def _why_stray(word: Word) -> str:
    name = re.split(r"[^\w-]", word.source[word.offset + 1 : word.offset + 40])[0]
    if word.text in ('"', "/"):
        return f"this literal is never closed; add {word.text}"
    if word.text == "@":
        return f"@{name} names a grammar outside this text; paste it in with %lark or %json"
    if word.text == "%":
        return f"%{name} is not a supported directive; correct it, or write its texts out as rules"
    return f"{word.text!r} cannot stand here in Lark"
