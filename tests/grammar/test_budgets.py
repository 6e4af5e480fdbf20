"""`max_tokens`, and the promise that a reply can always be finished."""

import pytest

import maskwright as mw
from maskwright.grammar.nodes import NO_MATCH, NO_TEXT, Choice, Members, Words
from tests.grammar.generators import FAMILIES, Case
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
