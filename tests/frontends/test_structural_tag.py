"""Structural tags, format by format. tests/golden compares whole masks with xgrammar's."""

import json
import re
from itertools import product

import pytest

import maskwright as mw
from maskwright.frontends.structural_tag.raw_text import ending_at
from maskwright.grammar import language, terms
from maskwright.work import Work

ANY = {"type": "any_text"}
PAIR = {
    "type": "object",
    "properties": {"a": {"type": "string"}, "b": {"type": "integer"}},
    "required": ["a", "b"],
    "additionalProperties": False,
}


def const(value):
    return {"type": "const_string", "value": value}


def tag(begin, content, end):
    return {"type": "tag", "begin": begin, "content": content, "end": end}


def schema(value, style="json", **more):
    return {"type": "json_schema", "json_schema": value, "style": style, **more}


def triggered(**more):
    tags = [tag("<f1>", const("x"), "</f>"), tag("<f2>", const("y"), "</f>"), tag("[g]", ANY, "!")]
    return {"type": "triggered_tags", "triggers": ["<f", "[g"], "tags": tags, **more}


def separated(**more):
    return {"type": "tags_with_separator", "separator": ",", "tags": [tag("(", const("x"), ")")], **more}


def compiled(format):
    return mw.structural_tag({"type": "structural_tag", "format": format})


@pytest.mark.parametrize(
    ("format", "good", "bad"),
    [
        (const("~$name"), ["~$name"], ["", " "]),
        (const(""), [""], ["a"]),
        ({"type": "regex", "pattern": "a+"}, ["aa"], ["", "ab"]),
        ({"type": "regex", "pattern": r"\d\w.\u{1F989}"}, ["1a\n🦉"], ["٣a.🦉", "1é.🦉"]),
        ({"type": "grammar", "grammar": 'root ::= "(" root? ")"'}, ["(())"], ["(()"]),
        (schema(PAIR), ['{"a": "", "b": 1}'], ['{"b": 1, "a": ""}', '{"a": ""}']),
        (schema(PAIR, any_order=True), ['{"b": 1, "a": ""}'], ['{"b": 1, "b": 1}']),
        (schema(True), ["[1]"], ["[1"]),
        (schema(True, excludes=["no"]), ['[{"n": "o"}]'], ['[{"no": 1}]', '{"a": ["snow"]}', '"\\no"']),
        (schema({"enum": ["no", "yes"], "maxLength": 3}, excludes=["no"]), ['"yes"'], ['"no"']),
        (
            schema(PAIR, "qwen_xml", excludes=["no"]),
            ["<parameter=a>on</parameter><parameter=b>1</parameter>"],
            ["<parameter=a>no</parameter><parameter=b>1</parameter>"],
        ),
        (ANY | {"excludes": ["ab"], "max_chars": 3, "max_tokens": None}, ["", "ba雨"], ["ab", "aaaa"]),
        ({"type": "sequence", "elements": [ANY, {"value": "."}]}, ["a.b."], ["a.b"]),
        ({"type": "or", "elements": [const("a"), const("b")]}, ["a", "b"], ["ab"]),
        ({"type": "optional", "content": const("a")}, ["", "a"], ["aa"]),
        ({"type": "star", "content": const("a")}, ["", "aa"], ["b"]),
        ({"type": "plus", "content": const("a")}, ["a", "aa"], [""]),
        ({"type": "repeat", "min": 2, "max": 3, "content": const("a")}, ["aa", "aaa"], ["a", "aaaa"]),
        ({"type": "repeat", "min": 2, "max": -1, "content": const("a")}, ["a" * 9], ["a"]),
        (tag("<a>", ANY, ["</a>", "</b>"]), ["<a></</a>", "<a>x</b>"], ["<a>x", "<a></b></a>"]),
        (tag("(", {"type": "or", "elements": [ANY]}, ")"), ["(()"], ["())"]),
        (triggered(), ["", "a<f1>x</f>b<f2>y</f>[g]<f!<"], ["<f", "<f1>y</f>", "a<f3>", "[g]a"]),
        (triggered(excludes=["no"]), ["n[g]no!o"], ["no", "<f1>x</f>no"]),
        (triggered(at_least_one=True), ["<f1>x</f>a[g]!"], ["", "a<f1>x</f>"]),
        (triggered(stop_after_first=True), ["a", "a<f1>x</f>"], ["<f1>x</f>a", "[g]![g]!"]),
        (triggered(at_least_one=True, stop_after_first=True), ["[g]!"], ["", "a[g]!", "[g]!a"]),
        (tag("(", triggered(), ")"), ["(a[g])!b)"], ["(a)b)"]),
        (separated(), ["", "(x)", "(x),(x)"], ["(x),", "(x)(x)"]),
        (separated(at_least_one=True), ["(x),(x)"], [""]),
        (separated(stop_after_first=True), ["", "(x)"], ["(x),(x)"]),
    ],
)
def test_formats(format, good, bad):
    grammar = compiled(format)
    assert [text for text in good + bad if grammar.matches(text)] == good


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


