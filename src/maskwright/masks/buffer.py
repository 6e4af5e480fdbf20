"""A mask that is filled on the host while the device is still busy with the forward pass."""

from __future__ import annotations

from collections.abc import Sequence

from maskwright._core import Matcher, fill_masks
from maskwright.extras import needs_extra
from maskwright.masks.layout import Mask, allocate_mask

with needs_extra("transformers"):
    import torch


class MaskBuffer:
    """A mask on the host, pinned for CUDA, and its copy on a device.

    Each step: queue the forward pass, `fill` (or write to `host()`), then pass what `upload` returns to `apply_mask`.
    The copy never moves, so a CUDA graph may hold `on_device`."""

    def __init__(self, rows: int, size: int, device: torch.device | str = "cpu") -> None:
        is_cuda = torch.device(device).type == "cuda"
        with torch.inference_mode(False):  # so that it may be written in and out of inference mode
            host = torch.from_numpy(allocate_mask(rows, size))
            self._host = host.pin_memory() if is_cuda else host
            self.on_device = self._host.to(device)
        self._copied = torch.cuda.Event() if is_cuda else None  # type: ignore[no-untyped-call]

    def host(self) -> Mask:
        """The rows to fill. This waits until the last upload has read them, so call it again each step."""
        if self._copied is not None:
            self._copied.synchronize()
        return self._host.numpy()

    def fill(self, matchers: Sequence[Matcher | None], threads: int | None = None) -> None:
        """`fill_masks` into the first rows."""
        fill_masks(matchers, self.host(), threads)

    def upload(self, rows: int | None = None) -> torch.Tensor:
        """Queues a copy of the first `rows` rows behind the device's current work, and returns them there."""
        target = self.on_device[:rows]
        if not target.is_cpu:
            target.copy_(self._host[:rows], non_blocking=self._copied is not None)
        if self._copied is not None:
            self._copied.record(torch.cuda.current_stream(target.device))
        return target
