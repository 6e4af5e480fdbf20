"""Compiles for a process that has other work to do, and so cannot let a front end hold its GIL for long."""

from __future__ import annotations

import json
import select
import subprocess
import threading
from contextlib import suppress
from dataclasses import asdict
from typing import IO, Any, cast

from maskwright import _core, worker
from maskwright.errors import MaskwrightError
from maskwright.frontends import kinds
from maskwright.grammar import Grammar
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.work import if_quick

_QUICK_KINDS = ("json_schema", "structural_tag")
_QUICK_SIZE = 16_000
_QUICK_STEPS = 1500
"""A few milliseconds. Most real schemas need fewer, and would take longer to send to a child than to compile."""

_START_SECONDS = 120


class CompilerError(MaskwrightError):
    """A compile that ran out of time, or whose process was lost. It says nothing certain of the spec."""


class CompilerPool:
    """Gives what `compile` gives. A quick compile runs in the caller's thread, and any other in a child process.

    Any thread may call it. Up to `size` children are started as they are needed, and a lost one is replaced."""

    def __init__(self, limits: Limits = DEFAULT_LIMITS, *, size: int = 4, seconds: float = 30) -> None:
        self._limits, self._limit_fields, self._seconds = limits, asdict(limits), seconds
        self._places = threading.Semaphore(size)
        self._quick = threading.Lock()  # Many short holds of the GIL would add up to a long one.
        self._lock = threading.Lock()  # guards the two below
        self._idle = [_Child()]
        self._is_closed = False

    def compile(self, kind: str, spec: str, **options: Any) -> Grammar:
        is_small = kind in _QUICK_KINDS and len(spec) <= _QUICK_SIZE
        if is_small and self._quick.acquire(blocking=False):
            try:
                grammar = if_quick(_QUICK_STEPS, lambda: kinds.compile(kind, spec, limits=self._limits, **options))
            finally:
                self._quick.release()
            if grammar is not None:
                return grammar
        texts = "compile", kind, spec, json.dumps(options | {"limits": self._limit_fields})
        with self._places:
            answer = self._ask([text.encode(errors="surrogatepass") for text in texts])
        return worker.grammar_of(answer)

    def close(self) -> None:
        """Ends the idle children now, and the others when they have answered."""
        with self._lock:
            idle, self._idle, self._is_closed = self._idle, [], True
        for child in idle:
            child.end()

    def _ask(self, request: list[bytes]) -> list[bytes]:
        child = self._take()
        try:
            answer = child.ask(request, self._seconds)
        except BaseException:
            child.end()
            raise
        with self._lock:
            if not self._is_closed:
                self._idle.append(child)
                return answer
        child.end()
        return answer

    def _take(self) -> _Child:
        """The child that was used last, whose caches are the warmest."""
        while True:
            with self._lock:
                child = self._idle.pop() if self._idle else None
            if child is None:
                return _Child()
            if child.process.poll() is None:
                return child
            child.end()


class _Child:
    def __init__(self) -> None:
        try:
            self.process = subprocess.Popen(worker.command(), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        except OSError as error:
            raise CompilerError(f"the compiler's process could not be started: {error}") from error
        self._requests, self._answers = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)
        self._has_spoken = False

    def ask(self, request: list[bytes], seconds: float) -> list[bytes]:
        try:
            if not self._has_spoken:
                self._check(self._receive(_START_SECONDS))
            worker.send(self._requests, request)
            return self._receive(seconds)
        except (EOFError, OSError) as error:
            raise CompilerError("the compiler's process ended before it answered") from error

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        self._answers.close()
        with suppress(OSError):  # It may hold bytes that can no longer be written.
            self._requests.close()

    def _check(self, greeting: list[bytes]) -> None:
        if greeting[1:3] != [b"%d" % worker.PROTOCOL, b"%d" % _core.STORED_VERSION]:
            raise CompilerError("another release of maskwright was installed while this process ran; restart it")
        self._has_spoken = True

    def _receive(self, seconds: float) -> list[bytes]:
        waiting = select.poll()  # `select` itself cannot take the high descriptors of a busy server.
        waiting.register(self._answers, select.POLLIN)
        if not waiting.poll(seconds * 1000):
            raise CompilerError(f"compiling took more than {seconds:g} s; simplify the spec")
        return worker.receive(self._answers)
