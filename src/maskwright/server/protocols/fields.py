"""The types of the fields that every protocol takes, and the checking of a body against the table and those types."""

from __future__ import annotations

import math
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, ValidationError

from maskwright.chat.table import HOSTED, TABLE, Route, screen
from maskwright.chat.thinking import Effort, ThinkingType
from maskwright.errors import RequestError
from maskwright.server.protocols.translation import Translation
from maskwright.server.request import Request

Element = TypeVar("Element")
Many = Annotated[list[Element], Field(fail_fast=True)]
"""A list that reports only its first bad element. A body can hold millions."""

Count = Annotated[int, Field(ge=1)]
Alternatives = Annotated[int, Field(ge=0, le=20)]
StopString = Annotated[str, Field(min_length=1, max_length=1024)]
StopStrings = Annotated[list[StopString], Field(max_length=64, fail_fast=True)]
TokenId = Annotated[int, Field(ge=0, lt=1 << 31)]

_MOST_BIAS = 100
_MOST_BIASED = 1 << 16
_SAMPLING = {
    "temperature",
    "top_p",
    "top_k",
    "min_p",
    "presence_penalty",
    "frequency_penalty",
    "repetition_penalty",
    "seed",
    "min_tokens",
}
_JOB = {"ignore_eos", "drafts", "cache_salt"}


class Item(BaseModel):
    """Part of a conversation. Clients send back what they were given, with ids and notes of their own."""

    model_config = ConfigDict(strict=True, extra="ignore")


class Hosted(Item):
    """Stands for a hosted tool, or for a past use of one."""

    type: Literal["hosted"]
    kind: Annotated[str, Field(max_length=128)]
    name: Any = None


def as_hosted(given: Any, kind: str | None) -> Any:
    """With a `kind`, what a union reads as `Hosted`."""
    return {"type": "hosted", "kind": kind, "name": given.get("name")} if kind else given


