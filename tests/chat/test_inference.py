"""Templates that nobody has described."""

import os
from functools import partial

import pytest

import maskwright as mw
from maskwright.chat import styles
from tests.chat import replies
from tests.chat.families import FAMILIES, QUESTION, ask, calls_of, encode, make_chat, passes, template, tool, written
from tests.chat.shapes import SHAPES, drawn_chat
from tests.chat.test_styles import EDIT, VALID

SEEDS = range(int(os.environ.get("MASKWRIGHT_TEMPLATE_SEEDS", "1")))
"""Set the variable to try more templates of each shape."""


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_random_template(shape, seed):
    drawn, chat = drawn_chat(shape, seed)
    assert chat.tool_style.name == "inferred"
    assert (chat.thinking_style and (chat.thinking_style.begin, chat.thinking_style.end)) == drawn.thinking
    free_keys = shape != "nested"
    replies.check_calls(chat, one_call=drawn.one_call, free_keys=free_keys)
    replies.check_choices(chat)
    if drawn.thinking:
        replies.check_reasoning(chat)
    replies.check_walks(chat, [2 * seed, 2 * seed + 1], free_keys=free_keys and shape != "key as tag")
    replies.check_custom_tools(chat, partial(replies.reply, chat), seed)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_built_in_style_is_inferred_if_it_is_hidden(name, monkeypatch):
    monkeypatch.setattr(styles, "_STYLES", {})
    chat = make_chat(template(FAMILIES[name].calls), FAMILIES[name].markers)
    assert chat.tool_style_origin == "inferred from the template"
    turn = ask(chat, tools=[tool("edit", EDIT)], tool_choice="required")
    for arguments in VALID:
        assert calls_of(replies.read(turn, encode(chat, written(name, ("edit", arguments))))) == [("edit", arguments)]


def test_a_known_style_inside_other_markers_is_not_taken_for_it():
    chat = make_chat(template("<all>" + FAMILIES["hermes"].calls + "</all>"), "<all> </all> <tool_call> </tool_call>")
    assert chat.tool_style.name == "inferred"
    replies.check_calls(chat, one_call=False)


def test_a_common_character_opens_calls_only_at_the_start():
    calls = "[{% for c in calls %}{{ c.function | tojson }}{{ '' if loop.last else ', ' }}{% endfor %}]"
    chat = make_chat(template(calls))
    replies.check_calls(chat, one_call=False)
    text = 'See [{"name": "this"}].'
    assert replies.read(ask(chat, tools=replies.EDITS), encode(chat, text))["content"] == text


def test_markers_may_hold_the_characters_of_the_notation():
    calls = "{% for c in calls %}[c~[{{ c.function.name }} $name {{ c.function.arguments | tojson }}]~c]{% endfor %}"
    replies.check_calls(make_chat(template(calls), "[c~[ ]~c]"), one_call=False)


@pytest.mark.parametrize("needs", ["{{ tools | length and '' }}", "{{ '' if tools else raise_exception('no tools') }}"])
def test_a_template_that_renders_only_with_tools(needs):
    chat = make_chat(needs + template(FAMILIES["hermes"].calls))
    turn = ask(chat, tools=[tool("a")], messages=[{"role": "system", "content": "Rule."}, *QUESTION])
    assert chat.tool_style.name == "hermes"
    assert "<|turn|>system\nRule.<|end|><|turn|>user\nGo on.<|end|>" in chat.tokenizer.decode(turn.prompt_ids)
    if "raise" in needs:
        with pytest.raises(mw.RequestError, match="no tools"):
            ask(chat)
    else:
        assert "<|turn|>user\nGo on." in chat.tokenizer.decode(ask(chat).prompt_ids)


@pytest.mark.parametrize(
    "source",
    [
        "{{ raise_exception('none') if messages[0].role != 'system' }}SAME",
        "{% set tools = tools if messages[0].role == 'system' %}SAME",
    ],
)
def test_a_template_that_needs_a_system_message(source):
    chat = make_chat(source.replace("SAME", template(FAMILIES["hermes"].calls)))
    assert chat.tool_style.name == "hermes"
    assert chat.tokenizer.decode(ask(chat, tools=[tool("a")]).prompt_ids).startswith("<|turn|>tools")


@pytest.mark.parametrize("plan", ["{{ message.tool_plan }}", "{{ message.tool_plan ~ ' ---' if message.tool_plan }}"])
def test_a_plan_in_plain_text_is_no_thinking_block(plan):
    chat = make_chat(template(plan + FAMILIES["hermes"].calls).replace("message.reasoning_content", "false"))
    assert chat.thinking_style is None


def test_a_tool_may_leave_out_what_the_template_needs():
    shown = "{{ t.function.description + (t.function.parameters.properties | tojson) }}"
    needs = "{% for t in tools or [] %}" + shown + "{% endfor %}"
    chat = make_chat(needs + template(FAMILIES["hermes"].calls))
    assert chat.tokenizer.decode(ask(chat, tools=[tool("a")]).prompt_ids).startswith("{}<|turn|>tools")


def test_a_tool_cannot_have_the_name_that_an_answer_is_sent_to():
    with pytest.raises(mw.RequestError, match=r"tools\[1\].function.name: .* begins a text"):
        ask(drawn_chat("header", 0)[1], tools=[tool("a"), tool("user.chat")])


def history(arguments):
    call = {"id": "1", "function": {"name": "edit", "arguments": arguments}}
    return [*QUESTION, {"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": "Done."}]


def test_a_template_that_wants_arguments_as_text():
    chat = make_chat(
        template(
            "{% for c in calls %}{{ '<go>' + c.function.name + ' ' + c.function.arguments + '</go>' }}{% endfor %}"
        )
    )
    turn = ask(chat, tools=replies.EDITS, messages=history({"path": "é"}))
    assert '<go>edit {"path": "é"}</go>' in chat.tokenizer.decode(turn.prompt_ids)
    assert passes(turn, encode(chat, "<go>edit_all {}</go>")) and not passes(turn, encode(chat, "<go>edit {}</go>"))


def test_a_template_that_hides_its_tools_still_writes_past_calls():
    source = template(FAMILIES["kimi-k2"].calls).replace("{% if tools %}", "{% if false %}")
    chat = make_chat(source, FAMILIES["kimi-k2"].markers)
    text = chat.tokenizer.decode(ask(chat, tools=replies.EDITS, messages=history({})).prompt_ids)
    assert '"name": "edit_all"' in text and "<|turn|>tool\n" in text and "<tool_response>" not in text


def test_a_key_never_becomes_a_control_token():
    _, chat = drawn_chat("key as tag", 0)
    [never] = encode(chat, "<|never|>", stop=False)
    tokens = ask(chat, tools=replies.EDITS, messages=history({"|never|": "x"})).prompt_ids
    assert "<|never|>" in chat.tokenizer.decode(tokens) and never not in tokens


@pytest.mark.parametrize(
    "prompt",
    [
        "{{ '' if enable_thinking else '<muse>\n</muse>\n' }}",
        "{# </muse> #}{{ '<muse>\n' if enable_thinking }}",
    ],
)
def test_thinking_markers_that_only_the_prompt_shows(prompt):
    style = make_chat(template(FAMILIES["hermes"].calls, prompt)).thinking_style
    assert (style.begin, style.end) == ("<muse>", "</muse>")
