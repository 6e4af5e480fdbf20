import pytest

import maskwright as mw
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
        ('root ::= "a" dead | "b" ()\ndead ::= "x" dead', ["b"], ["a", "ax"]),
        ('root ::= a "c"\na ::= "a" (= "c")', ["ac"], ["a", "acc"]),
        (r'root ::= Regex("^\\d+.x$", flags="i") "!"', ["12\nX!"], ["٣ax!"]),
        ('root ::= Regex(".+", json_string=true)', ['a\\"'], ['a"']),
        ('root ::= Substring("ab", "c", "d")', ["", "ab", "cd", "abcd"], ["b", "abd"]),
    ],
)
def test_syntax(grammar, good, bad):
    compiled = mw.ebnf(grammar)
    assert [text for text in good + bad if compiled.matches(text)] == good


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
        ('root ::= "a\n"', (1, 10), "not closed"),
        ("root ::= [a", (1, 10), "not closed"),
        ('root ::= ("a"\nb ::= "b"', (1, 10), "never closed"),
        ('root ::= "a")', (1, 13), "expected a rule"),
        ('root = "a"', (1, 1), "expected a rule"),
        (r"root ::= [a\d]", (1, 12), "not an escape"),
        ("root ::= [z-a]", (1, 11), "not a range"),
        ('root ::= "a"{3,2}', (1, 13), "least count"),
        ("root ::= *", (1, 10), "expected a string"),
        ("root ::= <[100]>", (1, 10), "token ids"),
        ('root ::= TagDispatch(("a", b))', (1, 10), "structural tag"),
        ('root ::= Regex("(")', (1, 10), "never closed"),
        ('root ::= a\na[max_tokens=3] ::= "a"', (2, 17), "attributes"),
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
