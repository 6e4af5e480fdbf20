"""Turns Lark definitions into nodes. As in Lark, a terminal is first written out as one regular expression."""

from __future__ import annotations

import re
from typing import Any

from lark import Token
from lark.exceptions import LarkError
from lark.load_grammar import _literal_to_pattern

from maskwright.errors import GrammarError
from maskwright.frontends.lark.ignoring import Gaps
from maskwright.frontends.lark.syntax import Definition, Module, Syntax, fail
from maskwright.frontends.regex import token_term
from maskwright.frontends.regex.parser import read_count
from maskwright.frontends.work import Work, too_deep
from maskwright.grammar.nodes import Choice, Node, Repeat, Rule, Sequence, Terminal
from maskwright.grammar.terms import Term

_QUANTIFIERS = {"*": (0, None), "+": (1, None), "?": (0, 1)}

Arguments = dict[str, Node | Token]  # A token names a template that is passed to another.


class Builder:
    def __init__(self, text: str, work: Work) -> None:
        self.work, self.module = work, Module(text, work)
        self.sources: dict[int, str | None] = {}  # by id of a terminal's definition; None while it is being written
        self.rules: dict[tuple[Any, ...], Rule] = {}
        self.unbuilt: list[tuple[Rule, Definition, Arguments]] = []
        self.terminals: dict[str, Node] = {}
        ignored = [self.term(self.source(body, self.module, 0), body) for body in self.module.ignored]
        self.gaps = Gaps(ignored, work)

    def build(self, start: str) -> Rule:
        if start not in self.module.definitions or start.isupper():
            raise GrammarError(f"there is no rule named {start!r} to start from; define it, or pass start=")
        root = self.call(self.module.definitions[start].name, [])
        for name, definition in self.module.definitions.items():  # Unused rules must be well formed too.
            if not name.isupper() and not definition.parameters and definition.bodies:
                self.call(definition.name, [])
        while self.unbuilt:
            rule, definition, arguments = self.unbuilt.pop()
            rule.body = Choice([self.node(body, arguments, 0) for _, body in definition.bodies])
        return Rule(Sequence([root, Terminal(self.gaps.at_end)]))

    def call(self, name: Token, values: list[Node | Token]) -> Rule:
        key = name, *values
        if key not in self.rules:
            definition = _concrete(self.module, name)
            if len(values) != len(definition.parameters):
                fail(f"{name} takes {len(definition.parameters)} arguments, not {len(values)}", name)
            self.rules[key] = Rule()
            self.unbuilt.append((self.rules[key], definition, dict(zip(definition.parameters, values, strict=True))))
        return self.rules[key]

    def node(self, tree: Any, arguments: Arguments, depth: int) -> Node:
        self.work.spend()
        tree = _unwrapped(tree)
        kind, children = tree.data, tree.children
        if kind in ("expansions", "expansion"):
            depth = self.deeper(depth, tree)
            items = [self.node(child, arguments, depth) for child in children]
            return Choice(items) if kind == "expansions" else Sequence(items)
        if kind in ("expr", "maybe"):
            return Repeat(self.node(children[0], arguments, self.deeper(depth, tree)), *_counts(children[1:]))
        if kind == "nonterminal":
            meant = arguments.get(children[0], children[0])
            return self.call(meant, []) if isinstance(meant, Token) else meant
        if kind == "template_usage":
            written = children[0].children[0]
            if not isinstance(name := arguments.get(written, written), Token):
                fail(f"{written} is not a template here", written)
            depth = self.deeper(depth, tree)
            return self.call(name, [self.argument(child, arguments, depth) for child in children[1:]])
        source = self.source(tree, self.module, 0)
        if source not in self.terminals:
            self.terminals[source] = Terminal(self.gaps.before(self.term(source, tree)))
        return self.terminals[source]

    def argument(self, tree: Syntax, arguments: Arguments, depth: int) -> Node | Token:
        inner = _unwrapped(tree)
        if inner.data == "nonterminal":
            meant = arguments.get(inner.children[0], inner.children[0])
            if isinstance(meant, Token) and self.module.find(meant).parameters:
                return meant
        return self.node(inner, arguments, depth)

    def deeper(self, depth: int, tree: Syntax) -> int:
        """A group is up to three levels of syntax: its count, its alternatives and their items."""
        if depth >= 3 * self.work.limits.nesting:
            fail(too_deep(self.work.limits), _first_token(tree))
        return depth + 1

    def term(self, source: str, tree: Syntax) -> Term:
        try:
            return token_term(source, self.work)
        except GrammarError as error:
            fail(f"in this terminal: {error.reason}", _first_token(tree))

    def source(self, tree: Any, module: Module, depth: int) -> str:
        """The regular expression of a terminal's body."""
        tree = _unwrapped(tree)
        kind, children = tree.data, tree.children
        if kind == "literal":
            return _literal(children[0])
        if kind == "range":
            first, last = (_pattern(end).value for end in children)
            if len(first) != 1 or len(last) != 1:
                fail('a range goes from one character to another, as in "a".."z"', children[0])
            return f"[{re.escape(first)}-{re.escape(last)}]"
        depth = self.deeper(depth, tree)
        if kind == "terminal":
            written = self.named_source(children[0], module, depth)
        elif kind == "expansion":
            written = "".join([self.source(child, module, depth) for child in children])
        elif kind == "expansions":
            written = _alternatives([self.source(child, module, depth) for child in children])
        elif kind in ("expr", "maybe"):
            least, most = _counts(children[1:])
            written = f"(?:{self.source(children[0], module, depth)}){{{least},{'' if most is None else most}}}"
        else:
            fail("a terminal cannot use a rule; give it an upper-case name", _first_token(tree))
        self.work.spend(1 + len(written) // 64)
        return written

    def named_source(self, name: Token, module: Module, depth: int) -> str:
        definition = _concrete(module, name)
        key = id(definition)
        if key not in self.sources:
            self.sources[key] = None
            self.sources[key] = _alternatives([self.source(body, home, depth) for home, body in definition.bodies])
        written = self.sources[key]
        if written is None:
            fail(f"the terminal {name} uses itself; only rules can, so give it a lower-case name", name)
        return written


def _concrete(module: Module, name: Token) -> Definition:
    definition = module.find(name)
    if not definition.bodies:
        fail(f"{name} is only declared, for a post-lexer to supply; give it a definition", name)
    return definition


def _unwrapped(tree: Any) -> Any:
    while tree.data in ("alias", "value") or (tree.data in ("expansions", "expansion") and len(tree.children) == 1):
        tree = tree.children[0]
    return tree


def _first_token(tree: Syntax) -> Token:
    pending: list[Any] = [tree]
    while pending:
        if isinstance(top := pending.pop(), Token):
            return top
        pending += reversed(top.children)
    return Token("", "")


def _alternatives(sources: list[str]) -> str:
    """Longer ones first, as in Lark. The order matters beside a lazy repeat."""
    return sources[0] if len(sources) == 1 else f"(?:{'|'.join(sorted(sources, key=len, reverse=True))})"


def _counts(tokens: list[Token]) -> tuple[int, int | None]:
    if len(tokens) < 2:
        return _QUANTIFIERS[tokens[0] if tokens else "?"]
    least, most = (read_count(token.lstrip("+-")) for token in (tokens[1], tokens[-1]))
    if most < least or any(token.startswith("-") for token in tokens):
        fail("counts must rise from zero or more, as in ~2..5", tokens[1])
    return least, most


def _pattern(token: Token) -> Any:
    try:
        return _literal_to_pattern(token)  # type: ignore[no-untyped-call]
    except (LarkError, ValueError) as error:
        fail(f"this literal cannot be read ({str(error)[:120]})", token)


def _literal(token: Token) -> str:
    pattern = _pattern(token)
    flags = "".join(sorted(pattern.flags))
    if token.type == "STRING":
        return f"(?i:{re.escape(pattern.value)})" if flags else re.escape(pattern.value)
    if "l" in flags:
        fail("the locale flag is not supported; remove the l", token)
    if leading := re.match(r"\(\?([aimsux]+)\)", pattern.value):
        flags += leading[1]
    ending = "\n" * ("x" in flags)  # A verbose pattern may end in a comment.
    return f"(?{flags}:{pattern.value[leading.end() if leading else 0 :]}{ending})"
