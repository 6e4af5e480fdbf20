"""Gives sequences their lanes in the order that they come, and delivers their outcomes."""

from __future__ import annotations

import itertools
import logging
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from maskwright.decoding.errors import HaltedError, typed
from maskwright.decoding.group import Group, Turnover
from maskwright.decoding.jobs import Outcome
from maskwright.decoding.lanes import Lanes
from maskwright.decoding.sequence import Sequence
from maskwright.errors import MaskwrightError
from maskwright.vocabulary import Vocabulary

logger = logging.getLogger(__name__)

Deliver = Callable[[Outcome], object]


class Decoder:
    """Every method may be called from any thread. Only `step` decodes, and `run` or an `Engine` calls it."""

    def __init__(
        self,
        model: Any,
        vocabulary: Vocabulary,
        lanes: int = 1,
        *,
        drafts: bool = True,
        prompt_cache_bytes: int = 0,
        group: Group | None = None,
    ) -> None:
        self.failure: HaltedError | None = None
        """Why nothing more can be decoded."""
        self._group, self._room = group or Group(), lanes
        self._stepping = threading.RLock()  # Guards the lanes. It is taken before `_changed`.
        self.lanes = Lanes(model, vocabulary, self._group, drafts=drafts, prompt_cache_bytes=prompt_cache_bytes)
        self._changed = threading.Condition()  # Guards the rest, and is never held during a forward pass.
        self._waiting: dict[Sequence, Deliver] = {}
        self._running: dict[Sequence, Deliver] = {}
        self._leaving: list[int] = []
        self._is_closed = False

    @property
    def running(self) -> int:
        return len(self._running)

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def run(self, sequences: Iterable[Sequence]) -> Generator[tuple[int, Outcome]]:
        """Decodes in the calling thread, and yields each outcome with the index of its sequence. Errors are yielded
        too. Closing the generator cancels what is left, and so does an interrupt. `sequences` is read only a
        little ahead of the lanes."""
        outcomes: deque[tuple[int, Outcome]] = deque()
        unfinished: list[Sequence] = []
        coming = enumerate(sequences)

        def deliver(index: int, outcome: Outcome) -> None:
            outcomes.append((index, outcome))

        try:
            while True:
                for index, sequence in itertools.islice(coming, 2 * self._room - len(unfinished)):
                    unfinished.append(sequence)
                    self.submit(sequence, partial(deliver, index))
                if not unfinished:
                    break
                with self._stepping:
                    self.step()
                    unfinished = [each for each in unfinished if each in self._running or each in self._waiting]
                while outcomes:
                    yield outcomes.popleft()
        finally:
            for sequence in unfinished:
                self.cancel(sequence)
        if not self._running and not self._waiting:
            self.step()  # It frees the last rows.

    def submit(self, sequence: Sequence, deliver: Deliver) -> None:
        """`deliver` gets each of the sequence's outcomes. It must not block."""
        with self._changed:
            if self.failure:
                raise self.failure
            self._waiting[sequence] = deliver
            self._changed.notify()

    def cancel(self, sequence: Sequence) -> None:
        """Nothing more is delivered for the sequence. One that is over is passed over."""
        with self._changed:
            self._waiting.pop(sequence, None)
            if self._running.pop(sequence, None):
                self._leaving.append(sequence.key)

    def step(self) -> None:
        """If the step as a whole fails or is interrupted, the sequences that hold lanes fail and the others go on.
        An interrupt is raised again, and so is an error among several ranks, which are then out of step."""
        with self._stepping:
            try:
                turnover = self._turnover()
                self._group.announce(turnover)
                for sequence, outcomes in self.lanes.step(turnover).items():
                    self._deliver(sequence, outcomes, is_last=sequence.is_over)
            except BaseException as error:
                if self._group.size > 1:
                    raise
                with self._changed:
                    self._fail(list(self._running), typed(error, "decoding"))
                    self._leaving.clear()
                self.lanes.clear()
                if not isinstance(error, Exception):
                    raise
                logger.exception("A step failed")

    def wait_for_work(self) -> bool:
        """Returns False once the decoder is closed or halted."""
        with self._changed:
            self._changed.wait_for(lambda: self._running or self._waiting or self._leaving or self._is_closed)
            return not self._is_closed

    def halt(self, reason: str) -> None:
        """Fails every sequence, present and future, without waiting for a step that may never return."""
        with self._changed:
            self.failure = self.failure or HaltedError(reason)
            self._fail([*self._running, *self._waiting], self.failure)
            self.close()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()

    def _turnover(self) -> Turnover:
        with self._changed:
            joining = list(itertools.islice(self._waiting, self._room - len(self._running)))
            for sequence in joining:
                self._running[sequence] = self._waiting.pop(sequence)
            turnover, self._leaving = Turnover(self._leaving, joining), []
            return turnover

    def _fail(self, sequences: list[Sequence], error: MaskwrightError) -> None:
        for sequence in sequences:
            self._deliver(sequence, [error], is_last=True)

    def _deliver(self, sequence: Sequence, outcomes: list[Outcome], *, is_last: bool) -> None:
        with self._changed:
            deliver = self._running.get(sequence) or self._waiting.get(sequence)
            if deliver is None:
                return
            try:
                for outcome in outcomes:
                    deliver(outcome)
            except Exception as error:
                logger.exception("An outcome could not be delivered")
                is_last = True
                with suppress(Exception):
                    deliver(typed(error, "delivery"))
            if is_last:
                self.cancel(sequence)
