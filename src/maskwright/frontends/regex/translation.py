"""Turns a tree into a term that matches exactly the same texts.

Anchors and lookaheads are resolved from right to left against the continuation: the term for all that follows, up to
the end of the text. This keeps counts as counters. A word boundary or a lookbehind of one character narrows the class
before it. Other lookbehinds, and assertions that look out of a loop, go to `automaton`.
"""

from __future__ import annotations

from collections.abc import Sequence

from maskwright.frontends.regex.automaton import automaton_term
from maskwright.frontends.regex.literals import SPELLINGS
from maskwright.frontends.regex.lookbehind import behind_resolved
from maskwright.frontends.regex.tree import (
    END,
    PYTHON_END,
    START,
    Branches,
    Chain,
    Look,
    Loop,
    Reach,
    Tree,
    bounds,
    chain,
    meeting,
    ranges,
)
from maskwright.grammar.terms import ANY_TEXT, EMPTY, NOTHING, Kind, Term, chars, concat, meet, repeat, union
from maskwright.work import Work


class _NeedsAutomaton(Exception):
    pass


def search_term(tree: Tree, work: Work) -> Term:
    """The texts in which the tree matches somewhere."""
    if type(tree) is Branches:
        return union(*[search_term(item, work) for item in tree.items])
    return whole_term(_padded(_padded(tree, -1), 0), work)


def whole_term(tree: Tree, work: Work) -> Term:
    """The texts that the tree matches from their start to their end."""
    if type(tree) is Term:
        return tree
    if type(tree) is Branches:
        return union(*[whole_term(item, work) for item in tree.items])
    items = tree.items if type(tree) is Chain else (tree,)
    # Looks from either end of the text are translated apart, which keeps them and the counts out of an automaton.
    first, end, looks = 0, len(items) - (items[-1] is END or items[-1] is PYTHON_END), []
    while first < end and type(look := items[first]) is Look and (look is START or not look.behind):
        first += 1
        if look is not START:
            looks.append(look)
    while first < end and type(look := items[end - 1]) is Look and look.behind:
        end -= 1
        looks.append(look)
    rest = items[first] if first + 1 == end else chain(items[first:end])
    try:
        term = rest if type(rest) is Term else _before(rest, EMPTY, EMPTY, work, opens_text=True)[0]
    except _NeedsAutomaton:
        term = automaton_term(rest, work)
    for look in looks:
        term = _restrict(term, whole_term(_padded(look.item, 0 if look.behind else -1), work), look.negated, work)
    return term


def _padded(tree: Tree, side: int) -> Tree:
    """The tree with any text before it (side 0) or after it (side -1)."""
    items = list(tree.items) if type(tree) is Chain else [tree]
    edge = items[side]
    if edge is (END if side else START):
        return tree
    if type(edge) is Term:
        items[side] = _trimmed(edge, side)
    return chain([*items, ANY_TEXT] if side else [ANY_TEXT, *items])


def _trimmed(term: Term, side: int) -> Term:
    """The term without what any text on that side would match anyway: `[a-z]{1,99}` is as good as `[a-z]` there."""
    if term.nullable:
        return EMPTY
    if term.kind is Kind.REPEAT:
        return repeat(term.parts[0], term.numbers[0], term.numbers[0])
    if term.kind is Kind.UNION:
        return union(*[_trimmed(part, side) for part in term.parts])
    if term.kind is Kind.CONCAT:
        needed = [index for index, part in enumerate(term.parts) if not part.nullable][side]
        parts = list(term.parts[: needed + 1] if side else term.parts[needed:])
        parts[side] = _trimmed(parts[side], side)
        return concat(*parts)
    return term


