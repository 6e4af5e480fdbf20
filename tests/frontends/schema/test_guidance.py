"""llguidance's `x-guidance` options."""

import json
import random

import pytest

import maskwright as mw
from tests.frontends.schema.judging import next_characters, random_reply

LAYOUTS = {
    "compact": ({"whitespace_flexible": False}, ['{"a":[1,2]}'], ['{"a": [1,2]}', '{"a":[ ]}', '{"a":[1, 2]}']),
    "flexible": ({"whitespace_flexible": True, "whitespace_pattern": None}, ['{ "a" :\n[1 , 2] }'], [" {}"]),
    "once in a gap": (
        {"whitespace_pattern": "[ \\n]{1,2}", "whitespace_flexible": False},
        ['{"a":1}', '{\n "a"  : 1 }', "[  ]"],
        ['{"a":   1}', "[   ]", "[\t]"],
    ),
    "its own bound": ({"whitespace_pattern": " {1,50}"}, [f"[{' ' * 50}]"], [f"[{' ' * 51}]"]),
    "no bound": ({"whitespace_pattern": "\\s+"}, [f"[{' ' * 32}]"], [f"[{' ' * 33}]", "[\f]", "[\xa0]"]),
    "fixed separators": (
        {"item_separator": ", ", "key_separator": ": ", "whitespace_flexible": False},
        ['{"a": [1, 2], "b": {}}'],
        ['{"a":[1, 2]}', "[1,2]", "[1,  2]", "[1 , 2]", "[ 1]"],
    ),
    "separators between blanks": ({"item_separator": ", "}, ["[1, 2]", "[ 1 ,  2 ]", '{"a":1}'], ["[1,2]"]),
    "patterns for separators": (
        {"item_separator": "\\s{0,2}[,;]\\s{0,2}", "key_separator": " ?: ?", "whitespace_flexible": False},
        ['{"a" : 1  ,\n\n"b":2}'],
        ["[1,   2]", "[1;2]", '{"a":  1}'],
    ),
    "few escapes": (
        {"json_allowed_escapes": 'n"'},
        ['{"\\n": "a\\"é"}'],
        ['"\\t"', '"\\u0061"', '"\\u0000"', '"\\\\"', '"\\/"', '{"\\t": 1}', '[["\\t"]]'],
    ),
    "no needless escapes": ({"json_allow_general_unicode_escapes": False}, ['"\\u0000\\t"'], ['"\\u0061"']),
}


@pytest.mark.parametrize(("options", "accepted", "rejected"), LAYOUTS.values(), ids=LAYOUTS)
def test_options(options, accepted, rejected):
    grammar = mw.json_schema({"x-guidance": options})
    assert [text for text in accepted + rejected if grammar.matches(text)] == accepted
    for seed in range(10):
        json.loads(random_reply(grammar, random.Random(seed)))


def test_only_the_root_has_options_and_the_callers_layout_comes_first():
    spaced = {"x-guidance": {"item_separator": ", ", "whitespace_flexible": False}}
    assert mw.json_schema({"items": spaced | {"type": "array"}}).matches("[[1,2]]")
    assert mw.json_schema(spaced, whitespace="compact").matches("[1,2]")
    assert not mw.json_schema(spaced | {"items": {"type": "integer"}, "uniqueItems": True}).matches("[1,2]")


def test_the_layout_holds_inside_unique_constants():
    pairs = {"uniqueItems": True, "items": {"enum": [[1, 2], {"a": 1}]}}
    grammar = mw.json_schema(pairs | {"x-guidance": {"whitespace_flexible": False}})
    texts = ['[[1,2],{"a":1}]', "[[1, 2]]", '[{"a": 1}]', "[[1,2],[1,2]]"]
    assert list(filter(grammar.matches, texts)) == texts[:1]


def test_escapes_are_ruled_out_of_constants_and_counted_keys():
    options = {"x-guidance": {"json_allowed_escapes": ""}}
    assert next_characters(mw.json_schema(options | {"enum": ["a", "\n"]}), '"') == {"a"}
    keys = mw.json_schema(options | {"propertyNames": {"pattern": "^[a\\t]$"}}, whitespace="compact")
    assert next_characters(keys, '{"a":[]') == {"}"}


def test_a_schema_cannot_relax_itself():
    options = {"x-guidance": {"coerce_one_of": True, "lenient": True}}
    assert not mw.json_schema(options | {"oneOf": [{"type": "integer"}, {"minimum": 0}]}).matches("1")
    with pytest.raises(mw.GrammarError, match="relax"):
        mw.json_schema(options | {"pattern": "(a)\\1"})


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("style", "qwen_xml", "not one of"),
        ("whitespace_flexible", "no", "true or false"),
        ("whitespace_pattern", "[", "column"),
        ("whitespace_pattern", "#.*", "blanks"),
        ("item_separator", ";", 'must match ","'),
        ("json_allowed_escapes", "nx", "only the characters"),
    ],
)
def test_a_bad_option_is_refused_with_its_place(name, value, words):
    with pytest.raises(mw.GrammarError, match=words) as refusal:
        mw.json_schema({"x-guidance": {name: value}})
    assert refusal.value.pointer == f"#/x-guidance/{name}"


def test_the_caller_may_bound_the_blanks_or_give_their_pattern():
    texts = ["[1,2]", "[1, 2]", "[1,\n2]", "[1,  2]"]

    def verdicts(schema, **options):
        return [mw.json_schema(schema, **options).matches(text) for text in texts]

    assert verdicts(True, most_blanks=1) == [True, True, True, False]
    assert verdicts(True, whitespace_pattern=" *") == [True, True, False, True]
    assert verdicts({"x-guidance": {"whitespace_pattern": "\n"}}, whitespace_pattern=" *") == [True, False, True, False]
    with pytest.raises(mw.GrammarError, match="most_blanks"):
        mw.json_schema(True, most_blanks=-1)
