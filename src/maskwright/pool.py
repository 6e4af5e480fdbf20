"""Compiles for a process that has other work to do, and so cannot let a front end hold its GIL for long."""

from __future__ import annotations

import json
import socket
import subprocess
import threading
from dataclasses import asdict
from typing import Any

from maskwright import worker
from maskwright.children import Children, Process
from maskwright.errors import MaskwrightError
from maskwright.frontends import kinds
from maskwright.grammar import Grammar
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.work import if_quick

_QUICK_KINDS = ("json_schema", "structural_tag")
_QUICK_SIZE = 16_000
_QUICK_STEPS = 1500
"""A few milliseconds. Most real schemas need fewer, and would take longer to send to a child than to compile."""


class CompilerError(MaskwrightError):
    """A compile that ran out of time, or whose process was lost. It says nothing certain of the spec."""


class CompilerPool:
    """Gives what `compile` gives. A quick compile runs in the caller's thread, and any other in a child process.

    Any thread may call it. Up to `size` children are started as they are needed, and a lost one is replaced."""

    def __init__(self, limits: Limits = DEFAULT_LIMITS, *, size: int = 4, seconds: float = 30) -> None:
        self._limits, self._limit_fields, self._seconds = limits, asdict(limits), seconds
        self._quick = threading.Lock()  # Many short holds of the GIL would add up to a long one.
        self._children = Children(_start, size)
        self._children.start(1)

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
        try:
            with self._children.lend() as child:
                answer = child.ask([text.encode(errors="surrogatepass") for text in texts], self._seconds)
        except TimeoutError:
            raise CompilerError(f"compiling took more than {self._seconds:g} s; simplify the spec") from None
        except ChildProcessError as error:
            raise CompilerError(str(error)) from error
        return worker.grammar_of(answer)

    def close(self) -> None:
        """Ends the idle children now, and the others when they have answered."""
        self._children.close()


def _start(connection: socket.socket) -> Process:
    try:
        process = subprocess.Popen(worker.command(), stdin=connection.fileno(), stdout=connection.fileno())
    except OSError as error:
        raise CompilerError(f"the compiler's process could not be started: {error}") from error
    return Process(process.pid, process.kill, process.wait)
