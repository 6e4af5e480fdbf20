"""Stacks transformers' caches into one batch, and takes rows out of it.

A stacked cache is laid out as if its rows had been padded on the left and run together from the start, which is how
transformers itself batches. Keys and values therefore align at their ends. Recurrent states have no length, and
compressed states are indexed by a row's own count of tokens, so they align at their starts.
"""

from __future__ import annotations

import copy
from typing import Any

import torch
from torch.nn.functional import pad
from transformers import cache_utils

# Exact types: a subclass may hold state that this module knows nothing about.
_KNOWN_LAYERS = {
    cache_utils.DummyLayer,
    cache_utils.DynamicLayer,
    cache_utils.DynamicSlidingWindowLayer,
    cache_utils.DynamicSlidingWindowCompressedLayer,
    cache_utils.LinearAttentionLayer,
    cache_utils.LinearAttentionAndFullAttentionLayer,
    cache_utils.LinearAttentionAndSlidingWindowAttentionLayer,
}
_STATES = ("conv_states", "recurrent_states", "compression_tails")


def is_known(cache: Any) -> bool:
    return type(cache) is cache_utils.DynamicCache and all(type(layer) in _KNOWN_LAYERS for layer in cache.layers)


def stack(cache: Any, other: Any) -> None:
    """Appends the rows of `other` to those of `cache`, with room for only one layer more. Each layer changes wholly
    or not at all, so after a failure `select` gives the first rows back."""
    for index, added in enumerate(other.layers):
        cache.layers[index] = _stacked(cache.layers[index], added)


def select(cache: Any, rows: torch.Tensor | slice, length: int) -> None:
    """Keeps only `rows`, of which the longest has `length` tokens, and drops the padding that they all share.
    A slice allocates nothing."""
    for layer in cache.layers:
        if getattr(layer, "keys", None) is not None:
            layer.keys, layer.values = layer.keys[rows, ..., -length:, :], layer.values[rows, ..., -length:, :]
        # A layer that reads another's keys never counts any of its own.
        if hasattr(layer, "cumulative_length"):
            layer.cumulative_length = min(layer.cumulative_length, length)
        if hasattr(layer, "cumulative_length_linear"):
            layer.cumulative_length_linear = layer.cumulative_length_linear.clamp(max=length)
        for attribute in (*_STATES, "compressed_states"):
            states = getattr(layer, attribute, {})
            states.update({name: state[rows] for name, state in states.items() if state is not None})


def _twin(layer: Any) -> Any:
    """A layer with the same tensors, which may be replaced in it without a change to the first."""
    twin = copy.copy(layer)
    vars(twin).update({name: copy.copy(value) for name, value in vars(layer).items() if isinstance(value, dict)})
    return twin


def _stacked(layer: Any, added: Any) -> Any:
    layer = _twin(layer)
    if getattr(layer, "keys", None) is not None:
        layer.keys = _padded_together(layer.keys, added.keys, left=True)
        layer.values = _padded_together(layer.values, added.values, left=True)
    if hasattr(layer, "cumulative_length"):
        layer.cumulative_length = max(layer.cumulative_length, added.cumulative_length)
    if hasattr(layer, "cumulative_length_linear"):
        layer.cumulative_length_linear = layer.cumulative_length_linear.maximum(added.cumulative_length_linear)
    for attribute in _STATES:
        states = getattr(layer, attribute, {})
        for name, state in states.items():
            if state is not None:
                states[name] = torch.cat([state, getattr(added, attribute)[name]])
    for name, state in getattr(layer, "compressed_states", {}).items():
        layer.compressed_states[name] = _padded_together(state, added.compressed_states[name], left=False)
    return layer


def _padded_together(first: torch.Tensor, second: torch.Tensor, *, left: bool) -> torch.Tensor:
    """Joins two batches whose last dimension but one is their length."""
    length = max(first.shape[-2], second.shape[-2])
    gaps = [(batch, length - batch.shape[-2]) for batch in (first, second)]
    return torch.cat([pad(batch, (0, 0, gap, 0) if left else (0, 0, 0, gap)) if gap else batch for batch, gap in gaps])
