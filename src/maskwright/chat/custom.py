"""Custom tools, whose input is one text. A model sees each as a function of one string, which every style can write."""

from __future__ import annotations

import json
import pickle
import re
from collections.abc import Callable
from dataclasses import replace

from maskwright.chat.calls import CompiledArguments
from maskwright.chat.closing import check_apart_from_json, guard_against, guarded, last_characters
from maskwright.chat.dialect import Dialect
from maskwright.chat.readings import Reading, Readings, Shape
from maskwright.chat.scanner import Write
from maskwright.chat.tools import INPUT
from maskwright.errors import GrammarError
from maskwright.frontends.lark import lark_node
from maskwright.frontends.regex import regex_term
from maskwright.frontends.regex.tree import rebuilt
from maskwright.frontends.schema.scalars import JSON_ESCAPES, with_escapes
from maskwright.frontends.structural_tag.keywords import LiteralStyle
from maskwright.frontends.structural_tag.literals import PYTHON_ESCAPES
from maskwright.frontends.structural_tag.markers import escape, marker_node
from maskwright.frontends.structural_tag.nested import NestedStyle
from maskwright.frontends.structural_tag.parameters import ParameterStyle
from maskwright.frontends.structural_tag.raw_text import ending_at, without
from maskwright.grammar import Grammar, terms
from maskwright.grammar.nodes import (
    Captured,
    Choice,
    Clause,
    Counted,
    Members,
    Node,
    Repeat,
    Rule,
    Sequence,
    Terminal,
    Words,
)
from maskwright.grammar.reading import TextReader
from maskwright.grammar.terms import Kind, Term
from maskwright.work import Work

_WHOLE_ESCAPES = re.compile(r'(?:[^"\\]+|\\u[dD][89abAB]..\\u....|\\u(?![dD][89abAB])....|\\[^u])*', re.DOTALL)


def compile_input(syntax: str, definition: str, dialect: Dialect, work: Work) -> CompiledArguments:
    """The arguments of a tool whose input is under a `"regex"` or a `"lark"` grammar."""
    root = lark_node(definition, work) if syntax == "lark" else Terminal(regex_term(definition, work, dialect="rust"))
    style = dialect.tool_style.parameters
    readings = Readings([Shape({INPUT: Reading(True, None)}, [])], None)

    def raw(before: str, end: str, after: str = "", *, last: Term = terms.ANY_CHAR) -> Node:
        """The parser takes `end` for text unless it follows a character of `last`."""
        if dialect.symbolic(end) != end:
            inside = _Respelled(work).of(root)
        elif isinstance(root, Terminal):
            inside = _Respelled(work, banned=end).of(root)
        else:
            guard = guard_against(end, last, work)
            inside = guarded(_Guarded(work, end, guard).of(root), guard, end, work)
        return Sequence([marker_node(before), inside, marker_node(escape(end) + after)])

    def quoted(before: str, quote: str, after: str) -> Node:
        inside = _Respelled(work, escapes=JSON_ESCAPES if quote == '"' else PYTHON_ESCAPES).of(root)
        return Sequence([marker_node(before + quote), inside, marker_node(quote + after)])

    node: Node
    if style is None:
        node = quoted(f'{{~"{INPUT}"~:~', '"', "~}")
    elif isinstance(style, NestedStyle):
        flat, name = style.flat, f"</{INPUT}>" if style.item_name else ""
        node = raw(flat.before_key + INPUT + flat.after_key + flat.string_label, flat.end, name)
    elif isinstance(style, ParameterStyle):
        before, end = style.before_key + INPUT + style.after_key + style.string_label, style.at(INPUT).end
        letters = _Respelled(work, counts=False).of(root)
        alone, last = Grammar(letters, work=work), last_characters(letters, work)
        node, readings = raw(before, end, last=last), replace(readings, input=alone)
        if style.wrapping:
            begin, finish = style.wrapping
            looks_wrapped = TextReader(alone.native).read(begin) == len(begin)
            wrapped = raw(before + escape(begin), finish, end, last=last)
            node = Choice([wrapped, *([] if looks_wrapped else [node])])
    elif mark := style.string_mark:
        before, after = _round_value(style, "")
        node = raw(before + mark, mark, after)
    else:
        rounds = dict.fromkeys(_round_value(style, quote) for quote in "'\"")
        node = Choice([quoted(before, quote, after) for before, after in rounds for quote in "'\""])
    return CompiledArguments(node, (), readings, len(definition) + len(pickle.dumps(Grammar(node, work=work))))


def _round_value(style: LiteralStyle, key_quote: str) -> tuple[str, str]:
    if style.after_key:
        return style.before_key + INPUT + style.after_key, style.end
    return f"{{~{key_quote}{INPUT}{key_quote}~:~", "~}"


