"""Comments and strings: a lazy repeat between two fixed texts. Their first matches need no search for an automaton."""

from __future__ import annotations

from maskwright.frontends.regex.classes import character
from maskwright.frontends.regex.elimination import ACCEPT, solve
from maskwright.frontends.regex.literals import SPELLINGS, letters_of, markers, only_letter
from maskwright.frontends.regex.tree import Chain, Loop, Tree, without
from maskwright.grammar.terms import EMPTY, Kind, Term, concat, lies_in, merged, one_of, repeat, text
from maskwright.work import Work

LONGEST_CLOSING = 8
MOST_ESCAPES = 16


def delimited_term(tree: Tree, work: Work) -> Term | None:
    r"""The first matches of a tree such as `/\*.*?\*/` or `"([^"\\]|\\.)*?"`, or None if it is of another form."""
    if not (isinstance(tree, Chain) and len(tree.items) == 3):
        return None
    opening, loop, closing = _letters(tree.items[0]), tree.items[1], _letters(tree.items[2])
    if not (opening and closing and isinstance(loop, Loop) and isinstance(loop.item, Term)):
        return None
    if not loop.lazy or loop.least or loop.most is not None or len(closing) > LONGEST_CLOSING:
        return None
    if loop.item.kind is Kind.CHARS and lies_in(one_of(closing), loop.item):
        return concat(text(opening), _up_to(closing, loop.item, work))
    if _is_told_by_first_letter(loop.item, closing, work):
        return concat(text(opening), repeat(loop.item), text(closing))
    return None


def _letters(tree: Tree) -> str | None:
    """Of a fixed text that looks like no control token."""
    if not isinstance(tree, Term):
        return None
    return letters_of(tree) if tree.kind in SPELLINGS and not markers(tree) else only_letter(tree)


def _up_to(closing: str, inside: Term, work: Work) -> Term:
    """The texts of the class that end where they first hold `closing`. A state is how much of it has just been read."""
    others = without(inside, one_of(closing))
    edges: list[dict[int, Term]] = []
    for state in range(len(closing)):
        classes = {0: [others]}
        for letter in dict.fromkeys(closing):
            read = closing[:state] + letter
            target = max(length for length in range(len(read) + 1) if read.endswith(closing[:length]))
            classes.setdefault(target, []).append(character(ord(letter)))
        work.spend(len(closing) + len(others.numbers) // 8)
        edges.append({target: merged(parts) for target, parts in classes.items()})
    return solve([*edges, {ACCEPT: EMPTY}], work)[0]


def _is_told_by_first_letter(item: Term, closing: str, work: Work) -> bool:
    """Whether the item's alternatives are rows of classes, and each starts with letters of its own, as `closing` does.
    Then a text has at most one match at its start, and a lazy repeat is as good as any."""
    ways = item.parts if item.kind is Kind.UNION else (item,)
    if not 0 < len(ways) <= MOST_ESCAPES:
        return False
    taken = character(ord(closing[0]))
    for way in ways:
        row = way.parts if way.kind is Kind.CONCAT else (way,)
        if not row or any(part.kind is not Kind.CHARS for part in row) or lies_in(row[0], taken) is not False:
            return False
        taken = merged([taken, row[0]])
        work.spend(len(row) + len(taken.numbers) // 8)
    return True
