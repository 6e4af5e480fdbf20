"""Keeps matchers in step with a host that shows its logits processor nothing but each row's tokens so far.

Such a host never says that a generation has begun, that beams were reordered, or that a draft was thrown away. One
rule covers all three: a call continues a generation if it has the same prompts, and each row's reply is at most one
token past the start of some reply in the last call. Any other call brings new prompts.

A call in which every row has just ended may be either: a draft that the host is about to reject, or a new prompt that
happens to extend the old one. It is served as a new prompt, which cannot harm a draft, and the generation that it
interrupts is kept in case the host comes back to it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maskwright._core import fill_masks
from maskwright.grammar import Grammar, Matcher
from maskwright.masks.layout import Mask, allocate_mask
from maskwright.vocabulary import Vocabulary

Constraint = Grammar | Matcher | None
"""A matcher, such as a chat turn's, is forked and left unchanged. None leaves a row free."""


@dataclass
class _Row:
    matcher: Matcher
    accepted: int = 0
    """How much of the reply the matcher took. It falls behind at a token that is not allowed."""


@dataclass(frozen=True)
class StepRows:
    """The constrained rows of one step of decoding."""

    rows: list[int]
    """Their places in the batch."""
    mask: Mask
    """A row for each of `rows`. A row that has ended allows only stop tokens."""
    ended: list[bool]
    """For each of `rows`, whether it has stopped or left its grammar."""


class _Generation:
    def __init__(self, prompts: NDArray[np.int64], starts: list[Matcher | None]) -> None:
        if len(prompts) % len(starts):
            raise ValueError(f"{len(starts)} grammars do not fit a batch of {len(prompts)} rows; give one per prompt")
        self.prompts, self.replies = prompts, prompts[:, :0]
        self.copies = len(prompts) // len(starts)  # beams and return sequences of one prompt are adjacent
        expanded = (start for start in starts for _ in range(self.copies))
        self.rows = {place: _Row(start.fork()) for place, start in enumerate(expanded) if start is not None}

    def follow(self, tokens: NDArray[np.int64]) -> bool:
        """Moves every row to its reply in `tokens`, or returns False if they do not continue this generation."""
        length = self.prompts.shape[1]
        if not np.array_equal(tokens[:, :length], self.prompts):
            return False
        replies = tokens[:, length:]
        known = max(replies.shape[1] - 1, 0)
        if not np.array_equal(replies[:, :known], self.replies[:, :known]) and not self._reorder(replies, known):
            return False
        for place, row in self.rows.items():
            if row.accepted > known:
                row.matcher.rollback(row.accepted - known)
                row.accepted = known
            if row.accepted == known < replies.shape[1]:
                row.accepted += row.matcher.accept(int(replies[place, known]))
        self.replies = replies
        return True

    def _reorder(self, replies: NDArray[np.int64], known: int) -> bool:
        before = {
            (place // self.copies, self.replies[place, :known].tobytes()): row for place, row in self.rows.items()
        }
        rows = {}
        for place in self.rows:
            source = before.get((place // self.copies, replies[place, :known].tobytes()))
            if source is None:
                return False
            rows[place] = _Row(source.matcher.fork(), source.accepted)
        self.rows = rows
        return True

    def ended(self, *, stops_count: bool = True) -> list[bool]:
        length = self.replies.shape[1]
        return [row.accepted < length or (stops_count and row.matcher.is_stopped) for row in self.rows.values()]


class Tracker:
    """Gives the masks for each call of a logits processor. It serves one generation at a time."""

    def __init__(
        self, constraints: Constraint | Sequence[Constraint], vocabulary: Vocabulary, max_tokens: int | None
    ) -> None:
        listed = list(constraints) if isinstance(constraints, list | tuple) else [constraints]
        if not listed:
            raise ValueError("the list of grammars is empty; give one per prompt, or one for all")
        if not vocabulary.stop_ids:
            raise ValueError("the vocabulary has no stop ids, so no reply could end; load it with stop_ids=")
        self.vocabulary = vocabulary
        self._starts = [_start(constraint, vocabulary, max_tokens) for constraint in listed]
        stops = {token for start in self._starts if start is not None for token in start.stop_ids}
        self._has_one_stop = len(stops.union(vocabulary.stop_ids)) == 1
        self._generations: list[_Generation] = []
        self._mask = allocate_mask(0, vocabulary.size)

    def reset(self) -> None:
        """Makes the next call's tokens the prompts, whatever they are."""
        self._generations.clear()

    def step(self, tokens: ArrayLike) -> StepRows:
        """`tokens` has a row per row of the batch: the prompt, then the reply so far."""
        try:
            generation = self._find(np.array(tokens, dtype=np.int64, ndmin=2))
            return self._fill(generation)
        except BaseException:
            self.reset()
            raise

    def _find(self, tokens: NDArray[np.int64]) -> _Generation:
        generations = self._generations
        while generations and not generations[-1].follow(tokens):
            generations.pop()
        if generations:
            # A host that knows only some of several stop ids goes on after the others, and must get no second reply.
            ended = generations[-1].ended(stops_count=self._has_one_stop)
            if len(ended) < len(tokens) or not all(ended) or not generations[-1].replies.size:
                return generations[-1]
        generations.append(_Generation(tokens, self._starts))
        return generations[-1]

    def _fill(self, generation: _Generation) -> StepRows:
        ended = generation.ended()
        if len(self._mask) != len(ended):
            self._mask = allocate_mask(len(ended), self.vocabulary.size)
        matchers = [None if over else row.matcher for row, over in zip(generation.rows.values(), ended, strict=True)]
        if matchers:
            fill_masks(matchers, self._mask)
        if any(ended):
            self._mask[ended] = 0
            for token in self.vocabulary.stop_ids:
                self._mask.view(np.uint32)[ended, token // 32] |= np.uint32(1 << token % 32)
        return StepRows(list(generation.rows), self._mask, ended)

    def rivals(self, row: int) -> tuple[int, bytes]:
        """A key that the beams of one prompt share."""
        generation = self._generations[-1]
        return row // generation.copies, generation.prompts[row].tobytes()


def _start(constraint: object, vocabulary: Vocabulary, max_tokens: int | None) -> Matcher | None:
    if constraint is None:
        return None
    if isinstance(constraint, Grammar):
        return Matcher(constraint, vocabulary, max_tokens)
    if not isinstance(constraint, Matcher):
        raise TypeError(f"expected a Grammar, such as json_schema() returns, a Matcher or None, not {type(constraint)}")
    if max_tokens is not None:
        raise ValueError("a Matcher has its own max_tokens; give the limit where the matcher is made")
    return constraint.fork()
