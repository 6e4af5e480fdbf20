"""Walks xgrammar's recorded masks step by step. It needs no xgrammar."""

import json
from functools import cache

import numpy as np
import pytest

import maskwright as mw
from tests.golden import cases, generate
from tests.golden.differences import KINDS, SYMBOLS

TOKENS = cases.tokens()
FIXTURE = generate.load()


def bits(mask):
    return np.unpackbits(np.frombuffer(mask, np.uint8), bitorder="little")[: len(TOKENS)]


@cache
def differences(name):
    """The kinds of difference that a case shows, and the differences of no known kind."""
    kind, recorded, vocabulary = cases.CASES[name][0], FIXTURE["cases"][name], cases.vocabulary()
    front_end = getattr(mw, "structural_tag" if kind == "tool_tag" else kind)
    spec = json.loads(recorded["spec"])
    grammar, mask = front_end() if spec is None else front_end(spec), mw.allocate_mask(1, vocabulary.size)
    seen, unexpected = set(), []
    for walk in recorded["walks"]:
        matcher, before, numbers = mw.Matcher(grammar, vocabulary), b"", list(map(int, walk.split()))
        for token, index in zip(numbers[::2], numbers[1::2], strict=True):
            matcher.fill_mask(mask)
            ours, theirs = bits(mask.astype("<i4").tobytes()), bits(recorded["masks"][index])
            allowed = {TOKENS[other] for other in np.flatnonzero(theirs)}
            for other in np.flatnonzero(ours != theirs).tolist():
                case = before, SYMBOLS.get(TOKENS[other], TOKENS[other]), other in vocabulary.control_ids, allowed
                if theirs[other] and (known := next((kind for kind in KINDS if kind(*case)), None)):
                    seen.add(known)
                else:
                    unexpected.append((before[-20:], TOKENS[other], "xgrammar's" if theirs[other] else "ours"))
            assert matcher.accept(token)
            before += SYMBOLS.get(TOKENS[token], TOKENS[token])
        assert matcher.is_stopped
    return seen, unexpected


def test_the_fixture_is_for_these_cases():
    assert FIXTURE["vocabulary"] == generate.fingerprint(TOKENS)
    assert list(FIXTURE["cases"]) == list(cases.CASES)


@pytest.mark.parametrize("name", cases.CASES)
def test_masks_differ_only_in_known_ways(name):
    assert differences(name)[1] == []


@pytest.mark.parametrize("name", ["regex", "choice", "ebnf"])
def test_masks_without_free_text_are_equal(name):
    assert differences(name)[0] == set()


def test_every_known_kind_occurs():
    assert set().union(*[differences(name)[0] for name in cases.CASES]) == set(KINDS)
