"""The text that `%ignore` allows before each terminal and at the end.

Lark never takes part of an ignored match: a line comment runs to the end of its line. So what follows an ignored text
must start with a character that could not have continued it. Runs are capped, or a model could stay in one for ever.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from maskwright._core import rule_groups
from maskwright.frontends.folding import Deferred
from maskwright.frontends.lark.closed import as_node
from maskwright.frontends.lark.edges import DEEPEST_WALK, ShallowReach, outer_parts
from maskwright.frontends.lark.graph import in_a_row, reached
from maskwright.frontends.lark.shared import Shared
from maskwright.frontends.regex.conditions import lettered_meet
from maskwright.frontends.regex.tree import bounds, ranges, without
from maskwright.grammar.nodes import NO_MATCH, NO_TEXT, Choice, Node, Repeat, Rule, Sequence, Terminal, parts_of
from maskwright.grammar.terms import ANY_TEXT, EMPTY, NOTHING, Kind, Term, chars, concat, meet, optional, repeat, union
from maskwright.work import Work

MOST_BLANKS = 32
MOST_COMMENTS = 32

DEEPEST_NARROWED = 20
MOST_OPTIONAL_STARTS = 8

MOST_PARTED = 2000
"""A grammar with more terminals lists its phrases, and each would start a thread."""


@dataclass(slots=True, eq=False)
class _Gapped(Deferred):
    """A terminal after its gap. Guards see the two as one term, the `whole`. Unless they change that, the core gets
    them `parted`. Then one thread reads a gap for all terminals that may follow it, and none fuses with the next."""

    whole: Node = NO_MATCH
    parted: Node = NO_MATCH

    def finished(self, body: Node, work: Work) -> Node:
        return self.parted if body is self.whole else body


class Gaps:
    """A blank is a short ignored text, or the unit of an ignored run such as `WS`. All else is a comment.

    Where it can be, a gap is a term before the next terminal's. Otherwise it is a node, which ends in a guard. What is
    `ignored` is a node if it looks outside itself. With `once`, a gap is at most one of those."""

    def __init__(self, ignored: list[Term | Node], shared: Shared, once: bool) -> None:
        self.shared, self.edges, self.once = shared, shared.edges, once
        self.looking = [item for item in ignored if not isinstance(item, Term)]
        self.open_comments: list[tuple[Term, Term]] = []  # each with the characters that would continue it
        self.continues_blanks = NOTHING
        self.narrowed: dict[tuple[Term, Term], Term] = {}
        self.gap = self._sort([item for item in ignored if isinstance(item, Term)])
        self.is_empty = self.gap is EMPTY and not self.open_comments and not self.looking
        self.ordinary = chars(ranges(self.continues_blanks), negated=True)
        """The characters that go on with no blanks and end no open comment. Most terminals start with them."""
        for _, continuing in self.open_comments:
            self.ordinary = without(self.ordinary, without(self.ordinary, continuing))
        self.bare: dict[Node, Node] = {}  # each node that starts with a gap, without it
        self.embedded: dict[Node, Node] = {}
        self.gapped: list[_Gapped] = []

    def _sort(self, ignored: list[Term]) -> Term:
        """Notes the open comments, and returns the gaps that do not end in one."""
        blanks: list[Term] = []
        runs: list[Term] = []
        closed: list[Term] = []
        for term in ignored:
            unit = term
            while unit.kind is Kind.REPEAT and unit.numbers[0] <= 1 and bounds(unit)[2] is None:
                unit = unit.parts[0]
            if unit.plain and ShallowReach().widths(unit)[1] < math.inf:
                blanks.append(unit)
                runs.append(repeat(unit, 0, 1 if unit is term else MOST_BLANKS))
                self.continues_blanks = self.edges.merged([self.continues_blanks, self._continuing(term)])
            elif (continuing := self._continuing(term)) is NOTHING:
                closed.append(term)
            else:
                self.open_comments.append((_nonempty(term), continuing))
        if self.once:
            return optional(union(*runs, *closed))
        blank = self.edges.merged(blanks) if all(unit.kind is Kind.CHARS for unit in blanks) else union(*blanks)
        run = repeat(blank, 0, MOST_BLANKS)
        comment = union(*closed, self._after_open_comment(_nonempty(blank)))
        return concat(run, repeat(concat(comment, run), 0, MOST_COMMENTS))

    def before(self, item: Term | Node) -> Node:
        """A terminal or a node, after the ignored text that may come before it. That text is never inside the node."""
        bare = as_node(item)
        if self.is_empty:
            return bare
        if not isinstance(item, Term) or self.looking:
            return in_a_row([self._node, self.none_here, bare])
        term, parted = self._gapped(item)
        whole = Terminal(term)
        self.bare[whole] = bare
        self.gapped.append(_Gapped(whole, whole, parted))
        return self.gapped[-1]

    def keep_whole(self, root: Rule, counting: list[Node]) -> None:
        """Lets terminals fuse where threads would multiply: in the repeats that count, and in long lists."""
        nodes: Iterable[Node] = ()
        if len(self.gapped) > MOST_PARTED:
            nodes = self.gapped
        elif self.gapped and counting:
            groups, _ = rule_groups(root, Deferred)
            recursive = {rule for group in groups if len(group) > 1 for rule in group}
            nodes = reached(counting, self.shared.work, lambda node: () if node in recursive else parts_of(node))
        for node in nodes:
            if isinstance(node, _Gapped):
                node.parted = node.whole

    def at_end(self) -> Node:
        if self.looking:
            return self._node
        comment = union(*[term for term, _ in self.open_comments])
        end = Terminal(union(self.gap, comment) if self.once else concat(self.gap, optional(comment)))
        self.bare[end] = NO_TEXT
        return end

    def embed(self, grammar: Node) -> Node:
        """Notes a `%json` or a `%lark`. As in llguidance, no ignored text comes before one."""
        self.embedded[grammar] = NO_MATCH
        return grammar

    @cached_property
    def none_here(self) -> Node:
        """Keeps ignored text from coming next."""
        return self.shared.assertions.swapping(self.bare)

    @cached_property
    def _node(self) -> Node:
        not_before = self.shared.assertions.not_before
        ways: list[Node] = [Sequence([Terminal(_nonempty(self.gap)), not_before(self.continues_blanks)])]
        for comment, more in self.open_comments:
            ways.append(Sequence([Terminal(comment if self.once else concat(self.gap, comment)), not_before(more)]))
        if self.looking and not self.once:
            plain = Repeat(Choice(ways), 0, 1)
            ways = [*ways, Sequence([plain, Repeat(Sequence([Choice(self.looking), plain]), 1, MOST_COMMENTS)])]
        else:
            ways += self.looking
        node = Choice([NO_TEXT, Sequence([Choice(ways), self.shared.assertions.swapping(self.embedded)])])
        self.bare[node] = NO_TEXT
        return node

    @cached_property
    def _gap_for_all(self) -> Node:
        return Rule(Terminal(self.gap))

    def _gapped(self, token: Term) -> tuple[Term, Node]:
        """The token after its gap: as one term, and parted."""
        if token is EMPTY:
            return EMPTY, NO_TEXT
        if token.nullable:
            whole, parted = self._gapped(_nonempty(token))
            return optional(whole), Repeat(parted, 0, 1)
        after_gap, others = token, NOTHING
        if not self.edges.lies_in(self.edges.of(token, 0), self.ordinary):
            apart, commented = self._starting_outside(token, self.continues_blanks), self._after_open_comment(token)
            after_gap = apart if self.once else union(apart, commented)
            others = union(commented if self.once else NOTHING, NOTHING if apart is token else token)
        is_broad = token.endless or token.depth > DEEPEST_WALK  # Each union that held it would split all tokens anew.
        parted = Sequence([self._gap_for_all, Rule(Terminal(after_gap)) if is_broad else Terminal(after_gap)])
        if others is NOTHING:
            return concat(self.gap, after_gap), parted
        return union(others, concat(self.gap, after_gap)), Choice([parted, Terminal(others)])

    def _after_open_comment(self, term: Term) -> Term:
        return union(*[concat(comment, self._starting_outside(term, more)) for comment, more in self.open_comments])

    def _starting_outside(self, term: Term, banned: Term) -> Term:
        """The texts of a term that have a first character, which is not banned."""
        starts_inside = self.edges.lies_in(self.edges.of(term, 0), banned)
        if starts_inside is not None:
            return NOTHING if starts_inside else _nonempty(term)
        if term.kind is Kind.CHARS:
            return without(term, banned)
        if (term, banned) not in self.narrowed:
            self.narrowed[term, banned] = self._narrowed(term, banned)
        return self.narrowed[term, banned]

    def _narrowed(self, term: Term, banned: Term) -> Term:
        """Of a term that can start on either side. Only where it must does it make a meet, which costs a search."""
        outer = outer_parts(term, 0)
        is_long_row = term.kind is Kind.CONCAT and len(outer) > MOST_OPTIONAL_STARTS
        if term.kind is Kind.MEET or term.depth > DEEPEST_NARROWED or is_long_row:
            return lettered_meet([term], [concat(banned, ANY_TEXT)], self.edges.work, least=int(term.nullable))
        self.edges.work.spend(len(term.parts))
        starts = [self._starting_outside(part, banned) for part in outer]
        if term.kind is Kind.CONCAT:
            return union(*[concat(start, *term.parts[index + 1 :]) for index, start in enumerate(starts)])
        if term.kind is Kind.REPEAT:
            item, (_, least, most) = outer[0], bounds(term)
            return concat(starts[0], repeat(item, max(least - 1, 0), most and most - 1))
        return union(*starts)

    def _continuing(self, term: Term) -> Term:
        """The characters with which a repeat at the end of the term could go on."""
        parts = outer_parts(term, -1)
        may_start: tuple[Term, ...] = ()
        if term.kind is Kind.CONCAT:
            may_start = parts[:-1]
        elif term.kind is Kind.REPEAT and term.numbers[0] != term.numbers[1]:
            may_start = parts
        return self.edges.merged([*map(self._continuing, parts), *[self.edges.of(part, 0) for part in may_start]])


def _nonempty(term: Term) -> Term:
    if not term.nullable:
        return term
    if term.kind is Kind.REPEAT and not term.parts[0].nullable:
        return repeat(term.parts[0], 1, bounds(term)[2])
    if term.kind is Kind.UNION:
        return union(*map(_nonempty, term.parts))
    if term.kind is Kind.CONCAT and len(term.parts) <= 2:
        return union(*[concat(_nonempty(part), *term.parts[index + 1 :]) for index, part in enumerate(term.parts)])
    return meet([term], least=1)
