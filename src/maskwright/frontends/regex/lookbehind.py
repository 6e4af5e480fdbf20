"""A look at the previous character is decided by the class that matched it: `[a-z.]+(?<!\\.)` is `[a-z.]*[a-z]`."""

from __future__ import annotations

from maskwright.frontends.regex.classes import character
from maskwright.frontends.regex.literals import SPELLINGS, only_letter
from maskwright.frontends.regex.tree import START, Branches, Chain, Look, Tree, bounds, chain, without
from maskwright.grammar.terms import EMPTY, NOTHING, Kind, Term, concat, repeat
from maskwright.work import Work

_ANY_ENDING = -1


def behind_resolved(previous: Tree, tree: Tree, work: Work) -> Tree | None:
    """The two in a row, without the lookbehinds that `tree` starts with. None if that cannot be done so."""
    if not isinstance(previous, Term) or not _looks_behind(tree) or not (split := _last_character(previous)):
        return None
    resolved = chain([split[0], _after(split[1], tree, work)])
    return Branches((resolved, tree)) if previous.nullable else resolved


def _looks_behind(tree: Tree) -> bool:
    """Whether every way through the tree starts by looking at one previous character."""
    if isinstance(tree, Look):
        return tree.behind and tree is not START and isinstance(tree.item, Term) and tree.item.kind is Kind.CHARS
    if isinstance(tree, Chain):
        return _looks_behind(tree.items[0])
    return isinstance(tree, Branches) and all(map(_looks_behind, tree.items))


def _after(last: Term, tree: Tree, work: Work) -> Tree:
    if isinstance(tree, Chain):
        return chain([_after(last, tree.items[0], work), *tree.items[1:]])
    if isinstance(tree, Branches):
        return Branches(tuple([_after(last, item, work) for item in tree.items]))
    assert isinstance(tree, Look) and isinstance(tree.item, Term)
    if last.kind is not Kind.CHARS:
        (ending,) = _endings(last)
        return NOTHING if _after(character(ending), tree, work) is NOTHING else last
    work.spend((len(last.numbers) + len(tree.item.numbers)) // 4)
    outside = without(last, tree.item)
    return outside if tree.negated else without(last, outside)


def _endings(term: Term, depth: int = 3) -> set[int]:
    """The last characters of a literal or of a few such, or else `_ANY_ENDING`."""
    if term.kind in SPELLINGS or only_letter(term):
        return {term.numbers[-1]}
    if depth and term.parts and term.kind in (Kind.CONCAT, Kind.UNION):
        parts = term.parts[-1:] if term.kind is Kind.CONCAT else term.parts
        return {ending for part in parts for ending in _endings(part, depth - 1)}
    return {_ANY_ENDING}


def _last_character(term: Term) -> tuple[Term, Term] | None:
    """The term's texts, but for the empty one, as a start and a class. Texts that all end in one character
    stay whole, in the class's place, since they may spell a control token."""
    if term.kind is Kind.CHARS or (len(endings := _endings(term)) == 1 and _ANY_ENDING not in endings):
        return EMPTY, term
    if term.kind is Kind.REPEAT and not term.parts[0].nullable and (split := _last_character(term.parts[0])):
        _, least, most = bounds(term)
        return concat(repeat(term.parts[0], max(least - 1, 0), most and most - 1), split[0]), split[1]
    if term.kind is Kind.CONCAT and term.parts and not term.parts[-1].nullable:
        split = _last_character(term.parts[-1])
        return split and (concat(*term.parts[:-1], split[0]), split[1])
    return None
