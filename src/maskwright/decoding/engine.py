"""A thread that steps a decoder whenever it has work."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable

import torch

from maskwright.decoding.decoder import Decoder

logger = logging.getLogger(__name__)


class Engine:
    def __init__(self, decoder: Decoder, on_halt: Callable[[], None]) -> None:
        self._decoder, self._on_halt = decoder, on_halt
        self._thread = threading.Thread(target=self._run, name="decode", daemon=True)
        self._thread.start()

    def halt(self, reason: str) -> None:
        self._decoder.halt(reason)
        self._on_halt()

    def close(self) -> None:
        self._decoder.close()
        if not self._decoder.failure:  # A halted thread may be stuck in a collective.
            self._thread.join()

    def _run(self) -> None:
        try:
            device = self._decoder.lanes.runner.device
            if device.type == "cuda":
                torch.cuda.set_device(device)  # Each thread starts on the first GPU, and NCCL goes by the thread's.
            while self._decoder.wait_for_work():
                self._decoder.step()
        except BaseException:
            logger.exception("Decoding failed")
            self.halt("decoding failed")
