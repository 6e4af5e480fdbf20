import pytest

import maskwright as mw
from maskwright.frontends.ebnf import is_ebnf
from tests.grammar.masks import after, allowed, vocabulary_with


@pytest.mark.parametrize(
    ("grammar", "good", "bad"),
    [
        ('root ::= root "/" seg | seg | "(" root ")"\nseg ::= [a-z]+', ["a/b", "(a/b)/c"], ["/a", "(a"]),
        ('root ::= word "ing"\nword ::= [a-z]+', ["singing"], ["ing"]),
        ('# a comment\r\nroot ::= # another\r\n  "#" a-b.c\r\n  | "b"\r\na-b.c ::= | "x"', ["#", "#x", "b"], ["x"]),
        ('\ufeffroot ::= "a"{2} "b"{1,} "c"{ 0 , 1 } "d"{,1} "e"{1,-1}', ["aabe", "aabbcdee"], ["abe", "aabcce"]),
        (r'root ::= "\x41\u00e9\U0001F600\ud83d\ude00\n\"\\\0"', ['Aé😀😀\n"\\\0'], [""]),
        (r"root ::= [^\]a-c\-] [-x] [x-] [\x00-\x1f] .", ["é--\1\n"], ["]xx\1a", "bxx\1a", "-xx\1a"]),
        ('root ::= "a\nb" [^\r\n]', ["a\nbc"], ["a\nb\n", "a\nb\r"]),
        ('root ::= "a\r\nb" [\r\n]\r\n', ["a\nb\n"], ["a\r\nb\n", "a\nb\r"]),
        ('root ::= "a" dead | "b" ()\ndead ::= "x" dead', ["b"], ["a", "ax"]),
        ('root ::= a "c"\na ::= "a" (= "c")', ["ac"], ["a", "acc"]),
        (r'root ::= Regex("^\\d+.x$") "!"', ["12\nx!"], ["٣ax!"]),
        ('root ::= Regex(".é", flags="i") Regex("k.", flags="is")', ["\réK\n"], ["\néK\n", "aÉka", "aé\u212aa"]),
        ('root ::= Regex (\n  ".", # a comment\n  flags = ""\n) Substring()', ["a"], ["\n"]),
        ('root ::= Token ("a") Regex\nToken ::= "t"\nRegex ::= "r"', ["tar"], ["a"]),
        ('root ::= v1.. .x .\nv1.. ::= "a"\n.x ::= "b"', ["abc"], ["ab", "a..bc"]),
        ('root ::= a. a[bc]\na ::= "a"', ["a!ab"], ["aab"]),
        ('root ::= Regex(".+", json_string=true)', ['a\\"'], ['a"']),
        ('root ::= Substring("ab", "c", "d")', ["", "ab", "cd", "abcd"], ["b", "abd"]),
    ],
)
def test_syntax(grammar, good, bad):
    compiled = mw.ebnf(grammar)
    assert [text for text in good + bad if compiled.matches(text)] == good


@pytest.mark.parametrize(
    ("grammar", "good", "bad"),
    [
        ('root ::= TagDispatch(("@", n), excludes=("no",))\nn ::= [0-9]', ["", "a@1b@2n"], ["@", "@a", "@1no"]),
        ('root ::= TagDispatch(("@", n), loop_after_dispatch=false) "."\nn ::= [0-9]', ["a.", "a@1."], ["@1a."]),
        ('root ::= TagDispatch(("[", in))\nin ::= "." root "]"', ["a[.b[.]]c"], ["[.", "[a]"]),
        ('root ::= TagDispatch(excludes=("ab")) "ab"', ["ab", "baab"], ["abab"]),
        ('root ::= n ":" n\nn[max_chars=2] ::= [a-zé]*', ["éé:a", ":"], ["abc:", ":abc"]),
        ('root[max_chars=3] ::= "a" root | "b" | "cccc"', ["aab"], ["aaab", "cccc"]),
        ('root ::= "x" n\nn[ max_chars = 0 ] ::= "a"?', ["x"], ["xa"]),
        ('root[max_chars=7] ::= "(" list ")"\nlist ::= (root | [a-z])*', ["(a(b)c)", "((()))"], ["(a(bc)d)", "(()"]),
        ('root[max_chars=3] ::= Regex(".*", json_string=true)', ["abc"], ["abcd", 'a"']),
        ('root ::= n [a-z]* "."\nn[lazy] ::= [a-z0-9]+', ["1a.", "ab."], ["a1.", "."]),
        ('root ::= n "!"\nn[lazy, max_chars=4] ::= any "--"\nany ::= [^] any | ""', ["ab--!"], ["---!", "abc--!"]),
        ('root ::= n "b"\nn[lazy] ::= "a"*', ["b"], ["ab"]),
        ('root[temperature=7e-1, stop_capture="]", capture_hidden_stop_bytes=1] ::= "a"', ["a"], [""]),
    ],
)
def test_dispatch_and_options(grammar, good, bad):
    assert is_ebnf(grammar)
    assert list(filter(mw.ebnf(grammar).matches, good + bad)) == good


