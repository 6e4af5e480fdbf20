"""OpenAI's /v1/responses."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from maskwright.server.events import Closed, Delta, Event, Generation, Opened, Part, Score
from maskwright.server.faults import OVERFLOW, Fault
from maskwright.server.protocols.chat import token_logprobs
from maskwright.server.protocols.fields import read_body
from maskwright.server.protocols.protocol import Json, Protocol, Recall, encoded, server_sent
from maskwright.server.protocols.responses_request import HISTORY_KEY, ITEM_KEY, RESPONSE_KEY, ResponsesBody
from maskwright.server.protocols.responses_tools import full_name

_ID_PREFIXES = {"reasoning": "rs", "text": "msg", "call": "fc", "custom": "ctc"}
_STREAM_NAMES = {
    "reasoning": "reasoning_text",
    "text": "output_text",
    "call": "function_call_arguments",
    "custom": "custom_tool_call_input",
}
_ECHOED: Json = {
    "instructions": None,
    "max_output_tokens": None,
    "max_tool_calls": None,
    "metadata": {},
    "parallel_tool_calls": True,
    "previous_response_id": None,
    "reasoning": None,
    "store": True,
    "temperature": None,
    "text": {"format": {"type": "text"}},
    "tool_choice": "auto",
    "tools": [],
    "top_p": None,
}


class Responses(Protocol):
    def __init__(self, body: Json, recall: Recall) -> None:
        fields, translation = read_body(ResponsesBody, body, "responses")
        self.request, self._namespaces, self._history = fields.translate(translation, recall)
        self._echo = encoded(
            {name: given if (given := body.get(name)) is not None else default for name, default in _ECHOED.items()}
        )
        self._events_sent = 0

    def whole(self, generation: Generation) -> str:
        reply = generation.replies[0]
        usage = {
            "input_tokens": generation.prompt_tokens,
            "input_tokens_details": {"cached_tokens": generation.cached_tokens, "cache_write_tokens": 0},
            "output_tokens": generation.completion_tokens,
            "output_tokens_details": {"reasoning_tokens": generation.reasoning_tokens},
            "total_tokens": generation.prompt_tokens + generation.completion_tokens,
        }
        return self._response(
            generation,
            _final_status(generation),
            incomplete_details={"reason": "max_output_tokens"} if reply.end == "length" else None,
            output=[self._item(generation, part, is_done=True) for part in reply.parts],
            usage=usage,
            **generation.report(),
        )

    def kept(self, generation: Generation) -> dict[str, bytes]:
        if self._history is None:
            return {}
        parts = (replace(part, scores=[]) for part in generation.replies[0].parts)
        items = [self._item(generation, part, is_done=True) for part in parts]
        lines = {ITEM_KEY + item["id"]: encoded(item).encode() for item in items}
        return lines | {
            RESPONSE_KEY + _response_id(generation): self.whole(generation).encode(),
            HISTORY_KEY + _response_id(generation): b"\n".join([self._history, *lines.values()]),
        }

    def opening(self, generation: Generation) -> Iterator[str]:
        for name in ("created", "in_progress"):
            yield self._event(name, self._response(generation, "in_progress"))

    def spell(self, generation: Generation, event: Event) -> Iterator[str]:
        if not isinstance(event, Opened | Delta | Closed):
            return
        part = event.part
        name, is_call = _STREAM_NAMES[_sort_of(part)], part.kind == "call"
        place = {"item_id": _item_id(generation, part), "output_index": part.index} | (
            {} if is_call else {"content_index": 0}
        )
        if isinstance(event, Opened):
            yield self._event(
                "output_item.added", output_index=part.index, item=self._item(generation, part, is_done=False)
            )
            if not is_call:
                yield self._event("content_part.added", **place, part=_content(part, "", []))
        elif isinstance(event, Delta):
            logprobs = {"logprobs": [token_logprobs(score) for score in event.scores]} if part.kind == "text" else {}
            yield self._event(f"{name}.delta", **place, delta=event.text, **logprobs)
        else:
            item = self._item(generation, part, is_done=True)
            if part.is_custom:
                yield self._event(f"{name}.done", **place, input=part.text)
            elif is_call:
                yield self._event(f"{name}.done", **place, name=item["name"], arguments=part.text)
            else:
                content = item["content"][0]
                yield self._event(f"{name}.done", **place, text=part.text, logprobs=content.get("logprobs", []))
                yield self._event("content_part.done", **place, part=content)
            yield self._event("output_item.done", output_index=part.index, item=item)

    def closing(self, generation: Generation) -> Iterator[str]:
        yield self._event(_final_status(generation), self.whole(generation), **generation.report())

    def failure(self, generation: Generation, fault: Fault) -> Iterator[str]:
        code = "server_error" if fault.status >= 500 else OVERFLOW if fault.code == OVERFLOW else "invalid_prompt"
        yield self._event("failed", self._response(generation, "failed", error={"code": code, "message": str(fault)}))

    def refusal_stream(self, fault: Fault) -> Iterator[str] | None:
        """Codex shortens its history only on this event."""
        if not (self.request.stream and fault.code == OVERFLOW):
            return None
        generation = Generation(self.request.model or "", 0, [])
        return chain(self.opening(generation), self.failure(generation, fault))

    def _response(self, generation: Generation, status: str, **fields: Any) -> str:
        identity = {
            "id": _response_id(generation),
            "object": "response",
            "created_at": generation.created,
            "model": generation.model,
        }
        state: Json = {"status": status, "error": None, "incomplete_details": None, "output": []}
        return _merged(encoded(identity | state | fields), self._echo)

    def _event(self, kind: str, response: str | None = None, /, **fields: Any) -> str:
        kind = f"response.{kind}"
        event = encoded({"type": kind, "sequence_number": self._events_sent} | fields)
        self._events_sent += 1
        return server_sent(_merged(event, f'{{"response":{response}}}') if response else event, kind)

    def _item(self, generation: Generation, part: Part, *, is_done: bool) -> Json:
        status = ("incomplete" if part.is_cut_short else "completed") if is_done else "in_progress"
        item = {"id": _item_id(generation, part), "status": status}
        if part.kind == "call":
            kind, name = ("custom_tool_call", "input") if part.is_custom else ("function_call", "arguments")
            item |= {"type": kind, "call_id": part.id, "name": part.name, name: part.text if is_done else ""}
            if namespace := self._namespaces.get(part.name):
                item |= {"namespace": namespace, "name": part.name.removeprefix(full_name(namespace, ""))}
            return item
        content = [_content(part, part.text, part.scores)] if is_done else []
        if part.kind == "reasoning":
            return item | {"type": "reasoning", "summary": [], "content": content}
        return item | {"type": "message", "role": "assistant", "content": content}


def _merged(first: str, second: str) -> str:
    """Two JSON objects, neither empty, as one."""
    return f"{first[:-1]},{second[1:]}"


def _final_status(generation: Generation) -> str:
    return "incomplete" if generation.replies[0].end == "length" else "completed"


def _sort_of(part: Part) -> str:
    return "custom" if part.is_custom else part.kind


def _response_id(generation: Generation) -> str:
    return f"resp_{generation.id}"


def _item_id(generation: Generation, part: Part) -> str:
    return f"{_ID_PREFIXES[_sort_of(part)]}_{generation.id}{part.index}"


def _content(part: Part, text: str, scores: list[Score]) -> Json:
    if part.kind == "reasoning":
        return {"type": "reasoning_text", "text": text}
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": list(map(token_logprobs, scores))}
