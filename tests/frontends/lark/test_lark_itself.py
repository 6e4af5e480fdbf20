import random
import subprocess
import sys

import lark
import pytest
from lark.load_grammar import _get_parser, _literal_to_pattern

import maskwright as mw
from maskwright.frontends.lark import lark_node
from maskwright.frontends.lark.graph import reached
from maskwright.frontends.lark.literals import _lark_text
from maskwright.frontends.lark.syntax import read_source
from maskwright.frontends.lark.words import read_words
from maskwright.grammar.nodes import Terminal
from maskwright.work import Work
from tests.frontends.lark.judging import all_texts, lark_verdict

COMMON = "\n%import common (CNAME, INT, WS, ESCAPED_STRING, C_COMMENT, SH_COMMENT, NEWLINE)\n"


@pytest.mark.parametrize(
    ("grammar", "alphabet"),
    [
        ("start: CNAME CNAME", "a1 "),
        ('start: "a" INT ["b"]\n%ignore WS', "ab1 "),
        ("start: ESCAPED_STRING+", 'a"\\\n'),
        ("start: C_COMMENT", "/*a"),
        ('start: /a.*?b+/ "c"?', "abc"),
        ('start: "a"+\n%ignore SH_COMMENT\n%ignore WS', "a# \n"),
        ('start: ("a" NEWLINE)+\n%ignore SH_COMMENT\n%ignore " "', "a# \n"),
        ('start: "a" " b" "a"?\n%ignore WS', "ab \n"),
        ('start: "a" "a"\n%ignore /<.*?>/', "a<>"),
        ('start: /( b)?a?b/ "a"\n%ignore " "', "ab "),
        ('start: /[ a]{2,3}|(b ?)+/ "b"\n%ignore " "\n%ignore /#[^a]*/', "ab #"),
        ('?start: start "+" start -> add\n  | "(" start ")"\n  | "a"i', "aA+()"),
        ('start: _list{"a", _pair{"b"}}\n_list{x, s}: x (s x)*\n_pair{y}: y y', "ab"),
        ('start: "a"~2 B~1..2\nB.2: "b".."c" ["a"]', "abc"),
        ('start: x X\n!x.1: "a"\nX: "a"\n%extend x: "b"\n%override X: "c" | /b b/x', "abc"),
        ("start: /((?!ab).)*ab/ | N\n%import common.HEXDIGIT -> N", "ab1"),
    ],
)
def test_the_language_is_that_of_lark(grammar, alphabet):
    texts, ours = all_texts(alphabet, 4 if len(alphabet) > 4 else 5), mw.lark(grammar + COMMON)
    expected = list(filter(lark_verdict(grammar + COMMON, "dynamic_complete"), texts))
    assert expected and list(filter(ours.matches, texts)) == expected


def test_the_syntax_is_that_of_lark():
    source = (
        '// c \n ? a { x , y } . 2 : ( "a" .. "z" | /b\\//i ) + -> z # d \n \n | [ B ] ~ 1 .. 2 t { x , "\\""i } ? \n'
        " B . -1 : \\\n C * | \n %import . m . N -> O \n %import common ( P , Q ) \r\n %ignore B \n %declare D e \n"
        ' %extend ! a : "b" \n %override B : "c"'
    )
    words = source.replace("? a", "?a").replace("! a", "!a").split(" ")
    generator, verdicts = random.Random(0), set()

    def reads(read, error):
        try:
            return bool(read())
        except error:
            return False

    for _ in range(1500):
        edited = list(words)
        place = generator.randrange(len(words))
        edited[place : place + generator.randrange(3)] = generator.sample(words, generator.randrange(3))
        text = "".join(word + generator.choice([" "] * 40 + [""]) for word in edited)
        ours = reads(lambda text=text: not read_source(text, Work()).is_extended, mw.GrammarError)
        assert ours == reads(lambda text=text: _get_parser().parse(text + "\n", "start"), lark.LarkError), text
        verdicts.add(ours)
    assert verdicts == {True, False}


@pytest.mark.parametrize("filler", ["\n", " ", "# |\n", "\\\n", " \r\n"])
def test_long_runs_of_nothing_are_read(filler):
    assert mw.lark('start: "a"' + filler * 100_000 + '\n | "b"' + filler * 100_000).matches("b")


def test_escapes_are_undone_as_lark_does():
    rng, readable = random.Random(0), 0
    pieces = [*"\\\\\\\"'nrtfxuUdN0a/ \r\n\0é\ud800", r"\x2e", r"\u00e9", r"\U0001F600", r"\U00110000", r"\\", r"\""]
    for _ in range(6000):
        quote, flags, kind = rng.choice([('"', "", "STRING"), ("/", "", "REGEXP"), ("/", "x", "REGEXP")])
        literal = quote + "".join(rng.choices(pieces, k=rng.randint(1, 5))) + quote + flags
        try:
            word = read_words(literal, Work())[0]
        except mw.GrammarError:
            continue
        if word.text != literal or word.kind == "newline":
            continue
        try:
            expected = _literal_to_pattern(lark.Token(kind, literal)).value
        except (lark.LarkError, ValueError):
            with pytest.raises(mw.GrammarError, match="cannot be read"):
                _lark_text(word)
        else:
            assert _lark_text(word) == expected, literal
            readable += 1
    assert readable > 1000


