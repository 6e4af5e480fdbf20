"""Cuts a grammar into lexemes, and reads its strings and classes."""

from __future__ import annotations

import re
from functools import cache
from typing import NoReturn

from maskwright.errors import GrammarError
from maskwright.frontends.regex.parser import read_count
from maskwright.grammar.nodes import Rule
from maskwright.grammar.terms import LAST_CODE_POINT, MAX_COUNT, Term, chars
from maskwright.work import Work, place

OPTIONS = r'\[(?:[^\]"\r\n]|"[^"\r\n]{0,500}"){0,500}\]'

# In GBNF a dot beside a name is any character. xgrammar has no such dot, and prints names such as `v1..`.
_NAME = r"[A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+)*"
_DOTTED_NAME = r"[A-Za-z0-9_.-]{2,}|[A-Za-z0-9_-]"
_DOTTED_RULE = re.compile(rf"^[ \t]*(?=\.|[\w.-]*\.(?![\w-]))[\w.-]{{2,}}(?:{OPTIONS})?\s*::=", re.MULTILINE)

_CRLF_FILE = re.compile(r"\r\n[ \t]*(?:\Z|[\w.-]+[ \t]*::=)")

_CHARACTER = r"\\x[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\\U[0-9A-Fa-f]{8}|\\."
_ESCAPE = re.compile(_CHARACTER)
_MEMBER = re.compile(rf"({_CHARACTER}|.)(?:-({_CHARACTER}|.))?", re.DOTALL)
_CONTROLS = dict(zip("0abefnrtv", "\0\a\b\x1b\f\n\r\t\v", strict=True))

STRAYS = {
    '"': 'this string is not closed; add "',
    "[": "this class is not closed; add ]",
    "{": "expected counts such as {2}, {2,} or {2,5}",
    "'": "strings take double quotes",
    "::=": "expected a rule's name before ::=, with any options right after it, as in name[lazy]",
    "<": "expected a token, as in <think> or <[100]>",
    "!": "only a token can be negated, as in !<think> or !<[100]>",
}
"""What to say of a symbol that starts no lexeme."""


@cache
def _lexemes(name: str) -> re.Pattern[str]:
    return re.compile(
        rf"""\s*(?:\#[^\r\n]*\s*)*(?:
          (?P<string>"[^"\\]*(?:\\.[^"\\]*)*")
        | (?P<class>\[[^\]\\]*(?:\\.[^\]\\]*)*\])
        | (?P<name>{name})(?P<defines>(?P<options>{OPTIONS})?\s*::=)?
        | (?P<counts>\{{\s*(?:(?P<least>[0-9]+)\s*)?(?:(?P<comma>,)\s*(?:(?P<most>[0-9]+|-1)\s*)?)?\}})
        | (?P<token>(?P<negated>!)?(?:<\[(?P<id>[0-9]+)\]>|(?P<token_name><[^<>\[\s][^<>\r\n]*>)))
        | (?P<symbol>\(=|::=|.|\Z)
        )""",
        re.VERBOSE,
    )


class Scanner:
    """Holds one lexeme: `lexeme` is its match, `kind` its group's name or else the symbol, `start` its offset. It also
    keeps the rules that have been named."""

    def __init__(self, text: str, work: Work) -> None:
        self.text = text.replace("\r\n", "\n") if _CRLF_FILE.search(text) else text
        self.work = work
        self.rules: dict[str, Rule] = {}
        self.first_uses: dict[str, int] = {}
        self._lexemes = _lexemes(_DOTTED_NAME if _DOTTED_RULE.search(text) else _NAME)
        self.advance(0)

    def advance(self, offset: int | None = None) -> None:
        lexeme = self._lexemes.match(self.text, self.lexeme.end() if offset is None else offset)
        assert lexeme and lexeme.lastgroup
        self.lexeme: re.Match[str] = lexeme
        self.kind: str = lexeme["symbol"] if lexeme.lastgroup == "symbol" else lexeme.lastgroup
        self.start: int = lexeme.start("name" if self.kind == "defines" else lexeme.lastgroup)
        if self.kind in ("string", "class") and "::=" in lexeme[self.kind].partition("\n")[2]:
            # GBNF allows a line break inside, but this one has run into the next rule.
            self.fail(STRAYS[self.text[self.start]])

    def fail(self, reason: str, offset: int | None = None, *, limit: str | None = None) -> NoReturn:
        raise GrammarError(reason, None, *place(self.text, self.start if offset is None else offset), limit=limit)

    def rule(self, name: str, offset: int) -> Rule:
        if name not in self.rules:
            self.rules[name], self.first_uses[name] = Rule(), offset
        return self.rules[name]

    def token_id(self, digits: str, offset: int) -> int:
        if not digits.isdigit() or read_count(digits) > MAX_COUNT:
            self.fail(f"expected a token's id, from 0 to {MAX_COUNT}", offset)
        return read_count(digits)

    def string(self) -> str:
        return self._unescaped(self.lexeme["string"][1:-1], self.start + 1)

    def characters(self) -> Term:
        negated, ranges = self.text.startswith("[^", self.start), []
        for member in _MEMBER.finditer(self.text, self.start + 1 + negated, self.lexeme.end() - 1):
            self.work.spend()
            first = ord(self._unescaped(member[1], member.start()))
            last = ord(self._unescaped(member[2], member.start(2))) if member[2] else first
            if last < first:
                self.fail(f"{member[0]} is not a range; reorder it, or write the hyphen as \\-", member.start())
            ranges.append((first, last))
        return chars(ranges, negated=negated)

    def _unescaped(self, source: str, offset: int) -> str:
        def meaning(escape: re.Match[str]) -> str:
            self.work.spend()
            letter, digits = escape[0][1], escape[0][2:]
            if digits and int(digits, 16) <= LAST_CODE_POINT:
                return chr(int(digits, 16))
            if letter.isalnum() and letter not in _CONTROLS:
                self.fail(f"{escape[0]} is not an escape; write \\\\ for a backslash", offset + escape.start())
            return _CONTROLS.get(letter, letter)

        if "\\" not in source:
            return source
        # The round trip joins surrogate pairs, as JSON writes them.
        return _ESCAPE.sub(meaning, source).encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
