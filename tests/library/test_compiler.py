"""The library's children. They are found through /proc."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

import maskwright as mw
from maskwright.cli.library import PLACES, RECORD
from tests.library import binding
from tests.library.binding import Failed
from tests.library.programs import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


@pytest.fixture
def start(load, monkeypatch):
    monkeypatch.delenv("MASKWRIGHT_PYTHON", raising=False)
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(closing(binding.Compiler(load("library"), **options)))


def status_of(process):
    return dict(line.split(":\t") for line in Path(f"/proc/{process}/status").read_text().splitlines())


@pytest.fixture
def children():
    """Lists the processes that this one has started during the test, dead ones too until they are reaped."""

    def every():
        found = set()
        for stat in Path("/proc").glob("[0-9]*/stat"):
            try:
                if int(stat.read_text().rpartition(")")[2].split()[1]) == os.getpid():
                    found.add(int(stat.parent.name))
            except OSError:  # It has just ended.
                continue
        return found

    before = every()
    return lambda: sorted(every() - before)


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def stand_in(folder, code):
    """An interpreter that runs `code`, in which `say` sends a message."""
    path = folder / "python"
    path.write_text(
        f"#!{sys.executable} -S\nimport os, struct, sys, time\n"
        "def say(*fields):\n"
        "    sized = lambda data: struct.pack('<I', len(data)) + data\n"
        "    os.write(1, sized(b''.join(sized(field.encode()) for field in fields)))\n" + code
    )
    path.chmod(0o755)
    return bytes(path)


def test_grammars_and_refusals_are_those_of_python(start):
    compiler = start()
    assert compiler.compile("regex", r"\d+", b'{"dialect": "ecma"}') == mw.regex(r"\d+", "ecma").to_bytes()
    assert compiler.compile("regex", r"\d+") == mw.regex(r"\d+").to_bytes()
    long = [f"{number}\0" for number in range(50_000)]
    assert (
        compiler.compile("choice", repr(long).replace("'", '"').replace("x00", "u0000")) == mw.choice(long).to_bytes()
    )
    for kind, spec in [("json_schema", '{"items": {"type": 3}}'), ("ebnf", "root ::= a\na ::= b"), ("regex", "(" * 99)]:
        with pytest.raises(mw.GrammarError) as direct:
            mw.compile(kind, spec)
        with pytest.raises(Failed) as caught:
            compiler.compile(kind, spec)
        ours, error = caught.value, direct.value
        assert (ours.status, str(ours)) == (binding.GRAMMAR_ERROR, str(error))
        place = ours.pointer.decode(), ours.line, ours.column, ours.limit.decode()
        assert [part or None for part in place] == [error.pointer, error.line, error.column, error.limit]


def test_a_child_gets_nothing_of_the_host(start, children, monkeypatch, tmp_path):
    (tmp_path / "maskwright.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    for name in ("PYTHONPATH", "PYTHONHOME", "PATH"):
        monkeypatch.setenv(name, str(tmp_path))
    with ExitStack() as stack:
        os.set_inheritable(stack.enter_context(open(tmp_path / "private", "w")).fileno(), True)
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.SIG_IGN))
        stack.callback(
            signal.pthread_sigmask, signal.SIG_SETMASK, signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
        )
        start().compile("regex", "a")
    (child,) = children()
    assert all(os.readlink(link).startswith("socket:") for link in Path(f"/proc/{child}/fd").iterdir())
    assert int(status_of(child)["SigBlk"], 16) == 0 == int(status_of(child)["SigIgn"], 16) >> signal.SIGTERM - 1 & 1
    assert os.getpgid(child) == child and b"PYTHON" not in Path(f"/proc/{child}/environ").read_bytes()


def test_a_child_that_dies_is_replaced_and_the_cache_needs_none(load, children):
    with closing(binding.Compiler(load("library"), cache_bytes=50_000)) as compiler:
        compiler.compile("regex", "a")
        (first,) = children()
        os.kill(first, signal.SIGKILL)
        until(lambda: status_of(first)["State"].startswith("Z"))
        for spec in "bac":  # Two fit, so b is forgotten.
            compiler.compile("regex", spec)
        (second,) = children()
        assert second != first

        os.kill(second, signal.SIGKILL)
        assert compiler.compile("regex", "a") == mw.regex("a").to_bytes() and children() == [second]
        assert compiler.compile("regex", "b") == mw.regex("b").to_bytes() and second not in children()
    assert not children()


def test_a_child_that_hangs_is_ended_and_replaced(start, children, tmp_path):
    code = f"""
