"""Starts the worker processes in which requests are read, and chooses one for each request.

Reading is Python, or long calls that keep the GIL. In a thread it would stall the decoding thread, which needs the GIL
again after every operator. So the server's process never looks into a body.
"""

from __future__ import annotations

import asyncio
import multiprocessing
import pickle
import socket
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from maskwright.chat import ChatFormat
from maskwright.children import Children, Process, Start
from maskwright.limits import Limits
from maskwright.server.admission import SMALL_BODY_BYTES
from maskwright.server.faults import Fault
from maskwright.server.intake import Prepared
from maskwright.server.protocols.protocol import Recall
from maskwright.server.settings import Settings
from maskwright.server.working import RECALL, SLOW, work

if TYPE_CHECKING:
    from maskwright.server.vision import Vision

_QUICK_SECONDS = 0.3
"""Of CPU time."""
MOST_GROWTH = 1 << 30
"""Of a worker's memory, besides its caches of stated size. The front ends' own are bounded only in entries."""


def load_chat(settings: Settings) -> ChatFormat:
    return ChatFormat.from_pretrained(settings.model, text_ids=settings.text_ids, **_chat_options(settings))


def _chat_options(settings: Settings) -> dict[str, Any]:
    options = {name: getattr(settings, name) for name in ("chat_template", "tool_style", "thinking", "show_schema")}
    return options | {"limits": Limits(cache_bytes=settings.cache_bytes)}


class Preparer:
    """Besides `compile_workers`, it keeps one worker for small requests that find them all busy. That one gives a
    request up unless it proves quick, so slow requests wait only for each other."""

    def __init__(self, chat: ChatFormat, settings: Settings, context: int, vision: Vision | None) -> None:
        self.chat, self._seconds, self._cache_bytes = chat, settings.compile_seconds, settings.cache_bytes
        options = _chat_options(settings)
        options |= {"tool_style": chat.tool_style, "thinking_style": chat.thinking_style}
        make_chat = partial(ChatFormat, chat.tokenizer, chat.vocabulary, **options)
        modules = [
            work.__module__,
            "transformers.tokenization_utils_tokenizers",
            *([type(vision).__module__] if vision else []),
        ]
        start = partial(_start, modules, pickle.dumps((make_chat, settings, context, vision)))
        self._general = _Workers(partial(start, 0), settings.compile_workers)
        self._quick = _Workers(partial(start, _QUICK_SECONDS), 1)

    def wait_until_ready(self) -> None:
        for workers in (self._general, self._quick):
            workers.wait_until_ready()

    async def prepare(self, route: str, body: bytearray, recall: Recall) -> Prepared | bytes:
        """What `Intake.take` gives or raises."""
        ask = partial(self._ask, route, body, recall)
        result = None
        if self._general.are_busy and len(body) <= SMALL_BODY_BYTES:
            result = await self._quick.run(ask)
        result = result or await self._general.run(ask)
        assert result is not None
        return result

    def close(self) -> None:
        for workers in (self._general, self._quick):
            workers.close()

    def _ask(self, route: str, body: bytearray, recall: Recall, children: Children) -> Prepared | bytes | None:
        """None if the request is not quick."""
        try:
            with children.lend() as child:
                child.wait_until_ready()
                deadline = time.monotonic() + self._seconds
                answer = child.ask([route.encode(), body], self._seconds)
                while answer[0] == RECALL:
                    stored = recall(answer[1].decode())
                    answer = child.ask([] if stored is None else [stored], deadline - time.monotonic())
                child.is_spent = int(answer[-1]) > MOST_GROWTH + 2 * self._cache_bytes
        except TimeoutError:
            reason = f"the prompt and grammar took more than {self._seconds:g} s to prepare; simplify the request"
            raise Fault(400, reason, code="compile_timeout") from None
        except ChildProcessError:
            raise Fault(500, "the process that was preparing this request died") from None
        if answer[0] == SLOW:
            return None
        result: Prepared | bytes | Exception = pickle.loads(answer[1])
        if isinstance(result, Exception):
            raise result
        for turn in result.turns if isinstance(result, Prepared) else ():
            self.chat.attach(turn)
        return result


class _Workers:
    """Children, and a thread to wait for each."""

    def __init__(self, start: Start, size: int) -> None:
        self.children, self._size = Children(start, size), size
        self._threads = ThreadPoolExecutor(size, "prepare")
        self._open: set[Future[Any]] = set()
        self._started = self._threads.submit(self.children.start, size)

    def wait_until_ready(self) -> None:
        self._started.result()
        for child in self.children.idle:
            child.wait_until_ready()

    @property
    def are_busy(self) -> bool:
        return len(self._open) >= self._size

    async def run(self, ask: Callable[[Children], Prepared | bytes | None]) -> Prepared | bytes | None:
        """If it is cancelled, a request that still waits is dropped, and one that has begun runs to its end."""
        future = self._threads.submit(ask, self.children)
        self._open.add(future)
        future.add_done_callback(self._open.discard)
        return await asyncio.wrap_future(future)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self.children.close(interrupt=True)
        self._threads.shutdown()


def _start(modules: list[str], parts: bytes, cpu_seconds: float, connection: socket.socket) -> Process:
    # Forking the server itself would copy its threads' locks and its GPU context. A fork server imports only once.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(modules)
    process = context.Process(target=work, args=(connection, parts, cpu_seconds), daemon=True)
    process.start()
    return Process(cast(int, process.pid), process.kill, process.join)
