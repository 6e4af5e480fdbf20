"""Random arguments for `apply_mask`, and a plain statement of what it must do with them."""

from dataclasses import dataclass

import numpy as np

from maskwright.masks.apply import MINUS_INFINITY


def random_mask(random, rows, size):
    """Rows that are nearly full, nearly empty or mixed, since the kernels treat such words differently."""
    density = random.choice([0.0, 0.01, 0.5, 0.97, 1.0], (rows, 1))
    bits = np.zeros((rows, -(-size // 32) * 32), dtype=bool)
    bits[:, :size] = random.random((rows, size)) < density
    return np.packbits(bits, axis=1, bitorder="little").view(np.int32)


def expected_logits(logits, mask, offset=0, rows=None, mask_rows=None):
    result = np.array(logits, dtype=np.float64)
    rows = range(len(result)) if rows is None else rows
    for row, source in zip(rows, rows if mask_rows is None else mask_rows, strict=True):
        words = mask[source].tolist()
        for column in range(result.shape[1]):
            word, bit = divmod(offset + column, 32)
            if word >= len(words) or not words[word] >> bit & 1:
                result[row, column] = -np.inf
    return result


@dataclass
class Case:
    """The logits are `store[view]`, so that a write outside them shows. Their values are exact in every float type."""

    store: np.ndarray
    view: tuple
    mask: np.ndarray
    options: dict

    def expected_store(self):
        result = self.store.astype(np.float64)
        result[self.view] = expected_logits(self.store[self.view], self.mask, **self.options)
        return result


def random_cases(count, seed=0, widest=1400):
    random = np.random.default_rng(seed)
    for _ in range(count):
        height, width = int(random.integers(1, 5)), int(random.choice([1, 31, 32, 64, *random.integers(1, widest, 6)]))
        step, lead = int(random.choice([1, 1, 1, 3])), int(random.integers(0, 3))
        store = random.integers(-100, 100, (2 * height + 1, lead + width * step + 40)).astype(np.float32)
        view = slice(1, None, 2), slice(lead, lead + width * step, step)
        options = {"offset": int(random.choice([0, 0, 32, *random.integers(1, 200, 2)]))}
        size = max(1, options["offset"] + width + int(random.choice([0, 0, 70, -40, -width - 5])))
        if random.random() < 0.5:
            options["rows"] = random.integers(0, height, random.integers(0, 4)).tolist()
            if random.random() < 0.5:
                options["mask_rows"] = random.integers(0, height + 1, len(options["rows"])).tolist()
        yield Case(store, view, random_mask(random, height + 1, size), options)


def check_device_path(case, dtype):
    """Sends CPU tensors down the path for GPUs, whose kernel the caller has replaced with one that can run on them."""
    import torch

    from maskwright.masks.devices import apply_on_device

    store, rows = torch.tensor(case.store, dtype=getattr(torch, dtype)), case.options.get("rows")
    mask_rows = case.options.get("mask_rows", rows)
    apply_on_device(store[case.view], case.mask, case.options["offset"], MINUS_INFINITY[dtype], rows, mask_rows)
    np.testing.assert_array_equal(store.double().numpy(), case.expected_store())
