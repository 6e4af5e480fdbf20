"""What must hold for any family, given only its `ChatFormat`: its template is the authority on how it writes."""

import json
import re

import jsonschema

from tests.chat.families import QUESTION, ask, calls_of, encode, named, passes, shaped, tool, walk
from tests.chat.test_styles import EDIT, INVALID, VALID
from tests.chat.test_walks import ANSWER, SCHEMAS, TOOLS, check

EDITS = [tool("edit", EDIT), tool("edit_all")]


def thinks(enabled):
    return {"chat_template_kwargs": {"enable_thinking": enabled, "thinking": enabled}}


def reply(chat, *calls, content="", reasoning=""):
    """The tokens that the template writes after its own prompt, up to the first stop token."""
    made = [{"id": f"call0000{n}", "function": {"name": c[0], "arguments": c[1]}} for n, c in enumerate(calls)]
    message = {"role": "assistant", "content": content} | ({"tool_calls": made} if calls else {})
    message |= {"reasoning_content": reasoning, "thinking": reasoning} if reasoning else {}
    options = {"tokenize": False, "tools": EDITS} | thinks(bool(reasoning))["chat_template_kwargs"]
    prompt = chat.tokenizer.apply_chat_template(QUESTION, add_generation_prompt=True, **options)
    whole = chat.tokenizer.apply_chat_template([*QUESTION, message], **options)
    assert whole.startswith(prompt)
    tokens = encode(chat, whole.removeprefix(prompt))
    return tokens[: 1 + next(place for place, token in enumerate(tokens) if token in chat.vocabulary.stop_ids)]


def read(turn, tokens):
    assert all(map(turn.matcher().accept, tokens)), turn.matcher().vocabulary.decode(tokens)
    return turn.parse(tokens)


def check_calls(chat, *, one_call, free_keys=True):
    valid = [arguments for arguments in VALID if free_keys or "meta" not in arguments]
    replies = [[("edit", arguments)] for arguments in valid] + [[("edit_all", {})]]
    several = [("edit", VALID[0]), ("edit_all", {}), ("edit", VALID[3])]
    for choice in ("required", "auto"):
        turn = ask(chat, tools=EDITS, tool_choice=choice, **thinks(False))
        for calls in replies + [several] * (not one_call):
            message = read(turn, reply(chat, *calls))
            assert (calls_of(message), message["content"]) == (calls, None)
    turn = ask(chat, tools=EDITS, tool_choice="required", **thinks(False))
    assert not any(all(map(turn.matcher().accept, reply(chat, ("edit", arguments)))) for arguments in INVALID[:-1])
    if not one_call:
        turn = ask(chat, tools=EDITS, tool_choice="required", parallel_tool_calls=False, **thinks(False))
        assert not passes(turn, reply(chat, *several))


def check_choices(chat):
    answer, call, other = (
        reply(chat, content="It is < 3."),
        reply(chat, ("edit_all", {})),
        reply(chat, ("edit", VALID[1])),
    )
    for choice, allowed in [("auto", "111"), ("required", "011"), (named("edit_all"), "010")]:
        turn = ask(chat, tools=EDITS, tool_choice=choice, **thinks(False))
        assert "".join(str(int(passes(turn, tokens))) for tokens in (answer, call, other)) == allowed
    none = ask(chat, tools=EDITS, tool_choice="none", **thinks(False))
    assert passes(none, answer) and not (passes(none, call) and calls_of(none.parse(call)))
    for turn in (none, ask(chat, tools=EDITS, **thinks(False)), ask(chat, **thinks(False))):
        assert turn.parse(answer) == {"role": "assistant", "content": "It is < 3."}


def check_reasoning(chat):
    text = '{"name": "a"}'
    answer = reply(chat, content=text, reasoning="Let me see.")
    expected = {"role": "assistant", "content": text, "reasoning_content": "Let me see."}
    assert ask(chat, **thinks(True)).parse(answer) == expected
    for tools in ([], EDITS):
        turn = ask(chat, tools=tools, response_format=shaped(ANSWER), **thinks(True))
        assert read(turn, answer) == expected
        assert not passes(turn, reply(chat, content='{"name": 1}', reasoning="Let me see."))
    message = read(turn, reply(chat, ("edit_all", {}), reasoning="Let me see."))
    assert (message["reasoning_content"], calls_of(message)) == ("Let me see.", [("edit_all", {})])
    turn = ask(chat, response_format=shaped(ANSWER), thinking_budget=14, **thinks(True))
    assert read(turn, answer) == expected
    assert not passes(turn, reply(chat, content=text, reasoning="Let me see. " * 3))


def check_walks(chat, seeds, *, free_keys=True):
    """Random replies parse to valid calls or a valid answer, however they are cut into tokens."""
    tools = (
        TOOLS if free_keys else [each for each in TOOLS if each["function"]["name"] in ("plain", "strings", "mixed")]
    )
    for seed in seeds:
        forced = ask(chat, tools=tools, tool_choice="required", thinking_budget=5, **thinks(seed % 2 == 0))
        tokens = walk(forced, seed, max_tokens=300)
        message = check(chat, forced, tokens, seed)
        assert message["content"] is None and {name for name, _ in calls_of(message)} <= set(SCHEMAS)
        assert not any(forced.parse(tokens[:cut])["content"] for cut in range(seed % 7, len(tokens), 7))
        either = ask(chat, tools=tools, response_format=shaped(ANSWER), thinking_budget=5, **thinks(seed % 2 == 1))
        message = check(chat, either, walk(either, seed, max_tokens=200), seed)
        if "tool_calls" not in message:
            jsonschema.validate(json.loads(message["content"]), ANSWER)
        free = ask(chat, tools=tools, thinking_budget=5, **thinks(True))
        check(chat, free, walk(free, seed, max_tokens=100), seed)


def custom(name, syntax=None, definition=None):
    form = {"type": "grammar", "grammar": {"syntax": syntax, "definition": definition}} if syntax else None
    return {"type": "custom", "custom": {"name": name, "format": form}}


CUSTOM = {
    "free": (custom("free"), r"(?s).*", 'print("a\\b")\n  é <b> \'', None),
    "clock": (
        custom("clock", "regex", r'[0-2][0-9]:[0-5][0-9]\n"'),
        r'[0-2][0-9]:[0-5][0-9]\n"',
        '07:30\n"',
        '7:30\n"',
    ),
    "nest": (
        custom("nest", "lark", 'start: "(" start ")" | /[\\\\a"\\n<]+/'),
        r'(\(*)[a\\"\n<]+\)*',
        '((a\\"\n<))',
        "((a)",
    ),
}


def check_custom_tools(chat, write, seed=0):
    """`write` gives the tokens of a call."""
    tools = [each[0] for each in CUSTOM.values()]
    for name, (_, pattern, valid, invalid) in CUSTOM.items():
        turn = ask(chat, tools=tools, tool_choice={"type": "custom", "custom": {"name": name}}, **thinks(False))
        [call] = read(turn, write((name, {"input": valid})))["tool_calls"]
        assert (call["type"], call["custom"]) == ("custom", {"name": name, "input": valid})
        assert invalid is None or not passes(turn, write((name, {"input": invalid})))
        [call] = turn.parse(walk(turn, seed, max_tokens=150))["tool_calls"]
        assert re.fullmatch(pattern, call["custom"]["input"])
