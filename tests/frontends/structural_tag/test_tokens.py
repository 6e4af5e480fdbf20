"""Structural tags on a vocabulary: the token formats, counts of tokens, and control tokens in free text."""

import pytest

import maskwright as mw
from tests.frontends.structural_tag.formats import (
    ANY,
    compiled,
    const,
    dispatch,
    schema,
    sequence,
    tag,
    token,
    token_triggered,
)
from tests.grammar.masks import allowed

ORDINARY = [*'abcx<>|"(){}:', "ab", "a)"]
CONTROLS = ["<a>", "<b>", "<c>", '<|"|>', "<x>"]
TOKENS = [*ORDINARY, *CONTROLS, "<stop>"]
ID = {text: index for index, text in enumerate(TOKENS)}
VOCABULARY = mw.Vocabulary(
    [text.encode() for text in TOKENS], control_ids=range(len(ORDINARY), len(TOKENS)), stop_ids=[ID["<stop>"]]
)
ANY_TOKENS = {"type": "any_tokens"}


def takes(grammar, reply):
    """`reply` is its tokens with spaces between, before the stop token. Masks and `accept` must agree on each."""
    matcher = mw.Matcher(grammar, VOCABULARY)
    for text in [*reply.split(), "<stop>"]:
        in_mask = ID[text] in allowed(matcher)
        assert matcher.accept(ID[text]) == in_mask
        if not in_mask:
            return False
    return True


def calls(trigger, begin, **more):
    return {"type": "triggered_tags", "triggers": [trigger], "tags": [tag(begin, const("x"), ")")], **more}


def token_calls(trigger="<a>", begin="<a>", **more):
    return token_triggered([trigger], tag(token(begin), const("x"), ")"), **more)


def token_dispatch(**more):
    return {"type": "token_dispatch", "rules": [["<a>", const("x")], [ID["ab"], const("c")]], **more}


@pytest.mark.parametrize(
    ("format", "good", "bad"),
    [
        (token("<a>"), ["<a>"], ["", "< a >", "<b>"]),
        (token("ab"), ["ab"], ["a b"]),
        (token(ID["ab"]), ["ab"], ["a b", "ab ab"]),
        ({"type": "exclude_token", "exclude_tokens": ["ab", ID["<a>"]]}, ["a", "<b>", ""], ["ab", "<a>", "a b"]),
        (ANY_TOKENS | {"exclude_tokens": ["ab", "absent"]}, ["", "a b <a>"], ["a ab"]),
        (ANY_TOKENS | {"max_tokens": 2}, ["", "ab <a>"], ["a b c"]),
        (tag(token("<a>"), ANY_TOKENS, token(ID["<b>"])), ["<a> <b>", "<a> <a> a <b>"], ["<a> <b> <b>", "<a> a"]),
        (tag({"token": "a"}, {"type": "exclude_token"}, {"token": "b"}), ["a ab b"], ["a b b"]),
        (token_calls(), ["", "< a > <b> <a> x ) a <a> x )"], ["<a>", "<a> a )"]),
        (token_calls(ID["<a>"]), ["a <a> x )"], ["a <a>"]),
        (token_calls(begin=ID["<a>"]), ["a <a> x )"], ["a <a>"]),
        (token_calls(exclude_tokens=["x"]), ["<a> x )"], ["x"]),
        (token_calls(at_least_one=True), ["<a> x ) a"], ["", "a <a> x )"]),
        (token_calls(stop_after_first=True), ["a", "a <a> x )"], ["<a> x ) a"]),
        (token_calls(at_least_one=True, stop_after_first=True), ["<a> x )"], ["a <a> x )", "<a> x ) a"]),
        (tag("(", token_calls(), token("<b>")), ["( a <b>"], ["( <b> <b>"]),
        (token_dispatch(exclude_tokens=["<b>"]), ["a b <a> x ab c <c>"], ["ab", "<a> c", "<b>"]),
        (token_dispatch(loop=False), ["a", "a <a> x"], ["<a> x a"]),
        ({"rules": [[ID["a"], const("b")]]}, ["ab a b"], ["a c"]),
        (tag("(", ANY | {"max_tokens": 2}, ")"), ["( )", "( ab <a> )", "( b a)"], ["( a b c )", "( a b a)"]),
        (tag("(", ANY | {"max_tokens": 0}, ")"), ["( )"], ["( a )"]),
        (ANY | {"max_tokens": 2, "max_chars": 3}, ["ab a"], ["a a a", "ab ab"]),
        ({"type": "plus", "content": tag("(", ANY | {"max_tokens": 1}, ")")}, ["( a ) ( a )"], ["( a ) ( a a )"]),
    ],
)
def test_token_formats(format, good, bad):
    grammar = compiled(format)
    assert [reply for reply in good + bad if takes(grammar, reply)] == good


