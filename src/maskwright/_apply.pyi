from typing import Any

KERNELS: list[str]
"""The kernels that this processor can run, the fastest first."""

def apply(
    logits: Any, mask: Any, offset: int, fill: int, rows: list[int] | None, mask_rows: list[int] | None, kernel: int = 0
) -> None:
    """Stores the bits `fill` in each forbidden element of a two-dimensional array or DLPack capsule.

    `rows` and `mask_rows` are both None, or pair rows of the logits with rows of the mask. `kernel` indexes `KERNELS`.
    """
