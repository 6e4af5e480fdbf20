"""OpenAI's /v1/chat/completions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar

from maskwright.errors import RequestError
from maskwright.server.events import Choice, Delta, Event, Finished, Opened, Part, Reply, Score, Scored
from maskwright.server.protocols.choices import Choices, ChoicesBody
from maskwright.server.protocols.fields import Alternatives, Effort, checked
from maskwright.server.protocols.protocol import Json


class ChatBody(ChoicesBody):
    neutral: ClassVar[dict[str, Any]] = ChoicesBody.neutral | {
        "modalities": ["text"],
        "add_generation_prompt": True,
        "continue_final_message": False,
    }

    messages: list[Any]
    tools: Any = None
    tool_choice: Any = None
    parallel_tool_calls: bool | None = None
    reasoning_effort: Effort | None = None
    logprobs: bool = False
    top_logprobs: Alternatives = 0


class ChatCompletions(Choices):
    id_prefix, whole_object, chunk_object = "chatcmpl-", "chat.completion", "chat.completion.chunk"

    def __init__(self, body: Json) -> None:
        self.fields = fields = checked(ChatBody, body)
        if fields.top_logprobs and not fields.logprobs:
            raise RequestError("needs logprobs to be true", "top_logprobs")
        passed = ("messages", "tools", "tool_choice", "parallel_tool_calls", "reasoning_effort")
        chat = {name: getattr(fields, name) for name in passed}
        logprobs = fields.top_logprobs if fields.logprobs else None
        self.request = fields.request(body, chat, logprobs=logprobs, choices=fields.n)

    def content(self, choice: Choice) -> Json:
        calls = [_call(part, part.text) for part in choice.of_kind("call")]
        message: Json = {"role": "assistant", "content": choice.text() or (None if calls else "")}
        if reasoning := choice.text("reasoning"):
            message["reasoning_content"] = reasoning
        if calls:
            message["tool_calls"] = calls
        return {"message": message, "logprobs": _logprobs(choice.scores) if choice.scores else None}

    def opening(self, reply: Reply) -> Iterator[str]:
        for choice in reply.choices:
            yield self.chunk(reply, choice, {"delta": {"role": "assistant"}})

    def change(self, event: Event) -> Json | None:
        match event:
            case Opened(choice, Part(kind="call") as part):
                return _call_change(choice, part, _call(part, ""))
            case Delta(choice, Part(kind="call") as part, text):
                return _call_change(choice, part, {"function": {"arguments": text}})
            case Delta(_, part, text):
                return {"delta": {"content" if part.kind == "text" else "reasoning_content": text}}
            case Scored(_, score):
                return {"delta": {}, "logprobs": _logprobs([score])}
            case Finished(choice):
                is_empty = not choice.text() and not choice.of_kind("call")
                return {"delta": {"content": ""} if is_empty else {}}
        return None


def _call(part: Part, arguments: str) -> Json:
    return {"id": part.id, "type": "function", "function": {"name": part.name, "arguments": arguments}}


def _call_change(choice: Choice, part: Part, change: Json) -> Json:
    index = sum(earlier.kind == "call" for earlier in choice.parts[: part.index])
    return {"delta": {"tool_calls": [{"index": index} | change]}}


def _logprobs(scores: list[Score]) -> Json:
    return {"content": [token_logprobs(score) for score in scores], "refusal": None}


def token_logprobs(score: Score) -> Json:
    def spelled(each: Score) -> Json:
        return {"token": each.text, "logprob": each.logprob, "bytes": list(each.token)}

    return spelled(score) | {"top_logprobs": [spelled(other) for other in score.top]}
