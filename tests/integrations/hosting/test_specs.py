"""From a request's fields to a grammar."""

import json
import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

import maskwright as mw
from maskwright.integrations.hosting import options
from maskwright.integrations.hosting.grammars import Grammars, read_vocabulary
from maskwright.integrations.hosting.options import LIKE_XGRAMMAR, make_spec, request_options
from maskwright.integrations.hosting.seams import HostError
from maskwright.integrations.sglang.tags import as_format, with_schemas
from tests import models
from tests.grammar.masks import allowed

PAIR = json.dumps({"properties": {"a": {}, "b": {}}})


@pytest.fixture(scope="module")
def grammars():
    grammars = Grammars(mw.Limits(), logging.getLogger("host"))
    yield grammars
    grammars.close()


@pytest.mark.parametrize(
    ("kind", "text", "fields", "good", "bad"),
    [
        ("json_schema", PAIR, {}, '{"a": 1}', '{"c": 1}'),
        ("json_schema", PAIR, {"close_objects": 0, "of_another": 1}, '{"c": 1}', '{"b":1,"a":1}'),
        ("json_schema", PAIR, {"key_order": "any", "whitespace": "compact"}, '{"b":1,"a":1}', '{"a": 1}'),
        ("json_schema", '{"prefixItems": [{}]}', {}, "[1]", "[1, 2]"),
        ("json_schema", '{"properties": {}}', {"close_objects": 1}, "{}", '{"c": 1}'),
        ("json_object", "", {"grammar_budget": 1, "dialect": None}, '{"c": 1}', "[]"),
        ("regex", r"\d", {"key_order": "any"}, "1", "١"),
        ("regex", r"\d", {"dialect": "python"}, "١", "a"),
        ("choice", '["a", "b"]', {}, "a", "ab"),
        ("grammar", 'root ::= "a:"', {}, "a:", "a"),
        ("grammar", 'start: "a::="', {}, "a::=", "a"),
        ("structural_tag", f'{{"json_schema": {PAIR}}}', {"key_order": "any"}, '{"b":1,"a":1}', '{"c": 1}'),
    ],
)
def test_each_kind_takes_the_options_that_it_has(grammars, kind, text, fields, good, bad):
    spec = make_spec(kind, text, LIKE_XGRAMMAR | request_options(fields))
    assert grammars.get(spec).matches(good) and not grammars.get(spec).matches(bad)
    if kind in ("json_schema", "regex", "grammar") and "dialect" not in fields:
        framed = json.dumps({"begin": "<", "content": as_format(spec), "end": ">"})
        grammar = grammars.get(make_spec("structural_tag", framed, dict(spec.options)))
        assert grammar.matches(f"<{good}>") and not grammar.matches(f"<{bad}>")


@pytest.mark.parametrize(
    "fields", [{"key_order": "no"}, {"grammar_budget": "yes"}, {"whitespace": True}, {"dialect": []}]
)
def test_a_bad_option_is_refused_by_name(fields):
    with pytest.raises(mw.RequestError) as caught:
        request_options(fields)
    assert [caught.value.field] == list(fields)


def test_a_server_s_settings_come_from_its_environment(monkeypatch):
    monkeypatch.setenv("MASKWRIGHT_LIMITS", '{"nesting": 7}')
    monkeypatch.setenv("MASKWRIGHT_OPTIONS", '{"grammar_budget": true}')
    assert options.server_limits() == mw.Limits(nesting=7) and options.server_options() == {"grammar_budget": True}


@pytest.mark.parametrize("text", ["nesting=7", "[]", '{"unknown": 1}', '{"nesting": 0, "key_order": 0}'])
def test_a_bad_setting_names_its_variable(monkeypatch, text):
    for variable, read in ("MASKWRIGHT_LIMITS", options.server_limits), ("MASKWRIGHT_OPTIONS", options.server_options):
        monkeypatch.setenv(variable, text)
        with pytest.raises(HostError, match=variable):
            read()


def test_what_is_relaxed_is_logged(grammars, caplog):
    grammars.get(make_spec("json_schema", '{"pattern": "(a)\\\\1"}', {"on_unsupported": "relax"}))
    assert "#/pattern" in caplog.text


@pytest.mark.parametrize("slow", ["slow", "refused("])
def test_those_who_want_one_spec_share_its_compile_and_hold_up_no_other(grammars, monkeypatch, slow):
    may_end, compiled, waiting, result = threading.Event(), [], threading.Semaphore(0), Future.result

    def compile(kind, text):
        compiled.append(text)
        assert text != slow or may_end.wait(30)
        return mw.regex(text)

    monkeypatch.setattr(grammars._pool, "compile", compile)
    monkeypatch.setattr(Future, "result", lambda future: (waiting.release(), result(future))[1])
    with ThreadPoolExecutor(4) as threads:
        asked = [threads.submit(grammars.get, make_spec("regex", slow, {})) for _ in range(4)]
        assert all(waiting.acquire(timeout=30) for _ in range(3))
        assert grammars.get(make_spec("regex", "quick", {})).matches("quick")
        may_end.set()
    assert len({future.exception() or future.result() for future in asked}) == 1 and compiled.count(slow) == 1
    assert isinstance(asked[0].exception(), mw.GrammarError) == (slow != "slow")


def test_a_leading_space_is_text_as_it_is_to_the_host(monkeypatch):
    dropping = mw.Vocabulary([b" yes", b"yes", b"</s>"], stop_ids=[2], control_ids=[2], drops_leading_space=True)
    monkeypatch.setattr(mw.Vocabulary, "from_tokenizer", lambda *arguments, **options: dropping)
    vocabulary = read_vocabulary(None, "", None, 3, [2], mw.Limits())
    assert allowed(mw.Matcher(mw.regex("yes"), dropping)) == {0, 1}
    assert allowed(mw.Matcher(mw.regex("yes"), vocabulary)) == {1} and vocabulary.control_ids == {2}


def test_a_tokenizer_of_the_host_s_own_class_is_read_from_its_files(tmp_path):
    tokenizer = models.byte_level_tokenizer()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    for given in tokenizer, object():
        vocabulary = read_vocabulary(given, str(tmp_path), None, 384, [2, None, 999], mw.Limits())
        assert (vocabulary.size, vocabulary.stop_ids, vocabulary.token_bytes(1)) == (384, (2,), b"<|im_start|>")


def test_a_schema_that_sglang_leaves_out_of_a_tag_allows_any_value():
    older = {"structures": [{"begin": "<", "schema": None, "end": ">"}], "triggers": ["<"]}
    newer = {"format": {"type": "or", "elements": [{"begin": "<", "content": {"type": "json_schema"}, "end": ">"}]}}
    for tag in older, newer:
        assert mw.structural_tag(with_schemas(json.dumps(tag))).matches("<[1]>")
    for text in '{"json_schema": {"const": {"type": "json_schema"}}}', "{":
        assert with_schemas(text) is text
