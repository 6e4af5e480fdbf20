"""What agents ask of the Responses protocol, through OpenAI's own client."""

import json
import re

import openai
import pydantic
import pytest
from openai.types.responses import Response, ResponseStreamEvent

from maskwright.errors import RequestError
from maskwright.server.protocols.responses import Responses
from tests.server.bodies import OK
from tests.server.running import RESPONSES

SAY = {"model": "tiny", "temperature": 0, "input": "Hello", "max_output_tokens": 6}
CALL = SAY | {"max_output_tokens": 150, "max_tool_calls": 1, "extra_body": {"grammar_budget": True}}
LARK = {"type": "grammar", "syntax": "lark", "definition": 'start: "dial \\"" DIGIT DIGIT "\\""\nDIGIT: /[0-9]/'}
DIAL = {"type": "custom", "name": "dial", "format": LARK}
CHECK = {"type": "function", "name": "check", "parameters": OK, "strict": True}
NOTES = {"type": "namespace", "name": "notes", "description": "The notes.", "tools": [CHECK, DIAL]}


@pytest.fixture(scope="module")
def client(omni):
    with openai.OpenAI(base_url=f"{omni.url}/v1", api_key="unused", max_retries=0) as client:
        yield client


def as_chat(**body):
    return Responses({"input": "Hello"} | body, lambda key: None).request.chat


def test_a_custom_tool_is_enforced_and_streamed(client):
    events = list(
        client.responses.create(
            **CALL, tools=[CHECK, DIAL], tool_choice={"type": "custom", "name": "dial"}, stream=True
        )
    )
    for event in events:
        pydantic.TypeAdapter(ResponseStreamEvent).validate_python(event.to_dict())
    by_type = {event.type.removeprefix("response."): event for event in events}
    pieces = [event.delta for event in events if event.type == "response.custom_tool_call_input.delta"]
    (call,) = by_type["completed"].response.output
    assert re.fullmatch(r'dial "\d\d"', call.input) and (call.type, call.name) == ("custom_tool_call", "dial")
    assert len(pieces) > 3 and "".join(pieces) == by_type["custom_tool_call_input.done"].input == call.input
    assert by_type["output_item.done"].item == call and by_type["output_item.added"].item.input == ""


def test_a_call_in_a_namespace_comes_back_as_it_is_replayed(client):
    choice = {"type": "function", "name": "check", "namespace": "notes"}
    reply = client.responses.create(**CALL, tools=[CHECK, NOTES], tool_choice=choice)
    (call,) = Response.model_validate(reply.to_dict()).output
    assert (call.namespace, call.name, list(json.loads(call.arguments))) == ("notes", "check", ["ok"])
    chat = as_chat(input=[call.to_dict()], tools=[CHECK, NOTES])
    assert chat["messages"][0]["tool_calls"][0]["function"]["name"] == chat["tools"][1]["function"]["name"] != "check"
    assert "The notes." in chat["tools"][1]["function"]["description"]


@pytest.mark.parametrize(
    ("chosen", "names"),
    [
        ([{"type": "function", "name": "check"}, {"type": "web_search"}], ["check"]),
        ([{"type": "custom", "name": "dial"}], ["notes.dial"]),
        ([{"type": "namespace", "name": "notes"}], ["notes.check", "notes.dial"]),
    ],
)
def test_allowed_tools_in_namespaces(chosen, names):
    chat = as_chat(tools=[CHECK, NOTES], tool_choice={"type": "allowed_tools", "mode": "auto", "tools": chosen})
    assert [tool["function"]["name"] for tool in chat["tool_choice"]["allowed_tools"]["tools"]] == names


def test_tools_may_come_as_an_item():
    item, hello = (
        {"type": "additional_tools", "role": "developer", "tools": [CHECK, NOTES]},
        {"role": "user", "content": "Hello"},
    )
    assert as_chat(input=[item, hello, item], tools=[CHECK]) == as_chat(tools=[CHECK, NOTES])


def test_text_after_a_call_stays_in_the_message_that_made_it():
    before, after = ({"role": "assistant", "content": text} for text in ("Before", "After"))
    call = {"type": "function_call", "call_id": "call_1", "name": "check", "arguments": "{}"}
    (message,) = as_chat(input=[before, call, after])["messages"]
    assert [part["text"] for part in message["content"]] == ["Before", "After"] and len(message["tool_calls"]) == 1


def test_max_tool_calls(client):
    eager = CALL | {"tools": [CHECK], "tool_choice": "required", "max_output_tokens": 300}
    opener, stop = (
        client.post("/tokenize", body={"prompt": text}, cast_to=object)["tokens"][0]
        for text in ("<tool_call>", "<|im_end|>")
    )
    eager["extra_body"] = {"grammar_budget": True, "logit_bias": {opener: 100, stop: -100}}
    assert [len(client.responses.create(**eager | {"max_tool_calls": most}).output) for most in (1, 2)] == [1, 2]


