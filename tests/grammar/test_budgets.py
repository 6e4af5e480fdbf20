"""`max_tokens`, and the promise that a reply can always be finished."""

import random

import pytest

import maskwright as mw
from maskwright.grammar import terms
from maskwright.grammar.nodes import NO_MATCH, NO_TEXT, Choice, Members, Terminal, Words
from tests.grammar.generators import FAMILIES, Case, random_root
from tests.grammar.masks import after, allowed, spellings, vocabulary_with

every_family = pytest.mark.parametrize("family", FAMILIES)


def needed(case):
    try:
        mw.Matcher(case.grammar, case.vocabulary, max_tokens=1)
    except mw.BudgetError as error:
        assert error.needed > error.max_tokens == 1
        return error.needed
    return 1


@every_family
@pytest.mark.parametrize("seed", range(40))
def test_every_walk_ends_in_time_with_a_valid_reply(family, seed):
    case = Case(family, seed, every_byte=True)
    least = needed(case)
    for budget in (least, least + 1, least + 4, least + 12):
        matcher = mw.Matcher(case.grammar, case.vocabulary, max_tokens=budget)
        free = mw.Matcher(case.grammar, case.vocabulary)
        while not matcher.is_stopped:
            options, unbounded = allowed(matcher), allowed(free)
            assert options and options <= unbounded, (budget, matcher.tokens)
            assert matcher.can_stop == free.can_stop
            assert not any(
                map(matcher.accept, case.rng.sample(sorted(unbounded - options), min(3, len(unbounded - options))))
            )
            token = case.pick(options, stops=0)
            if case.rng.random() < 0.3:
                assert matcher.accept(case.pick(options))
                matcher = matcher.fork()
                matcher.rollback(1)
                assert allowed(matcher) == options
            assert matcher.accept(token) and free.accept(token)
            assert len(matcher.tokens) <= budget
        assert case.reference.can_stop(matcher.tokens[:-1])


@every_family
@pytest.mark.parametrize("seed", range(100, 130))
def test_a_generous_budget_removes_nothing_and_no_mask_is_empty(family, seed):
    case = Case(family, seed, every_byte=True)
    matcher = mw.Matcher(case.grammar, case.vocabulary, max_tokens=100_000)
    free = mw.Matcher(case.grammar, case.vocabulary)
    for _ in range(25):
        options = allowed(free)
        assert options and allowed(matcher) == options
        token = case.pick(options, stops=0)
        assert matcher.accept(token) and free.accept(token)


@every_family
@pytest.mark.parametrize("seed", range(200, 220))
def test_masks_do_not_depend_on_what_the_cache_has_seen(family, seed):
    case = Case(family, seed, every_byte=True)
    warm = mw.Vocabulary(**case.arguments)
    for _ in range(3):  # Other replies, and grammars that share terms with this one, leave their searches behind.
        other = mw.Matcher(mw.Grammar(Choice([case.root, random_root(case.rng, family)])), warm)
        while len(other.tokens) < 12 and not other.is_stopped:
            assert other.accept(case.pick(allowed(other), stops=0))
    for spare in (0, case.rng.randint(1, 4), case.rng.randint(5, 20)):
        budget = needed(case) + spare
        matcher = mw.Matcher(case.grammar, warm, budget)
        while not matcher.is_stopped:
            cold = mw.Matcher(case.grammar, mw.Vocabulary(**case.arguments), budget)
            assert all(map(cold.accept, matcher.tokens))
            assert allowed(matcher) == (options := allowed(cold))
            assert matcher.accept(case.pick(options, stops=0))
        assert len(matcher.tokens) <= budget


LONG_RUNS = vocabulary_with(*(letter * length for letter in "abey0." for length in (2, 3, 8)))


def needed_for(grammar, vocabulary=LONG_RUNS):
    with pytest.raises(mw.BudgetError) as refusal:
        mw.Matcher(grammar, vocabulary, max_tokens=1)
    return refusal.value.needed


