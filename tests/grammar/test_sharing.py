"""Matchers share a vocabulary's cache. Neither threads nor eviction may change a mask."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import maskwright as mw
from maskwright import _core
from tests.grammar.generators import FAMILIES, Case, random_tokens
from tests.grammar.masks import after, allowed, members, spellings, vocabulary_with

ARGUMENTS = random_tokens(random.Random(0), every_byte=True)


@pytest.fixture(scope="module")
def replies():
    """Grammars with a walk through each: tokens and the masks before them, made on a vocabulary of its own."""
    made = []
    for family in FAMILIES:
        for seed in range(500, 515):
            case = Case(family, seed, arguments=ARGUMENTS)
            matcher, steps = mw.Matcher(case.grammar, case.vocabulary), []
            for _ in range(15):
                options = allowed(matcher)
                steps.append((options, case.pick(options)))
                matcher.accept(steps[-1][1])
            made.append((case.grammar, steps))
    return made


def replay(replies, vocabulary):
    """Runs all the replies in step, so that old matchers outlive whatever the cache drops."""
    matchers = [mw.Matcher(grammar, vocabulary) for grammar, _ in replies]
    mask = mw.allocate_mask(len(matchers), vocabulary.size)
    for index in range(15):
        if index % 2:
            mw.fill_masks(matchers, mask, threads=2)
        for row, (matcher, (grammar, steps)) in enumerate(zip(matchers, replies, strict=True)):
            assert (members(mask[row]) if index % 2 else allowed(matcher)) == steps[index][0]
            assert matcher.accept(steps[index][1])
            assert allowed(mw.Matcher(grammar, vocabulary)) == steps[0][0]


@pytest.mark.parametrize("cache_bytes", [1, 50_000, 1 << 30])
def test_threads_and_small_caches_change_no_mask(replies, cache_bytes):
    vocabulary = mw.Vocabulary(**ARGUMENTS, limits=mw.Limits(cache_bytes=cache_bytes))
    orders = [random.Random(seed).sample(replies, len(replies)) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(replay, orders, [vocabulary] * 4))


def test_a_batch_of_cold_rows_is_shared_with_workers(replies):
    rows = replies * 20
    vocabulary, before = mw.Vocabulary(**ARGUMENTS), _core.started_workers()
    mask = mw.allocate_mask(len(rows), vocabulary.size)
    mw.fill_masks([mw.Matcher(grammar, vocabulary) for grammar, _ in rows], mask, threads=3)
    assert 1 <= _core.started_workers() - before <= 2
    assert list(map(members, mask)) == [steps[0][0] for _, steps in rows]


def test_threads_that_price_the_same_states_agree():
    grammar = mw.regex("(?=.*red)(?=.*blue)(?!.*z)[a-z ]{30,200}")

    def masks(vocabulary):
        matcher, found = mw.Matcher(grammar, vocabulary, max_tokens=32), []
        while not matcher.is_stopped:
            found.append(allowed(matcher))
            assert matcher.accept(min(found[-1]))
        return found

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(masks, [mw.Vocabulary(**ARGUMENTS)] * 4)) == [masks(mw.Vocabulary(**ARGUMENTS))] * 4


def test_forks_of_one_matcher_run_on_several_threads():
    grammar = mw.ebnf('root ::= "(" root ")" root | [a-z]*')
    matcher = after(grammar, vocabulary_with("))", ")a"), "(" * 50)

    def close(twin):
        for _ in range(50):
            assert ")" in spellings(twin) and twin.accept(ord(")"))
        return twin.can_stop

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(close, [matcher.fork() for _ in range(16)]))
    assert not matcher.can_stop


def test_the_cache_stays_near_its_budget():
    budget = 1 << 20
    vocabulary = vocabulary_with("ab", limits=mw.Limits(cache_bytes=budget))
    for number in range(3000):
        assert "ab" in spellings(after(mw.regex(f"[a-z]+-{number}-[0-9]*{number}"), vocabulary, "a"))
        assert vocabulary.native.cached_bytes <= 2 * budget
