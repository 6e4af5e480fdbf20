"""Stop tokens in a style's markers, and control tokens that a constraint names."""

import pytest

import maskwright as mw
from maskwright.chat import ParameterStyle, ToolStyle
from maskwright.chat.dialect import Dialect
from tests.chat.families import (
    MODEL_OPENS,
    PLAIN_TEMPLATE,
    PROMPT_OPENS,
    ask,
    calls_of,
    chat_for,
    encode,
    make_chat,
    passes,
    tool,
    walk,
    written,
)

SAY = tool("say", {"properties": {"text": {"type": "string"}}, "required": ["text"], "additionalProperties": False})
TAGGED = ParameterStyle("<", "=", ";")
STOPPING = [
    (ToolStyle("json", "<call>$name$arguments<|end|>"), '<call>say{"text": "«<|end|>»"}'),
    (ToolStyle("tagged", "<call>$name:$arguments~\n.<|end|>", parameters=TAGGED), "<call>say:<text=«<|end|>»;\n."),
    (ToolStyle("bare", "<call>$name:$arguments<|end|>", parameters=TAGGED), "<call>say:<text=«<|end|>»;"),
    (
        ToolStyle("block", "$name$arguments", opening="<calls>", separator=",", closing="</calls><|end|>"),
        '<calls>say{"text": "«<|end|>»"}</calls>',
    ),
]


@pytest.mark.parametrize(("style", "call"), STOPPING, ids=lambda value: getattr(value, "name", ""))
@pytest.mark.parametrize("fields", [{}, {"tool_choice": "required"}, {"guided_regex": ".*"}])
def test_a_stop_token_may_close_a_call(style, call, fields):
    chat = make_chat(PLAIN_TEMPLATE, tool_style=style)
    turn, tokens = ask(chat, tools=[SAY], **fields), encode(chat, call)
    assert passes(turn, tokens)
    message = turn.parse(tokens)
    assert (message["content"], calls_of(message)) == (None, [("say", {"text": "<|end|>"})])
    if "guided_regex" not in fields:
        assert not passes(turn, encode(chat, call + "«<|end|>»"))
        for seed in range(5):
            reply = walk(turn, seed, lead=encode(chat, "«" + style.triggers[0] + "»", stop=False), max_tokens=60)
            assert all(set(arguments) == {"text"} for _, arguments in calls_of(turn.parse(reply)))


@pytest.mark.parametrize("style", [style for style, _ in STOPPING], ids=lambda style: style.name)
def test_that_stop_token_is_never_content(style):
    chat = make_chat(PLAIN_TEMPLATE, tool_style=style)
    turn, tokens = ask(chat, tools=[SAY]), encode(chat, "Say «<|end|>» now. ")
    assert passes(turn, tokens) and turn.parse(tokens)["content"] == "Say <|end|> now. "


CONSTRAINTS = [
    {"guided_regex": "<think>[a-z]+</think>yes"},
    {"guided_grammar": 'root ::= "<think>" [a-z]+ "</think>" "yes"'},
    {"guided_grammar": 'start: "<think>" /[a-z]+/ "</think>" "yes"'},
]


@pytest.mark.parametrize("constraint", CONSTRAINTS)
@pytest.mark.parametrize("answer", ["<think>hm</think>yes", "«<think>hm</think>»yes", "<think>hm«</think>»yes"])
def test_a_constraint_may_write_the_thinking_markers_itself(constraint, answer):
    for opener, before, reasoning in [(MODEL_OPENS, "", None), (PROMPT_OPENS, "So.</think>", "So.")]:
        chat = chat_for("hermes", opener)
        turn, tokens = ask(chat, **constraint), encode(chat, before + answer)
        assert passes(turn, tokens)
        message = turn.parse(tokens)
        assert (message.get("reasoning_content"), message["content"]) == (reasoning, "<think>hm</think>yes")


def test_an_answer_that_opens_like_a_call_is_one_only_if_it_is_valid():
    chat = chat_for("hermes")
    turn = ask(chat, tools=[SAY], guided_regex="<tool_call>[a-z]+</tool_call><\\|never\\|>")
    answer = "<tool_call>no</tool_call><|never|>"
    assert passes(turn, encode(chat, answer))
    assert turn.parse(encode(chat, answer)) == {"role": "assistant", "content": answer}
    call = encode(chat, written("hermes", ("say", {"text": "a"})))
    assert passes(turn, call) and calls_of(turn.parse(call)) == [("say", {"text": "a"})]


def token(name):
    return {"type": "token", "token": name}


@pytest.mark.parametrize("opener", ["", MODEL_OPENS])
def test_a_constraint_of_tokens(opener):
    chat = chat_for("hermes", opener)
    turn, tokens = ask(chat, structural_tag=token("<|never|>")), encode(chat, "<|never|>")
    assert passes(turn, tokens) and turn.parse(tokens)["content"] == "<|never|>"
    with pytest.raises(mw.RequestError, match=r"^structural_tag: .*missing"):
        ask(chat, structural_tag=token("<|missing|>"))


def test_a_blank_that_only_a_whole_token_can_bring_is_still_content():
    chat = chat_for("hermes", PROMPT_OPENS)
    spell = chat.vocabulary.token_bytes
    word = next(each for each in range(600) if spell(each).startswith(b" ") and spell(each).strip().isalpha())
    turn, tokens = ask(chat, structural_tag=token(word)), [*encode(chat, "So.</think>", stop=False), word]
    assert passes(turn, tokens) and turn.parse(tokens)["content"] == spell(word).decode()


@pytest.mark.parametrize("drops_space", [False, True])
@pytest.mark.parametrize(("pattern", "is_blank"), [("a", False), (" a", True), ("\n?a", True), ("é", False)])
def test_a_space_that_the_vocabulary_drops_is_no_blank(drops_space, pattern, is_blank):
    vocabulary = mw.Vocabulary([b"a", b" a", b" ", b"\n", b""], stop_ids=[4], drops_leading_space=drops_space)
    start = mw.Matcher(mw.regex(pattern), vocabulary)
    assert Dialect(vocabulary, STOPPING[0][0], None).may_begin_blank(start) == is_blank
    assert start.tokens == []
