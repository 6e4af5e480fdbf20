"""OpenAI's own client against a running server."""

import json
import math
import re
from typing import Literal

import openai
import pydantic
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent

from tests.server.bodies import NAMED, QUESTION, TOOLS, ask, lookup
from tests.server.running import RESPONSES

RESPONSE_TOOLS = [{"type": "function", "strict": True} | TOOLS[0]["function"]]
GREEDY = {"model": "tiny", "temperature": 0}


class Verdict(pydantic.BaseModel):
    colour: Literal["red", "green"]
    ok: bool


@pytest.fixture(scope="module")
def client(omni):
    with openai.OpenAI(base_url=f"{omni.url}/v1", api_key="unused", max_retries=0) as client:
        yield client


def test_models(client):
    assert [model.id for model in client.models.list()] == [client.models.retrieve("tiny").id] == ["tiny"]
    with pytest.raises(openai.NotFoundError, match="this server has 'tiny'"):
        client.chat.completions.create(**ask(model="other"))


def test_chat_parse(client):
    reply = client.chat.completions.parse(**ask(max_tokens=None), response_format=Verdict)
    assert isinstance(reply.choices[0].message.parsed, Verdict)


def test_chat_streams_arguments_as_they_are_made(client):
    options = lookup(extra_body={"cache_salt": "arguments"})
    client.chat.completions.create(**options)  # So that both of the others find as much of the prompt cached.
    chunks = list(client.chat.completions.create(**options, stream=True, stream_options={"include_usage": True}))
    calls = [call for chunk in chunks for choice in chunk.choices for call in choice.delta.tool_calls or []]
    whole = client.chat.completions.create(**options)
    assert (
        "".join(call.function.arguments for call in calls) == whole.choices[0].message.tool_calls[0].function.arguments
    )
    assert len(calls) > 5 and {call.index for call in calls} == {0}
    assert [call.function.name for call in calls if call.id or call.function.name] == ["lookup_symbol"]
    assert chunks[-2].choices[0].finish_reason == "tool_calls"
    assert (chunks[-1].usage, chunks[-1].maskwright) == (whole.usage, whole.maskwright)


def test_chat_tool_round_trip(client):
    tools = [{"type": "function", "function": TOOLS[0]["function"] | {"strict": True}}]
    with client.chat.completions.stream(
        **lookup(tools=tools, tool_choice=NAMED, stream_options={"include_usage": True})
    ) as stream:
        first = stream.get_final_completion()
    message = first.choices[0].message
    assert message.tool_calls[0].function.parsed_arguments == {"symbol": "WidgetFactory"}
    result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "widgets.py"}
    history = [*lookup()["messages"], message, result]
    second = client.chat.completions.parse(
        **GREEDY, messages=history, tools=tools, tool_choice="none", response_format=Verdict
    )
    assert isinstance(second.choices[0].message.parsed, Verdict)
    assert second.usage.prompt_tokens > first.usage.total_tokens


def test_chat_custom_tool(client):
    form = {"type": "grammar", "grammar": {"syntax": "regex", "definition": '[0-2]:"'}}
    tools, choice = [{"type": "custom", "custom": {"name": "alarm", "format": form}}], {"name": "alarm"}
    options = lookup(tools=tools, tool_choice={"type": "custom", "custom": choice})
    [call] = client.chat.completions.create(**options).choices[0].message.tool_calls
    assert call.custom.name == "alarm" and re.fullmatch('[0-2]:"', call.custom.input)
    deltas = [
        chunk.to_dict()["choices"][0]["delta"] for chunk in client.chat.completions.create(**options, stream=True)
    ]
    pieces = [delta["tool_calls"][0]["custom"]["input"] for delta in deltas if "tool_calls" in delta]
    assert "".join(pieces) == call.custom.input


def test_chat_logprobs_are_taken_after_the_mask(client):
    # A draft or a cached prompt would change the last bits between the two replies.
    options = ask(logprobs=True, top_logprobs=20, extra_body={"guided_regex": "[ab]{3}", "drafts": False})
    options["extra_body"]["cache_salt"] = "whole"
    choice = client.chat.completions.create(**options).choices[0]
    assert "".join(entry.token for entry in choice.logprobs.content) == choice.message.content
    for entry in choice.logprobs.content:
        assert all(re.fullmatch("[ab]+", other.token) for other in entry.top_logprobs)
        assert sum(math.exp(other.logprob) for other in entry.top_logprobs) == pytest.approx(1, abs=1e-5)
        assert entry.logprob == entry.top_logprobs[0].logprob
    options["extra_body"]["cache_salt"] = "streamed"
    chunks = client.chat.completions.create(**options, stream=True)
    streamed = [entry for chunk in chunks if chunk.choices[0].logprobs for entry in chunk.choices[0].logprobs.content]
    assert streamed == choice.logprobs.content


