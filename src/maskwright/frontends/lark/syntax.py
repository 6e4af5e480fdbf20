"""Reads the text of a Lark grammar into statements, by recursive descent.

The `lark` library's own parser takes longer over this than all the rest of a compile, and exponential time on an
unclosed literal. The tests hold the two to the same verdicts.
"""

from __future__ import annotations

import re
from typing import Any, NamedTuple, NoReturn

from maskwright.errors import GrammarError
from maskwright.work import Work, place, too_deep

_COMMENT = r"(?://|\#)[^\n]*"
_WORD = re.compile(
    rf"""(?:[ \t]+|\\[ ]*\n|{_COMMENT})*(?:
      (?P<rule>_?[a-z][_a-z0-9]*)
    | (?P<terminal>_?[A-Z][_A-Z0-9]*)
    | (?P<string>"[^"\\\n]*(?:\\.[^"\\\n]*)*"i?)
    | (?P<regex>/[^/\\]*(?:\\[\s\S][^/\\]*)*/[imslux]*)
    | (?P<newline>\r?\n\s*(?:{_COMMENT}\s*)*(?P<continued>\|)?|\Z)
    | (?P<number>[+-]?\d+)
    | (?P<modifier>(?:!\??|\?!?)(?=[_a-z]))
    | (?P<symbol>%(?:ignore|import|declare|override|extend)|->|\.\.|[][(){{}}:,|.~+*?])
    | (?P<stray>.)
    )""",
    re.VERBOSE,
)
_ATOM_STARTS = frozenset({"rule", "terminal", "string", "regex", "(", "["})


class Word(NamedTuple):
    """`kind` is the name of its group in `_WORD`, or the symbol itself."""

    kind: str
    text: str
    match: re.Match[str]


class Syntax(NamedTuple):
    """A statement or an expression. `word` is its name, or where it starts. Names and literals are bare words."""

    kind: str
    word: Word
    parts: list[Any]


Expression = Syntax | Word


def fail(reason: str, where: Expression, *, limit: str | None = None) -> NoReturn:
    match = (where if isinstance(where, Word) else where.word).match
    raise GrammarError(reason, None, *place(match.string, match.start(match.lastgroup or 0)), limit=limit)


def read_statements(text: str, work: Work) -> list[Syntax]:
    return _Reader(text, work).statements()


def _words(text: str, work: Work) -> list[Word]:
    words = []
    for match in _WORD.finditer(text):
        work.spend(2)
        kind = match.lastgroup or ""
        found = match[kind]
        if kind == "symbol":
            kind = found
        elif kind == "newline" and match["continued"]:
            kind = "|"
        words.append(Word(kind, found, match))
        if kind == "stray":
            unclosed = f"this literal is never closed; add {found}"
            fail(unclosed if found in '"/' else f"{found!r} cannot stand here in Lark", words[-1])
    return words


class _Reader:
    def __init__(self, text: str, work: Work) -> None:
        self.limits = work.limits
        self.ahead = _words(text, work)[::-1]

    def take(self, *kinds: str) -> Word | None:
        return self.ahead.pop() if self.ahead[-1].kind in kinds else None

    def expect(self, *kinds: str) -> Word:
        word = self.ahead.pop()
        if word.kind not in kinds:
            found = "the end of the line" if word.kind == "newline" else repr(word.text.strip()[:40])
            fail(f"{found} was not expected; check the brackets, and that each definition reads name: ...", word)
        return word

    def listed(self, between: str, *kinds: str) -> list[Word]:
        words = [self.expect(*kinds)]
        while self.take(between):
            words.append(self.expect(*kinds))
        return words

    def statements(self) -> list[Syntax]:
        found = []
        while self.ahead:
            if not self.take("newline"):
                found.append(self.statement())
                self.expect("newline")
        return found

    def statement(self) -> Syntax:
        if self.take("%import"):
            return self.imports()
        if word := self.take("%ignore"):
            return Syntax("%ignore", word, [self.alternatives(0)])
        if word := self.take("%declare"):
            names = [self.expect("rule", "terminal")]
            while name := self.take("rule", "terminal"):
                names.append(name)
            return Syntax("%declare", word, names)
        directive = self.take("%override", "%extend")
        name = self.expect("rule") if self.take("modifier") else self.expect("rule", "terminal")
        parameters = []
        if name.kind == "rule" and self.take("{"):
            parameters = [word.text for word in self.listed(",", "rule")]
            self.expect("}")
        if self.take("."):
            self.expect("number")
        self.expect(":")
        return Syntax(directive.kind if directive else "definition", name, [parameters, self.alternatives(0)])

    def imports(self) -> Syntax:
        """Its parts are the library's path, which is empty if it is relative, and pairs of a name and its alias."""
        relative = self.take(".")
        path = self.listed(".", "rule", "terminal")
        first = path[0]
        if self.take("("):
            aliases = [(name, name) for name in self.listed(",", "rule", "terminal")]
            self.expect(")")
        else:
            name = path.pop()
            aliases = [(name, self.expect("rule", "terminal") if self.take("->") else name)]
        return Syntax("%import", first, ["" if relative else ".".join(step.text for step in path), aliases])

    def alternatives(self, depth: int) -> Expression:
        first, ways = self.ahead[-1], []
        if depth > self.limits.nesting:
            fail(too_deep(self.limits), first, limit="nesting")
        while True:
            items = []
            while self.ahead[-1].kind in _ATOM_STARTS:
                items.append(self.repeated(depth))
            ways.append(items[0] if len(items) == 1 else Syntax("sequence", first, items))
            if self.take("->"):
                self.expect("rule")
            if not self.take("|"):
                return ways[0] if len(ways) == 1 else Syntax("choice", first, ways)

    def repeated(self, depth: int) -> Expression:
        """A repeat's parts are its item, and then a quantifier or one or two numbers."""
        first = self.ahead[-1]
        if self.take("("):
            item = self.alternatives(depth + 1)
            self.expect(")")
        elif self.take("["):
            item = Syntax("repeat", first, [self.alternatives(depth + 1)])
            self.expect("]")
        else:
            item = self.value(depth)
        if quantifier := self.take("*", "+", "?"):
            return Syntax("repeat", first, [item, quantifier])
        if self.take("~"):
            least = self.expect("number")
            return Syntax("repeat", first, [item, least, self.expect("number") if self.take("..") else least])
        return item

    def value(self, depth: int) -> Expression:
        word = self.expect("rule", "terminal", "string", "regex")
        if word.kind == "string" and self.take(".."):
            return Syntax("range", word, [word, self.expect("string")])
        if word.kind != "rule" or not self.take("{"):
            return word
        if depth >= self.limits.nesting:
            fail(too_deep(self.limits), word, limit="nesting")
        arguments = [self.value(depth + 1)]
        while self.take(","):
            arguments.append(self.value(depth + 1))
        self.expect("}")
        return Syntax("template", word, arguments)
