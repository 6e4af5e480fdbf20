"""On random schemas in the gemma style, what we generate is valid and what is valid we accept."""

import decimal
import json
import random
import re

import pytest

import maskwright as mw
from tests.frontends.schema.generators import random_schema, random_value
from tests.frontends.schema.judging import Judge, random_reply
from tests.frontends.structural_tag.formats import compiled, gemma, schema

_STRING_OR_KEY = re.compile(r'<\|"\|>(.*?)<\|"\|>|([^ \t\r\n:,{}\[\]]*)[ \t\r\n]*:', re.DOTALL)


def as_json(text):
    return _STRING_OR_KEY.sub(lambda found: json.dumps(found[found.lastindex]) + ":" * (found.lastindex == 2), text)


def compare(seed):
    """Returns how many valid values were tried."""
    rng = random.Random(seed)
    source = random_schema(rng, 2020)
    try:
        grammar = compiled(schema(source, "gemma", any_order=True), limits=mw.Limits(expansion_work=20_000))
    except mw.GrammarError:
        return 0
    is_valid = Judge(source)
    for _ in range(3):
        reply = random_reply(grammar, rng, spare=60)
        assert is_valid(as_json(reply)), (seed, source, reply)
    # An empty key is written only if it is declared, and an array never only because it repeats an item.
    values = [value for value in (random_value(rng) for _ in range(30)) if '"":' not in json.dumps(value)]
    valid = [value for value in values if is_valid(json.dumps(value))]
    taken = [value for value in values if grammar.matches(gemma(value))]
    assert all(value in valid for value in taken) if "uniqueItems" in json.dumps(source) else taken == valid, seed
    return len(valid)


@pytest.mark.parametrize("block", range(3))
def test_random_schemas_in_the_gemma_style(block):
    with decimal.localcontext() as context:
        context.prec = 1000
        assert sum(map(compare, range(block * 100, block * 100 + 100))) > 300
