"""A bad field is a 400 that names it as the client spelled it."""

import pytest

from tests.server.bodies import NAMED, OK, TOOLS, ask, image_part, shaped
from tests.server.running import CHAT, COMPLETIONS, MESSAGES, RESPONSES

DANGLING = {"$ref": "#/$defs/Gone"}
ODD = {"type": "object", "properties": {"word": {"type": "string", "pattern": r"^(a+)\1$"}}}
HELLO = [{"role": "user", "content": "Hello"}]
USE = {"type": "tool_use", "id": "toolu_1", "name": "f", "input": {}}
PDF = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": ""}}
BASES = {CHAT: ask(), COMPLETIONS: {"prompt": "Hello"}, RESPONSES: {"input": "Hello"}, MESSAGES: {"messages": HELLO}}

REFUSED = [
    (CHAT, {"messages": None}, "messages"),
    (CHAT, {"messages": []}, "messages"),
    (CHAT, {"messages": [{"role": "pilot", "content": "Hello"}]}, "messages[0].role"),
    (CHAT, {"messages": [{"role": "user", "content": [image_part("data:,")]}]}, "messages[0].content[0]"),
    (CHAT, {"temperature": -1}, "temperature"),
    (CHAT, {"temperature": "hot"}, "temperature"),
    (CHAT, {"max_tokens": True}, "max_tokens"),
    (CHAT, {"max_completion_tokens": 5}, "max_tokens"),
    (CHAT, {"stop": ["a", ""]}, "stop[1]"),
    (CHAT, {"n": 100}, "n"),
    (CHAT, {"top_logprobs": 2}, "top_logprobs"),
    (CHAT, {"logit_bias": {"5": 101}}, "logit_bias"),
    (CHAT, {"logit_bias": {"word": 1}}, "logit_bias"),
    (CHAT, {"logit_bias": {"9999": 1}}, "logit_bias"),
    (CHAT, {"stop_token_ids": [9999]}, "stop_token_ids"),
    (CHAT, {"repeat_penalty": 0}, "repeat_penalty"),
    (CHAT, {"bad_words": ["a"]}, "bad_words"),
    (CHAT, {"echo": True}, "echo"),
    (CHAT, {"thinking": False}, "thinking"),
    (MESSAGES, {"thinking": {"type": "on"}}, "thinking.type"),
    (RESPONSES, {"reasoning": "high"}, "reasoning"),
    (RESPONSES, {"reasoning": {"effort": "hihg"}}, "reasoning.effort"),
    (CHAT, {"functions": [{"name": "f"}]}, "functions"),
    (CHAT, {"guided_regexp": "a"}, "guided_regexp"),
    (CHAT, {"stream_options": {"include_usage": "yes"}}, "stream_options.include_usage"),
    (CHAT, {"guided_regex": "(a"}, "guided_regex"),
    (CHAT, {"response_format": shaped(DANGLING)}, "response_format.json_schema.schema"),
    (CHAT, {"tool_choice": NAMED}, "tool_choice.function.name"),
    (CHAT, {"response_format": shaped(OK), "grammar_budget": True, "max_tokens": 2}, "max_tokens"),
    (COMPLETIONS, {"prompt": [5, 10**6]}, "prompt"),
    (COMPLETIONS, {"prompt": [5] * 4096}, "prompt"),
    (COMPLETIONS, {"max_tokens": 0}, "max_tokens"),
    (COMPLETIONS, {"tools": TOOLS}, "tools"),
    (RESPONSES, {"previous_response_id": "resp_1"}, "previous_response_id"),
    (RESPONSES, {"input": [{"type": "function_call", "name": "f", "arguments": "{}"}]}, "input[0].call_id"),
    (RESPONSES, {"input": [{"type": "item_reference", "id": "msg_1"}]}, "input[0]"),
    (
        RESPONSES,
        {"input": [{"role": "user", "content": [{"type": "input_text", "text": 1}]}]},
        "input[0].content[0].text",
    ),
    (RESPONSES, {"tools": [{"type": "funtion", "name": "f", "parameters": OK}]}, "tools[0]"),
    (RESPONSES, {"tools": [{"type": "web_search"}], "tool_choice": {"type": "web_search"}}, "tool_choice"),
    (
        RESPONSES,
        {"tools": [{"type": "function", "name": "f", "parameters": ODD, "strict": True}]},
        "tools[0].parameters",
    ),
    (RESPONSES, {"text": {"format": {"type": "json_schema", "name": "n", "schema": DANGLING}}}, "text.format.schema"),
    (RESPONSES, {"text": {"format": {"type": "json_object"}}, "response_format": shaped(OK)}, "response_format"),
    (RESPONSES, {"guided_regex": "a{99}", "grammar_budget": True, "max_output_tokens": 2}, "max_output_tokens"),
    (MESSAGES, {"messages": [*HELLO, {"role": "assistant", "content": [USE]}]}, "messages[1]"),
    (MESSAGES, {"messages": [{"role": "user", "content": [PDF]}]}, "messages[0].content[0].source"),
    (
        MESSAGES,
        {"output_config": {"format": {"type": "json_schema", "schema": DANGLING}}},
        "output_config.format.schema",
    ),
    (MESSAGES, {"tools": [{"name": "f", "input_schema": ODD, "strict": True}]}, "tools[0].input_schema"),
    (MESSAGES, {"container": "box"}, "container"),
]


