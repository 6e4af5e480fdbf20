"""vLLM's tool parsers, and the switch."""

import itertools
import json
import os
import subprocess
import sys
from importlib import import_module
from importlib.resources import files
from types import SimpleNamespace
from unittest import mock

import pytest
from mistral_common.guidance.grammar_factory import GrammarFactory
from mistral_common.protocol.instruct.tool_calls import Tool
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import harmony, response_template_grammar
from vllm.parser.abstract_parser import _xgrammar_supports
from vllm.sampling_params import StructuredOutputsParams
from vllm.tool_parsers import structural_tag_registry as registry
from vllm.v1.structured_output import StructuredOutputManager

import maskwright as mw
from maskwright.integrations import vllm as switch
from maskwright.integrations.hosting.seams import HostError, check_seams
from maskwright.integrations.vllm import cohere
from tests.hosts.specs import ARGUMENTS, CHOICES, COLOURS, FLAG, record, tools, walk

MODELS = sorted({*registry.SUPPORTED_STRUCTURAL_TAG_MODELS, *registry._VLLM_STRUCTURAL_TAG_REGISTRY})


@pytest.mark.parametrize("model", MODELS)
def test_every_builder_s_tags_compile_and_can_be_finished(model):
    tags = set()
    for strict in (True, False):
        for choice in CHOICES:
            request = ChatCompletionRequest(messages=[], tools=tools(strict), tool_choice=choice)
            for reasoning in (True, False):
                level = registry.ToolStrictLevel.FUNCTION
                tag = registry.get_model_structural_tag(model, request.tools, request.tool_choice, reasoning, "", level)
                tags.add((json.dumps(tag.model_dump()), isinstance(choice, dict)))
                tags.add((json.dumps(registry.limit_to_single_tool_call(tag).model_dump()), False))
    for text, is_named in sorted(tags):
        words = ["forecast", "city", "red", "green"] if json.dumps(ARGUMENTS) in text else ["forecast"]
        for reply in walk("structural_tag", text):
            assert not is_named or all(word in reply for word in words), reply


@pytest.mark.parametrize("constraint", [{"json": COLOURS}, {"regex": "red"}, {"grammar": 'start: "red"'}])
def test_harmony_puts_a_constraint_in_its_final_channel(constraint):
    request = harmony._adjust_output_format(ChatCompletionRequest(messages=[], structured_outputs=constraint))
    for reply in walk("structural_tag", request.extract_structured_outputs().structural_tag):
        assert "red" in reply.partition("<|channel|>final")[2]


@pytest.mark.parametrize("template", ["base", "think", "plain_text_think"])
def test_mistral_s_lark_grammars_compile_and_can_be_finished(template):
    factory = GrammarFactory.__new__(GrammarFactory)  # No tokenizer that comes with the library is new enough.
    factory._tokenizer = SimpleNamespace(version=SimpleNamespace(supports_model_settings=True))
    markers = ["[TOOL_CALLS]", "[ARGS]", "[THINK]", "[/THINK]"]
    factory._special_token_map = {marker: f"<[{token}]>" for token, marker in enumerate(markers, 300)}
    source = (files("mistral_common.guidance") / "data" / f"{template}_grammar.lark.jinja").read_text()
    for strict, mode, schema in itertools.product((True, False), ("auto", "required", "none"), (None, FLAG)):
        offered = [Tool.from_openai(tool) for tool in tools(strict)]
        for reply in walk("grammar", factory.get_lark_from_jinja(source, mode, offered, schema, True, False, True)):
            assert "<300>" in reply or mode != "required" or schema, reply


def test_cohere_s_tools_keep_their_whole_schemas(monkeypatch):
    monkeypatch.setitem(sys.modules, "cohere_melody", mock.Mock())  # It only parses replies.
    check_seams("vllm", switch.VERSIONS, cohere.SEAMS)
    parser = import_module(cohere.MODULE)
    cohere.keep_schemas(parser)
    paint = {"name": "paint", "parameters": record(colours={"$ref": "#/$defs/all"}) | {"$defs": {"all": COLOURS}}}
    for model, style in parser.MODEL_TO_TAG_STYLE.items():
        grammar = mw.structural_tag(parser.convert_schema_to_structural_tags(FLAG, [paint, {"name": "ping"}], model))
        for second, verdict in ("green", True), ("red", False):
            calls = [{"tool_call_id": "0", "tool_name": "paint", "parameters": {"colours": ["red", second]}}]
            assert grammar.matches(f"{style.tools.trigger}\n{json.dumps(calls)}{style.tools.end}") == verdict


def test_a_changed_seam_stops_the_server(monkeypatch):
    monkeypatch.setattr(StructuredOutputManager, "_create_grammar", lambda request: None)
    with pytest.raises(HostError, match=r"works with vllm 0\.35\.0.*_create_grammar takes \(request\)"):
        switch.switch_on.__wrapped__()


def test_what_only_xgrammar_refuses_is_not_dropped_on_the_way():
    constraint, tag = StructuredOutputsParams(json=COLOURS), {"type": "regex", "pattern": "(?=a)."}
    schema = json.dumps({"type": "string", "pattern": "(?=a)."})
    assert not _xgrammar_supports(constraint) and not response_template_grammar._regex_compiles("(?=a).")
    switch.switch_on()
    assert _xgrammar_supports(constraint) and response_template_grammar._json_compiles(schema)
    ChatCompletionRequest(messages=[], response_format={"type": "structural_tag", "format": tag})


def test_a_request_s_own_whitespace_options(make_driver):
    driver = make_driver()
    for name, value, verdicts in ("disable_any_whitespace", True, [1, 0, 0]), ("whitespace_pattern", " ?", [1, 1, 0]):
        for blanks, verdict in zip(["", " ", "\n"], verdicts, strict=True):
            request = driver.request("json", FLAG)
            setattr(request.sampling_params.structured_outputs, name, value)
            assert driver.accept(driver.admit(request), driver.tokenizer.encode(f'{{"ok":{blanks}true}}')) == verdict


def test_left_off_the_entry_point_imports_nothing():
    program = (
        "import sys; from importlib.metadata import entry_points;"
        "entry_points(group='vllm.general_plugins')['maskwright'].load()();"
        "assert not {'maskwright', 'vllm'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"MASKWRIGHT_VLLM": ""}, check=True)
