"""The thinking block, and its budget."""

import numpy as np
import pytest

import maskwright as mw
from maskwright.chat import ThinkingStyle, tool_compiler
from tests.chat.families import (
    MODEL_OPENS,
    PLAIN_TEMPLATE,
    PROMPT_OPENS,
    allowed,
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
from tests.models import allowed_tokens

YES = {"guided_choice": ["yes"]}
OFF = {"chat_template_kwargs": {"enable_thinking": False}}
either_opener = pytest.mark.parametrize(("opener", "begin"), [(PROMPT_OPENS, ""), (MODEL_OPENS, "<think>")])
either_spelling = pytest.mark.parametrize("controls", [True, False])


@either_opener
@either_spelling
def test_the_constraint_starts_after_the_block(opener, begin, controls):
    chat = chat_for("xml", opener, controls)
    turn = ask(chat, **YES)
    for answer, valid in [("yes", True), ("\n\nyes", True), ("\n" * 9 + "yes", False), ("no", False), ("", False)]:
        assert passes(turn, encode(chat, f"{begin}no, < no\n</think>{answer}")) == valid
    assert not passes(turn, encode(chat, f"{begin}It cannot stop here."))
    assert passes(turn, encode(chat, "yes")) == bool(begin)
    message = turn.parse(encode(chat, f"{begin}\nno, < no\n</think>\n\nyes"))
    assert message == {"role": "assistant", "reasoning_content": "no, < no", "content": "yes"}


@either_opener
def test_a_call_follows_the_block(opener, begin):
    chat = chat_for("xml", opener)
    thought, call = f"{begin}Call «<tool_call></think>».", written("xml", ("ping", {}))
    for choice in ("auto", "required"):
        turn = ask(chat, tools=[tool("ping")], tool_choice=choice)
        tokens = encode(chat, f"{thought}</think>{call}")
        assert passes(turn, tokens)
        message = turn.parse(tokens)
        assert (message["reasoning_content"], message["content"]) == ("Call <tool_call></think>.", None)
        assert calls_of(message) == [("ping", {})]
        assert passes(turn, encode(chat, thought)) == (choice == "auto")


@either_opener
def test_plain_chat_is_parsed_without_a_matcher(opener, begin):
    chat = chat_for("xml", opener)
    turn = ask(chat)
    assert turn.matcher() is None
    assert turn.parse(encode(chat, f"{begin}Hm.</think>\n\nHi."))["content"] == "Hi."
    assert turn.parse(encode(chat, f"{begin}Hm", stop=False))["reasoning_content"] == "Hm"


@either_opener
@pytest.mark.parametrize(
    ("default", "fields", "thinks"),
    [
        (None, {}, True),
        (None, OFF, False),
        (False, {}, False),
        (False, {"chat_template_kwargs": {"enable_thinking": True}}, True),
        (False, {"chat_template_kwargs": {"thinking": True}}, True),
        (False, {"reasoning_effort": "low"}, True),
        (True, {"reasoning_effort": "none"}, False),
        (True, {"reasoning_effort": "high"} | OFF, False),
    ],
)
def test_the_switch(opener, begin, default, fields, thinks):
    chat = make_chat(PLAIN_TEMPLATE + opener, "<think> </think>", thinking=default)
    assert passes(ask(chat, **YES, **fields), encode(chat, f"{begin}Hm.</think>yes")) == thinks


@either_spelling
def test_a_stray_marker_at_the_end_of_the_prompt_opens_nothing(controls):
    chat = make_chat("{# <think> #}{{ messages[0].content }}", "<think> </think>" * controls)
    turn = chat.prepare({"messages": [{"role": "user", "content": "Say <think>"}]} | YES)
    assert passes(turn, encode(chat, "yes"))
    assert not passes(turn, encode(chat, "Hm.</think>yes"))


def test_other_markers_can_be_given():
    chat = make_chat(PLAIN_TEMPLATE, thinking_style=ThinkingStyle("((", "))"))
    turn = ask(chat, **YES)
    assert turn.parse(encode(chat, "((a)b))yes"))["reasoning_content"] == "a)b"
    assert passes(turn, encode(chat, "((a)b))yes"))
    assert not passes(turn, encode(chat, "((a)))yes"))
    assert not passes(ask(chat, **YES, **OFF), encode(chat, "((a))yes"))


@pytest.mark.parametrize("format", [{"type": "any_text"}, {"type": "dispatch", "rules": [["#", {"value": "1"}]]}])
def test_the_free_text_of_a_tag_leaves_the_block_and_the_calls_alone(format):
    chat = chat_for("hermes", MODEL_OPENS)
    turn = ask(chat, structural_tag={"format": format}, tools=[tool("a")])
    assert turn.parse(encode(chat, "<think>Hm.</think>a"))["reasoning_content"] == "Hm."
    assert passes(turn, encode(chat, "<think>Hm.</think>a<|image|>"))
    assert not any(passes(turn, encode(chat, text)) for text in ("a<think>", "a</think>", "<tool_call>b"))


def test_what_a_constraint_allows_is_never_taken_for_markup():
    chat = chat_for("xml", PROMPT_OPENS)
    assert ask(chat, guided_regex=" +a").parse(encode(chat, "Hm.</think>  a"))["content"] == "  a"
    chat = chat_for("xml", MODEL_OPENS, False)
    assert (
        ask(chat, guided_regex=".{20}").parse(encode(chat, "<think>a</think>abcd"))["content"] == "<think>a</think>abcd"
    )


@either_opener
@either_spelling
@pytest.mark.parametrize("budget", [0, 1, 12])
def test_a_budget_closes_the_block(opener, begin, controls, budget):
    chat = chat_for("xml", opener, controls)
    turn, closing = ask(chat, thinking_budget=budget, **YES), len("</think>") if not controls else 1
    for seed in range(6):
        tokens = walk(turn, seed, lead=encode(chat, begin, stop=False), max_tokens=None if seed % 2 else 40)
        parser = turn.parser()
        for token in tokens:
            parser.feed(token)
        assert parser.reasoning_tokens <= budget + closing
        assert turn.parse(tokens)["content"] == "yes"


@pytest.fixture
def budgeted():
    chat = chat_for("xml", PROMPT_OPENS)
    [word], [end] = encode(chat, "q", stop=False), encode(chat, "</think>", stop=False)
    return chat, ask(chat, thinking_token_budget=3), word, end


def test_a_budget_holds_in_a_batch_and_across_fork_and_rollback(budgeted):
    chat, turn, word, end = budgeted
    matcher, mask = turn.matcher(), mw.allocate_mask(2, chat.vocabulary.size)
    assert matcher.accept(word) and matcher.accept(word)
    twin = matcher.fork()
    assert matcher.accept(word) and not matcher.accept(word)
    mw.fill_masks([matcher, twin], mask)
    assert allowed_tokens(mask[0]) == [end]
    assert word in allowed_tokens(mask[1])
    assert matcher.accept(end) and matcher.accept(word)
    assert matcher.tokens == [word, word, word, end, word]
    matcher.rollback(2)
    assert allowed(matcher) == [end]
    matcher.rollback()
    assert allowed(matcher) == allowed(twin)
    assert matcher.accept(word) and allowed(matcher) == [end]
    assert twin.accept(end) and all(map(twin.accept, [word] * 9))
    with pytest.raises(ValueError, match="roll back"):
        matcher.rollback(4)
    assert type(matcher) is mw.Matcher
    assert turn.grammar.matches("Many more than three tokens.</think>")


def test_a_free_reply_may_stop_only_before_its_budget_is_spent(budgeted):
    chat, turn, word, _ = budgeted
    matcher = turn.matcher()
    assert [matcher.accept(word) and matcher.can_stop for _ in range(3)] == [True, True, False]
    assert allowed(ask(chat, thinking_budget=0).matcher()) == encode(chat, "</think>", stop=False)
    assert passes(ask(chat, thinking_budget=2**31 - 1), encode(chat, "Hm.</think>Hi."))


def test_a_character_is_begun_only_if_the_budget_lets_it_end(budgeted):
    chat, turn, word, end = budgeted
    first, second = chat._dialect.byte_tokens("é".encode())
    assert passes(turn, [word, first, second, end])
    assert not passes(turn, [word, word, first])


def test_a_closing_marker_in_letters_runs_on_past_the_budget():
    chat = chat_for("xml", PROMPT_OPENS, False)
    turn = ask(chat, thinking_budget=3, **YES)
    assert passes(turn, encode(chat, "«qq</think>»yes")) and passes(turn, encode(chat, "«qqq</think>»yes"))
    assert not passes(turn, encode(chat, "«qq</th q</think>»yes"))


def test_requests_that_differ_in_their_budgets_share_their_tools(monkeypatch):
    chat, tools = make_chat(PLAIN_TEMPLATE + PROMPT_OPENS, "<think> </think>"), [tool("ping")]
    short = ask(chat, tools=tools, thinking_budget=1)
    monkeypatch.delattr(tool_compiler, "compile_arguments")
    long, tokens = ask(chat, tools=tools, thinking_budget=2), encode(chat, "«qq»</think>")
    assert short.grammar_key != long.grammar_key
    assert passes(long, tokens) and not passes(short, tokens)


def test_a_budget_holds_in_a_draft(budgeted):
    chat, turn, word, end = budgeted
    matcher, mask = turn.matcher(), mw.allocate_mask(6, chat.vocabulary.size)
    assert matcher.fill_draft_masks([word] * 5, mask) == 3
    assert allowed_tokens(mask[3]) == [end]
    assert np.all(mask[4:] == -1)
    assert matcher.fill_draft_masks([word, word, word, end, word], mask) == 5
    assert matcher.tokens == []


def test_both_budgets_count_the_same_tokens(budgeted):
    chat, turn, word, end = budgeted
    matcher = turn.matcher(6)
    assert all(map(matcher.accept, [word, word, word, end, word]))
    assert allowed(matcher) == list(chat.vocabulary.stop_ids)


def test_a_budget_without_a_block_asks_for_nothing():
    assert ask(chat_for("xml", PROMPT_OPENS), thinking_budget=3, **OFF).matcher() is None
    with pytest.raises(mw.RequestError, match="thinking_budget: must be from 0"):
        ask(chat_for("xml"), thinking_budget=-1)
