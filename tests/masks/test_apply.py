import tracemalloc

import numpy as np
import pytest
import torch

import maskwright as mw
from maskwright import _apply
from maskwright.masks.apply import MINUS_INFINITY
from tests.masks.cases import expected_logits, random_cases, random_mask


def test_a_new_mask_allows_everything_in_xgrammars_layout():
    mask = mw.allocate_mask(3, 65)
    assert mask.dtype == np.int32 and mask.tolist() == [[-1] * 3] * 3
    mask[1] = [1 << 5, -(1 << 31), 1]
    assert np.flatnonzero(mw.apply_mask(np.zeros((3, 65)), mask)[1] == 0).tolist() == [5, 63, 64]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_numpy(dtype):
    for case in random_cases(120):
        store = case.store.astype(dtype)
        logits = store[case.view]
        assert mw.apply_mask(logits, case.mask, **case.options) is logits
        np.testing.assert_array_equal(store, case.expected_store())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64], ids=str)
def test_torch(dtype):
    for number, case in enumerate(random_cases(120, seed=1)):
        store = torch.tensor(case.store, dtype=dtype)
        mw.apply_mask(store[case.view], torch.from_numpy(case.mask) if number % 2 else case.mask, **case.options)
        np.testing.assert_array_equal(store.double().numpy(), case.expected_store())


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("kernel", range(len(_apply.KERNELS)), ids=_apply.KERNELS)
def test_every_kernel_of_this_processor(kernel, dtype):
    random = np.random.default_rng(2)
    for offset in (0, 7):
        logits, mask = random.integers(-9, 9, (20, 1500)).astype(dtype), random_mask(random, 20, 1490)
        expected = expected_logits(logits, mask, offset)
        _apply.apply(logits, mask, offset, MINUS_INFINITY[dtype], None, None, kernel)
        np.testing.assert_array_equal(logits, expected)


def test_allowed_logits_keep_their_bits_and_forbidden_nans_go():
    logits = np.array([np.nan, np.inf, -0.0, np.nan] * 16, dtype=np.float32)
    expected = np.where(np.arange(64) % 4 == 3, -np.inf, logits)
    assert mw.apply_mask(logits, np.full(2, 0x7777_7777, dtype=np.int32)).tobytes() == expected.tobytes()


def test_reversed_transposed_and_record_views():
    mask = random_mask(np.random.default_rng(3), 6, 100)
    records = np.zeros((6, 100), dtype=[("id", "i4"), ("logit", "f4"), ("p", "f4")])
    for logits in (np.zeros((6, 100))[::-1, ::-1], np.zeros((100, 6)).T, records["logit"]):
        expected = expected_logits(logits, mask)
        np.testing.assert_array_equal(mw.apply_mask(logits, np.asfortranarray(mask)), expected)
    assert not records["id"].any() and not records["p"].any()


def test_tensors_from_inference_mode_and_with_gradients():
    with torch.inference_mode():
        inferred = torch.zeros(4)
    for logits in (inferred, torch.zeros(4, requires_grad=True) * 1):
        assert mw.apply_mask(logits, np.array([0b0101], dtype=np.int32)).tolist() == [0, -np.inf, 0, -np.inf]


def test_a_dtensor_is_refused_and_its_local_part_is_masked():
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.tensor import DTensor, Shard

    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    try:
        logits = DTensor.from_local(torch.zeros(1, 2), init_device_mesh("cpu", (1,)), [Shard(1)])
        with pytest.raises(TypeError, match="to_local"):
            mw.apply_mask(logits, mw.allocate_mask(1, 2))
        mw.apply_mask(logits.to_local(), np.ones(1, dtype=np.int32))
        assert logits.to_local().tolist() == [[0, -np.inf]]
    finally:
        torch.distributed.destroy_process_group()


def test_no_temporary_of_the_logits_size():
    logits, mask = np.zeros((16, 128_000), dtype=np.float32), random_mask(np.random.default_rng(4), 16, 128_000)
    mw.apply_mask(logits.copy(), mask)  # The first call of a process may import.
    tracemalloc.start()
    mw.apply_mask(logits, mask)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 and np.isneginf(logits).any()


@pytest.mark.parametrize(
    ("logits", "mask", "options", "error", "message"),
    [
        (np.zeros((2, 3, 4)), None, {}, ValueError, "one or two dimensions"),
        (np.zeros((2, 8), dtype=np.int32), None, {}, TypeError, "not int32"),
        (np.zeros((2, 8), dtype=">f4"), None, {}, TypeError, "logits must be"),
        ([0.0], None, {}, TypeError, "must be an array"),
        (np.zeros((3, 8)), None, {}, ValueError, "3 rows and the mask only 2"),
        (np.broadcast_to(0.0, (2, 8)), None, {}, ValueError, "read-only"),
        (torch.zeros(8).expand(2, 8), None, {}, ValueError, "expanded"),
        (torch.zeros(2, 8, device="meta"), None, {}, ValueError, "on meta"),
        (np.zeros((2, 8)), np.ones((2, 8), dtype=bool), {}, TypeError, "int32 words"),
        (np.zeros((2, 8)), np.ones((2, 1), dtype=np.float32), {}, TypeError, "int32 words"),
        (np.zeros((2, 8)), None, {"offset": -1}, ValueError, "negative"),
        (np.zeros((2, 8)), None, {"rows": [2]}, IndexError, "row 2 .* of the logits"),
        (np.zeros((2, 8)), None, {"rows": [-1]}, IndexError, "row -1"),
        (np.zeros((3, 8)), None, {"rows": [2]}, IndexError, "row 2 .* of the mask"),
        (np.zeros((2, 8)), None, {"rows": np.array([True, False])}, TypeError, "booleans"),
        (np.zeros((2, 8)), None, {"rows": [0], "mask_rows": [0, 1]}, ValueError, "paired"),
    ],
)
def test_bad_arguments(logits, mask, options, error, message):
    with pytest.raises(error, match=message):
        mw.apply_mask(logits, mw.allocate_mask(2, 8) if mask is None else mask, **options)


@pytest.mark.parametrize(("rows", "mask_rows"), [([2], [0]), ([0], [1]), ([0], None), ([0], []), (None, None)])
def test_the_native_module_checks_rows_itself(rows, mask_rows):
    with pytest.raises(IndexError):
        _apply.apply(np.zeros((2, 8)), mw.allocate_mask(1, 8), 0, 0, rows, mask_rows)
