"""What a request may compile, and what its tools may cost one another."""

import json

import pytest

import maskwright as mw
from maskwright.chat import tool_compiler
from maskwright.chat.calls import compile_arguments
from maskwright.chat.styles import GENERIC
from maskwright.frontends.regex import ecma_term
from maskwright.work import Work
from tests.chat.families import PLAIN_TEMPLATE, ask, encode, make_chat, passes, shaped, tool, written
from tests.test_work import NEEDS_SECOND_TRY, SECOND_TRY_LIMITS

LIMITS = mw.Limits(expansion_work=4000)


def record(name, keys, **more):
    properties = {f"{name}_{key}": {"type": "integer", "minimum": key} for key in range(keys)}
    return tool(name, {"properties": properties, "additionalProperties": False}, **more)


def calls(chat, turn, name, arguments):
    return passes(turn, encode(chat, written("generic", (name, arguments))))


def test_a_schema_that_needs_the_second_try_is_taken_everywhere():
    chat = make_chat(PLAIN_TEMPLATE, limits=SECOND_TRY_LIMITS)
    tag = {"type": "json_schema", "json_schema": NEEDS_SECOND_TRY}
    for turn in (ask(chat, response_format=shaped(NEEDS_SECOND_TRY)), ask(chat, structural_tag=tag)):
        assert turn.grammar.matches('{"mode": 1}') and not turn.grammar.matches('{"mode": 0}')
    for strict in (True, False):
        turn = ask(chat, tools=[tool("f", NEEDS_SECOND_TRY, strict=strict)])
        assert not turn.relaxed
        assert calls(chat, turn, "f", {"mode": 1}) and not calls(chat, turn, "f", {"mode": 0})


def test_an_odd_tool_leaves_the_others_their_whole_allowance():
    chat = make_chat(PLAIN_TEMPLATE, limits=LIMITS)
    turn = ask(chat, tools=[record("odd", 5000), record("large", 300), record("small", 2)])
    assert [each.pointer for each in turn.relaxed] == ["#/tools/0/function/parameters"]
    assert calls(chat, turn, "odd", {"any": 1})
    assert calls(chat, turn, "large", {"large_9": 9}) and not calls(chat, turn, "large", {"large_9": 8})


def test_many_odd_tools_take_little_more_than_two(monkeypatch):
    allowances = []

    def spy(parameters, *, work, **options):
        if parameters != "{}":
            allowances.append(work.left)
        return compile_arguments(parameters, work=work, **options)

    chat = make_chat(PLAIN_TEMPLATE, limits=LIMITS)
    monkeypatch.setattr(tool_compiler, "compile_arguments", spy)
    turn = ask(chat, tools=[*(record(f"odd{n}", 2500) for n in range(7)), record("small", 2)])
    assert allowances == [4000, 4000, 1000, 250, 62, 40, 40, 40]
    assert len(turn.relaxed) == 7 and not calls(chat, turn, "small", {"any": 1})


def test_too_many_tools_are_refused_whether_or_not_they_are_cached():
    chat, tools = make_chat(PLAIN_TEMPLATE, limits=LIMITS), [record(f"t{n}", 20) for n in range(100)]

    def refusal():
        with pytest.raises(mw.RequestError, match=r"^tools: .*expansion_work=4000") as caught:
            ask(chat, tools=tools)
        return str(caught.value)

    cold = refusal()
    for start in range(0, 100, 10):
        assert not ask(chat, tools=tools[start : start + 10]).relaxed
    assert refusal() == cold


def test_a_pattern_that_tools_share_is_paid_for_once():
    pattern, work = r"^[ab]*a[ab]{4}(?<=a.{3}b)\b.*$", Work()
    ecma_term(pattern, work)
    cost = work.limits.expansion_work - work.left
    chat = make_chat(PLAIN_TEMPLATE, limits=mw.Limits(expansion_work=5 * cost))
    assert not ask(
        chat, tools=[tool(f"t{n}", {"properties": {f"k{n}": {"pattern": pattern}}}) for n in range(9)]
    ).relaxed


def test_the_cores_steps_are_bounded_likewise():
    def searching(name, count):
        values = {"enum": [f"{name}-{n}" * 20 for n in range(count)], "pattern": f"^({name}-[0-9]+)+$"}
        return tool(name, {"properties": {"v": values}, "required": ["v"]})

    work = Work()
    compile_arguments(
        json.dumps(searching("t", 50)["function"]["parameters"]), GENERIC, work, strict=True, sealed=False
    )
    chat = make_chat(PLAIN_TEMPLATE, limits=mw.Limits(reply_steps=5 * work.allowance.spent))
    turn = ask(chat, tools=[searching("odd", 5000), searching("a", 50), searching("b", 50)])
    assert {each.pointer.split("/")[2] for each in turn.relaxed} == {"0"}
    with pytest.raises(mw.RequestError, match=r"^tools: .*reply_steps"):
        ask(chat, tools=[searching(f"t{n}", 50) for n in range(100)])
