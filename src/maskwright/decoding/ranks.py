"""Tensor parallelism: several processes that take the same steps, each on its share of the model.

Rank 0 leads. Before each step it sends the turnover, and from there all ranks make the same collective calls. A thread
on each rank keeps in touch with the others apart from that, as a collective on a GPU need not notice a dead peer.
"""

from __future__ import annotations

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as distributed

from maskwright.chat import ChatFormat
from maskwright.decoding.checkpoint import local_device
from maskwright.decoding.columns import Columns
from maskwright.decoding.errors import StartError, typed
from maskwright.decoding.group import Group, Turnover
from maskwright.decoding.jobs import Job
from maskwright.decoding.sequence import Sequence, make_matchers
from maskwright.errors import MaskwrightError
from maskwright.masks import Shard
from maskwright.masks.distributed import ReplicatedMasks, ScatteredMasks
from maskwright.masks.failures import Row
from maskwright.vocabulary import Vocabulary

logger = logging.getLogger(__name__)

_PULSE_SECONDS = 0.25
_SILENCE = timedelta(minutes=2)
"""After this long without a pulse, a rank whose connection is still open counts as dead."""
_GRACE_SECONDS = 5
"""For rank 0 to tell its clients, before the process is ended under it."""


def is_launched() -> bool:
    """Whether torchrun, or a launcher like it, has started a process for each rank."""
    return "RANK" in os.environ and "WORLD_SIZE" in os.environ


def check_ranks(size: int, device: torch.device) -> None:
    if is_launched() and int(os.environ["WORLD_SIZE"]) != size:
        raise StartError(f"--tensor-parallel is {size}, but {os.environ['WORLD_SIZE']} processes were launched")
    if size == 1:
        return
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if device.type == "mps" or (accelerator or device).type != device.type:
        raise StartError("--tensor-parallel runs on CUDA, or on the CPU of a machine on which torch finds no GPU")
    if device.type == "cuda" and is_launched() and device.index is None:
        raise StartError("RANK is set but LOCAL_RANK is not; set it to the number of this process's GPU on its machine")
    if device.type == "cuda" and not is_launched() and torch.cuda.device_count() < size:
        raise StartError(f"--tensor-parallel {size} needs {size} GPUs, and there are {torch.cuda.device_count()}")


class Ranks(Group):
    """This process's place in the group. All ranks create one, and then their lanes."""

    def __init__(self, size: int, device: torch.device, rank: int, meeting_place: str, *, replicates: bool) -> None:
        """`meeting_place` is an `init_method` of torch.distributed. With `replicates`, every rank keeps matchers."""
        self.on_loss: Callable[[], None] = lambda: None
        self.rank, self.size, self._replicates = rank, size, replicates
        if not is_launched():
            self._share_machine()
        if device.type == "cuda":
            torch.cuda.set_device(local_device(device))
        backend = "nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, meeting_place, rank=rank, world_size=self.size)
        # NCCL ends a process whose collective is ten minutes old. So waits that have no bound are made over gloo:
        # for a turnover while the server is idle, and for the slowest rank's weights.
        self._turnovers = distributed.new_group(backend="gloo", timeout=timedelta(days=3650))
        self._pulses = distributed.new_group(backend="gloo", timeout=_SILENCE)
        self._is_closing = False
        self._watch = threading.Thread(target=self._keep_in_touch, name="ranks", daemon=True)
        self._watch.start()

    def wait_for_all(self) -> None:
        distributed.all_reduce(torch.zeros(1), group=self._turnovers)

    def attach(self, width: int, vocabulary: Vocabulary, device: torch.device) -> None:
        widths: list[Any] = [None] * self.size
        distributed.all_gather_object(widths, width, self._turnovers)
        self.columns = Columns(widths, self.rank)
        masks = ReplicatedMasks if self._replicates else ScatteredMasks
        self._masks = masks(vocabulary.size, Shard(self.columns.offset, self.columns.width))

    def announce(self, turnover: Turnover) -> None:
        joining = []
        for sequence in turnover.join:
            has_replicas = self._replicates and sequence.matchers[0] is not None
            job = sequence.job if has_replicas else replace(sequence.job, turn=None, grammar=None)
            joining.append((sequence.key, job, len(sequence.matchers)))
        self.share((turnover.leave, joining))

    def share(self, value: Any) -> Any:
        box = [value]
        distributed.broadcast_object_list(box, 0, self._turnovers)
        return box[0]

    def agrees(self, value: int) -> bool:
        values = torch.empty((self.size, 1), dtype=torch.long)
        distributed.all_gather(list(values), values.new_tensor([value]), self._turnovers)
        return bool((values == value).all())

    def mask(self, logits: torch.Tensor, rows: list[Row]) -> Mapping[int, MaskwrightError]:
        if isinstance(self._masks, ReplicatedMasks):
            step = self._masks.fill(rows)
        else:
            step = self._masks.receive() if self.rank else self._masks.send(rows)
        with suppress(MaskwrightError):  # It repeats `step.errors`.
            step.apply(logits)
        return step.errors

    def follow(self, step: Callable[[Turnover], object], chat: ChatFormat) -> None:
        """Another rank's whole life."""
        while announced := self.share(None):
            leave, joining = announced
            step(Turnover(leave, [_replica(key, job, count, chat) for key, job, count in joining]))
        self._leave()

    def dismiss(self) -> None:
        """Rank 0 ends the others' `follow`."""
        self.share(None)
        self._leave()

    def _share_machine(self) -> None:
        os.environ["LOCAL_RANK"] = str(self.rank)
        # Ranks on one machine have no reason to listen beyond it.
        for _, name in socket.if_nameindex():
            if name in ("lo", "lo0"):
                os.environ.setdefault("GLOO_SOCKET_IFNAME", name)
                os.environ.setdefault("NCCL_SOCKET_IFNAME", name)
        torch.set_num_threads(max(1, torch.get_num_threads() // self.size))

    def _leave(self) -> None:
        self._is_closing = True
        self._watch.join()
        distributed.destroy_process_group()

    def _keep_in_touch(self) -> None:
        try:
            while True:
                closing = torch.tensor([int(self._is_closing)])
                distributed.all_reduce(closing, group=self._pulses)
                if closing.item() == self.size:
                    return
                time.sleep(_PULSE_SECONDS)
        except RuntimeError:
            logger.error("Rank %d lost touch with another rank, and exits", self.rank)
            self.on_loss()
            time.sleep(0 if self.rank else _GRACE_SECONDS)
            os._exit(1)  # The decoding thread may be stuck in a collective, where nothing else reaches it.


def _replica(key: int, job: Job, count: int, chat: ChatFormat) -> Sequence:
    """`count` is that of the sequence's matchers on rank 0."""
    matchers: tuple[Row, ...] = (None,) * count
    if job.turn is not None or job.grammar is not None:
        try:
            matchers = make_matchers(replace(job, turn=job.turn and chat.attach(job.turn)), chat.vocabulary)
        except Exception as error:  # The sequence joins all the same, and fails on every rank at its first mask.
            matchers = (typed(error, "the matcher"),) * count
    return Sequence(job, chat.vocabulary, replica_of=(key, matchers))
