"""Examples of the ways in which a structural tag differs from xgrammar's, as docs/structural-tags.md lists them."""

from string import printable

import pytest

from tests.frontends.structural_tag.formats import ANY, const, dispatch, schema, sequence, tag, token
from tests.peers.both import Both, Engines

FREE = {"type": "any_tokens"}
KEY = {"type": "object", "properties": {"a&b": {"const": 1}}, "required": ["a&b"]}
LIST = {"type": "object", "properties": {"a": {"type": "array", "items": {"const": 1}}}}
KIMI = '<|open|>argument key="{}" type="number"<|sep|>1<|close|>argument<|sep|>'
ONLY_THEIRS = [
    (schema({"type": "string"}), ['"', "<t>", '"']),
    (ANY | {"max_chars": 9}, ["<t>"]),
    (sequence(const("<"), const("t>")), ["<t>"]),
    (const("<t>"), "<t>"),
    (tag("(", ANY, token("<t>")), ["(", "<t>", "<t>"]),
    (tag("a", FREE, token("<t>")), ["ab", "<t>"]),
    (tag("a", ANY | {"max_tokens": 1}, ")"), ["ab", "c", ")"]),
    (dispatch({"b": const("1"), "abc": const("2")}), "ab."),
    (schema({"type": "array"}), f"[{' ' * 33}]"),
    (schema({"type": "string", "maxLength": 1}, excludes=["x"]), '"aa"'),
    (schema(KEY, "kimi_k3_xml"), KIMI.format("a&amp;b")),
]
ONLY_OURS = [
    ({"triggers": ["<t>"], "tags": [tag("<t>", const("a"), "")]}, "<t>b"),
    (schema({"type": "object"}, "gemma"), "{a-b:1}"),
    (dispatch({"abc": const("1")}, excludes=["b"]), "abc1"),
    ({"triggers": ["b"], "tags": [tag("b", const("1"), "")], "excludes": ["ab"]}, "ab1"),
    (schema({"properties": {"a": {"type": "null"}}}, "qwen_xml"), "<parameter=a>None</parameter>"),
    (schema(LIST, "minimax_m3_xml"), "]<]minimax[>[<a> ]<]minimax[>[</a>"),
    (schema(KEY, "kimi_k3_xml"), KIMI.format("a&b")),
]


@pytest.mark.parametrize(("format", "reply"), ONLY_THEIRS + ONLY_OURS)
def test_the_listed_differences_are_real(xgrammar, format, reply):
    is_ours = (format, reply) in ONLY_OURS
    assert Both(Engines(xgrammar, [*printable, "ab"], ["<t>"]), format).verdicts(reply) == (is_ours, not is_ours)
