"""Draws a token from logits that are already masked.

A draw is the greatest of the scores plus Gumbel noise. Unlike a search of the cumulative distribution, that changes
with a rounding error only when the best two are as close as the error, and each rank can find its own best alone.
"""

from __future__ import annotations

import math
import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch

from maskwright.server.decoding.columns import Columns


@dataclass(frozen=True)
class Sampling:
    temperature: float = 1.0
    top_p: float = 1.0
    top_k: int = 0
    min_p: float = 0.0
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    repetition_penalty: float = 1.0
    seed: int | None = None
    logprobs: int | None = None
    """How many alternatives to report with each token. None reports nothing."""

    @classmethod
    def suggested_by(cls, generation_config: Any) -> Sampling:
        """What a checkpoint's generation_config.json sets."""
        names = ("temperature", "top_p", "top_k", "min_p", "repetition_penalty")
        return cls(**{name: value for name in names if (value := getattr(generation_config, name, None)) is not None})

    def for_reply(self, index: int) -> Sampling:
        """With a seed of its own, which all ranks then share."""
        return replace(self, seed=secrets.randbits(64) if self.seed is None else self.seed + index)


class Logprobs(NamedTuple):
    chosen: float
    top: list[tuple[int, float]]


class Sampler:
    """One reply's draws. Every rank makes the same calls, on its own columns."""

    def __init__(self, sampling: Sampling, prompt_ids: Sequence[int], columns: Columns, device: torch.device) -> None:
        self._sampling, self._columns = sampling, columns
        self._generator = torch.Generator(device).manual_seed((sampling.seed or 0) % (1 << 64))
        self._counts: Counter[int] = Counter()
        self._seen: torch.Tensor | None = None
        if sampling.repetition_penalty != 1:
            self._seen = torch.zeros(columns.width, dtype=torch.bool, device=device)
            self._seen[[token - columns.offset for token in set(prompt_ids) if token in columns]] = True

    def propose(self, logits: torch.Tensor) -> torch.Tensor:
        """This rank's best `(score, token)` for each row of `logits`. The rows share one draw's noise."""
        sampling, columns = self._sampling, self._columns
        scores = self._penalised(logits)
        if sampling.temperature > 1e-5:
            scores = scores / sampling.temperature
            if sampling.top_k > 0 or sampling.top_p < 1 or sampling.min_p > 0:
                scores = scores.masked_fill(scores < self._floor(columns.join(scores)), -math.inf)
            uniform = torch.rand(columns.total, generator=self._generator, device=logits.device)
            scores = scores - columns.of(uniform).clamp_(min=1e-30).log_().neg_().log_()
        best, tokens = scores.max(dim=-1)
        return torch.stack([best, (tokens + columns.offset).float()], dim=-1)  # Exact below 2**24.

    def accept(self, token: int, logits: torch.Tensor) -> Logprobs | None:
        """Notes the token that was drawn from this row of logits."""
        if token in self._columns:
            self._counts[token - self._columns.offset] += 1
            if self._seen is not None:
                self._seen[token - self._columns.offset] = True
        if self._sampling.logprobs is None:
            return None
        logprobs = self._columns.join(logits).log_softmax(dim=-1)
        values, tokens = logprobs.topk(min(self._sampling.logprobs, len(logprobs)))
        top = [pair for pair in zip(tokens.tolist(), values.tolist(), strict=True) if pair[1] > -math.inf]
        return Logprobs(logprobs[token].item(), top)

    def _penalised(self, scores: torch.Tensor) -> torch.Tensor:
        sampling = self._sampling
        if self._seen is not None:
            penalty = sampling.repetition_penalty
            scores = torch.where(self._seen, torch.where(scores < 0, scores * penalty, scores / penalty), scores)
        if self._counts and (sampling.presence_penalty or sampling.frequency_penalty):
            counts = scores.new_tensor(list(self._counts.values()))
            scores = scores.clone()
            scores[:, list(self._counts)] -= sampling.presence_penalty + sampling.frequency_penalty * counts
        return scores

    def _floor(self, scores: torch.Tensor) -> torch.Tensor:
        """The least score of each row that top-k, then top-p, then min-p keep."""
        sampling, width = self._sampling, scores.shape[-1]
        floor = scores.amax(dim=-1, keepdim=True) + (math.log(sampling.min_p) if sampling.min_p else -math.inf)
        if sampling.top_k > 0:
            scores = scores.topk(min(sampling.top_k, width)).values
            floor = floor.maximum(scores[:, -1:])
        if sampling.top_p < 1:
            total = scores.logsumexp(dim=-1, keepdim=True)
            # A few tokens usually hold the mass, and sorting the whole vocabulary costs milliseconds.
            for count in (min(256, scores.shape[-1]), scores.shape[-1]):
                head = scores.topk(count).values
                needed = ((head - total).exp().cumsum(dim=-1) < sampling.top_p).sum(dim=-1, keepdim=True)
                if needed.max() < count:
                    break
            floor = floor.maximum(head.gather(-1, needed.clamp(max=count - 1)))
        return floor


def elect(proposals: torch.Tensor, columns: Columns) -> list[int | None]:
    """The best token of each row over all ranks' proposals, or None where no logit is both allowed and finite."""
    chosen: list[int | None] = []
    for candidates in columns.collect(proposals).transpose(0, 1).tolist():
        score, token = max(candidates, key=lambda candidate: candidate[0])
        chosen.append(int(token) if score > -math.inf else None)
    return chosen
