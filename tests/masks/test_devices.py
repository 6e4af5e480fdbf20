"""`apply_mask` and `MaskBuffer` on real devices. All but the CPU's tests skip where the device is absent."""

import numpy as np
import pytest
import torch

import maskwright as mw
from maskwright.masks.buffer import MaskBuffer
from tests.masks.cases import random_cases

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
needs_mps = pytest.mark.skipif(not torch.backends.mps.is_available(), reason="there is no MPS device")
GPUS = [pytest.param("cuda", marks=needs_cuda), pytest.param("mps", marks=needs_mps)]


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
def test_kernel(device, dtype):
    for number, case in enumerate(random_cases(60, widest=5000)):
        store = torch.tensor(case.store, dtype=dtype, device=device)
        mw.apply_mask(
            store[case.view], torch.tensor(case.mask, device=device) if number % 2 else case.mask, **case.options
        )
        np.testing.assert_array_equal(store.cpu().double().numpy(), case.expected_store())


@pytest.mark.parametrize("device", ["cpu", *GPUS])
def test_a_buffer_carries_each_steps_masks(device):
    vocabulary = mw.Vocabulary([b"a", b"b", b""], stop_ids=[2])
    matcher, buffer, steps = mw.Matcher(mw.regex("ab"), vocabulary), MaskBuffer(4, 3, device), []
    for token in range(3):
        buffer.fill([None, matcher])
        words = buffer.upload(2)
        assert words.data_ptr() == buffer.on_device.data_ptr()
        steps.append(mw.apply_mask(torch.zeros(2, 3, device=device), words))
        matcher.accept(token)
    assert [logits.isfinite().int().tolist() for logits in steps] == [[[1, 1, 1], row] for row in np.eye(3).tolist()]


@needs_cuda
def test_cuda_never_waits_for_the_device():
    logits, mask = torch.zeros(2, 64, device="cuda"), np.ones((2, 2), dtype=np.int32)
    torch.cuda.set_sync_debug_mode("error")
    try:
        mw.apply_mask(logits, mask, rows=[1])
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert logits.isfinite().sum(1).tolist() == [64, 2]


@needs_cuda
def test_cuda_graph():
    logits, buffer = torch.zeros(2, 64, device="cuda"), MaskBuffer(2, 64, "cuda")
    rows, graph = torch.tensor([0, 1], device="cuda"), torch.cuda.CUDAGraph()
    mw.apply_mask(logits, buffer.on_device, rows=rows)  # compiles the kernel
    with torch.cuda.graph(graph):
        mw.apply_mask(logits, buffer.on_device, rows=rows)
    buffer.host()[:] = 0b11
    buffer.upload()
    rows[0] = -1
    graph.replay()
    assert logits.isfinite().sum(1).tolist() == [64, 4]
