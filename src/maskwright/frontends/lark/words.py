"""Cuts the text of a Lark grammar into words, and places errors at them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn

from maskwright.errors import GrammarError
from maskwright.work import Work, place

_COMMENT = r"(?://|\#)[^\n]*"
_EXPONENT = r"[eE][+-]?[0-9]+"
_WORD = re.compile(
    rf"""(?:[ \t]+|\\[ ]*\r?\n|{_COMMENT})*(?:
      (?P<rule>_?[a-z][_a-z0-9]*(?:-(?!>)[_a-z0-9]*)*)
    | (?P<terminal>_?[A-Z][_A-Z0-9]*(?:-(?!>)[_A-Z0-9]*)*)
    | (?P<string>"[^"\\\n]*(?:\\.[^"\\\n]*)*"i?)
    | (?P<regex>/[^/\\]*(?:\\[\s\S][^/\\]*)*/[imslux]*)
    | (?P<newline>\r?\n\s*(?:{_COMMENT}\s*)*(?P<continued>\|)?|\Z)
    | (?P<hexadecimal>0[xX][0-9a-fA-F]+)
    | (?P<real>[+-]?[0-9]+(?:\.(?!\.)[0-9]*(?:{_EXPONENT})?|{_EXPONENT}))
    | (?P<number>[+-]?\d+)
    | (?P<modifier>(?:!\??|\?!?)(?=[_a-z]))
    | (?P<symbol>%(?:ignore|import|declare|override|extend|lark|if)|->|\.\.|::|[][(){{}}:,|.~+*?&=_])
    | (?P<token><[^<>\s]+>)
    | (?P<json>%(?:json|regex|llguidance|grammar_options))\s*
    | (?P<stray>[%@][\w-]*|.)
    )""",
    re.VERBOSE,
)
_SKIPPER = json.JSONDecoder(parse_int=len, parse_float=len)  # It only finds where a value ends.


class Word(NamedTuple):
    """`kind` is the name of its group in `_WORD`, or the symbol itself. The text of a `%json` is its JSON."""

    kind: str
    text: str
    match: re.Match[str]


class Syntax(NamedTuple):
    """A statement or an expression. `word` is its name, or where it starts. Names and literals are bare words."""

    kind: str
    word: Word
    parts: list[Any]


Expression = Syntax | Word


def origin(where: Expression) -> tuple[str, int]:
    match = (where if isinstance(where, Word) else where.word).match
    return match.string, match.start(match.lastgroup or 0)


def fail(reason: str, where: Expression, *, limit: str | None = None) -> NoReturn:
    raise GrammarError(reason, None, *place(*origin(where)), limit=limit)


@contextmanager
def placed(where: Expression, lead: str = "") -> Iterator[None]:
    """Gives this place to the errors that have no line yet."""
    try:
        yield
    except RecursionError:
        fail(f"{lead}this is nested too deeply for Python's stack; flatten it, or lower its counts", where)
    except GrammarError as error:
        if error.line is not None:
            raise
        raise GrammarError(lead + error.reason, error.pointer, *place(*origin(where)), limit=error.limit) from None


def read_words(text: str, work: Work) -> list[Word]:
    """The last word is a newline."""
    words: list[Word] = []
    offset: int | None = 0
    while offset is not None:
        matches, offset = _WORD.finditer(text, offset), None
        for match in matches:
            work.spend(2)
            kind = match.lastgroup or ""
            found = match[kind]
            if kind == "symbol":
                kind = found
            elif kind == "newline" and match["continued"]:
                kind = "|"
            elif kind == "stray":
                fail(_why_stray(found), Word(kind, found, match))
            elif kind == "json":
                words.append(_json_word(match, work))
                offset = match.end() + len(words[-1].text)
                break
            words.append(Word(kind, found, match))
    return words


def _json_word(match: re.Match[str], work: Work) -> Word:
    directive = Word(match["json"], "", match)
    try:
        _, end = _SKIPPER.raw_decode(match.string, match.end())
    except json.JSONDecodeError as error:
        reason = f"{directive.kind} must be followed by JSON: {error.msg}"
        raise GrammarError(reason, None, error.lineno, error.colno) from None
    except RecursionError:
        fail("this JSON is nested too deeply; flatten it", directive)
    work.spend((end - match.end()) // 64)
    return directive._replace(text=match.string[match.end() : end])


def _why_stray(found: str) -> str:
    if found in ('"', "/"):
        return f"this literal is never closed; add {found}"
    if found.startswith("@"):
        return f"{found[:40]} names a grammar outside this text; paste it in with %lark or %json"
    if found.startswith("%"):
        return f"{found[:40]} is not a supported directive; correct it, or write its texts out as rules"
    return f"{found!r} cannot stand here in Lark"