class _Respelled:
    """Copies a grammar so that it can stand inside a string: in ordinary tokens, and with `escapes` or without the
    `banned` marker. Without `counts`, limits on tokens are left out."""

    def __init__(
        self, work: Work, *, escapes: dict[int, str] | None = None, banned: str = "", counts: bool = True
    ) -> None:
        self._work, self._escapes, self._banned, self._counts = work, escapes or {}, banned, counts
        self._nodes: dict[Node, Node] = {}
        self._terms: dict[Term, Term] = {}
        self._pending: list[tuple[Rule, Node]] = []

    def of(self, root: Node) -> Node:
        if isinstance(root, Terminal) and self._banned:
            return Terminal(ending_at(self._letters(root.term), self._banned))
        copy = self._node(root)
        while self._pending:
            rule, body = self._pending.pop()
            rule.body = self._node(body)
        return copy

    def _node(self, node: Node) -> Node:
        if node not in self._nodes:
            self._work.spend(1)
            self._nodes[node] = self._copy(node, self._node)
        return self._nodes[node]

    def _copy(self, node: Node, copy: Callable[[Node], Node]) -> Node:
        match node:
            case Terminal():
                return self._terminal(node)
            case Words(texts):
                kept = [text for text in texts if not self._banned or self._banned.strip() not in text]
                return Words([text.translate(self._escapes) for text in kept])
            case Sequence(items) | Choice(items):
                return replace(node, items=list(map(copy, items)))
            case Counted(item) if not self._counts:
                return copy(item)
            case Repeat(item) | Counted(item):
                return replace(node, item=copy(item))
            case Captured(item):
                return copy(item)
            case Rule(body):
                rule = Rule()
                self._pending += [(rule, body)] if body else []
                return rule
            case Members():
                return self._members(node, copy)
        raise GrammarError("a tool's input is text: it cannot name tokens, or have uniqueItems over containers")

    def _members(self, node: Members, copy: Callable[[Node], Node]) -> Node:
        cases = [[[(copy(value), needed) for value, needed in case] for case in each.cases] for each in node.clauses]
        return replace(
            node,
            keys=[key.translate(self._escapes) for key in node.keys],
            values=list(map(copy, node.values)),
            first=copy(node.first),
            separator=copy(node.separator),
            infix=copy(node.infix),
            extras=[replace(extra, key=self._terminal(extra.key), value=copy(extra.value)) for extra in node.extras],
            clauses=[Clause(clause.keys, each) for clause, each in zip(node.clauses, cases, strict=True)],
        )

    def _terminal(self, node: Terminal) -> Terminal:
        term = self._letters(node.term)
        if self._banned:
            term = without(term, self._banned.strip())
        if not self._escapes:
            return Terminal(term, node.escaped)
        term = with_escapes(term, JSON_ESCAPES) if node.escaped else term
        return Terminal(term, True) if self._escapes is JSON_ESCAPES else Terminal(with_escapes(term, self._escapes))

    def _letters(self, term: Term) -> Term:
        """The term's texts that hold no control token."""
        if term not in self._terms:
            self._work.spend(1)
            parts = tuple(map(self._letters, term.parts))
            if term.kind in (Kind.CONTROL, Kind.COVERING):
                self._terms[term] = terms.NOTHING
            elif term.kind in (Kind.LITERAL, Kind.MARKUP):
                self._terms[term] = terms.text("".join(map(chr, term.numbers)))
            else:
                self._terms[term] = rebuilt(term, parts)
        return self._terms[term]


class _Guarded(_Respelled):
    """A guard loses its place in the parts of a %json that it cannot see into, so this copy has it again after each."""

    def __init__(self, work: Work, marker: str, guard: Node) -> None:
        super().__init__(work, banned=marker)
        self._guard, self._unguarded = guard, _Respelled(work, banned=marker)

    def _copy(self, node: Node, copy: Callable[[Node], Node]) -> Node:
        if not (isinstance(node, Members) or (isinstance(node, Terminal) and node.escaped)):
            return super()._copy(node, copy)
        check_apart_from_json(self._banned)
        return Sequence([self._unguarded.of(Sequence([node])), self._guard])


class InputWriter:
    """Takes the JSON of a custom call's arguments piece by piece, and passes on the text of its one string."""

    def __init__(self, write: Write) -> None:
        self._write, self._held = write, ""
        self._quotes_to_come = 3

    def __call__(self, text: str) -> None:
        self._held += text
        while self._quotes_to_come and '"' in self._held:
            self._quotes_to_come -= 1
            self._held = self._held.partition('"')[2]
        if self._quotes_to_come or not (found := _WHOLE_ESCAPES.match(self._held)):
            return
        self._held = self._held[found.end() :]
        try:
            self._write(json.loads(f'"{found[0]}"', strict=False).encode(errors="replace").decode())
        except ValueError:  # No mask checked this reply.
            self._write(found[0])
