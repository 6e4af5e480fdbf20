"""The kernel that stands in for Triton's, and the warm-up that decides between them."""

import sys

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

import maskwright.masks
from maskwright.masks import devices, torch_kernel
from tests.masks.cases import check_device_path, random_cases


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_it_masks_as_the_others_do(monkeypatch, dtype):
    monkeypatch.setattr(devices, "_kernel", lambda device_type: torch_kernel.launch)
    for case in random_cases(40, widest=500):
        check_device_path(case, dtype)


def test_unchecked_rows_stay_inside_the_tensors():
    store, words = torch.zeros(5, 2), torch.full((3, 1), 0b01, dtype=torch.int32)
    rows, mask_rows = torch.tensor([-1, 3, 0, 1, 2]), torch.tensor([0, 0, 0, 1, -1])
    torch_kernel.launch(store[1:4], words[1:2], 0, 0, rows, mask_rows)
    assert store.isneginf().int().tolist() == [[0, 0], [0, 1], [1, 1], [1, 1], [0, 0]]


@pytest.fixture
def launches(monkeypatch):
    """On a pretended GPU, whose Triton fails as it does without a C compiler."""
    seen = []

    class Broken:
        def launch(*arguments):
            seen.append("triton")
            raise RuntimeError("Failed to find C compiler")

    monkeypatch.setitem(sys.modules, "maskwright.masks.triton_kernel", Broken)
    monkeypatch.setattr(maskwright.masks, "triton_kernel", Broken, raising=False)
    monkeypatch.setattr(torch_kernel, "launch", lambda *arguments: seen.append(("torch", arguments[-1] is not None)))
    monkeypatch.setattr(devices, "_has_triton_failed", False)
    monkeypatch.setattr(devices, "_on_device", lambda values, device: torch.as_tensor(values))
    with FakeTensorMode():
        yield seen


def test_a_failed_compile_is_met_once_at_the_start(launches, caplog):
    devices.warm_up(torch.device("cuda", 0))
    assert launches == ["triton", ("torch", False), ("torch", True)]
    assert "Failed to find C compiler" in caplog.text
    assert devices._kernel("cuda") is torch_kernel.launch
