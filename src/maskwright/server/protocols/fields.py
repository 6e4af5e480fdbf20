"""The fields that every protocol takes, and the checking of a body against its fields.

A field that is not declared is refused, since it might have been meant to change the reply."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from maskwright.errors import RequestError
from maskwright.server.request import Request

Element = TypeVar("Element")
Many = Annotated[list[Element], Field(fail_fast=True)]
"""A list that reports only its first bad element. A body can hold millions."""

Count = Annotated[int, Field(ge=1)]
Alternatives = Annotated[int, Field(ge=0, le=20)]
StopString = Annotated[str, Field(min_length=1, max_length=1024)]
StopStrings = Annotated[list[StopString], Field(max_length=64, fail_fast=True)]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]

CONSTRAINTS = (
    "response_format",
    "structured_outputs",
    "guided_json",
    "guided_regex",
    "guided_choice",
    "guided_grammar",
    "structural_tag",
    "grammar",
    "json_schema",
)
"""The fields that ask for a grammar, besides `tools`."""

_FOR_CHAT = (
    *CONSTRAINTS,
    "key_order",
    "show_schema",
    "chat_template_kwargs",
    "thinking_budget",
    "thinking_token_budget",
)
"""Passed on as they are: the chat layer checks them."""

_HINTS = (
    "cache_control",
    "include",
    "inference_geo",
    "metadata",
    "prediction",
    "prompt_cache_key",
    "prompt_cache_options",
    "prompt_cache_retention",
    "safety_identifier",
    "service_tier",
    "speed",
    "store",
    "user",
    "verbosity",
)
_UNSUPPORTED = "this server does not support the field; leave it out"
_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "n_predict")
_SAMPLING = {
    "temperature",
    "top_p",
    "top_k",
    "min_p",
    "presence_penalty",
    "frequency_penalty",
    "repetition_penalty",
    "seed",
}


class Item(BaseModel):
    """Part of a conversation. Clients send back what they were given, with ids and notes of their own."""

    model_config = ConfigDict(strict=True, extra="ignore")


class Options(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class StreamOptions(Options):
    include_usage: bool | None = None
    include_obfuscation: bool | None = None


class Body(Options):
    """A protocol's body adds its own fields to these."""

    neutral: ClassVar[dict[str, Any]] = {}
    """Fields that are not supported, each with the one value at which it changes nothing."""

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
    seed: int | None = None
    stop: StopStrings | StopString | None = None

    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    max_output_tokens: Count | None = None
    max_new_tokens: Count | None = None
    n_predict: Count | None = None
    grammar_budget: bool | None = None

    def request(
        self,
        body: dict[str, Any],
        chat: dict[str, Any],
        *,
        logprobs: int | None = None,
        names: dict[str, str] | None = None,
        **others: Any,
    ) -> Request:
        """`chat` is the protocol's translation of its own fields, in which None means absent."""
        limits = {name: getattr(self, name) for name in _LIMITS if getattr(self, name) is not None}
        if len(set(limits.values())) > 1:
            raise RequestError(f"{' and '.join(limits)} disagree; send only one", next(iter(limits)))
        names = {"max_tokens": next(iter(limits), "max_tokens")} | (names or {})

        passed = {name: body[name] for name in _FOR_CHAT if body.get(name) is not None}
        translated = {name: value for name, value in chat.items() if value is not None}
        for name in passed.keys() & translated.keys():
            raise RequestError(f"conflicts with {names.get(name, name)}; send only one", name)
        return Request(
            self.model,
            passed | translated,
            sampling=self.model_dump(include=_SAMPLING, exclude_none=True) | {"logprobs": logprobs},
            max_tokens=next(iter(limits.values()), None),
            grammar_budget=self.grammar_budget,
            stop=(self.stop,) if isinstance(self.stop, str) else tuple(self.stop or ()),
            stream=self.stream,
            names={name: own for name, own in names.items() if name not in passed},
            **others,
        )


AnyBody = TypeVar("AnyBody", bound=Body)


def checked(fields: type[AnyBody], body: dict[str, Any]) -> AnyBody:
    """A null field counts as absent."""
    given = {name: value for name, value in body.items() if value is not None and name not in _HINTS + _FOR_CHAT}
    for name, harmless in fields.neutral.items():
        if given.pop(name, harmless) != harmless:
            raise RequestError(_UNSUPPORTED, name)
    for name in given:
        if name not in fields.model_fields:
            raise RequestError(_UNSUPPORTED, name)
    try:
        return fields.model_validate(given)
    except ValidationError as error:
        # A union fails once for each of its members. The one that got furthest is the one that was meant.
        path, problem = max(
            ((_path(given, problem), problem) for problem in error.errors()), key=lambda each: len(each[0])
        )
        reason = _UNSUPPORTED if problem["type"] == "extra_forbidden" else problem["msg"]
        field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
        raise RequestError(reason, field[1:]) from None


def _path(value: Any, problem: Any) -> list[str | int]:
    """Where in the body a problem lies. Pydantic's own location also names the members of unions."""
    path, steps = [], problem["loc"]
    for step in steps[: -1 if problem["type"] == "missing" else None]:
        if (isinstance(value, dict) and step in value) or (isinstance(value, list) and isinstance(step, int)):
            path.append(step)
            value = value[step]
    return [*path, steps[-1]] if problem["type"] == "missing" else path