def test_max_chars_bounds_a_recursive_rule():
    rules = """value ::= "[" (value ("," value)*)? "]" | "{" (pair ("," pair)*)? "}" | [0-9]+
        pair ::= [a-z]+ ":" value"""
    grammar = mw.ebnf(f"root[max_chars=128] ::= value\n{rules}")
    assert grammar.matches("[" * 64 + "]" * 64) and grammar.matches("[{a:[1,2]},{}," + "7" * 113 + "]")
    assert not grammar.matches("[" * 64 + "1" + "]" * 64)


def test_captures():
    grammar = mw.ebnf('root ::= key "=" n\nkey[capture] ::= [a-z]+\nn[capture="value", max_chars=2] ::= [0-9]+')
    assert grammar.captures("ab=12") == {"key": "ab", "value": "12"}


PAIR, OPEN, CLOSE, STOP = range(256, 260)
A, B = b"ab"


@pytest.mark.parametrize(
    ("grammar", "good", "bad"),
    [
        (f"root ::= <[{OPEN}]> <[{PAIR}]>?", [[OPEN], [OPEN, PAIR]], [[OPEN, A, B], [*b"<a b>"], [CLOSE]]),
        ("root ::= <a b> (!</a>)* </a>", [[OPEN, *b"</a>", OPEN, PAIR, CLOSE]], [[OPEN, CLOSE, CLOSE], [OPEN]]),
        (f"root ::= !<[{A}]> !<absent> [b]", [[PAIR, A, B], [OPEN, CLOSE, B]], [[A, B, B], [B, B], [B] * 4]),
        (f"root ::= Token({A}, {OPEN}) ExcludeToken({B}, {PAIR})", [[A, A], [OPEN, CLOSE]], [[B, A], [A, PAIR]]),
        (f'root ::= "a" ExcludeToken({B}) | "b" !<[{B}]> | "c" !</a>', [[A], [A, A], [B, OPEN]], [[B], [*b"c"]]),
        (
            f'root ::= TokenTagDispatch(({OPEN}, b), excludes=({CLOSE},))\nb ::= "b"',
            [[], [A, OPEN, B, PAIR, OPEN, B]],
            [[OPEN], [OPEN, A], [CLOSE]],
        ),
        (
            f'root ::= TokenTagDispatch(({OPEN}, b), loop_after_dispatch=false)\nb ::= "b"',
            [[CLOSE], [A, OPEN, B]],
            [[OPEN, B, A]],
        ),
        ('root ::= n "." n\nn[max_tokens=2] ::= [ab]*', [[PAIR, PAIR, *b".ab"]], [[*b"aba."], [*b".aba"]]),
        ('root[max_tokens=2] ::= root "b" | "a"', [[A, B], [PAIR, B]], [[A, B, B]]),
        (
            'root ::= x\nx[max_tokens=4] ::= y "b" | "a"\ny[max_tokens=2] ::= x "a"?',
            [[A, A, B], [PAIR, A, B], [A, B, B]],
            [[A, B, A, B], [A, B, B, B]],
        ),
    ],
)
def test_tokens(grammar, good, bad):
    start = mw.Matcher(mw.ebnf(grammar), vocabulary_with("ab", "<a b>", "</a>", control_ids=[OPEN, CLOSE]))
    assert [row for row in good + bad if all(map(start.fork().accept, [*row, STOP]))] == good


def test_another_root():
    assert mw.ebnf('root ::= "a"\nother ::= root root', root="other").matches("aa")
    with pytest.raises(mw.GrammarError, match="no rule named 'root'"):
        mw.ebnf('main ::= "a"')


def test_a_named_token_is_that_control_token():
    vocabulary = vocabulary_with("<think>", control_ids=[256])
    assert allowed(after(mw.ebnf("root ::= <think> [a-z]*"), vocabulary)) == {256}


