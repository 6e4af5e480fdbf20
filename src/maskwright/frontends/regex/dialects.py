"""What tells one dialect of regular expressions from another, as data for the parser."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from maskwright.frontends.regex.tree import END, PYTHON_END, START, Sides, Tree
from maskwright.frontends.regex.unicode import (
    Casing,
    Ranges,
    ascii_class,
    ecma_class,
    property_class,
    python_class,
    rust_class,
)
from maskwright.grammar.terms import Term, one_of


class Sets(Enum):
    """Which classes are read as Rust reads them: with inner classes, POSIX names, `&&`, `--` and `~~`."""

    NONE = auto()
    MARKED = auto()  # those that hold a POSIX class, `&&[` or `--[`
    ALL = auto()


class SecondRepeat(Enum):
    """The meaning of a repeat right after another, as in `a++`."""

    ERROR = auto()
    POSSESSIVE = auto()  # if it is a `+`
    NESTED = auto()


@dataclass(frozen=True, eq=False)
class Dialect:
    shorthands: Callable[[str], Ranges]
    """The characters of `\\d`, `\\s` and `\\w`."""
    ascii_shorthands: Callable[[str], Ranges]
    """The same under the flag `a`."""
    casing: Casing
    in_line: Term
    """A character that ends no line."""
    flags: str
    """The flags that hold from the start."""
    flag_letters: str
    anchors: Mapping[str, Tree]
    boundaries: Mapping[str, Sides]
    """Where one spelling starts another, the longer comes first."""
    counts: re.Pattern[str]
    """Its groups are the least count, the comma and the greatest count."""
    second_repeat: SecondRepeat
    sets: Sets
    blank: re.Pattern[str]
    """What the flag `x` skips."""
    group_name: re.Pattern[str]
    escaped_letters: Mapping[str, str]
    hexadecimal: re.Pattern[str]
    """What follows the backslash of a numbered code point. The last group that matches holds the digits."""
    properties: Callable[[str], Ranges | None] = property_class
    """The characters of `\\p{name}`."""
    property_names: Mapping[str, str] = field(default_factory=dict)
    """Short names, in small letters, that the `regex` package would take for those of blocks."""
    skips_inner_blanks: bool = False
    """Whether `x` also skips blanks in a class, after a `(` and after counts."""
    has_octal: bool = True
    has_bare_braces: bool = True
    """Whether a `{` that starts no counts is a character."""
    has_byte_mode: bool = False
    """Whether `(?-u)` makes the shorthands ASCII, and `\\xFF` a byte."""
    is_lenient: bool = False
    """ECMA-262's spellings: `[]`, `[\\w-.]`, `\\cJ`, surrogate pairs, and an unknown escape as its letter."""
    names_tokens: bool = True
    """Whether a literal that spells a control token matches that token too."""


_CONTROLS = {"f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_ANCHORS = {"^": START, "$": END, r"\A": START, r"\z": END}
_BOUNDARIES: dict[str, Sides] = {r"\b": ((True, False), (False, True)), r"\B": ((True, True), (False, False))}
_WORD_START: Sides = ((False, True),)
_WORD_END: Sides = ((True, False),)
_SHORT_HEX = r"x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|[xu]\{([0-9a-fA-F]+)\}"
_LONG_HEX = re.compile(_SHORT_HEX + r"|U([0-9a-fA-F]{8})|U\{([0-9a-fA-F]+)\}")

PYTHON = Dialect(
    shorthands=python_class,
    ascii_shorthands=ascii_class,
    casing=Casing.PYTHON,
    in_line=one_of("\n", negated=True),
    flags="",
    flag_letters="aimsux",
    anchors={**_ANCHORS, "$": PYTHON_END, r"\Z": END},
    boundaries=_BOUNDARIES,
    counts=re.compile(r"\{(?!\})([0-9]*)(?:(,)([0-9]*))?\}"),
    second_repeat=SecondRepeat.POSSESSIVE,
    sets=Sets.MARKED,
    blank=re.compile(r"[ \t-\r]+|#[^\\\n]*(?:\\.[^\\\n]*)*", re.DOTALL),
    group_name=re.compile(r"\?P?<(?:[^\W\d]|\$)[\w$]*>"),
    escaped_letters={**_CONTROLS, "a": "\a", "b": "\b"},
    hexadecimal=_LONG_HEX,
)

PYTHON_LETTERS = replace(PYTHON, names_tokens=False)
"""For the inside of a JSON string."""

RUST = replace(
    PYTHON,
    shorthands=rust_class,
    casing=Casing.SIMPLE,
    flag_letters="imsuxRU",
    anchors=_ANCHORS,
    boundaries={
        r"\b{start}": _WORD_START,
        r"\b{end}": _WORD_END,
        r"\b{start-half}": ((False, None),),
        r"\b{end-half}": ((None, False),),
        r"\<": _WORD_START,
        r"\>": _WORD_END,
        **_BOUNDARIES,
    },
    counts=re.compile(r"\{\s*([0-9]+)\s*(?:(,)\s*(?:([0-9]+)\s*)?)?\}"),
    second_repeat=SecondRepeat.NESTED,
    sets=Sets.ALL,
    blank=re.compile(r"[^\S\x1c-\x1f]+|#.*"),
    group_name=re.compile(r"\?P?<[^\W\d][\w.\[\]]*>"),
    escaped_letters={**_CONTROLS, "a": "\a"},
    property_names={"idc": "ID_Continue", "vs": "Variation_Selector"},
    skips_inner_blanks=True,
    has_octal=False,
    has_bare_braces=False,
    has_byte_mode=True,
)
"""The regex-syntax crate's, which llguidance uses."""

SCHEMA = replace(
    PYTHON,
    shorthands=ecma_class,
    ascii_shorthands=ecma_class,
    in_line=one_of("\n\r\u2028\u2029", negated=True),
    flag_letters="aimsuxU",
    anchors=_ANCHORS,
    counts=re.compile(r"\{([0-9]+)(?:(,)([0-9]*))?\}"),
    second_repeat=SecondRepeat.ERROR,
    sets=Sets.NONE,
    escaped_letters={**_CONTROLS, "b": "\b"},
    hexadecimal=re.compile(_SHORT_HEX),
    is_lenient=True,
    names_tokens=False,
)
"""ECMA-262's, as JSON Schema has it."""

EMBEDDED = replace(SCHEMA, flags="s", escaped_letters={**PYTHON.escaped_letters, "e": "\x1b"}, names_tokens=True)
"""xgrammar's, inside a grammar or a structural tag: ECMA-262's, in which `.` is any character."""

XGRAMMAR = replace(EMBEDDED, hexadecimal=_LONG_HEX)
"""xgrammar's, for a pattern by itself, which has `\\U` too."""

DIALECTS = {"python": PYTHON, "ecma": XGRAMMAR, "rust": RUST}
