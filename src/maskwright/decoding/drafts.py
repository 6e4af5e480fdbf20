"""Decides which of the grammar's guesses a forward pass verifies.

A pass that is wider than one token costs more, by an amount that depends on the model, the device and the number of
rows, and that need not grow with the width: some kernels take longer for three tokens than for four. So the costs are
measured as the passes go by. Everything here is counted in plain passes of the batch at hand.
"""

from __future__ import annotations

import logging
import math
from collections import defaultdict, deque
from dataclasses import dataclass
from statistics import median_low

from maskwright.decoding.runner import Batch
from maskwright.decoding.sequence import Sequence
from maskwright.grammar import Matcher

logger = logging.getLogger(__name__)

_WIDTHS = (2, 4, 6, 8, 12, 16, 24)
"""Few enough that each is soon measured. Shorter drafts are padded."""
_CHANCES = (0.15, 0.35, 0.6, 0.85)
"""A matcher says how far its guess reaches with at least each of these chances."""
_WORTH = 0.75
"""Of a kept token. It saves less than a whole pass, as a later draft might have had it cheaply."""
_ALLOWANCE = 0.02
"""What drafts may lose for each pass. The rest of 3% is room for errors of measurement."""
_MOST_CREDIT = 8.0
"""Enough for the start of a reply, where guesses fail until they have seen its layout."""
_MOST_UNCOMPARED = 24
"""After so many wide passes in a row comes a plain one. They are measured against it, and an old time may mislead."""


Guess = tuple[list[int], list[float]]
"""Tokens, and for each the chance that the guess is right that far."""


@dataclass(frozen=True)
class Drafts:
    """For one pass: its width, and each row's guess."""

    width: int
    guesses: list[Guess]

    @property
    def tokens(self) -> list[list[int]]:
        """What each row is fed after its last token."""
        return [tokens[: self.width - 1] for tokens, _ in self.guesses]


class Costs:
    """How long passes have taken lately."""

    def __init__(self) -> None:
        self._plain: dict[tuple[int, int], deque[float]] = defaultdict(lambda: deque(maxlen=5))
        self._ratios: dict[tuple[int, int], deque[float]] = defaultdict(lambda: deque(maxlen=7))
        self._uncompared: dict[tuple[int, int], int] = {}
        self._passes = 0

    def needs_plain(self, rows: int, length: int) -> bool:
        """Whether such a batch has had no plain pass lately."""
        return self._uncompared.get((rows, length.bit_length()), _MOST_UNCOMPARED) >= _MOST_UNCOMPARED

    def of(self, rows: int, width: int) -> float:
        """A width that has not been measured looks cheap, so that it is tried."""
        ratios = self._ratios[rows.bit_length(), width]
        return max(1, median_low(ratios)) if ratios else 1.1 + 0.04 * width * math.sqrt(rows)

    def note(self, rows: int, length: int, width: int, seconds: float) -> None:
        shape = rows, length.bit_length()
        plain = self._plain[shape]
        if width == 1:
            plain.append(seconds)
            self._uncompared[shape] = 0
        elif plain:
            self._uncompared[shape] += 1
            self._ratios[rows.bit_length(), width].append(seconds / median_low(plain))
        # Otherwise a width that once looked dear would never be measured again.
        self._passes += 1
        if self._passes % 256 == 0:
            for ratios in filter(None, self._ratios.values()):
                ratios.popleft()


class Drafter:
    """Only the first rank's is asked."""

    def __init__(self) -> None:
        self.drafted = self.kept = 0
        """Tokens, over the drafter's life."""
        self.costs = Costs()
        self._credit = _MOST_CREDIT
        """What drafts may still lose. They earn it by saving passes, and from the allowance."""

    def plan(self, batch: Batch, widest: int) -> Drafts:
        sequences = batch.sequences
        guesses = [_guess(sequence, widest - 1) if self._credit > 0 else ([], []) for sequence in sequences]

        def gain(width: int) -> float:
            pairs = zip(sequences, guesses, strict=True)
            expected = sum(sequence.trust.value * sum(chances[: width - 1]) for sequence, (_, chances) in pairs)
            return _WORTH * expected / len(sequences) - (self.costs.of(len(sequences), width) - 1)

        gains = {1: 0.0}
        if any(tokens for tokens, _ in guesses) and not self.costs.needs_plain(len(sequences), max(batch.lengths)):
            gains |= {width: gain(width) for width in _WIDTHS if width <= widest}
        return Drafts(max(gains, key=gains.__getitem__), guesses)

    def review(self, batch: Batch, drafts: Drafts, kept: list[int], seconds: float) -> None:
        """Learns from a pass that was planned. `kept` counts the draft tokens that each row kept."""
        rows = len(batch.sequences)
        self.costs.note(rows, max(batch.lengths), drafts.width, seconds)
        extra = 0 if drafts.width == 1 else self.costs.of(rows, drafts.width) - 1
        self._credit = min(self._credit + _ALLOWANCE + sum(kept) / rows - extra, _MOST_CREDIT)
        self.drafted += sum(map(len, drafts.tokens))
        self.kept += sum(kept)
        for sequence, (tokens, chances), count in zip(batch.sequences, drafts.guesses, kept, strict=True):
            if drafts.width > 1:
                sequence.trust.note(sum(chances[: drafts.width - 1]), count)
            else:  # A guess that was not fed is still tested, for nothing, by its first token.
                sequence.trust.note(sum(chances[:1]), int(tokens[:1] == sequence.tokens[-1:]))


def _guess(sequence: Sequence, most: int) -> Guess:
    matcher, job = sequence.matchers[0], sequence.job
    most = min(most, _WIDTHS[-1] - 1, job.max_tokens - len(sequence.tokens) - 1)  # The pass draws one token more.
    if not job.drafts or not isinstance(matcher, Matcher) or most < 1:
        return [], []
    try:
        tokens = matcher.guess_tokens(most, _CHANCES[0])
        reaches = [len(matcher.guess_tokens(len(tokens), chance)) for chance in _CHANCES[1:]] if tokens else []
    except Exception:  # A draft changes speed only, and so does the lack of one.
        logger.exception("A guess failed")
        return [], []
    bounds = (*_CHANCES, 1)
    levels = [sum(place < reach for reach in reaches) for place in range(len(tokens))]
    return tokens, [(bounds[level] + bounds[level + 1]) / 2 for level in levels]
