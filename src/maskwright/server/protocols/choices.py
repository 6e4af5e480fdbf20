"""What OpenAI's two completion protocols share: a list of choices, whole or in chunks."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

from pydantic import Field

from maskwright.server.events import Choice, Event, Finished, Reply
from maskwright.server.protocols.fields import Body
from maskwright.server.protocols.protocol import Json, Protocol, server_sent


class ChoicesBody(Body):
    neutral: ClassVar[dict[str, Any]] = {"logit_bias": {}, "echo": False, "best_of": 1}

    n: Annotated[int, Field(ge=1, le=128)] = 1


class Choices(Protocol):
    id_prefix: ClassVar[str]
    whole_object: ClassVar[str]
    chunk_object: ClassVar[str]

    fields: ChoicesBody

    @abstractmethod
    def content(self, choice: Choice) -> Json:
        """A whole choice, but for its index and its end."""

    @abstractmethod
    def change(self, event: Event) -> Json | None:
        """The same for a chunk, or None if the event needs none."""

    def whole(self, reply: Reply) -> Json:
        choices = [
            _numbered(choice, self.content(choice), choice.end)
            | (reply.report(choice.index) if len(reply.choices) > 1 else {})
            for choice in reply.choices
        ]
        return self._envelope(reply, self.whole_object, choices) | _usage(reply) | reply.report()

    def spell(self, reply: Reply, event: Event) -> Iterator[str]:
        if (change := self.change(event)) is not None:
            yield self.chunk(reply, event.choice, change, is_last=isinstance(event, Finished))

    def closing(self, reply: Reply) -> Iterator[str]:
        if self.fields.stream_options.include_usage:
            yield server_sent(self._envelope(reply, self.chunk_object, []) | _usage(reply) | reply.report())
        yield "data: [DONE]\n\n"

    def chunk(self, reply: Reply, choice: Choice, change: Json, *, is_last: bool = False) -> str:
        chunk = self._envelope(reply, self.chunk_object, [_numbered(choice, change, choice.end if is_last else None)])
        return server_sent(chunk | reply.report(choice.index) if is_last else chunk)

    def _envelope(self, reply: Reply, kind: str, choices: list[Json]) -> Json:
        identity = {"id": self.id_prefix + reply.id, "object": kind, "created": reply.created, "model": reply.model}
        return identity | {"choices": choices}


def _numbered(choice: Choice, content: Json, end: str | None) -> Json:
    return {"index": choice.index, "logprobs": None} | content | {"finish_reason": end}


def _usage(reply: Reply) -> Json:
    return {
        "usage": {
            "prompt_tokens": reply.prompt_tokens,
            "completion_tokens": reply.completion_tokens,
            "total_tokens": reply.prompt_tokens + reply.completion_tokens,
            "completion_tokens_details": {"reasoning_tokens": reply.reasoning_tokens},
        }
    }
