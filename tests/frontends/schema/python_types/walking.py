"""Random replies. `scripts/test-types` asks for more of them, and for other releases of Pydantic."""

import os

import numpy as np
import pydantic
import pytest

import maskwright as mw
from tests.frontends.schema.judging import VOCABULARY, allowed_tokens

ROUNDS = int(os.environ.get("TYPE_ROUNDS", "4"))
RELEASE = tuple(map(int, pydantic.VERSION.split(".")[:2]))
SINCE = {
    (2, 9): ["complex", "counted complex", "ZoneInfo", "bytes in hex", "bytes in Base64", "SnowflakeDsn"],
    (2, 10): ["Fraction", "counted Fractions", "Base64Bytes", "Base64Str", "Base64 with lengths", "Hashable"],
    (2, 11): ["float in cents", "UUID6", "UUID7", "UUID8"],
    (2, 14): ["ASCII", "Fraction with bounds", "timedelta in steps", "set of steps"],
}
"""Before these releases Pydantic lacks the type, or writes what `docs/python-types.md` leaves out."""


def is_available(name):
    return not any(name in names and release > RELEASE for release, names in SINCE.items())


def random_reply(grammar, rng):
    """Each reply favours a few tokens of its own, so that it repeats itself and keeps to the edges of ranges."""
    with pytest.raises(mw.BudgetError) as shortest:
        mw.Matcher(grammar, VOCABULARY, max_tokens=0)
    matcher = mw.Matcher(grammar, VOCABULARY, max_tokens=shortest.value.needed + rng.choice([2, 10, 30, 70]))
    weights = np.ones(VOCABULARY.size)
    weights[32:127] = rng.choice([1, 30])
    for token in [*rng.sample(b'0019.-+:/,"eE aAbTZ', 4), *rng.sample(b'0123456789"}]', 2)]:
        weights[token] = rng.choice([30, 3000])
    while not matcher.is_stopped:
        tokens = allowed_tokens(matcher)
        assert matcher.accept(rng.choices(tokens, weights[tokens])[0])
    return VOCABULARY.decode(matcher.tokens)
