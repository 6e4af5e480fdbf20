"""Bounds on a term's texts: their lengths, and the characters with which they can start or end."""

from __future__ import annotations

import math

from maskwright.frontends.regex.classes import character
from maskwright.frontends.regex.literals import SPELLINGS
from maskwright.frontends.regex.tree import Reach, Tree
from maskwright.grammar.terms import ANY_CHAR, Kind, Term, lies_in, merged
from maskwright.work import Work

DEEPEST_WALK = 100
"""A deeper term, such as a long substring, would pass Python's stack. It gets the loosest bounds."""


class ShallowReach(Reach):
    def widths(self, tree: Tree) -> tuple[float, float]:
        if isinstance(tree, Term) and tree.depth > DEEPEST_WALK:
            return 0 if tree.nullable else 1, math.inf
        return super().widths(tree)


class Edges:
    def __init__(self, work: Work) -> None:
        self.work = work
        self.known: dict[tuple[Term, int], Term] = {}

    def of(self, term: Term, side: int) -> Term:
        """A class that holds the first (side 0) or last (side -1) character of every text of the term."""
        if term.kind is Kind.CHARS:
            return term
        if term.kind in SPELLINGS:
            return character(term.numbers[side])
        if side and term.depth > DEEPEST_WALK:
            return ANY_CHAR
        if term.kind is Kind.CONCAT and term.depth == 2:  # Its parts are leaves, and no leaf in a row is nullable.
            return self.of(term.parts[side], side)
        edge = self.known.get((term, side))
        if edge is None:
            edge = self.known[term, side] = self.merged([self.of(part, side) for part in outer_parts(term, side)])
        return edge

    def merged(self, classes: list[Term]) -> Term:
        self.work.spend(1 if len(classes) == 1 else 1 + sum([len(part.numbers) for part in classes]) // 16)
        return classes[0] if len(classes) == 1 else merged(classes)

    def lies_in(self, characters: Term, others: Term) -> bool | None:
        """Whether the characters of a class are in another, or None if only some are."""
        if characters is others:
            return True
        if steps := len(characters.numbers) // 16:
            self.work.spend(steps)
        return lies_in(characters, others)


def outer_parts(term: Term, side: int) -> tuple[Term, ...]:
    """The parts in which a text of the term can start (side 0) or end (side -1), the outermost first."""
    if term.kind is not Kind.CONCAT:
        return term.parts[:1] if term.kind is Kind.MEET else term.parts
    parts = term.parts[::-1] if side else term.parts
    for index, part in enumerate(parts):
        if not part.nullable:
            return parts[: index + 1]
    return parts
