"""On random schemas, what we generate is valid and what is valid we accept."""

import decimal
import json
import random

import pytest

import maskwright as mw
from tests.frontends.schema.generators import DRAFTS, random_schema, random_value
from tests.frontends.schema.judging import Judge, random_reply

QUICK = mw.Limits(expansion_work=20_000)


def repeats(value):
    if isinstance(value, dict):
        return any(map(repeats, value.values()))
    return isinstance(value, list) and any(value.count(item) > 1 or repeats(item) for item in value)


def compare(seed):
    """Returns how many valid values were tried."""
    rng = random.Random(seed)
    schema = random_schema(rng, rng.choice([*DRAFTS, 2020]))
    is_valid = Judge(schema)
    values = [random_value(rng) for _ in range(40)]
    texts = [json.dumps(value, ensure_ascii=False) for value in values]
    if "uniqueItems" in json.dumps(schema):  # A value that is valid only because it repeats an item is left out.
        texts = [text for text, value in zip(texts, values, strict=True) if not (repeats(value) and is_valid(text))]
    try:
        grammar = mw.json_schema(schema, key_order="any", on_unsupported="relax", limits=QUICK)
    except mw.GrammarError as error:
        if "Limits.expansion_work" not in error.reason:
            assert "no value" in error.reason, (seed, schema, str(error))
            assert not any(map(is_valid, texts)), (seed, schema)
        return 0
    if grammar.relaxed:
        assert all(grammar.matches(text) for text in texts if is_valid(text)), (seed, schema)
        return 0
    for text in texts:
        assert grammar.matches(text) == is_valid(text), (seed, schema, text)
    for source in (grammar, grammar, mw.json_schema(schema, whitespace=rng.choice(["compact", 1]))):
        reply = random_reply(source, rng)
        assert is_valid(reply), (seed, schema, reply)
    return sum(map(is_valid, texts))


@pytest.mark.parametrize("block", range(10))
def test_random_schemas(block):
    with decimal.localcontext() as context:
        context.prec = 1000
        assert sum(map(compare, range(block * 100, block * 100 + 100))) > 500


@pytest.mark.parametrize("seed", range(300))
def test_random_number_ranges(seed):
    rng = random.Random(seed)

    def number():
        return round(rng.uniform(-1, 1) * 10 ** rng.randint(-3, 4), rng.randint(0, 4))

    low, high = sorted([number(), number()])
    schema = {"type": rng.choice(["number", "integer"]), rng.choice(["minimum", "exclusiveMinimum"]): low}
    schema |= rng.choice([{}, {"maximum": high}, {"exclusiveMaximum": high}])
    schema |= rng.choice([{}, {}, {"multipleOf": rng.choice([7, 0.01, 2.5, 125])}, {"not": {"multipleOf": 3}}])
    schema |= rng.choice([{}, {}, {"not": {"anyOf": [{"multipleOf": step} for step in (2, 0.03, 6.5, 5)]}}])
    is_valid = Judge(schema)
    near = [bound + step * 10**-places for bound in (low, high, 0) for step in (-1, 0, 1) for places in range(6)]
    values = [round(value, 5) for value in near] + [number() for _ in range(100)] + list(range(-130, 130))
    texts = [json.dumps(int(value) if value == int(value) else value) for value in values]
    try:
        grammar = mw.json_schema(schema)
    except mw.GrammarError:
        assert not any(map(is_valid, texts))
        return
    assert [text for text in texts if grammar.matches(text) != is_valid(text)] == []
    with decimal.localcontext() as context:
        context.prec = 1000
        assert all(is_valid(random_reply(grammar, rng, spare=8)) for _ in range(10))


@pytest.mark.parametrize("step", [None, 1e-5, 2.5e-7, 3e-9])
@pytest.mark.parametrize("avoided", [[1], [2e-5], [1, 3e-6], [7e-9, 0.5], [1234567891e-14]])
@pytest.mark.parametrize("bounds", [{}, {"exclusiveMinimum": -6e-6, "maximum": 4.5e-5}])
def test_small_numbers_keep_their_exponents_beside_avoided_steps(step, avoided, bounds):
    others = [{"type": "integer"} if other == 1 else {"multipleOf": other} for other in avoided]
    schema = {"type": "number", "not": {"anyOf": others}} | bounds | ({"multipleOf": step} if step else {})
    grammar, is_valid = mw.json_schema(schema), Judge(schema)
    texts = [json.dumps(float(f"{digits}e-{places}")) for digits in range(-63, 64, 3) for places in range(4, 11)]
    texts = [text for text in ["5e-05", "1e-05", "1.234567891e-05", *texts] if "e" in text]
    assert [text for text in texts if grammar.matches(text) != is_valid(text)] == []
