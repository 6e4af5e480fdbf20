"""Structural tags, format by format. tests/golden and tests/peers compare whole masks with xgrammar's."""

import json
import re
from itertools import product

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
    tag,
    triggered,
)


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
        (triggered(triggers=["<f", "[g", "z"]), ["a[g]z!"], ["z", "[g]!z"]),
        (dispatch({"#": const("1"), "@": const("2")}), ["", "a#1@2b#1"], ["#", "a#2", "@2@"]),
        (dispatch({"#": const("1")}, loop=False), ["a", "a#1"], ["#1a", "#1#1"]),
        (dispatch({"#": const("no")}, excludes=["no"]), ["n#noo"], ["no", "#nono"]),
        (dispatch({":": const("1"), "id:": const("2")}), ["d:1", "id:2"], ["id:1", "d:2"]),
        (dispatch({"a": const("1"), "ab": const("2")}), ["a1", "ab2"], ["ab", "a2"]),
        ({"rules": (("#", const("1")), ("#", const("2")))}, ["#1#2"], ["#3"]),
        (tag("(", dispatch({"#": ANY}, loop=False), ")"), ["()#a)"], ["(#))"]),
        ({"excludes": ["a"]}, ["b"], ["a"]),
        ({"content": const("a")}, ["", "a"], ["aa"]),
        ({"type": "repeat", "min": 1.0, "max": 2.0, "content": const("a")}, ["a", "aa"], ["", "aaa"]),
        ({"type": "grammar", "syntax": "lark", "grammar": 'start: "(" start? ")"'}, ["(())"], ["(()"]),
        (schema(True, max_whitespace_cnt=0), ['{"a":[1,2]}'], ['{"a": 1}', "[ ]"]),
        (schema(True, max_whitespace_cnt=2), ["[\n 1]"], ["[1,\n  2]"]),
        (schema(True, max_whitespace_cnt=40), [f"[{' ' * 40}]"], [f"[{' ' * 41}]"]),
        (separated(), ["", "(x)", "(x),(x)"], ["(x),", "(x)(x)"]),
        (separated(at_least_one=True), ["(x),(x)"], [""]),
        (separated(stop_after_first=True), ["", "(x)"], ["(x),(x)"]),
    ],
)
def test_formats(format, good, bad):
    grammar = compiled(format)
    assert [text for text in good + bad if grammar.matches(text)] == good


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
        grammar = mw.structural_tag("\ufeff" + json.dumps(spec | {"triggers": ["<f"]}))
        assert grammar.matches("a<f>null</f>b") and not grammar.matches("a<f>1</f>b")


def test_literals_are_markup_and_a_schema_s_strings_are_text():
    vocabulary = mw.Vocabulary([b"<", b"a", b">", b'"', b"<a>", b"<b>", b""], control_ids=[4, 5], stop_ids=[6])
    grammar = compiled(tag("<a>", schema({"const": "<a>"}), ""))

    def accepts(tokens):
        return all(map(mw.Matcher(grammar, vocabulary).accept, tokens))

    assert accepts([4, 3, 0, 1, 2, 3, 6])
    assert not accepts([0]) and not accepts([4, 3, 4])


@pytest.mark.parametrize("excluded", ['"', "\\", "\n", 'a"', '"a', "\\n", "a\\", "\\u00", '\\\\"', "01a", "na\\"])
def test_an_excluded_text_is_sought_in_a_string_as_it_is_written(excluded):
    grammar = compiled(schema({"type": "string"}, excludes=[excluded]))
    for letters in (letters for length in range(4) for letters in product('an"\\\n\x01', repeat=length)):
        written = json.dumps("".join(letters))
        assert grammar.matches(written) == (excluded not in written[1:-1]), written


@pytest.mark.parametrize("excludes", [[], ["no"]])
def test_objects_are_closed_on_request(excludes):
    listing = {"properties": {"a": {"properties": {"b": {}}}, "c": {"type": "object"}}}
    format = schema(listing, excludes=excludes)
    texts = ['{"a": {"b": 1}, "c": {"d": 1}}', '{"d": 1}', '{"a": {"d": 1}}']
    assert all(map(compiled(format).matches, texts))
    assert list(filter(compiled(format, close_objects=True).matches, texts)) == texts[:1]


def test_a_dispatch_may_have_a_rule_for_each_of_many_tools():
    grammar = compiled(dispatch({f"<call>\n<function=f{index}>": const(str(index)) for index in range(1000)}))
    assert grammar.matches("a<call>\n<function=f731>731b") and not grammar.matches("a<call>\n<function=f731>732")


def test_key_order_holds_for_every_schema_of_a_tag():
    schema = {"properties": {"a": {}, "b": {}}, "required": ["a", "b"]}
    tag = {"begin": "<", "content": {"type": "json_schema", "json_schema": schema}, "end": ">"}
    assert not mw.structural_tag(tag).matches('<{"b":1,"a":2}>')
    assert mw.structural_tag(tag, key_order="any").matches('<{"b":1,"a":2}>')
    with pytest.raises(mw.GrammarError, match="key_order"):
        mw.structural_tag({"type": "any_text"}, key_order="sorted")
