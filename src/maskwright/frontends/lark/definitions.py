"""The rules and terminals that a Lark grammar defines or imports, and its `%llguidance` settings.

Lark's own loader is not used: it opens any file that a grammar imports, and unrolls counts, optional items and
templates without a bound.
"""

from __future__ import annotations

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from maskwright.frontends.lark.syntax import BARE, SETTING_DIRECTIVES, Head, read_source
from maskwright.frontends.lark.words import Expression, Syntax, Word, fail
from maskwright.work import Work

LIBRARIES = ("common", "lark", "python", "unicode")

# `no_forcing` asks for every tokenisation of a forced text, which masks allow anyway.
_SETTINGS = ("allow_initial_skip", "allow_invalid_utf8", "ignore_once", "no_forcing")


class Definition:
    """A rule or a terminal. Each body comes with the module in which its names are looked up."""

    __slots__ = ("bodies", "head", "name")

    def __init__(self, name: Word, head: Head, bodies: list[tuple[Module, Expression]]) -> None:
        self.name, self.head, self.bodies = name, head, bodies


class Module:
    """One grammar's names. Its literals are read as llguidance reads them if it `is_extended`."""

    def __init__(self, statements: list[Syntax], is_extended: bool, work: Work) -> None:
        self.is_extended = is_extended
        self.definitions: dict[str, Definition] = {}
        self.ignored: list[Expression] = []
        self.settings: dict[str, bool] = {}
        self.directive: str | None = None  # the one that gave the settings
        for statement in statements:
            if statement.kind == "%import":
                self._import(statement)
        for statement in statements:
            if statement.kind == "definition":
                head, body = statement.parts
                self._add(Definition(statement.word, head, [(self, body)]))
            elif statement.kind in ("%extend", "%override"):
                self._redefine(statement, work)
            elif statement.kind == "%ignore":
                self.ignored += statement.parts
            elif statement.kind in SETTING_DIRECTIVES:
                self._set(statement.word)
            elif statement.kind == "%declare":
                for name in statement.parts:
                    self._add(Definition(name, BARE, []))

    def is_set(self, setting: str) -> bool:
        return self.settings.get(setting, False)

    def find(self, name: Word) -> Definition:
        if name.text not in self.definitions:
            fail(f"{name.text} is not defined; define or %import it, or correct the name", name)
        return self.definitions[name.text]

    def concrete(self, name: Word) -> Definition:
        definition = self.find(name)
        if not definition.bodies:
            fail(f"{name.text} is only declared, for a post-lexer to supply; give it a definition", name)
        return definition

    def _redefine(self, statement: Syntax, work: Work) -> None:
        name, (head, body) = statement.word, statement.parts
        definition = Definition(name, head, [(self, body)])
        earlier = self.find(name)
        if statement.kind == "%extend":
            if (earlier.head.parameters, earlier.head.has_state) != (head.parameters, head.has_state):
                fail("%extend must repeat the rule's parameters", name)
            work.spend(len(earlier.bodies))
            definition.bodies += earlier.bodies
            definition.head = head._replace(options=earlier.head.options | head.options)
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
                self._add(Definition(alias, BARE, bodies))

    def _set(self, word: Word) -> None:
        self.directive = word.kind
        for name, value in json_object(word).items():
            if name not in _SETTINGS:
                fail(f"{name[:40]!r} is not an option of {word.kind}; use {', '.join(_SETTINGS)}", word)
            if not isinstance(value, bool):
                fail(f"{name} must be true or false", word)
            if name == "allow_invalid_utf8" and value:
                fail("a reply is always valid UTF-8; remove allow_invalid_utf8", word)
            self.settings[name] = value


def json_object(word: Word) -> dict[str, object]:
    """The object after `%llguidance` or `%regex`."""
    value = json.loads(word.text, parse_int=float)  # `int` refuses a long numeral.
    if not isinstance(value, dict):
        fail(f"{word.kind} must be followed by a JSON object", word)
    return value


@cache
def _library(name: str) -> Module:
    """Only the file is read, since importing `lark` takes longer than a compile."""
    package = find_spec("lark")
    assert package and package.origin, "lark is a dependency"
    text, work = Path(package.origin).with_name("grammars").joinpath(f"{name}.lark").read_text("utf-8"), Work()
    return Module(read_source(text, work).statements, False, work)
