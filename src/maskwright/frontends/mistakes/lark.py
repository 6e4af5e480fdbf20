"""The outline of a Lark grammar: which of its definitions need which. Every literal is the empty text."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from maskwright.frontends.lark.definitions import Module
from maskwright.frontends.lark.syntax import read_source
from maskwright.frontends.lark.words import Expression, Syntax, Word, origin
from maskwright.frontends.mistakes.rules import line_and_column, rule_mistakes
from maskwright.frontends.mistakes.schemas import Mistake, schema_mistakes
from maskwright.grammar.nodes import NO_TEXT, Choice, Node, Repeat, Rule, Sequence
from maskwright.work import Work


def lark_mistakes(text: str, start: str, work: Work) -> Iterator[Mistake]:
    source = read_source(text, work)
    pending = [(source.statements, start)]
    for statements, first in pending:
        module = Module(statements, source.is_extended, work)
        outline = _Outline(module)
        if first in outline.rules:
            root = Sequence([outline.rules[first], outline.ignored])
            called = {f"{module.definitions[name].name.kind} {name!r}": rule for name, rule in outline.rules.items()}
            yield from rule_mistakes(root, first, called, work)
        for word in outline.schemas:
            for where, reason in schema_mistakes(word.text, {}, work):
                yield Mistake(f"{line_and_column(*origin(word))}, {where}", reason)
        pending += [(nested.parts, "start") for nested in outline.grammars]


class _Outline:
    def __init__(self, module: Module) -> None:
        self.schemas: list[Word] = []
        self.grammars: list[Syntax] = []
        """These two are embedded, with `%json` and `%lark`."""
        definitions = module.definitions.items()
        own = {name: each for name, each in definitions if each.bodies and all(it is module for it, _ in each.bodies)}
        self.rules = {name: Rule(origin=origin(definition.name)) for name, definition in own.items()}
        extensions = []
        for name, definition in definitions:
            parameters, _, options = definition.head
            bodies = [self._node(body, parameters) for home, body in definition.bodies if home is module]
            endings = [self._node(options[option], ()) for option in ("stop", "suffix") if option in options]
            if name in own:
                self.rules[name].body = Sequence([Choice(bodies), *endings])
            else:
                extensions += bodies
        self.ignored = Repeat(Choice([*(self._node(each, ()) for each in module.ignored), *extensions]))
        """What is used wherever the start leads: `%ignore`, and what extends an imported terminal."""

    def _node(self, tree: Expression, parameters: Collection[str]) -> Node:
        if not isinstance(tree, Syntax):
            if tree.kind == "%json":
                self.schemas.append(tree)
            is_name = tree.kind in ("rule", "terminal") and tree.text not in parameters
            return self.rules.get(tree.text, NO_TEXT) if is_name else NO_TEXT
        if tree.kind == "%lark":
            self.grammars.append(tree)
        if tree.kind in ("%lark", "range"):
            return NO_TEXT
        if tree.kind == "::":
            return self._node(tree.word, parameters)
        if tree.kind in ("repeat", "%if", "~"):
            item = self._node(tree.parts[0], parameters)
            return item if tree.kind == "%if" else Repeat(item, tree.parts[1] if tree.kind == "repeat" else 0)
        parts = [self._node(part, parameters) for part in tree.parts]
        if tree.kind == "template":  # It may do without its arguments.
            return Sequence([self._node(tree.word, parameters), Repeat(Choice(parts))])
        return Choice(parts) if tree.kind == "choice" else Sequence(parts)