def test_stored_responses_stand_for_their_conversation(client):
    first = client.responses.create(**SAY, instructions="Not carried over.")
    second = client.responses.create(**SAY | {"input": "More"}, previous_response_id=first.id)
    assert client.responses.retrieve(first.id) == first and second.previous_response_id == first.id
    hello, more = ({"role": "user", "content": text} for text in ("Hello", "More"))
    history = [hello, *first.output, more, *second.output, more]
    references = [item if isinstance(item, dict) else {"type": "item_reference", "id": item.id} for item in history]
    replies = [client.responses.create(**SAY | {"input": given}, store=False) for given in (history, references)]

    client.responses.delete(first.id)
    replies.append(client.responses.create(**SAY | {"input": "More"}, previous_response_id=second.id))
    assert len({(reply.usage.input_tokens, reply.maskwright["token_sha"]) for reply in replies}) == 1
    with pytest.raises(openai.BadRequestError, match=r"input\[1\]: Item with id .* not found"):
        client.responses.create(**SAY | {"input": references})
    with pytest.raises(openai.BadRequestError, match="twice"):
        client.responses.create(**SAY | {"input": [references[3], references[3]]})


def test_a_streamed_call_is_stored_with_the_tools_of_its_input(client):
    items = [{"type": "additional_tools", "role": "developer", "tools": [NOTES]}, {"role": "user", "content": "Hello"}]
    forced = CALL | {"tool_choice": {"type": "custom", "name": "dial"}}
    first = list(client.responses.create(**forced | {"input": items}, stream=True))[-1].response
    result = {"type": "custom_tool_call_output", "call_id": first.output[0].call_id, "output": "Ringing."}
    chained = client.responses.create(**forced | {"input": [result]}, previous_response_id=first.id)
    spelled_out = client.responses.create(**forced | {"input": [*items, *first.output, result]})
    assert (chained.usage.input_tokens, chained.maskwright) == (spelled_out.usage.input_tokens, spelled_out.maskwright)


def test_store_false_keeps_nothing(client, omni):
    size = omni.server.service.store.size
    reply = client.responses.create(**SAY, store=False)
    assert omni.server.service.store.size == size and re.fullmatch("resp_[0-9a-f]{32}", reply.id)
    with pytest.raises(openai.BadRequestError, match="not found") as caught:
        client.responses.create(**SAY, previous_response_id=reply.id)
    assert (caught.value.code, caught.value.param) == ("previous_response_not_found", "previous_response_id")
    for act in (client.responses.retrieve, client.responses.delete):
        with pytest.raises(openai.NotFoundError):
            act(reply.id)


def test_a_store_that_is_not_true_keeps_nothing_and_an_odd_include_is_a_hint(omni):
    reply = omni.whole(SAY | {"store": "false", "include": "reasoning.encrypted_content"}, RESPONSES)
    assert omni.get(f"{RESPONSES}/{reply['id']}").status_code == 404


def test_a_hosted_tool_is_reported_only_to_the_request_that_sent_it(client):
    items = [{"type": "additional_tools", "tools": [{"type": "web_search"}]}, {"role": "user", "content": "Hello"}]
    first = client.responses.create(**SAY | {"input": items})
    assert first.maskwright["left_out"] == [{"pointer": "#/input/0/tools/0", "type": "web_search"}]
    assert "left_out" not in client.responses.create(**SAY, previous_response_id=first.id).maskwright


def test_another_protocol_s_choice_is_not_taken_for_a_hosted_tool():
    with pytest.raises(RequestError, match=r'^tool_choice: must be the string "none"'):
        as_chat(tools=[CHECK], tool_choice={"type": "auto"})


def test_hosted_tools_and_their_past_uses_are_left_out_and_reported(client):
    searched = {"type": "web_search_call", "id": "ws_1", "status": "completed", "action": {"type": "search"}}
    items = [{"role": "user", "content": "Hello"}, searched]
    reply = client.responses.create(**SAY | {"input": items}, tools=[{"type": "web_search"}, CHECK])
    assert reply.maskwright["left_out"] == [
        {"pointer": "#/tools/0", "type": "web_search"},
        {"pointer": "#/input/1", "type": "web_search_call"},
    ]
    assert reply.usage.input_tokens == client.responses.create(**SAY, tools=[CHECK]).usage.input_tokens


def test_counting(client):
    asked = {"model": "tiny", "instructions": "Be brief.", "input": "Hello", "tools": [NOTES]}
    counted = client.responses.input_tokens.count(**asked)
    assert counted.object == "response.input_tokens"
    assert counted.input_tokens == client.responses.create(**asked, max_output_tokens=1).usage.input_tokens
    assert client.responses.input_tokens.count(input="a " * 4000).input_tokens > 4096


def test_an_overflow_is_an_error_whatever_the_hints_say(omni):
    body = {"input": "a " * 4000, "truncation": "auto", "context_management": [{"type": "compaction"}]}
    *_, last = omni.events(body, RESPONSES)
    assert last["type"] == "response.failed"
    for error in (omni.refusal(body, RESPONSES), last["response"]["error"]):
        assert error["code"] == "context_length_exceeded"
        assert re.search(r"prompt is too long: \d+ tokens > 4096 maximum", error["message"])
