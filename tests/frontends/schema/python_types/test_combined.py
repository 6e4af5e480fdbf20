"""The types of `cases`, put into one another at random under random configs."""

import collections
import random
import typing
from typing import Annotated, NamedTuple

import pydantic as p
import pytest
from pydantic_core import SchemaError
from typing_extensions import TypeAliasType, TypedDict

import maskwright as mw
from tests.frontends.schema.python_types.cases import CASES, where
from tests.frontends.schema.python_types.walking import ROUNDS, is_available, random_reply

pytestmark = pytest.mark.usefixtures("fixed_present")

CONFIGS = [
    {"strict": True},
    {"extra": "forbid"},
    {"extra": "allow"},
    {"str_strip_whitespace": True},
    {"str_to_upper": True},
    {"str_to_lower": True},
    {"str_min_length": 3},
    {"str_max_length": 30},
    {"regex_engine": "python-re"},
    {"use_enum_values": True},
    {"frozen": True},
    {"val_json_bytes": "base64"},
    {"alias_generator": str.upper, "populate_by_name": True},
]


def config(rng):
    return {name: value for each in rng.sample(CONFIGS, rng.randint(0, 3)) for name, value in each.items()}


def dataclass(annotations, rng):
    return p.dataclasses.dataclass(type("Data", (), {"__annotations__": annotations}), config=config(rng))


def combined(rng, depth):
    if not depth:
        annotation = CASES[rng.choice(list(filter(is_available, CASES)))]()[0]
        return combined(rng, 0) if isinstance(annotation, p.TypeAdapter) else annotation
    a, b = combined(rng, rng.randrange(depth)), combined(rng, 0)
    ways = [
        lambda: where(list[a], min_length=1),
        lambda: where(frozenset[a], min_length=rng.randint(1, 3)),
        lambda: where(dict[b, a], min_length=rng.randint(0, 3)),
        lambda: collections.defaultdict[b, list[a]],
        lambda: tuple[a, b],
        lambda: typing.Union[a, b],  # noqa: UP007  (not every annotation has `|`)
        lambda: p.Json[a],
        lambda: p.RootModel[a],
        lambda: TypeAliasType("Alias", a),
        lambda: Annotated[a, p.Field(json_schema_extra={"examples": []})],
        lambda: NamedTuple("Row", [("a", a), ("b", b)]),
        lambda: TypedDict("Typed", {"a": a, "b": b}),
        lambda: dataclass({"a": a, "b": b}, rng),
        lambda: p.create_model("Model", __config__=config(rng), a=(a, ...), b=(b, None)),
        lambda: p.create_model("Model", __config__=config(rng), a=(a, ...), b=(b, ...)),
    ]
    return rng.choice(ways)()


@pytest.mark.filterwarnings("ignore")
def test_replies_validate():
    failures, tried = [], 0
    for seed in range(8 * ROUNDS):
        rng = random.Random(seed)
        try:
            adapter = p.TypeAdapter(tuple[combined(rng, 2)], config=config(rng))
            grammar = mw.json_schema(adapter, close_objects=rng.random() < 0.5)
        except (mw.GrammarError, TypeError, p.PydanticUserError, SchemaError):  # Many have no value, or are no type.
            continue
        tried += not grammar.relaxed
        for _ in range(0 if grammar.relaxed else 4):
            try:
                adapter.validate_json(reply := random_reply(grammar, rng))
            except (p.ValidationError, TypeError) as error:
                failures.append((seed, reply, str(error)))
                break
    assert tried > 4 * ROUNDS
    assert failures == []
