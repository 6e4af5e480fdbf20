"""Intersections, exclusions and lengths that judge a control token by its letters.

To the core a control token is one symbol, which no class matches. So in a plain `terms.meet` a token would get round
an exclusion of its letters, and count as one character. Here one required part, the *spine*, says where tokens may
stand. Every other part becomes an automaton in which each of the spine's markers leads where its letters do.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from maskwright.frontends.regex.automaton import MOST_MARKERS, determinise
from maskwright.frontends.regex.elimination import eliminate
from maskwright.frontends.regex.literals import Marker, letters_of, markers, pieces
from maskwright.frontends.regex.tree import UnsupportedPattern, bounds, meeting, rebuilt, writing_parts
from maskwright.grammar import terms
from maskwright.grammar.terms import ANY_CHAR, ANY_CONTROL, ANY_TEXT, MAX_COUNT, NOTHING, Kind, Term
from maskwright.work import Work

MOST_STATES = 300
"""Beside a condition that needs more, a literal is only its letters."""

MOST_EXACT_LENGTH = 200
"""A greater length stays a counter, and a reply with tokens keeps room for all the letters that they might have."""


def lettered_meet(
    required: Iterable[Term], excluded: Iterable[Term], work: Work, least: int = 0, most: int | None = None
) -> Term:
    """As `terms.meet`, by the letters of a reply. The meets inside the required parts must judge so already."""
    return _Judge(work).meet(list(required), list(excluded), least, most)


def shortest_matches(term: Term, work: Work) -> Term:
    """The texts of the term that do not start with a shorter one."""
    return terms.EMPTY if term.nullable else lettered_meet([term], [terms.concat(term, ANY_CHAR, ANY_TEXT)], work)


def lettered(term: Term, work: Work) -> Term:
    """The term with each of its plain meets made a `lettered_meet`."""
    judge = _Judge(work)
    done: dict[Term, Term] = {}
    for top in _bottom_up(term, lambda part: part.plain or part in done):
        parts = [done.get(part, part) for part in writing_parts(top)]
        done[top] = judge.remade(top, parts) if top.kind is Kind.MEET else rebuilt(top, parts)
    return done.get(term, term)


def _bottom_up(term: Term, is_done: Callable[[Term], bool]) -> Iterator[Term]:
    """The term after its writing parts, and theirs. The caller makes each one done."""
    pending = [term]
    while pending:
        if is_done(top := pending[-1]):
            pending.pop()
        elif missing := [part for part in writing_parts(top) if not is_done(part)]:
            pending += missing
        else:
            yield top


@dataclass(frozen=True, slots=True)
class _Reading:
    marked: Term
    """The term, with control tokens only in its markers."""
    letters: Term
    markers: frozenset[Marker] = frozenset()
    hidden: int = 0
    """The most by which a text of `marked` has more letters than symbols."""

    def room(self, letters: int) -> int:
        """How many symbols surely have no more than so many letters."""
        widest = max(len(marker) for _, marker in self.markers)
        return max(letters - self.hidden, letters // widest)


class _Judge:
    def __init__(self, work: Work) -> None:
        self.work = work
        self.readings: dict[Term, _Reading] = {}

    def remade(self, meet: Term, required: list[Term]) -> Term:
        is_the_same = all(self.reading(part).letters is part for part in meet.parts[: len(required)])
        return meet if is_the_same else self.meet(required, *meeting(meet)[1:])

    def meet(self, required: list[Term], excluded: list[Term], least: int, most: int | None) -> Term:
        is_counted = least > 1 or most is not None
        if len(required) == 1 and not excluded and not is_counted:
            return terms.meet(required, (), least)
        readings = list(map(self.reading, required))
        letters = terms.meet([reading.letters for reading in readings], excluded, least, most)
        spine = next((reading for reading in readings if reading.markers), None)
        if spine is None or letters is NOTHING:
            return letters
        others = [reading.letters for reading in readings if reading is not spine]
        if is_counted:
            others.append(terms.repeat(ANY_CHAR, least, most))
        with_tokens = partial(self._with_tokens, spine, others, excluded, min(least, 1))
        if any(kind is Kind.MARKUP for kind, _ in spine.markers):
            # Without a vocabulary a named token is its letters, which the spine keeps out of a reply.
            return with_tokens(terms.meet([letters, spine.marked]))
        try:
            return self.work.if_affordable(partial(with_tokens, letters)) or letters
        except UnsupportedPattern:
            return letters

    def _with_tokens(
        self, spine: _Reading, required: list[Term], excluded: list[Term], least: int, letters: Term
    ) -> Term:
        """The spine's texts that meet the conditions. `letters` are those among them without tokens."""
        if len(spine.markers) > MOST_MARKERS:
            raise UnsupportedPattern(f"a condition can judge at most {MOST_MARKERS} different tokens; name fewer")
        most: int | None = None
        is_exact = True
        inside, outside = [spine.marked], []
        for index, term in enumerate([*required, *excluded]):
            is_required = index < len(required)
            if is_required and (run := _long_run(term)):
                _, shortest, longest = bounds(run)
                least, is_exact = max(least, shortest), False
                if longest is not None:
                    most = min(spine.room(longest), MAX_COUNT if most is None else most)
                term = terms.repeat(run.parts[0])
            machine = determinise(term, self.work, MOST_STATES, anywhere=sorted(spine.markers))
            allowed = machine if is_required else machine.complement()
            if allowed.traps(accepting=True):  # It can be met for good, and the core drops an exclusion that is.
                outside.append(eliminate(allowed.complement(), self.work))
            else:
                inside.append(eliminate(allowed, self.work))
        met = terms.meet(inside, outside, least, most)
        return met if is_exact else terms.union(letters, met)

    def reading(self, term: Term) -> _Reading:
        for top in _bottom_up(term, self.readings.__contains__):
            parts = [self.readings[part] for part in writing_parts(top)]
            self.readings[top] = self._joined(top, parts) if parts else _leaf(top, self.work)
        return self.readings[term]

    def _joined(self, term: Term, parts: list[_Reading]) -> _Reading:
        found = frozenset[Marker]().union(*[part.markers for part in parts])
        self.work.spend((len(parts) + len(found)) // 4)
        letters = rebuilt(term, [part.letters for part in parts])
        if not found:
            return _Reading(letters, letters)
        hidden = (sum if term.kind is Kind.CONCAT else max)([part.hidden for part in parts])
        if term.kind is Kind.REPEAT:
            hidden = min(hidden * (bounds(term)[2] or MAX_COUNT), MAX_COUNT)
        return _Reading(rebuilt(term, [part.marked for part in parts]), letters, found, hidden)


def _long_run(term: Term) -> Term | None:
    """The repeat of one class, with a large count, that the term is or may be. It stands for a length."""
    run, *rest = term.parts if term.kind is Kind.CONCAT and term.parts else [term]
    is_run = run.kind is Kind.REPEAT and run.parts[0].kind is Kind.CHARS and all(part.nullable for part in rest)
    return run if is_run and max(run.numbers) > MOST_EXACT_LENGTH else None


def _leaf(term: Term, work: Work) -> _Reading:
    if term is ANY_CONTROL:  # Its letters are not known.
        return _Reading(NOTHING, NOTHING)
    if term.kind not in (Kind.LITERAL, Kind.MARKUP):
        return _Reading(term, term)
    text, found = letters_of(term), markers(term).values()
    work.spend(4 * len(found))
    letters, hidden = terms.text(text), sum(len(marker) - 1 for _, marker in found)
    if term.kind is Kind.LITERAL:
        row = [terms.literal(piece) if is_marker else terms.text(piece) for piece, is_marker in pieces(text)]
        term = terms.concat(*row)
    return _Reading(term, letters, frozenset(found), hidden)