def cohere(value, name=None):
    kind = {str: "raw", list: "list", dict: "dict"}.get(type(value), "json")
    key = "" if name is None else f' name="{name}"'
    return f'<cofl:value{key} type="{kind}">{inside(cohere, value)}</cofl:value>'


def minimax(value, name="item"):
    return f"]<]minimax[>[<{name}>{inside(minimax, value)}]<]minimax[>[</{name}>"


def inside(write, value):
    if isinstance(value, dict):
        return "".join(write(part, key) for key, part in value.items())
    if isinstance(value, list):
        return "".join(map(write, value))
    return value if isinstance(value, str) else json.dumps(value)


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
    with pytest.raises(mw.GrammarError, match="#/format/json_schema/properties/a: contains and uniqueItems"):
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


@pytest.mark.parametrize("most", [None, 1])
def test_triggers_that_overlap_fire_where_they_first_end(most):
    tags = [tag("aa", const("c"), ""), tag("ba", const("b"), "")]
    grammar = compiled({"triggers": ["aa", "ba"], "tags": tags, "stop_after_first": bool(most)})

    def expected(text):
        if not (found := re.search("aa|ba", text)):
            return True
        rest = text[found.end() :]
        return rest[:1] == {"aa": "c", "ba": "b"}[found[0]] and (len(rest) == 1 if most else expected(rest[1:]))

    for text in ("".join(letters) for length in range(8) for letters in product("abc", repeat=length)):
        assert grammar.matches(text) == expected(text), text


def test_the_older_form_and_json_text():
    structures = [{"begin": "<f>", "schema": {"type": "null"}, "end": "</f>"}]
    for spec in ({"structures": structures}, {"type": "structural_tag", "structures": structures}):
        grammar = mw.structural_tag(json.dumps(spec | {"triggers": ["<f"]}))
        assert grammar.matches("a<f>null</f>b") and not grammar.matches("a<f>1</f>b")


def test_literals_are_markup_and_a_schema_s_strings_are_text():
    vocabulary = mw.Vocabulary([b"<", b"a", b">", b'"', b"<a>", b"<b>", b""], control_ids=[4, 5], stop_ids=[6])
    grammar = compiled(tag("<a>", schema({"const": "<a>"}), ""))

    def accepts(tokens):
        return all(map(mw.Matcher(grammar, vocabulary).accept, tokens))

    assert accepts([4, 3, 0, 1, 2, 3, 6])
    assert not accepts([0]) and not accepts([4, 3, 4])


def deep(depth):
    return const("a") if not depth else {"type": "optional", "content": deep(depth - 1)}


@pytest.mark.parametrize(
    ("format", "pointer", "cause"),
    [
        *[({"type": kind}, "/type", kind) for kind in ("token", "any_tokens", "dispatch", "token_triggered_tags", "x")],
        ({}, "", '"type" is missing'),
        (tag({"type": "token", "token": 1}, ANY, "b"), "/begin", '"token" is not supported'),
        (tag("a", ANY, []), "/end", "one or more"),
        (ANY | {"max_tokens": 5}, "/max_tokens", "max_tokens"),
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
        (schema({"type": "string"}, "qwen_xml"), "/json_schema", "writes objects"),
        (schema({}, "yaml"), "/style", "yaml"),
        (schema({}, excludes=['a"']), "/excludes", "may not hold"),
        (schema({"items": {"type": "str"}}, excludes=["a"]), "/json_schema/items/type", "not a type"),
        (triggered(triggers=["<f"]), "/triggers", "exactly one"),
        (triggered(triggers=["<f", "<", "[g"]), "/triggers", "exactly one"),
        (triggered(triggers=["<f", "[g", "z"]), "/triggers", "no tag starts"),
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
