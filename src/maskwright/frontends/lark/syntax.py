"""Reads the words of a Lark grammar into statements, by recursive descent.

The `lark` library's own parser takes longer over this than all the rest of a compile, and exponential time on an
unclosed literal. The tests hold the two to the same verdicts, but for what llguidance adds.
"""

from __future__ import annotations

from operator import attrgetter
from typing import NamedTuple

from maskwright.frontends.lark.words import Expression, Syntax, Word, fail, read_words
from maskwright.frontends.regex.parser import read_count
from maskwright.work import Work, too_deep

_PLAIN_VALUES = ("rule", "terminal", "string", "regex")
_ADDED_VALUES = ("token", "%json", "%regex", "%lark")
_ITEM_STARTS = frozenset({*_PLAIN_VALUES, *_ADDED_VALUES, "(", "[", "~"})
SETTING_DIRECTIVES = ("%llguidance", "%grammar_options")  # The second is xgrammar's.
_ADDED_KINDS = frozenset({*_ADDED_VALUES, *SETTING_DIRECTIVES, "%if", "::", "&"})
_SUFFIXES = frozenset({"*", "+", "?", "~", "{", "..", "::"})
_CLOSINGS = {"(": ")", "[": "]"}
_QUANTIFIERS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_ENDING = ("string", "regex", "terminal", "%regex")
_OPTION_VALUES = {
    "capture": ("string",),
    "lazy": (),
    "max_chars": ("number",),
    "max_tokens": ("number",),
    "stop": _ENDING,
    "stop_capture": ("string",),
    "suffix": _ENDING,
    "temperature": ("number", "real"),
}


class Head(NamedTuple):
    """What stands between a definition's name and its colon. An option without a value has its own name as one."""

    parameters: list[str]
    has_state: bool
    options: dict[str, Expression]


BARE = Head([], False, {})


class Source(NamedTuple):
    statements: list[Syntax]
    is_extended: bool
    """Whether it holds anything that llguidance reads and Lark does not."""
    functions: list[Syntax]
    """Every call of a function of a rule's state."""


def read_source(text: str, work: Work) -> Source:
    reader = _Reader(text, work)
    statements = reader.statements(0)
    return Source(statements, reader.is_extended, reader.functions)


def _holds_additions(words: list[Word]) -> bool:
    if not _ADDED_KINDS.isdisjoint(map(attrgetter("kind"), words)):
        return True
    texts = set(map(attrgetter("text"), words))
    has_hyphenated_name = any(text[0].isalpha() or text[0] == "_" for text in texts if "-" in text)
    return has_hyphenated_name or not texts.isdisjoint(('""', '""i'))


