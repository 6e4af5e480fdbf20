"""Which tokens a request gives, as `token_sha` shows them."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
import transformers

from tests.server.bodies import NAMED, OK, QUESTION, SYMBOL, TOOLS, ask, lookup, shaped
from tests.server.running import COMPLETIONS, MESSAGES, RESPONSES

LONG = {"type": "array", "items": {"type": "string", "minLength": 3}, "minItems": 3}


@pytest.fixture(params=["omni", "deepseek"])
def client(request):
    return request.getfixturevalue(request.param)


def sha_of(tokens):
    return hashlib.sha256(",".join(str(token) for token in tokens).encode()).hexdigest()[:12]


def templated(client, body):
    tokenizer = transformers.AutoTokenizer.from_pretrained(client.server.service.settings.model)
    options = {"add_generation_prompt": True, "enable_thinking": False, "return_tensors": "pt"}
    return tokenizer.apply_chat_template(body["messages"], tools=body.get("tools"), **options)


def generated(client, body, **options):
    """By transformers' own greedy decoding."""
    inputs = templated(client, body)
    output = client.server.model.generate(**inputs, do_sample=False, max_new_tokens=body["max_tokens"], **options)
    return output[0, inputs["input_ids"].shape[1] :].tolist()


@pytest.mark.parametrize("text", ["Hello", "A prompt of several chunks. " * 15])
def test_plain_chat_is_transformers_own_greedy_reply(client, text):
    assert client.sha(ask(text)) == sha_of(generated(client, ask(text)))


def test_the_repetition_penalty_is_transformers_own(deepseek):
    expected = sha_of(generated(deepseek, ask(), repetition_penalty=5.0))
    assert deepseek.sha(ask(repetition_penalty=5)) == expected != deepseek.sha(ask())


def test_a_call_that_the_model_makes_unaided_is_the_same_under_every_grammar(omni):
    unmasked = generated(omni, lookup())
    assert unmasked[-1] == 2
    for choice in ("auto", "required", NAMED):
        reply = omni.whole(lookup(tool_choice=choice))
        (call,) = reply["choices"][0]["message"]["tool_calls"]
        assert json.loads(call["function"]["arguments"]) == {"symbol": "WidgetFactory"}
        assert reply["choices"][0]["finish_reason"] == "tool_calls"
        assert reply["maskwright"] == {"token_sha": sha_of(unmasked)}
    raw = {"prompt": templated(omni, lookup())["input_ids"][0].tolist(), "temperature": 0}
    assert omni.sha(raw, COMPLETIONS) == sha_of(unmasked)


def test_every_route_gives_the_same_tokens_whole_and_streamed(omni):
    common = {"temperature": 0, "max_tokens": 160}
    responses = common | {"input": QUESTION, "tools": [{"type": "function"} | TOOLS[0]["function"]]}
    messages = common | {"messages": lookup()["messages"], "tools": [{"name": "lookup_symbol", "input_schema": SYMBOL}]}
    expected = omni.sha(lookup())
    assert omni.events(lookup())[-1]["maskwright"]["token_sha"] == expected
    for route, body in ((RESPONSES, responses), (MESSAGES, messages)):
        assert omni.sha(body, route) == omni.events(body, route)[-1]["maskwright"]["token_sha"] == expected


def test_a_strict_schema_holds(client):
    choice = client.whole(ask(response_format=shaped(OK), max_tokens=200))["choices"][0]
    jsonschema.validate(json.loads(choice["message"]["content"]), OK)
    assert choice["finish_reason"] == "stop"


@pytest.mark.parametrize("choice", ["required", NAMED])
def test_a_forced_call_is_valid(client, choice):
    reply = client.whole(ask("Something new", tools=TOOLS, tool_choice=choice, max_tokens=130, grammar_budget=True))
    calls = reply["choices"][0]["message"]["tool_calls"]
    assert calls and reply["choices"][0]["finish_reason"] == "tool_calls"
    for call in calls:
        assert call["function"]["name"] == "lookup_symbol"
        jsonschema.validate(json.loads(call["function"]["arguments"]), SYMBOL)


def test_a_batch_gives_each_request_the_tokens_it_gets_alone(client):
    mixed = [
        ask(response_format=shaped(LONG), grammar_budget=True),
        ask("A longer prompt, so that the others are padded. " * 6),
        ask(temperature=1, seed=1, max_tokens=40),
        ask(guided_regex=r"\d{4}-\d\d-\d\d", temperature=0.8, top_p=0.9, seed=2),
        ask(tools=TOOLS, max_tokens=9),
        ask("Hi", temperature=1.5, top_k=20, frequency_penalty=1, seed=3),
    ]
    with ThreadPoolExecutor(len(mixed)) as pool:
        together = list(pool.map(client.sha, mixed))
    assert together == [client.sha(body) for body in mixed]
    assert len(set(together)) == len(mixed)


def test_choices_take_consecutive_seeds(omni):
    reply = omni.whole(ask(n=5, temperature=2, seed=7, max_tokens=8))
    alone = [omni.sha(ask(temperature=2, seed=seed, max_tokens=8)) for seed in range(7, 12)]
    assert [choice["maskwright"]["token_sha"] for choice in reply["choices"]] == alone
    assert len(set(alone)) == 5


def test_without_a_seed_replies_differ(omni):
    assert len({omni.sha(ask(temperature=50, max_tokens=4)) for _ in range(3)}) > 1


def test_a_budget_finishes_the_reply_and_says_so(omni):
    body = ask(response_format=shaped(LONG | {"items": {"type": "string", "minLength": 6}}), max_tokens=28)
    assert omni.whole(body)["choices"][0]["finish_reason"] == "length"
    reply = omni.whole(body | {"grammar_budget": True})
    jsonschema.validate(json.loads(reply["choices"][0]["message"]["content"]), LONG)
    assert reply["choices"][0]["finish_reason"] == "stop" and reply["maskwright"]["steered"] is True
    assert reply["usage"]["completion_tokens"] <= 28


def test_a_budget_that_changes_no_token_is_not_reported(omni):
    free = omni.whole(lookup())
    exact = lookup(max_tokens=free["usage"]["completion_tokens"] + 2, grammar_budget=True)
    assert omni.whole(exact)["maskwright"] == free["maskwright"]
