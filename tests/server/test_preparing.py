"""The worker processes, and what is refused in them."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from unittest import mock

import pytest

from maskwright.server import preparing
from tests.server.awkward import BODIES, said
from tests.server.bodies import OK, ask, shaped
from tests.server.running import CHAT, COMPLETIONS, in_thread, wait_until


@contextmanager
def with_one_worker(model, quick_seconds):
    with ExitStack() as stack:
        with mock.patch.object(preparing, "_QUICK_SECONDS", quick_seconds):
            client = stack.enter_context(in_thread(model, context=4000, compile_workers=1))
        client.workers = client.server.service._preparer._general
        yield client


@pytest.fixture(scope="module")
def server(tiny_model_folder):
    with with_one_worker(tiny_model_folder, quick_seconds=86_400) as client:
        yield client


def chosen(client, word):
    return client.whole(ask(guided_choice=[word]))["choices"][0]["message"]["content"]


def stopped_worker(server):
    chosen(server, "ready")
    [child] = server.workers.children.idle
    os.kill(child.process.pid, signal.SIGSTOP)
    return child


@contextmanager
def stuck(server, pool):
    """Holds the one general worker with a request, whose response it gives."""
    child = stopped_worker(server)
    try:
        response = pool.submit(server.post, CHAT, json=ask(response_format=shaped(OK)))
        wait_until(lambda: server.workers.are_busy)
        yield response
    finally:
        os.kill(child.process.pid, signal.SIGCONT)


@pytest.mark.parametrize("name", BODIES)
def test_an_awkward_body(server, name):
    assert BODIES[name](2_000_000).check(server) is None


def test_a_byte_order_mark(server):
    assert server.post(COMPLETIONS, content='{"prompt": "a",\r\n"max_tokens": 1}'.encode("utf-8-sig")).is_success


def test_a_batch_is_bounded_in_tokens(server):
    assert "1,048,576 tokens" in server.refusal({"prompt": [[5] * 3900] * 270}, COMPLETIONS)["message"]


def test_a_stuck_compile_stalls_nobody(server):
    with ThreadPoolExecutor(1) as pool, stuck(server, pool) as response:
        assert chosen(server, "other") == "other" and not response.done()
    assert response.result().is_success


def test_a_stuck_compile_is_ended(server, monkeypatch):
    child = stopped_worker(server)
    with monkeypatch.context() as patch:
        patch.setattr(server.server.service._preparer, "_seconds", 0.01)
        assert server.refusal(ask())["code"] == "compile_timeout"
    assert child not in server.workers.children.idle
    assert chosen(server, "again") == "again"


def test_a_slow_request_gives_the_quick_worker_back(tiny_model_folder):
    """The timer fires at the kernel's next tick, and the request takes dozens of ticks."""
    slow = said(guided_json={"properties": {f"k{number}": {"pattern": f"^a{number}.*b$"} for number in range(4000)}})
    with with_one_worker(tiny_model_folder, quick_seconds=1e-6) as server, ThreadPoolExecutor(2) as pool:
        with stuck(server, pool) as first:
            second = pool.submit(server.post, CHAT, json=slow)
            wait_until(lambda: len(server.workers._open) == 2 or second.done())
            assert not second.done()
        assert first.result().is_success and second.result().is_success


def test_a_worker_that_has_grown_answers_and_is_replaced(server, monkeypatch):
    chosen(server, "ready")
    monkeypatch.setattr(preparing, "MOST_GROWTH", -(1 << 40))
    assert chosen(server, "last") == "last" and not server.workers.children.idle


def test_a_worker_that_died_is_replaced(server):
    chosen(server, "ready")
    for child in server.workers.children.idle:
        child.process.kill()
        child.process.wait()
    assert chosen(server, "again") == "again"
