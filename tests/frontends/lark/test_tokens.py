"""Tokens by name and id, literals that spell them, and `max_tokens`."""

import pytest

import maskwright as mw
from tests.grammar.masks import BYTES, allowed

STOP, THINK, END, WORD, SPACED = range(256, 261)
VOCABULARY = mw.Vocabulary(
    [*BYTES, b"<eot>", b"<think>", b"</think>", b"ab", b" ab"], stop_ids=[STOP], control_ids=[STOP, THINK, END]
)


def takes(grammar, parts):
    """A text is its bytes, and a number is that token."""
    matcher = mw.Matcher(grammar, VOCABULARY)
    tokens = [token for part in parts for token in (part.encode() if isinstance(part, str) else [part])]
    for token in tokens if tokens[-1:] == [STOP] else [*tokens, STOP]:
        options = allowed(matcher)
        assert options
        if token not in options:
            return False
        assert matcher.accept(token)
    return True


CASES = {
    "names": (
        "start: <think> /[a-z<>\\/]*/ </think> <eot>",
        [[THINK, "a</think>", END, STOP]],
        [["<think>", END], [THINK, "</think>"], [THINK, END, "<eot>"]],
    ),
    "ids": ("start: <[97]> <[257-258,98,]>", [["a", THINK], ["a", END], ["ab"]], [[WORD], ["a", "c"], ["a<think>"]]),
    "other ids": ("start: <[^97,258]>+ <[258]>", [[WORD, THINK, "b", END]], [["a", END], ["b", END, END], [END]]),
    "any token": ('start: <[*]>{2} "."', [[WORD, THINK, "."], ["ab."]], [[WORD, "."], ["abc."]]),
    "ignored text": (
        'start: "a" <think> <[258]>\n%ignore /[ ]+/\n%ignore /#[a-z]*/',
        [["a  ", THINK, " ", END], ["a#b", THINK, END, " "]],
        [["a", END]],
    ),
    "a look at a name": ("start: /a(?=<t)/ (<think> | </think>)", [["a", THINK]], [["a", END]]),
    "a literal": (
        'start: "a</think>" /<think>b/',
        [["a", END, THINK, "b"], ["a</think><think>b"]],
        [[END, THINK, "b"]],
    ),
    "a literal after ignored text": (
        'start: "a" A\nA: "</think>"i | "b"\n%ignore /[ b]+/',
        [["a ", END], ["a</THINK>"]],
        [["a ", THINK]],
    ),
    "a suffix": (
        'start: x "."\nx[suffix="</think>"]: /.*/',
        [["a", END, "."], ["a</think>."]],
        [["</think>", END, "."], [END, "</think>."], [THINK, END, "."]],
    ),
    "a captured suffix": (
        'start: x "."\nx[capture, suffix="</think>"]: /.*/',
        [["a", END, "."], ["a</think>."]],
        [["</think>", END, "."]],
    ),
    "a stop token as a suffix": ('start[suffix="<eot>"]: /.*/', [["a", STOP], ["a<eot>"]], [["<eot>a", STOP]]),
    "an excluded literal": ('start: A\nA: ("<think>" | "</think>") & ~/<t.*/', [[END]], [[THINK], ["<think>"]]),
    "a look at a literal": ('start: /a(?!<t)/ ("<think>" | "</think>")', [["a", END]], [["a", THINK]]),
    "a literal before a look": (
        "start: /.*?<\\/think>(?!a)/ /[ab]/",
        [["a", END, "b"], ["</think>a", END, "b"]],
        [[END, "a"]],
    ),
    "a count": ('start: x "." x\nx[max_tokens=2]: /[ab]+/', [[WORD, WORD, ".", "ab"]], [["aba.a"], ["a.", WORD, "ab"]]),
    "a count of a rule": (
        'start[max_tokens=3]: "(" start ")" | x\nx: "ab"',
        [["(", WORD, ")"], ["ab"]],
        [["(ab)"]],
    ),
    "a count of json": ('start: x "."\nx[max_tokens=3]: %json {"type": "string"}', [['"', WORD, '".']], [['"ab".']]),
    "a count with a stop": (
        'start: x "b"\nx[stop=".", max_tokens=2, capture]: /.*/',
        [[WORD, ".b"], [".b"]],
        [["ab.b"], ["abb"]],
    ),
    "ignored text is not counted": (
        'start: "." x\nx[max_tokens=1]: /[ab]+/\n%ignore " "',
        [[".   ", WORD], [". ", SPACED]],
        [[". ab"]],
    ),
    "a look from a counted rule": ("start: x /[b.]/\nx[max_tokens=1]: /a+\\b/", [["a."]], [["ab"], ["aa."]]),
}


@pytest.mark.parametrize("name", CASES)
def test_the_language(name):
    text, accepted, rejected = CASES[name]
    grammar = mw.lark(text)
    assert [parts for parts in accepted + rejected if takes(grammar, parts)] == accepted


@pytest.mark.parametrize("token", ["<other>", "<[5000]>"])
def test_a_token_that_the_vocabulary_lacks_is_refused(token):
    grammar = mw.lark(f"start: {token}")
    with pytest.raises(mw.GrammarError):
        mw.Matcher(grammar, VOCABULARY)
