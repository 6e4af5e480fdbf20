"""Terminals that look outside themselves."""

import functools
import random
import re
from importlib.resources import files

import pytest

import maskwright as mw
from maskwright.frontends.lark import lark_node
from maskwright.grammar.program import flatten
from maskwright.work import Work
from tests.frontends.lark.judging import all_texts, assert_no_dead_end, lark_verdict

ALPHABET = "ab1 "
# Each of these has at most one match at a place, so Lark's dynamic lexer misses none.
DECIDED = [
    *("a", "b", "1", "ab", r"a\b", r"\bb", r"\bab\b", r"a\B", r"[ab]+\b", r"\b[ab]+(?![ab])", r"1+(?!\w)", "1(?![ab])"),
    *("a(?=b)", "a(?!b1)", "a(?=[ab]*1)", "(?<!a)b", "(?<=ab)1", "(?<!a1)[ab]", "(?!ab)[ab]", r"(?!ab\b)[ab]+\b"),
    *(r"(?!\ba\b)[ab]", r"(?=.b)\w", r"(?<=a\s)b", r"a(?=\s*1)", "[ab](?!$)", r"1(?=\s|$)", "(a(?!a)|b)1"),
]
LAZY = ["a.*?b(?!1)", "a.+?(?=1)", r"\b1.*?1\b", "a(?!1b).*?1"]
OPEN = [
    *("[ab]+", r"a*\b", "[ab]+(?!1)", r"(?!ab)\w+", "(a|ab)(?=b|1)", r"(\w(?<!aa)){2,3}", r"\w{1,3}(?<=b1)a?"),
    *(r"(?=\w*1)[ab]+", r"a{2}\b1?", r"(\ba|b\b)+", r"\s?(?<!b\s)", "(?<=a)b*", r"(ab?)+(?!\s?a)", "(?=(..)*$)a+"),
]


def random_expression(rng, patterns, depth):
    """Pairs of a kind and its parts."""
    kind = rng.choice(["regex", "regex", "rule"] + ["sequence", "sequence", "choice", "repeat"] * depth)
    if kind in ("regex", "rule"):
        return kind, rng.choice(patterns if kind == "regex" else ["start", "x", "x", "y", "y"])
    if kind == "repeat":
        return kind, (random_expression(rng, patterns, depth - 1), rng.choice(["*", "+", "?", "~2", "~1..3"]))
    return kind, tuple(random_expression(rng, patterns, depth - 1) for _ in range(rng.randint(2, 3)))


def written(expression):
    kind, parts = expression
    if kind in ("regex", "rule"):
        return f"/{parts}/" if kind == "regex" else parts
    if kind == "repeat":
        return f"({written(parts[0])}){parts[1]}"
    return f"({(' | ' if kind == 'choice' else ' ').join(map(written, parts))})"


def random_rules(rng, patterns):
    patterns = rng.sample(patterns, 4)
    return {
        name: ("choice", (random_expression(rng, patterns, 2), ("regex", rng.choice(patterns))))
        for name in ("start", "x", "y")
    }


def source(rules):
    return "".join(f"{name}: {written(body)}\n" for name, body in rules.items())


def derives(rules, text):
    """By the definition: a terminal matches a span if `re` does so with the whole text round it."""
    spans = {(name, start): frozenset() for name in rules for start in range(len(text) + 1)}

    @functools.cache
    def matches(pattern, start):
        ends = range(start, len(text) + 1)
        return {end for end in ends if re.compile(rf"(?:{pattern})(?=.{{{len(text) - end}}}\Z)").match(text, start)}

    def ends(expression, starts):
        kind, parts = expression
        if kind == "regex":
            return {end for start in starts for end in matches(parts, start)}
        if kind == "rule":
            return {end for start in starts for end in spans[parts, start]}
        if kind == "choice":
            return set().union(*[ends(part, starts) for part in parts])
        if kind == "sequence":
            return functools.reduce(lambda found, part: ends(part, found), parts, starts)
        least, most = {"*": (0, 9), "+": (1, 9), "?": (0, 1), "~2": (2, 2), "~1..3": (1, 3)}[parts[1]]
        found = set()
        for count in range(most + 1):
            if count >= least and not (starts := starts - found):
                break
            found |= starts if count >= least else set()
            starts = ends(parts[0], starts)
        return found

    while (grown := {(name, start): ends(rules[name], {start}) for name, start in spans}) != spans:
        spans = grown
    return len(text) in spans["start", 0]


def assert_language(text, verdict, longest, alphabet=ALPHABET):
    texts = all_texts(alphabet, longest)
    expected = list(filter(verdict, texts))
    try:
        grammar = mw.lark(text)
    except mw.GrammarError as error:
        assert not expected and "no reply" in error.reason, text
    else:
        assert list(filter(grammar.matches, texts)) == expected, text
        assert_no_dead_end(grammar, alphabet)
    return expected


@pytest.mark.parametrize("seed", range(12))
def test_random_grammars_have_the_language_of_larks_dynamic_parser(seed):
    text = source(random_rules(random.Random(seed), DECIDED + LAZY)) + '%ignore " "\n' * (seed % 2)
    assert_language(text, lark_verdict(text, "dynamic"), 4)


