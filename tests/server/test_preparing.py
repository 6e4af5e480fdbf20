"""The worker processes, and what is refused in them."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from maskwright.server import preparing
from tests.server.awkward import BODIES, said
from tests.server.bodies import OK, ask, shaped
from tests.server.running import CHAT, COMPLETIONS, in_thread, wait_until


@contextmanager
def with_one_worker(model):
    with in_thread(model, context=4000, compile_workers=1) as client:
        client.workers = client.server.service._preparer._general
        yield client


@pytest.fixture(scope="module")
def server(tiny_model_folder):
    with with_one_worker(tiny_model_folder) as client:
        yield client


def chosen(client, word):
    return client.whole(ask(guided_choice=[word]))["choices"][0]["message"]["content"]


@contextmanager
def stuck(server, pool):
    """Holds the one general worker with a request, whose response it gives."""
    [child] = server.workers.children.idle
    os.kill(child.process.pid, signal.SIGSTOP)
    response = pool.submit(server.post, CHAT, json=ask(response_format=shaped(OK)))
    wait_until(lambda: server.workers.children.lent)
    yield child, response


@pytest.mark.parametrize("name", BODIES)
def test_an_awkward_body(server, name):
    assert BODIES[name](2_000_000).check(server) is None


def test_a_byte_order_mark(server):
    assert server.post(COMPLETIONS, content='{"prompt": "a",\r\n"max_tokens": 1}'.encode("utf-8-sig")).is_success


def test_a_batch_is_bounded_in_tokens(server):
    assert "1,048,576 tokens" in server.refusal({"prompt": [[5] * 3900] * 270}, COMPLETIONS)["message"]


def test_a_stuck_compile_stalls_nobody_and_is_ended(server, monkeypatch):
    chosen(server, "ready")
    monkeypatch.setattr(server.server.service._preparer, "_seconds", 3)
    with ThreadPoolExecutor(1) as pool, stuck(server, pool) as (child, response):
        monkeypatch.undo()
        assert chosen(server, "other") == "other"
        assert not server.workers.children.idle  # So the quick worker answered.
        assert response.result().json()["error"]["code"] == "compile_timeout"
    assert child not in server.workers.children.idle
    assert chosen(server, "again") == "again"


def test_a_slow_request_gives_the_quick_worker_back(tiny_model_folder, monkeypatch):
    monkeypatch.setattr(preparing, "_QUICK_SECONDS", 1e-6)  # On any machine, the request below takes longer.
    slow = said(guided_json={"properties": {f"k{number}": {"pattern": f"^a{number}.*b$"} for number in range(4000)}})
    with with_one_worker(tiny_model_folder) as server:
        with ThreadPoolExecutor(2) as pool, stuck(server, pool) as (child, first):
            second = pool.submit(server.post, CHAT, json=slow)
            wait_until(lambda: len(server.workers._open) == 2 or second.done())
            was_handed_on = not second.done()
            os.kill(child.process.pid, signal.SIGCONT)
        assert was_handed_on and first.result().is_success and second.result().is_success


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
