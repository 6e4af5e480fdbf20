"""xgrammar's macros: calls that stand for a part of a rule."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

from maskwright.errors import GrammarError
from maskwright.frontends.dispatch import text_dispatch, token_dispatch, token_set
from maskwright.frontends.ebnf.scanner import STRAYS, Scanner
from maskwright.frontends.regex import pattern_term
from maskwright.frontends.regex.dialects import EMBEDDED, PYTHON, Dialect
from maskwright.frontends.regex.unicode import Casing
from maskwright.frontends.substrings import substring_term
from maskwright.grammar.nodes import Node, Rule, Terminal

_DEEPEST_TUPLE = 1  # No macro takes a tuple inside another.
_TRUTHS = {"true": True, "false": False}


@dataclass
class Value:
    """An argument of the `kind` "string", "tuple" or "name", which is also that of numbers and truth values."""

    kind: str
    start: int
    text: str = ""
    items: list[Value] = field(default_factory=list)


class Call:
    """Reads the arguments of a call, from its opening parenthesis, and checks each as the macro takes it."""

    def __init__(self, scanner: Scanner, name: str, start: int) -> None:
        self.scanner, self.name, self.start = scanner, name, start
        self.options: dict[str, Value] = {}
        self.arguments = self._values(0)

    def _values(self, depth: int) -> list[Value]:
        scanner, values = self.scanner, []
        scanner.advance()
        while scanner.kind != ")":
            value = self._value(depth)
            if scanner.kind == "=" and value.kind == "name" and depth == 0:
                scanner.advance()
                self.options[value.text] = self._value(depth)
            else:
                values.append(value)
            if scanner.kind == ",":
                scanner.advance()
            elif scanner.kind != ")":
                scanner.fail(f"expected a comma or ) in {self.name}(...)")
        scanner.advance()
        return values

    def _value(self, depth: int) -> Value:
        scanner = self.scanner
        kind, start = scanner.kind, scanner.start
        scanner.work.spend()
        if kind == "(" and depth < _DEEPEST_TUPLE:
            return Value("tuple", start, items=self._values(depth + 1))
        if kind not in ("string", "name"):
            scanner.fail(STRAYS.get(kind, f"expected a string, a number or a name in {self.name}(...)"))
        text = scanner.string() if kind == "string" else scanner.lexeme["name"]
        scanner.advance()
        return Value(kind, start, text)

    def allow_options(self, *names: str) -> None:
        for name, value in self.options.items():
            if name not in names:
                takes = f"only the options {' and '.join(names)}" if names else "no options"
                self.scanner.fail(f"{self.name} takes {takes}; remove {name}", value.start)

    def string(self, value: Value) -> str:
        if value.kind != "string" and value.text not in _TRUTHS:
            self.scanner.fail("expected a string in double quotes", value.start)
        return value.text

    def trigger(self, value: Value) -> str:
        return self.string(value) or self.scanner.fail("this string is empty; remove it", value.start)

    def token_id(self, value: Value) -> int:
        return self.scanner.token_id(value.text if value.kind == "name" else "", value.start)

    def truth(self, option: str, default: bool) -> bool:
        if (value := self.options.get(option)) is None:
            return default
        if value.text not in _TRUTHS:
            self.scanner.fail(f"{option} must be true or false", value.start)
        return _TRUTHS[value.text]

    def excludes(self) -> list[Value]:
        value = self.options.get("excludes", Value("tuple", self.start))
        if value.kind != "tuple":
            self.scanner.fail("excludes must be in parentheses, as in excludes=(a, b)", value.start)
        return value.items

    def pairs(self) -> list[tuple[Value, Rule]]:
        pairs = []
        for pair in self.arguments:
            if len(pair.items) != 2 or pair.items[1].kind != "name":
                self.scanner.fail("expected a trigger and the name of a rule, in parentheses", pair.start)
            trigger, name = pair.items
            pairs.append((trigger, self.scanner.rule(name.text, name.start)))
        return pairs


@cache
def _dialect(has_flags: bool, is_json_string: bool) -> Dialect:
    """Any `flags=` makes the dot stop at a newline, and only ASCII letters have cases."""
    dialect = replace(EMBEDDED, names_tokens=not is_json_string)
    return replace(dialect, in_line=PYTHON.in_line, casing=Casing.ASCII) if has_flags else dialect


def _regex(call: Call) -> Node:
    call.allow_options("flags", "json_string")
    flags = call.string(call.options["flags"]) if "flags" in call.options else None
    if len(call.arguments) != 1 or (flags and flags.strip("imsu")):
        call.scanner.fail('expected Regex("pattern"), with flags="ims" and json_string=true as options', call.start)
    pattern, escaped = call.string(call.arguments[0]), call.truth("json_string", False)
    try:
        return Terminal(pattern_term(pattern, call.scanner.work, _dialect(flags is not None, escaped), flags), escaped)
    except GrammarError as error:
        call.scanner.fail(f"in this pattern: {error.reason}", call.start, limit=error.limit)


def _substring(call: Call) -> Node:
    call.allow_options()
    return Terminal(substring_term(list(map(call.string, call.arguments)), call.scanner.work))


def _token(call: Call) -> Node:
    call.allow_options()
    if not call.arguments:
        call.scanner.fail(f"{call.name} needs at least one token's id", call.start)
    return token_set(list(map(call.token_id, call.arguments)), negated=call.name == "ExcludeToken")


def _tag_dispatch(call: Call) -> Node:
    call.allow_options("loop_after_dispatch", "excludes")
    rules = [(call.trigger(trigger), rule) for trigger, rule in call.pairs()]
    excludes = list(map(call.trigger, call.excludes()))
    call.scanner.work.spend(len(rules) * len(excludes) // 16)
    for exclude, value in zip(excludes, call.excludes(), strict=True):
        if any(trigger.startswith(exclude) for trigger, _ in rules):
            call.scanner.fail(
                "a trigger starts with this excluded text, so it could never fire; remove one", value.start
            )
    return text_dispatch(rules, excludes, call.scanner.work, loop=call.truth("loop_after_dispatch", True))


def _token_tag_dispatch(call: Call) -> Node:
    call.allow_options("loop_after_dispatch", "excludes")
    rules = [(call.token_id(trigger), rule) for trigger, rule in call.pairs()]
    triggers, excludes = {trigger for trigger, _ in rules}, list(map(call.token_id, call.excludes()))
    for exclude, value in zip(excludes, call.excludes(), strict=True):
        if exclude in triggers:
            call.scanner.fail("this token is both a trigger and excluded; remove one", value.start)
    return token_dispatch(rules, excludes, loop=call.truth("loop_after_dispatch", True))


MACROS: dict[str, Callable[[Call], Node]] = {
    "Regex": _regex,
    "Substring": _substring,
    "Token": _token,
    "ExcludeToken": _token,
    "TagDispatch": _tag_dispatch,
    "TokenTagDispatch": _token_tag_dispatch,
}
