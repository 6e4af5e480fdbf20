"""Draws a token from logits that are already masked.

A draw is the greatest of the scores plus Gumbel noise. Unlike a search of the cumulative distribution, that changes
with a rounding error only when the best two are as close as the error, and each rank can find its own best alone.
"""

from __future__ import annotations

import math
import secrets
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import torch

from maskwright.decoding.columns import Columns

FAILED = -1
"""The token that a rank proposes, with an infinite score, for a reply that has failed there."""
_MOST_BIAS = 1e4
"""Enough to decide any draw. It is finite, so that a token which is all that the mask allows can still be drawn."""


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
    logit_bias: Mapping[int, float] = field(default_factory=dict)
    """Added to the logits of these tokens. A masked token stays masked."""
    min_tokens: int = 0
    """Before the reply has this many tokens, a stop token comes only where nothing else can."""

    @property
    def is_greedy(self) -> bool:
        return self.temperature <= 1e-5

    @property
    def cuts_tail(self) -> bool:
        return not self.is_greedy and (self.top_k > 0 or self.top_p < 1 or self.min_p > 0)

    @property
    def needs_all_columns(self) -> bool:
        return self.cuts_tail or self.logprobs is not None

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

    @classmethod
    def of(cls, logits: torch.Tensor, tokens: Sequence[int], alternatives: int) -> list[Logprobs]:
        """For each row of `logits`, which has all the columns, and the token that came at its place."""
        logprobs = logits.log_softmax(dim=-1)
        chosen = logprobs[range(len(tokens)), tokens].tolist()
        values, best = logprobs.topk(min(alternatives, logprobs.shape[-1]))
        tops = (zip(*row, strict=True) for row in zip(best.tolist(), values.tolist(), strict=True))
        return [
            cls(logprob, [pair for pair in top if pair[1] > -math.inf])
            for logprob, top in zip(chosen, tops, strict=True)
        ]


class Explanation(NamedTuple):
    """What the mask did at one place, by the model's own probabilities."""

    wanted: int
    """The likeliest token without the mask."""
    probability: float
    """That token's."""
    removed: float
    """That of all the tokens that the mask forbade."""


def explain(unmasked: torch.Tensor, masked: torch.Tensor) -> Explanation:
    probabilities = unmasked.softmax(dim=-1)
    probability, wanted = probabilities.max(dim=-1)
    removed = probabilities[masked.isneginf()].sum().clamp(max=1)
    return Explanation(int(wanted), float(probability), float(removed))


class Sampler:
    """One reply's draws, on some columns of the logits. They must be all of them if `sampling.needs_all_columns`."""

    def __init__(
        self,
        sampling: Sampling,
        prompt_ids: Sequence[int],
        stop_ids: Iterable[int],
        columns: Columns,
        device: torch.device,
    ) -> None:
        self._sampling, self._columns = sampling, columns
        self._generator = torch.Generator(device).manual_seed((sampling.seed or 0) % (1 << 64))
        self._counts: Counter[int] = Counter()
        self._seen: torch.Tensor | None = None
        if sampling.repetition_penalty != 1:
            self._seen = torch.zeros(columns.width, dtype=torch.bool, device=device)
            self._seen[[token - columns.offset for token in set(prompt_ids) if token in columns]] = True
        self._bias: torch.Tensor | None = None
        if own := {token - columns.offset: bias for token, bias in sampling.logit_bias.items() if token in columns}:
            self._bias = torch.zeros(columns.width, device=device)
            self._bias[list(own)] = self._bias.new_tensor(list(own.values())).clamp(-_MOST_BIAS, _MOST_BIAS)
        self._stops = list({token - columns.offset for token in stop_ids if token in columns})
        self._drawn = 0

    def propose(self, logits: torch.Tensor) -> torch.Tensor:
        """This rank's best `(score, token)` for each row of `logits`. The rows share one draw's noise."""
        sampling, columns = self._sampling, self._columns
        scores = self._penalised(logits)
        if not sampling.is_greedy:
            scores = scores / sampling.temperature
            if sampling.cuts_tail:
                scores = scores.masked_fill(scores < self._floor(scores), -math.inf)
            uniform = torch.rand(columns.total, generator=self._generator, device=logits.device)
            scores = scores - columns.of(uniform).clamp_(min=1e-30).log_().neg_().log_()
        best, tokens = scores.max(dim=-1)
        return torch.stack([best, (tokens + columns.offset).float()], dim=-1)  # Exact below 2**24.

    def accept(self, token: int) -> None:
        """Notes the token that was drawn."""
        self._drawn += 1
        if token in self._columns:
            self._counts[token - self._columns.offset] += 1
            if self._seen is not None:
                self._seen[token - self._columns.offset] = True

    def _penalised(self, scores: torch.Tensor) -> torch.Tensor:
        sampling = self._sampling
        if self._bias is not None:
            scores = scores + self._bias
        if self._drawn < sampling.min_tokens:
            scores = scores.clone()
            scores[:, self._stops] -= 3 * _MOST_BIAS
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