@pytest.mark.parametrize("seed", range(12))
def test_a_terminal_may_end_wherever_its_assertions_hold(seed):
    rules = random_rules(random.Random(seed), OPEN + DECIDED)
    assert_language(source(rules), functools.partial(derives, rules), 3)


@pytest.mark.parametrize(
    ("grammar", "alphabet"),
    [
        ('start: (COUNT | WORD)+\nCOUNT: /1+(?![1a])/\nWORD: /a+\\b/\n%ignore " "', "1a "),
        ('start: KEY NAME | NAME "="\nKEY: "if" /\\b/\nNAME: /(?!if\\b)[a-z]+\\b/\n%ignore " "', "if= "),
        ("start: STRING+\n%import python.STRING", "\"'\\"),
        ("start: (REGEXP | OP | /a/)+\n%import lark (REGEXP, OP)", "/?a"),
        ('start: DEC_NUMBER "1"? "."\n%import python.DEC_NUMBER', "0_."),
        ('start: ("a" | NOTE)+\nNOTE: /#[^\\n]*(\\n|$)/', "a#\n"),
        ('start: LINE ("\\n" | LINE)*\nLINE: /^a+$/m', "a\n"),
        ('start: "a"+\n%ignore /#.*?$/m\n%ignore "\\n"', "a#\n"),
        ('start: ("a" | "b")+\n%ignore /-(?=b)/\n%ignore " "', "ab- "),
    ],
)
def test_usual_assertions_have_larks_meaning(grammar, alphabet):
    assert assert_language(grammar, lark_verdict(grammar, "dynamic"), 8 - len(alphabet), alphabet)


def test_a_way_that_a_lookahead_rules_out_is_never_entered():
    grammar = mw.lark('start: "x" "y"* /a\\b/ "b" | "z" /a\\b/ "+"')
    assert grammar.mismatch("x").expected == "z" and grammar.matches("za+")


def test_looks_reach_into_embedded_grammars():
    grammar = mw.lark('start: /a\\b/ (%json {"enum": [1, "s"]} | %lark {start: "b" | "-"}) /\\bz/?')
    assert all(map(grammar.matches, ['a"s"', "a-", 'a"s"z', "a-z"]))
    assert not any(map(grammar.matches, ["a1", "ab", "abz"]))


def test_looks_reach_into_a_long_substring():
    text = "ab, c" * 200
    grammar = mw.lark(f'start: /x\\b/ A /\\by/\nA: %regex {{"substring_chars": "{text}"}} /(?!z)/')
    assert list(filter(grammar.matches, ["x, y", "x, cab,y", "xb, y", "x, cy", "xy"])) == ["x, y", "x, cab,y"]


def test_larks_grammar_of_python_compiles():
    text = (files("lark") / "grammars" / "python.lark").read_text(encoding="utf-8")
    grammar = mw.lark(text + '\n%override _INDENT: "{"\n%override _DEDENT: "}"', start="file_input")
    assert grammar.matches('def f(x):\n{return x + 0 if x else "" "a\\"b"\n}')
    assert not any(map(grammar.matches, ["x = 01\n", 'x = """a"\n']))


def test_a_name_that_is_no_reserved_word_is_taken_whole():
    words = "if|else|while|return|import|class|lambda|yield"
    grammar = mw.lark(
        'start: (NAME NAME | "if" NAME "in")+' + "\n" + rf"NAME: /(?!({words})\b)[a-z_]\w*/" + '\n%ignore " "'
    )
    assert all(map(grammar.matches, ["i f", "iffy classes", "if els in"]))
    assert not any(map(grammar.matches, ["ab", "x else", "if xin", "while x"]))


def test_a_lookahead_that_nothing_can_break_costs_no_copies():
    def size(boundary):
        text = f'start: sum\nsum: atom ("+" atom)*\natom: /[a-z]+{boundary}/ | "(" sum ")"\n%ignore " "'
        return flatten(lark_node(text, Work()), Work()).size

    assert size(r"\b") <= size("") + 1


@pytest.mark.parametrize(
    ("grammar", "place", "message"),
    [
        (r"start: /a\b/ <[7]>", (1, 8), "given by its id"),
        ('start: "x"\n | /a(?!..b)/ %json {"type": "object"}', (2, 4), "inside of a %json"),
        (r"start: /a(?<=b(?=cd))/", (1, 8), "past its own end"),
        (r"start: /a(?=b?(?<!cc))/", (1, 8), "look back past its start"),
        (r"start: /a?(?<!bb).*?c/", (1, 8), "beside a lazy repeat"),
        ("start: A\nA: /[a-z]+/ & /a+\\b/", (2, 15), "nothing may look outside"),
        ("start: x\nx[lazy]: /.*a(?!b)/", (2, 10), "nothing may look outside"),
        (r"start: /a(?=.{5000}b)/ /.*/", (1, 8), "states"),
        (r"start: (/a(?=.{12}b)/ | /[ab]/ | /c(?!.{11}a)/)+", (1, 9), "expansion_work"),
    ],
    ids=range(9),
)
def test_what_cannot_be_enforced_is_refused_with_its_place(grammar, place, message):
    with pytest.raises(mw.GrammarError, match=message) as refusal:
        mw.lark(grammar, limits=mw.Limits(expansion_work=60_000))
    assert (refusal.value.line, refusal.value.column) == place
