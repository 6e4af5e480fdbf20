"""What a type's grammar allows, the type accepts; and what Pydantic writes of a valid value, the grammar allows.

`scripts/test-types` runs this at length, and with other releases of Pydantic.
"""

import os
import random
import typing
import warnings

import numpy as np
import pydantic
import pytest

import maskwright as mw
from maskwright.frontends.schema.python_types import adapter_of, readable_schema
from tests.frontends.schema.judging import VOCABULARY, allowed_tokens
from tests.frontends.schema.python_types.cases import CASES, EXPORTED

ROUNDS = int(os.environ.get("TYPE_ROUNDS", "4"))
RELEASE = tuple(map(int, pydantic.VERSION.split(".")[:2]))
SINCE = {
    (2, 9): ["complex", "counted complex", "ZoneInfo", "bytes in hex", "bytes in Base64", "SnowflakeDsn"],
    (2, 10): ["Fraction", "counted Fractions", "Base64Bytes", "Base64Str", "Base64 with lengths", "Hashable"],
    (2, 11): ["float in cents", "UUID6", "UUID7", "UUID8"],
    (2, 14): ["ASCII", "Fraction with bounds", "timedelta in steps"],
}
"""Before these releases Pydantic lacks the type, or writes what `docs/python-types.md` leaves out."""
NEED_PYTHON = {"FilePath", "DirectoryPath", "NewPath", "SocketPath", "ImportString"}
ANNOTATIONS = {
    *("Strict", "StringConstraints", "FailFast", "UrlConstraints", "AllowInfNan", "EncodedBytes", "EncodedStr"),
    *("GetPydanticSchema", "Tag", "Discriminator", "OnErrorOmit", "Secret"),
}
"""Exports that make a type only with another one."""


def case(name):
    if any(name in names and release > RELEASE for release, names in SINCE.items()):
        pytest.skip(f"Pydantic {pydantic.VERSION} lacks it")
    return CASES[name]()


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


def written_values(adapter, make, rng):
    """Of those that Pydantic would itself read back."""
    for _ in range(60 * ROUNDS):
        try:
            text = adapter.dump_json(adapter.validate_python(make(rng), strict=False), round_trip=True).decode()
            adapter.validate_json(text)
        except ValueError:
            continue
        yield text


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", CASES)
def test_a_type_and_its_grammar_agree(name):
    (annotation, make), rng = case(name), random.Random(name)
    adapter = adapter_of(annotation)
    grammar = mw.json_schema(adapter)
    assert [each.keyword for each in grammar.relaxed] == ["future"] * name.startswith("Future")
    assert isinstance(readable_schema(adapter), dict)
    for _ in range(ROUNDS):
        adapter.validate_json(random_reply(grammar, rng))
    texts = [text for text, _ in zip(written_values(adapter, make, rng), range(5 * ROUNDS), strict=False)]
    assert texts
    assert [text for text in texts if not grammar.matches(text)] == []


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", CASES if ROUNDS > 4 else ["Decimal", "HttpUrl", "IPv4Address", "int keys", "Fraction"])
def test_strict_mode(name):
    annotation, rng = case(name)[0], random.Random(name)
    if isinstance(annotation, pydantic.TypeAdapter):
        pytest.skip("it has a config of its own")
    adapter = pydantic.TypeAdapter(tuple[annotation], config={"strict": True})
    grammar = mw.json_schema(adapter, close_objects=True, key_order="any")
    if any(each.keyword == "strict" for each in grammar.relaxed):
        assert RELEASE < (2, 10)
        return
    for _ in range(ROUNDS):
        adapter.validate_json(random_reply(grammar, rng))


def test_every_type_that_pydantic_exports_is_covered():
    def is_type(name):
        value = getattr(pydantic, name)
        home = getattr(value, "__module__", "")
        is_class = isinstance(value, type) and home in ("pydantic.types", "pydantic.networks")
        return typing.get_origin(value) not in (None, typing.Literal) or (is_class and "Encoder" not in name)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exported = set(filter(is_type, pydantic.__all__))
    assert len(exported) > 50
    assert exported - EXPORTED.keys() - NEED_PYTHON - ANNOTATIONS == set()
