"""OpenAI's /v1/responses, without stored state."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from maskwright.errors import RequestError
from maskwright.server.events import Closed, Delta, Event, Generation, Opened, Part, Score
from maskwright.server.faults import Fault
from maskwright.server.protocols.chat import token_logprobs
from maskwright.server.protocols.fields import checked
from maskwright.server.protocols.protocol import Json, Protocol, server_sent
from maskwright.server.protocols.responses_request import ResponsesBody

_ID_PREFIXES = {"reasoning": "rs", "text": "msg", "call": "fc"}
_STREAM_NAMES = {"reasoning": "reasoning_text", "text": "output_text", "call": "function_call_arguments"}
_ECHOED: Json = {
    "instructions": None,
    "max_output_tokens": None,
    "metadata": {},
    "parallel_tool_calls": True,
    "reasoning": None,
    "temperature": None,
    "text": {"format": {"type": "text"}},
    "tool_choice": "auto",
    "tools": [],
    "top_p": None,
}


class Responses(Protocol):
    def __init__(self, body: Json) -> None:
        for name in ("previous_response_id", "conversation"):
            if body.get(name) is not None:
                raise RequestError("this server stores nothing; send the whole conversation in input", name)
        self.request = checked(ResponsesBody, body).translate(body)
        self._echo = {name: default if body.get(name) is None else body[name] for name, default in _ECHOED.items()}
        self._sequence = itertools.count()

    def whole(self, generation: Generation) -> Json:
        reply = generation.replies[0]
        is_cut_short = reply.end == "length"
        return self._response(generation, "incomplete" if is_cut_short else "completed") | {
            "incomplete_details": {"reason": "max_output_tokens"} if is_cut_short else None,
            "output": [_item(generation, part, is_done=True) for part in reply.parts],
            "usage": {
                "input_tokens": generation.prompt_tokens,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": generation.completion_tokens,
                "output_tokens_details": {"reasoning_tokens": generation.reasoning_tokens},
                "total_tokens": generation.prompt_tokens + generation.completion_tokens,
            },
            **generation.report(),
        }

    def opening(self, generation: Generation) -> Iterator[str]:
        for name in ("created", "in_progress"):
            yield self._event(name, response=self._response(generation, "in_progress"))

    def spell(self, generation: Generation, event: Event) -> Iterator[str]:
        if not isinstance(event, Opened | Delta | Closed):
            return
        part = event.part
        name, is_call = _STREAM_NAMES[part.kind], part.kind == "call"
        place = {"item_id": _item_id(generation, part), "output_index": part.index} | (
            {} if is_call else {"content_index": 0}
        )
        if isinstance(event, Opened):
            yield self._event("output_item.added", output_index=part.index, item=_item(generation, part, is_done=False))
            if not is_call:
                yield self._event("content_part.added", **place, part=_content(part, "", []))
        elif isinstance(event, Delta):
            logprobs = {"logprobs": [token_logprobs(score) for score in event.scores]} if part.kind == "text" else {}
            yield self._event(f"{name}.delta", **place, delta=event.text, **logprobs)
        else:
            item = _item(generation, part, is_done=True)
            if is_call:
                yield self._event(f"{name}.done", **place, name=part.name, arguments=part.text)
            else:
                content = item["content"][0]
                yield self._event(f"{name}.done", **place, text=part.text, logprobs=content.get("logprobs", []))
                yield self._event("content_part.done", **place, part=content)
            yield self._event("output_item.done", output_index=part.index, item=item)

    def closing(self, generation: Generation) -> Iterator[str]:
        response = self.whole(generation)
        yield self._event(response["status"], response=response, **generation.report())

    def failure(self, generation: Generation, fault: Fault) -> Iterator[str]:
        error = {"code": "server_error" if fault.status >= 500 else "invalid_prompt", "message": str(fault)}
        yield self._event("failed", response=self._response(generation, "failed") | {"error": error})

    def _response(self, generation: Generation, status: str) -> Json:
        return self._echo | {
            "id": f"resp_{generation.id}",
            "object": "response",
            "created_at": generation.created,
            "model": generation.model,
            "status": status,
            "error": None,
            "incomplete_details": None,
            "output": [],
            "store": False,
        }

    def _event(self, kind: str, /, **fields: Any) -> str:
        kind = f"response.{kind}"
        return server_sent({"type": kind, "sequence_number": next(self._sequence)} | fields, kind)


def _item_id(generation: Generation, part: Part) -> str:
    return f"{_ID_PREFIXES[part.kind]}_{generation.id}{part.index}"


def _item(generation: Generation, part: Part, *, is_done: bool) -> Json:
    status = ("incomplete" if part.is_cut_short else "completed") if is_done else "in_progress"
    item = {"id": _item_id(generation, part), "status": status}
    if part.kind == "call":
        return item | {
            "type": "function_call",
            "call_id": part.id,
            "name": part.name,
            "arguments": part.text if is_done else "",
        }
    content = [_content(part, part.text, part.scores)] if is_done else []
    if part.kind == "reasoning":
        return item | {"type": "reasoning", "summary": [], "content": content}
    return item | {"type": "message", "role": "assistant", "content": content}


def _content(part: Part, text: str, scores: list[Score]) -> Json:
    if part.kind == "reasoning":
        return {"type": "reasoning_text", "text": text}
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": list(map(token_logprobs, scores))}
