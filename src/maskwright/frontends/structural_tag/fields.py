"""One JSON object of a structural tag, whose fields are checked as they are taken."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from maskwright.errors import GrammarError
from maskwright.frontends.dispatch import Token
from maskwright.frontends.schema.places import pointer
from maskwright.frontends.schema.policies import Closing
from maskwright.frontends.schema.scalars import is_writable
from maskwright.frontends.schema.schema import KeyOrder, OnUnsupported
from maskwright.grammar import Relaxed
from maskwright.grammar.terms import MAX_COUNT
from maskwright.work import Work

_NEEDED: Any = object()
_KINDS = {str: "a string", bool: "true or false", int: "an integer", list: "a list", dict: "an object"}


@dataclass(frozen=True)
class Compile:
    """What all the parts of one tag share."""

    work: Work
    close_objects: Closing
    on_unsupported: OnUnsupported
    reserved: tuple[str, ...] = ()
    """The markers of a grammar round the tag. Its free text may not spell them with control tokens."""
    key_order: KeyOrder = "schema"
    compact: bool = False
    """Whether its JSON has no blanks."""
    relaxed: list[Relaxed] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.on_unsupported not in get_args(OnUnsupported):
            raise GrammarError(f'on_unsupported must be "refuse" or "relax", not {self.on_unsupported!r}')
        if self.key_order not in get_args(KeyOrder):
            raise GrammarError(f'key_order must be "schema" or "any", not {self.key_order!r}')


class Fields:
    def __init__(self, value: Any, pointer: str, compile: Compile) -> None:
        if not isinstance(value, Mapping):
            raise GrammarError(f"must be an object, not {type(value).__name__}", pointer)
        self.pointer, self.compile = pointer, compile
        self._left = {name: part for name, part in value.items() if part is not None}

    def __contains__(self, name: str) -> bool:
        return name in self._left

    def peek(self, name: str) -> Any:
        return self._left.get(name)

    def refuse(self, name: str, reason: str) -> GrammarError:
        return GrammarError(reason, f"{self.pointer}/{name}")

    def take(self, name: str, *kinds: type, default: Any = _NEEDED) -> Any:
        value = self._left.pop(name, default)
        if value is _NEEDED:
            raise GrammarError(f'"{name}" is missing', self.pointer)
        return value if value is default else self.checked(name, value, *kinds)

    def checked(self, name: str, value: Any, *kinds: type) -> Any:
        """The value at `name`, which must be of one of JSON's kinds. As in JSON, 2.0 is an integer."""
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        kind: type = dict if isinstance(value, Mapping) else list if isinstance(value, tuple) else type(value)
        if kind not in kinds:
            raise self.refuse(name, f"must be {' or '.join(_KINDS[kind] for kind in kinds)}")
        if kind in (str, list):
            self.compile.work.spend(len(value) // (256 if kind is str else 4))
        return value

    def count(self, name: str, least: int = 0, default: Any = _NEEDED) -> Any:
        value = self.take(name, int, default=default)
        if value is not default and value < least:
            raise self.refuse(name, f"must be at least {least}")
        return value

    def items(self, name: str, *, optional: bool = False) -> Iterator[tuple[str, Any]]:
        """Each item of a list, with its name. A list that is not optional must hold some."""
        values = self.take(name, list, default=[] if optional else _NEEDED)
        if not (values or optional):
            raise self.refuse(name, "must not be empty")
        return ((f"{name}/{index}", value) for index, value in enumerate(values))

    def text(self, name: str, value: Any) -> str:
        if not (isinstance(value, str) and value):
            raise self.refuse(name, "must be a string, and not empty")
        return str(self.checked(name, value, str))

    def texts(self, name: str, *, optional: bool = False) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.text(*item) for item in self.items(name, optional=optional)))

    def token(self, name: str, value: Any) -> Token:
        token: Token = self.checked(name, value, int, str)
        is_valid = 0 <= token <= MAX_COUNT if isinstance(token, int) else token and is_writable(token)
        if not is_valid:
            raise self.refuse(name, "must be a token's id or its text")
        return token

    def tokens(self, name: str, *, optional: bool = False) -> tuple[Token, ...]:
        return tuple(dict.fromkeys(self.token(*item) for item in self.items(name, optional=optional)))

    def part(self, name: str, value: Any) -> Fields:
        return Fields(value, f"{self.pointer}/{name}", self.compile)

    def child(self, name: str) -> Fields:
        return self.part(name, self.take(name, dict))

    def children(self, name: str) -> Iterator[Fields]:
        return (self.part(*item) for item in self.items(name))

    def expect_type(self, kind: str) -> None:
        if self.take("type", str, default=kind) != kind:
            raise self.refuse("type", f'must be "{kind}"')

    def finish(self) -> None:
        """Refuses or relaxes any field that nobody took, since it might have constrained the reply."""
        for name in map(str, self._left):
            where, reason = pointer((self.pointer, name)), f'the field "{name}" is not supported here'
            if self.compile.on_unsupported == "refuse":
                raise GrammarError(f'{reason}; remove it, or pass on_unsupported="relax" to ignore it', where)
            self.compile.work.spend()
            self.compile.relaxed.append(Relaxed(where, name, reason))

    @contextmanager
    def inside(self, name: str) -> Iterator[list[Relaxed]]:
        """Places within the tag what another front end refuses, and what it relaxes if that is added to the list."""

        def placed(inner: str | None) -> str:
            return f"{self.pointer}/{name}{(inner or '#').partition('#')[2]}"

        relaxed: list[Relaxed] = []
        try:
            yield relaxed
        except GrammarError as error:
            raise error.at(placed(error.pointer), error.line, error.column) from None
        self.compile.relaxed.extend(replace(dropped, pointer=placed(dropped.pointer)) for dropped in relaxed)
