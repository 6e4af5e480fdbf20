"""One case for each way in which an engine of this design goes wrong."""

import pytest

import maskwright as mw
from maskwright.frontends.regex import regex_term
from maskwright.grammar import terms
from maskwright.grammar.nodes import NO_TEXT, Choice, Extra, Members, Repeat, Rule, Sequence, Terminal, Words
from maskwright.work import Work
from tests.grammar.masks import after, allowed, spellings, vocabulary_with


def of(term):
    return mw.Grammar(Terminal(term))


def record(keys=(), required=(), **options):
    one = Words(["1"])
    inside = Members(keys, [one] * len(keys), required, NO_TEXT, Words([","]), Words(["="]), **options)
    return mw.Grammar(Sequence([inside, Words([";"])]))


def extra(pattern, **options):
    return Extra(Terminal(regex_term(pattern, Work())), Words(["1"]), **options)


def test_a_derivative_that_is_empty_without_looking_so_is_forbidden():
    term = terms.meet([regex_term("a(xx)*|b(xx)*x", Work()), regex_term(".x(xx)*", Work())])
    assert spellings(after(of(term), vocabulary_with("ax", "bx"))) == {"b", "bx"}


def test_a_term_without_meets_is_not_explored():
    grammar = mw.regex("[ab]*a[ab]{24}", limits=mw.Limits(search_states=10))
    assert spellings(after(grammar, vocabulary_with("ab"), "ab" * 50)) == {"a", "b", "ab"}


def test_a_search_past_its_limit_is_refused_by_name():
    with pytest.raises(mw.GrammarError, match="search_states"):
        mw.regex("(?![ab]*a[ab]{24}$)(?![ab]*b[ab]{24}$)[ab]{25,}", limits=mw.Limits(search_states=500))


def test_half_a_character_can_always_be_completed():
    grammar, vocabulary = of(terms.complement(regex_term("(?s)[^é].*|é.+", Work()))), vocabulary_with()
    assert allowed(after(grammar, vocabulary)) == {0xC3, 256}
    assert allowed(after(grammar, vocabulary, b"\xc3")) == {0xA9}
    anything = of(terms.complement(terms.text("x")))
    assert allowed(after(anything, vocabulary, b"\xed")) == set(range(0x80, 0xA0))  # no surrogates
    assert allowed(after(anything, vocabulary, b"\xf4")) == set(range(0x80, 0x90))
    assert allowed(after(anything, vocabulary)).isdisjoint([0x80, 0xC0, 0xC1, 0xF5])


@pytest.mark.parametrize(("most", "expected"), [(200, {"x"}), (300, {"x"}), (301, {"x", "y"})])
def test_a_maximum_far_past_the_longest_token_still_forbids_a_long_branch(most, expected):
    assert spellings(after(of(terms.meet([regex_term("x|y.{300}", Work())], most=most)), vocabulary_with())) == expected


@pytest.mark.parametrize(
    "term", [regex_term("a{500,1000}", Work()), terms.meet([regex_term("(aa?)*", Work())], least=500, most=1000)]
)
def test_long_counts_are_exact_at_both_ends(term):
    matcher = after(of(term), vocabulary_with("aaaa"))
    for length in range(1001):
        expected = {"a"} if length < 1000 else set()
        assert spellings(matcher) == expected | ({"aaaa"} if length <= 996 else set()) | (
            {""} if length >= 500 else set()
        )
        assert matcher.accept(ord("a")) == (length < 1000)


def test_tokens_may_leave_a_terminal_at_every_byte():
    letters = Terminal(regex_term("[a-z]", Work()))
    grammar = mw.Grammar(Sequence([Repeat(letters, 1), Words(["ing"]), Words(["!"])]))
    words = {"sing!", "singing!", "singing", "ing!", "sing!!", "sin!"}
    assert spellings(after(grammar, vocabulary_with(*sorted(words)))) & words == {"sing!", "singing!", "singing"}