class Options(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class StreamOptions(Options):
    include_usage: bool = False
    continuous_usage_stats: bool = False


class _Reasoning(Item):
    effort: Effort | None = None


class _Thinking(Item):
    type: ThinkingType | None = None


class _Switches(Item):
    """The chat layer reads these, but leaves what it does not know of them to its caller."""

    reasoning: _Reasoning | None = None
    thinking: _Thinking | None = None


def _bias_by_token(given: Any) -> Any:
    """OpenAI's keys are ids as text. llama.cpp's clients send pairs, in which false bans a token."""
    if not isinstance(given, dict | list) or len(given) > _MOST_BIASED:
        raise ValueError(f"must map at most {_MOST_BIASED} token ids to numbers")
    biases = {}
    for pair in given.items() if isinstance(given, dict) else given:
        token, bias = pair if isinstance(pair, tuple | list) and len(pair) == 2 else ("", 0)
        if not (str(token).isascii() and str(token).isdecimal() and len(str(token)) < 10):
            raise ValueError("each key must be a token id; /tokenize gives those of a text")
        if bias is not False and not (type(bias) in (int, float) and abs(bias) <= _MOST_BIAS):
            raise ValueError(f"the bias of {token} must be from -{_MOST_BIAS} to {_MOST_BIAS}, or false")
        biases[int(token)] = -math.inf if bias is False else float(bias)
    return biases


class Body(Options):
    """A protocol's body adds its own fields to these."""

    model: str | None = None
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()

    temperature: Annotated[float, Field(ge=0, le=100)] | None = None
    top_p: Annotated[float, Field(ge=0, le=1)] | None = None
    top_k: Annotated[int, Field(ge=-1)] | None = None
    min_p: Annotated[float, Field(ge=0, le=1)] | None = None
    presence_penalty: Annotated[float, Field(ge=-2, le=2)] | None = None
    frequency_penalty: Annotated[float, Field(ge=-2, le=2)] | None = None
    repetition_penalty: Annotated[float, Field(ge=0.01, le=100)] | None = None
    logit_bias: Annotated[dict[int, float], PlainValidator(_bias_by_token)] = {}
    seed: int | None = None
    drafts: bool | None = None
    cache_salt: Annotated[str, Field(max_length=1024)] | None = None

    stop: StopStrings | StopString | None = None
    include_stop_str_in_output: bool = False
    stop_token_ids: Annotated[Many[TokenId], Field(max_length=64)] = []
    ignore_eos: bool | None = None
    min_tokens: Annotated[int, Field(ge=0)] | None = None
    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    grammar_budget: bool | None = None

    def request(self, translation: Translation, *, logprobs: int | None = None, **others: Any) -> Request:
        names, max_tokens = translation.names, self.max_tokens
        if max_tokens is None and self.max_completion_tokens is not None:
            names["max_tokens"], max_tokens = "max_completion_tokens", self.max_completion_tokens
        if self.max_completion_tokens not in (None, max_tokens):
            raise RequestError(
                "conflicts with max_completion_tokens; send only one", names.get("max_tokens", "max_tokens")
            )

        sampling = self.model_dump(include=_SAMPLING, exclude_none=True)
        return Request(
            self.model,
            translation.chat,
            sampling=sampling | {"logit_bias": self.logit_bias, "logprobs": logprobs},
            job=self.model_dump(include=_JOB, exclude_none=True) | {"stop_ids": tuple(self.stop_token_ids)},
            max_tokens=max_tokens,
            grammar_budget=self.grammar_budget,
            stop=(self.stop,) if isinstance(self.stop, str) else tuple(self.stop or ()),
            keeps_stop=self.include_stop_str_in_output,
            stream=self.stream,
            names=names,
            left_out=tuple(translation.left_out),
            **others,
        )


AnyBody = TypeVar("AnyBody", bound=Body)
AnyModel = TypeVar("AnyModel", bound=BaseModel)


def read_body(fields: type[AnyBody], body: dict[str, Any], route: Route) -> tuple[AnyBody, Translation]:
    """The body's own fields, and a translation that holds those which go to the chat layer as they are."""
    honoured, names = screen(body, route)
    checked(_Switches, honoured)
    translation = Translation({name: value for name, value in honoured.items() if TABLE[name].by_chat}, names)
    for name in HOSTED:
        if body.get(name) not in (None, []):
            translation.leave_out(name, name)
    own = {name: value for name, value in honoured.items() if name not in translation.chat}
    return checked(fields, own, names), translation


def checked(fields: type[AnyModel], given: dict[str, Any], names: dict[str, str] | None = None) -> AnyModel:
    try:
        return fields.model_validate(given)
    except ValidationError as error:
        # A union fails once for each of its members. The one that got furthest is the one that was meant.
        problem = max(error.errors(), key=lambda each: (len(_path(given, each)), not each["type"].endswith("_type")))
        path = _path(given, problem)
        field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)[1:]
        raise RequestError(_reason(problem), (names or {}).get(field, field)) from None


def _reason(problem: Any) -> str:
    if problem["type"] == "extra_forbidden":
        return "is not supported; leave it out"
    if problem["type"] in ("model_type", "model_attributes_type"):  # Pydantic's words name our classes.
        return "must be an object"
    if problem["type"] == "union_tag_not_found":
        return f"needs a {problem['ctx']['discriminator']}"
    if problem["type"] == "union_tag_invalid":
        facts = problem["ctx"]
        known = facts["expected_tags"].removesuffix(", 'hosted'")  # That one is ours.
        return f"the {facts['discriminator']} {facts['tag']!r} is not supported; use one of {known}"
    return str(problem["msg"]).removeprefix("Value error, ")


def _path(value: Any, problem: Any) -> list[str | int]:
    """Where in the body a problem lies. Pydantic's own location also names the members of unions."""
    path, steps = [], problem["loc"]
    for step in steps[: -1 if problem["type"] == "missing" else None]:
        if (isinstance(value, dict) and step in value) or (isinstance(value, list) and isinstance(step, int)):
            path.append(step)
            value = value[step]
    return [*path, steps[-1]] if problem["type"] == "missing" else path
