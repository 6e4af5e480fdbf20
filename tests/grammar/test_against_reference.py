"""Whole masks, on random grammars and vocabularies, against the reference matcher."""

import pickle
from itertools import islice

import pytest

import maskwright as mw
from tests.grammar.generators import CONTROLS, FAMILIES, Case
from tests.grammar.masks import allowed, members, vocabulary_with

every_family = pytest.mark.parametrize("family", FAMILIES)


def check(case, matcher, accepted):
    expected = case.reference.allowed(accepted)
    assert allowed(matcher) == expected, case.reference.text(accepted)
    assert matcher.tokens == accepted
    assert matcher.is_stopped == case.reference.is_stopped(accepted)
    assert matcher.is_stopped or matcher.can_stop == case.reference.can_stop(accepted)
    return expected


def walk(case, matcher, steps):
    """Takes random allowed tokens, checking each mask. Returns the tokens."""
    accepted = matcher.tokens
    while (expected := check(case, matcher, accepted)) and len(accepted) < steps and not matcher.is_stopped:
        accepted = [*accepted, case.pick(expected)]
        assert matcher.accept(accepted[-1])
    return accepted


@every_family
@pytest.mark.parametrize("seed", range(40))
def test_masks_through_accept_rollback_and_fork(family, seed):
    case = Case(family, seed)
    steps = 16 if family == "members" else 6
    matcher = mw.Matcher(case.grammar, case.vocabulary)
    accepted = walk(case, matcher, steps)
    twin, kept = matcher.fork(), case.rng.randint(0, len(accepted))
    matcher.rollback(len(accepted) - kept)
    walk(case, matcher, min(steps, kept + 3))
    for length in reversed(range(len(accepted) + 1)):
        expected = check(case, twin, accepted[:length])
        for token in range(case.vocabulary.size):
            assert twin.grammar_allows(token) == twin.accept(token) == (token in expected), (length, token)
            twin.rollback(int(token in expected))
        twin.rollback(min(length, 1))
    for root in case.refused:
        with pytest.raises(mw.GrammarError, match="no reply can match"):
            mw.Grammar(root)


@every_family
@pytest.mark.parametrize("seed", range(100, 106))
def test_a_pickled_grammar_has_the_same_masks(family, seed):
    case = Case(family, seed)
    walk(case, mw.Matcher(pickle.loads(pickle.dumps(case.grammar)), case.vocabulary), 5)


@every_family
@pytest.mark.parametrize("seed", range(200, 206))
def test_draft_masks(family, seed):
    case = Case(family, seed)
    matcher = mw.Matcher(case.grammar, case.vocabulary)
    accepted = walk(case, matcher, 5)
    kept = case.rng.randint(0, len(accepted) // 2)
    matcher.rollback(len(accepted) - kept)
    wrong = case.rng.choice(sorted(set(range(case.vocabulary.size)) - case.reference.allowed(accepted)))
    draft, good = [*accepted[kept:], wrong, 0], len(accepted) - kept
    mask = mw.allocate_mask(len(draft) + 2, case.vocabulary.size)
    mask[:] = 0
    assert matcher.fill_draft_masks(draft, mask, 1) == good
    assert not mask[0].any()
    for count in range(good + 1):
        assert members(mask[1 + count]) == case.reference.allowed(accepted[: kept + count])
    assert all(members(row) >= set(range(case.vocabulary.size)) for row in mask[good + 2 :])
    check(case, matcher, accepted[:kept])


@pytest.mark.parametrize("seed", range(300, 304))
def test_a_batch_of_grammars_on_one_vocabulary(seed):
    first = Case("terms", seed)
    cases = [Case(family, seed + offset, arguments=first.arguments) for family in FAMILIES for offset in (10, 20)]
    matchers = [mw.Matcher(case.grammar, first.vocabulary) for case in cases]
    mask = mw.allocate_mask(len(cases) + 1, first.vocabulary.size)
    for _ in range(4):
        mw.fill_masks([*matchers, None], mask, threads=2)
        assert members(mask[-1]) >= set(range(first.vocabulary.size))
        for case, matcher, row in zip(cases, matchers, mask, strict=False):
            assert members(row) == case.reference.allowed(matcher.tokens)
            token = case.pick(members(row))
            if case.reference.allowed([*matcher.tokens, token]):  # So few tokens cannot spell every text.
                assert matcher.accept(token)


@every_family
@pytest.mark.parametrize("seed", range(400, 410))
def test_forced_tokens_spell_just_the_text_that_has_one_way_on(family, seed):
    case = Case(family, seed, every_byte=True)
    reference, matcher = case.reference, mw.Matcher(case.grammar, case.vocabulary)
    symbols = [*range(256), *CONTROLS]
    while len(matcher.tokens) < 5 and not matcher.is_stopped:
        text = reference.text(matcher.tokens)
        while len(text) not in reference.ends(text, ()):
            ways = list(islice((symbol for symbol in symbols if reference.is_live((*text, symbol))), 2))
            if len(ways) > 1:
                break
            text += (ways[0],)
        forced = matcher.forced_tokens()
        assert reference.text([*matcher.tokens, *forced]) == text
        assert all(map(matcher.fork().accept, forced))
        assert matcher.accept(case.pick(allowed(matcher)))


def test_forced_tokens_are_the_longest_that_fit():
    vocabulary = vocabulary_with('{"', "name", "nam", '":', '":"')
    grammar = mw.json_schema({"type": "object", "required": ["name"], "properties": {"name": {}}}, whitespace="compact")
    assert mw.Matcher(grammar, vocabulary).forced_tokens() == [256, 257, 259]
