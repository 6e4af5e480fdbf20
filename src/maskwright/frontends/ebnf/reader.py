"""Builds a grammar's rules."""

from __future__ import annotations

import re
from functools import cached_property
from itertools import groupby

from maskwright.errors import GrammarError
from maskwright.frontends.dispatch import token_set
from maskwright.frontends.ebnf.macros import MACROS, Call
from maskwright.frontends.ebnf.options import Options
from maskwright.frontends.ebnf.scanner import OPTIONS, STRAYS, Scanner
from maskwright.frontends.regex.literals import literal_term, only_letter
from maskwright.frontends.regex.parser import read_count
from maskwright.grammar.nodes import NO_TEXT, Choice, Node, Repeat, Rule, Sequence, Terminal
from maskwright.grammar.terms import ANY_CHAR, markup
from maskwright.work import Work, too_deep

_QUANTIFIERS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_RULE_LIKE_A_MACRO = re.compile(rf"(?<![\w.-])({'|'.join(MACROS)})(?:{OPTIONS})?\s*::=")


class Reader(Scanner):
    def __init__(self, text: str, work: Work) -> None:
        super().__init__(text, work)
        self.leaves: dict[str, Node] = {}  # by source
        self.literals: dict[Node, str] = {}  # the text of each leaf that has just one

    def read(self, root: str) -> Rule:
        while self.kind:
            if self.kind != "defines":
                self.fail(STRAYS.get(self.kind, "expected a rule, as in name ::= ..."))
            self.define()
        for name, rule in self.rules.items():
            if not rule.body:
                self.fail(f"the rule {name!r} is not defined; define it or correct the name", self.first_uses[name])
        if root not in self.rules:
            raise GrammarError(f"there is no rule named {root!r} to start from; define it, or pass root=")
        return self.rules[root]

    def define(self) -> None:
        name = self.lexeme["name"]
        rule = self.rule(name, self.start)
        if rule.body:
            self.fail(f"the rule {name!r} is defined twice; join the definitions with |")
        rule.origin = self.text, self.start
        options = Options(self) if self.lexeme["options"] else None
        self.advance()
        if options is None:
            rule.body = self.choice(0)
        else:
            bare = Rule()
            self.rules[name] = bare if options.hold_for_inner_occurrences else rule
            bare.body = self.choice(0)
            self.rules[name], rule.body = rule, options.applied_to(bare)
        if self.kind == "(=":  # xgrammar's hint about what follows a rule: no part of the language.
            self.group(0)

    def choice(self, depth: int) -> Node:
        rows: list[Node] = []
        items: list[Node] = []
        while True:
            if self.kind not in ("|", ")", "(=", "defines", ""):
                items.append(self.repeated(self.group(depth) if self.kind == "(" else self.atom(), depth))
                continue
            rows.append(self.row(items) if len(items) > 1 else items[0] if items else NO_TEXT)
            if self.kind != "|":
                return Choice(rows) if len(rows) > 1 else rows[0]
            self.work.spend()
            self.advance()
            items = []

    def row(self, items: list[Node]) -> Node:
        """Neighbouring strings are one literal, since xgrammar prints a pattern's letters one by one."""
        kept: list[Node] = []
        for are_strings, group in groupby(items, self.literals.__contains__):
            run = list(group)
            if are_strings and len(run) > 1:
                run = [Terminal(literal_term("".join([self.literals[string] for string in run])))]
            kept += run
        return Sequence(kept)

    def group(self, depth: int) -> Node:
        opening = self.start
        if depth >= self.work.limits.nesting:
            self.fail(too_deep(self.work.limits), limit="nesting")
        self.work.spend()
        self.advance()
        node = self.choice(depth + 1)
        if self.kind != ")":
            self.fail("this group is never closed; add )", opening)
        self.advance()
        return node

    def repeated(self, node: Node, depth: int) -> Node:
        while self.kind in _QUANTIFIERS or self.kind == "counts":
            if (depth := depth + 1) > self.work.limits.nesting + 1:
                self.fail(too_deep(self.work.limits), limit="nesting")
            self.work.spend()
            node = Repeat(node, *(_QUANTIFIERS.get(self.kind) or self.counts()))
            self.advance()
        return node

    def counts(self) -> tuple[int, int | None]:
        low, comma, high = self.lexeme.group("least", "comma", "most")
        if not low and not high:
            self.fail(STRAYS["{"])
        least = read_count(low or "0")
        most = least if not comma else None if high in (None, "-1") else read_count(high)
        if most is not None and most < least:
            self.fail("the least count is above the greatest; swap them")
        return least, most

    def atom(self) -> Node:
        self.work.spend()
        if self.kind == "name":
            return self.named()
        source = self.text[self.start : self.lexeme.end()]
        if source not in self.leaves:
            self.leaves[source] = self.leaf(source)
        self.advance()
        return self.leaves[source]

    def named(self) -> Node:
        name, start, end = self.lexeme["name"], self.start, self.lexeme.end()
        self.advance()
        if name in MACROS and self.kind == "(" and (self.start == end or name not in self.rules_like_macros):
            return MACROS[name](Call(self, name, start))
        return self.rule(name, start)

    @cached_property
    def rules_like_macros(self) -> set[str]:
        """GBNF has no macros, so a rule may have the name of one."""
        return set(_RULE_LIKE_A_MACRO.findall(self.text))

    def leaf(self, source: str) -> Node:
        if self.kind == "string":
            return self.literal(self.string())
        if self.kind == "class":
            members = self.characters()
            return self.literal(letter) if (letter := only_letter(members)) else Terminal(members)
        if self.kind == ".":
            return Terminal(ANY_CHAR)
        if self.kind == "token":
            return self.token()
        self.fail(STRAYS.get(self.kind, f"expected a string, a class, a rule name or a group, not {source!r}"))

    def literal(self, text: str) -> Node:
        node = Terminal(literal_term(text))
        self.literals[node] = text
        return node

    def token(self) -> Node:
        negated, digits, name = self.lexeme.group("negated", "id", "token_name")
        if name and not negated:
            return Terminal(markup(name))
        # In llama.cpp no token of a grammar is met by stopping. In xgrammar `ExcludeToken` is.
        return token_set([name or self.token_id(digits, self.start)], negated=bool(negated), spares_stops=True)
