"""Grammars in llama.cpp's GBNF and in xgrammar's EBNF."""

from __future__ import annotations

import re
from typing import NoReturn

from maskwright.errors import GrammarError
from maskwright.frontends.folding import read_and_fold
from maskwright.frontends.regex import pattern_term
from maskwright.frontends.regex.classes import character
from maskwright.frontends.regex.dialects import EMBEDDED
from maskwright.frontends.regex.parser import read_count
from maskwright.grammar import Grammar, terms
from maskwright.grammar.nodes import NO_TEXT, Choice, Node, Repeat, Rule, Sequence, Terminal
from maskwright.grammar.terms import ANY_CHAR, LAST_CODE_POINT
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.work import Work, place, too_deep

_NAME = r"[A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+)*"
_STRING = r'"[^"\\\r\n]*(?:\\.[^"\\\r\n]*)*"'
_TOKEN = re.compile(
    rf"""\s*(?:\#[^\r\n]*\s*)*(?:
      (?P<string>{_STRING})
    | (?P<class>\[[^\]\\\r\n]*(?:\\.[^\]\\\r\n]*)*\])
    | (?P<macro>(?:Regex|Substring|TagDispatch|TokenTagDispatch|Token|ExcludeToken)\()
    | (?P<name>{_NAME})(?P<defines>\s*::=)?
    | (?P<counts>\{{\s*(?:(?P<least>[0-9]+)\s*)?(?:(?P<comma>,)\s*(?:(?P<most>[0-9]+|-1)\s*)?)?\}})
    | (?P<marker><[^<>\[\s][^<>\s]*>)
    | (?P<symbol>\(=|::=|.|\Z)
    )""",
    re.VERBOSE,
)
_RULE = re.compile(r"^[ \t\ufeff]*[\w.-]+\s*::=", re.MULTILINE)
_ARGUMENT = re.compile(rf"\s*(?:(?P<key>\w+)\s*=\s*)?(?P<value>{_STRING}|true|false)\s*(?P<end>[,)])")
_CHARACTER = r"\\x[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\\U[0-9A-Fa-f]{8}|\\."
_ESCAPE = re.compile(_CHARACTER)
_MEMBER = re.compile(rf"({_CHARACTER}|.)(?:-({_CHARACTER}|.))?")
_CONTROLS = dict(zip("0abefnrtv", "\0\a\b\x1b\f\n\r\t\v", strict=True))
_QUANTIFIERS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_STRAYS = {
    '"': 'this string is not closed on its line; add " or write the line break as \\n',
    "[": "this class is not closed on its line; add ]",
    "{": "expected counts such as {2}, {2,} or {2,5}",
    "'": "strings take double quotes",
    "::=": "expected a plain rule name before ::=; rule attributes are not supported",
    "<": "token ids are not supported; name the token, as in <think>",
    "!": "negated tokens are not supported; ordinary text never matches a control token",
}


def ebnf(text: str, *, root: str = "root", limits: Limits = DEFAULT_LIMITS) -> Grammar:
    """The replies that the rule `root` derives. Any context-free grammar will do."""
    work = Work(limits)
    return Grammar(ebnf_node(text, work, root=root), work=work)


def ebnf_node(text: str, work: Work, *, root: str = "root") -> Node:
    return read_and_fold(text, work, lambda source, work: _Reader(source, work).read(root))


def is_ebnf(text: str) -> bool:
    """Tells this notation from Lark's, where either may be given."""
    return _RULE.search(text) is not None