def _before(tree: Tree, at_start: Term, later: Term, work: Work, opens_text: bool = False) -> tuple[Term, Term]:
    """Puts the tree before a continuation. That is a pair: its texts if nothing has been read yet, and otherwise. If
    the tree `opens_text`, only the first of the resulting pair is meaningful."""
    work.spend()
    if isinstance(tree, Term):
        joined = concat(tree, later)
        if at_start is later or not tree.nullable:
            return joined, joined
        return union(at_start, concat(meet([tree], least=1), later)), joined
    if isinstance(tree, Chain):
        items = list(tree.items)
        while items:
            item = items.pop()
            if items and (merged := behind_resolved(items[-1], item, work)):
                item, items[-1:] = merged, []
            at_start, later = _before(item, at_start, later, work, opens_text and not items)
        return at_start, later
    if isinstance(tree, Branches):
        firsts, others = zip(*[_before(item, at_start, later, work, opens_text) for item in tree.items], strict=True)
        joined = union(*others)
        return joined if firsts == others else union(*firsts), joined
    if isinstance(tree, Loop):
        if tree.most == 1:
            return _before(tree.item if tree.least else Branches((tree.item, EMPTY)), at_start, later, work)
        return _before(_loop(tree, at_start is later is EMPTY, work), at_start, later, work)
    if tree is START:
        return at_start, NOTHING
    if tree is END:
        return EMPTY if at_start.nullable else NOTHING, EMPTY if later.nullable else NOTHING
    if tree.behind:
        if opens_text and isinstance(tree.item, Term):
            return at_start if tree.item.nullable != tree.negated else NOTHING, NOTHING
        raise _NeedsAutomaton
    seen_at_start, seen_later = _before(_padded(tree.item, -1), EMPTY, EMPTY, work)
    joined = _restrict(later, seen_later, tree.negated, work)
    if at_start is later and seen_at_start is seen_later:
        return joined, joined
    return _restrict(at_start, seen_at_start, tree.negated, work), joined


def _loop(loop: Loop, ends_text: bool, work: Work) -> Term:
    if Reach().stays_inside(loop.item):
        return repeat(automaton_term(loop.item, work), loop.least, loop.most)
    if ends_text and isinstance(loop.item, Chain):  # `((?!x).)*$` is "no x anywhere"
        *looks, step = loop.item.items
        banned = [look.item for look in looks if isinstance(look, Look) and look.negated and not look.behind]
        words = [word for word in banned if isinstance(word, Term) and not word.nullable]
        if isinstance(step, Term) and step.kind is Kind.CHARS and len(words) == len(looks):
            return meet([repeat(step)], [concat(ANY_TEXT, union(*words), ANY_TEXT)], loop.least, loop.most)
    raise _NeedsAutomaton


def _restrict(term: Term, seen: Term, negated: bool, work: Work) -> Term:
    """The texts of `term` that are in `seen` or, if `negated`, are not. The result is one flat meet at most."""
    if term is EMPTY:
        return EMPTY if seen.nullable != negated else NOTHING
    if seen is ANY_TEXT:
        return NOTHING if negated else term
    required, excluded, least, most = meeting(term)
    work.spend(len(required) + len(excluded))
    run, is_open = (
        (seen.parts[0], True) if seen.kind is Kind.CONCAT and seen.parts[1:] == (ANY_TEXT,) else (seen, False)
    )
    if negated:
        excluded.append(seen)
    elif run.kind is Kind.REPEAT and (step := run.parts[0]).kind is Kind.CHARS:  # such as `(?=.{1,63}$)`: a length
        within = _only_uses(required[:1], step, work)
        if within or not is_open:
            _, shortest, longest = bounds(run)
            least = max(least, shortest)
            if longest is not None and not is_open:
                most = longest if most is None else min(most, longest)
        if not within:
            required.append(seen if is_open else repeat(step))
    else:
        required.append(seen)
    return meet(required, excluded, least, most)


def _only_uses(parts: Sequence[Term], allowed: Term, work: Work) -> bool:
    """Whether every character that the terms name is in the class."""
    used: set[tuple[int, int]] = set()
    pending, seen = list(parts), set(parts)
    while pending:
        top = pending.pop()
        work.spend(1 + len(top.numbers) // 16)
        if top.kind is Kind.CHARS:
            used.update(ranges(top))
        elif top.kind in SPELLINGS:
            used.update(zip(top.numbers, top.numbers, strict=True))
        pending += [part for part in top.parts if part not in seen]
        seen.update(top.parts)
    return chars([*used, *ranges(allowed)]).numbers == allowed.numbers
