"""What a type's grammar allows, the type accepts; and what Pydantic writes of a valid value, the grammar allows."""

import random
import typing
import warnings

import pydantic
import pytest

import maskwright as mw
from maskwright.frontends.schema.python_types import adapter_of, readable_schema
from tests.frontends.schema.python_types.cases import CASES, EXPORTED
from tests.frontends.schema.python_types.walking import RELEASE, ROUNDS, is_available, random_reply

pytestmark = pytest.mark.usefixtures("fixed_present")

NEED_PYTHON = {"FilePath", "DirectoryPath", "NewPath", "SocketPath", "ImportString"}
ANNOTATIONS = {
    *("Strict", "StringConstraints", "FailFast", "UrlConstraints", "AllowInfNan", "EncodedBytes", "EncodedStr"),
    *("GetPydanticSchema", "Tag", "Discriminator", "OnErrorOmit", "Secret"),
}
"""Exports that make a type only with another one."""


def case(name):
    if not is_available(name):
        pytest.skip(f"Pydantic {pydantic.VERSION} lacks it")
    return CASES[name]()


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
        assert name == "defaultdict" or RELEASE < (2, 14)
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
