"""Damaged specs are refused with a `GrammarError` or compile; what compiles never reaches a dead end."""

import contextlib
import random
import re

import pytest

import maskwright as mw
from maskwright.frontends.regex import ecma_term
from maskwright.grammar.nodes import Terminal
from maskwright.work import Work
from tests.grammar.masks import allowed, vocabulary_with

LIMITS = mw.Limits(expansion_work=20_000, search_states=5000)
PATTERNS = [
    r"^(?!a$)(?=.{1,9}$)[a-c\d\]-]+(\.b{2,3}|\x41\u00e9)*?$",
    r"(?i)\b(?P<n>é|[^\W\p{Greek}])(?<!ab)\B((?!a).)+(?:$|\n)",
    r"(?x) (a|ab)+ b++ \N{DIGIT ONE} (?#c) [\0-\177]{,3} \Z # d",
]
SPECS = {
    "regex": PATTERNS,
    "ecma": PATTERNS,
    "ebnf": [
        'root ::= root "+" a | a{1,3} # c\na ::= "(" root? ")" | [^a-c\\]]+ "\\u00e9" | .\n',
        'root ::= (a | "b")* <t> b (= "x")\na ::= b "a" a | ""\nb ::= Regex("a+", flags="i") | Substring("a", "b") a\n',
    ],
    "lark": [
        'start: a+ [B] t{"a", a}\n?a.2: "(" a ")" -> x | "a"i~1..2\nt{x, y}: x y?\nB: /b.*?c/s | "0".."9" INT\n'
        '%import common.INT\n%ignore " "\n%ignore /#[^\\n]*/\n',
        "start: (S | N)* // c\n  | start W\n%import common.ESCAPED_STRING -> S\n%import common (WS, C_COMMENT)\n"
        'N: /\\s?\\d*/\n%extend N: "x"\nW: WS\n%declare D\n%ignore WS\n%ignore C_COMMENT\n',
    ],
}
PIECES = [
    *'()[]{}|*+?^$\\."/-,:~<>!=#%\n\r\0 0aé😀\ud800',
    "{99999999999}",
    "{300}",
    "(?",
    "(?<=",
    "(?=",
    "\\u",
    "\\p{",
]


def damage(spec, rng):
    for _ in range(rng.randint(1, 3)):
        words = re.findall(r"\w+|.", spec, re.DOTALL)
        at, other = rng.randrange(len(words)), rng.randrange(len(words))
        added = rng.choice([[], [rng.choice(PIECES)], words[other : other + rng.randint(1, 6)]])
        spec = "".join([*words[:at], *added, *words[at + rng.choice([0, 0, 1, 3]) :]])
    return spec


def compile_spec(kind, spec):
    if kind == "ecma":
        return mw.Grammar(Terminal(ecma_term(spec, Work(LIMITS)), escaped=True), limits=LIMITS)
    return getattr(mw, kind)(spec, limits=LIMITS)


def exercise(kind, spec, vocabulary, rng):
    """Returns whether the spec compiles."""
    try:
        grammar = compile_spec(kind, spec)
    except mw.GrammarError:
        return False
    with contextlib.suppress(mw.LimitError, mw.BudgetError):
        matcher = mw.Matcher(grammar, vocabulary, max_tokens=rng.choice([None, 20]))
        for _ in range(20):
            options = sorted(allowed(matcher))
            assert options, spec
            assert matcher.accept(rng.choice(options)), spec
        if kind == "regex" and matcher.is_stopped and "\\p" not in spec.lower():
            with contextlib.suppress(re.error, OverflowError):
                assert re.fullmatch(spec, b"".join(map(vocabulary.token_bytes, matcher.tokens)).decode()), spec
    return True


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("kind", SPECS)
def test_damaged_specs(kind):
    rng, vocabulary = random.Random(kind), vocabulary_with("ab", "a+(", "é", ") ", '"a"')
    outcomes = {exercise(kind, damage(rng.choice(SPECS[kind]), rng), vocabulary, rng) for _ in range(300)}
    assert outcomes == {True, False}
