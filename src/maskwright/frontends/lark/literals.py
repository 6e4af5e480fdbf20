"""Strings, regexes and tokens, as Lark and llguidance write them.

The two differ in a few escapes. Lark undoes them before `re` sees the pattern, so that `/\\x2e/` is any character. A
literal is read as the grammar's own dialect reads it, and as the other does if that one cannot.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from maskwright.errors import GrammarError
from maskwright.frontends.lark.anchors import unanchored
from maskwright.frontends.lark.words import Syntax, Word, fail, placed
from maskwright.frontends.regex.dialects import PYTHON, RUST, Dialect
from maskwright.frontends.regex.literals import caseless_terms, literal_term
from maskwright.frontends.regex.parser import Parser, read_count
from maskwright.frontends.regex.tree import Tree
from maskwright.grammar.nodes import Tokens
from maskwright.grammar.terms import LAST_CODE_POINT, MAX_COUNT, Term, chars, concat, has_surrogate
from maskwright.work import Work

Reading = TypeVar("Reading")

_LARK_ESCAPE = re.compile(r'\\(?:\\?"|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)')
_LARK_SPELLINGS = {r"\f": "\f", r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\"": '"', r'\\"': r"\""}
_BYTE_ESCAPE = r"\\(?:x([0-9a-fA-F]{2})|.)"
_ID_RANGE = r"([0-9]+)(?:-([0-9]+))?"


class Pattern(NamedTuple):
    """A terminal, or a part of one."""

    tree: Tree
    size: int
    """Its length as one regular expression. Longer alternatives are tried first, which matters beside a lazy repeat."""


def _either(as_lark: Callable[[], Reading], as_llguidance: Callable[[], Reading], is_extended: bool) -> Reading:
    own, other = (as_llguidance, as_lark) if is_extended else (as_lark, as_llguidance)
    try:
        return own()
    except GrammarError as error:
        if error.limit:
            raise
        try:
            return other()
        except GrammarError:
            raise error from None


def _lark_text(word: Word) -> str:
    """A string's letters, or the source of a regex, with the escapes undone that Lark undoes."""
    body, _, flags = word.text[1:].rpartition(word.text[0])
    if "\n" in body and "x" not in flags:
        fail("this literal cannot be read (a line break in a regex needs the flag x)", word)
    if "\0" in body or has_surrogate(body):
        fail("this literal cannot be read (write a NUL or a surrogate as an escape)", word)
    try:
        text = _LARK_ESCAPE.sub(_unescaped, body.replace("\r\n", "\n").replace("\r", "\n"))
    except ValueError as error:
        fail(f"this literal cannot be read ({error})", word)
    return text.replace("\\\\", "\\") if word.kind == "string" else text


def _unescaped(found: re.Match[str]) -> str:
    written = found[0]
    if written[1] not in "xuU":
        return _LARK_SPELLINGS.get(written, written)
    if len(written) == 2 or int(written[2:], 16) > LAST_CODE_POINT:
        raise ValueError(f"{written} is no character; write one as in \\x41 or \\u00e9")
    return chr(int(written[2:], 16))


def _json_text(word: Word) -> str:
    source = re.sub(_BYTE_ESCAPE, lambda escape: rf"\u00{escape[1]}" if escape[1] else escape[0], word.text)
    try:
        return str(json.loads(source.removesuffix("i")))
    except json.JSONDecodeError as error:
        fail(f"this literal cannot be read ({error.msg})", word)


def string_text(word: Word, is_extended: bool) -> str:
    if "\\" not in word.text:
        return word.text.removesuffix("i")[1:-1]
    text = _either(lambda: _lark_text(word), lambda: _json_text(word), is_extended)
    if text.isascii():
        return text
    # The round trip joins surrogate pairs, as JSON writes them. Apart, they would match nothing.
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def string_term(word: Word, is_extended: bool, work: Work) -> Term:
    text = string_text(word, is_extended)
    if not word.text.endswith("i"):
        return literal_term(text)
    with placed(word, "in this terminal: "):
        work.spend(1 + len(text))
    return concat(*caseless_terms(text, PYTHON.casing, names_tokens=True))


def string_pattern(word: Word, is_extended: bool, work: Work) -> Pattern:
    size = len(re.escape(string_text(word, is_extended))) + len("(?i:)") * word.text.endswith("i")
    return Pattern(string_term(word, is_extended, work), size)


def range_pattern(tree: Syntax, is_extended: bool) -> Pattern:
    first, last = (string_text(end, is_extended) for end in tree.parts)
    if len(first) != 1 or len(last) != 1 or last < first:
        fail('a range goes from one character to a later one, as in "a".."z"', tree)
    return Pattern(chars([(ord(first), ord(last))]), len(re.escape(first + last)) + len("[-]"))


def regex_pattern(word: Word, is_extended: bool, work: Work) -> Pattern:
    source, _, flags = word.text[1:].rpartition("/")
    if "l" in flags:
        fail("the locale flag is not supported; remove the l", word)
    pattern = _either(
        lambda: _parsed(_lark_text(word), flags, PYTHON, work), lambda: _parsed(source, flags, RUST, work), is_extended
    )
    return Pattern(unanchored(pattern.tree, work, even_alone=is_extended), pattern.size)


def _parsed(source: str, flags: str, dialect: Dialect, work: Work) -> Pattern:
    parser = Parser(source, work, dialect, flags="".join(sorted({*dialect.flags, *flags})), keeps_lazy=True)
    return Pattern(parser.parse(), len(f"(?{flags}:)") + len(source))


def token_node(word: Word, work: Work) -> Tokens:
    """`<name>`, `<[1,5-9]>`, `<[^1,5-9]>` or `<[*]>`."""
    work.spend(len(word.text) // 8)
    if not (word.text.startswith("<[") and word.text.endswith("]>")):
        if has_surrogate(word.text):
            fail("no token's name holds a lone surrogate; remove it", word)
        return Tokens(names=[word.text])
    listed = word.text[2:-2]
    if listed == "*":
        return Tokens(negated=True)
    ids = [_id_range(part, word) for part in listed.removeprefix("^").split(",") if part]
    if not ids:
        fail("this lists no token; write ids as in <[7,10-19]>", word)
    return Tokens(ids, negated=listed.startswith("^"))


def _id_range(written: str, word: Word) -> tuple[int, int]:
    if found := re.fullmatch(_ID_RANGE, written):
        first, last = read_count(found[1]), read_count(found[2] or found[1])
        if first <= last <= MAX_COUNT:
            return first, last
    fail(f"{written[:40]!r} is no token id or rising range of them; write <[7,10-19]>, <[^7]> or <[*]>", word)
