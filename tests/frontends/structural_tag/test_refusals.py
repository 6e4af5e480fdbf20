"""What a structural tag refuses, and what it relaxes."""

import copy
import random

import pytest

import maskwright as mw
from tests.frontends.structural_tag.formats import (
    ANY,
    PAIR,
    compiled,
    const,
    dispatch,
    schema,
    separated,
    sequence,
    tag,
    token,
    token_triggered,
    triggered,
)
from tests.grammar.masks import allowed, vocabulary_with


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
        (token(-1), "/token", "id or its text"),
        (token(2**40), "/token", "id or its text"),
        (token("\ud800"), "/token", "id or its text"),
        (token(True), "/token", "an integer or a string"),
        (ANY | {"max_tokens": -1}, "/max_tokens", "at least 0"),
        ({"type": "any_tokens", "exclude_tokens": [1, ""]}, "/exclude_tokens/1", "id or its text"),
        (tag(const("a"), ANY, "b"), "/begin/type", '"token"'),
        (triggered(tags=[tag(token(1), ANY, "b")]), "/tags/0/begin", "token_triggered_tags"),
        (token_triggered([1], tag("a", ANY, "b")), "/tags/0/begin", "triggered_tags"),
        (token_triggered([1], tag(token(2), ANY, "b")), "/trigger_tokens", "must hold 2"),
        (schema({}, excludes=list(map(str, range(30_000)))), "", "expansion_work"),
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


WHOLE = [
    sequence(tag(token("<t>"), ANY | {"max_tokens": 3, "excludes": ["b"]}, token(257)), triggered(at_least_one=True)),
    token_triggered([256], tag(token(256), {"type": "any_tokens", "max_tokens": 2}, token("<u>")), exclude_tokens=[97]),
    dispatch({"<t>": schema(PAIR, "gemma", excludes=['"'], max_whitespace_cnt=1), "aa": separated()}, excludes=["b"]),
    {"type": "token_dispatch", "rules": [[97, {"type": "exclude_token", "exclude_tokens": ["<t>"]}]], "loop": False},
    {"type": "repeat", "min": 1, "max": 2, "content": tag("<t>", schema({"type": "string"}, "qwen_xml"), ["<u>", ""])},
]
JUNK = [None, True, -1, 0, 1.5, 98, 10**30, float("nan"), float("inf"), "", " ", "\ud800", "<t>", [], [[]], {}, {1: 2}]


def places(value):
    for key, part in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(part, (dict, list)):
            yield from places(part)


def damaged(rng):
    format = copy.deepcopy(rng.choice(WHOLE))
    for _ in range(rng.randint(1, 2)):
        (parent, key), (other, other_key) = rng.choice([*places(format)]), rng.choice([*places(WHOLE)])
        if isinstance(parent, dict) and isinstance(other, dict) and rng.random() < 0.4:
            key = other_key
        parent[key] = copy.deepcopy(other[other_key] if key == other_key or rng.random() < 0.3 else rng.choice(JUNK))
    return format


def exercise(format, rng):
    """Returns whether the format compiles."""
    try:
        grammar = compiled(format, on_unsupported=rng.choice(["refuse", "relax"]))
    except mw.GrammarError as error:
        assert error.pointer.startswith("#"), format
        return False
    vocabulary = vocabulary_with("<t>", "<u>", "aa", "a<", control_ids=[256, 257])
    try:
        matcher = mw.Matcher(grammar, vocabulary, max_tokens=rng.choice([None, 20]))
    except (mw.GrammarError, mw.BudgetError):  # It names a token that is not there, or it is long.
        return True
    for _ in range(20):
        options = sorted(allowed(matcher))
        assert options, format
        assert matcher.accept(rng.choice(rng.choice([options, options[-5:]]))), format
    return True


def test_a_damaged_tag_is_refused_with_its_place_or_has_no_dead_end():
    rng = random.Random(0)
    outcomes = [exercise(damaged(rng), rng) for _ in range(1000)]
    assert 100 < sum(outcomes) < 900
