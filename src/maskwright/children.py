"""Child processes that answer requests in the messages of `worker.py`, one at a time, and are ended if they overrun."""

from __future__ import annotations

import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, NamedTuple, cast

from maskwright import _core, worker

_START_SECONDS = 120


class Process(NamedTuple):
    pid: int
    kill: Callable[[], object]
    wait: Callable[[], object]


Start = Callable[[socket.socket], Process]
"""Starts a process that runs `worker.serve` on its copy of the socket."""


class Child:
    """Its methods raise `TimeoutError` if it overruns, and `ChildProcessError` if it is lost."""

    def __init__(self, start: Start) -> None:
        self._socket, theirs = socket.socketpair()
        try:
            with theirs:
                self.process = start(theirs)
        except BaseException:
            self._socket.close()
            raise
        self._stream = cast(IO[bytes], self._socket.makefile("rwb"))
        self._has_spoken = False
        self.is_spent = False
        """Whether it is to be ended when it is given back."""

    @property
    def has_ended(self) -> bool:
        self._socket.setblocking(False)
        try:
            return not self._socket.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    def wait_until_ready(self) -> None:
        if self._has_spoken:
            return
        with self._talking(_START_SECONDS):
            greeting = worker.receive(self._stream)
        if greeting[1:3] != [b"%d" % worker.PROTOCOL, b"%d" % _core.STORED_VERSION]:
            raise ChildProcessError("another release of maskwright was installed while this process ran; restart it")
        self._has_spoken = True

    def ask(self, request: Sequence[bytes | bytearray], seconds: float) -> list[bytes]:
        self.wait_until_ready()
        with self._talking(seconds):
            worker.send(self._stream, request)
            return worker.receive(self._stream)

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        with suppress(OSError):  # It may hold bytes that can no longer be written.
            self._stream.close()
        self._socket.close()

    @contextmanager
    def _talking(self, seconds: float) -> Iterator[None]:
        if seconds <= 0:
            raise TimeoutError
        self._socket.settimeout(seconds)
        try:
            yield
        except (EOFError, ConnectionError) as error:
            raise ChildProcessError("the compiler's process ended before it answered") from error


class Children:
    """Any thread may use it. Children are started as they are needed, up to `size`."""

    def __init__(self, start: Start, size: int) -> None:
        self._start = start
        self._places = threading.Semaphore(size)
        self._lock = threading.Lock()  # guards the three below
        self.idle: list[Child] = []
        self.lent: set[Child] = set()
        self._is_closed = False

    def start(self, count: int) -> None:
        """Starts some ahead of need, and does not wait until they are ready."""
        with ExitStack() as lent:
            for _ in range(count):
                lent.enter_context(self.lend())

    @contextmanager
    def lend(self) -> Iterator[Child]:
        """Waits for a child. After any error it is ended, since it may be in the middle of a message."""
        with self._places:
            child, is_well = self._take(), False
            try:
                with self._lock:
                    self.lent.add(child)
                yield child
                is_well = not child.is_spent
            finally:
                with self._lock:
                    self.lent.remove(child)
                    if is_kept := is_well and not self._is_closed:
                        self.idle.append(child)
                if not is_kept:
                    child.end()

    def close(self, *, interrupt: bool = False) -> None:
        """Ends the idle children now, and the others when they have answered or, with `interrupt`, now too."""
        with self._lock:
            idle, self.idle, self._is_closed = self.idle, [], True
            for child in self.lent if interrupt else ():
                child.process.kill()
        for child in idle:
            child.end()

    def _take(self) -> Child:
        """The child that was used last, whose caches are the warmest."""
        while True:
            with self._lock:
                child = self.idle.pop() if self.idle else None
            if child is None:
                return Child(self._start)
            if not child.has_ended:
                return child
            child.end()
