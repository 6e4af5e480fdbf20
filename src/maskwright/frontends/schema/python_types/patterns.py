"""A string's `pattern`, as the engine that Pydantic gives it to reads it: Rust's `regex`, or `re`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from itertools import pairwise

from pydantic_core import SchemaError, SchemaValidator

from maskwright.errors import GrammarError
from maskwright.frontends.regex import UnsupportedPattern, found_term
from maskwright.frontends.regex.dialects import PYTHON_LETTERS, RUST, Sets
from maskwright.frontends.regex.unicode import Ranges, code_points, property_class, rust_class
from maskwright.frontends.schema.places import refusal
from maskwright.frontends.schema.python_types.context import Context, judge
from maskwright.grammar.terms import ANY_TEXT, Term
from maskwright.work import Work, remembered

_FLAGS = {"a": re.ASCII, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}
_ASSIGNED_END = 0x40000
"""No release of Unicode has changed anything past this for years."""


def pattern_texts(pattern: str | re.Pattern[str], engine: str | None, context: Context) -> Term:
    if isinstance(pattern, re.Pattern):
        key = pattern.pattern, "".join(letter for letter, flag in _FLAGS.items() if pattern.flags & flag), True
    else:
        key = pattern, "", engine == "python-re"
    place, formulas = (context.place, "pattern"), context.formulas
    try:
        return formulas.affordable(place, "pattern", lambda: _found(key, context.work)) or ANY_TEXT
    except GrammarError as error:
        if context.work.left < 0 or not isinstance(error, UnsupportedPattern):
            raise error if error.pointer else refusal(place, str(error), limit=error.limit) from None
        formulas.unsupported(place, str(error), limit=error.limit)
        return ANY_TEXT


@remembered(1024)
def _found(key: tuple[str, str, bool], work: Work) -> Term:
    pattern, flags, is_python = key
    if is_python:
        return found_term(pattern, work, _PYTHON, flags, at_start=not _python_searches())
    return found_term(pattern, work, _RUST)


@cache
def _python_searches() -> bool:
    return judge({"type": "str", "pattern": "b", "regex_engine": "python-re"})('"ab"')


def _as_compiled(written: str, expected: Ranges) -> Ranges:
    """The characters of a class, in the release of Unicode that Pydantic was built with. `expected` are those of ours.

    The two agree on long runs, so a run is halved only until it is all in the class or all outside."""
    try:
        inside, outside = (
            SchemaValidator({"type": "str", "pattern": f"^[{negation}{written}]*$"}).isinstance_python
            for negation in ("", "^")
        )
    except SchemaError:  # Rust knows it by another name.
        return expected

    def members(run: str) -> Iterator[tuple[int, int]]:
        if inside(run):
            yield ord(run[0]), ord(run[-1])
        elif not outside(run):
            yield from members(run[: len(run) // 2])
            yield from members(run[len(run) // 2 :])

    edges = {0, 0xD800, 0xE000, _ASSIGNED_END, *(edge for first, last in expected for edge in (first, last + 1))}
    starts = sorted(edge for edge in edges if edge <= _ASSIGNED_END)
    runs = [code_points(0, _ASSIGNED_END)[start:end] for start, end in pairwise(starts) if not 0xD800 <= start < 0xE000]
    beyond = [(max(first, _ASSIGNED_END), last) for first, last in expected if last >= _ASSIGNED_END]
    return [each for run in runs for each in members(run)] + beyond


@cache
def _shorthand(letter: str) -> Ranges:
    return _as_compiled(f"\\{letter}", rust_class(letter))


@lru_cache(maxsize=256)
def _property(name: str) -> Ranges | None:
    expected = property_class(name)
    return None if expected is None else _as_compiled(f"\\p{{{name}}}", expected)


_PYTHON = replace(PYTHON_LETTERS, sets=Sets.NONE)
_RUST = replace(RUST, shorthands=_shorthand, properties=_property, names_tokens=False)
