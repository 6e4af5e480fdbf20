"""Works on transformers' caches: stacks them, selects rows, crops each row, and takes one apart for storage.

A stacked cache is laid out as if its rows had been padded on the left and run together from the start, which is how
transformers itself batches. Keys and values therefore align at their ends. Recurrent states have no length, and
compressed states are indexed by a row's own count of tokens, so they align at their starts.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable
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
"""Those of a fixed size."""
_ALL_STATES = (*_STATES, "compressed_states")
_TAKEN = torch.empty(0)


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
        for attribute, name, state in _states(layer, _ALL_STATES):
            getattr(layer, attribute)[name] = state[rows]


def record(cache: Any, width: int) -> None:
    """Has the next pass, of `width` tokens, keep what `crop` needs. A `crop` must follow that pass."""
    cache.activate_past_recording(recurrent_states_to_keep=width)


def crop(cache: Any, counts: list[int], length: int) -> None:
    """Takes the last `counts[i]` tokens of a recorded pass off row `i`, and aligns the rows again. The longest then has
    `length` tokens. transformers crops all rows alike, so a row takes its states from a twin cropped by its count."""
    least = min(counts)
    groups = {count: [row for row, own in enumerate(counts) if own == count] for count in set(counts) - {least}}
    shifts = torch.tensor(counts)[:, None] - least
    for layer in cache.layers:
        has_keys, has_states = getattr(layer, "keys", None) is not None, bool(_states(layer))
        twins = {count: _twin(layer) for count in groups if has_states}
        if has_keys and groups:
            shifts = shifts.to(layer.keys.device)
            layer.keys, layer.values = _shifted(layer.keys, shifts), _shifted(layer.values, shifts)
        if has_keys or has_states:
            layer.crop(-least)
        for attribute, name, state in _states(layer):
            getattr(layer, attribute)[name] = state.clone(memory_format=torch.contiguous_format)
        for count, twin in twins.items():
            twin.crop(-count)
            for attribute, name, state in _states(twin):
                getattr(layer, attribute)[name][groups[count]] = state[groups[count]]
        if hasattr(layer, "record_past"):  # Passes without drafts are faster without it.
            layer.record_past = False
    if groups:
        select(cache, slice(None), length)


def has_recorded(cache: Any, width: int) -> bool:
    """Whether the pass after `record` left a recurrent state for each of its tokens. Not every model's does."""
    return all(
        len(layer.recurrent_states_history[name]) == width
        for layer in cache.layers
        for _, name, _ in _states(layer, ["recurrent_states"])
    )


def is_recurrent(cache: Any) -> bool:
    return any(_states(layer, ["recurrent_states"]) for layer in cache.layers)


def row_of(cache: Any, row: int, length: int) -> Any:
    """A view of one row, which has `length` tokens."""
    view = _cache_twin(cache)
    select(view, slice(row, row + 1), length)
    return view


def take_apart(cache: Any) -> tuple[list[torch.Tensor], Any, int]:
    """The keys and values of full attention, which any prefix can be cut from. Then a copy of the cache without them,
    and the bytes of its tensors, which are 0 if it holds for any length."""
    keys, rest = [], _cache_twin(cache)
    for layer in filter(_is_full, rest.layers):
        keys += [layer.keys, layer.values]
        layer.keys = layer.values = _TAKEN
    return keys, rest, _detach(rest)


def put_together(keys: list[torch.Tensor], rest: Any) -> Any:
    """A cache that may be written to without a change to `rest`."""
    cache, remaining = _cache_twin(rest), iter(keys)
    _detach(cache)
    for layer in filter(_is_full, cache.layers):
        layer.keys, layer.values = next(remaining), next(remaining)
    return cache


def _is_full(layer: Any) -> bool:
    return getattr(layer, "keys", None) is not None and not layer.is_sliding


def _detach(cache: Any) -> int:
    """Gives the cache's tensors memory of their own, and returns its size."""
    size = 0
    for layer in cache.layers:
        if getattr(layer, "keys", None) is not None:
            layer.keys, layer.values = layer.keys.clone(), layer.values.clone()
            size += layer.keys.nbytes + layer.values.nbytes
        for attribute, name, state in _states(layer, _ALL_STATES):
            getattr(layer, attribute)[name] = state.clone()
            size += state.nbytes
    return size


def _cache_twin(cache: Any) -> Any:
    twin = copy.copy(cache)
    twin.layers = [_twin(layer) for layer in cache.layers]
    return twin


def _states(layer: Any, attributes: Iterable[str] = _STATES) -> list[tuple[str, Any, torch.Tensor]]:
    """The tensors that a layer holds in dictionaries, each with the attribute and the name that it is under."""
    return [
        (attribute, name, state)
        for attribute in attributes
        for name, state in getattr(layer, attribute, {}).items()
        if state is not None
    ]


def _shifted(keys: torch.Tensor, shifts: torch.Tensor) -> torch.Tensor:
    """Moves each row to the right by its shift. What fills the gap on the left is padding, which nothing reads."""
    rows = torch.arange(len(keys), device=keys.device)[:, None]
    places = (torch.arange(keys.shape[-2], device=keys.device) - shifts).clamp_(min=0)
    return keys.transpose(1, -2)[rows, places].transpose(1, -2)


def _twin(layer: Any) -> Any:
    """A layer with the same tensors, which may be replaced in it without a change to the first."""
    twin = copy.copy(layer)
    vars(twin).update({name: copy.copy(value) for name, value in vars(layer).items() if isinstance(value, dict)})
    if hasattr(layer, "cumulative_length_linear"):  # It is counted in place.
        twin.cumulative_length_linear = layer.cumulative_length_linear.clone()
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
    for attribute, name, state in _states(layer):
        getattr(layer, attribute)[name] = torch.cat([state, getattr(added, attribute)[name]])
    for name, state in getattr(layer, "compressed_states", {}).items():
        layer.compressed_states[name] = _padded_together(state, added.compressed_states[name], left=False)
    return layer


def _padded_together(first: torch.Tensor, second: torch.Tensor, *, left: bool) -> torch.Tensor:
    """Joins two batches whose last dimension but one is their length."""
    length = max(first.shape[-2], second.shape[-2])
    gaps = [(batch, length - batch.shape[-2]) for batch in (first, second)]
    return torch.cat([pad(batch, (0, 0, gap, 0) if left else (0, 0, 0, gap)) if gap else batch for batch, gap in gaps])
