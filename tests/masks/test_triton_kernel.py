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


def specialisation(module, monkeypatch, *arguments):
    """What Triton keys a launch's compiled kernel by: each argument's type, and what it assumes of the value."""
    from triton.backends.compiler import GPUTarget
    from triton.compiler import make_backend
    from triton.runtime.jit import create_function_from_signature

    kernel, keys = module.mask_logits, []
    bind = create_function_from_signature(kernel.signature, kernel.params, make_backend(GPUTarget("cuda", 90, 32)))
    monkeypatch.setattr(kernel, "run", lambda *given, grid, warmup, **named: keys.append(bind(*given, **named)[1]))
    module.launch(*arguments)
    return tuple(keys[0])


def test_one_compile_serves_every_shape(monkeypatch):
    module, words = load_kernel(monkeypatch, interpret=False), torch.zeros(40, 64, dtype=torch.int32)
    store, rows = torch.zeros(40, 2048), torch.arange(40)
    launches = [
        (store[:1, :1], words[:1, :1], 0, 0, rows[:1], rows[:1]),
        (store[:16], words[:16], 32, 0, rows[:16], rows[:16]),
        (store[1:4, 3:1000:2], words[1:4, 1:], 1, 0, rows[1:3], rows[1:3]),
        (store.T.contiguous().T, words, 2**33, 0, rows, rows),
    ]
    assert len({specialisation(module, monkeypatch, *arguments) for arguments in launches}) == 1


@pytest.mark.parametrize("capability", [90, 121])
@pytest.mark.parametrize(("dtype", "chosen"), [(torch.float32, False), (torch.float16, True), (torch.bfloat16, True)])
def test_compiled(monkeypatch, tmp_path, capability, dtype, chosen):
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "0")  # Triton warns if it is not set.
    module, rows = load_kernel(monkeypatch, interpret=False), torch.tensor([0]) if chosen else None
    logits, words = torch.zeros(1, 1, dtype=dtype), torch.zeros(1, 1, dtype=torch.int32)
    key = specialisation(module, monkeypatch, logits, words, 0, 0, rows, rows)
    arguments = dict(zip(module.mask_logits.arg_names, key, strict=True))
    signature = {name: kind for name, (kind, _) in arguments.items()}
    constants = {name: value for name, (kind, value) in arguments.items() if kind == "constexpr"}
    source = ASTSource(module.mask_logits, signature, constants)
    compiled = triton.compile(source, target=GPUTarget("cuda", capability, 32))
    assert f".target sm_{capability}" in compiled.asm["ptx"] and compiled.asm["cubin"].startswith(b"\x7fELF")
