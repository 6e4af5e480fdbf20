"""On random schemas for unique items, a value has one spelling, and no reply repeats an item or gets stuck."""

import decimal
import json
import random
from itertools import permutations, product

import pytest

import maskwright as mw
from tests.frontends.schema.generators import DRAFTS, random_schema, random_value
from tests.frontends.schema.judging import VOCABULARY, Judge, allowed_tokens, random_reply

QUICK = mw.Limits(expansion_work=20_000)
SCARCE = [{"type": "boolean"}, {"enum": [1, 1.5, []]}, {"const": 1}, {"enum": [{"a": 1, "b": 2}, None]}]
LIKELY, OPENINGS = set(b'"{}[],:ab1tfn'), set(b"[,{")
NEGATIONS = ('"not"', '"oneOf"', '"if"', "Contains")


def random_item(rng, depth=2):
    """Mostly objects and arrays that overlap, and declare the same keys in other orders."""
    kind = rng.randrange(8) if depth else rng.randrange(2)
    if kind == 0:
        return rng.choice([*SCARCE, {}, {"type": "number"}])
    if kind == 1:
        return rng.choice(SCARCE) if depth else {}
    if kind == 2:
        return {"allOf": [random_schema(rng, 2020)]}
    if kind == 3:
        return {"anyOf": [random_item(rng, depth - rng.randrange(2)) for _ in range(2)]}
    if kind == 4:
        return random_list(rng, depth - 1) | {"uniqueItems": rng.random() < 0.5}
    keys = rng.sample(["a", "b", "c"], rng.randint(0, 3))
    shape = {"type": "object", "properties": {key: random_item(rng, depth - 1) for key in keys}}
    more = [{"additionalProperties": False}, {"required": keys[:1]}, {"minProperties": 2}, {"maxProperties": 2}]
    for keywords in rng.sample(more, rng.randrange(3)):
        shape |= keywords
    return shape


def random_list(rng, depth=2):
    prefix = {"prefixItems": [random_item(rng, depth) for _ in range(rng.randint(1, 2))]} if rng.random() < 0.4 else {}
    return {"type": "array", "items": random_item(rng, depth), "minItems": rng.choice([0, 0, 2, 3])} | prefix


def spellings(value):
    if isinstance(value, dict):
        for keys in permutations(value):
            for parts in product(*(spellings(value[key]) for key in keys)):
                yield "{" + ",".join(f"{json.dumps(key)}:{part}" for key, part in zip(keys, parts, strict=True)) + "}"
    elif isinstance(value, list):
        yield from ("[" + ",".join(parts) + "]" for parts in product(*map(spellings, value)))
    else:
        yield json.dumps(value, ensure_ascii=False)
        if value in (1, "a", 0.5) and value is not True:
            yield {1: "1.0", "a": '"\\u0061"', 0.5: "0.50"}[value]


def compiled(schema):
    try:
        return mw.json_schema(schema, "any", whitespace="compact", limits=QUICK)
    except mw.GrammarError as error:
        assert error.limit or "no value" in error.reason or "not supported" in error.reason, (schema, str(error))
        return None


def spelled_values(seed):
    """Returns how many values had a spelling."""
    rng = random.Random(seed)
    items = [random_item(rng) for _ in range(2)]
    schema = {"$schema": DRAFTS[2020], "items": {"anyOf": items}, "uniqueItems": True}
    grammar, is_valid = compiled(schema), Judge(schema)
    is_narrowed = any(word in json.dumps(items) for word in (*NEGATIONS, "minProperties", "contains"))
    spelled = 0
    for value in (random_value(rng) for _ in range(30 if grammar else 0)):
        texts = [f"[{text}]" for text in spellings(value)][:300]
        found = sum(map(grammar.matches, texts))
        assert found <= is_valid(texts[0]), (seed, schema, value)
        assert found == is_valid(texts[0]) or is_narrowed or len(texts) == 300, (seed, schema, value)
        spelled += found
    return spelled


def echoing_reply(grammar, rng, budget):
    """A reply that writes its own earlier text again wherever it may. It is None if it does not end."""
    matcher, echo = mw.Matcher(grammar, VOCABULARY, max_tokens=budget), 0
    for _ in range(budget or 120):
        allowed, written = allowed_tokens(matcher).tolist(), matcher.tokens
        if matcher.can_stop:
            return VOCABULARY.decode(written)
        echoes = 0 < echo < len(written) and written[echo] in allowed
        token = written[echo] if echoes else rng.choice([token for token in allowed if token in LIKELY] or allowed)
        assert matcher.accept(token)
        echo = echo + 1 if echoes else 0
        if token == ord(",") and not echo:
            echo = rng.choice([place + 1 for place, earlier in enumerate(matcher.tokens) if earlier in OPENINGS])
    assert budget is None
    return None


def walked(seed):
    """Returns how many replies had several items."""
    rng = random.Random(seed)
    schema = {"$schema": DRAFTS[2020], **random_list(rng), "uniqueItems": True}
    if not (grammar := compiled(schema)):
        return 0
    shortest = random_reply(grammar, rng, spare=0)
    with pytest.raises(mw.BudgetError) as too_few:
        mw.Matcher(grammar, VOCABULARY, max_tokens=0)
    budgets = [None, None, too_few.value.needed + 10, too_few.value.needed + 50]
    replies = [shortest, *filter(None, [echoing_reply(grammar, rng, budget) for budget in budgets])]
    assert all(map(Judge(schema), replies)), (seed, schema, replies)
    return sum(len(json.loads(reply)) > 1 for reply in replies)


@pytest.fixture(autouse=True)
def exact_decimals():
    with decimal.localcontext() as context:
        context.prec = 1000
        yield


def test_a_value_has_one_spelling():
    assert sum(map(spelled_values, range(100))) > 500


def test_replies_that_echo_themselves_are_valid():
    assert sum(map(walked, range(100))) > 100
