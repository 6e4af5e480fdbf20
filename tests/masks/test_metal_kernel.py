"""The MPS kernel without a Mac. Metal is a dialect of C++, so a C++ compiler can run the shader's arithmetic, with the
arguments that `launch` passes. Neither Metal's compiler nor torch's binding of the arguments is tested here."""

import ctypes
import shutil
import subprocess
from types import SimpleNamespace

import pytest
import torch

from maskwright.masks import devices, metal_kernel
from tests.masks.cases import check_device_path, random_cases

PROGRAM = """
#define kernel static
#define device
#define constant const
using ushort = unsigned short;
using uint = unsigned;
struct uint2 { uint x, y; };
SOURCE
extern "C" void run(ELEMENT* logits, int* words, long* rows, long* mask_rows, long* n, uint width, uint height) {
  for (uint y = 0; y < height; ++y)
    for (uint x = 0; x < width; ++x)
      mask_logits(logits, words, rows, mask_rows, n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7], n[8], {x, y});
}
"""


@pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_the_shader_as_cpp(monkeypatch, tmp_path, dtype):
    element = metal_kernel.ELEMENTS[getattr(torch, dtype).itemsize]
    program = PROGRAM.replace("SOURCE", metal_kernel.SOURCE).replace("ELEMENT", element)
    command = ["c++", "-std=c++14", "-Wno-attributes", "-shared", "-fPIC", "-xc++", "-", "-o", tmp_path / "shader.so"]
    subprocess.run(command, input=program, text=True, check=True)
    run = ctypes.CDLL(str(tmp_path / "shader.so")).run

    def mask_logits(*arguments, threads):
        buffers = [ctypes.c_void_p(tensor.data_ptr()) for tensor in arguments[:4]]
        run(*buffers, (ctypes.c_long * 9)(*arguments[4:]), *threads)

    monkeypatch.setattr(metal_kernel, "_library", {element: SimpleNamespace(mask_logits=mask_logits)}.get)
    monkeypatch.setattr(devices, "_kernel", lambda device_type: metal_kernel.launch)
    for case in random_cases(40):
        check_device_path(case, dtype)
