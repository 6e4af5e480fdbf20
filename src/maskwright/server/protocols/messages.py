"""Anthropic's /v1/messages."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from maskwright.server.events import Closed, Delta, Event, Generation, Opened, Part
from maskwright.server.faults import Fault
from maskwright.server.protocols.fields import read_body
from maskwright.server.protocols.messages_request import MessagesBody
from maskwright.server.protocols.protocol import Json, Protocol, Recall, encoded, server_sent

_DELTAS = {
    "reasoning": ("thinking_delta", "thinking"),
    "text": ("text_delta", "text"),
    "call": ("input_json_delta", "partial_json"),
}
_STOP_REASONS = {None: None, "stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}
_ERROR_TYPES = {401: "authentication_error", 404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error"}


class Messages(Protocol):
    def __init__(self, body: Json, recall: Recall) -> None:
        fields, translation = read_body(MessagesBody, body, "messages")
        self.request = fields.translate(translation)

    def whole(self, generation: Generation) -> str:
        return encoded(_message(generation) | generation.report())

    def opening(self, generation: Generation) -> Iterator[str]:
        yield _event("message_start", message=_message(generation))

    def spell(self, generation: Generation, event: Event) -> Iterator[str]:
        match event:
            case Opened(_, part):
                yield _event("content_block_start", index=part.index, content_block=_block(part, ""))
            case Delta(_, part, text):
                kind, name = _DELTAS[part.kind]
                yield _event("content_block_delta", index=part.index, delta={"type": kind, name: text})
            case Closed(_, part):
                yield _event("content_block_stop", index=part.index)

    def closing(self, generation: Generation) -> Iterator[str]:
        yield _event("message_delta", delta=_end(generation), usage=_usage(generation), **generation.report())
        yield _event("message_stop", **generation.report())

    def failure(self, generation: Generation, fault: Fault) -> Iterator[str]:
        yield server_sent(self.error(fault), "error")

    @staticmethod
    def error(fault: Fault) -> Json:
        kind = _ERROR_TYPES.get(fault.status, "api_error" if fault.status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": str(fault)}}


def _event(kind: str, **fields: Any) -> str:
    return server_sent({"type": kind} | fields, kind)


def _message(generation: Generation) -> Json:
    content = [_block(part, part.text) for part in generation.replies[0].parts]
    identity = {"id": f"msg_{generation.id}", "type": "message", "role": "assistant", "model": generation.model}
    return identity | {"content": content, "usage": _usage(generation)} | _end(generation)


def _block(part: Part, text: str) -> Json:
    if part.kind == "reasoning":
        return {"type": "thinking", "thinking": text, "signature": ""}
    if part.kind == "text":
        return {"type": "text", "text": text}
    try:
        arguments = json.loads(text)
    except ValueError:  # Not begun, or cut short. The protocol has no place for half an object.
        arguments = {}
    return {"type": "tool_use", "id": part.id, "name": part.name, "input": arguments}


def _end(generation: Generation) -> Json:
    reply = generation.replies[0]
    reason = "stop_sequence" if reply.stop_string else _STOP_REASONS[reply.end]
    return {"stop_reason": reason, "stop_sequence": reply.stop_string}


def _usage(generation: Generation) -> Json:
    """Here the prompt's tokens are the sum of the three counts."""
    return {
        "input_tokens": generation.prompt_tokens - generation.cached_tokens,
        "cache_read_input_tokens": generation.cached_tokens,
        "cache_creation_input_tokens": 0,
        "output_tokens": generation.completion_tokens,
    }
