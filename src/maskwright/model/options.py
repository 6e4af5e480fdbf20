"""The options of one call."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, TypedDict

from maskwright.errors import RequestError
from maskwright.frontends.schema import KeyOrder, Whitespace

Prompt = str | Sequence[Mapping[str, Any]]
"""A user's message, or OpenAI chat messages."""

DEFAULT_MAX_TOKENS = 1024
BACKENDS = ("auto", "cpu", "cuda", "metal")
PRECISIONS = ("auto", "checkpoint", "float32", "float16", "bfloat16")


class SamplingOptions(TypedDict, total=False):
    temperature: float | None
    top_p: float | None
    top_k: int | None
    min_p: float | None
    presence_penalty: float | None
    frequency_penalty: float | None
    repetition_penalty: float | None
    seed: int | None


class SchemaOptions(TypedDict, total=False):
    """As for `json_schema`."""

    close_objects: bool
    key_order: KeyOrder
    whitespace: Whitespace
    on_unsupported: Literal["refuse", "relax"]
    documents: Mapping[str, Any] | None


class Options(SamplingOptions, SchemaOptions, total=False):
    max_tokens: int | None
    system: str | None
    raw: bool
    show_schema: bool
    grammar_budget: bool


class Rule(NamedTuple):
    """A number's type, and its range in words and as a test."""

    kind: type
    words: str
    holds: Callable[[Any], bool]


COUNT = Rule(int, "a whole number from 1", lambda value: value > 0)
_PENALTY = Rule(float, "from -2 to 2", lambda value: -2 <= value <= 2)
RULES = {
    "max_tokens": COUNT,
    "temperature": Rule(float, "0, or from 0.001 to 1000", lambda value: value == 0 or 0.001 <= value <= 1000),
    "top_p": Rule(float, "above 0 and at most 1", lambda value: 0 < value <= 1),
    "top_k": COUNT,
    "min_p": Rule(float, "from 0 to 1", lambda value: 0 <= value <= 1),
    "presence_penalty": _PENALTY,
    "frequency_penalty": _PENALTY,
    "repetition_penalty": Rule(float, "from 0.01 to 100", lambda value: 0.01 <= value <= 100),
    "seed": Rule(int, "a whole number from 0", lambda value: 0 <= value < 1 << 63),
}


def check(options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if name not in Options.__annotations__:
            raise TypeError(f"there is no option {name!r}; use one of {', '.join(Options.__annotations__)}")
        if name in RULES and value is not None:
            kind, words, holds = RULES[name]
            is_number = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
            if not (is_number and holds(value)):
                raise RequestError(f"{value!r} is not {words}", name)
    if not isinstance(options.get("system"), str | None):
        raise RequestError(f"must be a text, not {type(options['system']).__name__}", "system")


def check_prompt(prompt: object) -> None:
    rule = "a prompt is a text, or a list of messages with a role and a content"
    if isinstance(prompt, str):
        return
    if not isinstance(prompt, list | tuple):
        raise RequestError(f"{rule}, not {reprlib.repr(prompt)}")
    if not (prompt and all(isinstance(each, Mapping) for each in prompt)):
        raise RequestError(f"{rule}, not {reprlib.repr(prompt)}; for several prompts, use batch")


def sampling_of(options: Mapping[str, Any]) -> dict[str, Any]:
    """Greedy, unless a temperature or a cut of the tail asks for draws."""
    names = [name for name in SamplingOptions.__annotations__ if options.get(name) is not None]
    draws = not {"top_p", "top_k", "min_p"}.isdisjoint(names)
    return {"temperature": 1.0 if draws else 0.0} | {name: RULES[name].kind(options[name]) for name in names}
