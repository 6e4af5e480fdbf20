"""The styles in which a structural tag writes a schema's values."""

from functools import partial
from itertools import product

import pytest

import maskwright as mw
from maskwright.frontends.structural_tag.raw_text import ending_at
from maskwright.frontends.structural_tag.schema_styles import XML_STYLES
from maskwright.grammar import language, terms
from maskwright.work import Work
from tests.frontends.structural_tag.formats import (
    PAIR,
    cohere,
    compiled,
    gemma,
    inside,
    minimax,
    schema,
    tag,
)


@pytest.mark.parametrize(
    ("style", "string", "other"),
    [
        ("qwen_xml", "<parameter={}>{}</parameter>", "<parameter={}>\n{}\n</parameter>"),
        ("minimax_xml", '<parameter name="{}">{}</parameter>', '<parameter name="{}">{}</parameter>'),
        (
            "deepseek_xml",
            '<｜DSML｜parameter name="{}" string="true">{}</｜DSML｜parameter>',
            '<｜DSML｜parameter name="{}" string="false">{}</｜DSML｜parameter>',
        ),
        (
            "deepseek_v4_1_xml",
            '<｜DSML｜ parameter name="{}" string="true">{}</｜DSML｜ parameter>',
            '<｜DSML｜ parameter name="{}" string="false">{}</｜DSML｜ parameter>',
        ),
        ("glm_xml", *["<arg_key>{}</arg_key>\n<arg_value>{}</arg_value>"] * 2),
        (
            "kimi_k3_xml",
            '<|open|>argument key="{}" type="string"<|sep|>{}<|close|>argument<|sep|>',
            '<|open|>argument key="{}" type="number"<|sep|>{}<|close|>argument<|sep|>',
        ),
    ],
)
def test_schema_styles(style, string, other):
    a, b = string.format("a", 'raw "text" <b>'), other.format("b", 7)
    grammar = compiled(schema(PAIR, style))
    assert grammar.matches(a + b) and grammar.matches(f"\n{a}\n{b}\n")
    for text in (a, b + a, a + b + b, a + other.format("b", "x"), string.format("a", a) + b):
        assert not grammar.matches(text)
    assert compiled(schema(PAIR, style, any_order=True)).matches(b + a)


@pytest.mark.parametrize(("style", "write"), [("cohere_xml", cohere), ("minimax_m3_xml", minimax)])
def test_nested_schema_styles(style, write):
    pair = {
        "type": "array",
        "prefixItems": [{"type": "integer"}],
        "items": {"enum": ["x"]},
        "minItems": 1,
        "maxItems": 2,
    }
    tree = {"type": "object", "properties": {"pair": pair, "child": {"$ref": "#"}}, "additionalProperties": False}
    grammar = compiled(schema(tree | {"required": ["pair"]}, style))
    good = [{"pair": [1]}, {"pair": [1, "x"], "child": {"pair": [2], "child": {"pair": [3]}}}]
    bad = [{}, {"pair": []}, {"pair": ["x"]}, {"pair": [1, "x", "x"]}, {"pair": [1], "child": {"other": 1}}]
    assert [value for value in good + bad if grammar.matches(inside(write, value))] == good
    assert not grammar.matches(inside(write, good[0]).replace("</pair>", "</child>").replace('"list"', '"dict"'))
    assert compiled(schema({"properties": {"any": {}}}, style)).matches(inside(write, {"any": [None, ["a < b"]]}))
    with pytest.raises(mw.GrammarError, match="#/format/json_schema/properties/a/uniqueItems: in this style"):
        compiled(schema({"properties": {"a": {"uniqueItems": True}}}, style))


@pytest.mark.parametrize("marker", ["a", "ab", "abc", "aba", "aa"])
def test_raw_text_ends_where_its_marker_first_does(marker):
    term = ending_at(terms.repeat(terms.ANY_CHAR, 1, 5), marker)
    for text in ("".join(letters) for length in range(7) for letters in product("abc", repeat=length)):
        assert language.contains(term, text, Work()) == (
            1 <= len(text) <= 5 and (text + marker).index(marker) == len(text)
        )


def test_the_newlines_round_an_xml_string_do_not_count_towards_its_length():
    grammar = compiled({"type": "qwen_xml_parameter", "json_schema": {"additionalProperties": {"minLength": 2}}})
    values = ["ab", "\nab\n", "\na\n", "\na", "\n\n"]
    assert [value for value in values if grammar.matches(f"<parameter=k>{value}</parameter>")] == values[:2]


TRIP = {
    "type": "object",
    "properties": {
        "city": {"type": "string", "maxLength": 9},
        "days": {"type": "array", "items": {"type": "integer"}, "uniqueItems": True},
        "mode": {"enum": ["rail", None, {"by": ["sea"]}]},
        "dc:note": {"type": "object"},
        "legs": {"type": "array", "prefixItems": [{"const": "x"}], "items": {"$ref": "#"}, "maxItems": 2},
    },
    "required": ["city"],
    "additionalProperties": False,
}


