"""Anthropic's own client against a running server."""

import json
from typing import Literal

import anthropic
import pydantic
import pytest

from maskwright.server.protocols.messages import Messages
from tests.server.bodies import QUESTION, SYMBOL, ask, lookup

TOOLS = [{"name": "lookup_symbol", "input_schema": SYMBOL}]
ASK = {
    "model": "tiny",
    "max_tokens": 300,
    "messages": [{"role": "user", "content": QUESTION}],
    "extra_body": {"temperature": 0},
}


class Verdict(pydantic.BaseModel):
    colour: Literal["red", "green"]
    ok: bool


@pytest.fixture(scope="module")
def client(omni):
    with anthropic.Anthropic(base_url=omni.url, api_key="unused", max_retries=0) as client:
        yield client


def prompt_tokens(reply):
    return reply.usage.input_tokens + reply.usage.cache_read_input_tokens


def test_parse(client):
    reply = client.messages.parse(**ASK, system="Judge.", output_format=Verdict)
    assert isinstance(reply.parsed_output, Verdict) and reply.stop_reason == "end_turn"
    anthropic.types.Message.model_validate(reply.to_dict(warnings=False))


def test_tool_round_trip(client, omni):
    with client.messages.stream(**ASK, tools=TOOLS, tool_choice={"type": "tool", "name": "lookup_symbol"}) as stream:
        pieces = [event.partial_json for event in stream if event.type == "input_json"]
        first = stream.get_final_message()
    (use,) = first.content
    assert len(pieces) > 5 and json.loads("".join(pieces)) == use.input == {"symbol": "WidgetFactory"}
    assert first.stop_reason == "tool_use" and first.usage.output_tokens > len(pieces)

    answer = [{"type": "tool_result", "tool_use_id": use.id, "content": "widgets.py"}, {"type": "text", "text": "And?"}]
    history = [*ASK["messages"], {"role": "assistant", "content": first.content}, {"role": "user", "content": answer}]
    second = client.messages.create(**ASK | {"messages": history, "max_tokens": 20}, tools=TOOLS)
    made = {"id": use.id, "type": "function", "function": {"name": use.name, "arguments": json.dumps(use.input)}}
    history[1:] = [
        {"role": "assistant", "tool_calls": [made]},
        {"role": "tool", "tool_call_id": use.id, "content": "widgets.py"},
        {"role": "user", "content": "And?"},
    ]
    as_chat = omni.whole(lookup(messages=history, max_tokens=20))
    assert (second.maskwright, prompt_tokens(second)) == (as_chat["maskwright"], as_chat["usage"]["prompt_tokens"])


def test_thinking_within_a_budget(client):
    options = ASK | {"thinking": {"type": "enabled", "budget_tokens": 6}, "output_format": Verdict}
    whole = client.messages.parse(**options)
    with client.messages.stream(**options) as stream:
        streamed = stream.get_final_message()
    assert [block.type for block in whole.content] == ["thinking", "text"]
    assert (streamed.content[0].thinking, streamed.parsed_output) == (whole.content[0].thinking, whole.parsed_output)


def test_stop_sequences(client, omni):
    text = omni.whole(ask(QUESTION))["choices"][0]["message"]["content"]
    stop = text[5:8]
    reply = client.messages.create(**ASK, stop_sequences=[stop])
    assert (reply.stop_reason, reply.stop_sequence) == ("stop_sequence", stop)
    assert reply.content[0].text == text[: text.index(stop)]


def test_a_call_that_is_cut_short_has_no_input(client):
    reply = client.messages.create(**ASK | {"max_tokens": 45}, tools=TOOLS)
    assert (reply.stop_reason, reply.content[0].input) == ("max_tokens", {})


