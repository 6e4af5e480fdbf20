"""Brings a mask to the device of some torch logits, and launches that device's kernel."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any

import torch

from maskwright.extras import needs_extra
from maskwright.masks import torch_kernel
from maskwright.masks.apply import MINUS_INFINITY

logger = logging.getLogger(__name__)

_has_triton_failed = False


def warm_up(device: torch.device, dtype: torch.dtype = torch.float32) -> None:
    """Compiles the device's kernel for logits of this type and any shape, so that no step has to. If Triton is missing
    or cannot compile, as without a C compiler, this process masks with torch's own operations from here on."""
    global _has_triton_failed
    if device.type == "cpu":
        return
    try:
        _launch_each_way(device, dtype)
    except Exception as error:  # Triton passes on the errors of each tool that it runs.
        if device.type != "cuda":
            raise
        _has_triton_failed = True
        _launch_each_way(device, dtype)
        logger.warning("Triton cannot run the mask kernel (%s); masking with torch, which is slower", error)


def _launch_each_way(device: torch.device, dtype: torch.dtype) -> None:
    logits, mask = torch.zeros((1, 1), dtype=dtype, device=device), torch.ones((1, 1), dtype=torch.int32)
    for rows in (None, [0]):
        apply_on_device(logits, mask, 0, MINUS_INFINITY[str(dtype).removeprefix("torch.")], rows, rows)


def apply_on_device(logits: torch.Tensor, mask: Any, offset: int, fill: int, rows: Any, mask_rows: Any) -> None:
    kernel = _kernel(logits.device.type)
    words = _on_device(mask, logits.device).view(torch.int32)
    if rows is not None:
        rows, mask_rows = (_on_device(part, logits.device) for part in (rows, mask_rows))
        if rows.numel() == 0:
            return
        if any(part.dtype not in (torch.int32, torch.int64) or part.ndim != 1 for part in (rows, mask_rows)):
            raise TypeError("rows on a device must be one-dimensional int32 or int64 tensors")
        rows, mask_rows = rows.contiguous(), mask_rows.contiguous()
    if logits.numel():
        kernel(logits.detach(), words, offset, fill, rows, mask_rows)


def _kernel(device_type: str) -> Callable[..., None]:
    if device_type == "cuda":
        if _has_triton_failed:
            return torch_kernel.launch
        with needs_extra("cuda"):
            from maskwright.masks import triton_kernel
        return triton_kernel.launch
    if device_type == "mps":
        from maskwright.masks import metal_kernel

        return metal_kernel.launch
    raise ValueError(f"apply_mask has kernels for cpu, cuda and mps, but the logits are on {device_type}")


def _on_device(values: Any, device: torch.device) -> torch.Tensor:
    tensor = torch.as_tensor(values)
    if tensor.device == device:
        return tensor
    if device.type != "cuda":
        return tensor.to(device)  # MPS has no pinned staging, so only a blocking copy is safe from a refill.
    if torch.cuda.is_current_stream_capturing():
        raise ValueError("inside a CUDA graph the mask and the rows must already be on the GPU; use a MaskBuffer")
    if tensor.is_cpu:
        # The copy runs later, and by then the caller may be filling the mask again.
        tensor = torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=True).copy_(tensor)
    return tensor.to(device, non_blocking=True)
