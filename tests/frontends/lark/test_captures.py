"""What `capture` and `stop_capture` give."""

import random

import pytest

import maskwright as mw
from tests.frontends.lark.judging import all_texts
from tests.frontends.lark.test_lookarounds import DECIDED, random_rules, source

CASES = [
    ('start: hue " " n\nhue[capture]: "teal"\nn[capture="count"]: /[0-9]+/', "teal 40", {"hue": "teal", "count": "40"}),
    ('start: a | b\na[capture]: "a"\nb[capture]: "b"', "b", {"b": "b"}),
    ('start[capture]: x "!"\nx[capture, suffix="<end>"]: /.*/', "a<end>!", {"start": "a<end>!", "x": "a"}),
    ('start[capture, lazy]: /.*/ "<end>"', "a<end>", {"start": "a<end>"}),
    ('start[capture, stop=/[.!]/, stop_capture="mark"]: /.*/', "so!", {"start": "so", "mark": "!"}),
    ('start[capture, stop=/[0-9]+x/, stop_capture="end"]: /.*/', "a12x", {"start": "a1", "end": "2x"}),
    ("start: letter+\nletter[capture]: /[a-z]/", "abc", {"letter": "c"}),
    ('start[capture, stop="--"]: /.+/', "---", {"start": "-"}),
    ('start: "a" x y "b"\nx[capture]: "x" "x"\ny[capture]: /y*/\n%ignore " "', "a  x x  yy b", {"x": "x x", "y": "yy"}),
    ('start: "=" v\nv[capture]: %json {"type": "array"}', "=[1, []]", {"v": "[1, []]"}),
    ('start: %lark {start: "(" n ")"\nn[capture]: /[0-9]+/\n}', "(12)", {"n": "12"}),
    ("start: w rest\nw[capture]: /[a-z]+\\b/\nrest[capture]: /.*/", "ab cd", {"w": "ab", "rest": " cd"}),
    ('start: p::1\np::_[capture]: "a" %if bit_set(0) | "b"', "a", {"p": "a"}),
    ("start: <think> t </think>\nt[capture]: /[a-z]*/", "<think>hm</think>", {"t": "hm"}),
]


@pytest.mark.parametrize(("grammar", "text", "captures"), CASES, ids=range(len(CASES)))
def test_the_captures(grammar, text, captures):
    assert mw.lark(grammar).captures(text) == captures


@pytest.mark.parametrize("ignored", ["/ +/", "/#a*/", "/#(?=a)/"])
def test_a_capture_changes_no_verdict(ignored):
    texts, counts = all_texts("ab #", 4), set()
    for seed in range(6):
        rules = random_rules(random.Random(seed), ["a", " a", "a?", "#", "[ b]+", *DECIDED[4:6]])
        text = source(rules) + f"%ignore {ignored}"
        expected = list(filter(mw.lark(text).matches, texts))
        assert list(filter(mw.lark(text.replace(":", "[capture]:")).matches, texts)) == expected, text
        counts.add(len(expected))
    assert len(counts) > 2
