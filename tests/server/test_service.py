"""Bounds, and faults that must stay with the request that caused them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import torch

from maskwright import LimitError
from maskwright.chat import ReplyParser
from tests.server.awkward import unread
from tests.server.bodies import LENGTHY, ask
from tests.server.running import CHAT, COMPLETIONS, MESSAGES, RESPONSES, in_thread, paused, wait_until

KEY = "open sesame"


@pytest.fixture(scope="module")
def small(tiny_model_folder):
    limits = {"parallel": 2, "queue": 1, "context": 4000, "max_body_bytes": 20_000}
    with in_thread(tiny_model_folder, **limits, api_key=KEY, grammar_budget=True) as client:
        client.headers["authorization"] = f"Bearer {KEY}"
        yield client


@pytest.fixture(autouse=True)
def no_lane_is_lost(small):
    yield
    wait_until(lambda: small.open_replies() == 0)


def test_the_api_key(small):
    for headers in ({"authorization": ""}, {"authorization": "Bearer wrong"}, {"authorization": KEY}):
        assert small.post(CHAT, json=ask(), headers=headers).json()["error"]["type"] == "authentication_error"
        statuses = [small.get(path, headers=headers).status_code for path in ("/v1/models", "/metrics", "/health")]
        assert statuses == [401, 401, 200]
    assert small.post(MESSAGES, json=ask(), headers={"authorization": "", "x-api-key": KEY}).status_code == 200


def test_an_unknown_route(small):
    assert "no route POST /v1/embeddings" in small.refusal({}, "/v1/embeddings", 404)["message"]
    assert small.refusal({}, f"{MESSAGES}/batches", 404)["type"] == "not_found_error"


def test_the_body_is_bounded_even_without_a_stated_length(small):
    assert "20,000 bytes" in small.refusal(ask("a" * 20_000), status=413)["message"]
    assert small.post(CHAT, content=iter([b" " * 15_000] * 2)).status_code == 413


def test_a_reply_gets_the_rest_of_the_context(small):
    body = {"prompt": [5] * 3990, "guided_regex": "a{99}", "grammar_budget": False}
    for limit in (None, 500):
        assert small.whole(body | {"max_tokens": limit}, COMPLETIONS)["usage"]["total_tokens"] == 4000
    assert small.refusal({"prompt": [5] * 4000}, COMPLETIONS)["code"] == "context_length_exceeded"


def test_the_budget_can_be_the_default(small):
    body = ask(max_tokens=8)
    assert small.whole(body | {"guided_regex": "[0-9]+x"})["choices"][0]["finish_reason"] == "stop"
    assert (
        small.whole(body | {"guided_regex": "a{99}", "grammar_budget": False})["choices"][0]["finish_reason"]
        == "length"
    )
    assert small.refusal(body | {"guided_regex": "a{99}"})["param"] == "max_tokens"


@pytest.mark.parametrize("stream", [False, True])
def test_a_full_queue_is_a_429_until_a_client_leaves(small, stream):
    before = small.metric("maskwright_generated_tokens_total")
    with paused(small):
        with ExitStack() as requests:
            for _ in range(3):
                requests.enter_context(unread(small, ask(**LENGTHY, stream=stream, grammar_budget=False)))
            wait_until(lambda: small.open_replies() == 3)
            response = small.post(CHAT, json=ask())
            assert (response.status_code, response.headers["retry-after"]) == (429, "1")
        wait_until(lambda: small.open_replies() == 0)
    assert len(small.whole(ask(n=3, max_tokens=1))["choices"]) == 3
    assert small.metric("maskwright_generated_tokens_total") == before + 3


def test_a_row_without_a_finite_logit_fails_alone(small):
    only_a = ask(guided_regex="a{9}")
    others = ask(guided_regex="[0-9]{20}")
    expected = small.sha(others)
    vocabulary = small.server.service._vocabulary
    spoiled = torch.tensor([token for token in range(vocabulary.size) if b"a" in vocabulary.token_bytes(token)])

    def spoil(module, inputs, logits):
        return logits.index_fill(-1, spoiled, torch.nan)

    with small.server.model.lm_head.register_forward_hook(spoil), ThreadPoolExecutor(1) as pool:
        neighbour = pool.submit(small.sha, others)
        assert "finite" in small.refusal(only_a, status=500)["message"]
        assert neighbour.result() == expected

        assert "finite" in small.events(only_a)[-1]["error"]["message"]
        assert small.events(only_a, MESSAGES)[-1]["error"]["type"] == "api_error"
        failed = small.events({"input": "Hello", "guided_regex": "a{9}"}, RESPONSES)[-1]
        assert failed["type"] == "response.failed" and "finite" in failed["response"]["error"]["message"]


def test_a_forward_pass_that_fails_leaves_the_server_running(small):
    expected = small.sha(ask())

    def run_out(module, inputs, hidden):
        if hidden.shape[1] > 100:
            raise torch.OutOfMemoryError

    with small.server.model.model.norm.register_forward_hook(run_out):
        assert "OutOfMemoryError" in small.refusal(ask("z" * 200), status=500)["message"]
        assert small.sha(ask()) == expected


def test_a_limit_in_the_parser_fails_that_reply_alone(deepseek, monkeypatch):
    feed = ReplyParser.feed

    def tiring(parser, token):
        if parser.phase == "content" and not parser.in_free_text:
            raise LimitError("the parser is out of fuel", "threads")
        return feed(parser, token)

    expected, constrained = deepseek.sha(ask()), ask(guided_regex="[0-9]{9}", reasoning_effort="none")
    monkeypatch.setattr(ReplyParser, "feed", tiring)
    assert "out of fuel" in deepseek.refusal(constrained)["message"]
    assert "out of fuel" in deepseek.events(constrained)[-1]["error"]["message"]
    assert deepseek.sha(ask()) == expected
    wait_until(lambda: deepseek.metric("maskwright_running") == 0)
