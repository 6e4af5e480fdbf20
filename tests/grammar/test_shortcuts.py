"""Summaries and the sieve pay only on vocabularies too large for the reference matcher. There a mask is compared with
what the parser says of each token, which uses neither."""

import itertools
import random
from pathlib import Path

import pytest

import maskwright as mw
from maskwright.grammar import terms
from maskwright.grammar.nodes import Sequence, Terminal
from tests.grammar.generators import random_counts, random_term
from tests.grammar.masks import allowed, vocabulary_with

LANGUAGES = Path(__file__).parents[2] / "benchmarks" / "languages"
STRING_PIECES = [*"aabbgz G01-_.\n\t", "é", "雨", "😀", "\xa0", '"', '",', "\\", '\\"', "\\n", "\\u00", "zz", "   "]
BROAD = [
    terms.ANY_CHAR,
    terms.chars([(ord("a"), ord("z"))]),
    terms.chars([(ord("a"), ord("z")), (ord("0"), ord("9")), (ord("-"), ord(".")), (10, 10)]),
    terms.chars([(ord("A"), ord("y")), (0x96E8, 0x96E8)]),
    terms.one_of(" \n\xa0", negated=True),
]


def parsed(matcher):
    return set(filter(matcher.grammar_allows, range(matcher.vocabulary.size)))


@pytest.fixture(scope="module")
def string_vocabulary():
    rng, words = random.Random(0), set()
    while len(words) < 1500:
        pieces = STRING_PIECES[: rng.choice([6, 12, None])]
        spelling = "".join(rng.choices(pieces, k=rng.choice([2, 2, 3, 4, 6, 30]))).encode()
        words.add(spelling[rng.random() < 0.05 : len(spelling) - (rng.random() < 0.1)])
    return vocabulary_with(*sorted(words))


def random_string(rng):
    def run():
        return terms.repeat(rng.choice(BROAD), *rng.choice([random_counts(rng), (0, rng.randint(1, 40))]))

    inside = terms.concat(*[rng.choice([run(), run(), random_term(rng, 1)]) for _ in range(rng.randint(1, 2))])
    if rng.random() < 0.3:
        inside = terms.meet([inside], [random_term(rng, 1)][: rng.randint(0, 1)], 0, rng.choice([None, 5, 28]))
    return Sequence([Terminal(inside, escaped=True), Terminal(terms.concat(terms.text('"'), terms.ANY_TEXT))])


@pytest.mark.parametrize("seed", range(20))
def test_the_inside_of_a_string(string_vocabulary, seed):
    rng = random.Random(seed)
    for _ in range(10):
        try:
            matcher = mw.Matcher(mw.Grammar(random_string(rng)), string_vocabulary)
        except mw.GrammarError:
            continue
        for _ in range(4):
            options = allowed(matcher)
            assert options == parsed(matcher)
            assert matcher.accept(rng.choice(sorted(options)))


def name_but_some(rng):
    """A run that can outgrow the words that it must not be, or take a character that an excluded run lacks."""
    words = [terms.text("".join(rng.choices("abgz", k=rng.randint(1, 5)))) for _ in range(rng.randint(1, 6))]
    runs = [terms.repeat(terms.one_of("ab")), terms.concat(terms.text("a"), terms.repeat(rng.choice(BROAD)))]
    excluded = [terms.union(*words), *rng.sample(runs, rng.randint(0, 2))]
    name = terms.concat(terms.repeat(rng.choice(BROAD), 1), terms.text(rng.choice(["", "", "zz", "_"])))
    inside = terms.meet([name], excluded, rng.choice([0, 0, 3, 9]), rng.choice([None, None, None, 12]))
    return mw.Grammar(Sequence([Terminal(inside, escaped=rng.random() < 0.5), Terminal(terms.text('"'))]))


@pytest.mark.parametrize("seed", range(20))
def test_names_that_are_no_keywords_with_and_without_a_budget(string_vocabulary, seed):
    rng = random.Random(seed)
    grammar = name_but_some(rng)
    with pytest.raises(mw.BudgetError) as refusal:
        mw.Matcher(grammar, string_vocabulary, max_tokens=1)
    for budget in (None, refusal.value.needed, refusal.value.needed + 2):
        matcher = mw.Matcher(grammar, string_vocabulary, max_tokens=budget)
        while len(matcher.tokens) < (budget or 3) and not matcher.is_stopped:
            options, unbounded = allowed(matcher), parsed(matcher)
            assert options <= unbounded if budget else options == unbounded
            assert all(matcher.accept(token) and matcher.rollback() is None for token in options)
            assert not any(map(matcher.accept, sorted(unbounded - options)[::50]))
            assert matcher.accept(rng.choice(sorted(options)))
        assert matcher.is_stopped or not budget


def code_vocabulary(text, rng):
    """Pieces of the text, runs of operators, and names that end in what no name may hold."""
    starts = rng.sample(range(len(text)), 250)
    pieces = {text[start : start + rng.randint(2, 7)] for start in starts}
    runs = {mark * length + end for mark in "-*(" for length in (2, 3, 19, 20) for end in ("", "\n", "/", "x")}
    names = {f"{start}{first}{second}é" for start in ("", " ") for first in "abcdefi_" for second in "abcdefnrt"}
    return vocabulary_with(*sorted(pieces | runs | names))


@pytest.mark.parametrize("name", ["c.lark", "lua.lark", "script.gbnf"])
def test_a_programming_language(name):
    path, rng = LANGUAGES / name, random.Random(name)
    grammar = mw.compile("lark" if path.suffix == ".lark" else "ebnf", path.read_text())
    text = path.with_suffix(".txt").read_text().split("\n----\n")[0]
    matcher = mw.Matcher(grammar, code_vocabulary(text, rng))
    checked = set(rng.sample(range(len(text)), 12))
    for offset, byte in enumerate(text.encode()):
        options = allowed(matcher)
        assert offset not in checked or options == parsed(matcher), text[:offset]
        assert byte in options and matcher.accept(byte)


def test_a_step_of_a_known_program_is_cheap_however_long_that_is():
    text = (LANGUAGES / "c.txt").read_text()
    limits = mw.Limits(reply_steps=3_000_000, token_steps=6_000)
    grammar = mw.lark((LANGUAGES / "c.lark").read_text(), limits=limits)
    vocabulary = code_vocabulary(text, random.Random(0))
    matcher, mask = mw.Matcher(grammar, vocabulary), mw.allocate_mask(1, vocabulary.size)
    for byte in text.encode() * 5:
        matcher.fill_mask(mask)
        assert matcher.accept(byte)
    assert matcher.can_stop


def test_a_set_of_tokens_is_offered_where_the_ways_grow_too_many():
    words = ["".join(letters).encode() for size in range(1, 7) for letters in itertools.product("abc", repeat=size)]
    vocabulary = mw.Vocabulary([b"", b"<mark>", *words], stop_ids=[0], control_ids=[1])
    grammar = mw.lark('start: item+\nitem: /[ab]+/ | "c" item item? "a"? | item item "b" | <[1]>')
    matcher = mw.Matcher(grammar, vocabulary)
    for word in [b"ccacca", b"ab", b"cacbca", b"a"]:
        assert matcher.accept(2 + words.index(word))
        assert 1 in allowed(matcher) == parsed(matcher)