@pytest.mark.parametrize("seed", range(30))
def test_long_branches_behind_lookaheads_finish_in_time(seed):
    rng = random.Random(seed)
    branches = [f"{first}{rng.choice('abe0')}{{{rng.choice([2, 50, 300, 3000])}}}" for first in "pqr"]
    inner = f"({branches[0]}|{branches[1]})" + rng.choice(["", "[ab]{0,300}", r".*\."])
    pattern = rng.choice(["(?!.*z)", "(?=.*y)", "(?=.{60,})", "(?!p)"]) + f"{inner}y*|{branches[2]}|x{{1,300}}y{{200}}"
    grammar = mw.regex(pattern)
    budget = needed_for(grammar) + rng.choice([0, 1, 10, 60])
    matcher = mw.Matcher(grammar, LONG_RUNS, budget)
    while not matcher.is_stopped:
        assert matcher.accept(min(allowed(matcher), key=lambda token: rng.random() + (token == LONG_RUNS.size - 1)))
    assert len(matcher.tokens) <= budget and grammar.matches(LONG_RUNS.decode(matcher.tokens))


def test_a_short_branch_is_found_whatever_was_masked_before():
    vocabulary = vocabulary_with("bbbb")
    allowed(after(mw.regex("(?!.*z)b{4000}"), vocabulary))
    assert needed_for(mw.regex("(?!.*z)(q(ab{4000}|cd)|pe{1000})"), vocabulary) == 4


def test_a_long_branch_beside_a_lookahead_is_never_entered():
    grammar = mw.regex("(?!.*z)[a-c]+|y[0-9]{15000}|x{0,300}")
    assert not spellings(after(grammar, LONG_RUNS, max_tokens=1800)) & {"y", "yy"}
    assert "y" in spellings(after(grammar, LONG_RUNS, max_tokens=1900))


@pytest.mark.parametrize("length", [240, 8192, 50_000, 10**6, 10**9])
def test_one_more_character_takes_about_one_more_token(length):
    below, above = (needed_for(mw.json_schema({"type": "string", "minLength": each})) for each in (length, length + 1))
    assert (below, above) == (length // 8 + 3, length // 8 + 4)


@pytest.mark.parametrize("modulus", [7, 2**30, 10**15 + 37])
@pytest.mark.parametrize("spare", [0, 1, 4])
def test_a_multiple_is_reached_in_time(modulus, spare):
    grammar, rng = mw.Grammar(Terminal(terms.decimal(1, 10**30, modulus=modulus))), random.Random(spare)
    budget = needed_for(grammar) + spare
    matcher = mw.Matcher(grammar, LONG_RUNS, budget)
    while not matcher.is_stopped:
        assert matcher.accept(rng.choice(sorted(allowed(matcher))))
    assert len(matcher.tokens) <= budget and int(LONG_RUNS.decode(matcher.tokens)) % modulus == 0


def test_even_the_first_token_may_open_a_branch_that_is_too_long():
    grammar, vocabulary = mw.regex("no|y{40}"), vocabulary_with()
    assert spellings(after(grammar, vocabulary, max_tokens=40)) == {"n"}
    assert spellings(after(grammar, vocabulary, max_tokens=41)) == {"n", "y"}


def test_a_budget_counts_tokens_and_not_bytes():
    grammar, vocabulary = mw.choice(["absolutely certain"]), vocabulary_with("absolutely", " certain")
    assert spellings(after(grammar, vocabulary, max_tokens=3)) == {"absolutely"}
    with pytest.raises(mw.BudgetError) as refusal:
        mw.Matcher(grammar, vocabulary, max_tokens=2)
    assert refusal.value.needed == 3


def test_open_brackets_leave_room_to_close():
    grammar, vocabulary = mw.ebnf('root ::= "(" root ")" | "x"'), vocabulary_with()
    assert spellings(after(grammar, vocabulary, "((", max_tokens=8)) == {"(", "x"}
    assert spellings(after(grammar, vocabulary, "(((", max_tokens=8)) == {"x"}


def test_an_impossible_member_is_no_way_to_finish():
    impossible = Members(["0"], [NO_MATCH], [0], NO_TEXT, Words([","]), Words(["="]))
    with pytest.raises(mw.BudgetError):
        mw.Matcher(mw.Grammar(Choice([impossible, Words(["x" * 20])])), vocabulary_with(), max_tokens=6)
