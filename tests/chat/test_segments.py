"""Replies whose text has markers too: channels, wrapped answers, and a block that is closed without being opened."""

import pickle
from functools import cache, partial

import pytest

from maskwright.chat import styles
from tests.chat import replies
from tests.chat.families import QUESTION, ask, calls_of, encode, make_chat, passes, tool

_CALLS = "{% for c in m.tool_calls %}<c>{{ c.function.name }}:{{ c.function.arguments | tojson }}</c>{% endfor %}"
_THOUGHT = "{% if m.reasoning_content %}<t>{{ m.reasoning_content }}</t>{% endif %}"
_NEXT = "<|end|><|start|>assistant"
CHANNELS = (
    "{{ tools | tojson }}{% for m in messages %}<|start|>{{ m.role }}"
    "{% if m.role != 'assistant' %}<|message|>{{ m.content }}<|end|>{% else %}"
    f"{{% if m.thinking %}}<|channel|>analysis<|message|>{{{{ m.thinking }}}}{_NEXT}{{% endif %}}"
    "{% if m.tool_calls %}{% set f = m.tool_calls[0].function %}{{ ' to=functions.' + f.name }}"
    "<|channel|>commentary json<|message|>{{ f.arguments | tojson }}<|call|>"
    "{% else %}<|channel|>final<|message|>{{ m.content }}<|return|>{% endif %}{% endif %}{% endfor %}"
    "{{ '<|start|>assistant' if add_generation_prompt }}"
)
TURNS = {
    "wrapped": (_THOUGHT + "{% if m.tool_calls %}CALLS{% else %}<a>{{ m.content }}</a>{% endif %}", ""),
    "preamble": (_THOUGHT + "{% if m.content %}<a>\n{{ m.content }}\n</a>{% endif %}CALLS", ""),
    "empty text": (_THOUGHT + "{% if m.content is string %}<a>{{ m.content }}</a>{% endif %}CALLS", ""),
    "calls inside": (_THOUGHT + "<a>{{ m.content }}CALLS</a>", ""),
    "opened answer": (
        "{% if thinking %}<t>{{ m.reasoning_content }}</t>{% endif %}<a>{{ m.content }}</a>CALLS<z>",
        "{{ '<t>' if thinking else '<a>' }}",
    ),
    "closed alone": ("{{ '<t>' + m.reasoning_content if m.reasoning_content }}</t>{{ m.content }}CALLS", ""),
    "always a block": ("<t>{{ m.reasoning_content }}</t>\n{{ m.content }}CALLS", ""),
}


@cache
def chat_with(name, controls=True):
    if name == "harmony":
        return channels()
    turn, prompt = TURNS[name]
    source = (
        "{{ tools | tojson }}{% for m in messages %}<|turn|>{{ m.role }}:{% if m.role != 'assistant' %}{{ m.content }}"
        f"{{% else %}}{turn.replace('CALLS', _CALLS)}{{% endif %}}<|end|>{{% endfor %}}"
        f"{{% if add_generation_prompt %}}<|turn|>assistant:{prompt}{{% endif %}}"
    )
    return make_chat(source, "<t> </t> <a> </a> <c> </c> <z>" * controls)


def channels():
    markers = "<|return|> <|call|> <|start|> <|message|> <|channel|> <|constrain|>"
    return make_chat(CHANNELS, markers, "<|return|> <|call|>", eos_token="<|return|>")


@pytest.mark.parametrize(
    ("name", "controls"), [("harmony", True), *((name, controls) for name in TURNS for controls in (True, False))]
)
def test_every_choice_budget_and_format(name, controls):
    chat = chat_with(name, controls)
    assert chat.tool_style.name == ("harmony" if name == "harmony" else "inferred")
    replies.check_calls(chat, one_call=name == "harmony")
    replies.check_choices(chat)
    replies.check_reasoning(chat)
    replies.check_walks(chat, range(2))
    replies.check_custom_tools(chat, partial(replies.reply, chat))


def test_channels_are_inferred_too(monkeypatch):
    monkeypatch.setattr(styles, "_STYLES", {})
    chat = channels()
    replies.check_calls(chat, one_call=True)
    replies.check_reasoning(chat)


