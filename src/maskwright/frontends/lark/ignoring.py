"""The text that `%ignore` allows before each terminal and at the end.

Lark never takes part of an ignored match: a line comment runs to the end of its line. So what follows an ignored text
must start with a character that could not have continued it. Runs are capped, or a model could stay in one for ever.
"""

from __future__ import annotations

import math
from bisect import bisect_left

from maskwright.frontends.regex.classes import character
from maskwright.frontends.regex.literals import SPELLINGS
from maskwright.frontends.regex.tree import Reach, bounds, ranges, without
from maskwright.grammar.terms import ANY_TEXT, EMPTY, NOTHING, Kind, Term, chars, concat, meet, optional, repeat, union
from maskwright.work import Work

MOST_BLANKS = 32
MOST_COMMENTS = 32


class Gaps:
    """A blank is a short ignored text, or the unit of an ignored run such as `WS`. All else is a comment."""

    def __init__(self, ignored: list[Term], work: Work) -> None:
        self.work = work
        blanks: list[Term] = []
        closed: list[Term] = []
        self.open_comments: list[tuple[Term, Term]] = []  # each with the characters that would continue it
        self.continues_blanks = NOTHING
        for term in ignored:
            unit = term
            while unit.kind is Kind.REPEAT and unit.numbers[0] <= 1 and bounds(unit)[2] is None:
                unit = unit.parts[0]
            if unit.plain and Reach().widths(unit)[1] < math.inf:
                blanks.append(unit)
                self.continues_blanks = self._merged([self.continues_blanks, self._continuing(term)])
            elif (continuing := self._continuing(term)) is NOTHING:
                closed.append(term)
            else:
                self.open_comments.append((self._nonempty(term), continuing))
        blank = self._merged(blanks) if all(unit.kind is Kind.CHARS for unit in blanks) else union(*blanks)
        run = repeat(blank, 0, MOST_BLANKS)
        comment = union(*closed, self._after_open_comment(self._nonempty(blank)))
        self.gap = concat(run, repeat(concat(comment, run), 0, MOST_COMMENTS))
        self.at_end = concat(self.gap, optional(union(*[term for term, _ in self.open_comments])))

    def before(self, token: Term) -> Term:
        """The token with the ignored text that may come before it."""
        if self.gap is EMPTY and not self.open_comments:
            return token
        if token.nullable:
            return optional(self.before(self._nonempty(token)))
        apart = self._starting_outside(token, self.continues_blanks)
        gapped = concat(self.gap, union(apart, self._after_open_comment(token)))
        return gapped if apart is token else union(token, gapped)

    def _after_open_comment(self, term: Term) -> Term:
        return union(*[concat(comment, self._starting_outside(term, more)) for comment, more in self.open_comments])

    def _nonempty(self, term: Term) -> Term:
        if term.nullable and term.kind is Kind.REPEAT and not term.parts[0].nullable:
            return repeat(term.parts[0], 1, bounds(term)[2])
        return meet([term], least=1) if term.nullable else term

    def _starting_outside(self, term: Term, banned: Term) -> Term:
        first = self._first(term)
        if len(first.numbers) == 2 and (point := first.numbers[0]) == first.numbers[1]:  # a keyword or the like
            inside = bisect_left(banned.numbers, point) % 2 or point in banned.numbers
            return NOTHING if inside else term
        overlap, size = 0, 0
        for low, high in ranges(first):
            self.work.spend(1 + len(banned.numbers) // 16)
            size += high - low + 1
            overlap += sum(max(0, min(high, last) - max(low, start) + 1) for start, last in ranges(banned))
        if overlap in (0, size):
            return NOTHING if overlap else term
        if term.kind is Kind.CHARS:
            return without(term, banned)
        return meet([term], [concat(banned, ANY_TEXT)])

    def _merged(self, classes: list[Term]) -> Term:
        self.work.spend(1 + sum(len(part.numbers) for part in classes) // 16)
        return classes[0] if len(classes) == 1 else chars([span for part in classes for span in ranges(part)])

    def _first(self, term: Term) -> Term:
        """A class that holds the first character of every text of the term."""
        if term.kind is Kind.CHARS:
            return term
        if term.kind in SPELLINGS:
            return character(term.numbers[0])
        parts = term.parts[:1] if term.kind is Kind.MEET else term.parts
        if term.kind is Kind.CONCAT:
            parts = parts[: next((index + 1 for index, part in enumerate(parts) if not part.nullable), None)]
        return self._merged(list(map(self._first, parts)))

    def _continuing(self, term: Term) -> Term:
        """The characters with which a repeat at the end of the term could go on."""
        parts = term.parts[:1] if term.kind is Kind.MEET else term.parts
        may_start: tuple[Term, ...] = ()
        if term.kind is Kind.CONCAT:
            parts = parts[max((index for index, part in enumerate(parts) if not part.nullable), default=0) :]
            may_start = parts[1:]
        elif term.kind is Kind.REPEAT and term.numbers[0] != term.numbers[1]:
            may_start = parts
        return self._merged([*map(self._continuing, parts), *map(self._first, may_start)])
