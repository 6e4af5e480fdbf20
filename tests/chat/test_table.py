"""`ChatFormat` obeys the table of fields."""

import numpy as np
import pytest
from tokenizers.processors import TemplateProcessing

import maskwright as mw
from maskwright.chat.table import TABLE
from tests.chat.families import PLAIN_TEMPLATE, PROMPT_OPENS, ask, chat_for, encode, make_chat, passes, shaped, tool

ODD = {"type": "object", "properties": {"word": {"type": "string", "pattern": r"^(a+)\1$"}}, "required": ["word"]}


def complete(chat, **fields):
    return chat.prepare_completion({"prompt": "Go on."} | fields)


@pytest.mark.parametrize(("route", "prepare"), [("chat", ask), ("completions", complete)])
def test_a_field_that_is_not_read_and_asks_for_no_grammar_is_the_caller_s(route, prepare):
    chat = chat_for("hermes")
    plain = prepare(chat)
    for name, row in TABLE.items():
        if "." in name or route in row.routes:
            continue
        for value in row.idle + ("something",) * (not row.binds):
            turn = prepare(chat, **{name: value})
            assert (turn.prompt_ids, turn.grammar_key) == (plain.prompt_ids, plain.grammar_key)


@pytest.mark.parametrize("prepare", [ask, complete])
@pytest.mark.parametrize(
    "fields",
    [
        {"of_my_own_engine": 1, "guided_by": False, "function_call": ""},
        {"bad_words": ["a"], "allowed_token_ids": [1], "stop_regex": "a", "preserved_tokens": ["a"]},
        {"stop_token_ids": np.array([1, 2]), "prompt_embeds": np.ones((2, 2)), "input_ids": [1]},
        {"truncate_prompt_tokens": 9, "chat_template": "mine", "documents": [{}], "system": "Be brief.", "task": "a"},
        {"sampling_params": {"temperature": 0, "regex": None, "ebnf": ""}, "nvext": {"ignore_eos": True}},
        {"text": "Go on.", "format": "markdown", "output_format": "markdown", "output_config": {"effort": "low"}},
        {"text": {"verbosity": "low", "format": {"type": "text"}}, "tool_choice": "none"},
        {"thinking": True, "reasoning": {"exclude": True}},
        {"thinking": {"type": "auto", "budget_tokens": -1}, "reasoning": {"effort": "ultra"}},
        {"max_tokens": 5, "n_predict": 6, "repeat_penalty": 2, "repetition_penalty": 1},
        {"cache_salt": "a", "extra_key": "b"},
    ],
)
def test_an_engine_s_whole_request_is_taken(prepare, fields):
    chat = chat_for("hermes")
    turn = prepare(chat, **fields)
    assert (turn.prompt_ids, turn.grammar) == (prepare(chat).prompt_ids, None)


def test_a_completion_takes_the_chat_request_that_its_prompt_was_rendered_from():
    chat, fields = chat_for("hermes"), {"tools": [tool("f")], "thinking_budget": 3, "add_generation_prompt": False}
    assert complete(chat, **fields).grammar is None
    assert chat.prompt_ids({"prompt": "Go on.", "messages": None}) == complete(chat).prompt_ids


@pytest.mark.parametrize("prepare", [ask, complete])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("text", {"format": {"type": "json_object"}}),
        ("output_config", {"format": {"type": "json_schema", "schema": {}}}),
        ("output_format", {"type": "json_schema", "schema": {}}),
        ("format", "json"),
        ("format", {"type": "object"}),
        ("sampling_params", {"temperature": 0, "regex": "a"}),
        ("extra_body", {"nvext": {"guided_json": {}}}),
        ("guided_regexp", "a"),
        ("functions", [{"name": "f"}]),
        ("grammar_lazy", True),
        ("tool_choice", "required"),
    ],
)
def test_a_field_that_asks_for_a_grammar_is_never_ignored(prepare, name, value):
    with pytest.raises(mw.RequestError, match=f"^{name}: "):
        prepare(chat_for("hermes"), **{name: value})


