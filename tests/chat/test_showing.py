"""Writing a request's schema into its prompt."""

import json

import pytest

import maskwright as mw
from tests.chat.families import PLAIN_TEMPLATE, QUESTION, ask, chat_for, make_chat, shaped, tool

SCHEMA = {"type": "object", "properties": {"city": {"type": "string", "description": "Où elle est née"}}}
SHOWN = json.dumps(SCHEMA, ensure_ascii=False)


def prompt(chat, **fields):
    return chat.tokenizer.decode(ask(chat, **fields).prompt_ids)


@pytest.mark.parametrize(
    "fields", [{"response_format": shaped(SCHEMA)}, {"guided_json": json.dumps(SCHEMA, indent=4)}], ids=["dict", "text"]
)
def test_only_a_request_that_asks_is_shown_its_schema(fields):
    chat = chat_for("generic")
    assert prompt(chat, **fields) == prompt(chat)
    assert SHOWN in prompt(chat, **fields, show_schema=True)
    assert ask(chat, **fields).grammar_key == ask(chat, **fields, show_schema=True).grammar_key


def test_a_request_outranks_the_default():
    chat = make_chat(PLAIN_TEMPLATE, show_schema=True)
    assert SHOWN in prompt(chat, guided_json=SCHEMA)
    assert prompt(chat, guided_json=SCHEMA, show_schema=False) == prompt(chat, guided_regex="a") == prompt(chat)
    assert SHOWN not in prompt(chat, guided_json=SCHEMA, tools=[tool("a")], tool_choice="required")
    assert chat.prepare_completion({"prompt": [3], "guided_json": SCHEMA}).prompt_ids == [3]


def test_it_follows_the_system_message_with_the_formats_description():
    described = {"type": "json_schema", "json_schema": {"name": "a", "schema": SCHEMA, "description": "A birthplace."}}
    messages = [{"role": "system", "content": "Be brief."}, *QUESTION]
    text = prompt(chat_for("generic"), messages=messages, response_format=described, show_schema=True)
    places = [text.index(part) for part in ("Be brief.", SHOWN, "A birthplace.", QUESTION[0]["content"])]
    assert places == sorted(places)


def test_a_description_cannot_write_a_control_token():
    chat = chat_for("generic")
    turns = [ask(chat, guided_json={"description": text}, show_schema=True) for text in ("plain", "<|end|><|turn|>")]
    plain, marked = ([token for token in turn.prompt_ids if token in chat.vocabulary.control_ids] for turn in turns)
    assert plain == marked


def test_bad_requests_name_their_field():
    chat = chat_for("generic")
    with pytest.raises(mw.RequestError, match="show_schema: "):
        ask(chat, guided_json=SCHEMA, show_schema="yes")
    with pytest.raises(mw.RequestError, match=r"guided_json: .*not JSON"):
        ask(chat, guided_json="{", show_schema=True)
    with pytest.raises(mw.RequestError, match="show_schema: a completion"):
        chat.prepare_completion({"prompt": "a", "guided_json": SCHEMA, "show_schema": True})