class _Reader:
    """Holds one token: `token` is its match, `kind` its group's name or else the symbol, `start` its offset."""

    def __init__(self, text: str, work: Work) -> None:
        self.text, self.work = text, work
        self.rules: dict[str, Rule] = {}
        self.first_uses: dict[str, int] = {}
        self.terminals: dict[str, Node] = {}
        self.advance(0)

    def advance(self, offset: int | None = None) -> None:
        token = _TOKEN.match(self.text, self.token.end() if offset is None else offset)
        assert token and token.lastgroup
        self.token: re.Match[str] = token
        self.kind: str = token["symbol"] if token.lastgroup == "symbol" else token.lastgroup
        self.start: int = token.start("name" if self.kind == "defines" else token.lastgroup)

    def fail(self, reason: str, offset: int | None = None, *, limit: str | None = None) -> NoReturn:
        raise GrammarError(reason, None, *place(self.text, self.start if offset is None else offset), limit=limit)

    def rule(self, name: str) -> Rule:
        if name not in self.rules:
            self.rules[name], self.first_uses[name] = Rule(), self.start
        return self.rules[name]

    def read(self, root: str) -> Rule:
        while self.kind:
            if self.kind != "defines":
                self.fail(_STRAYS.get(self.kind, "expected a rule, as in name ::= ..."))
            rule = self.rule(name := self.token["name"])
            if rule.body:
                self.fail(f"the rule {name!r} is defined twice; join the definitions with |")
            self.advance()
            rule.body = self.choice(0)
            if self.kind == "(=":  # xgrammar's hint about what follows a rule: no part of the language.
                self.group(0)
        for name, rule in self.rules.items():
            if not rule.body:
                self.fail(f"the rule {name!r} is not defined; define it or correct the name", self.first_uses[name])
        if root not in self.rules:
            raise GrammarError(f"there is no rule named {root!r} to start from; define it, or pass root=")
        return self.rules[root]

    def choice(self, depth: int) -> Node:
        rows: list[Node] = []
        items: list[Node] = []
        while True:
            if self.kind not in ("|", ")", "(=", "defines", ""):
                items.append(self.repeated(self.group(depth) if self.kind == "(" else self.atom(), depth))
                continue
            rows.append(Sequence(items) if len(items) > 1 else items[0] if items else NO_TEXT)
            if self.kind != "|":
                return Choice(rows) if len(rows) > 1 else rows[0]
            self.work.spend()
            self.advance()
            items = []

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
        low, comma, high = self.token.group("least", "comma", "most")
        if not low and not high:
            self.fail(_STRAYS["{"])
        least = read_count(low or "0")
        most = least if not comma else None if high in (None, "-1") else read_count(high)
        if most is not None and most < least:
            self.fail("the least count is above the greatest; swap them")
        return least, most

    def atom(self) -> Node:
        self.work.spend()
        if self.kind == "macro":
            return self.macro()
        if self.kind == "name":
            node: Node = self.rule(self.token["name"])
        elif (source := self.text[self.start : self.token.end()]) in self.terminals:
            node = self.terminals[source]
        else:
            node = self.terminals[source] = Terminal(self.term(source))
        self.advance()
        return node

    def term(self, source: str) -> terms.Term:
        if self.kind == "string":
            literal = self.unescape(source[1:-1], self.start + 1)
            return character(ord(literal)) if len(literal) == 1 else terms.text(literal)
        if self.kind == "marker":
            return terms.markup(source)
        if self.kind == ".":
            return ANY_CHAR
        if self.kind != "class":
            self.fail(_STRAYS.get(self.kind, f"expected a string, a class, a rule name or a group, not {source!r}"))
        negated, ranges = source.startswith("[^"), []
        for member in _MEMBER.finditer(self.text, self.start + 1 + negated, self.token.end() - 1):
            self.work.spend()
            first = ord(self.unescape(member[1], member.start()))
            last = ord(self.unescape(member[2], member.start(2))) if member[2] else first
            if last < first:
                self.fail(f"{member[0]} is not a range; reorder it, or write the hyphen as \\-", member.start())
            ranges.append((first, last))
        return terms.chars(ranges, negated=negated)

    def unescape(self, source: str, offset: int) -> str:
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

    def macro(self) -> Node:
        name, start, offset = self.token["macro"][:-1], self.start, self.token.end()
        if name not in ("Regex", "Substring"):
            self.fail(f"{name} is not supported; use a structural tag, or name a token as in <think>")
        texts: list[str] = []
        options: dict[str, str] = {}
        while argument := _ARGUMENT.match(self.text, offset):
            self.work.spend()
            value, offset = argument["value"], argument.end()
            if value.startswith('"'):
                value = self.unescape(value[1:-1], argument.start("value") + 1)
            if argument["key"]:
                options[argument["key"]] = value
            else:
                texts.append(value)
            if argument["end"] == ")":
                break
        else:
            self.fail(f'expected a string, or an option such as flags="i", in {name}(...)', offset)
        self.advance(offset)
        if name == "Substring":
            return self.fail("Substring takes no options", start) if options else _substring(texts)
        flags, escaped = options.pop("flags", ""), options.pop("json_string", "false")
        if len(texts) != 1 or options or flags.strip("imsu") or escaped not in ("true", "false"):
            self.fail('expected Regex("pattern"), with flags="ims" and json_string=true as options', start)
        try:
            return Terminal(pattern_term(texts[0], self.work, EMBEDDED, "s" + flags), escaped == "true")
        except GrammarError as error:
            self.fail(f"in this pattern: {error.reason}", start, limit=error.limit)


def _substring(chunks: list[str]) -> Node:
    """Any run of neighbouring chunks, the empty one too."""
    starts: list[Node] = [NO_TEXT]
    for chunk in reversed(chunks):
        starts.append(Rule(Sequence([Terminal(terms.text(chunk)), Repeat(starts[-1], 0, 1)])))
    return Choice(starts)
