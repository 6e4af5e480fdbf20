"""A rule's options, as in `note[max_chars=80, capture] ::= ...`."""

from __future__ import annotations

import re
from typing import NoReturn

from maskwright.errors import GrammarError
from maskwright.frontends.ebnf.regular import Narrowed
from maskwright.frontends.ebnf.scanner import Scanner
from maskwright.frontends.regex.parser import read_count
from maskwright.grammar.nodes import Captured, Counted, Node, Rule
from maskwright.grammar.terms import MAX_COUNT

_OPTION = re.compile(r'[ \t]*(?P<name>\w*)[ \t]*(?P<value>(?:[^,\]"]|"[^"]*")*)[,\]]')
_COUNT = re.compile(r"=[ \t]*([0-9]+)"), "=80"
_NAME = re.compile(r'=[ \t]*"([^"\\]+)"'), '="name"'

_VALUES = {
    "max_tokens": _COUNT,
    "max_chars": _COUNT,
    "lazy": (re.compile("()"), ""),
    "capture": (re.compile(f"|{_NAME[0].pattern}"), '="name"'),
    "temperature": (re.compile(r"=[ \t]*(\+?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"), "=0.7"),
    # xgrammar prints these for Lark's `suffix` and `stop`. Like a temperature, they change no mask.
    "stop_capture": _NAME,
    "capture_hidden_suffix_bytes": _COUNT,
    "capture_hidden_stop_bytes": _COUNT,
    "capture_hidden_body_rule_id": _COUNT,
    "capture_hidden_marker_rule_id": _COUNT,
}
"""For each option, a pattern for what follows its name, and an example."""


class Options:
    """Reads the options of the definition at which the scanner stands."""

    def __init__(self, scanner: Scanner) -> None:
        self.scanner, self.rule_name, self.start = scanner, scanner.lexeme["name"], scanner.start
        self.values: dict[str, str] = {}
        begin, end = scanner.lexeme.span("options")
        for option in _OPTION.finditer(scanner.text, begin + 1, end):
            scanner.work.spend()
            name, start = option["name"], option.start("name")
            if name not in _VALUES:
                scanner.fail("expected one of the options max_tokens, max_chars, lazy, capture and temperature", start)
            if name in self.values:
                scanner.fail(f"{name} is given twice; remove one", start)
            pattern, example = _VALUES[name]
            if not (value := pattern.fullmatch(option["value"].rstrip())):
                scanner.fail(f"write this option as in {name}{example}", start)
            self.values[name] = value[1] or ""

    @property
    def hold_for_inner_occurrences(self) -> bool:
        """Whether the rule may call itself without its options: a bound on a text holds for its parts too."""
        return "capture" not in self.values and "lazy" not in self.values

    def applied_to(self, bare: Rule) -> Node:
        node: Node = bare
        if "lazy" in self.values or "max_chars" in self.values:
            node = Narrowed(node, "lazy" in self.values, self._count("max_chars"), self._refuse)
        if (most := self._count("max_tokens")) is not None:
            node = Counted(node, most)
        if "capture" in self.values:
            node = Captured(node, self.values["capture"] or self.rule_name)
        return node

    def _count(self, name: str) -> int | None:
        return min(read_count(self.values[name]), MAX_COUNT) if name in self.values else None

    def _refuse(self, error: GrammarError) -> NoReturn:
        self.scanner.fail(f"in the rule {self.rule_name!r}: {error.reason}", self.start, limit=error.limit)
