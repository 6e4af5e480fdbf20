"""What a structural tag refuses, and what it relaxes."""

import pytest

import maskwright as mw
from tests.frontends.structural_tag.formats import (
    ANY,
    compiled,
    const,
    dispatch,
    schema,
    separated,
    sequence,
    tag,
    triggered,
)


def deep(depth):
    return const("a") if not depth else {"type": "optional", "content": deep(depth - 1)}


@pytest.mark.parametrize(
    ("format", "pointer", "cause"),
    [
        ({"type": "x"}, "/type", "use one of"),
        ({}, "", '"type" is missing'),
        (tag("a", ANY, []), "/end", "one or more"),
        (ANY | {"excludes": [""]}, "/excludes/0", "not empty"),
        (const(1), "/value", "a string"),
        (const("a") | {"valeu": "b"}, "/valeu", "not supported"),
        ({"type": "or", "elements": []}, "/elements", "empty"),
        ({"type": "or", "elements": [ANY, 3]}, "/elements/1", "an object"),
        ({"type": "repeat", "min": 2, "max": 1, "content": ANY}, "/max", "at least min"),
        ({"type": "regex", "pattern": "(a"}, "/pattern", "column"),
        ({"type": "grammar", "grammar": "root ::= gone"}, "/grammar", "line 1"),
        (schema({"items": {"$ref": "#/gone"}}), "/json_schema/items", "gone"),
        (schema(False), "/json_schema", "no value"),
        (schema({}, max_whitespace_cnt=-1), "/max_whitespace_cnt", "at least 0"),
        ({"type": "grammar", "grammar": "start: gone", "syntax": "lark"}, "/grammar", "line 1"),
        ({"type": "grammar", "grammar": "", "syntax": "peg"}, "/syntax", "lark"),
        (tag("a", ANY, ["b", 1]), "/end/1", "a string"),
        (dispatch({}), "/rules", "empty"),
        (dispatch({"": ANY}), "/rules/0/0", "not empty"),
        (dispatch({"a": const(1)}), "/rules/0/1/value", "a string"),
        ({"type": "dispatch", "rules": [["a"]]}, "/rules/0", "a pair"),
        (dispatch({"a" * 100_000: ANY}), "", "expansion_work"),
        (schema({}, "yaml"), "/style", "yaml"),
        (schema({"items": {"type": "str"}}, excludes=["a"]), "/json_schema/items/type", "not a type"),
        (triggered(triggers=["<f"]), "/triggers", "exactly one"),
        (triggered(triggers=["<f", "<", "[g"]), "/triggers", "exactly one"),
        (separated(tags=[ANY]), "/tags/0/type", '"tag"'),
        (deep(200), "/content", "Limits.nesting"),
    ],
)
def test_refusals_name_their_place(format, pointer, cause):
    with pytest.raises(mw.GrammarError, match=cause) as caught:
        compiled(format)
    assert caught.value.pointer.startswith("#/format" + pointer)


@pytest.mark.parametrize(
    "spec", ["{", "[" * 100_000, [], None, {"type": "structural_tag"}, {"type": "x", "format": ANY}]
)
def test_what_is_no_tag_is_refused(spec):
    with pytest.raises(mw.GrammarError):
        mw.structural_tag(spec)


def test_a_tag_too_deep_for_the_stack_is_refused():
    format = const("a")
    for _ in range(5000):
        format = tag("a", format, "b")
    with pytest.raises(mw.GrammarError, match="stack"):
        compiled(format, limits=mw.Limits(nesting=10_000))


@pytest.mark.parametrize(
    ("format", "pointer", "keyword", "text"),
    [
        (schema({"items": {"pattern": "(a)\\1"}}), "/json_schema/items/pattern", "pattern", '["b"]'),
        (schema({"pattern": "(a)\\1"}, excludes=["c"]), "/json_schema/pattern", "pattern", '"b"'),
        (schema({"contains": {"const": "a"}}, "gemma"), "/json_schema/contains", "contains", "[]"),
        (schema({"uniqueItems": True}, "gemma"), "/json_schema/uniqueItems", "uniqueItems", "[{},{}]"),
        (schema({"properties": {"a>b": {}}}, "qwen_xml"), "/json_schema", "properties", ""),
        (const("a") | {"a/b": 1}, "/a~1b", "a/b", "a"),
    ],
)
def test_what_is_relaxed_is_listed_with_its_place_in_the_tag(format, pointer, keyword, text):
    format, pointer = sequence(const("<"), format), "#/format/elements/1" + pointer
    with pytest.raises(mw.GrammarError) as caught:
        compiled(format)
    assert caught.value.pointer == pointer
    grammar = compiled(format, on_unsupported="relax")
    assert [(dropped.pointer, dropped.keyword) for dropped in grammar.relaxed] == [(pointer, keyword)]
    assert grammar.matches("<" + text)


def test_an_unknown_policy_is_refused_even_without_a_schema():
    with pytest.raises(mw.GrammarError, match="on_unsupported"):
        compiled(ANY, on_unsupported="ignore")
