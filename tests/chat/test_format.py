"""Loading a chat format, its caches, and turns that cross processes."""

import json
import pickle
import subprocess
import sys

import pytest

import maskwright as mw
from maskwright.chat import tool_compiler
from maskwright.chat.cache import WeighedCache
from tests.chat.families import (
    FAMILIES,
    PLAIN_TEMPLATE,
    ask,
    chat_for,
    encode,
    make_chat,
    passes,
    template,
    tool,
    written,
)

XML = template(FAMILIES["xml"].calls)
TOOLS = [tool("a", {"properties": {"v": {"type": ["string", "null"]}}}), tool("b")]


@pytest.fixture
def folder(tmp_path):
    make_chat(None).tokenizer.save_pretrained(tmp_path / "model")
    return tmp_path / "model"


def test_the_name_loads_no_transformers():
    code = "import sys, maskwright; maskwright.ChatFormat; print({'transformers', 'torch'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_a_model_without_a_template_only_completes(folder):
    chat = mw.ChatFormat.from_pretrained(folder)
    assert chat.prepare_completion({"prompt": "a<|turn|>"}).prompt_ids == encode(chat, "a<|turn|>", stop=False)
    assert chat.prepare_completion({"prompt": [3, 4]}).matcher() is None
    for prompt in ("", None, ["a", "b"], [-1], [chat.vocabulary.size], "\ud800"):
        with pytest.raises(mw.RequestError, match="prompt: "):
            chat.prepare_completion({"prompt": prompt})
    with pytest.raises(mw.RequestError, match="no chat template"):
        ask(chat)


def test_the_template_and_the_style_can_be_given(folder, tmp_path):
    (tmp_path / "mine.jinja").write_text(XML, encoding="utf-8")
    for given in (XML, tmp_path / "mine.jinja", str(tmp_path / "mine.jinja")):
        assert mw.ChatFormat.from_pretrained(folder, chat_template=given).tool_style.name == "xml"
    assert mw.ChatFormat.from_pretrained(folder, chat_template=XML, tool_style="glm").tool_style.name == "glm"
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": XML}))
    assert mw.ChatFormat.from_pretrained(folder).tool_style.name == "xml"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tool_style": "yaml"}, "use one of .*hermes"),
        ({"chat_template": "missing.jinja"}, "missing.jinja"),
        ({"chat_template": "\n{% if %}"}, "line 2"),
    ],
)
def test_bad_options(folder, options, cause):
    with pytest.raises(mw.VocabularyError, match=cause):
        mw.ChatFormat.from_pretrained(folder, **options)


def test_calls_that_cannot_be_read_back_fall_back_to_the_generic_style():
    calls = "{% for call in calls %}@@{{ call.function.name }} {{ call.function.arguments | tojson | e }};{% endfor %}"
    with pytest.warns(UserWarning, match="could not be inferred: it writes .*generic") as caught:
        chat = make_chat(template(calls))
        ask(chat, tools=TOOLS)
    assert len(caught) == 1
    text = chat.tokenizer.decode(ask(chat, tools=TOOLS).prompt_ids)
    assert chat.tool_style.name == "generic"
    assert "<tool_call>" in text and "<|turn|>tools" not in text


def test_repeated_tools_are_compiled_once(monkeypatch):
    chat, compiled, compile_arguments = make_chat(PLAIN_TEMPLATE), [], tool_compiler.compile_arguments
    monkeypatch.setattr(
        tool_compiler, "compile_arguments", lambda *a, **k: compiled.append(a) or compile_arguments(*a, **k)
    )
    first = ask(chat, tools=TOOLS)
    again = ask(chat, tools=json.loads(json.dumps(TOOLS)), messages=[{"role": "user", "content": "More."}])
    other = ask(chat, tools=TOOLS[::-1], tool_choice="required")
    assert len(compiled) == 2
    assert again.grammar is first.grammar
    assert again.grammar_key == first.grammar_key != other.grammar_key


def test_the_cache_drops_what_was_used_longest_ago():
    cache, made = WeighedCache(10_000), []
    for key in "abacab":
        cache.get(key, lambda key=key: made.append(key), lambda _: 5000)
    assert made == ["a", "b", "c", "b"]


def test_a_turn_pickles_without_its_vocabulary_and_is_attached_again():
    worker, server = chat_for("xml"), make_chat(XML, FAMILIES["xml"].markers + " <think> </think>")
    original = ask(worker, tools=TOOLS, tool_choice="required")
    data = pickle.dumps(original)
    assert b"Vocabulary" not in data and b"transformers" not in data
    turn = pickle.loads(data)
    assert (turn.prompt_ids, turn.grammar_key, turn.constrained) == (original.prompt_ids, original.grammar_key, True)
    with pytest.raises(mw.MaskwrightError, match="attach"):
        turn.matcher()
    tokens = encode(server, written("xml", ("a", {"v": None})))
    assert passes(server.attach(turn), tokens)
    assert turn.parse(tokens) == original.parse(tokens)
    assert server.attach(pickle.loads(data)).grammar is turn.grammar
