"""What keeps resident memory level. Each test has a process of its own, whose settings it changes."""

import platform
import subprocess
import sys

import pytest

HOLES = """
import psutil
from maskwright.server import memory

blocks = [b"x" * 50_000 + bytes([number % 256]) for number in range(2000)]
del blocks[:-1]
before = psutil.Process().memory_info().rss
memory.trim()
print(before - psutil.Process().memory_info().rss)
"""
CYCLES = """
import gc
from maskwright.server import memory

loaded = [[] for _ in range(1_000_000)]
memory.freeze_loaded()
before = gc.get_stats()[-1]["collections"]
survivors = [[] for _ in range(200_000)]
print(gc.get_stats()[-1]["collections"] - before)
"""


def printed(program):
    return int(subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators keep no such holes")
def test_holes_are_given_back():
    assert printed(HOLES) > 50_000_000


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="its collector has other thresholds")
def test_what_is_loaded_does_not_put_off_a_full_collection():
    assert printed(CYCLES) > 0
