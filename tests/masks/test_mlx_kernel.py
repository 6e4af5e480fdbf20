"""On Apple silicon these run on Metal; elsewhere, on MLX's CPU build."""

import numpy as np
import pytest

import maskwright as mw
from tests.masks.cases import random_cases

mx = pytest.importorskip("mlx.core", reason="MLX is not installed")


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_mlx(dtype):
    for number, case in enumerate(random_cases(40)):
        logits = mx.array(case.store).astype(getattr(mx, dtype))[case.view]
        result = mw.apply_mask(logits, mx.array(case.mask) if number % 2 else case.mask, **case.options)
        assert result.dtype == logits.dtype
        np.testing.assert_array_equal(np.array(result.astype(mx.float32)), case.expected_store()[case.view])
        np.testing.assert_array_equal(np.array(logits.astype(mx.float32)), case.store[case.view])


def test_the_lazy_result_does_not_see_the_mask_refilled():
    mask = np.array([0b10], dtype=np.int32)
    result = mw.apply_mask(mx.zeros(3), mask)
    mask[:] = -1
    assert result.tolist() == [-np.inf, 0, -np.inf]


def test_the_result_is_the_only_array_of_the_logits_size():
    logits, mask = mx.zeros((8, 128_000)), mw.allocate_mask(8, 128_100)
    mx.eval(logits)
    before = mx.get_active_memory()
    mx.reset_peak_memory()
    mx.eval(mw.apply_mask(logits, mask, 5))
    assert logits.nbytes <= mx.get_peak_memory() - before < 1.2 * logits.nbytes
