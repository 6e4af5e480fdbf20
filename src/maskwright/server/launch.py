"""Puts a server together, runs it until it is told to stop, and takes it apart."""

from __future__ import annotations

import logging
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import uvicorn

from maskwright.errors import MaskwrightError
from maskwright.server.app import create_app
from maskwright.server.decoding.checkpoint import Checkpoint
from maskwright.server.decoding.columns import Columns
from maskwright.server.decoding.engine import Engine
from maskwright.server.decoding.lanes import Lanes, Outcome, Turnover, local_masker
from maskwright.server.decoding.ranks import Ranks, check_ranks, is_launched
from maskwright.server.decoding.runner import Runner
from maskwright.server.decoding.sampling import Sampling
from maskwright.server.preparing import Preparer, ignore_stop_signals, load_chat
from maskwright.server.service import Service
from maskwright.server.settings import Settings, StartError
from maskwright.server.vision import Vision

logger = logging.getLogger(__name__)


def serve(settings: Settings) -> int:
    """Serves until SIGTERM or SIGINT, and returns the process's exit status."""
    if is_launched() and (rank := int(os.environ["RANK"])):
        _follow(settings, rank, "env://")
        return 0
    with Server(settings) as server:
        # uvicorn drains on these signals, and then raises them again for the handlers that it found.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: server.stop())
        print(f"Serving {settings.served_name} at {server.url}", file=sys.stderr, flush=True)
        server.run()
    if server.service.engine.failure:
        os._exit(1)  # An ordinary exit would wait for a collective that never ends.
    return 0


class Server:
    """Loads everything on creation, cheapest first, so that a mistake in the settings shows before the weights load."""

    def __init__(self, settings: Settings) -> None:
        with ExitStack() as stack:
            checkpoint = Checkpoint(settings)
            check_ranks(settings, checkpoint.device)
            self._socket = stack.enter_context(_bind(settings.host, settings.port))
            chat = load_chat(settings)
            vision = Vision(settings) if settings.vision else None
            preparer = Preparer(chat, settings)
            stack.callback(preparer.close)
            ranks = _gather_ranks(checkpoint, stack) if settings.tensor_parallel > 1 else None

            runner = _start_model(checkpoint)
            self.model = runner.model
            step: Callable[[Turnover], dict[int, Outcome]]
            if ranks:
                ranks.attach(runner, chat)
                step = ranks.lead
            else:
                masker = local_masker(settings.parallel, chat.vocabulary.size, runner.device)
                step = Lanes(runner, Columns([runner.width]), masker).step
            engine = Engine(step, settings.parallel, chat.vocabulary.stop_ids, on_failure=self.stop)
            self.service = Service(
                settings,
                vocabulary=chat.vocabulary,
                context=checkpoint.context(),
                sampling=Sampling.suggested_by(self.model.generation_config),
                preparer=preparer,
                vision=vision,
                engine=engine,
            )
            config = uvicorn.Config(
                create_app(self.service),
                log_config=None,
                lifespan="off",
                timeout_graceful_shutdown=settings.drain_seconds,
            )
            self._http = uvicorn.Server(config)
            if ranks:
                ranks.on_loss = lambda: engine.fail("a tensor-parallel rank died")
                stack.callback(lambda: None if engine.failure else ranks.dismiss())
            stack.callback(engine.close)
            preparer.wait_until_ready()
            self._socket.listen()
            self._parts = stack.pop_all()

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()

    @property
    def url(self) -> str:
        host, port = self._socket.getsockname()[:2]
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def run(self) -> None:
        self._http.run([self._socket])

    def stop(self) -> None:
        """Makes `run` refuse new connections, finish the open requests and return."""
        self._http.should_exit = True


def _bind(host: str, port: int) -> socket.socket:
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        with ExitStack() as stack:
            listener = stack.enter_context(socket.socket(family, kind, protocol))
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(address)
            stack.pop_all()
    except OSError as error:
        raise StartError(f"cannot listen on {host}:{port}: {error.strerror}; choose another --host or --port") from None
    return listener


def _start_model(checkpoint: Checkpoint) -> Runner:
    model, settings = checkpoint.load(), checkpoint.settings
    try:
        return Runner(model)
    except Exception as error:
        advice = "; --tensor-parallel must divide its numbers of attention heads" * (settings.tensor_parallel > 1)
        raise StartError(f"{settings.model}: the model fails its first forward pass ({error}){advice}") from error


def _gather_ranks(checkpoint: Checkpoint, stack: ExitStack) -> Ranks:
    """Rank 0's place in the group. Without a launcher, it starts the other ranks itself."""
    settings, meeting_place = checkpoint.settings, "env://"
    if not is_launched():
        meeting_place = Path(stack.enter_context(tempfile.TemporaryDirectory()), "ranks").as_uri()
        for rank in range(1, settings.tensor_parallel):
            process = multiprocessing.get_context("spawn").Process(
                target=_follow_here, args=(settings, rank, meeting_place)
            )
            process.start()
            logger.info("Rank %d is process %d", rank, process.pid)
            stack.callback(_end, process)
    return Ranks(settings, checkpoint.device, 0, meeting_place)


def _end(process: Any) -> None:
    process.join(1)
    process.kill()
    process.join()


def _follow_here(settings: Settings, rank: int, meeting_place: str) -> None:
    try:
        _follow(settings, rank, meeting_place)
    except MaskwrightError as error:
        sys.exit(f"maskwright: rank {rank}: {error}")


def _follow(settings: Settings, rank: int, meeting_place: str) -> None:
    checkpoint = Checkpoint(settings)
    check_ranks(settings, checkpoint.device)
    chat = load_chat(settings)
    ranks = Ranks(settings, checkpoint.device, rank, meeting_place)
    ignore_stop_signals()
    ranks.attach(_start_model(checkpoint), chat)
    ranks.follow()
