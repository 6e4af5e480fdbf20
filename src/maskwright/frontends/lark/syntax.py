"""The definitions in a Lark grammar, as the `lark` library's parser reads them.

Lark's own loader is not used past the parser: it opens any file that a grammar imports, and unrolls counts, optional
items and templates without a bound.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NoReturn

from lark import Token, Tree
from lark.exceptions import UnexpectedCharacters, UnexpectedToken
from lark.load_grammar import _get_parser

from maskwright.errors import GrammarError
from maskwright.frontends.work import Work, place
from maskwright.limits import DEFAULT_LIMITS

Syntax = Tree[Any]

LIBRARIES = ("common", "lark", "python", "unicode")

_PIECE = re.compile(r'"(?:[^"\\\n]|\\.)*"|(?://|#)[^\n]*|/(?:[^/\\]|\\[\s\S])+/|(?P<blanks>\s+)|(?P<open>["/])|\w+|.')


def fail(reason: str, token: Token) -> NoReturn:
    raise GrammarError(reason, None, token.line, token.column)


@dataclass
class Definition:
    """A rule or a terminal. Each body comes with the module in which its names are looked up."""

    name: Token
    parameters: list[str]
    bodies: list[tuple[Module, Syntax]]


class Module:
    def __init__(self, text: str, work: Work) -> None:
        self.definitions: dict[str, Definition] = {}
        self.ignored: list[Syntax] = []
        statements: list[Any] = _parse(text, work).children
        for statement in sorted(statements, key=lambda statement: statement.data != "import"):
            if statement.data == "import":
                self._import(*statement.children)
            elif statement.data == "ignore":
                self.ignored += statement.children
            elif statement.data == "declare":
                for symbol in statement.children:
                    self._add(Definition(symbol.children[0], [], []))
            elif statement.data in ("rule", "term"):
                self._add(self._definition(statement))
            else:
                definition = self._definition(statement.children[0])
                earlier = self.find(definition.name)
                if statement.data == "extend":
                    if earlier.parameters != definition.parameters:
                        fail("%extend must repeat the template's parameters", definition.name)
                    work.spend(len(earlier.bodies))
                    definition.bodies += earlier.bodies
                self.definitions[definition.name] = definition

    def find(self, name: Token) -> Definition:
        if name not in self.definitions:
            fail(f"{name} is not defined; define or %import it, or correct the name", name)
        return self.definitions[name]

    def _definition(self, statement: Any) -> Definition:
        if statement.data == "term":
            return Definition(statement.children[0], [], [(self, statement.children[-1])])
        _, name, parameters, _, body = statement.children
        return Definition(name, parameters.children, [(self, body)])

    def _add(self, definition: Definition) -> None:
        if definition.name in self.definitions:
            fail(f"{definition.name} is defined twice; join the definitions with |, or use %extend", definition.name)
        self.definitions[definition.name] = definition

    def _import(self, path: Any, names: Any = None) -> None:
        aliases: list[tuple[Any, Any]]
        if isinstance(names, Tree):
            steps, aliases = path.children, [(name, name) for name in names.children]
        else:
            steps, aliases = path.children[:-1], [(path.children[-1], names or path.children[-1])]
        if path.data != "import_lib" or len(steps) != 1 or steps[0] not in LIBRARIES:
            fail(f"only {', '.join(LIBRARIES)} can be imported from; paste other definitions in", path.children[0])
        for name, alias in aliases:
            if not (name.isupper() and alias.isupper()):
                fail("only terminals can be imported; paste the rule in", name)
            bodies = _library(str(steps[0])).find(name).bodies
            if alias not in self.definitions or self.definitions[alias].bodies is not bodies:  # Lark allows a repeat.
                self._add(Definition(alias, [], bodies))


@cache
def _library(name: str) -> Module:
    return Module((files("lark") / "grammars" / f"{name}.lark").read_text(encoding="utf-8"), Work(DEFAULT_LIMITS))


def _parse(text: str, work: Work) -> Syntax:
    # Lark's lexer takes exponential time on an unclosed literal, and quadratic time on a run of line breaks.
    for piece in _PIECE.finditer(text):
        if piece["open"]:
            raise GrammarError(f"this literal is never closed; add {piece[0]}", None, *place(text, piece.start()))
        work.spend(len(piece[0]) ** 2 // 256 if piece["blanks"] else 2)
    try:
        tree: Syntax = _get_parser().parse(text + "\n", "start")  # type: ignore[no-untyped-call]
    except UnexpectedCharacters as error:
        raise GrammarError(f"{error.char!r} cannot stand here in Lark", None, error.line, error.column) from None
    except UnexpectedToken as error:
        found = repr(str(error.token)[:40]) if error.token.strip() else "the end of the line"
        reason = f"{found} was not expected; check the brackets, and that each definition reads name: ..."
        raise GrammarError(reason, None, error.line, error.column) from None
    return tree