@pytest.mark.parametrize(("route", "fields", "named"), REFUSED)
def test_refused(omni, route, fields, named):
    for stream in (False, True):
        error = omni.refusal(BASES[route] | fields | {"stream": stream}, route)
        assert error["message"].startswith(f"{named}: ") and error["type"] == "invalid_request_error"


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b"\xff", b'{"a": NaN}', b'{"a": "\\ud800"}', b"[" * 100_000], ids=range(7)
)
def test_a_body_that_is_no_json_object(omni, body):
    response = omni.post(CHAT, content=body)
    assert response.status_code == 400 and "body" in response.json()["error"]["message"]


def test_a_number_too_large_for_a_float_comes_back_as_json(omni):
    metadata = r'{"most":1e999,"least":-1e999,"note":"\\\" Infinity"}'
    assert metadata in omni.post(RESPONSES, content=f'{{"input": "a", "max_tokens": 1, "metadata": {metadata}}}').text


def test_hints_and_nulls_change_nothing(omni):
    hints = {"store": True, "verbosity": "low", "user": "me", "logit_bias": {}, "audio": None, "tools": None, "n": None}
    assert omni.sha(ask(**hints)) == omni.sha(ask())


@pytest.mark.parametrize("route", BASES)
@pytest.mark.parametrize(
    "name", ["max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "n_predict"]
)
def test_every_spelling_of_the_token_limit(omni, route, name):
    usage = omni.whole(BASES[route] | {"max_tokens": None, "guided_regex": "a{99}"} | {name: 3}, route)["usage"]
    assert usage.get("completion_tokens", usage.get("output_tokens")) == 3


@pytest.mark.parametrize(
    ("route", "tool", "pointer"),
    [
        (CHAT, {"type": "function", "function": {"name": "f", "parameters": ODD}}, "#/tools/0/function/parameters"),
        (RESPONSES, {"type": "function", "name": "f", "parameters": ODD}, "#/tools/0/parameters"),
        (MESSAGES, {"name": "f", "input_schema": ODD}, "#/tools/0/input_schema"),
    ],
)
def test_relaxed_keywords_are_listed(omni, route, tool, pointer):
    (relaxed,) = omni.whole(BASES[route] | {"tools": [tool], "max_tokens": 2}, route)["maskwright"]["relaxed"]
    assert relaxed["keyword"] == "pattern" and relaxed["pointer"].startswith(f"{pointer}/properties/word")


def test_each_protocol_reports_cached_tokens(omni):
    def again(body, route):
        body = body | {"max_tokens": 1, "extra_key": route}
        first, second = (omni.whole(body, route)["usage"] for _ in range(2))
        assert first != second
        return first, second

    messages = [{"role": "user", "content": "A long enough question. " * 8}]
    first, second = again({"input": messages}, RESPONSES)
    assert first["input_tokens_details"]["cached_tokens"] == 0 < second["input_tokens_details"]["cached_tokens"]
    first, second = again({"messages": messages}, MESSAGES)
    assert second["input_tokens"] + second["cache_read_input_tokens"] == first["input_tokens"]
    _, second = again({"prompt": [[5] * 200, [6] * 200]}, COMPLETIONS)
    assert 200 < second["prompt_tokens_details"]["cached_tokens"] < 400


def test_a_seed_of_minus_one_is_a_random_seed(omni):
    hot = ask(temperature=50, seed=-1, min_tokens=24)
    assert omni.sha(hot) != omni.sha(hot)
