"""Puts a server together, runs it until it is told to stop, and takes it apart."""

from __future__ import annotations

import logging
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from maskwright.decoding.checkpoint import Checkpoint, context_of
from maskwright.decoding.decoder import Decoder
from maskwright.decoding.engine import Engine
from maskwright.decoding.errors import StartError
from maskwright.decoding.ranks import Ranks, check_ranks, is_launched
from maskwright.decoding.sampling import Sampling
from maskwright.errors import MaskwrightError
from maskwright.server.connections import HttpServer
from maskwright.server.memory import bound_kernels, freeze_loaded
from maskwright.server.preparing import Preparer, load_chat
from maskwright.server.service import Service
from maskwright.server.settings import Settings
from maskwright.server.vision import Vision
from maskwright.server.working import ignore_stop_signals
from maskwright.vocabulary import Vocabulary

logger = logging.getLogger(__name__)


def serve(settings: Settings) -> int:
    """Serves until SIGTERM or SIGINT, and returns the process's exit status."""
    bound_kernels()
    if is_launched() and (rank := int(os.environ["RANK"])):
        _follow(settings, rank, "env://")
        return 0
    with Server(settings) as server:
        # uvicorn drains on these signals, and then raises them again for the handlers that it found.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: server.stop())
        freeze_loaded()
        print(f"Serving {settings.served_name} at {server.url}", file=sys.stderr, flush=True)
        server.run()
    if server.service.decoder.failure:
        os._exit(1)  # An ordinary exit would wait for a collective that never ends.
    return 0


class Server:
    """Loads everything on creation, cheapest first, so that a mistake in the settings shows before the weights load."""

    def __init__(self, settings: Settings) -> None:
        with ExitStack() as stack:
            checkpoint = _check_checkpoint(settings)
            self._socket = stack.enter_context(_bind(settings.host, settings.port))
            chat = load_chat(settings)
            vision = Vision(settings) if settings.vision else None
            context = context_of(checkpoint.config, settings.context)
            preparer = Preparer(chat, settings, context, vision)
            stack.callback(preparer.close)
            ranks = _gather_ranks(settings, checkpoint, stack) if settings.tensor_parallel > 1 else None

            self.model = checkpoint.load()
            decoder = _start_decoder(self.model, chat.vocabulary, settings, ranks)
            engine = Engine(decoder, on_halt=self.stop)
            self.service = Service(
                settings,
                vocabulary=chat.vocabulary,
                context=context,
                sampling=Sampling.suggested_by(self.model.generation_config),
                preparer=preparer,
                decoder=decoder,
            )
            self._http = HttpServer(self.service)
            if ranks:
                ranks.on_loss = lambda: engine.halt("a tensor-parallel rank died")
                stack.callback(lambda: None if decoder.failure else ranks.dismiss())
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


def _check_checkpoint(settings: Settings) -> Checkpoint:
    checkpoint = Checkpoint(settings.model, settings.backend, settings.precision, settings.tensor_parallel)
    if settings.vision and not checkpoint.sees:
        raise StartError(f"--vision: {settings.model} is a text-only model; leave the option out")
    check_ranks(settings.tensor_parallel, checkpoint.device)
    return checkpoint


def _start_decoder(model: Any, vocabulary: Vocabulary, settings: Settings, ranks: Ranks | None) -> Decoder:
    if ranks:
        ranks.wait_for_all()
    try:
        return Decoder(
            model,
            vocabulary,
            settings.parallel,
            drafts=settings.drafts,
            prompt_cache_bytes=settings.prompt_cache_bytes,
            group=ranks,
        )
    except StartError as error:
        raise StartError(f"{settings.model}: {error}") from error


def _join_ranks(settings: Settings, checkpoint: Checkpoint, rank: int, meeting_place: str) -> Ranks:
    replicates = settings.rank_masks == "replicate"
    return Ranks(settings.tensor_parallel, checkpoint.device, rank, meeting_place, replicates=replicates)


def _gather_ranks(settings: Settings, checkpoint: Checkpoint, stack: ExitStack) -> Ranks:
    """Rank 0's place in the group. Without a launcher, it starts the other ranks itself."""
    meeting_place = "env://"
    if not is_launched():
        meeting_place = Path(stack.enter_context(tempfile.TemporaryDirectory()), "ranks").as_uri()
        for rank in range(1, settings.tensor_parallel):
            process = multiprocessing.get_context("spawn").Process(
                target=_follow_here, args=(settings, rank, meeting_place)
            )
            process.start()
            logger.info("Rank %d is process %d", rank, process.pid)
            stack.callback(_end, process)
    return _join_ranks(settings, checkpoint, 0, meeting_place)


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
    checkpoint = _check_checkpoint(settings)
    chat = load_chat(settings)
    ranks = _join_ranks(settings, checkpoint, rank, meeting_place)
    ignore_stop_signals()
    decoder = _start_decoder(checkpoint.load(), chat.vocabulary, settings, ranks)
    ranks.follow(decoder.lanes.step, chat)