class _Reader:
    def __init__(self, text: str, work: Work) -> None:
        self.limits = work.limits
        self.ahead = read_words(text, work)[::-1]
        self.is_extended = _holds_additions(self.ahead)
        self.functions: list[Syntax] = []

    def take(self, kind: str) -> Word | None:
        return self.ahead.pop() if self.ahead[-1].kind == kind else None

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

    def check_depth(self, depth: int) -> None:
        if depth > self.limits.nesting:
            fail(too_deep(self.limits), self.ahead[-1], limit="nesting")

    def statements(self, depth: int) -> list[Syntax]:
        """Those of a nested grammar end before its brace."""
        ahead, found = self.ahead, []
        while ahead and not (depth and ahead[-1].kind == "}"):
            if ahead[-1].kind == "newline":
                ahead.pop()
            elif ahead[-1].kind in SETTING_DIRECTIVES:
                found.append(Syntax(ahead[-1].kind, ahead.pop(), []))
            else:
                found.append(self.statement(depth))
                if not (depth and ahead[-1].kind == "}"):
                    self.expect("newline")
        return found

    def statement(self, depth: int) -> Syntax:
        if self.ahead[-1].kind in ("rule", "terminal", "modifier"):
            return self.definition("definition", depth)
        if self.take("%import"):
            return self.imports()
        if word := self.take("%ignore"):
            return Syntax("%ignore", word, [self.alternatives(depth)])
        if word := self.take("%declare"):
            names = [self.expect("rule", "terminal")]
            while self.ahead[-1].kind in ("rule", "terminal"):
                names.append(self.ahead.pop())
            return Syntax("%declare", word, names)
        return self.definition(self.expect("%override", "%extend").kind, depth)

    def definition(self, kind: str, depth: int) -> Syntax:
        name = self.expect("rule") if self.take("modifier") else self.expect("rule", "terminal")
        head = BARE if self.take(":") else self.head(name)
        return Syntax(kind, name, [head, self.alternatives(depth)])

    def head(self, name: Word) -> Head:
        parameters, has_state, options = [], False, {}
        if name.kind == "rule" and self.take("::"):
            self.expect("_")
            has_state = True
        if name.kind == "rule" and self.take("{"):
            parameters = [word.text for word in self.listed(",", "rule")]
            self.expect("}")
        if self.take("."):
            self.expect("number")
        if bracket := self.take("["):
            if name.kind != "rule":
                fail("only a rule takes options; give it a lower-case name", bracket)
            options = self.options()
        self.expect(":")
        return Head(parameters, has_state, options)

    def options(self) -> dict[str, Expression]:
        self.is_extended = True
        options: dict[str, Expression] = {}
        while not self.take("]"):
            key = self.expect("rule")
            if key.text not in _OPTION_VALUES:
                fail(f"{key.text[:40]} is not an option of a rule; use {', '.join(_OPTION_VALUES)}", key)
            if key.text in options:
                fail(f"{key.text} is given twice; remove one", key)
            kinds = _OPTION_VALUES[key.text]
            if not kinds or (key.text == "capture" and self.ahead[-1].kind != "="):
                options[key.text] = key
            elif self.expect("=") and self.ahead[-1].kind not in kinds:
                fail(f"{key.text} takes a {' or '.join(kinds)}", self.ahead[-1])
            else:
                options[key.text] = self.value(0) if kinds is _ENDING else self.ahead.pop()
            if self.ahead[-1].kind != "]":
                self.expect(",")
        return options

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
        ahead = self.ahead
        first, ways = ahead[-1], []
        self.check_depth(depth)
        while True:
            way = self.row(depth)
            ways.append(self.qualified(way, first, depth) if ahead[-1].kind in ("&", "->", "%if") else way)
            if ahead[-1].kind != "|":
                return ways[0] if len(ways) == 1 else Syntax("choice", first, ways)
            ahead.pop()

    def qualified(self, row: Expression, first: Word, depth: int) -> Expression:
        """An alternative, with the other operands of `&`, the alias and the condition that follow its first row."""
        rows = [row]
        while self.take("&"):
            rows.append(self.row(depth))
        way = row if len(rows) == 1 else Syntax("&", first, rows)
        if self.take("->"):
            self.expect("rule")
        word = self.take("%if")
        return Syntax("%if", word, [way, self.formula(depth)]) if word else way

    def row(self, depth: int) -> Expression:
        ahead = self.ahead
        first, items = ahead[-1], []
        while (kind := ahead[-1].kind) in _ITEM_STARTS:
            is_one_word = kind in _PLAIN_VALUES and ahead[-2].kind not in _SUFFIXES
            items.append(ahead.pop() if is_one_word else self.repeated(depth))
        return items[0] if len(items) == 1 else Syntax("sequence", first, items)

    def repeated(self, depth: int) -> Expression:
        """A repeat's parts are its item and its two counts."""
        first = self.ahead[-1]
        negation = self.take("~")
        opening = self.ahead[-1].kind
        if opening in _CLOSINGS:
            self.ahead.pop()
            item = self.alternatives(depth + 1)
            self.expect(_CLOSINGS[opening])
        elif opening in _PLAIN_VALUES and self.ahead[-2].kind in _QUANTIFIERS:
            item = self.ahead.pop()
        else:
            item = self.value(depth)
        if opening == "[":
            item = Syntax("repeat", first, [item, 0, 1])
        if negation:
            self.is_extended = True
            item = Syntax("~", negation, [item])
        counts = self.counts()
        return Syntax("repeat", first, [item, *counts]) if counts else item

    def counts(self) -> tuple[int, int | None] | None:
        opening = self.ahead[-1]
        if opening.kind in _QUANTIFIERS:
            return _QUANTIFIERS[self.ahead.pop().kind]
        least: Word | None
        most: Word | None
        if opening.kind == "~" and self.ahead[-2].kind == "number":
            self.ahead.pop()
            least = self.ahead.pop()
            most = self.expect("number") if self.take("..") else least
        elif self.take("{"):
            self.is_extended = True
            least = None if self.ahead[-1].kind == "," else self.expect("number")
            most = self.take("number") if self.take(",") else least
            self.expect("}")
        else:
            return None
        low = read_count(least.text.lstrip("+-")) if least else 0
        high = read_count(most.text.lstrip("+-")) if most else None
        is_negative = any(word and word.text.startswith("-") for word in (least, most))
        if is_negative or (high is not None and high < low):
            fail("counts must rise from zero or more, as in ~2..5 or {2,5}", least or opening)
        return low, high

    def value(self, depth: int) -> Expression:
        word = self.expect(*_PLAIN_VALUES, *_ADDED_VALUES)
        if word.kind == "string" and self.take(".."):
            return Syntax("range", word, [word, self.expect("string")])
        if word.kind == "%lark":
            return self.nested(word, depth + 1)
        if word.kind != "rule":
            return word
        if self.take("::"):
            return Syntax("::", word, [self.formula(depth)])
        if self.ahead[-1].kind != "{" or self.ahead[-2].kind in ("number", ","):
            return word
        self.check_depth(depth + 1)
        self.ahead.pop()
        arguments = [self.value(depth + 1)]
        while self.take(","):
            arguments.append(self.value(depth + 1))
        self.expect("}")
        return Syntax("template", word, arguments)

    def nested(self, word: Word, depth: int) -> Syntax:
        self.check_depth(depth)
        self.expect("{")
        statements = self.statements(depth)
        if not self.ahead:
            fail("this grammar is never closed; add }", word)
        self.ahead.pop()
        return Syntax("%lark", word, statements)

    def formula(self, depth: int) -> Expression:
        """A number, `_`, a range of bits or a function of these: a rule's state, or a condition on it."""
        self.check_depth(depth)
        word = self.expect("number", "hexadecimal", "_", "[", "rule")
        if word.kind == "[":
            first, _, end, _ = map(self.expect, ("number", ":", "number", "]"))
            return Syntax("bits", word, [first, end])
        if word.kind != "rule":
            return word
        arguments = []
        if self.take("(") and not self.take(")"):
            arguments.append(self.formula(depth + 1))
            while self.take(","):
                arguments.append(self.formula(depth + 1))
            self.expect(")")
        self.functions.append(Syntax("function", word, arguments))
        return self.functions[-1]