def test_errors_have_anthropics_shape(client):
    with pytest.raises(anthropic.BadRequestError, match="thread=False") as caught:
        client.messages.create(**ASK | {"extra_body": {"thread": {"type": "create"}}})
    assert (caught.value.body["type"], caught.value.body["error"]["type"]) == ("error", "invalid_request_error")
    with pytest.raises(anthropic.NotFoundError) as caught:
        client.messages.create(**ASK | {"model": "other"})
    assert caught.value.body["error"]["type"] == "not_found_error"


def test_a_prefill_is_continued(client, omni):
    messages = [*ASK["messages"], {"role": "assistant", "content": '{"colour": "gr'}]
    shape = {"format": {"type": "json_schema", "schema": Verdict.model_json_schema() | {"additionalProperties": False}}}
    reply = client.messages.create(**ASK | {"messages": messages}, output_config=shape)
    assert Verdict.model_validate_json(messages[-1]["content"] + reply.content[0].text).colour == "green"


def shown(omni, content, **fields):
    """The prompt of a message with this content."""
    chat = Messages({"messages": [{"role": "user", "content": content}]} | fields, None).request.chat
    return omni.whole({"tokens": omni.whole(chat, "/tokenize")["tokens"]}, "/detokenize")["prompt"]


def test_documents_and_failed_results_reach_the_model(omni):
    text = {"type": "text", "text": "At nine."}
    source = {"type": "text", "media_type": "text/plain", "data": "At nine."}
    document = {"type": "document", "source": source, "title": "Ferry", "context": "Summer"}
    framed = "<document>\n<title>Ferry</title>\n<context>Summer</context>\nAt nine.\n</document>"
    assert framed in shown(omni, [document])
    assert framed in shown(omni, [document | {"source": {"type": "content", "content": [text]}}])
    found = {"type": "search_result", "source": "the quay", "title": "Ferry", "content": [text]}
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": [document, found]}
    assert f"tool\n{framed}\n<search_result>\n<title>Ferry</title>\n<source>the quay" in shown(omni, [result])
    assert "tool\nError:\nNo file.<" in shown(omni, [result | {"content": "No file.", "is_error": True}])


def test_a_system_message_that_clears(omni):
    note = {"role": "system", "content": "For now.", "clear_at": "next_user_message"}
    assert "For now." in shown(omni, "", messages=[*ASK["messages"], note])
    assert "For now." not in shown(omni, "", messages=[*ASK["messages"], note, *ASK["messages"]])


def test_hosted_tools_are_left_out_and_counting_agrees(client):
    search = {"type": "web_search_20250305", "name": "web_search"}
    used = [
        {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}},
        {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []},
        {"type": "text", "text": "Nothing."},
    ]
    messages = [*ASK["messages"], {"role": "assistant", "content": used}, *ASK["messages"]]
    asked = {"model": "tiny", "messages": messages, "tools": [search, *TOOLS], "system": "Search."}
    reply = client.messages.create(**asked, max_tokens=1)
    pointers = [each["pointer"] for each in reply.maskwright["left_out"]]
    assert pointers == ["#/messages/1/content/0", "#/messages/1/content/1", "#/tools/0"]
    assert client.beta.messages.count_tokens(**asked).input_tokens == prompt_tokens(reply)
    with pytest.raises(anthropic.BadRequestError, match="no hosted tool"):
        client.messages.create(**asked, max_tokens=1, tool_choice={"type": "tool", "name": "web_search"})


def test_a_prompt_may_be_read_without_a_reply(client):
    reply = client.messages.create(**ASK | {"max_tokens": 0})
    assert (reply.content, reply.stop_reason, reply.usage.output_tokens) == ([], "max_tokens", 0)


def test_an_overflow_has_anthropic_s_words(client):
    long = ASK | {"messages": [{"role": "user", "content": "a " * 4000}]}
    with pytest.raises(anthropic.BadRequestError, match=r"prompt is too long: \d+ tokens > 4096 maximum"):
        client.beta.messages.create(**long, context_management={"edits": [{"type": "clear_thinking_20251015"}]})
