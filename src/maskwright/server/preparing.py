"""Renders prompts and compiles grammars in worker processes.

A compile is Python. In a thread it would hold the GIL, which the decoding thread needs again after every operator."""

from __future__ import annotations

import asyncio
import multiprocessing
import pickle
import queue
import signal
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from maskwright.chat import ChatFormat, Turn
from maskwright.chat.constraints import CONSTRAINTS
from maskwright.errors import MaskwrightError
from maskwright.limits import Limits
from maskwright.server.faults import Fault
from maskwright.server.settings import Settings

_SMALL_BYTES = 1 << 16
"""A request of this size that needs no grammar takes a few milliseconds, and does not wait for a worker."""


def load_chat(settings: Settings) -> ChatFormat:
    return ChatFormat.from_pretrained(settings.model, text_ids=settings.text_ids, **_chat_options(settings))


def _chat_options(settings: Settings) -> dict[str, Any]:
    options = {name: getattr(settings, name) for name in ("chat_template", "tool_style", "thinking", "show_schema")}
    return options | {"limits": Limits(cache_bytes=settings.cache_bytes)}


class Preparer:
    def __init__(self, chat: ChatFormat, settings: Settings) -> None:
        self._chat, self._seconds = chat, settings.compile_seconds
        options = _chat_options(settings)
        options |= {"tool_style": chat.tool_style, "thinking_style": chat.thinking_style}
        make_chat = partial(ChatFormat, chat.tokenizer, chat.vocabulary, **options)
        self._workers = [_Worker(make_chat) for _ in range(settings.compile_workers)]
        # Last in, first out: a client that comes back finds the worker that has its grammar.
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
        self._pool = ThreadPoolExecutor(len(self._workers), "prepare")
        for worker in self._workers:
            self._idle.put(worker)
        self._starts = [self._pool.submit(worker.start) for worker in self._workers]

    def wait_until_ready(self) -> None:
        for start in self._starts:
            start.result()

    async def prepare(self, request: dict[str, Any]) -> Turn:
        """`request` is a chat request, or a completion request if it has a `prompt`."""
        packed = pickle.dumps(request)
        if len(packed) <= _SMALL_BYTES and request.keys().isdisjoint((*CONSTRAINTS, "tools")):
            return await asyncio.to_thread(_prepare, self._chat, request)
        return await asyncio.wrap_future(self._pool.submit(self._in_worker, packed))

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        self._pool.shutdown(cancel_futures=True)

    def _in_worker(self, packed: bytes) -> Turn:
        worker = self._idle.get()
        try:
            turn = worker.prepare(packed, self._seconds)
        finally:
            self._idle.put(worker)
        return self._chat.attach(turn)


class _Worker:
    """A process, which is replaced when it is next needed if it dies or overruns."""

    def __init__(self, make_chat: Callable[[], ChatFormat]) -> None:
        self._make_chat = make_chat
        self._process: Any = None
        self._lock = threading.Lock()
        self._is_closed = False

    def start(self) -> None:
        # Forking the server itself would copy its threads' locks and its GPU context.
        context: Any = multiprocessing.get_context("spawn")
        if "forkserver" in multiprocessing.get_all_start_methods():
            context = multiprocessing.get_context("forkserver")
            context.set_forkserver_preload([__name__, "transformers.tokenization_utils_tokenizers"])
        with self._lock:
            if self._is_closed:
                raise Fault(503, "the server is exiting")
            self._connection, theirs = context.Pipe()
            process = context.Process(target=_work, args=(theirs, self._make_chat), daemon=True)
            with theirs:
                process.start()
            self._process = process
        self._connection.recv()

    def prepare(self, packed: bytes, seconds: float) -> Turn:
        try:
            if self._process is None or not self._process.is_alive():
                self.start()
            self._connection.send_bytes(packed)
            if not self._connection.poll(seconds):
                self._kill()
                reason = f"the prompt and grammar took more than {seconds:g} s to prepare; simplify the request"
                raise Fault(400, reason, code="compile_timeout")
            result: Turn | Exception = self._connection.recv()
        except (EOFError, OSError):
            self._kill()
            raise Fault(500, "the process that was preparing this request died") from None
        if isinstance(result, Exception):
            raise result
        return result

    def close(self) -> None:
        self._is_closed = True
        self._kill()

    def _kill(self) -> None:
        with self._lock:
            if self._process is not None:
                self._process.kill()
                self._process.join()
                self._process = None


def ignore_stop_signals() -> None:
    """A signal to the whole process group must leave the server's other processes running while it drains."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def _prepare(chat: ChatFormat, request: dict[str, Any]) -> Turn:
    return chat.prepare_completion(request) if "prompt" in request else chat.prepare(request)


def _work(connection: Any, make_chat: Callable[[], ChatFormat]) -> None:
    ignore_stop_signals()
    chat = make_chat()
    result: Turn | Exception | None = None  # The first says that this worker is ready.
    while True:
        try:
            connection.send(result)
            request = connection.recv()
        except (EOFError, OSError):
            return
        try:
            result = _prepare(chat, request)
        except MaskwrightError as error:
            result = error
        except Exception:
            result = RuntimeError(f"in a worker process:\n{traceback.format_exc()}")
