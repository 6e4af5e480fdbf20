"""Turns Lark definitions into nodes. As in Lark, a terminal is first written out as one regular expression."""

from __future__ import annotations

import re
from typing import Any

from lark import Token
from lark.exceptions import LarkError
from lark.load_grammar import _literal_to_pattern

from maskwright.errors import GrammarError
from maskwright.frontends.lark.definitions import Definition, Module
from maskwright.frontends.lark.ignoring import Gaps
from maskwright.frontends.lark.syntax import Expression, Syntax, Word, fail
from maskwright.frontends.regex import token_term
from maskwright.frontends.regex.literals import literal_term
from maskwright.frontends.regex.parser import read_count
from maskwright.grammar.nodes import Choice, Node, Repeat, Rule, Sequence, Terminal
from maskwright.grammar.terms import Term
from maskwright.work import Work, too_deep

_QUANTIFIERS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_PLAIN_STRING = re.compile(r'"[^\\]+"')

Arguments = dict[str, Node | Word]  # A word names a template that is passed to another.


class Builder:
    def __init__(self, text: str, work: Work) -> None:
        self.work, self.module = work, Module(text, work)
        self.sources: dict[int, str | None] = {}  # by id of a terminal's definition; None while it is being written
        self.rules: dict[tuple[Any, ...], Rule] = {}
        self.unbuilt: list[tuple[Rule, Definition, Arguments]] = []
        self.terminals: dict[str, Node] = {}  # by name or literal, as written
        self.gaps = Gaps([self.term(body) for body in self.module.ignored], work)

    def build(self, start: str) -> Rule:
        if start not in self.module.definitions or start.isupper():
            raise GrammarError(f"there is no rule named {start!r} to start from; define it, or pass start=")
        root = self.call(self.module.definitions[start].name, [])
        for definition in self.module.definitions.values():  # Unused rules must be well formed too.
            if definition.name.kind == "rule" and not definition.parameters and definition.bodies:
                self.call(definition.name, [])
        while self.unbuilt:
            rule, definition, arguments = self.unbuilt.pop()
            bodies = [self.node(body, arguments) for _, body in definition.bodies]
            rule.body = bodies[0] if len(bodies) == 1 else Choice(bodies)
        return Rule(Sequence([root, Terminal(self.gaps.at_end)]))

    def call(self, name: Word, values: list[Node | Word]) -> Rule:
        key = name.text, *[value.text if isinstance(value, Word) else value for value in values]
        if key not in self.rules:
            definition = _concrete(self.module, name)
            if len(values) != len(definition.parameters):
                fail(f"{name.text} takes {len(definition.parameters)} arguments, not {len(values)}", name)
            self.rules[key] = Rule()
            self.unbuilt.append((self.rules[key], definition, dict(zip(definition.parameters, values, strict=True))))
        return self.rules[key]

    def node(self, tree: Expression, arguments: Arguments) -> Node:
        self.work.spend()
        if isinstance(tree, Word):
            if tree.kind == "rule":
                meant = arguments.get(tree.text, tree)
                return self.call(meant, []) if isinstance(meant, Word) else meant
            return self.terminal(tree.text, tree)
        kind, word, parts = tree
        if kind == "range":
            return self.terminal(f"{word.text}..{parts[1].text}", tree)
        if kind == "repeat":
            return Repeat(self.node(parts[0], arguments), *_counts(parts[1:]))
        if kind == "template":
            if not isinstance(name := arguments.get(word.text, word), Word):
                fail(f"{word.text} is not a template here", word)
            return self.call(name, [self.argument(part, arguments) for part in parts])
        items = [self.node(part, arguments) for part in parts]
        return Choice(items) if kind == "choice" else Sequence(items)

    def argument(self, tree: Expression, arguments: Arguments) -> Node | Word:
        if isinstance(tree, Word) and tree.kind == "rule":
            meant = arguments.get(tree.text, tree)
            if isinstance(meant, Word) and self.module.find(meant).parameters:
                return meant
        return self.node(tree, arguments)

    def terminal(self, written: str, tree: Expression) -> Node:
        if written not in self.terminals:
            self.terminals[written] = Terminal(self.gaps.before(self.term(tree)))
        return self.terminals[written]

    def term(self, tree: Expression) -> Term:
        if isinstance(tree, Word) and _PLAIN_STRING.fullmatch(tree.text):  # Most terminals are these.
            return literal_term(tree.text[1:-1])
        source = self.source(tree, self.module, 0)
        try:
            return token_term(source, self.work)
        except GrammarError as error:
            fail(f"in this terminal: {error.reason}", tree, limit=error.limit)

    def source(self, tree: Expression, module: Module, depth: int) -> str:
        """The regular expression of a terminal's body."""
        if depth >= 3 * self.work.limits.nesting:  # A group is up to three levels: count, alternatives and items.
            fail(too_deep(self.work.limits), tree, limit="nesting")
        if tree.kind in ("rule", "template"):
            fail("a terminal cannot use a rule; give it an upper-case name", tree)
        if isinstance(tree, Word):
            written = self.named_source(tree, module, depth + 1) if tree.kind == "terminal" else _literal(tree)
        elif tree.kind == "range":
            written = _range(tree)
        elif tree.kind == "repeat":
            least, most = _counts(tree.parts[1:])
            written = f"(?:{self.source(tree.parts[0], module, depth + 1)}){{{least},{'' if most is None else most}}}"
        else:
            sources = [self.source(part, module, depth + 1) for part in tree.parts]
            written = _alternatives(sources) if tree.kind == "choice" else "".join(sources)
        self.work.spend(1 + len(written) // 64)
        return written

    def named_source(self, name: Word, module: Module, depth: int) -> str:
        definition = _concrete(module, name)
        key = id(definition)
        if key not in self.sources:
            self.sources[key] = None
            self.sources[key] = _alternatives([self.source(body, home, depth) for home, body in definition.bodies])
        written = self.sources[key]
        if written is None:
            fail(f"the terminal {name.text} uses itself; only rules can, so give it a lower-case name", name)
        return written


def _concrete(module: Module, name: Word) -> Definition:
    definition = module.find(name)
    if not definition.bodies:
        fail(f"{name.text} is only declared, for a post-lexer to supply; give it a definition", name)
    return definition


def _alternatives(sources: list[str]) -> str:
    """Longer ones first, as in Lark. The order matters beside a lazy repeat."""
    return sources[0] if len(sources) == 1 else f"(?:{'|'.join(sorted(sources, key=len, reverse=True))})"


def _counts(words: list[Word]) -> tuple[int, int | None]:
    if len(words) < 2:
        return _QUANTIFIERS[words[0].text if words else "?"]
    least, most = (read_count(word.text.lstrip("+-")) for word in words)
    if most < least or any(word.text.startswith("-") for word in words):
        fail("counts must rise from zero or more, as in ~2..5", words[0])
    return least, most


def _pattern(word: Word) -> Any:
    try:
        token = Token("STRING" if word.kind == "string" else "REGEXP", word.text)
        return _literal_to_pattern(token)  # type: ignore[no-untyped-call]
    except (LarkError, ValueError) as error:
        fail(f"this literal cannot be read ({str(error)[:120]})", word)


def _range(tree: Syntax) -> str:
    first, last = (_pattern(end).value for end in tree.parts)
    if len(first) != 1 or len(last) != 1:
        fail('a range goes from one character to another, as in "a".."z"', tree)
    return f"[{re.escape(first)}-{re.escape(last)}]"


def _literal(word: Word) -> str:
    pattern = _pattern(word)
    flags = "".join(sorted(pattern.flags))
    if word.kind == "string":
        return f"(?i:{re.escape(pattern.value)})" if flags else re.escape(pattern.value)
    if "l" in flags:
        fail("the locale flag is not supported; remove the l", word)
    if leading := re.match(r"\(\?([aimsux]+)\)", pattern.value):
        flags += leading[1]
    ending = "\n" * ("x" in flags)  # A verbose pattern may end in a comment.
    return f"(?{flags}:{pattern.value[leading.end() if leading else 0 :]}{ending})"
