"""The rules and terminals that a Lark grammar defines or imports.

Lark's own loader is not used: it opens any file that a grammar imports, and unrolls counts, optional items and
templates without a bound.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from maskwright.frontends.lark.syntax import Expression, Syntax, Word, fail, read_statements
from maskwright.limits import DEFAULT_LIMITS
from maskwright.work import Work

LIBRARIES = ("common", "lark", "python", "unicode")


@dataclass
class Definition:
    """A rule or a terminal. Each body comes with the module in which its names are looked up."""

    name: Word
    parameters: list[str]
    bodies: list[tuple[Module, Expression]]


class Module:
    def __init__(self, text: str, work: Work) -> None:
        self.definitions: dict[str, Definition] = {}
        self.ignored: list[Expression] = []
        for statement in sorted(read_statements(text, work), key=lambda statement: statement.kind != "%import"):
            if statement.kind == "%import":
                self._import(statement)
            elif statement.kind == "%ignore":
                self.ignored += statement.parts
            elif statement.kind == "%declare":
                for name in statement.parts:
                    self._add(Definition(name, [], []))
            else:
                self._define(statement, work)

    def find(self, name: Word) -> Definition:
        if name.text not in self.definitions:
            fail(f"{name.text} is not defined; define or %import it, or correct the name", name)
        return self.definitions[name.text]

    def _define(self, statement: Syntax, work: Work) -> None:
        name, (parameters, body) = statement.word, statement.parts
        definition = Definition(name, parameters, [(self, body)])
        if statement.kind == "definition":
            return self._add(definition)
        earlier = self.find(name)
        if statement.kind == "%extend":
            if earlier.parameters != parameters:
                fail("%extend must repeat the template's parameters", name)
            work.spend(len(earlier.bodies))
            definition.bodies += earlier.bodies
        self.definitions[name.text] = definition

    def _add(self, definition: Definition) -> None:
        name = definition.name
        if name.text in self.definitions:
            fail(f"{name.text} is defined twice; join the definitions with |, or use %extend", name)
        self.definitions[name.text] = definition

    def _import(self, statement: Syntax) -> None:
        library, aliases = statement.parts
        if library not in LIBRARIES:
            fail(f"only {', '.join(LIBRARIES)} can be imported from; paste other definitions in", statement)
        for name, alias in aliases:
            if not name.kind == alias.kind == "terminal":
                fail("only terminals can be imported; paste the rule in", name)
            bodies, known = _library(library).find(name).bodies, self.definitions.get(alias.text)
            if known is None or known.bodies is not bodies:  # Lark allows a repeat.
                self._add(Definition(alias, [], bodies))


@cache
def _library(name: str) -> Module:
    return Module((files("lark") / "grammars" / f"{name}.lark").read_text(encoding="utf-8"), Work(DEFAULT_LIMITS))