@pytest.mark.parametrize(
    ("format", "good", "bad"),
    [
        (ANY, ["a <a> <b>"], []),
        (ANY | {"excludes": ["<a>"]}, ["<b>"], ["<a>", "< a >"]),
        (ANY | {"excludes": ["<a>b<c>"]}, ["<a> b <b>"], ["<a> b <c>", "< a > b <c>", "<a> b < c >"]),
        (ANY | {"excludes": ["x"]}, ["<a>"], ["<x>"]),
        (ANY | {"excludes": ["a<", ">b", "c><"]}, ["b <a> a", "<c> c"], ["a <b>", "<a> b", "<c> <a>"]),
        (ANY | {"max_chars": 2}, ["ab"], ["<a>"]),
        (tag("(", ANY, "<a>"), ["( <b> < a > <a>"], ["( <a> <a>", "( < a >"]),
        (tag("(", ANY, "a>"), ["( <b> a >"], ["( <a> a >"]),
        (tag("(", ANY, token("<a>")), ["( <b> <a>"], ["( <a> <a>"]),
        (tag("(", ANY, token(ID["<a>"])), ["( b <a>"], ["( <a> <a>"]),
        (calls("<a>b", "<a>b("), ["<b> <a> c <a> b ( x ) <c>"], ["<a> b", "<a> b ( x"]),
        (calls("<a", "<a>"), ["<b> <a> x )"], ["<a>", "<a> b"]),
        (calls(">a", ">a"), ["<b> b > a x )"], ["<b> a", "<b> ab"]),
        (calls("((", "((", excludes=[">("]), ["<a> a ( ( x )"], ["<a> ( ( x )"]),
        (dispatch({"<a>": const("x")}), ["<b> <a> x", "< a > x"], ["<a> b", "< a > b"]),
    ],
)
def test_free_text_has_control_tokens_but_none_gets_round_a_marker(format, good, bad):
    grammar = compiled(format)
    assert [reply for reply in good + bad if takes(grammar, reply)] == good


@pytest.mark.parametrize("style", ["gemma", "qwen_xml"])
def test_a_raw_string_has_no_control_token(style):
    grammar, mark = compiled(schema({"type": "string"}, style)), '<|"|>' * (style == "gemma")
    assert takes(grammar, f"{mark} < a > {mark}") and not takes(grammar, f"{mark} <a> {mark}")
    assert takes(grammar, '< | " | > a < | " | >') == (style != "gemma")


@pytest.mark.parametrize("end", ["<stop>", ["<a>", "<stop>"], token("<stop>"), token(ID["<stop>"]), ""])
@pytest.mark.parametrize("content", [const("a"), ANY, ANY_TOKENS])
def test_a_tag_may_end_where_the_reply_stops(content, end):
    grammar = compiled({"type": "plus", "content": tag("(", sequence(const("b"), content), end)})
    assert takes(grammar, "( b a") and not takes(grammar, "(")


def test_a_stop_token_is_not_allowed_where_more_must_follow():
    grammar = compiled(sequence(tag("(", ANY, ["<a>", "<stop>"]), const("b")))
    assert takes(grammar, "( <a> b") and not takes(grammar, "(")


@pytest.mark.parametrize("absent", ["<absent>", len(TOKENS)])
def test_a_token_that_the_vocabulary_lacks_is_refused(absent):
    with pytest.raises(mw.GrammarError, match=str(absent)):
        mw.Matcher(compiled(token(absent)), VOCABULARY)


@pytest.mark.parametrize("content", [ANY, ANY_TOKENS])
def test_a_request_s_own_stop_token_is_no_part_of_free_text(content):
    matcher = mw.Matcher(compiled(tag("<a>", content, token("<b>"))), VOCABULARY, stop_ids=[ID["<c>"]])
    assert matcher.accept(ID["<a>"]) and ID["<c>"] not in allowed(matcher) and ID["<x>"] in allowed(matcher)
    assert matcher.accept(ID["<b>"]) and allowed(matcher) == {ID["<c>"]}