print(os.getpid(), file=open({str(tmp_path / "log")!r}, "a"), flush=True)
say("maskwright", "1", "1", "0.1.0")
while os.read(0, 999):
    pass
"""
    compiler = start(python=stand_in(tmp_path, code), timeout_ms=20)
    for _ in range(2):
        with pytest.raises(Failed, match="more than 20 ms") as caught:
            compiler.compile("regex", "a")
        assert caught.value.status == binding.TIMEOUT and not children()
    assert len((tmp_path / "log").read_text().splitlines()) == 2


def test_children_are_limited_and_equal_specs_share_one(start, children, tmp_path):
    code = f"""
say("maskwright", "1", "1", "0.1.0")
while request := os.read(0, 999):
    print(request, file=open({str(tmp_path / "log")!r}, "a"), flush=True)
    while not os.path.exists({str(tmp_path / "go")!r}):
        time.sleep(0.01)
    say("error", "GrammarError", "refused", "", "", "", "", "")
"""
    compiler = start(python=stand_in(tmp_path, code), children=2)
    with ThreadPoolExecutor(6) as pool:
        results = [pool.submit(compiler.compile, "regex", spec) for spec in "aaabcd"]
        try:
            until(lambda: compiler.pending() == 6 and len(children()) >= 2)
        finally:
            (tmp_path / "go").touch()
    assert [str(result.exception()) for result in results] == ["refused"] * 6
    assert (len(children()), compiler.pending(), len((tmp_path / "log").read_text().splitlines())) == (2, 0, 4)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_host_has_children_of_its_own(start, children):
    compiler, expected = start(), mw.regex("b").to_bytes()
    compiler.compile("regex", "a")
    before = children()
    if not (forked := os.fork()):
        try:
            is_right = compiler.compile("regex", "b") == expected and len(children()) == 1
            compiler.close()
            os._exit(not is_right)
        finally:
            os._exit(2)
    assert os.waitpid(forked, 0)[1] == 0
    assert compiler.compile("regex", "b") == expected and children() == before


@pytest.mark.parametrize(
    ("code", "status", "message"),
    [
        ("import maskwrong", binding.NO_COMPILER, "No module named 'maskwrong'.*; install Python"),
        ("print('hello')", binding.NO_COMPILER, "has ended"),
        ("say('maskwright', '2', '1', '9.0')", binding.NO_COMPILER, "has maskwright 9.0, which does not suit"),
        ("say('maskwright', '1', '99', '9.0')", binding.NO_COMPILER, "has maskwright 9.0, which does not suit"),
        (
            "say('maskwright', '1', '1', '0.1'); os.read(0, 99); os.kill(os.getpid(), 9)",
            binding.COMPILER_FAILED,
            "signal 9",
        ),
    ],
)
def test_a_child_that_will_not_do_is_explained(start, children, tmp_path, code, status, message):
    with pytest.raises(Failed, match=message) as caught:
        start(python=stand_in(tmp_path, code)).compile("regex", "a")
    assert caught.value.status == status and not children()


def test_the_variable_names_an_absolute_path(start, monkeypatch):
    monkeypatch.setenv("MASKWRIGHT_PYTHON", "python3")
    with pytest.raises(Failed, match="python3 is not an absolute path"):
        start().compile("regex", "a")


def test_a_library_alone_says_what_to_install(folder, tmp_path):
    (copy := tmp_path / PLACES["library"].name).write_bytes(PLACES["library"].read_bytes())
    program = f"""
import ctypes, os, runpy
binding = runpy.run_path({binding.__file__!r})
compiler = binding["Compiler"](ctypes.CDLL({str(copy)!r}))
try:
    compiler.compile("regex", "a")
except binding["Failed"] as error:
    print(error, flush=True)
os.link({str(folder / RECORD)!r}, {str(tmp_path / RECORD)!r})
os.closerange(0, 3)  # as a daemon does
compiler.compile("regex", "a")
"""
    printed = run(sys.executable, "-S", "-c", program, env=os.environ | {"MASKWRIGHT_PYTHON": ""})
    assert "no Python is known; install" in printed and f"maskwright library --install {tmp_path}" in printed
