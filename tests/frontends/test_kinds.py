"""`compile` and `compile_part` are the front ends, by name."""

import json

import pytest

import maskwright as mw
from maskwright.frontends.kinds import compile_part

CASES = [
    ("json_schema", {"properties": {"a": {}}}, {"close_objects": True}, '{"a": 1}', '{"b": 1}'),
    ("json_schema", '{"type": "array"}', {"whitespace": "compact"}, "[1,2]", "[1, 2]"),
    ("json_object", None, {"whitespace": "compact"}, '{"a":1}', '{"a": 1}'),
    ("json_object", "", {}, '{"a": 1}', "[]"),
    ("regex", "a+", {}, "aa", "b"),
    ("regex", r"\d", {"dialect": "ecma"}, "1", "٣"),
    ("structural_tag", {"json_schema": {"properties": {"a": {}}}}, {"close_objects": True}, '{"a": 1}', '{"b": 1}'),
    ("choice", ["a", "b"], {}, "b", "ab"),
    ("choice", '\ufeff["a", "b"]\r\n', {}, "b", "ab"),
    ("ebnf", 'root ::= "a"\nother ::= "b"', {"root": "other"}, "b", "a"),
    ("lark", 'start: "a"\nother: "b"', {"start": "other"}, "b", "a"),
    ("structural_tag", json.dumps({"type": "const_string", "value": "a"}), {}, "a", "b"),
]


@pytest.mark.parametrize(("kind", "spec", "options", "valid", "invalid"), CASES)
def test_each_kind_with_its_options(kind, spec, options, valid, invalid):
    part = compile_part(kind, spec, **options)
    for grammar in (mw.compile(kind, spec, **options), part.alone, mw.Grammar(part.node)):
        assert grammar.matches(valid) and not grammar.matches(invalid)


@pytest.mark.parametrize("build", [mw.compile, compile_part])
@pytest.mark.parametrize(("kind", "spec"), [case[:2] for case in CASES if case[1] and isinstance(case[1], str)])
def test_limits_reach_the_front_end(build, kind, spec):
    with pytest.raises(mw.GrammarError) as caught:
        build(kind, spec, limits=mw.Limits(spec_size=1))
    assert caught.value.limit == "spec_size"


@pytest.mark.parametrize(
    ("kind", "spec", "options", "cause"),
    [
        ("yaml", "a", {}, "'yaml' is not a kind of spec; use one of json_schema, .*structural_tag"),
        (["regex"], "a", {}, "is not a kind"),
        ("ebnf", 'root ::= "a"', {"start": "root"}, "ebnf has no option 'start'; it takes root, .*limits"),
        ("regex", "a", {"text": "b"}, "no option 'text'"),
        ("regex", None, {}, "must be a string"),
        ("json_object", {"required": ["a"]}, {}, "takes no spec"),
        ("choice", "yes", {}, "line 1, column 1: .*JSON list"),
        ("choice", '{"a": 1}', {}, "JSON list"),
        pytest.param("choice", "[" * 100_000, {}, "JSON list", id="deep"),
        ("choice", '["a", 1]', {}, "#/1: a choice must be a string"),
    ],
)
def test_refusals(kind, spec, options, cause):
    with pytest.raises(mw.GrammarError, match=cause):
        mw.compile(kind, spec, **options)
