"""The entry points, and the checks that come before a host is changed. The hosts themselves are in tests/hosts."""

import os
import subprocess
import sys

import pytest

import maskwright_plugins
from maskwright.integrations.hosting.seams import HostError, Seam, check_seams


def test_a_host_that_leaves_it_off_imports_none_of_the_package():
    program = "import sys, maskwright_plugins as it; it.vllm(); print({'maskwright', 'numpy'} & sys.modules.keys())"
    environment = os.environ | {"MASKWRIGHT_VLLM": "0"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == "set()\n"


def test_a_switch_that_is_neither_on_nor_off_stops_the_host(monkeypatch):
    monkeypatch.setenv("MASKWRIGHT_VLLM", "maybe")
    with pytest.raises(ValueError, match="MASKWRIGHT_VLLM"):
        maskwright_plugins.vllm()


def test_a_vllm_without_the_seams_is_refused_with_the_versions_that_work(monkeypatch):
    monkeypatch.setenv("MASKWRIGHT_VLLM", "1")
    monkeypatch.setitem(sys.modules, "vllm", None)
    with pytest.raises(HostError, match=r"works with vllm 0\.35\.0.*_create_grammar is missing"):
        maskwright_plugins.vllm()


def outer(first, second):
    return os.getcwd()


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        (Seam("json:gone"), "is missing"),
        (Seam("json:__name__", "self"), "is no function"),
        (Seam("json:host_function", "first"), r"takes \(first second\)"),
        (Seam("json:host_function", uses="getcwd chdir"), "no longer uses chdir"),
    ],
)
def test_each_kind_of_change_is_noticed(monkeypatch, changed, words):
    monkeypatch.setattr("json.host_function", outer, raising=False)
    intact = [Seam("json:loads"), Seam("json:host_function", "first second", uses="getcwd")]
    check_seams("pytest", "0.1", intact)
    with pytest.raises(HostError, match=rf"pytest 0\.1.*\({pytest.__version__}\).*{words}"):
        check_seams("pytest", "0.1", [*intact, changed])