def test_reasoning_effort_switches_thinking(client):
    options = ask(max_tokens=60, extra_body={"guided_choice": ["yes", "no"], "thinking_budget": 8})
    reply = client.chat.completions.create(**options, reasoning_effort="high")
    assert reply.choices[0].message.reasoning_content and reply.choices[0].message.content in ("yes", "no")
    assert reply.usage.completion_tokens_details.reasoning_tokens > 0
    reply = client.chat.completions.create(**options, reasoning_effort="none")
    assert reply.usage.completion_tokens_details.reasoning_tokens == 0
    options["extra_body"]["chat_template_kwargs"] = {"enable_thinking": True}  # The server has --no-thinking.
    assert client.chat.completions.create(**options).choices[0].message.reasoning_content


def test_several_choices_stream_side_by_side(client):
    options = ask(n=3, temperature=3, seed=1, extra_body={"guided_regex": "[a-z]{4,9}"})
    with client.chat.completions.stream(**options) as stream:
        streamed = [choice.message.content for choice in stream.get_final_completion().choices]
    assert streamed == [choice.message.content for choice in client.chat.completions.create(**options).choices]
    assert len(set(streamed)) == 3


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_completions(client):
    options = GREEDY | {"prompt": "A date:", "logprobs": 1, "extra_body": {"guided_regex": "[0-9]{4}-東京!"}}
    choice = client.completions.create(**options).choices[0]
    assert re.fullmatch("[0-9]{4}-東京!", choice.text) and choice.finish_reason == "stop"
    tokens, offsets = choice.logprobs.tokens, choice.logprobs.text_offset
    assert (tokens[-1], offsets[-1]) == ("!", 7)
    assert all(
        choice.text.startswith(token, offset) for token, offset in zip(tokens, offsets, strict=True) if token.isascii()
    )
    assert "".join(chunk.choices[0].text for chunk in client.completions.create(**options, stream=True)) == choice.text


def test_responses_parse(client):
    reply = client.responses.parse(**GREEDY, input="Judge.", instructions="Be brief.", text_format=Verdict)
    assert isinstance(reply.output_parsed, Verdict) and reply.status == "completed"
    with client.responses.stream(**GREEDY, input="Judge.", instructions="Be brief.", text_format=Verdict) as stream:
        assert (
            "".join(event.delta for event in stream if event.type == "response.output_text.delta") == reply.output_text
        )
        assert stream.get_final_response().output_parsed == reply.output_parsed


def test_responses_tool_round_trip(client, omni):
    with client.responses.stream(**GREEDY, input=QUESTION, tools=RESPONSE_TOOLS) as stream:
        pieces = [event.delta for event in stream if event.type == "response.function_call_arguments.delta"]
        (call,) = stream.get_final_response().output
    assert len(pieces) > 5 and json.loads("".join(pieces)) == json.loads(call.arguments) == {"symbol": "WidgetFactory"}

    output = {"type": "function_call_output", "call_id": call.call_id, "output": "widgets.py"}
    items = [{"role": "user", "content": QUESTION}, call, output]
    second = client.responses.create(**GREEDY, input=items, tools=RESPONSE_TOOLS, max_output_tokens=20)
    made = {"id": call.call_id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
    history = [
        items[0],
        {"role": "assistant", "tool_calls": [made]},
        {"role": "tool", "tool_call_id": call.call_id, "content": "widgets.py"},
    ]
    as_chat = omni.whole(lookup(messages=history, max_tokens=20))
    assert (second.maskwright, second.usage.input_tokens) == (as_chat["maskwright"], as_chat["usage"]["prompt_tokens"])


def test_a_response_that_is_cut_short(client):
    reply = client.responses.create(**GREEDY, input=QUESTION, tools=RESPONSE_TOOLS, max_output_tokens=45)
    assert (reply.status, reply.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    assert reply.output[-1].status == "incomplete" and reply.usage.output_tokens == 45


@pytest.mark.parametrize("tool_choice", ["none", "required"])
def test_replies_have_every_field_that_the_client_declares(omni, tool_choice):
    """The client itself does not validate."""
    common = {"tool_choice": tool_choice, "thinking_budget": 4, "grammar_budget": True, "max_tokens": 90}
    chat = lookup(reasoning_effort="low", logprobs=True, **common)
    assert ChatCompletion.model_validate(omni.whole(chat)).choices[0].message.reasoning_content
    for chunk in omni.events(chat):
        ChatCompletionChunk.model_validate(chunk)

    body = (
        GREEDY
        | common
        | {"input": QUESTION, "tools": RESPONSE_TOOLS, "reasoning": {"effort": "low"}, "top_logprobs": 1}
    )
    kinds = [item.type for item in Response.model_validate(omni.whole(body, RESPONSES)).output]
    assert kinds[:2] == ["reasoning", "message" if tool_choice == "none" else "function_call"]
    events = pydantic.TypeAdapter(list[ResponseStreamEvent]).validate_python(omni.events(body, RESPONSES))
    assert [event.sequence_number for event in events] == list(range(len(events)))
