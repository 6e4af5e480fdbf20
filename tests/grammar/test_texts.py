"""Plain texts: `matches`, `mismatch` and `captures`, with and without a vocabulary."""

import json
import pickle
import random
import re

import pytest

import maskwright as mw
from maskwright.grammar import terms
from maskwright.grammar.nodes import Captured, Choice, Counted, Repeat, Rule, Sequence, Terminal, Tokens, Words
from tests.grammar.masks import after, allowed, vocabulary_with
from tests.grammar.test_token_symbols import Case

WORDS = vocabulary_with("ab", "abab", " ab", "<a>", "<eot>", control_ids=[259, 260])
LETTERS = Terminal(terms.repeat(terms.one_of("ab "), 1))


def grammar_of(*items):
    return pickle.loads(pickle.dumps(mw.Grammar(Sequence(items))))


def test_a_named_token_is_read_as_its_letters():
    grammar = grammar_of(Tokens(names=["<a>"]), Repeat(Tokens(names=["<b>"], negated=True)), Tokens(names=["<b>"]))
    assert [grammar.matches(text) for text in ("<a>é<b>", "<a><b>", "<a>x", "a<b>")] == [True, True, False, False]
    assert grammar.mismatch("x") == mw.Mismatch(0, "<", False, False)


@pytest.mark.parametrize("node", [Tokens([(256, 257)]), Counted(LETTERS, 2), Tokens(names=["<a>"], negated=True)])
@pytest.mark.parametrize("method", ["matches", "mismatch", "captures"])
def test_ids_and_counts_need_a_vocabulary(node, method):
    grammar = grammar_of(node)
    with pytest.raises(mw.VocabularyError, match="needs a vocabulary"):
        getattr(grammar, method)("ab")
    assert getattr(grammar, method)("ab", WORDS) == {"matches": True, "mismatch": None, "captures": {}}[method]


def test_a_text_matches_if_any_spelling_does():
    grammar = grammar_of(Counted(LETTERS, 2), Tokens([(259, 259)]))
    assert grammar.matches("abab ab<a>", WORDS)
    assert grammar.mismatch("abab abb<a>", WORDS) == mw.Mismatch(7, "<", False, False)


def test_a_long_text_under_a_count_keeps_few_readings():
    assert mw.Grammar(Counted(LETTERS, 5000), limits=mw.Limits(threads=3)).matches("ab" * 5000, WORDS)


def test_a_named_stop_token_may_be_written_or_left_out():
    vocabulary = mw.Vocabulary([b"a", b"<eot>"], stop_ids=[1], control_ids=[1])
    grammar = grammar_of(Captured(Sequence([Words(["a"]), Terminal(terms.markup("<eot>"))]), "all"))
    assert [grammar.captures(text, vocabulary) for text in ("a", "a<eot>")] == [{"all": "a"}, {"all": "a<eot>"}]
    assert grammar.matches("a<eot>") and not grammar.matches("a")


@pytest.mark.parametrize("seed", range(3000, 3020))
def test_a_reply_matches_as_a_text(seed):
    case = Case(seed)
    case.stop_ids = None
    matcher = case.matcher()
    while matcher and not matcher.is_stopped and len(matcher.tokens) < 30 and (options := allowed(matcher)):
        text = case.vocabulary.decode(matcher.tokens)
        if matcher.can_stop and "\ufffd" not in text:
            assert case.grammar.matches(text, case.vocabulary), matcher.tokens
        assert matcher.accept(case.rng.choice(sorted(options)))


def random_pattern(rng, depth, names):
    """A node, and the same in `re`. Only repeats of one class are ambiguous, where greed means the same to both."""
    if depth == 0:
        letters = rng.choice(["a", "ab", "bé"])
        least, most = rng.choice([(0, 3), (1, 4), (1, 1)])
        node, source = Terminal(terms.repeat(terms.one_of(letters), least, most)), f"[{letters}]{{{least},{most}}}"
    else:
        (first, one), (second, other) = random_pattern(rng, 0, names), random_pattern(rng, depth - 1, names)
        node, source = Sequence([first, second]), one + other
    if rng.random() < 0.4:
        return node, source
    names.append(f"name{len(names)}")
    return Captured(node, names[-1]), f"(?P<{names[-1]}>{source})"


@pytest.mark.parametrize("seed", range(20))
def test_captures_are_those_of_re(seed):
    rng, compared = random.Random(seed), 0
    node, source = random_pattern(rng, 3, [])
    grammar = mw.Grammar(node)
    for _ in range(300):
        text = "".join(rng.choices("aabé", k=rng.randint(1, 7)))
        if found := re.fullmatch(source, text):
            assert grammar.captures(text) == found.groupdict(), (source, text)
            compared += 1
    assert compared


def test_a_repeated_capture_gives_its_last_text_and_takes_all_it_can():
    grammar = grammar_of(Repeat(Sequence([Captured(LETTERS, "word"), Repeat(Words([","]), 0, 1)])))
    assert [grammar.captures(text) for text in ("ab,bba", "abab", "")] == [{"word": "bba"}, {"word": "abab"}, {}]


def test_only_the_reading_that_matches_captures():
    grammar = grammar_of(Choice([Sequence([Captured(LETTERS, name), Words([name])]) for name in "12"]))
    assert grammar.captures("ab2") == {"2": "ab"}
    with pytest.raises(ValueError, match="at character 2"):
        grammar.captures("ab3")


def test_captures_in_rules_that_call_themselves():
    total = Rule()
    total.body = Choice([total, Sequence([Captured(total, "left"), Words(["+"]), Captured(LETTERS, "right")]), LETTERS])
    assert mw.Grammar(total).captures("a+b+ab") == {"left": "a+b", "right": "ab"}


def test_captures_of_a_long_text_with_many_readings():
    grammar = mw.Grammar(Sequence([Captured(LETTERS, "first"), Captured(LETTERS, "last")]))
    assert grammar.captures("ab" * 50_000) == {"first": ("ab" * 50_000)[:-1], "last": "b"}


def test_a_count_decides_where_a_capture_ends():
    for first in (Captured(Counted(LETTERS, 1), "first"), Counted(Captured(LETTERS, "first"), 1)):
        assert grammar_of(first, Captured(LETTERS, "rest")).captures("ababab", WORDS) == {"first": "abab", "rest": "ab"}


def test_accept_bytes_keeps_its_meaning_and_warns():
    matcher = after(mw.regex("ab+"), WORDS)
    with pytest.deprecated_call():
        assert matcher.accept_bytes(b"abba") == 3
    assert matcher.tokens == list(b"abb")


def test_the_ways_to_cut_free_keys_into_tokens_are_read_as_one():
    keys = ["ab" * count for count in range(1, 25)]
    text = json.dumps(dict.fromkeys(keys, 1))
    vocabulary = vocabulary_with("ab", "abab", "ba", 'b"', '":', 'b":', ' "a')
    assert mw.json_object().matches(text, vocabulary)
    assert not mw.json_object().matches(text.replace('"ab"', '"abab"'), vocabulary)
    assert mw.json_schema({"items": {"type": "string"}, "uniqueItems": True}).matches(json.dumps(keys), vocabulary)
