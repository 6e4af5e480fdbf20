"""A logits processor for transformers' `generate`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from maskwright.errors import DeadEndError
from maskwright.extras import needs_extra
from maskwright.integrations.tracker import Constraint, StepRows, Tracker
from maskwright.masks import apply_mask
from maskwright.vocabulary import Vocabulary

with needs_extra("transformers"):
    import torch
    from transformers import LogitsProcessor


def model_vocabulary(model: Any, tokenizer: Any, *, text_ids: Iterable[int] = ()) -> Vocabulary:
    """The vocabulary of a loaded model, with its width and all its stop ids."""
    return Vocabulary.from_tokenizer(
        tokenizer, config=model.config, generation_config=model.generation_config, text_ids=text_ids
    )


class GrammarProcessor(LogitsProcessor):
    """Holds each row of a batch to its grammar, in greedy search, sampling, beam search and assisted decoding.

    `grammar` is one for all prompts, or a list with one for each. With `max_tokens`, which should equal
    `max_new_tokens`, every reply is complete in time. The processor can be used again, by one `generate` at a time."""

    supports_continuous_batching = False

    def __init__(
        self, grammar: Constraint | Sequence[Constraint], vocabulary: Vocabulary, *, max_tokens: int | None = None
    ) -> None:
        self._tracker = Tracker(grammar, vocabulary, max_tokens)
        self._width: int | None = None

    def reset(self) -> None:
        """Needed only if the next prompt is the last one plus a valid start of its reply: that reads as a rewind."""
        self._tracker.reset()

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        if self._width not in (None, scores.shape[-1]):
            raise ValueError(
                f"the logits had {self._width} columns and now have {scores.shape[-1]}; "
                "an assistant model must share the model's vocabulary"
            )
        self._width = scores.shape[-1]
        step = self._tracker.step(input_ids.cpu().numpy())
        # `generate` keeps the tensor that it passed, as the raw logits.
        scores = apply_mask(scores.clone(), step.mask, rows=step.rows, mask_rows=range(len(step.rows)))
        empty = torch.isneginf(scores.amax(dim=-1)).tolist()
        if any(empty):
            self._settle_empty_rows(step, empty, scores)
        return scores

    def _settle_empty_rows(self, step: StepRows, empty: list[bool], scores: torch.Tensor) -> None:
        """Other processors can forbid all that the grammar allows. A beam may die of that, but not a whole prompt."""
        going = [row for row, ended in zip(step.rows, step.ended, strict=True) if not ended]
        alive = {self._tracker.rivals(row) for row in going if not empty[row]}
        for row, ended in zip(step.rows, step.ended, strict=True):
            if empty[row] and ended:
                scores[row, self._tracker.vocabulary.stop_ids[0]] = 0
            elif empty[row] and self._tracker.rivals(row) not in alive:
                raise DeadEndError(
                    f"row {row}: every token that the grammar allows was already forbidden; "
                    "drop options such as min_new_tokens, no_repeat_ngram_size and suppress_tokens"
                )
