"""Tensor parallelism: several processes that take the same steps, each on its share of the model.

Rank 0 serves. Before each step it sends the turnover, and from there all ranks make the same collective calls. A thread
on each rank keeps in touch with the others apart from that, as a collective on a GPU need not notice a dead peer.
"""

from __future__ import annotations

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as distributed

from maskwright.chat import ChatFormat
from maskwright.errors import MaskwrightError
from maskwright.masks import Shard
from maskwright.masks.distributed import ReplicatedMasks, ScatteredMasks
from maskwright.masks.failures import Row
from maskwright.server.decoding.columns import Columns
from maskwright.server.decoding.lanes import Job, Lanes, Outcome, Turnover, make_matchers
from maskwright.server.decoding.runner import Runner
from maskwright.server.settings import Settings, StartError

logger = logging.getLogger(__name__)

_PULSE_SECONDS = 0.25
_SILENCE = timedelta(minutes=2)
"""After this long without a pulse, a rank whose connection is still open counts as dead."""
_GRACE_SECONDS = 5
"""For rank 0 to tell its clients, before the process is ended under it."""


def is_launched() -> bool:
    """Whether torchrun, or a launcher like it, has started a process for each rank."""
    return "RANK" in os.environ and "WORLD_SIZE" in os.environ


def check_ranks(settings: Settings, device: torch.device) -> None:
    size = settings.tensor_parallel
    if is_launched() and int(os.environ["WORLD_SIZE"]) != size:
        raise StartError(f"--tensor-parallel is {size}, but {os.environ['WORLD_SIZE']} processes were launched")
    if size == 1:
        return
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if device.type == "mps" or (accelerator or device).type != device.type:
        raise StartError("--tensor-parallel runs on CUDA, or on the CPU of a machine on which torch finds no GPU")
    if device.type == "cuda" and not is_launched() and torch.cuda.device_count() < size:
        raise StartError(f"--tensor-parallel {size} needs {size} GPUs, and there are {torch.cuda.device_count()}")


class Ranks:
    """This process's place in the group. All ranks create one, and then call `attach`."""

    def __init__(self, settings: Settings, device: torch.device, rank: int, meeting_place: str) -> None:
        """`meeting_place` is an `init_method` of torch.distributed."""
        self.on_loss: Callable[[], None] = lambda: None
        self._rank, self._size = rank, settings.tensor_parallel
        self._replicates = settings.rank_masks == "replicate"
        if not is_launched():
            self._share_machine()
        if device.type == "cuda":
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        backend = "nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, meeting_place, rank=rank, world_size=self._size)
        # The other ranks wait for a turnover for as long as the server is idle.
        self._turnovers = distributed.new_group(backend="gloo", timeout=timedelta(days=3650))
        self._pulses = distributed.new_group(backend="gloo", timeout=_SILENCE)
        self._is_closing = False
        self._watch = threading.Thread(target=self._keep_in_touch, name="ranks", daemon=True)
        self._watch.start()

    def attach(self, runner: Runner, chat: ChatFormat) -> None:
        widths: list[Any] = [None] * self._size
        distributed.all_gather_object(widths, runner.width, self._turnovers)
        columns = Columns(widths, self._rank)
        masks = ReplicatedMasks if self._replicates else ScatteredMasks
        self._masks = masks(chat.vocabulary.size, Shard(columns.offset, columns.width))
        self._lanes, self._chat = Lanes(runner, columns, self._mask), chat

    def lead(self, turnover: Turnover) -> dict[int, Outcome]:
        """Rank 0's step."""
        jobs = {
            key: replace(job, matchers=(None,) * len(job.matchers), turn=job.turn if self._replicates else None)
            for key, job in turnover.join.items()
        }
        self._broadcast(replace(turnover, join=jobs))
        return self._lanes.step(turnover)

    def follow(self) -> None:
        """Another rank's whole life."""
        while turnover := self._broadcast(None):
            self._lanes.step(replace(turnover, join={key: self._replica(job) for key, job in turnover.join.items()}))
        self._leave()

    def dismiss(self) -> None:
        """Rank 0 ends the others' `follow`."""
        self._broadcast(None)
        self._leave()

    def _share_machine(self) -> None:
        os.environ["LOCAL_RANK"] = str(self._rank)
        # Ranks on one machine have no reason to listen beyond it.
        for _, name in socket.if_nameindex():
            if name in ("lo", "lo0"):
                os.environ.setdefault("GLOO_SOCKET_IFNAME", name)
                os.environ.setdefault("NCCL_SOCKET_IFNAME", name)
        torch.set_num_threads(max(1, torch.get_num_threads() // self._size))

    def _broadcast(self, turnover: Turnover | None) -> Turnover | None:
        box = [turnover]
        distributed.broadcast_object_list(box, 0, self._turnovers)
        return box[0]

    def _replica(self, job: Job) -> Job:
        if job.turn is None:
            return job
        budget = job.max_tokens if len(job.matchers) > 1 else None
        try:
            return replace(job, matchers=make_matchers(self._chat.attach(job.turn), budget))
        except MaskwrightError as error:  # The lane joins all the same, and fails on every rank at its first mask.
            return replace(job, matchers=(error,) * len(job.matchers))

    def _mask(self, logits: torch.Tensor, matchers: Sequence[Row]) -> Mapping[int, MaskwrightError]:
        if isinstance(self._masks, ReplicatedMasks):
            step = self._masks.fill(matchers)
        else:
            step = self._masks.receive() if self._rank else self._masks.send(matchers)
        with suppress(MaskwrightError):  # It repeats `step.errors`.
            step.apply(logits)
        return step.errors

    def _leave(self) -> None:
        self._is_closing = True
        self._watch.join()
        distributed.destroy_process_group()

    def _keep_in_touch(self) -> None:
        try:
            while True:
                closing = torch.tensor([int(self._is_closing)])
                distributed.all_reduce(closing, group=self._pulses)
                if closing.item() == self._size:
                    return
                time.sleep(_PULSE_SECONDS)
        except RuntimeError:
            logger.error("Rank %d lost touch with another rank, and exits", self._rank)
            self.on_loss()
            time.sleep(0 if self._rank else _GRACE_SECONDS)
            os._exit(1)  # The decoding thread may be stuck in a collective, where nothing else reaches it.
