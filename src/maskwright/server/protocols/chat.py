"""OpenAI's /v1/chat/completions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from maskwright.chat.thinking import Effort
from maskwright.errors import RequestError
from maskwright.server.events import Delta, Event, Finished, Generation, Opened, Part, Reply, Score, Scored
from maskwright.server.protocols.choices import Choices, ChoicesBody
from maskwright.server.protocols.fields import Alternatives, read_body
from maskwright.server.protocols.protocol import Json, Recall
from maskwright.server.protocols.translation import Translation, hosted_type, refuse_forced


class ChatBody(ChoicesBody):
    messages: list[Any]
    tools: Any = None
    tool_choice: Any = None
    parallel_tool_calls: bool | None = None
    reasoning_effort: Effort | None = None
    logprobs: bool = False
    top_logprobs: Alternatives = 0


class ChatCompletions(Choices):
    id_prefix, whole_object, chunk_object = "chatcmpl-", "chat.completion", "chat.completion.chunk"

    def __init__(self, body: Json, recall: Recall) -> None:
        fields, translation = read_body(ChatBody, body, "chat")
        if fields.top_logprobs and not fields.logprobs:
            raise RequestError("needs logprobs to be true", "top_logprobs")
        choice = fields.tool_choice
        if isinstance(choice, dict) and choice.get("type") != "allowed_tools":
            refuse_forced(hosted_type(choice))
        translation.set(
            messages=fields.messages,
            tools=_own_tools(fields.tools, translation),
            tool_choice=choice,
            reasoning_effort=fields.reasoning_effort,
            parallel_tool_calls=fields.parallel_tool_calls,
        )
        self.stream_options = fields.stream_options
        logprobs = fields.top_logprobs if fields.logprobs else None
        self.request = fields.request(translation, logprobs=logprobs, reply_count=fields.n)

    def content(self, reply: Reply) -> Json:
        calls = [_call(part, part.text) for part in reply.of_kind("call")]
        message: Json = {"role": "assistant", "content": reply.text() or (None if calls else "")}
        if reasoning := reply.text("reasoning"):
            message["reasoning_content"] = reasoning
        if calls:
            message["tool_calls"] = calls
        return {"message": message, "logprobs": _logprobs(reply.scores) if reply.scores else None}

    def opening(self, generation: Generation) -> Iterator[str]:
        for reply in generation.replies:
            yield self.chunk(generation, reply, {"delta": {"role": "assistant"}})

    def change(self, event: Event) -> Json | None:
        match event:
            case Opened(reply, Part(kind="call") as part):
                return _call_change(reply, part, _call(part, ""))
            case Delta(reply, Part(kind="call") as part, text):
                change = {"custom": {"input": text}} if part.is_custom else {"function": {"arguments": text}}
                return _call_change(reply, part, change)
            case Delta(_, part, text):
                return {"delta": {"content" if part.kind == "text" else "reasoning_content": text}}
            case Scored(_, score):
                return {"delta": {}, "logprobs": _logprobs([score])}
            case Finished(reply):
                is_empty = not reply.text() and not reply.of_kind("call")
                return {"delta": {"content": ""} if is_empty else {}}
        return None


def _own_tools(tools: Any, translation: Translation) -> Any:
    """The tools but the hosted ones. The chat layer checks them."""
    if not isinstance(tools, list):
        return tools
    own: list[Any] = []
    for index, tool in enumerate(tools):
        if kind := hosted_type(tool):
            translation.leave_out(f"tools[{index}]", kind)
            continue
        if len(own) != index:
            translation.names[f"tools[{len(own)}]"] = f"tools[{index}]"
        own.append(tool)
    return own


def _call(part: Part, arguments: str) -> Json:
    if part.is_custom:
        return {"id": part.id, "type": "custom", "custom": {"name": part.name, "input": arguments}}
    return {"id": part.id, "type": "function", "function": {"name": part.name, "arguments": arguments}}


def _call_change(reply: Reply, part: Part, change: Json) -> Json:
    index = sum(earlier.kind == "call" for earlier in reply.parts[: part.index])
    return {"delta": {"tool_calls": [{"index": index} | change]}}


def _logprobs(scores: list[Score]) -> Json:
    return {"content": [token_logprobs(score) for score in scores], "refusal": None}


def token_logprobs(score: Score) -> Json:
    def spelled(each: Score) -> Json:
        return {"token": each.text, "logprob": each.logprob, "bytes": list(each.token)}

    return spelled(score) | {"top_logprobs": [spelled(other) for other in score.top]}
