"""Runs a model for rows that come and go.

A prompt is read alone, a chunk at a time. Its cache is then stacked onto the batch, and from there its row advances
with the others. The chunks do not depend on the load, so a row's arithmetic is the same alone and in company, up to the
order in which the kernels add.
"""

from __future__ import annotations

import inspect
import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers.generation.utils import _slice_mm_encoder_output

from maskwright.server.decoding import caches

logger = logging.getLogger(__name__)

MOST_PADDING = 8192
"""Rows that differ by more tokens than this run apart: a short row would cost the memory and time of the long one."""


@dataclass(frozen=True)
class Prompt:
    ids: list[int]
    images: dict[str, torch.Tensor] = field(default_factory=dict)
    """What the model's processor made of the images."""
    token_types: dict[str, torch.Tensor] = field(default_factory=dict)
    """Inputs with one entry for each id."""
    images_end: int = 0
    """The position after the last image's tokens."""


@dataclass
class Batch:
    """Rows that share a cache. Row `i` is known as `keys[i]`, and has read `lengths[i]` tokens."""

    keys: list[int]
    lengths: list[int]
    positions: torch.Tensor
    """Each row's last position: `[rows, 1]`, or `[axes, rows, 1]` where images have positions on several axes."""
    cache: Any


class Runner:
    def __init__(self, model: Any, chunk: int | None = None) -> None:
        self.model, self.device = model, model.device
        self.chunk = chunk or (128 if self.device.type == "cpu" else 2048)
        self.batches: list[Batch] = []

        accepted = inspect.signature(model.forward).parameters
        self._takes_positions = "position_ids" in accepted
        self._takes_encoded_images = "mm_encoder_outputs" in accepted
        generators = [module for module in model.modules() if hasattr(module, "generate")]
        keeps_logits = any("logits_to_keep" in inspect.signature(module.forward).parameters for module in generators)
        self._options = {"use_cache": True} | ({"logits_to_keep": 1} if keeps_logits else {})
        # LongRoPE picks its frequencies by the greatest position of a call, so rows and chunks would affect each other.
        rope = getattr(model.config.get_text_config(decoder=True), "rope_parameters", None) or {}
        self._is_separable = rope.get("rope_type") != "longrope"
        # Mamba 1's scan, known by this parameter, starts from nothing whenever it is given more than one token.
        is_mamba_1 = any("dt_proj" in name for name, _ in model.named_parameters())
        self._reads_in_chunks = self._is_separable and not is_mamba_1

        with torch.inference_mode():
            trial = model(input_ids=torch.zeros((1, 2), dtype=torch.long, device=self.device), **self._options)
        self.width: int = trial.logits.shape[-1]
        self._has_cache = trial.get("cache") is not None
        if not self._has_cache:
            logger.warning("This model returns no cache, so every step reads each row from its start")
            self._reads_in_chunks = False

    def read(self, key: int, prompt: Prompt) -> Iterator[torch.Tensor | None]:
        """Reads a prompt, yielding None after each chunk but the last. Then the row joins a batch, and the logits for
        its first token are yielded."""
        ids = torch.tensor([prompt.ids], device=self.device)
        images = {name: self._placed(value) for name, value in (prompt.images | prompt.token_types).items()}
        positions = self.model._prepare_position_ids_for_generation(
            ids, images | {"attention_mask": torch.ones_like(ids)}
        )
        length = len(prompt.ids)

        if prompt.images and self._takes_encoded_images and not prompt.token_types:
            images_in, least = self._encode(ids, images), 0
        else:
            # Token types may let an image attend to its own later tokens, so the first chunk holds every image.
            def images_in(start: int, end: int) -> dict[str, Any]:
                return {} if start else images | {name: images[name][:, :end] for name in prompt.token_types}

            least = prompt.images_end

        start, cache = 0, None
        while True:
            end = min(max(start + self.chunk, least), length) if self._reads_in_chunks else length
            logits, cache = self._forward(ids[:, start:end], positions[..., start:end], cache, images_in(start, end))
            if end == length:
                break
            start = end
            yield None
        self._join(Batch([key], [length], positions[..., -1:], cache))
        yield logits

    def advance(self, batch: Batch, tokens: Mapping[int, int]) -> torch.Tensor:
        """Feeds each row of one of `batches` its token, and returns the logits for the next, in the order of `keys`."""
        ids = torch.tensor([[tokens[key]] for key in batch.keys], device=self.device)
        batch.positions = batch.positions + 1
        batch.lengths = [length + 1 for length in batch.lengths]
        inputs, longest = {}, max(batch.lengths)
        if min(batch.lengths) < longest and not all(batch.cache.is_linear):
            padding = torch.tensor([[longest - length] for length in batch.lengths], device=self.device)
            inputs["attention_mask"] = (torch.arange(longest, device=self.device) >= padding).long()
        logits, batch.cache = self._forward(ids, batch.positions, batch.cache, inputs)
        return logits

    def drop(self, keys: Collection[int]) -> None:
        """Frees the rows of these keys. Unknown keys are passed over."""
        self.batches = [batch for batch in self.batches if any(key not in keys for key in batch.keys)]
        for batch in self.batches:
            rows = [row for row, key in enumerate(batch.keys) if key not in keys]
            if len(rows) < len(batch.keys):
                batch.keys, batch.lengths = [batch.keys[row] for row in rows], [batch.lengths[row] for row in rows]
                batch.positions = batch.positions[..., rows, :]
                caches.keep(batch.cache, torch.tensor(rows, device=self.device), max(batch.lengths))

    def _join(self, new: Batch) -> None:
        # Without position ids, a model that has positions reads them off the length of the cache, padding included.
        if self._is_separable and caches.can_stack(new.cache) and (self._takes_positions or all(new.cache.is_linear)):
            for batch in self.batches:
                lengths = batch.lengths + new.lengths
                if max(lengths) - min(lengths) <= MOST_PADDING:
                    caches.stack(batch.cache, new.cache)
                    batch.keys, batch.lengths = batch.keys + new.keys, lengths
                    batch.positions = torch.cat([batch.positions, new.positions], dim=-2)
                    return
        self.batches.append(new)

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
        self, ids: torch.Tensor, positions: torch.Tensor, cache: Any, inputs: dict[str, Any]
    ) -> tuple[torch.Tensor, Any]:
        if not self._has_cache:  # The tokens so far stand in for one.
            ids = ids if cache is None else torch.cat([cache, ids], dim=-1)
            return self.model(input_ids=ids, use_cache=False, **inputs).logits[:, -1].float(), ids
        if self._takes_positions:
            inputs = inputs | {"position_ids": positions}
        output = self.model(input_ids=ids, cache=cache, **self._options, **inputs)
        return output.logits[:, -1].float(), output.cache
