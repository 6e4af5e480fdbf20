"""What OpenAI's two completion protocols share: a list of `choices`, one for each reply, whole or in chunks."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, ClassVar

from pydantic import Field

from maskwright.server.events import Event, Finished, Generation, Reply
from maskwright.server.protocols.fields import Body, StreamOptions
from maskwright.server.protocols.protocol import Json, Protocol, encoded, server_sent


class ChoicesBody(Body):
    n: Annotated[int, Field(ge=1, le=128)] = 1


class Choices(Protocol):
    id_prefix: ClassVar[str]
    whole_object: ClassVar[str]
    chunk_object: ClassVar[str]

    stream_options: StreamOptions

    @abstractmethod
    def content(self, reply: Reply) -> Json:
        """A whole reply, but for its index and its end."""

    @abstractmethod
    def change(self, event: Event) -> Json | None:
        """The same for a chunk, or None if the event needs none."""

    def whole(self, generation: Generation) -> str:
        choices = [
            _numbered(reply, self.content(reply), reply.end)
            | (generation.report(reply.index) if len(generation.replies) > 1 else {})
            for reply in generation.replies
        ]
        return encoded(
            self._envelope(generation, self.whole_object, choices) | _usage(generation) | generation.report()
        )

    def spell(self, generation: Generation, event: Event) -> Iterator[str]:
        if (change := self.change(event)) is not None:
            yield self.chunk(generation, event.reply, change, is_last=isinstance(event, Finished))

    def closing(self, generation: Generation) -> Iterator[str]:
        if self.stream_options.include_usage:
            yield server_sent(
                self._envelope(generation, self.chunk_object, []) | _usage(generation) | generation.report()
            )
        yield "data: [DONE]\n\n"

    def chunk(self, generation: Generation, reply: Reply, change: Json, *, is_last: bool = False) -> str:
        chunk = self._envelope(
            generation, self.chunk_object, [_numbered(reply, change, reply.end if is_last else None)]
        )
        if self.stream_options.continuous_usage_stats:
            chunk |= _usage(generation)
        return server_sent(chunk | generation.report(reply.index) if is_last else chunk)

    def _envelope(self, generation: Generation, kind: str, choices: list[Json]) -> Json:
        identity = {
            "id": self.id_prefix + generation.id,
            "object": kind,
            "created": generation.created,
            "model": generation.model,
        }
        return identity | {"choices": choices}


def _numbered(reply: Reply, content: Json, end: str | None) -> Json:
    return {"index": reply.index, "logprobs": None} | content | {"finish_reason": end}


def _usage(generation: Generation) -> Json:
    return {
        "usage": {
            "prompt_tokens": generation.prompt_tokens,
            "completion_tokens": generation.completion_tokens,
            "total_tokens": generation.prompt_tokens + generation.completion_tokens,
            "prompt_tokens_details": {"cached_tokens": generation.cached_tokens},
            "completion_tokens_details": {"reasoning_tokens": generation.reasoning_tokens},
        }
    }
