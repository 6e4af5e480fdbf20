"""A logits processor for mlx-lm."""

from __future__ import annotations

from typing import TYPE_CHECKING

from maskwright.integrations.tracker import Constraint, Tracker
from maskwright.masks import apply_mask
from maskwright.vocabulary import Vocabulary

if TYPE_CHECKING:
    import mlx.core as mx


class GrammarProcessor:
    """Holds one sequence to a grammar: `generate(model, tokenizer, prompt, logits_processors=[processor])`.

    It works with a draft model, and can be used again. In a batch, each sequence needs a processor of its own."""

    def __init__(self, grammar: Constraint, vocabulary: Vocabulary, *, max_tokens: int | None = None) -> None:
        self._tracker = Tracker([grammar], vocabulary, max_tokens)

    def reset(self) -> None:
        """Needed only if the next prompt is the last one plus a valid start of its reply: that reads as a rewind."""
        self._tracker.reset()

    def __call__(self, tokens: mx.array, logits: mx.array) -> mx.array:
        step = self._tracker.step(tokens)
        return apply_mask(logits, step.mask) if step.rows else logits
