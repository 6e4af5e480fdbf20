"""The CUDA kernel without a GPU: run by Triton's interpreter, and compiled for two architectures."""

import importlib.util

import pytest
import torch

from maskwright.masks import devices
from tests.masks.cases import check_device_path, random_cases

triton = pytest.importorskip("triton", reason="Triton is not installed")


def load_kernel(monkeypatch, interpret):
    """A fresh copy of the module, as Triton decides on interpreting when a kernel is defined."""
    monkeypatch.setenv("TRITON_INTERPRET", str(int(interpret)))
    spec = importlib.util.find_spec("maskwright.masks.triton_kernel")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def interpreted(monkeypatch):
    module = load_kernel(monkeypatch, interpret=True)
    monkeypatch.setattr(devices, "_kernel", lambda device_type: module.launch)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_interpreted(interpreted, dtype):
    for case in random_cases(25, widest=5000):
        check_device_path(case, dtype)


def test_unchecked_rows_stay_inside_the_tensors(interpreted):
    store, words = torch.zeros(5, 2), torch.full((3, 1), 0b01, dtype=torch.int32)
    rows, mask_rows = torch.tensor([-1, 3, 0, 1, 2]), torch.tensor([0, 0, 0, 1, -1])
    devices.apply_on_device(store[1:4], words[1:2], 0, 0, rows, mask_rows)
    assert store.isneginf().int().tolist() == [[0, 0], [0, 1], [1, 1], [1, 1], [0, 0]]


@pytest.mark.parametrize("capability", [90, 121])
@pytest.mark.parametrize(("element", "chosen"), [("fp32", False), ("fp16", True), ("bf16", True)])
def test_compiled(monkeypatch, tmp_path, capability, element, chosen):
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "0")  # Triton warns if it is not set.
    module = load_kernel(monkeypatch, interpret=False)
    constants = {"CHOSEN": chosen, "BLOCK": module.BLOCK} | ({} if chosen else {"rows": None, "mask_rows": None})
    if not chosen:  # A launch turns every argument that equals 1 into a constant.
        constants |= dict.fromkeys(["height", "column_stride", "mask_height", "mask_width", "word_stride"], 1)
    signature = dict.fromkeys(module.mask_logits.arg_names, "i32")
    signature |= {"logits": f"*{element}", "words": "*i32", "rows": "*i64", "mask_rows": "*i64"}
    signature |= dict.fromkeys(constants, "constexpr")
    source = ASTSource(module.mask_logits, signature, constants)
    compiled = triton.compile(source, target=GPUTarget("cuda", capability, 32))
    assert f".target sm_{capability}" in compiled.asm["ptx"] and compiled.asm["cubin"].startswith(b"\x7fELF")
