"""The decoding thread, and the line of jobs that wait for a lane."""

from __future__ import annotations

import itertools
import logging
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass

from maskwright.server.decoding.lanes import Drawn, Job, Outcome, Turnover
from maskwright.server.faults import Fault

logger = logging.getLogger(__name__)


@dataclass
class _Ticket:
    job: Job
    deliver: Callable[[Outcome], object]
    tokens: int = 0


class Engine:
    """Every method may be called from any thread."""

    def __init__(
        self,
        step: Callable[[Turnover], dict[int, Outcome]],
        lanes: int,
        stop_ids: Collection[int],
        on_failure: Callable[[], None],
    ) -> None:
        self.failure: Fault | None = None
        """Why nothing more can be decoded."""
        self._step, self._lanes, self._stop_ids, self._on_failure = step, lanes, frozenset(stop_ids), on_failure
        self._keys = itertools.count()
        self._changed = threading.Condition()
        self._waiting: dict[int, _Ticket] = {}
        self._running: dict[int, _Ticket] = {}
        self._leaving: list[int] = []
        self._is_closed = False
        self._thread = threading.Thread(target=self._run, name="decode", daemon=True)
        self._thread.start()

    @property
    def running(self) -> int:
        return len(self._running)

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def submit(self, job: Job, deliver: Callable[[Outcome], object]) -> int:
        """Returns a key for `cancel`. `deliver` must not block. It gets each token up to a stop token or the job's
        limit, or up to a fault."""
        with self._changed:
            if self.failure:
                raise self.failure
            key = next(self._keys)
            self._waiting[key] = _Ticket(job, deliver)
            self._changed.notify()
        return key

    def cancel(self, key: int) -> None:
        """Nothing more is delivered for the job. One that has ended is passed over."""
        with self._changed:
            self._waiting.pop(key, None)
            if self._running.pop(key, None):
                self._leaving.append(key)

    def fail(self, reason: str) -> None:
        """Fails every job, present and future, without waiting for a step that may never return."""
        with self._changed:
            self.failure = self.failure or Fault(503, f"{reason}; the server is exiting")
            for ticket in [*self._running.values(), *self._waiting.values()]:
                ticket.deliver(self.failure)
            self._running.clear()
            self._waiting.clear()
            self._changed.notify()
        self._on_failure()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()
        if not self.failure:
            self._thread.join()

    def _run(self) -> None:
        try:
            while turnover := self._next_turnover():
                self._deliver(self._step(turnover))
        except Exception:
            logger.exception("Decoding failed")
            self.fail("decoding failed")

    def _next_turnover(self) -> Turnover | None:
        with self._changed:
            self._changed.wait_for(lambda: self._running or self._waiting or self._leaving or self._is_closed)
            if self._is_closed or self.failure:
                return None
            turnover, self._leaving = Turnover(leave=self._leaving), []
            for key in list(itertools.islice(self._waiting, self._lanes - len(self._running))):
                self._running[key] = self._waiting.pop(key)
                turnover.join[key] = self._running[key].job
            return turnover

    def _deliver(self, outcomes: dict[int, Outcome]) -> None:
        with self._changed:
            for key, outcome in outcomes.items():
                if ticket := self._running.get(key):
                    ticket.tokens += 1
                    goes_on = isinstance(outcome, Drawn) and outcome.token not in self._stop_ids
                    if not goes_on or ticket.tokens == ticket.job.max_tokens:
                        self.cancel(key)
                    ticket.deliver(outcome)
