"""A parsed pattern. Whatever holds no assertion is a `Term` already; the classes here hold the rest."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from maskwright.errors import GrammarError
from maskwright.grammar import terms
from maskwright.grammar.terms import ANY_CHAR, EMPTY, UNBOUNDED, Kind, Term


class UnsupportedPattern(GrammarError):
    """A pattern that is well formed, but cannot be enforced."""


@dataclass(slots=True, eq=False)
class Chain:
    items: tuple[Tree, ...]


@dataclass(slots=True, eq=False)
class Branches:
    items: tuple[Tree, ...]


@dataclass(slots=True, eq=False)
class Loop:
    item: Tree
    least: int
    most: int | None
    lazy: bool = False


@dataclass(slots=True, eq=False)
class Look:
    """A lookahead or a lookbehind. Anchors and word boundaries are written with these too."""

    item: Tree
    behind: bool
    negated: bool


Tree = Term | Chain | Branches | Loop | Look

Sides = tuple[tuple[bool | None, bool | None], ...]
"""The ways in which a word boundary holds: whether a word character comes before it, and after it. None is either."""

START = Look(ANY_CHAR, behind=True, negated=True)
END = Look(ANY_CHAR, behind=False, negated=True)
PYTHON_END = Look(Chain((terms.optional(terms.text("\n")), END)), behind=False, negated=False)


def chain(items: Iterable[Tree]) -> Tree:
    """The items in a row, with chains spliced in and neighbouring terms joined."""
    kept: list[Tree] = []
    run: list[Term] = []
    for item in items:
        for part in item.items if type(item) is Chain else (item,):
            if type(part) is Term:
                run.append(part)
                continue
            if run and (joined := terms.concat(*run)) is not EMPTY:
                kept.append(joined)
            run.clear()
            kept.append(part)
    if (joined := run[0] if len(run) == 1 else terms.concat(*run)) is not EMPTY or not kept:
        kept.append(joined)
    return kept[0] if len(kept) == 1 else Chain(tuple(kept))


def branches(items: list[Tree]) -> Tree:
    if len(items) == 1:
        return items[0]
    plain = [item for item in items if type(item) is Term]
    return terms.either(plain) if len(plain) == len(items) else Branches(tuple(items))


@lru_cache(maxsize=64)
def word_boundary(word: Term, ways: Sides) -> Tree:
    rows: list[Tree] = []
    for before, after in ways:
        sides = [(True, before), (False, after)]
        rows.append(chain([Look(word, behind, not is_word) for behind, is_word in sides if is_word is not None]))
    return branches(rows)


def line_edge(in_line: Term, behind: bool, keeps_crlf_whole: bool) -> Tree:
    """The start of a line if `behind`, or else its end."""
    edge = Look(in_line, behind, negated=True)
    if not keeps_crlf_whole:
        return edge
    return Chain((edge, Branches((Look(terms.one_of("\r"), True, True), Look(terms.one_of("\n"), False, True)))))


def ranges(characters: Term) -> list[tuple[int, int]]:
    """The inclusive ranges of a class."""
    return list(zip(characters.numbers[::2], characters.numbers[1::2], strict=True))


def without(characters: Term, others: Term) -> Term:
    """The characters of a class that are not in another."""
    return terms.chars([*ranges(terms.chars(ranges(characters), negated=True)), *ranges(others)], negated=True)


def bounds(repeat: Term | Loop) -> tuple[Tree, int, int | None]:
    """What a repeat of either kind repeats, and its counts."""
    if isinstance(repeat, Loop):
        return repeat.item, repeat.least, repeat.most
    least, most = repeat.numbers
    return repeat.parts[0], least, None if most == UNBOUNDED else most


def meeting(term: Term) -> tuple[list[Term], list[Term], int, int | None]:
    """Any term as the arguments of `terms.meet`."""
    if term.kind is not Kind.MEET:
        return [term], [], 0, None
    count, least, most = term.numbers
    return list(term.parts[:count]), list(term.parts[count:]), least, None if most == UNBOUNDED else most


def writing_parts(term: Term) -> tuple[Term, ...]:
    """The parts whose texts can be in a reply."""
    return term.parts[: term.numbers[0]] if term.kind is Kind.MEET else term.parts


def rebuilt(term: Term, first_parts: Sequence[Term]) -> Term:
    """The term with these in place of its first parts. A meet's required parts come before its excluded ones."""
    parts = (*first_parts, *term.parts[len(first_parts) :])
    if parts == term.parts:
        return term
    if term.kind is Kind.MEET:
        count = term.numbers[0]
        return terms.meet(parts[:count], parts[count:], *meeting(term)[2:])
    if term.kind is Kind.REPEAT:
        return terms.repeat(parts[0], *bounds(term)[1:])
    return terms.concat(*parts) if term.kind is Kind.CONCAT else terms.union(*parts)


class Reach:
    """Measures trees in characters, and remembers the answers."""

    def __init__(self) -> None:
        self._widths: dict[Tree, tuple[float, float]] = {}

    def widths(self, tree: Tree) -> tuple[float, float]:
        """Bounds on the length of a match."""
        if tree not in self._widths:
            self._widths[tree] = self._measure(tree)
        return self._widths[tree]

    def _measure(self, tree: Tree) -> tuple[float, float]:
        if isinstance(tree, Look):
            return 0, 0
        if isinstance(tree, Loop) or (isinstance(tree, Term) and tree.kind is Kind.REPEAT):
            item, least, most = bounds(tree)
            shortest, longest = self.widths(item)
            longest = longest and (math.inf if most is None or longest > 1e9 else longest * most)
            return min(shortest * least, 1e9), longest
        if isinstance(tree, Term) and not tree.parts:
            width = 1 if tree.kind is Kind.CHARS else len(tree.numbers)
            return width, width
        lows, highs = zip(*map(self.widths, tree.parts if isinstance(tree, Term) else tree.items), strict=True)
        if isinstance(tree, Chain) or (isinstance(tree, Term) and tree.kind is Kind.CONCAT):
            return sum(lows), sum(highs)
        return min(lows), max(highs)

    def stays_inside(self, tree: Tree, before: float = 0, after: float = 0) -> bool:
        """Whether no assertion looks further than the tree's own match, and so many characters on either side."""
        if isinstance(tree, Term):
            return True
        if isinstance(tree, Loop):
            return self.stays_inside(tree.item, before, after)
        if isinstance(tree, Branches):
            return all(self.stays_inside(item, before, after) for item in tree.items)
        if isinstance(tree, Look):
            longest = self.widths(tree.item)[1]
            before, after = (before - longest, after) if tree.behind else (before, after - longest)
            return before >= 0 and after >= 0 and self.stays_inside(tree.item, before, after)
        after += self.widths(tree)[0]
        for item in tree.items:
            shortest = self.widths(item)[0]
            after -= shortest
            if not self.stays_inside(item, before, after):
                return False
            before += shortest
        return True
