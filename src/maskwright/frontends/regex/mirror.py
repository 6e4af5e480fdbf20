"""Trees that match the same texts from right to left."""

from __future__ import annotations

from functools import cache

from maskwright.frontends.regex.literals import SPELLINGS, letters_of
from maskwright.frontends.regex.tree import Branches, Chain, Look, Loop, Tree, bounds
from maskwright.grammar import terms
from maskwright.grammar.terms import Kind, Term
from maskwright.work import Work


def mirrored(tree: Tree, work: Work) -> Tree:
    if isinstance(tree, Term):
        return mirrored_term(tree, work)
    if isinstance(tree, Look):
        return Look(mirrored(tree.item, work), not tree.behind, tree.negated)
    if isinstance(tree, Loop):
        return Loop(mirrored(tree.item, work), tree.least, tree.most)
    items = tuple([mirrored(item, work) for item in tree.items])
    return Chain(items[::-1]) if isinstance(tree, Chain) else Branches(items)


def mirrored_term(whole: Term, work: Work) -> Term:
    """The term must be plain. Its literals become letters."""

    @cache
    def mirror(term: Term) -> Term:
        work.spend()
        if term.kind in SPELLINGS:
            return terms.text(letters_of(term)[::-1])
        if term.kind is Kind.REPEAT:
            return terms.repeat(mirror(term.parts[0]), *bounds(term)[1:])
        if term.kind is Kind.CONCAT:
            return terms.concat(*map(mirror, reversed(term.parts)))
        return terms.union(*map(mirror, term.parts)) if term.kind is Kind.UNION else term

    return mirror(whole)