@pytest.mark.parametrize(
    ("grammar", "place", "message"),
    [
        ('root ::= "a"\n  nmae\nname ::= "b"', (2, 3), "'nmae' is not defined"),
        ('root ::= "a"\nroot ::= "b"', (2, 1), "defined twice"),
        ('root ::= "a\nb ::= "b"', (1, 10), "not closed"),
        ("root ::= [a", (1, 10), "not closed"),
        ('root ::= ("a"\nb ::= "b"', (1, 10), "never closed"),
        ('root ::= "a")', (1, 13), "expected a rule"),
        ('root = "a"', (1, 1), "expected a rule"),
        (r"root ::= [a\d]", (1, 12), "not an escape"),
        ("root ::= [z-a]", (1, 11), "not a range"),
        ('root ::= "a"{3,2}', (1, 13), "least count"),
        ("root ::= *", (1, 10), "expected a string"),
        ("root ::= <[x]>", (1, 10), "expected a token"),
        ('root ::= !"a"', (1, 10), "only a token"),
        ("root ::= <[99999999999]>", (1, 10), "token's id"),
        ("root ::= Token(1, -2)", (1, 19), "token's id"),
        ("root ::= ExcludeToken()", (1, 10), "at least one"),
        ("root ::= Token(1 2)", (1, 18), "expected a comma"),
        ('root ::= TagDispatch(("a", b))', (1, 28), "'b' is not defined"),
        ('root ::= TagDispatch(("", root))', (1, 23), "empty"),
        ('root ::= TagDispatch("a")', (1, 22), "a trigger and the name"),
        ("root ::= TagDispatch((((", (1, 23), "expected a string"),
        ('root ::= TagDispatch(("ab", root), excludes=("a"))', (1, 46), "could never fire"),
        ("root ::= TagDispatch(stop_eos=true)", (1, 31), "only the options"),
        ("root ::= TagDispatch(loop_after_dispatch=1)", (1, 42), "true or false"),
        ("root ::= TokenTagDispatch((1, root), excludes=(1))", (1, 48), "both"),
        ("root ::= TokenTagDispatch(excludes=1)", (1, 36), "parentheses"),
        ('root ::= Regex("(")', (1, 10), "never closed"),
        ('root ::= Regex("a", flags="x")', (1, 10), "flags="),
        ('root[suffix="a"] ::= "a"', (1, 6), "one of the options"),
        ('root[lazy, lazy] ::= "a"', (1, 12), "twice"),
        ('root[max_chars=-1] ::= "a"', (1, 6), "max_chars=80"),
        ('root[capture=""] ::= "a"', (1, 6), "capture="),
        ('root [lazy] ::= "a"', (1, 1), "expected a rule"),
        ('root ::= a\na[lazy] ::= "(" a ")" | "b"', (2, 1), "must be regular"),
        ("root ::= a\na[max_chars=3] ::= Token(1)", (2, 1), "holds tokens"),
        ('root[max_chars=3] ::= a\na[capture] ::= "a"', (1, 1), "holds a capture"),
        ('root[max_chars=9000] ::= "(" root ")" | "b"', (1, 1), "too deeply"),
        ('root[max_chars=9] ::= "a"? root "b"? | "c" root "d" | "e"', (1, 1), "may add no text"),
    ],
)
def test_a_refusal_has_its_line_and_column(grammar, place, message):
    with pytest.raises(mw.GrammarError, match=message) as refusal:
        mw.ebnf(grammar)
    assert (refusal.value.line, refusal.value.column) == place


@pytest.mark.parametrize(
    ("grammar", "limits", "message"),
    [
        ("root ::= root", mw.Limits(), "no reply can match"),
        ("root ::= " + "(" * 20000, mw.Limits(), "Limits.nesting"),
        ('root ::= "a"' + "?" * 20000, mw.Limits(), "Limits.nesting"),
        ("root ::= " + "(" * 20000, mw.Limits(nesting=10**6), "nested too deeply"),
        ('root ::= "a"', mw.Limits(spec_size=5), "Limits.spec_size"),
        ("root ::= " + '"a" ' * 100, mw.Limits(expansion_work=50), "Limits.expansion_work"),
        ('root ::= "a"{1,' + " " * 200_000, mw.Limits(), "expected counts"),
        (b'root ::= "a"', mw.Limits(), "must be a string"),
    ],
    ids=range(8),
)
def test_refusals_without_a_place(grammar, limits, message):
    with pytest.raises(mw.GrammarError, match=message):
        mw.ebnf(grammar, limits=limits)


def test_groups_may_nest_up_to_the_limit():
    assert mw.ebnf("root ::= " + '("a" | "b" ' * 80 + "root" + ' "c")?' * 80).matches("bbacc")
