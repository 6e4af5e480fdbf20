"""Times `apply_mask` beside xgrammar's kernels, on the CPU and, if there is one, on a CUDA device.

    python -m benchmarks.apply [--columns 128256] [--seconds 0.3]

Both get the same tensors through their public functions. A dense mask forbids 3% of the tokens, about as inside a JSON
string; a sparse one allows 0.1%, as between strings. A ratio under 1 is in our favour.
"""

import argparse
import statistics
import time

import numpy as np
import torch
import xgrammar

import maskwright as mw
from maskwright import _apply

DENSITIES = {"dense": 0.97, "sparse": 0.001}


def random_mask(rows, columns, density):
    bits = np.zeros((rows, -(-columns // 32) * 32), dtype=bool)
    bits[:, :columns] = np.random.default_rng(0).random((rows, columns)) < density
    return torch.from_numpy(np.packbits(bits, axis=1, bitorder="little").view(np.int32))


def median_seconds(functions, logits, mask, seconds):
    """The functions take turns, so that a change in the machine's load touches them alike."""
    calls = 100 if logits.is_cuda else 1  # A launch returns before its kernel has run.
    wait = torch.cuda.synchronize if logits.is_cuda else lambda: None
    samples, end = [[] for _ in functions], time.perf_counter() + seconds
    while len(samples[0]) < 5 or time.perf_counter() < end:
        for function, times in zip(functions, samples, strict=True):
            wait()
            start = time.perf_counter()
            for _ in range(calls):
                function(logits, mask)
            wait()
            times.append((time.perf_counter() - start) / calls)
    return [statistics.median(times) for times in samples]


def compare(device, dtype, rows, columns, density, seconds):
    logits, mask = torch.randn(rows, columns).to(device, dtype), random_mask(rows, columns, density).to(device)
    theirs = logits.clone()
    xgrammar.apply_token_bitmask_inplace(theirs, mask)
    if not torch.equal(mw.apply_mask(logits, mask), theirs):
        raise SystemExit(f"the two results differ on {device} for {dtype}")
    return median_seconds([mw.apply_mask, xgrammar.apply_token_bitmask_inplace], logits, mask, seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--columns", type=int, default=128256)
    parser.add_argument("--seconds", type=float, default=0.3, help="for each line")
    arguments = parser.parse_args()
    devices = {"cpu": f"cpu ({_apply.KERNELS[0]})"}
    if torch.cuda.is_available():
        devices["cuda"] = torch.cuda.get_device_name()
    print("| device | type | rows | mask | maskwright µs | xgrammar µs | ratio |")
    print("| --- | --- | --: | --- | --: | --: | --: |")
    for device, label in devices.items():
        for dtype in ("float32", "bfloat16"):
            for rows in (1, 64):
                for kind, density in DENSITIES.items():
                    shape = rows, arguments.columns
                    ours, theirs = compare(device, getattr(torch, dtype), *shape, density, arguments.seconds)
                    figures = f"{ours * 1e6:.1f} | {theirs * 1e6:.1f} | {ours / theirs:.2f}"
                    print(f"| {label} | {dtype} | {rows} | {kind} | {figures} |")


if __name__ == "__main__":
    main()
