"""SGLang's tool parsers, trees of drafts, token filters, answer frames and ranks."""

import itertools
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
from sglang.srt.constrained.grammar_manager import GrammarManager
from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.answer_frame import InklingAnswerFrame, MuseAnswerFrame
from sglang.srt.runtime_context import get_context

import maskwright as mw
from maskwright.integrations import sglang as switch
from maskwright.integrations.hosting.options import make_spec
from maskwright.integrations.hosting.seams import HostError
from maskwright.integrations.sglang.tags import as_format, with_schemas
from tests.grammar.masks import members
from tests.hosts.specs import CHOICES, COLOURS, END_THINK, FLAG, STOP, THINK, tools, walk

PARSERS = sorted(FunctionCallParser.ToolCallParserEnum.keys() - {"response_template"})
"""That one refuses every constraint; "beam" is its subclass that makes tags."""
KINDS = {"structural_tag": "structural_tag", "json_schema": "json_schema", "full_assistant_ebnf": "grammar"}
TOKENIZERS = {
    "ergo": SimpleNamespace(
        control_protocol=SimpleNamespace(
            reasoning_open_id=300, function_open_id=301, function_close_id=302, close_id=303
        ),
        eos_token_id=304,
        all_special_ids=range(300, 306),
    ),
}
"""What a parser reads of its model's tokenizer."""


@pytest.fixture(scope="module")
def driver(make_driver):
    return make_driver(reasoning_parser="qwen3", enable_strict_thinking=True)


def ids(driver, text):
    return [driver.tokenizer.convert_tokens_to_ids(letter) for letter in text]


@pytest.mark.parametrize("name", PARSERS)
def test_every_parser_s_constraints_compile_and_can_be_finished(name):
    specs = set()
    for strict, choice, thinking in itertools.product((True, False), CHOICES, (True, False)):
        request = ChatCompletionRequest(messages=[], tools=tools(strict), tool_choice=choice)
        parser = FunctionCallParser(request.tools[: 1 if isinstance(choice, dict) else 2], name, TOKENIZERS.get(name))
        constraint = parser.get_structure_constraint(request.tool_choice, not thinking, thinking)
        if constraint is not None:
            kind, spec = constraint
            text = spec.model_dump(by_alias=True) if kind == "structural_tag" else spec
            text = text if isinstance(text, str) else json.dumps(text)
            # A schema may leave the name out, and gpt-oss may stop after its reasoning.
            is_named = isinstance(choice, dict) and kind != "json_schema" and name != "gpt-oss"
            specs.add((KINDS[kind], text, is_named))
    assert specs or parser.detector.parses_required_natively()
    for kind, text, is_named in sorted(specs):
        for reply in walk(kind, with_schemas(text) if kind == "structural_tag" else text):
            assert not is_named or "forecast" in reply, reply


@pytest.mark.parametrize("frame", [InklingAnswerFrame(), MuseAnswerFrame()])
def test_answer_frames_hold_each_kind_of_constraint(frame):
    for kind, text in ("json_schema", json.dumps(COLOURS)), ("regex", "red"), ("grammar", 'start: "red"'):
        tag = frame.structural_tag(as_format(make_spec(kind, text, {})), in_answer_block=False, max_think_tokens=4)
        assert all("red" in reply for reply in walk("structural_tag", json.dumps(tag)))


def test_a_frame_s_tokens_are_never_text(make_driver):
    driver = make_driver()
    [end] = ids(driver, "z")
    driver.backend.reserve_framing_tokens([end])
    grammar = driver.backend.compile_framed_grammar(
        driver.backend.dispatch_json('{"type": "string"}'),
        lambda content: {"type": "sequence", "elements": [content, {"type": "token", "token": end}]},
    )
    assert not grammar.try_accept_tokens(ids(driver, '"z'))
    assert grammar.try_accept_tokens([*ids(driver, '"a"z'), STOP]) and grammar.is_terminated()


def test_a_tree_of_drafts_gets_a_mask_for_each_legal_node(driver):
    a, b, c, d = ids(driver, "abcd")
    request = driver.admit(driver.request("regex", "a1|b2|c3", reasons=True))
    assert driver.accept(request, [THINK, d])
    # After the root comes `</think>`, with the children a, d and b; or else c, which is still reasoning.
    rows = driver.fill_tree(request, [d, END_THINK, a, d, b, c], [1, 2, -1, -1, -1, -1], [-1, 5, 3, 4, -1, -1])
    assert [members(rows[node]) for node in (1, 2, 4)] == [{a, b, c}, {*ids(driver, "1")}, {*ids(driver, "2")}]
    assert d in members(rows[5])
    assert driver.accept(request, [END_THINK, *ids(driver, "c3"), STOP]) and request.grammar.is_terminated()


def test_strict_thinking_filters_tokens_with_and_without_a_grammar(driver):
    for spec in "a", None:
        request = driver.admit(driver.request("regex", spec, options={"thinking_budget": 2}, reasons=True))
        mask = driver.fill([None, request])
        assert STOP in members(mask[0]) and STOP not in members(mask[1]) and len(members(mask[1])) > 40_000
        assert driver.accept(request, ids(driver, "bb")) and members(driver.fill([request])[0]) == {END_THINK}


@pytest.mark.parametrize("failing", [0, 1])
@pytest.mark.parametrize("agree", [min, max, lambda drawn: drawn[0]])
def test_ranks_end_a_request_at_one_step_although_only_one_has_failed(driver, monkeypatch, failing, agree):
    ranks = [driver.admit(driver.request("regex", "abc")) for _ in range(2)]
    monkeypatch.setattr(driver.manager, "grammar_sync_size", 2)
    for request in ranks:
        driver.manager._apply_request_reasoning_config(request)
    ranks[failing].grammar.grammar.reply.fail(mw.LimitError("out of fuel"))
    ended, tokens = [False], []
    while not any(ended):
        tokens.append(agree([min(members(driver.fill([request])[0])) for request in ranks]))
        ended = [not driver.accept(request, tokens[-1:]) or tokens[-1] == STOP for request in ranks]
    assert all(ended) and tokens in ([STOP], [*ids(driver, "abc"), STOP])
    assert "out of fuel" in ranks[failing].to_finish.message


def test_any_json_and_the_server_s_bounds_on_blanks(make_driver):
    for arguments in {"constrained_json_max_whitespace_cnt": 1}, {"constrained_json_whitespace_pattern": " ?"}:
        driver = make_driver(**arguments)
        for blanks, verdict in (" ", True), ("  ", False):
            request = driver.admit(driver.request("json", "$$ANY$$"))
            assert driver.accept(request, driver.tokenizer.encode(f"[1,{blanks}2]")) == verdict


def test_the_chat_route_builds_the_tags_that_it_keeps_for_xgrammar(make_driver):
    make_driver()
    switch.switch_on()
    assert get_context().config_leaf("grammar_backend") == "xgrammar"
    assert make_driver().backend.dispatch_json(json.dumps(FLAG)).spec.kind == "json_schema"


def test_a_changed_seam_stops_the_server(make_driver, monkeypatch):
    monkeypatch.delattr(GrammarManager, "_apply_request_reasoning_config")
    with pytest.raises(HostError, match=r"works with sglang 1\.0\.1.*_apply_request_reasoning_config is missing"):
        switch.create_backend(None, None, 0, None)


def test_left_off_the_entry_point_imports_none_of_the_package():
    program = (
        "import sys; from sglang.srt.plugins import load_plugins; load_plugins();"
        "assert 'maskwright_plugins' in sys.modules and 'maskwright' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
