"""OpenAI's /v1/completions: a prompt that goes through no template."""

from __future__ import annotations

import codecs
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, ClassVar

from maskwright.errors import RequestError
from maskwright.server.events import Delta, Event, Finished, Generation, Reply, Score, Scored
from maskwright.server.protocols.choices import Choices, ChoicesBody
from maskwright.server.protocols.fields import Alternatives, Many, checked
from maskwright.server.protocols.protocol import Json


class CompletionsBody(ChoicesBody):
    neutral: ClassVar[dict[str, Any]] = ChoicesBody.neutral | {"suffix": ""}

    prompt: str | Many[int] | Many[str] | Many[Many[int]]
    logprobs: Alternatives | None = None


class Completions(Choices):
    id_prefix, whole_object, chunk_object = "cmpl-", "text_completion", "text_completion"

    def __init__(self, body: Json) -> None:
        self.fields = fields = checked(CompletionsBody, body)
        for name in ("thinking_budget", "thinking_token_budget"):
            if body.get(name) is not None:
                raise RequestError("a raw prompt has no thinking block; use /v1/chat/completions", name)
        prompt: Any = fields.prompt
        if isinstance(prompt, list) and prompt and not isinstance(prompt[0], int):
            if len(prompt) > 1:
                raise RequestError("this server takes one prompt a request; send each in its own", "prompt")
            prompt = prompt[0]
        names = {"messages": "prompt"}
        self.request = fields.request(
            body, {}, prompt=prompt, logprobs=fields.logprobs, reply_count=fields.n, names=names
        )
        self._offsets: Counter[int] = Counter()
        self._decoders: dict[int, codecs.IncrementalDecoder] = defaultdict(
            lambda: codecs.getincrementaldecoder("utf-8")("replace")
        )

    def content(self, reply: Reply) -> Json:
        return {"text": reply.text(), "logprobs": self._logprobs(reply, reply.scores) if reply.scores else None}

    def opening(self, generation: Generation) -> Iterator[str]:
        return iter(())

    def change(self, event: Event) -> Json | None:
        match event:
            case Delta(_, _, text):
                return {"text": text}
            case Scored(reply, score):
                return {"text": "", "logprobs": self._logprobs(reply, [score])}
            case Finished():
                return {"text": ""}
        return None

    def _logprobs(self, reply: Reply, scores: list[Score]) -> Json:
        offsets = []
        for score in scores:
            offsets.append(self._offsets[reply.index])
            self._offsets[reply.index] += len(self._decoders[reply.index].decode(score.token))
        return {
            "tokens": [score.text for score in scores],
            "token_logprobs": [score.logprob for score in scores],
            "top_logprobs": [{other.text: other.logprob for other in reversed(score.top)} for score in scores],
            "text_offset": offsets,
        }
