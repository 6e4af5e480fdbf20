"""Reads the words of a Lark grammar into statements, by recursive descent. The core reads the operators.

The `lark` library's own parser takes longer over this than all the rest of a compile, and exponential time on an
unclosed literal. The tests hold the two to the same verdicts, but for what llguidance adds.
"""

from __future__ import annotations

from typing import NamedTuple

from maskwright._core import lark_expression, lark_has_additions
from maskwright.frontends.lark.words import Expression, Syntax, Word, fail, read_words
from maskwright.frontends.regex.parser import read_count
from maskwright.work import Work, too_deep

_VALUES = ("rule", "terminal", "string", "regex", "token", "%json", "%regex", "%lark")
SETTING_DIRECTIVES = ("%llguidance", "%grammar_options")  # The second is xgrammar's.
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


class _Reader:
    def __init__(self, text: str, work: Work) -> None:
        self.limits = work.limits
        self.ahead = read_words(text, work)[::-1]
        self.is_extended = lark_has_additions(self.ahead)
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
        ends = ("newline", "}") if depth else ("newline",)
        while ahead and not (depth and ahead[-1].kind == "}"):
            kind = ahead[-1].kind
            if kind == "newline":
                ahead.pop()
            elif kind in SETTING_DIRECTIVES:
                found.append(Syntax(kind, ahead.pop(), []))
            else:
                is_definition = kind in ("rule", "terminal", "modifier")
                found.append(self.definition("definition", depth) if is_definition else self.directive(depth))
                if ahead[-1].kind not in ends:
                    self.expect("newline")
        return found

    def directive(self, depth: int) -> Syntax:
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
        return lark_expression(self, self.ahead, depth, self.limits.nesting, Syntax)

    def counts(self) -> tuple[int, int | None] | None:
        """Those in braces or after a tilde."""
        opening = self.ahead[-1]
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
        word = self.expect(*_VALUES)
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
