"""What untyped parameter text means. `7` or `None` is a string or not by the schema, and the other reading wins."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple

from maskwright.frontends.schema import Formula, Schema
from maskwright.frontends.structural_tag.literals import PYTHON_WORDS
from maskwright.frontends.structural_tag.parameters import OTHER_TYPES, Parameters
from maskwright.grammar import Grammar
from maskwright.grammar.nodes import Node, Terminal
from maskwright.grammar.program import flatten
from maskwright.grammar.terms import ANY_TEXT, Term
from maskwright.work import Work

_MOST_CANDIDATES = 256
"""Per shape of the object. It has more than one only where its patterns for free keys overlap."""

_NOT_JSON = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|True|False|None""", re.DOTALL)
_ESCAPE = re.compile(r"""\\.|['"]""", re.DOTALL)
_AS_IN_JSON = {"'": '"', '"': '\\"', "\\'": "'", "\\x": "\\u00"}


class Reading(NamedTuple):
    string: bool
    """Whether the value may be a string."""
    other: Grammar | None
    """Its other values. None if there are none, or if nothing else needs to be told from them."""


class Shape(NamedTuple):
    declared: dict[str, Reading]
    extras: list[tuple[Grammar | None, Reading]]
    """The keys, where None is all of them, and their values."""

    def readings(self, key: str) -> list[Reading]:
        if key in self.declared:
            return [self.declared[key]]
        return [reading for keys, reading in self.extras if keys is None or keys.matches(key)]


@dataclass(frozen=True)
class Readings:
    """The types of one tool's parameters."""

    shapes: list[Shape]
    whole: Grammar | None
    """The arguments as JSON. Set if one value's type can depend on the others, as under `anyOf` or `if`."""
    input: Grammar | None = None
    """A custom tool's input. A closing marker is part of the input until that is whole."""

    @classmethod
    def of(cls, schema: Schema, parameters: Parameters, work: Work) -> Readings:
        plans = schema.objects(schema.root)
        entangled = len(plans) > 1 or any(extra.required for plan in plans for extra in plan.extras)
        known: dict[Formula, Reading] = {}

        def reading(formula: Formula) -> Reading:
            if formula not in known:
                types = schema.types(formula)
                string, others = "string" in types, types & OTHER_TYPES
                needed = others and (string or entangled)
                other = _unless_empty(parameters.other(formula, others), work) if needed else None
                known[formula] = Reading(string, other)
            return known[formula]

        def keys(term: Term) -> Grammar | None:
            return None if term is ANY_TEXT else Grammar(Terminal(term), work=work)

        shapes = [
            Shape(
                dict(zip(plan.keys, map(reading, plan.values), strict=True)),
                [(keys(extra.key), reading(extra.value)) for extra in plan.extras],
            )
            for plan in plans
        ]
        return cls(shapes, Grammar(schema.json(schema.root, {"object"}), work=work) if entangled else None)

    @classmethod
    def of_trees(cls, schema: Schema, work: Work) -> Readings:
        """For nested tags. Only a parameter that must be a string has a reading, and `whole` decides the others."""
        rosters = schema.objects(schema.root)
        values = [pair for roster in rosters for pair in zip(roster.keys, roster.values, strict=True)]
        unsure = {key for key, value in values if not schema.types(value) <= {"string"}}
        strings = {key: Reading(True, None) for key, _ in values if key not in unsure}
        return cls([Shape(strings, [])], Grammar(schema.json(schema.root, {"object"}), work=work))

    def at(self, key: str) -> list[Reading]:
        return [reading for shape in self.shapes for reading in shape.readings(key)]

    def resolve(self, settled: list[tuple[str, str]], open_values: list[tuple[str, str]]) -> list[str]:
        """The JSON of each open value, given the keys and JSON of the settled ones: of the readings that make the
        arguments valid, the one with the fewest strings."""
        keys = [key for key, _ in open_values]
        for values in sorted(self._candidates(open_values), key=lambda values: sum(v[0] == '"' for v in values)):
            members = [f"{as_string(key)}: {value}" for key, value in [*settled, *zip(keys, values, strict=True)]]
            if self.whole is None or self.whole.matches("{" + ", ".join(members) + "}"):
                return list(values)
        return [as_other(text) for _, text in open_values]

    def _candidates(self, open_values: list[tuple[str, str]]) -> Iterator[tuple[str, ...]]:
        for shape in self.shapes:
            options = [
                dict.fromkeys(
                    as_other(text) if reading.other and reading.other.matches(text) else as_string(text)
                    for reading in shape.readings(key)
                )
                for key, text in open_values
            ]
            yield from islice(product(*options), _MOST_CANDIDATES)


def _unless_empty(node: Node, work: Work) -> Grammar | None:
    """A type may have no values after all, as an array that must hold itself has none."""
    return None if flatten(node, work).is_empty else Grammar(node, work=work)


def as_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def as_other(text: str) -> str:
    """The JSON of a value that may be written as in Python."""

    def respelled(found: re.Match[str]) -> str:
        return requoted(found[0]) if found[0][0] == "'" else PYTHON_WORDS.get(found[0], found[0])

    return _NOT_JSON.sub(respelled, text)


def requoted(text: str) -> str:
    """A string in single quotes as JSON has it, or a piece of one that cuts no escape."""
    return _ESCAPE.sub(lambda found: _AS_IN_JSON.get(found[0], found[0]), text)
