"""The two ways to get a step's bits to each rank of a tensor-parallel group, over `torch.distributed`.

With `ScatteredMasks` only the group's first rank has matchers, and it sends the others their words. With
`ReplicatedMasks` every rank has the same matchers, and accepts the same tokens. Both give each rank a `StepMasks`.
Masks are always filled over the whole vocabulary, so a rank whose own columns are all forbidden is no dead end.

A row whose matcher could not be made, or could not accept its token, is given as that error; see `failures`.

Every method but `StepMasks.apply` is a collective: all ranks of the group must make the matching call.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from maskwright.errors import LimitError, MaskwrightError
from maskwright.extras import needs_extra
from maskwright.masks.apply import apply_mask
from maskwright.masks.failures import Row, fill_sparing, set_apart
from maskwright.masks.layout import Mask, allocate_mask
from maskwright.masks.shards import Shard

with needs_extra("transformers"):
    import torch
    import torch.distributed as dist


@dataclass(frozen=True)
class StepMasks:
    """One rank's part of one step. It is good until the next step is filled."""

    shard: Shard
    rows: list[int]
    """The constrained rows of the batch that did not fail."""
    words: Any
    """This rank's words, a row for each of `rows`."""
    errors: Mapping[int, MaskwrightError] = field(default_factory=dict)
    """The rows that failed, which are the same on every rank. They have no mask: do not use what they draw."""
    plan: Any = None
    """What the first rank passed to `send`."""

    def apply(self, logits: torch.Tensor) -> None:
        """Masks this rank's columns in place. If rows failed, it then raises as `fill_masks` does."""
        if logits.shape[-1] != self.shard.width:
            raise ValueError(f"this rank's shard has {self.shard.width} columns, but its logits {logits.shape[-1]}")
        if self.rows:
            sources = range(len(self.rows))
            apply_mask(logits, self.words, self.shard.offset, local=True, rows=self.rows, mask_rows=sources)
        if self.errors:
            error = self.errors[min(self.errors)]
            error.rows = dict(self.errors)  # type: ignore[attr-defined]
            raise error


class _Masks:
    def __init__(self, size: int, shard: Shard, group: dist.ProcessGroup | None = None) -> None:
        """`size` is the vocabulary's, and `shard` this rank's columns. Under NCCL, set the CUDA device first."""
        self.size, self.shard, self._group = size, shard, group
        only_cuda = "gloo" not in dist.get_backend_config(group) and torch.cuda.is_available()
        self._device = torch.device("cuda", torch.cuda.current_device()) if only_cuda else torch.device("cpu")
        self._mask = allocate_mask(0, size)

    def _fill(self, matchers: Sequence[Row]) -> tuple[list[int], Mask, dict[int, MaskwrightError]]:
        """The constrained rows that did not fail, a whole mask with a row for each, and the others' errors."""
        healthy, errors = set_apart(matchers)
        rows = [row for row, matcher in enumerate(healthy) if matcher is not None]
        if len(self._mask) < len(rows):
            self._mask = allocate_mask(len(matchers), self.size)
        mask = self._mask[: len(rows)]
        if rows and (failed := fill_sparing([healthy[row] for row in rows], mask)):
            errors |= {rows[place]: cause for place, cause in failed.items()}
            return *_without(errors, rows, mask), errors
        return rows, mask, errors


def _without(failed: Mapping[int, MaskwrightError], rows: list[int], mask: Mask) -> tuple[list[int], Mask]:
    kept = [place for place, row in enumerate(rows) if row not in failed]
    return [rows[place] for place in kept], mask[kept]


class ScatteredMasks(_Masks):
    """The group's first rank calls `send` or `send_rows` once a step, and the others call `receive`."""

    def __init__(self, size: int, shard: Shard, group: dist.ProcessGroup | None = None) -> None:
        super().__init__(size, shard, group)
        self._shards: list[Any] = [None] * dist.get_world_size(group)
        dist.all_gather_object(self._shards, shard, group)
        self._first = 0 if group is None else dist.get_global_rank(group, 0)
        self._word_count = max(each.word_count for each in self._shards)  # a scatter's parts have one shape

    def send(self, matchers: Sequence[Row], plan: Any = None) -> StepMasks:
        """Row `i` follows `matchers[i]`, and sends no bits if that is None. `plan` is anything that pickles."""
        rows, mask, errors = self._fill(matchers)
        return self._send(rows, mask, errors, plan)

    def send_rows(self, rows: Sequence[int], mask: Mask, plan: Any = None) -> StepMasks:
        """For masks that are already filled, such as a draft's: `mask[i]` is for row `rows[i]` of the batch."""
        if len(mask) < len(rows):
            raise ValueError(f"{len(rows)} rows are to be sent, but the mask has only {len(mask)}")
        return self._send(list(rows), mask[: len(rows)], {}, plan)

    def receive(self) -> StepMasks:
        header: list[Any] = [None]
        dist.broadcast_object_list(header, self._first, self._group, self._device)
        rows, errors, plan = header[0]
        return StepMasks(self.shard, rows, self._scatter(len(rows), None), errors, plan)

    def _send(self, rows: list[int], mask: Mask, errors: dict[int, MaskwrightError], plan: Any) -> StepMasks:
        parts = torch.zeros(len(self._shards), len(rows), self._word_count, dtype=torch.int32)
        for part, shard in zip(parts.numpy(), self._shards, strict=True):
            words = shard.words(mask)
            part[:, : words.shape[1]] = words
        dist.broadcast_object_list([(rows, errors, plan)], self._first, self._group, self._device)
        return StepMasks(self.shard, rows, self._scatter(len(rows), list(parts.to(self._device))), errors, plan)

    def _scatter(self, height: int, parts: list[torch.Tensor] | None) -> torch.Tensor:
        words = torch.empty(height, self._word_count, dtype=torch.int32, device=self._device)
        if words.numel():
            dist.scatter(words, parts, self._first, self._group)
        return words


class ReplicatedMasks(_Masks):
    """Every rank calls `fill` once a step, with its own replicas of the same matchers. No bits are sent."""

    def fill(self, matchers: Sequence[Row], *, agree: bool = True) -> StepMasks:
        """Whether a row passes a limit can depend on what a rank has cached. So the ranks exchange a flag,
        and a row that fails on one fails on all. Without `agree`, nothing at all is exchanged."""
        rows, mask, errors = self._fill(matchers)
        if agree and (rows or errors):  # Every rank has the same constrained rows, failed or not.
            failed = torch.tensor([bool(errors)], dtype=torch.int32, device=self._device)
            dist.all_reduce(failed, dist.ReduceOp.MAX, self._group)
            if failed.item():
                errors = self._all_errors(errors)
                rows, mask = _without(errors, rows, mask)
        return StepMasks(self.shard, rows, self.shard.words(mask), errors)

    def _all_errors(self, own: dict[int, MaskwrightError]) -> dict[int, MaskwrightError]:
        """This rank's errors, and one for each row that failed only elsewhere."""
        causes: list[Any] = [None] * dist.get_world_size(self._group)
        mine = {row: (str(error), getattr(error, "limit", None)) for row, error in own.items()}
        dist.all_gather_object(causes, mine, self._group)
        errors = dict(own)
        for rank, rows in enumerate(causes):
            for row, (message, limit) in rows.items():
                errors.setdefault(row, LimitError(f"on rank {rank}: {message}", limit))
        return errors