@pytest.mark.parametrize("prepare", [ask, complete])
@pytest.mark.parametrize("fields", [{"regex": "a[0-9]"}, {"ebnf": 'root ::= "a" [0-9]'}])
def test_sglang_s_constraints(prepare, fields):
    chat = chat_for("hermes")
    turn = prepare(chat, **fields)
    assert passes(turn, encode(chat, "a1")) and not passes(turn, encode(chat, "aa"))


def test_spellings():
    chat = chat_for("hermes")
    assert ask(chat, grammar_budget=True, n_predict=7).max_tokens == 7
    assert ask(chat, grammar_budget=True, n_predict=-1).max_tokens is None
    assert ask(chat, grammar_budget=True, n_predict=7, max_tokens=9, max_new_tokens=8).max_tokens == 9
    assert ask(chat, thinking_budget_tokens=3, thinking_budget=3).thinking_budget == 3
    with pytest.raises(mw.RequestError, match=r"^max_new_tokens: must be from 1"):
        ask(chat, grammar_budget=True, max_new_tokens=0)


@pytest.mark.parametrize(
    "fields",
    [
        {"whitespace_pattern": "[ ]?"},
        {"guided_whitespace_pattern": "[ ]?"},
        {"structured_outputs": {"whitespace_pattern": "[ ]?", "_backend": None, "_backend_was_auto": False}},
    ],
)
def test_whitespace_pattern(fields):
    chat = chat_for("hermes")
    turn, wide = ask(chat, guided_json=True, **fields), encode(chat, '{"a":\n  1}')
    assert passes(turn, encode(chat, '{"a": 1}')) and not passes(turn, wide)
    assert passes(ask(chat, guided_json=True), wide)


@pytest.mark.parametrize(
    ("fields", "root"),
    [
        ({"response_format": shaped(ODD)}, "#/response_format/json_schema/schema"),
        ({"guided_json": ODD}, "#/guided_json"),
        ({"structural_tag": {"type": "json_schema", "json_schema": ODD}}, "#/structural_tag/json_schema"),
        ({"tools": [tool("f", ODD, strict=True)]}, "#/tools/0/function/parameters"),
    ],
)
def test_a_request_can_ask_to_relax_a_schema(fields, root):
    chat = chat_for("hermes")
    with pytest.raises(mw.RequestError, match="relax"):
        ask(chat, **fields)
    turn = ask(chat, on_unsupported="relax", **fields)
    assert [(each.keyword, each.pointer) for each in turn.relaxed] == [("pattern", f"{root}/properties/word/pattern")]
    if turn.constrained:
        assert passes(turn, encode(chat, '{"word": "b"}')) and not passes(turn, encode(chat, '{"word": 1}'))


def test_the_other_protocols_switches_for_thinking():
    chat = chat_for("hermes", PROMPT_OPENS)
    on, off = (ask(chat, reasoning_effort=effort).prompt_ids for effort in ("low", "none"))
    for fields in (
        {"thinking": {"type": "disabled"}},
        {"reasoning": {"enabled": False}},
        {"reasoning": {"effort": "none"}},
    ):
        assert ask(chat, **fields).prompt_ids == off != on
    turn = ask(chat, thinking={"type": "enabled", "budget_tokens": 5, "display": "omitted"})
    assert (turn.prompt_ids, turn.thinking_budget) == (on, 5)


def test_skip_special_tokens():
    chat = chat_for("hermes")
    reply = encode(chat, "a<|image|>b<tool_call>c«<|image|>»")
    assert ask(chat, skip_special_tokens=False).parse(reply)["content"] == "a<|image|>b<tool_call>c<|image|>"
    assert ask(chat, skip_special_tokens=True).parse(reply)["content"] == "abc<|image|>"
    asked = ask(chat, skip_special_tokens=True, guided_grammar='root ::= "a<|image|>"')
    assert asked.parse(encode(chat, "a<|image|>"))["content"] == "a<|image|>"


def test_add_special_tokens():
    chat = make_chat(PLAIN_TEMPLATE)
    turn = chat.tokenizer.convert_tokens_to_ids("<|turn|>")
    chat.tokenizer.backend_tokenizer.post_processor = TemplateProcessing(
        "<|turn|> $A", special_tokens=[("<|turn|>", turn)]
    )
    assert complete(chat).prompt_ids == [turn, *complete(chat, add_special_tokens=False).prompt_ids]
