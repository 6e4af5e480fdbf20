"""Calls the model, and knows what it can be asked to do.

A prompt is read alone, a chunk at a time. From there its row advances in a batch with the others. A row's
arithmetic is the same alone and in company, and however it is cut, up to the order in which the kernels add.
"""

from __future__ import annotations

import inspect
import logging
import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from transformers.generation.utils import _slice_mm_encoder_output

from maskwright.decoding import layers
from maskwright.decoding.sequence import Sequence

logger = logging.getLogger(__name__)

_MOST_SCORED = 256
"""The longest chunk of a prompt whose log probabilities are wanted: each of its tokens then has a row of logits."""
_MOST_RECORDED = 32
"""The most tokens in a pass with drafts, if each leaves a copy of the recurrent states until the crop."""


@dataclass(eq=False)
class Batch:
    """Sequences that share a cache, a row for each."""

    sequences: list[Sequence]
    cache: Any = None

    @property
    def lengths(self) -> list[int]:
        return [sequence.length for sequence in self.sequences]


class Runner:
    def __init__(self, model: Any) -> None:
        self.model, self.device = model, model.device
        self.chunk = 128 if self.device.type == "cpu" else 2048

        accepted = inspect.signature(model.forward).parameters
        self._takes_positions = "position_ids" in accepted
        self._takes_encoded_images = "mm_encoder_outputs" in accepted
        generators = [module for module in model.modules() if hasattr(module, "generate")]
        self._keeps_logits = any("logits_to_keep" in inspect.signature(each.forward).parameters for each in generators)
        # LongRoPE picks its frequencies by the greatest position of a call, so rows and chunks would affect each other.
        config = model.config.get_text_config(decoder=True)
        rope = getattr(config, "rope_parameters", None) or {}
        is_separable = rope.get("rope_type") != "longrope"
        # Mamba 1's scan, known by this parameter, starts from nothing whenever it is given more than one token.
        is_mamba_1 = any("dt_proj" in name for name, _ in model.named_parameters())

        with torch.inference_mode():
            trial = model(input_ids=torch.zeros((1, 2), dtype=torch.long, device=self.device), use_cache=True)
        self.width: int = trial.logits.shape[-1]
        cache = trial.get("cache")
        self._has_cache = cache is not None
        if not self._has_cache:
            logger.warning("This model returns no cache, so every step reads each row from its start")
        self._reads_in_chunks = self._has_cache and is_separable and not is_mamba_1
        self._is_plain = is_separable and layers.is_known(cache)
        # Without position ids, a model that has positions reads them off the length of the cache, padding included.
        self.can_stack = self._is_plain and (self._takes_positions or all(cache.is_linear))
        # From `floor_scale` tokens on, Llama 4 scales its queries by that length too, though it takes position ids.
        is_scaled = getattr(config, "attn_temperature_tuning", False)
        self.most_stacked: int = config.floor_scale - 1 if is_scaled else sys.maxsize
        """The most tokens in a row that shares its cache."""
        self.sample_cache = cache if self._is_plain and self._reads_in_chunks else None
        """A cache as the model makes them, if a prompt can be read on from a stored one."""
        self._positions: int = max(getattr(config, "max_position_embeddings", None) or 0, 0) or sys.maxsize
        self._most_recorded = _MOST_RECORDED if self._is_plain and layers.is_recurrent(cache) else sys.maxsize

    def read(self, batch: Batch, marks: Collection[int]) -> Iterator[torch.Tensor]:
        """Reads what the cache lacks of the prompt of a batch's one sequence, which is all of its images or none.
        A chunk ends at each of `marks`. After each chunk, it yields the logits that follow the chunk's last token, or
        each of its tokens if the job asks for the prompt's log probabilities."""
        (sequence,) = batch.sequences
        prompt, is_scored = sequence.job.prompt, sequence.job.prompt_logprobs is not None
        ids = torch.tensor([prompt.ids], device=self.device)
        images = {name: self._placed(value) for name, value in (prompt.images | prompt.token_types).items()}
        positions = self.model._prepare_position_ids_for_generation(
            ids, images | {"attention_mask": torch.ones_like(ids)}
        )
        sequence.position = positions[..., -1:]

        if prompt.images and not sequence.length and self._takes_encoded_images and not prompt.token_types:
            images_in, least = self._encode(ids, images), 0
        else:
            # Token types may let an image attend to its own later tokens, so the first chunk holds every image.
            def images_in(start: int, end: int) -> dict[str, Any]:
                return {} if start else images | {name: images[name][:, :end] for name in prompt.token_types}

            least = prompt.images_end

        length, chunk = len(prompt.ids), min(self.chunk, _MOST_SCORED) if is_scored else self.chunk
        while (start := sequence.length) < length:
            end = min([max(start + chunk, least), length, *(mark for mark in marks if mark > start)])
            end = end if self._reads_in_chunks else length
            count = end - start if is_scored else 1
            yield self._forward(batch, ids[:, start:end], positions[..., start:end], count, images_in(start, end))[0]

    def widest(self, batch: Batch) -> int:
        """The most tokens that one pass may feed each row of the batch, padding included."""
        rows = len(batch.sequences)
        longest = self._positions if rows == 1 else min(self._positions, self.most_stacked)
        return min(longest - max(batch.lengths), self._most_recorded // rows)

    def advance(self, batch: Batch, drafts: list[list[int]], width: int) -> torch.Tensor:
        """Feeds each row its last token and its draft, and returns the logits after each: `[rows, width, columns]`.
        Short drafts are padded on the right, where no token of theirs attends."""
        sequences, lengths = batch.sequences, batch.lengths
        fed = [[sequence.tokens[-1], *draft] for sequence, draft in zip(sequences, drafts, strict=True)]
        ids = torch.tensor([row + row[-1:] * (width - len(row)) for row in fed], device=self.device)
        steps = torch.tensor([range(len(each.tokens), len(each.tokens) + width) for each in sequences])
        positions = torch.cat([sequence.position for sequence in sequences], dim=-2) + steps.to(self.device)
        inputs, longest = {}, max(lengths)
        if min(lengths) < longest and not all(batch.cache.is_linear):
            padding = torch.tensor([[longest - length] for length in lengths], device=self.device)
            inputs["attention_mask"] = (torch.arange(longest + width, device=self.device) >= padding).long()
        return self._forward(batch, ids, positions, width, inputs)

    @torch.inference_mode()
    def can_crop(self) -> bool:
        """Whether the model's cache can forget a draft. It tries."""
        if not self._is_plain:
            return False
        trial = Batch([])
        ids, positions = torch.zeros((1, 5), dtype=torch.long), torch.arange(5)[None]
        ids, positions = ids.to(self.device), positions.to(self.device)
        try:
            self._forward(trial, ids[:, :2], positions[:, :2], 1, {})
            layers.record(trial.cache, 3)
            self._forward(trial, ids[:, 2:], positions[:, 2:], 3, {})
            has_recorded = layers.has_recorded(trial.cache, 3)
            layers.crop(trial.cache, [2], 3)
        except Exception:  # Each model has errors of its own for a cache that records.
            logger.debug("The model's cache could not be cropped", exc_info=True)
            return False
        return has_recorded

    def _encode(self, ids: torch.Tensor, images: dict[str, Any]) -> Callable[[int, int], dict[str, Any]]:
        """Runs the vision encoder, and returns a function that gives the features for a span of the prompt."""
        encoded = self.model._prepare_multimodal_encoder_kwargs_for_generation(images)["mm_encoder_outputs"]["image"]
        is_image = ids[0] == self.model.config.image_token_id
        feature_rows = is_image.cumsum(0) - 1

        def images_in(start: int, end: int) -> dict[str, Any]:
            rows = feature_rows[start:end][is_image[start:end]]
            return {"mm_encoder_outputs": {"image": _slice_mm_encoder_output(encoded, rows)}} if len(rows) else {}

        return images_in

    def _placed(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        return value.to(self.device, self.model.dtype if value.is_floating_point() else None)

    def _forward(
        self, batch: Batch, ids: torch.Tensor, positions: torch.Tensor, count: int, inputs: dict[str, Any]
    ) -> torch.Tensor:
        """Adds `ids` to the batch's cache, and returns the logits that follow the last `count` of them."""
        if self._has_cache:
            inputs = inputs | ({"position_ids": positions} if self._takes_positions else {})
            inputs |= {"logits_to_keep": count} if self._keeps_logits else {}
            output = self.model(input_ids=ids, cache=batch.cache, use_cache=True, **inputs)
            batch.cache = output.cache
        else:  # The tokens so far stand in for a cache.
            batch.cache = ids if batch.cache is None else torch.cat([batch.cache, ids], dim=-1)
            output = self.model(input_ids=batch.cache, use_cache=False, **inputs)
        for sequence in batch.sequences:
            sequence.length += ids.shape[1]
        logits: torch.Tensor = output.logits[:, -count:].float()
        return logits
