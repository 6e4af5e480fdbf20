"""The life of a worker process. It speaks in the messages of `maskwright.worker`.

| From the server | From the worker |
| --- | --- |
| a route, a body | `RESULT`, the pickle of what `Intake.take` gave or raised, and how many bytes the worker has grown |
| | `SLOW` and that growth, if it gave the request up |
| | `RECALL` and a key; the server then sends what it has stored under that, or no field |
"""

from __future__ import annotations

import gc
import pickle
import signal
import socket
import time
import traceback
from types import FrameType
from typing import IO, cast

from maskwright import worker
from maskwright.errors import MaskwrightError
from maskwright.server.faults import Fault
from maskwright.server.intake import Intake
from maskwright.server.memory import freeze_loaded, peak_bytes, trim

RECALL, RESULT, SLOW = b"recall", b"result", b"slow"
_COSTLY_SECONDS = 0.02


def ignore_stop_signals() -> None:
    """A signal to the whole process group must leave the server's other processes running while it drains."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def work(connection: socket.socket, parts: bytes, cpu_seconds: float) -> None:
    """Gives a request up after `cpu_seconds`, unless they are 0."""
    ignore_stop_signals()
    stream = cast(IO[bytes], connection.makefile("rwb"))
    working = _Working(stream, parts, cpu_seconds)
    signal.signal(signal.SIGPROF, working.give_up)
    worker.serve(stream, stream, working.answer, working.tidy)


class _Slow(BaseException):
    """Like Ctrl-C, which the library and its core are built to survive."""


class _Working:
    def __init__(self, stream: IO[bytes], parts: bytes, cpu_seconds: float) -> None:
        self._stream, self._cpu_seconds = stream, cpu_seconds
        make_chat, *others = pickle.loads(parts)
        self._parts = make_chat(), *others
        freeze_loaded()
        self._first_peak, self._last_tidy = peak_bytes(), time.process_time()

    def answer(self, request: list[bytes]) -> list[bytes]:
        return [*self._take(request[0].decode(), request[1]), b"%d" % (peak_bytes() - self._first_peak)]

    def tidy(self) -> None:
        """After a costly request, whose error may be in a cycle with its whole body."""
        if time.process_time() - self._last_tidy > _COSTLY_SECONDS:
            gc.collect()
            trim()
        self._last_tidy = time.process_time()

    def give_up(self, _: int, frame: FrameType | None) -> None:
        """An import that is cut short can leave its package broken, so it is waited for."""
        modules = {caller.f_globals.get("__name__") for caller, _ in traceback.walk_stack(frame)}
        if "importlib._bootstrap" not in modules:
            raise _Slow
        signal.setitimer(signal.ITIMER_PROF, self._cpu_seconds)

    def _take(self, route: str, body: bytes) -> list[bytes]:
        chat, settings, context, vision = self._parts
        try:
            try:
                signal.setitimer(signal.ITIMER_PROF, self._cpu_seconds)
                return [RESULT, pickle.dumps(Intake(chat, settings, context, vision, self._recall).take(route, body))]
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
        except _Slow:
            return [SLOW]
        except MaskwrightError as error:
            return [RESULT, pickle.dumps(Fault.of(error))]
        except Exception:
            return [RESULT, pickle.dumps(RuntimeError(f"in a worker process:\n{traceback.format_exc()}"))]

    def _recall(self, key: str) -> bytes | None:
        left, _ = signal.setitimer(signal.ITIMER_PROF, 0)  # A message must not be cut short.
        worker.send(self._stream, [RECALL, key.encode()])
        stored = worker.receive(self._stream)
        signal.setitimer(signal.ITIMER_PROF, left)
        return stored[0] if stored else None