def test_a_token_passes_through_items_that_are_empty():
    grammar = mw.Grammar(
        Sequence([Words(["a"]), Repeat(Words(["b"])), Rule(NO_TEXT), Words(["", "c"]), Words(["d", ""])])
    )
    vocabulary = vocabulary_with("ad", "abd", "acb")
    assert spellings(after(grammar, vocabulary)) == {"a", "ad", "abd"}
    assert spellings(after(grammar, vocabulary, "a")) == {"b", "c", "d", ""}


def test_keys_from_a_small_set_run_out():
    grammar, vocabulary = record(extras=[extra("a[xy]|b", capacity=3)]), vocabulary_with("ax=", "ay=", "1,", "1,a")
    assert spellings(after(grammar, vocabulary, "ax=1,")) == {"a", "b", "ay="}
    assert spellings(after(grammar, vocabulary, "ax=1,a")) == {"y"}
    assert spellings(after(grammar, vocabulary, "ax=1,ay=")) == {"1", "1,"}
    assert spellings(after(grammar, vocabulary, "ax=1,ay=1,b=1")) == {";"}


def test_one_token_cannot_write_a_key_twice():
    words = {"a=1,a=", "a=1,b=", "a=1,a", "a=1,b=1,a=", "=1,a=", "=1,aa="}
    grammar, vocabulary = record(extras=[extra("[ab]+")]), vocabulary_with(*sorted(words))
    assert spellings(after(grammar, vocabulary)) & words == {"a=1,b=", "a=1,a"}
    assert spellings(after(grammar, vocabulary, "a")) & words == {"a=1,a=", "a=1,b=", "a=1,a", "a=1,b=1,a=", "=1,aa="}


def test_required_keys_must_still_fit_under_the_maximum():
    grammar = record(["a", "b", "c"], [2], most=2, extras=[extra("x+")])
    assert spellings(after(grammar, vocabulary_with())) == {"a", "b", "c", "x"}
    assert spellings(after(grammar, vocabulary_with(), "x=1,")) == {"c"}


def test_the_minimum_stays_in_reach_of_ordered_keys():
    grammar = record(["a", "b", "c"], least=2, ordered=True)
    assert spellings(after(grammar, vocabulary_with())) == {"a", "b"}
    assert spellings(after(grammar, vocabulary_with(), "b=1")) == {","}


def test_a_numeral_is_live_only_while_a_value_in_range_is():
    grammar = of(terms.decimal(95, 130, modulus=7))
    assert spellings(after(grammar, vocabulary_with())) == {"1", "9"}
    assert spellings(after(grammar, vocabulary_with(), "1")) == {"0", "1", "2"}
    assert spellings(after(grammar, vocabulary_with(), "11")) == {"2", "9"}


def test_left_recursion_behind_an_empty_rule_and_through_another():
    first, second = Rule(), Rule()
    first.body = Choice([Sequence([Repeat(Words(["-"]), 0, 1), second, Words(["a"])]), Words(["x"])])
    second.body = Sequence([first, Words(["b"])])
    grammar = mw.Grammar(first)
    assert [grammar.matches(text) for text in ("x", "xbaba", "-xbaba", "--xba", "xb")] == [True] * 3 + [False] * 2


def test_ambiguous_calls_are_merged():
    total = Rule()
    total.body = Choice([Sequence([total, Words(["+"]), total]), Words(["1"])])
    assert mw.Grammar(total, limits=mw.Limits(threads=500)).matches("+".join("1" * 60))


def test_a_deep_reply_is_freed_without_recursion():
    matcher = after(mw.ebnf('root ::= "(" root ")" | "x"'), vocabulary_with(), "(" * 200_000)
    assert spellings(matcher) == {"(", "x"}
    del matcher


def test_a_control_token_is_markup_and_never_text():
    vocabulary = vocabulary_with("<end>", "<end>", control_ids=[257])
    assert allowed(after(of(terms.text("<end>")), vocabulary)) == {ord("<"), 256}
    assert allowed(after(of(terms.literal("<end>")), vocabulary)) == {ord("<"), 256, 257}
    assert allowed(after(of(terms.markup("<end>")), vocabulary)) == {257}
    assert 257 not in allowed(after(of(terms.complement(terms.text("x"))), vocabulary))
