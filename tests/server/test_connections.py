"""Clients that are slow or silent, pages on other sites, and a drain that runs out of time."""

import gc
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from maskwright.server import connections
from maskwright.server.admission import SMALL_BODY_BYTES
from maskwright.server.exchange import Exchange
from tests.server.awkward import unread
from tests.server.bodies import LENGTHY, ask
from tests.server.running import CHAT, COMPLETIONS, MESSAGES, RESPONSES, in_thread, paused, read_events, wait_until

SITE = "http://page.test"
WORDY = ask(guided_regex="[0-9]{250}", max_tokens=299, logprobs=True, top_logprobs=20)


@pytest.fixture(scope="module")
def server(tiny_model_folder):
    limits = {"queue": 0, "max_body_bytes": 1 << 20, "drain_seconds": 1, "compile_workers": 1}
    with in_thread(tiny_model_folder, **limits, context=4000, cors_origins=(SITE,)) as client:
        client.server._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2048)
        yield client


def ended(server, status, route=CHAT):
    return server.server.service.metrics.requests.labels(route, status)._value.get()


def far_end(server, connection):
    """The server's, while it is open."""
    ends = list(server.server._http.server_state.connections)
    return next((end for end in ends if end.client == connection.getsockname()), None)


def lose_patience(end):
    """With this one connection, from now on."""

    def look_often():
        end._next_look.cancel()
        end.seconds = 0.01
        end._look()

    end.loop.call_soon_threadsafe(look_often)


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_does_not_read_holds_no_place_and_loses_nothing(server, stream):
    before = ended(server, 200)
    with unread(server, WORDY | {"stream": stream}) as connection:
        wait_until(lambda: ended(server, 200) > before)
        assert server.whole(ask())
        received = b""
        while b"token_sha" not in received:
            received += connection.recv(1 << 16) or pytest.fail("the reply broke off")
    assert len(received) > 100_000


def test_a_client_that_never_reads_is_dropped(server):
    before = ended(server, 499)
    with paused(server, after=50), unread(server, WORDY | {"stream": True, "drafts": False}) as connection:
        end = wait_until(lambda: far_end(server, connection))
        wait_until(end.transport.get_write_buffer_size)
        lose_patience(end)
        wait_until(lambda: ended(server, 499) > before)
        assert not far_end(server, connection) and not server.open_replies()


def test_a_body_that_stops_short(server, monkeypatch):
    monkeypatch.setitem(vars(server.server.service.settings), "client_seconds", 0.01)
    with unread(server, ask(), missing=1) as connection:
        assert connection.recv(99).startswith(b"HTTP/1.1 408")


def test_a_head_that_stops_short(server):
    with socket.create_connection((server.base_url.host, server.base_url.port), 120) as connection:
        connection.sendall(b"POST /v1/compl")
        end = wait_until(lambda: far_end(server, connection))
        wait_until(lambda: end.conn.trailing_data[0])
        lose_patience(end)
        assert connection.recv(99) == b""


@pytest.mark.parametrize("missing", [1, 0], ids=["upload", "echo"])
def test_large_requests_that_stall_keep_out_only_each_other(server, monkeypatch, missing):
    large = {"input": "Hello", "max_output_tokens": 1, "metadata": {"note": "x" * 1_000_000}}
    room, answered = server.server.service.admission.body_bytes, ended(server, 200, RESPONSES)
    monkeypatch.setattr(room, "_left", 1_000_000)
    with unread(server, large, RESPONSES, missing=missing):
        left = 1_000_000 - (len(json.dumps(large)) - missing - SMALL_BODY_BYTES)
        wait_until(lambda: room._left == left and (missing or ended(server, 200, RESPONSES) > answered))
        assert "large requests" in server.refusal(large, RESPONSES, 429)["message"]
        assert server.whole(ask())
    wait_until(lambda: room._left == 1_000_000)
    assert server.whole(large, RESPONSES)
    wait_until(lambda: room._left == 1_000_000)


def test_a_batch_takes_turns_in_the_places_that_there_are(server):
    reply = server.whole({"prompt": ["a", "b", "c"], "max_tokens": 2, "guided_regex": "a{99}"}, COMPLETIONS)
    assert [choice["index"] for choice in reply["choices"]] == [0, 1, 2] and reply["usage"]["prompt_tokens"] == 3


def test_a_batch_is_refused_before_its_stream_if_a_late_prompt_leaves_no_room(server):
    body = {"prompt": [[5], [5] * 3990], "guided_regex": "a{99}", "grammar_budget": True, "stream": True}
    assert server.refusal(body, COMPLETIONS)["code"] == "context_length_exceeded"


def test_a_failed_request_is_freed_without_the_collector(server):
    def exchanges():
        return sum(type(each) is Exchange and each._service is server.server.service for each in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = ended(server, 499)
        for body in ({"messages": 7}, ask(guided_regex="("), ask(guided_regex="a{99}", grammar_budget=True)):
            server.refusal(body)
        with paused(server):
            with unread(server, ask(**LENGTHY)):
                wait_until(server.open_replies)
            wait_until(lambda: ended(server, 499) > before)
        wait_until(lambda: exchanges() == 0)
    finally:
        gc.enable()


def test_cors(server, omni):
    asking = {"access-control-request-method": "POST", "access-control-request-headers": "x-api-key"}
    assert server.options(CHAT, headers={"origin": SITE} | asking).headers["access-control-allow-origin"] == SITE
    for body in (ask(), ask(stream=True), {}):
        assert server.post(CHAT, json=body, headers={"origin": SITE}).headers["access-control-allow-origin"] == SITE
    for client, origin in [(server, "http://other.test"), (omni, SITE)]:
        assert "access-control-allow-origin" not in client.options(CHAT, headers={"origin": origin} | asking).headers
        assert "access-control-allow-origin" not in client.post(CHAT, json={}, headers={"origin": origin}).headers


def test_a_drain_that_runs_out_answers_each_request_in_its_protocol(tiny_model_folder, caplog, monkeypatch):
    monkeypatch.setattr(connections, "_FAREWELL_SECONDS", 120)
    with (
        in_thread(tiny_model_folder, drain_seconds=1, compile_workers=1) as client,
        paused(client),
        ThreadPoolExecutor(3) as pool,
        unread(client, ask(), missing=1) as upload,
    ):
        bodies = [(CHAT, ask()), (MESSAGES, ask()), (CHAT, ask(stream=True))]
        replies = [pool.submit(client.post, route, json=body) for route, body in bodies]
        wait_until(lambda: client.open_replies() == 3)
        client.server.stop()
        chat, messages, stream = [reply.result() for reply in replies]
        assert upload.recv(99).startswith(b"HTTP/1.1 503")
    assert (chat.status_code, messages.status_code, messages.json()["type"]) == (503, 503, "error")
    assert "exiting" in chat.json()["error"]["message"] and read_events(stream.text)[-1] == chat.json()
    assert "Traceback" not in caplog.text