def test_an_ordinary_grammar_loads_no_library_and_nothing_for_lookarounds():
    grammar = r'start: "if"i (CNAME | ESCAPED_STRING | /[\d\s]/)+' + COMMON + "%ignore WS"
    program = f"""
import gc, sys, maskwright
before, collecting = set(sys.modules), []
sys.addaudithook(lambda event, arguments: event == "import" and collecting.append(gc.isenabled()))
maskwright.lark({grammar!r})
assert collecting[0], "the next compile would pay for the objects of this import"
print(*set(sys.modules) - before)"""
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "maskwright.frontends.lark.rules" in loaded
    assert {"lark", "regex", "maskwright.frontends.lark.guards"}.isdisjoint(loaded)


def test_literals_keep_hashes_quotes_and_escapes():
    grammar = mw.lark(
        '\ufeffmain: "#" /\\d\\// "it\'s \\"x\\"\\n\\\\" // a comment\r\n  | /\\p{Greek}/\r\n', start="main"
    )
    assert grammar.matches('#1/it\'s "x"\n\\') and grammar.matches("λ")


def test_ordinary_ignored_text_needs_no_meet():
    root = lark_node('start: "a" INT\n%ignore WS\n%ignore SH_COMMENT\n%ignore C_COMMENT' + COMMON, Work())
    terminals = [node for node in reached([root], Work()) if isinstance(node, Terminal)]
    assert len(terminals) == 4  # One gap serves both lexemes, and another ends the text.
    assert all(node.term.plain for node in terminals)


def test_a_terminal_that_may_start_with_a_blank_needs_no_meet():
    grammar = 'start: "a" JOIN\nJOIN: ("left"? WS)? "join"\n%ignore WS\n%ignore SH_COMMENT' + COMMON
    assert all(node.term.plain for node in reached([lark_node(grammar, Work())], Work()) if isinstance(node, Terminal))
    assert all(map(mw.lark(grammar).matches, ["ajoin", "a left join", "a#\njoin", "a" + " " * 40 + "join"]))
    assert not any(map(mw.lark(grammar).matches, ["a#join", "a leftjoin"]))


def test_a_long_list_of_phrases_with_ignored_text_needs_few_threads():
    phrases = " | ".join(f'"p{number}" "is"' for number in range(2100))
    grammar = mw.lark(f'start: {phrases}\n%ignore " "', limits=mw.Limits(threads=100))
    assert grammar.matches(" p2099  is ") and not grammar.matches("p2100 is")


def test_counts_over_ignored_text_need_few_steps():
    text = 'start: word~1..200 | "(" start ")"\nword: /[a-z]+/\n%ignore " "'
    grammar = mw.lark(text, limits=mw.Limits(reply_steps=150_000, token_steps=1))
    assert grammar.matches("(" + "some words " * 40 + ")")


def test_runs_of_ignored_text_are_capped():
    grammar = mw.lark('start: "a" "b"\n%ignore WS\n%ignore C_COMMENT' + COMMON)
    assert grammar.matches(" " * 32 + "a" + "/**/ " * 32 + "b" + "\n" * 32)
    assert not any(map(grammar.matches, ["a" + " " * 33 + "b", "ab" + "\n" * 33, "a" + "/**/" * 33 + "b"]))


@pytest.mark.parametrize(
    ("grammar", "place", "message"),
    [
        ('start: "a"\n  | nmae', (2, 5), "nmae is not defined"),
        ('start: "a"\nstart: "b"', (2, 1), "defined twice"),
        ('start: ("a"\n', (1, 12), "not expected"),
        ('start: "a" ;', (1, 12), "cannot stand here"),
        ('start: "' + "\\\\" * 200, (1, 8), "never closed"),
        ('start: A\nA: "a" A', (2, 8), "uses itself"),
        ('start: A\nA: "a" start', (2, 8), "cannot use a rule"),
        ("start: /(a/", (1, 8), "never closed"),
        ("start: /(a*?)*b?/", (1, 8), "must not match the empty text"),
        ('start: "a"~3..2', (1, 12), "counts must rise"),
        ('start: "ab".."c"', (1, 8), "range"),
        (r'start: "\x4"', (1, 8), "cannot be read"),
        ("start: A\n%declare A", (1, 8), "only declared"),
        ("start: A\n%import .private.A", (2, 10), "can be imported"),
        ("start: A\n%import common.A", (2, 16), "A is not defined"),
        ('start: t{"a", "b"}\nt{x}: x', (1, 8), "takes 1 arguments"),
    ],
    ids=range(16),
)
def test_a_refusal_has_its_line_and_column(grammar, place, message):
    with pytest.raises(mw.GrammarError, match=message) as refusal:
        mw.lark(grammar)
    assert (refusal.value.line, refusal.value.column) == place


@pytest.mark.parametrize(
    ("grammar", "message"),
    [
        ('main: "a"', "no rule named 'start'"),
        ("start: " + '("a" ' * 2000 + ")" * 2000, "Limits.nesting"),
        ('start: t{"a"}\nt{x}: x | t{u{x}}\nu{x}: x x', "Limits.expansion_work"),
        (
            "start: T0\n" + "".join(f"T{n}: T{n + 1} T{n + 1}\n" for n in range(40)) + 'T40: "a"',
            "Limits.expansion_work",
        ),
        ("start: " + '"a" ' * 100_000, "Limits.expansion_work"),
    ],
    ids=range(5),
)
def test_refusals_without_a_place(grammar, message):
    with pytest.raises(mw.GrammarError, match=message):
        mw.lark(grammar, limits=mw.Limits(expansion_work=30_000))


def test_counts_and_optional_items_are_not_unrolled():
    assert mw.lark('start: "a"~1..1000000 ' + '"b"? ' * 60).matches("aaabb")
