"""The general way to remove assertions: run the tree as a deterministic automaton, then write that as a term.

A state is a collection of threads. A thread is a stack of what is left to match, with the lookaheads that it has
passed and that are still undecided; each of those is a state of its own. Every lookbehind runs alongside from the
start of the text. Counts are unrolled, so this is kept for what `translation` cannot do directly.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

from maskwright.frontends.regex.classes import character
from maskwright.frontends.regex.elimination import Machine, eliminate, minimise
from maskwright.frontends.regex.literals import SPELLINGS, Marker, marker_term, markers
from maskwright.frontends.regex.tree import Branches, Chain, Look, Loop, Reach, Tree, UnsupportedPattern, bounds, ranges
from maskwright.grammar.terms import ANY_TEXT, EMPTY, LAST_CODE_POINT, UNBOUNDED, Kind, Term
from maskwright.work import Work

MAX_STATES = 2000

MOST_MARKERS = 64
"""Each is a way out of every state. Those past this number are only their letters."""

Stack = int  # an index into `Automaton.frames`
Pending = frozenset[tuple[bool, Any]]  # of (negated, State)
State = Collection[tuple[Stack, Pending]]
Context = tuple[State, ...]  # a state for each lookbehind
Place = tuple[State, Context]
Vertex = TypeVar("Vertex")

_DONE: Stack = 0
END_OF_TEXT = -1
_NONE: Pending = frozenset()
DEAD: Place = (), ()


def automaton_term(tree: Tree, work: Work, *, first_match: bool = False) -> Term:
    """The texts that the tree matches as a whole. With `first_match`, only those where a backtracking matcher that is
    free to stop early still takes the whole text."""
    if first_match:
        check_loops(tree)
    return eliminate(determinise(tree, work, MAX_STATES, first_match=first_match), work)


def determinise(
    tree: Tree, work: Work, most_states: int, *, first_match: bool = False, anywhere: Collection[Marker] | None = None
) -> Machine:
    """The least automaton of the tree's letters, in which a marker leads where its letters do. The tree's own markers
    are read where they may start; or, in their place, those of `anywhere` in every state."""
    automaton = Automaton(tree, work, anywhere)
    behind = tuple(automaton.start(ANY_TEXT, item) for item in automaton.behind)
    start: Place = automaton.start(tree), behind
    places, moves = explore(start, partial(automaton.successors, ordered=first_match), work, most_states)
    accepting = [bool(automaton.step(*place, END_OF_TEXT)) for place in places]
    return minimise(
        Machine(moves, accepting, automaton.symbols, list(map(marker_term, automaton.marker_symbols))), work
    )


def explore(
    start: Vertex, successors: Callable[[Vertex], list[Vertex]], work: Work, most_states: int = MAX_STATES
) -> tuple[list[Vertex], list[list[int]]]:
    """The states that a start leads to, and the moves between them by number."""
    states, numbers, moves = [start], {start: 0}, []
    for state in states:
        if len(states) > most_states:
            raise UnsupportedPattern(
                f"these assertions need more than {most_states} states; lower the counts near them"
            )
        targets = successors(state)
        work.spend(1 + len(targets) // 8)
        for target in targets:
            if target not in numbers:
                numbers[target] = len(states)
                states.append(target)
        moves.append([numbers[target] for target in targets])
    return states, moves


def check_loops(tree: Tree) -> None:
    """`re` leaves a loop after a round that took nothing, which changes the match that it finds first."""
    reach = Reach()
    for part in descendants(tree):
        if isinstance(part, Loop) or (isinstance(part, Term) and part.kind is Kind.REPEAT):
            item, least, most = bounds(part)
            if (most is None or most > least + 1) and not reach.widths(item)[0]:
                raise UnsupportedPattern("beside a lazy repeat, a repeated group must not match the empty text")


def descendants(tree: Tree) -> Iterator[Tree]:
    """The tree and all its parts, each once."""
    pending, seen = [tree], {tree}
    while pending:
        yield (top := pending.pop())
        parts = top.parts if isinstance(top, Term) else (top.item,) if isinstance(top, Look | Loop) else top.items
        pending += [part for part in dict.fromkeys(parts) if part not in seen]
        seen.update(parts)


class Automaton:
    def __init__(self, tree: Tree, work: Work, anywhere: Collection[Marker] | None = None) -> None:
        self.work, self.anywhere = work, anywhere
        self.frames: list[tuple[Tree, int, Stack]] = [(ANY_TEXT, 0, _DONE)]  # what to match, how far it got, the rest
        self.stacks: dict[tuple[Tree, int, Stack], Stack] = {}
        self.steps: dict[tuple[State, Context, int, bool], State] = {}
        self.meetings: list[tuple[tuple[State, ...], int]] = [((), 0)]  # by progress: a meet's parts, and its length
        self.progresses: dict[tuple[tuple[State, ...], int], int] = {}
        self.starting_markers: dict[Place, set[Marker]] = defaultdict(set)  # Stepping from a place finds them.
        self.always: State = self.start(ANY_TEXT)
        parts = list(descendants(tree))
        items = dict.fromkeys(part.item for part in parts if isinstance(part, Look) and part.behind)
        self.behind = {item: index for index, item in enumerate(items)}
        for item in items:
            for part in descendants(item):
                work.spend()
                if isinstance(part, Look) and not part.behind:
                    raise UnsupportedPattern("a lookbehind cannot hold a lookahead, $ or \\b; move it outside")
        leaves = [part for part in parts if isinstance(part, Term)]
        points = {point for leaf in leaves if leaf.kind in SPELLINGS for point in leaf.numbers}
        points.update(ord(letter) for _, letters in anywhere or () for letter in letters)
        self.markers: dict[Tree, dict[int, Marker]] = {leaf: found for leaf in leaves if (found := markers(leaf))}
        own = dict.fromkeys(marker for found in self.markers.values() for marker in found.values())
        self.marker_symbols = list(own)[:MOST_MARKERS] if anywhere is None else list(anywhere)
        self.letters = {point: character(point) for point in sorted(points)}
        self._partition([*self.letters.values(), *(leaf for leaf in leaves if leaf.kind is Kind.CHARS)])

    def _partition(self, classes: list[Term]) -> None:
        """Splits the code points into symbols: sets that no class tells apart. Symbols are numbered."""
        self.bits = {term: 1 << index for index, term in enumerate(dict.fromkeys([*classes, *ANY_TEXT.parts]))}
        changes = {0: 0, LAST_CODE_POINT + 1: 0}
        for term, bit in self.bits.items():
            self.work.spend(len(term.numbers) // 8 + len(self.bits) // 64)
            for first, last in ranges(term):
                changes[first] = changes.get(first, 0) ^ bit
                changes[last + 1] = changes.get(last + 1, 0) ^ bit
        symbols: dict[int, list[tuple[int, int]]] = {}
        inside = 0
        for begin, end in pairwise(sorted(changes)):
            if inside := inside ^ changes[begin]:
                symbols.setdefault(inside, []).append((begin, end - 1))
        self.symbols, self.classes_of = list(symbols.values()), [*symbols, 0]  # The end of the text is in no class.
        self.symbol_starting = {spans[0][0]: symbol for symbol, spans in enumerate(self.symbols)}

    def push(self, tree: Tree, progress: int, rest: Stack) -> Stack:
        frame = tree, progress, rest
        if frame not in self.stacks:
            self.stacks[frame] = len(self.frames)
            self.frames.append(frame)
        return self.stacks[frame]

    def start(self, *row: Tree) -> State:
        stack = _DONE
        for tree in reversed(row):
            stack = self.push(tree, 0, stack)
        return frozenset([(stack, _NONE)])

    def successors(self, place: Place, ordered: bool) -> list[Place]:
        """Where each symbol leads, and then each marker."""
        targets = [self.move(place, symbol, ordered) for symbol in range(len(self.symbols))]
        starting = self.starting_markers[place] if self.anywhere is None else self.anywhere
        for marker in self.marker_symbols:
            targets.append(self.spell(place, marker[1], ordered) if marker in starting else DEAD)
        return targets

    def move(self, place: Place, symbol: int, ordered: bool) -> Place:
        state, context = place
        after = self.step(state, context, symbol, ordered)
        return (after, tuple([self.step(look, context, symbol) for look in context])) if after else DEAD

    def spell(self, place: Place, letters: str, ordered: bool) -> Place:
        self.work.spend(1 + len(letters) // 4)
        for letter in letters:
            place = self.move(place, self.symbol_starting[ord(letter)], ordered)  # Each letter is a class of its own.
        return place

    def step(self, state: State, context: Context, symbol: int, ordered: bool = False) -> State:
        """The state after a symbol. After the end of the text it is `always` or empty."""
        self.work.spend((len(context) + len(state) * ordered) // 16)  # Tuples are hashed anew each time.
        key = state, context, symbol, ordered
        if key not in self.steps:
            threads = dict.fromkeys(self.advance(state, context, symbol, ordered))
            if ordered:
                self.steps[key] = tuple(threads)
            else:
                self.steps[key] = self.always if threads.keys() & self.always else frozenset(threads)
        return self.steps[key]

    def advance(self, state: State, context: Context, symbol: int, ordered: bool) -> Iterator[tuple[Stack, Pending]]:
        """Follows each thread up to the symbol and over it, in the order in which backtracking would try them."""
        todo: list[tuple[Stack, Pending | None]] = []
        for stack, undecided in reversed(tuple(state)):
            stepped: Pending | None = _NONE
            for negated, look in undecided:
                stepped = self._oblige(stepped, negated, self.step(look, context, symbol))
            todo.append((stack, stepped))
        seen = set()
        while todo:
            stack, pending = thread = todo.pop()
            if pending is None or thread in seen:
                continue
            seen.add(thread)
            self.work.spend(1 + len(pending) // 16)
            tree, progress, rest = self.frames[stack]
            if stack == _DONE:
                if symbol == END_OF_TEXT:
                    yield from self.always
                if ordered:
                    return
            elif isinstance(tree, Look):
                if tree.behind:
                    look = self.step(context[self.behind[tree.item]], context, END_OF_TEXT)
                else:
                    look = self.step(self.start(tree.item, ANY_TEXT), context, symbol)
                todo.append((rest, self._oblige(pending, tree.negated, look)))
            elif isinstance(tree, Term) and tree.kind is Kind.CHARS:
                if self.bits[tree] & self.classes_of[symbol]:
                    yield rest, pending
            elif isinstance(tree, Term) and tree.kind is Kind.MEET:
                may_end, further = self._meet(tree, progress, symbol)
                if further:
                    yield self.push(tree, further, rest), pending
                if may_end:
                    todo.append((rest, pending))
            else:
                if tree in self.markers and progress in self.markers[tree]:
                    self.starting_markers[state, context].add(self.markers[tree][progress])
                todo += [(following, pending) for following in reversed(self._unfold(tree, progress, rest))]

    def _meet(self, meet: Term, progress: int, symbol: int) -> tuple[bool, int | None]:
        """Runs a meet's parts side by side. Returns whether it may end here, and its progress after the symbol."""
        required, least, most = meet.numbers
        parts, length = self.meetings[progress] if progress else (tuple(map(self.start, meet.parts)), 0)
        self.work.spend(len(parts))
        ended = [self.step(part, (), END_OF_TEXT) for part in parts]
        may_end = length >= least and all(ended[:required]) and not any(ended[required:])
        after = tuple([self.step(part, (), symbol) for part in parts])
        if symbol == END_OF_TEXT or length == most or not all(after[:required]):
            return may_end, None
        meeting = after, min(length + 1, least) if most == UNBOUNDED else length + 1
        if meeting not in self.progresses:
            self.progresses[meeting] = len(self.meetings)
            self.meetings.append(meeting)
        return may_end, self.progresses[meeting]

    def _oblige(self, pending: Pending | None, negated: bool, look: State) -> Pending | None:
        """Adds a look to those of a thread. None: the thread fails."""
        if pending is not None and look and look is not self.always:
            return pending | {(negated, look)}
        return pending if bool(look) != negated else None

    def _unfold(self, tree: Term | Chain | Branches | Loop, progress: int, rest: Stack) -> list[Stack]:
        """The stacks that a composite stands for, the preferred one first."""
        if isinstance(tree, Loop) or (isinstance(tree, Term) and tree.kind is Kind.REPEAT):
            item, least, most = bounds(tree)
            count = min(progress + 1, least) if most is None else progress + 1
            again = self.push(item, 0, rest if count == most else self.push(tree, count, rest))
            if progress < least:
                return [again]
            return [rest, again] if isinstance(tree, Loop) and tree.lazy else [again, rest]
        if isinstance(tree, Term) and tree.kind in SPELLINGS:
            head: Tree = self.letters[tree.numbers[progress]]
            length = len(tree.numbers)
        else:
            parts = tree.parts if isinstance(tree, Term) else tree.items
            if isinstance(tree, Branches) or (isinstance(tree, Term) and tree.kind is Kind.UNION):
                return [self.push(part, 0, rest) for part in parts]
            if not parts:  # the empty text, or control tokens whose letters are not known
                return [rest] if tree is EMPTY else []
            head, length = parts[progress], len(parts)
        return [self.push(head, 0, rest if progress + 1 == length else self.push(tree, progress + 1, rest))]
