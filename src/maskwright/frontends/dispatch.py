"""Free text in which a trigger starts a branch: the dispatch of structural tags, of EBNF's macros and of chat replies.

The text may hold no trigger, so a branch starts wherever a trigger first ends. A trigger may also overlap another one,
or an excluded text, as `aa` overlaps itself. Then the text before it must not end in what it would complete.
"""

from __future__ import annotations

from collections import abc
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from maskwright.grammar import terms
from maskwright.grammar.nodes import NO_TEXT, Choice, Node, Repeat, Sequence, Terminal, Tokens
from maskwright.grammar.terms import ANY_TEXT, Term
from maskwright.work import Work

Key = TypeVar("Key")

Token = int | str
"""An id, or the token's text."""

_ANYTHING = terms.repeat(terms.union(terms.ANY_CHAR, terms.ANY_CONTROL))


@dataclass(frozen=True)
class FreeText:
    """Any text without the `markers`, though the letters of their control tokens may occur, and without `banned`."""

    markers: tuple[str, ...] = ()
    banned: tuple[str, ...] = ()
    controls: bool = False
    """Whether control tokens may occur. Even then, none may help to spell a marker or a banned text."""
    banned_controls: tuple[str, ...] = ()
    """Texts that may occur only as ordinary tokens."""

    def term(self, endings: frozenset[str] = frozenset()) -> Term:
        """Those of these texts that end in none of `endings`."""
        return _free_text(self, endings)

    def before(self, marker: str) -> Term:
        """Those of these texts after which nothing that they exclude ends before `marker` does."""
        return self.term(overlaps([marker], self.markers + self.banned, Work())[marker])


@lru_cache(maxsize=256)
def _free_text(free: FreeText, endings: frozenset[str]) -> Term:
    found = terms.union(*map(terms.markup, free.markers), *map(terms.text, free.banned))
    if not free.controls:
        return terms.meet((), [containing(found), *ending_in(endings)])
    found = terms.union(found, *map(terms.covering, free.markers + free.banned + free.banned_controls))
    last = terms.union(*[spell(ending) for ending in sorted(endings) for spell in (terms.text, terms.covering)])
    return terms.meet([_ANYTHING], [terms.concat(_ANYTHING, found, _ANYTHING), terms.concat(_ANYTHING, last)])


def containing(term: Term) -> Term:
    return terms.concat(ANY_TEXT, term, ANY_TEXT)


def ending_in(endings: abc.Iterable[str]) -> list[Term]:
    return [terms.concat(ANY_TEXT, terms.markup(ending)) for ending in sorted(endings)]


def overlaps(
    triggers: abc.Collection[str], others: abc.Iterable[str], work: Work, *, ties: bool = False
) -> dict[str, frozenset[str]]:
    """For each trigger, the beginnings of `others` that it would complete part of the way through.

    With `ties`, also those that it would complete with its last character."""
    longest = max(map(len, triggers), default=0)
    initials = {trigger[:1] for trigger in triggers}
    heads: dict[str, set[str]] = {}  # by the tail that completes them
    for other in others:
        work.spend(1 + len(other) // 16)
        for cut in range(max(1, len(other) - longest), len(other)):
            if other[cut] in initials:
                work.spend(1 + len(other) // 16)
                heads.setdefault(other[cut:], set()).add(other[:cut])
    lengths = {len(tail) for tail in heads}
    found = {}
    for trigger in triggers:
        tails = [trigger[:length] for length in lengths if length < len(trigger) + ties]
        found[trigger] = frozenset().union(*[heads.get(tail, ()) for tail in tails])
        work.spend((len(lengths) + len(found[trigger])) // 4)
    return found


def triggered(
    branches: abc.Mapping[str, Node],
    free: FreeText,
    work: Work,
    *,
    most: int | None = None,
    text_follows: bool = True,
    bad_start: Term = terms.NOTHING,
    longest_wins: bool = False,
) -> Node:
    """Free text in which each trigger starts its branch, up to `most` times. A branch begins with its trigger, and
    `free` must exclude them all.

    Without `text_follows`, `most` is 1 and the branch ends the text. `bad_start` is what the first text may not be.
    Of two triggers that end at one place, either may fire, or with `longest_wins` the longer."""
    found = overlaps(branches, free.markers + free.banned, work, ties=longest_wins)
    groups = _joined((endings, branches[trigger]) for trigger, endings in found.items())
    text = free.term()
    first_text = Terminal(terms.meet([text], [bad_start]))
    tail = Terminal(text) if text_follows else NO_TEXT
    if not any(groups):
        # One reading of the text serves every trigger, which keeps a step of free text to a single token set.
        branch = Sequence([Choice(list(branches.values())), tail])
        return Sequence([first_text, Repeat(branch, 0, most)])

    def step(excluded: Term) -> Node:
        ways: list[Node] = []
        for endings, node in groups.items():
            work.spend(len(free.markers + free.banned) + sum(map(len, endings)))
            ways.append(Sequence([Terminal(terms.meet([free.term(endings)], [excluded])), node]))
        return Choice(ways)

    more = Repeat(step(terms.NOTHING), 0, None if most is None else most - 1)
    return Choice([first_text, Sequence([step(bad_start), more, tail])])


def text_dispatch(
    rules: abc.Iterable[tuple[str, Node]],
    excludes: abc.Iterable[str],
    work: Work,
    *,
    loop: bool,
    banned_controls: tuple[str, ...] = (),
) -> Node:
    """xgrammar's `TagDispatch`: free text without `excludes`, in which each rule's pattern is followed by its node.

    A control token in a pattern may also be its letters. No pattern or exclusion may be empty.
    Without `loop`, the first rule that fires ends the text."""
    branches = {pattern: Sequence([Terminal(terms.literal(pattern)), node]) for pattern, node in _joined(rules).items()}
    free = FreeText(banned=(*branches, *excludes), controls=True, banned_controls=banned_controls)
    return triggered(branches, free, work, most=None if loop else 1, text_follows=loop, longest_wins=True)


def token_set(tokens: abc.Collection[Token], *, negated: bool = False, spares_stops: bool = False) -> Tokens:
    """One of these tokens, or with `negated` any other."""
    ids = sorted({token for token in tokens if isinstance(token, int)})
    names = sorted({token for token in tokens if isinstance(token, str)})
    return Tokens([(token, token) for token in ids], names, negated, spares_stops)


def token_dispatch(rules: abc.Iterable[tuple[Token, Node]], excludes: abc.Iterable[Token], *, loop: bool) -> Node:
    """xgrammar's `TokenTagDispatch`: any tokens but `excludes`, among which each rule's token is followed by its node.

    Without `loop`, the first rule that fires ends the text."""
    followers = _joined(rules)
    other = token_set([*followers, *excludes], negated=True)
    fired = Choice([Sequence([token_set([trigger]), node]) for trigger, node in followers.items()])
    return Repeat(Choice([other, fired])) if loop else Sequence([Repeat(other), Repeat(fired, 0, 1)])


def _joined(pairs: abc.Iterable[tuple[Key, Node]]) -> dict[Key, Node]:
    """For each key, a choice of the nodes that come with it."""
    groups: dict[Key, list[Node]] = {}
    for key, node in pairs:
        groups.setdefault(key, []).append(node)
    return {key: Choice(nodes) for key, nodes in groups.items()}
