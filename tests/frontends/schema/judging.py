"""Random replies under the masks, and an independent validator's verdict on a text."""

import json
from decimal import Decimal

import jsonschema
import numpy as np

import maskwright as mw

_STRADDLING = [
    '{"',
    '":',
    '","',
    '",',
    '"}',
    '"]',
    '":"',
    '["',
    "],",
    "},",
    "}}",
    "true",
    "null",
    '""',
    "ab",
    '"a"',
    "0.",
    ', "',
]
_TOKENS = [bytes([byte]) for byte in range(256)] + [token.encode() for token in _STRADDLING]
VOCABULARY = mw.Vocabulary([*_TOKENS, b""], stop_ids=[len(_TOKENS)])
_LIKELY = {*b'"{}[],:abc0123-.tfn', *range(256, len(_TOKENS) + 1)}
_WEIGHTS = np.array([300 if token in _LIKELY else 1 for token in range(VOCABULARY.size)])


def allowed_tokens(matcher):
    mask = mw.allocate_mask(1, VOCABULARY.size)
    matcher.fill_mask(mask)
    return np.flatnonzero(np.unpackbits(mask.view(np.uint8), bitorder="little"))


def next_characters(grammar, prefix):
    """The ASCII characters that may follow a prefix."""
    matcher = mw.Matcher(grammar, VOCABULARY)
    assert all(map(matcher.accept, prefix.encode())), prefix
    return {chr(token) for token in allowed_tokens(matcher) if token < 128}


def random_reply(grammar, rng, spare=30):
    """A whole reply, within some tokens of the fewest that would do."""
    try:
        mw.Matcher(grammar, VOCABULARY, max_tokens=0)
    except mw.BudgetError as error:
        budget = error.needed + rng.randint(0, spare)
    matcher = mw.Matcher(grammar, VOCABULARY, max_tokens=budget)
    while not matcher.is_stopped:
        tokens = allowed_tokens(matcher)
        assert matcher.accept(rng.choices(tokens, _WEIGHTS[tokens])[0])
    assert len(matcher.tokens) <= budget
    return VOCABULARY.decode(matcher.tokens)


def _unique_keys(pairs):
    assert len(dict(pairs)) == len(pairs), f"a key is written twice in {pairs}"
    return dict(pairs)


class Judge:
    """The `jsonschema` package, on exact decimals. In it, `$` matches before a last newline, so that is rewritten."""

    def __init__(self, schema):
        schema = json.loads(json.dumps(schema).replace('$"', '\\\\Z"'), parse_float=Decimal)
        self._validator = jsonschema.validators.validator_for(schema)(schema)

    def __call__(self, text):
        return self._validator.is_valid(json.loads(text, parse_float=self._number, object_pairs_hook=_unique_keys))

    def _number(self, text):
        number = Decimal(text)
        is_whole = number == number.to_integral_value() and not isinstance(self._validator, jsonschema.Draft4Validator)
        return int(number) if is_whole else number
