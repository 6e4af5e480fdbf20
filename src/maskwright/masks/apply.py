"""`apply_mask`: checks its arguments once, and picks the kernel for the logits' library and device."""

from __future__ import annotations

import operator
import sys
from collections.abc import Iterable
from typing import Any, TypeVar, cast

import numpy as np

from maskwright import _apply

Logits = TypeVar("Logits")

MINUS_INFINITY = {"float16": 0xFC00, "bfloat16": 0xFF80, "float32": 0xFF80_0000, "float64": 0xFFF0 << 48}
"""The kernels only ever store this value, so they need its bits and no arithmetic."""


def apply_mask(
    logits: Logits,
    mask: Any,
    offset: int = 0,
    *,
    local: bool = False,
    rows: Iterable[int] | None = None,
    mask_rows: Iterable[int] | None = None,
) -> Logits:
    """Sets the logits of forbidden tokens to minus infinity, and returns the logits.

    NumPy arrays and torch tensors change in place; MLX gives a new array. Column `c` of the logits is token
    `offset + c`, and columns past the end of the mask are forbidden. With `local`, the mask holds only the words from
    `offset // 32` on, as `Shard.words` cuts them.

    `rows` are the rows of the logits to mask (all by default), and `mask_rows` their rows in the mask (the same by
    default). On a GPU both may be tensors on that device. Those cannot be checked without waiting for it: a row that
    the logits lack is skipped, which suits a CUDA graph's unused slots, and a row that the mask lacks allows nothing.
    """
    offset = operator.index(offset)
    if offset < 0:
        raise ValueError(f"offset must not be negative, but it is {offset}")
    if local:
        offset %= 32
    table, mask = _two_dimensional(logits, "logits"), _two_dimensional(mask, "mask")
    if mask.itemsize != 4 or "int" not in _type_name(mask.dtype):
        raise TypeError(f"the mask must hold int32 words, as allocate_mask makes it, not {mask.dtype}")
    fill = MINUS_INFINITY.get(_type_name(table.dtype))
    if fill is None:
        raise TypeError(f"the logits must be {', '.join(MINUS_INFINITY)}, not {table.dtype}")
    offset = min(offset, 32 * mask.shape[1])
    torch, mlx = sys.modules.get("torch"), sys.modules.get("mlx.core")
    is_tensor = torch is not None and isinstance(table, torch.Tensor)
    chosen, sources = _pair_rows(rows, mask_rows, table.shape[0], mask.shape[0], is_tensor and not table.is_cpu)

    if isinstance(table, np.ndarray):
        if not table.flags.writeable:
            raise ValueError("the logits are read-only, and apply_mask changes them in place; pass a copy")
        _apply.apply(table.view(f"u{table.itemsize}"), _host_words(mask), offset, fill, chosen, sources)
    elif torch is not None and is_tensor:
        _check_memory(table, torch.Tensor)
        if table.is_cpu:
            _apply.apply(torch.utils.dlpack.to_dlpack(table), _host_words(mask), offset, fill, chosen, sources)
        else:
            from maskwright.masks.devices import apply_on_device

            apply_on_device(table, mask, offset, fill, chosen, sources)
    elif mlx is not None and isinstance(table, mlx.array):
        from maskwright.masks.mlx_kernel import masked

        result = masked(table, mask, offset, chosen, sources)
        return cast(Logits, result if table is logits else result[0])
    else:
        raise TypeError(f"the logits must be a NumPy array, a torch tensor or an MLX array, not {type(logits)}")
    return logits


_TYPE_NAMES: dict[tuple[type, Any], str] = {}


def _type_name(dtype: Any) -> str:
    """The same for all three libraries. It is remembered, as NumPy takes longer to spell it than a kernel to run."""
    key = type(dtype), dtype
    if key not in _TYPE_NAMES:
        _TYPE_NAMES[key] = str(dtype).rpartition(".")[2]
    return _TYPE_NAMES[key]


def _two_dimensional(array: Any, name: str) -> Any:
    dimensions = getattr(array, "ndim", None)
    if dimensions is None:
        raise TypeError(f"the {name} must be an array, not {type(array)}")
    if dimensions not in (1, 2):
        raise ValueError(f"the {name} must have one or two dimensions, not the shape {tuple(array.shape)}")
    return array if dimensions == 2 else array[None]


def _check_memory(logits: Any, plain: Any) -> None:
    """The kernels write through a tensor's pointer, so each element must have memory of its own there."""
    if type(logits).__torch_dispatch__ is not plain.__torch_dispatch__:
        raise TypeError(f"a {type(logits).__name__} only wraps its data; pass the plain tensor, such as to_local()")
    steps = logits.stride()
    if 0 in steps and any(step == 0 and length > 1 for step, length in zip(steps, logits.shape, strict=True)):
        raise ValueError("the logits are an expanded view, and apply_mask changes them in place; pass a copy")


def _host_words(mask: Any) -> Any:
    words = np.asarray(mask)
    return words if words.strides[1] == 4 else np.ascontiguousarray(words)


def _pair_rows(rows: Any, mask_rows: Any, logits_height: int, mask_height: int, on_device: bool) -> tuple[Any, Any]:
    """Rows of the logits and of the mask, in pairs. Two Nones pair each row of the logits with its own."""
    if rows is None and mask_rows is None:
        if mask_height < logits_height:
            raise ValueError(f"the logits have {logits_height} rows and the mask only {mask_height}; pass rows=")
        return None, None
    chosen = _checked_rows(range(logits_height) if rows is None else rows, logits_height, "logits", on_device)
    sources = _checked_rows(chosen if mask_rows is None else mask_rows, mask_height, "mask", on_device)
    if len(chosen) != len(sources):
        raise ValueError(f"{len(chosen)} rows of the logits cannot be paired with {len(sources)} rows of the mask")
    return chosen, sources


def _checked_rows(rows: Any, height: int, name: str, on_device: bool) -> Any:
    if on_device and not getattr(rows, "is_cpu", True):
        return rows
    listed = rows.tolist() if hasattr(rows, "tolist") else list(rows)
    for row in listed:
        if isinstance(row, bool):
            raise TypeError("rows are given by their numbers, not as booleans")
        if not 0 <= operator.index(row) < height:
            raise IndexError(f"row {row} is outside the {height} rows of the {name}")
    return listed
