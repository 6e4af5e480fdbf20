"""Masks on their way to the logits: buffers, one kernel for each kind of device, and vocabulary shards.

`buffer` and `distributed` need torch, so they are imported by name."""

from maskwright.masks.apply import apply_mask
from maskwright.masks.layout import allocate_mask
from maskwright.masks.shards import Shard

__all__ = ["Shard", "allocate_mask", "apply_mask"]