@pytest.mark.parametrize("controls", [True, False])
@pytest.mark.parametrize("name", [name for name in TURNS if name != "wrapped"])
def test_text_before_calls(name, controls):
    chat = chat_with(name, controls)
    tokens = replies.reply(chat, ("edit_all", {}), content="On it.")
    message = replies.read(ask(chat, tools=replies.EDITS, **replies.thinks(False)), tokens)
    assert (message["content"], calls_of(message)) == ("On it.", [("edit_all", {})])
    assert not passes(ask(chat, tools=replies.EDITS, tool_choice="required", **replies.thinks(False)), tokens)


@pytest.mark.parametrize(
    "head",
    [
        " to=functions.ping<|channel|>commentary json",
        " to=functions.ping<|channel|>commentary <|constrain|>json",
        "<|channel|>commentary to=functions.ping <|constrain|>json",
        "<|channel|>commentary to=functions.ping",
    ],
)
@pytest.mark.parametrize("preamble", [None, "On it."])
def test_both_places_of_the_recipient(head, preamble):
    chat = chat_with("harmony")
    before = f"<|channel|>analysis<|message|>Hm.{_NEXT}"
    before += f"<|channel|>commentary<|message|>{preamble}{_NEXT}" if preamble else ""
    turn = chat.attach(pickle.loads(pickle.dumps(ask(chat, tools=[tool("ping")]))))
    message = replies.read(turn, encode(chat, f"{before}{head}<|message|>{{}}<|call|>", stop=False))
    assert (message["reasoning_content"], message["content"], calls_of(message)) == ("Hm.", preamble, [("ping", {})])
    assert not passes(turn, encode(chat, f"{before}{head}<|message|>{{}}<|return|>", stop=False))


def test_a_format_holds_in_the_final_channel_only():
    chat = chat_with("harmony")
    turn = ask(chat, response_format={"type": "json_object"})
    assert replies.read(turn, encode(chat, "<|channel|>final <|constrain|>json<|message|>{}"))["content"] == "{}"
    assert not any(passes(turn, encode(chat, text)) for text in ("{}", "<|channel|>commentary<|message|>{}"))


def test_a_completion_has_no_segments():
    chat = chat_with("wrapped")
    turn = chat.prepare_completion({"prompt": "a", "guided_choice": ["b"]})
    assert replies.read(turn, encode(chat, "b"))["content"] == "b"


def test_a_constrained_answer_may_hold_the_letters_of_its_closing_marker():
    chat = chat_with("wrapped", False)
    assert replies.read(ask(chat, guided_regex=".*"), encode(chat, "<a>x</a>y</a></a>"))["content"] == "x</a>y</a>"


def test_a_constrained_answer_that_looks_like_a_call_is_content():
    chat = chat_with("calls inside", False)
    turn = ask(chat, tools=[tool("ping")], guided_regex=".*")
    assert replies.read(turn, encode(chat, "<a><c>ping:{no}</c></a>"))["content"] == "<c>ping:{no}</c>"
    assert calls_of(replies.read(turn, encode(chat, "<a><c>ping:{}</c></a>"))) == [("ping", {})]


def test_calls_need_no_empty_text_before_them():
    chat = chat_with("empty text")
    assert passes(ask(chat, tools=[tool("ping")], tool_choice="required"), encode(chat, "<c>ping:{}</c>"))


def test_a_prompt_may_open_the_answer():
    chat = chat_with("preamble")
    opened = make_chat(chat.tokenizer.chat_template + "{{ '<a>\n' if brief }}", "<t> </t> <a> </a> <c> </c>")
    turn = ask(opened, tools=[tool("ping")], chat_template_kwargs={"brief": True})
    assert replies.read(turn, encode(opened, "Hi.\n</a>"))["content"] == "Hi."
    assert calls_of(replies.read(turn, encode(opened, "Hi.\n</a><c>ping:{}</c>"))) == [("ping", {})]


def test_past_reasoning_goes_in_the_field_that_the_template_reads():
    chat = chat_with("harmony")
    messages = [*QUESTION, {"role": "assistant", "content": "Hi.", "reasoning_content": "Hm."}, *QUESTION]
    assert "analysis<|message|>Hm.<|end|>" in chat.tokenizer.decode(ask(chat, messages=messages).prompt_ids)
