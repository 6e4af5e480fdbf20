"""What the decode loop is asked for, and what it gives back."""

from __future__ import annotations

import hashlib
import pickle
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import torch

from maskwright.chat import Delta, Turn
from maskwright.decoding.sampling import Explanation, Logprobs, Sampling
from maskwright.errors import MaskwrightError
from maskwright.grammar import Grammar


@dataclass(frozen=True)
class Prompt:
    ids: list[int]
    images: dict[str, torch.Tensor] = field(default_factory=dict)
    """What the model's processor made of the images."""
    token_types: dict[str, torch.Tensor] = field(default_factory=dict)
    """Inputs with one entry for each id."""
    images_end: int = 0
    """The position after the last image's tokens."""

    @cached_property
    def image_digest(self) -> bytes:
        """The ids of an image's tokens say nothing of its pixels."""
        digest = hashlib.sha256()
        for name, value in sorted(self.images.items()):
            if isinstance(value, torch.Tensor):
                digest.update(repr((name, value.dtype, value.shape)).encode())
                digest.update(value.cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
            else:
                digest.update(pickle.dumps((name, value)))
        return digest.digest()


@dataclass(frozen=True)
class Job:
    """One reply to decode. Its maker sees to it that the prompt and `max_tokens` fit in the model's context."""

    prompt: Prompt
    max_tokens: int
    """With 0, the prompt is read and no token is drawn."""
    sampling: Sampling = field(default_factory=Sampling)
    turn: Turn | None = None
    """It gives the reply's matcher and parser."""
    grammar: Grammar | None = None
    """What a reply without a turn follows. Such a reply is all content."""
    is_budgeted: bool = False
    """Whether the matcher finishes the reply within `max_tokens`."""
    stop_ids: tuple[int, ...] = ()
    """Tokens that end this reply, beside the vocabulary's."""
    ignore_eos: bool = False
    """Whether a reply without a grammar goes on past the vocabulary's stop tokens."""
    drafts: bool = True
    cache_salt: str | None = None
    """Only jobs with the same salt share what the prompt cache holds."""
    prompt_logprobs: int | None = None
    """How many alternatives to report with each token of the prompt. None reports nothing."""
    explain: bool = False


@dataclass(frozen=True)
class Started:
    """The prompt has been read."""

    cached_tokens: int
    prompt_logprobs: list[Logprobs]
    """From the prompt's second token on, if the job asks for them."""


@dataclass(frozen=True)
class Drawn:
    token: int
    deltas: list[Delta]
    end: Literal["stop", "length"] | None
    reasoning_tokens: int
    """The reply's, so far."""
    logprobs: Logprobs | None
    steered: bool
    """Whether this is the first token that the budget changed."""
    explanation: Explanation | None


Outcome = Started | Drawn | MaskwrightError
"""A job gives one `Started`, and then a `Drawn` for each token. An error may come at any point, and is the last."""