def test_gemma_values():
    good = [
        {"city": 'a "b"\n\\<|'},
        {"city": "", "days": [1, 2], "mode": {"by": ["sea"]}},
        {"city": "é", "mode": "rail", "dc:note": {"any-key": [{"k": "v"}, True, 1.5], "z": {}}},
        {"city": "a", "mode": None, "legs": ["x", {"city": "b", "legs": []}]},
    ]
    bad = [{}, {"city": 1}, {"city": "a" * 10}, {"city": 'a<|"|>'}, {"days": [], "city": "a"}]
    bad += [
        {"city": "a", **more}
        for more in (
            {"days": [1, 1]},
            {"mode": "sea"},
            {"other": 1},
            {"legs": ["y"]},
            {"legs": ["x", {}]},
            {"legs": ["x", {"city": "b"}, {"city": "c"}]},
            {"dc:note": {'"k"': 1}},
        )
    ]
    grammar = compiled(schema(TRIP, "gemma"))
    assert [value for value in good + bad if grammar.matches(gemma(value))] == good
    assert grammar.matches('{ city : <|"|>a<|"|> ,\n legs: [ <|"|>x<|"|> ] }')
    assert not grammar.matches('{"city": "a"}') and not grammar.matches('{city:"a"}')
    assert compiled(schema(TRIP, "gemma", any_order=True)).matches(gemma({"days": [], "city": "a"}))


def test_gemma_excludes_hold_in_raw_strings_and_keys():
    grammar = compiled(schema(True, "gemma", excludes=["no", '"']))
    values = [["\no"], {"n": "o"}, ["snow"], {"no": 1}, '"']
    assert [value for value in values if grammar.matches(gemma(value))] == values[:2]


WRITERS = {"gemma": gemma, "cohere_xml": partial(inside, cohere), "minimax_m3_xml": partial(inside, minimax)}


@pytest.mark.parametrize("style", WRITERS)
@pytest.mark.parametrize("item", [{"type": "string"}, {"enum": ["a", "a<", "b"]}])
def test_unique_strings_outside_json(style, item):
    array = {"type": "array", "items": item, "uniqueItems": True, "minItems": 1}
    grammar = compiled(schema({"properties": {"k": array}}, style))
    lists = [["a"], ["a<", "a", "b"], [], ["a", "a"], ["a<", "b", "a<"]]
    assert [value for value in lists if grammar.matches(WRITERS[style]({"k": value}))] == lists[:2]


@pytest.mark.parametrize("style", WRITERS)
def test_contains_outside_json(style):
    array = {"type": "array", "items": {"enum": ["a", "b"]}, "contains": {"const": "a"}, "maxContains": 2}
    grammar = compiled(schema({"properties": {"k": array}}, style))
    lists = [["a"], ["b", "a", "a"], [], ["b"], ["a", "a", "b", "a"]]
    assert [value for value in lists if grammar.matches(WRITERS[style]({"k": value}))] == lists[:2]


@pytest.mark.parametrize("style", XML_STYLES)
def test_an_xml_style_writes_what_is_no_object_as_a_bare_value(style):
    value = schema({"type": ["string", "integer"], "pattern": "^a", "maxLength": 5}, style)
    texts = ['(a"\n<)', "(12)", '("a")', "(abcdef)", "(a)b)", "(1.5)"]
    assert list(filter(compiled(tag("(", value, ")")).matches, texts)) == texts[:2]


def test_a_bare_value_is_written_as_in_a_parameter():
    assert not compiled(schema({"type": "string"}, "qwen_xml")).matches("a</parameter>")
    assert compiled(schema({"type": "array"}, "qwen_xml")).matches('["a", 1]')
    assert compiled(schema({"type": "array"}, "minimax_m3_xml")).matches(inside(minimax, ["a", [1]]))


@pytest.mark.parametrize("most", [0, 1, 40])
@pytest.mark.parametrize(
    ("style", "text"),
    [
        ("gemma", "{~a~:~[~1~,~2~]~}"),
        ("qwen_xml", "~<parameter=a>~[~1,2]~</parameter>~"),
        ("glm_xml", "~<arg_key>a</arg_key>~<arg_value>~[1~]</arg_value>"),
        ("cohere_xml", '~<cofl:value name="a" type="list">~<cofl:value type="json">~1</cofl:value>~</cofl:value>'),
    ],
)
def test_max_whitespace_cnt_bounds_each_gap_of_a_style(style, text, most):
    listing = {"properties": {"a": {"type": "array"}}, "additionalProperties": False}
    grammar, parts = compiled(schema(listing, style, max_whitespace_cnt=most)), text.split("~")
    assert grammar.matches((" " * most).join(parts))
    for gap in range(1, len(parts)):
        assert not grammar.matches("".join(parts[:gap]) + " " * (most + 1) + "".join(parts[gap:]))
