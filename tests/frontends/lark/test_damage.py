"""A damaged grammar compiles, and has no dead end, or is refused with its place."""

import contextlib
import random

import maskwright as mw
from tests.frontends.lark.test_tokens import VOCABULARY
from tests.frontends.test_fuzzing import LIMITS, damage
from tests.grammar.masks import allowed

GRAMMARS = [
    '%llguidance {"ignore_once": true}\nstart: a-b{1,2} (<think> | <[97-98,257]> | <[^5]>) v ""\n'
    'a-b[capture="c", max_tokens=3]: "a" W\nW: /[a-c]+/ & ~("ab" | %regex {"substring_words": "a b"})\n'
    'v: %json {"enum": [1, "a"]} | %lark {\nstart: "x"+\n%ignore "-"\n}\n%ignore / +/\n',
    'start: s l p::0x1\ns[stop=/a+b/, capture, stop_capture="t", temperature=0.5]: /.*/\nl[lazy]: /^a*$/ "b"\n'
    'p::_: "" %if and(bit_set(0), ge([1:3], 2)) | "a" p::incr([1:3]) | "b" p::bit_or(6) %if not(is_ones(_))\n',
    'start: (K N | N "(" start ")" | S)+\nK: /\\bif\\b/\nN: /(?!if\\b)[a-z]+(?![a-z(]|\\.\\d)/\n'
    'S: /"(?!"").*?(?<!\\\\)"/ | /(?<=a )b+$/m\n%ignore " "\n%ignore /#.*?(?=\\n)/\n',
]
UNPLACED = ("no reply can match", "no rule named 'start'")


def check(text, rng):
    """Returns whether the grammar compiles."""
    try:
        grammar = mw.lark(text, limits=LIMITS)
    except mw.GrammarError as error:
        assert error.limit or (error.line and error.column) or any(each in error.reason for each in UNPLACED), text
        return False
    with contextlib.suppress(mw.GrammarError, mw.LimitError):  # The vocabulary may lack a token.
        matcher = mw.Matcher(grammar, VOCABULARY)
        for _ in range(12):
            options = sorted(allowed(matcher))
            assert options and matcher.accept(rng.choice(options)), text
    return True


def test_damaged_grammars():
    rng = random.Random(0)
    assert all(check(text, rng) for text in GRAMMARS)
    assert {check(damage(rng.choice(GRAMMARS), rng), rng) for _ in range(400)} == {True, False}
