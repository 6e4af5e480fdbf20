"""One step of decoding for every reply in progress: forward pass, mask, draw."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch

from maskwright.chat import Turn
from maskwright.errors import MaskwrightError
from maskwright.grammar import Matcher
from maskwright.masks import apply_mask
from maskwright.masks.buffer import MaskBuffer
from maskwright.masks.failures import Row, set_apart
from maskwright.server.decoding.columns import Columns
from maskwright.server.decoding.runner import Prompt, Runner
from maskwright.server.decoding.sampling import Logprobs, Sampler, Sampling, elect
from maskwright.server.faults import Fault

logger = logging.getLogger(__name__)

Masker = Callable[[torch.Tensor, Sequence[Row]], Mapping[int, MaskwrightError]]
"""Masks each row of logits in place by its matcher, and returns the errors of the rows that it could not."""


@dataclass(frozen=True)
class Job:
    """One reply to decode."""

    prompt: Prompt
    sampling: Sampling
    max_tokens: int
    matchers: tuple[Row, ...] = (None,)
    """The reply's matcher. If that has a token budget, a second one without it follows: the reply has been steered
    from the first step at which the two would draw different tokens."""
    turn: Turn | None = None
    """From which another rank makes replicas of the matchers."""


def make_matchers(turn: Turn, budget: int | None) -> tuple[Matcher | None, ...]:
    matcher = turn.matcher(budget)
    return (matcher,) if matcher is None or budget is None else (matcher, turn.matcher())


@dataclass
class Turnover:
    """The lanes that leave and join before a step. A lane whose outcome was a fault must leave."""

    leave: list[int] = field(default_factory=list)
    join: dict[int, Job] = field(default_factory=dict)


@dataclass(frozen=True)
class Drawn:
    token: int
    logprobs: Logprobs | None
    steered: bool


Outcome = Drawn | Fault


@dataclass
class _Lane:
    sampler: Sampler
    matchers: tuple[Row, ...]


class Lanes:
    def __init__(self, runner: Runner, columns: Columns, masker: Masker) -> None:
        self._runner, self._columns, self._masker = runner, columns, masker
        self._lanes: dict[int, _Lane] = {}
        self._reading: dict[int, Iterator[torch.Tensor | None]] = {}
        self._tokens: dict[int, int] = {}

    @torch.inference_mode()
    def step(self, turnover: Turnover) -> dict[int, Outcome]:
        """An outcome for each lane that is past its prompt."""
        self._runner.drop(turnover.leave)
        for key in turnover.leave:
            self._lanes.pop(key, None)
            self._reading.pop(key, None)
        for key, job in turnover.join.items():
            sampler = Sampler(job.sampling, job.prompt.ids, self._columns, self._runner.device)
            self._lanes[key] = _Lane(sampler, job.matchers)
            self._reading[key] = self._runner.read(key, job.prompt)

        outcomes: dict[int, Outcome] = {}
        logits = self._forward(outcomes)
        self._tokens = {}
        if logits:
            self._draw(logits, outcomes)
        return outcomes

    def _forward(self, outcomes: dict[int, Outcome]) -> dict[int, torch.Tensor]:
        logits: dict[int, torch.Tensor] = {}
        for batch in self._runner.batches:
            with self._failing_only(batch.keys, outcomes):
                logits.update(zip(batch.keys, self._runner.advance(batch, self._tokens), strict=True))
        # Prompts take turns, and a step ends with the first chunk that finishes none. So a long prompt holds up
        # neither the replies in progress nor a short prompt behind it.
        for key in list(self._reading):
            reader = self._reading.pop(key)
            with self._failing_only([key], outcomes):
                first = next(reader)
                if first is None:
                    self._reading[key] = reader
                    break
                logits[key] = first[0]
        return logits

    def _draw(self, logits: dict[int, torch.Tensor], outcomes: dict[int, Outcome]) -> None:
        spans: dict[int, slice] = {}
        rows: list[torch.Tensor] = []
        matchers: list[Row] = []
        for key, row in logits.items():
            own = self._lanes[key].matchers
            spans[key] = slice(len(rows), len(rows) + len(own))
            rows += [row] * len(own)
            matchers += own
        # An overflow still ranks first. What is not a number is never drawn.
        table = torch.stack(rows).nan_to_num_(nan=-torch.inf, posinf=1e30, neginf=-torch.inf)
        errors = self._masker(table, matchers)
        proposals = [self._lanes[key].sampler.propose(table[span]) for key, span in spans.items()]
        tokens = elect(torch.cat(proposals), self._columns)

        for key, span in spans.items():
            failed = [errors[row] for row in range(span.start, span.stop) if row in errors]
            outcomes[key] = Fault.of(failed[0]) if failed else self._accept(key, tokens[span], table[span.start])

    def _accept(self, key: int, tokens: list[int | None], logits: torch.Tensor) -> Outcome:
        lane, token = self._lanes[key], tokens[0]
        if token is None:
            return Fault(500, "the model gave no allowed token a finite logit; try a wider --precision")
        logprobs = lane.sampler.accept(token, logits)
        steered = token != tokens[-1]
        if steered:
            lane.matchers = lane.matchers[:1]
        lane.matchers = tuple([_advanced(matcher, token) for matcher in lane.matchers])
        self._tokens[key] = token
        return Drawn(token, logprobs, steered)

    @contextmanager
    def _failing_only(self, keys: list[int], outcomes: dict[int, Outcome]) -> Iterator[None]:
        """A forward pass that fails, as for lack of memory, takes only its own rows with it."""
        try:
            yield
        except Exception as error:
            if len(self._columns.widths) > 1:  # The ranks may now be at different collectives.
                raise
            logger.exception("A forward pass failed")
            outcomes.update(dict.fromkeys(keys, Fault(500, f"the model failed with {type(error).__name__}")))


def _advanced(row: Row, token: int) -> Row:
    """The token passed the mask, so it stands. A matcher that cannot take it fails the lane at the next step."""
    if not isinstance(row, Matcher):
        return row
    try:
        return row if row.accept(token) else Fault(500, f"token {token} passed the mask and then was refused")
    except MaskwrightError as error:
        return error


def local_masker(lanes: int, size: int, device: torch.device) -> Masker:
    """For one rank. A GPU is still busy with the forward pass while the masks are filled."""
    buffer = MaskBuffer(2 * lanes, size, device)

    def mask(logits: torch.Tensor, matchers: Sequence[Row]) -> Mapping[int, MaskwrightError]:
        healthy, errors = set_apart(matchers)
        rows = [row for row, matcher in enumerate(healthy) if matcher is not None]
        if rows:
            try:
                buffer.fill(healthy)
            except MaskwrightError as error:
                errors |= error.rows  # type: ignore[attr-defined]
            apply_mask(logits, buffer.upload(len(matchers)), rows=rows)
        return errors

    return mask
