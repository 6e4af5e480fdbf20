"""OpenAI's /v1/completions: a prompt that goes through no template."""

from __future__ import annotations

import codecs
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from maskwright.errors import RequestError
from maskwright.server.events import Delta, Event, Finished, Generation, Reply, Score, Scored
from maskwright.server.protocols.choices import Choices, ChoicesBody
from maskwright.server.protocols.fields import Alternatives, Many, read_body
from maskwright.server.protocols.protocol import Json, Recall

MOST_REPLIES = 2048


class CompletionsBody(ChoicesBody):
    prompt: str | Many[int] | Many[str] | Many[Many[int]]
    logprobs: Alternatives | None = None
    echo: bool = False
    max_tokens: Annotated[int, Field(ge=0)] | None = None


class Completions(Choices):
    id_prefix, whole_object, chunk_object = "cmpl-", "text_completion", "text_completion"

    def __init__(self, body: Json, recall: Recall) -> None:
        fields, translation = read_body(CompletionsBody, body, "completions")
        if fields.max_tokens == 0 and not fields.echo:
            raise RequestError(
                "must be at least 1, unless echo is true", translation.names.get("max_tokens", "max_tokens")
            )
        given: Any = fields.prompt
        is_batch = isinstance(given, list) and bool(given) and not isinstance(given[0], int)
        prompts = tuple(given) if is_batch else (given,)
        if len(prompts) * fields.n > MOST_REPLIES:
            raise RequestError(f"a request may ask for {MOST_REPLIES} replies; send a smaller batch", "prompt")

        translation.names["messages"] = "prompt"
        request = fields.request(
            translation, prompts=prompts, logprobs=fields.logprobs, reply_count=fields.n, echo=fields.echo
        )
        self.request = replace(request, job=request.job | {"prompt_logprobs": fields.logprobs if fields.echo else None})
        self.stream_options, self._has_logprobs = fields.stream_options, fields.logprobs is not None
        self._texts = [prompt if fields.echo and isinstance(prompt, str) else None for prompt in prompts]
        self._offsets: dict[int, _Offsets] = defaultdict(_Offsets)
        self._echoed: set[int] = set()

    def content(self, reply: Reply) -> Json:
        text, logprobs = self._echo(reply)
        for name, values in self._logprobs(reply, reply.scores).items():
            logprobs[name] += values
        return {"text": text + reply.text(), "logprobs": logprobs if self._has_logprobs else None}

    def opening(self, generation: Generation) -> Iterator[str]:
        return iter(())

    def spell(self, generation: Generation, event: Event) -> Iterator[str]:
        if event.reply.prompt and event.reply.index not in self._echoed:
            self._echoed.add(event.reply.index)
            text, logprobs = self._echo(event.reply)
            change = {"text": text, "logprobs": logprobs if self._has_logprobs else None}
            yield self.chunk(generation, event.reply, change)
        yield from super().spell(generation, event)

    def change(self, event: Event) -> Json | None:
        match event:
            case Delta(_, _, text):
                return {"text": text}
            case Scored(reply, score):
                return {"text": "", "logprobs": self._logprobs(reply, [score])}
            case Finished():
                return {"text": ""}
        return None

    def _echo(self, reply: Reply) -> tuple[str, Json]:
        """The prompt's text and log probabilities, which are empty without `echo`."""
        spelled = b"".join(reply.prompt).decode(errors="replace")
        given = self._texts[reply.index // self.request.reply_count]
        text = spelled if given is None else given
        if not (reply.prompt and self._has_logprobs):
            return text, self._logprobs(reply, [])
        # What the tokenizer put before a text, such as a token that begins every prompt, is not in that text.
        self._offsets[reply.index] = _Offsets(min(len(text) - len(spelled), 0))
        logprobs = self._logprobs(reply, [Score(reply.prompt[0], 0), *reply.prompt_scores])
        logprobs["token_logprobs"][0] = logprobs["top_logprobs"][0] = None  # Nothing predicts the first token.
        return text, logprobs

    def _logprobs(self, reply: Reply, scores: list[Score]) -> Json:
        return {
            "tokens": [score.text for score in scores],
            "token_logprobs": [score.logprob for score in scores],
            "top_logprobs": [{other.text: other.logprob for other in reversed(score.top)} for score in scores],
            "text_offset": [self._offsets[reply.index].of_next(score.token) for score in scores],
        }


class _Offsets:
    """Where each token starts in a text, in characters."""

    def __init__(self, start: int = 0) -> None:
        self._next = start
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def of_next(self, token: bytes) -> int:
        offset = max(self._next, 0)
        self._next += len(self._decoder.decode(token))
        return offset
