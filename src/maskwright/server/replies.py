"""Reads one reply's outcomes into events."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from maskwright import chat
from maskwright.decoding.jobs import Drawn, Job, Started
from maskwright.decoding.sampling import Logprobs
from maskwright.server.events import Closed, Delta, Event, Finished, Kind, Opened, Part, Reply, Score, Scored
from maskwright.server.request import Request
from maskwright.vocabulary import Vocabulary

_LEAST_LOGPROB = -9999.0
"""OpenAI's stand-in for minus infinity, which a prompt's token has if the model rules it out."""


class StopStrings:
    """Passes text on up to the first stop string. What may be the start of one is held back."""

    def __init__(self, stops: Sequence[str], *, keeps_stop: bool = False) -> None:
        self.found: str | None = None
        self._stops, self._keeps_stop, self._held = stops, keeps_stop, ""
        self._firsts = {stop[0] for stop in stops}

    def feed(self, text: str) -> str:
        text = self._held + text
        # The one that ends first wins, so that the result does not depend on how the text was cut into tokens.
        matches = [(start + len(stop), start, stop) for stop in self._stops if (start := text.find(stop)) >= 0]
        if matches:
            end, start, self.found = min(matches)
            self._held = ""
            return text[: end if self._keeps_stop else start]
        starts = (start for start, letter in enumerate(text) if letter in self._firsts)
        start = next(
            (start for start in starts if any(stop.startswith(text[start:]) for stop in self._stops)), len(text)
        )
        self._held = text[start:]
        return text[:start]

    def release(self) -> str:
        held, self._held = self._held, ""
        return held


class ReplyReader:
    """Fills in a `Reply`, and yields an event for each change to it."""

    def __init__(self, reply: Reply, job: Job, vocabulary: Vocabulary, request: Request) -> None:
        self.reply = reply
        self._job, self._vocabulary, self._echoes = job, vocabulary, request.echo
        self._stops = StopStrings(request.stop, keeps_stop=request.keeps_stop)
        self._open: Part | None = None
        self._scores: list[Score] = []

    def start(self, started: Started) -> Iterator[Event]:
        self.reply.cached_tokens = started.cached_tokens
        if self._echoes:
            self.reply.prompt = list(map(self._vocabulary.token_bytes, self._job.prompt.ids))
        self.reply.prompt_scores = list(map(self._score, self._job.prompt.ids[1:], started.prompt_logprobs))
        if self._job.max_tokens == 0:
            yield from self._finish(is_cut_short=True)

    def feed(self, drawn: Drawn) -> Iterator[Event]:
        """`reply.end` is set once the reply is over."""
        reply = self.reply
        reply.tokens.append(drawn.token)
        reply.steered |= drawn.steered
        reply.reasoning_tokens = drawn.reasoning_tokens
        # Clients that score a prompt drop the last entry unseen, so with an echo a stop token must have one too.
        if drawn.logprobs and (drawn.end != "stop" or self._echoes):
            score = self._score(drawn.token, drawn.logprobs)
            reply.scores.append(score)
            self._scores.append(score)
            yield Scored(reply, score)

        for delta in drawn.deltas:
            yield from self._read(delta)
            if self._stops.found:
                break
        if drawn.end or self._stops.found:
            yield from self._finish(is_cut_short=drawn.end == "length" and not self._stops.found)

    def _score(self, token: int, logprobs: Logprobs) -> Score:
        spell = self._vocabulary.token_bytes
        top = tuple(Score(spell(other), logprob) for other, logprob in logprobs.top)
        return Score(spell(token), max(_LEAST_LOGPROB, logprobs.chosen), top)

    def _read(self, delta: chat.Delta) -> Iterator[Event]:
        if isinstance(delta, chat.Content) and delta.free:
            yield from self._write("text", self._stops.feed(delta.text))
            return
        yield from self._write("text", self._stops.release())
        if isinstance(delta, chat.CallStart):
            yield from self._begin("call", delta.id, delta.name, is_custom=delta.custom)
        elif isinstance(delta, chat.Arguments):
            yield from self._write("call", delta.text)
        else:
            yield from self._write("text" if isinstance(delta, chat.Content) else "reasoning", delta.text)

    def _write(self, kind: Kind, text: str) -> Iterator[Event]:
        if not text:
            return
        if self._open is None or self._open.kind != kind:
            yield from self._begin(kind)
        part, scores, self._scores = self.reply.parts[-1], self._scores, []
        part.pieces.append(text)
        part.scores += scores
        yield Delta(self.reply, part, text, scores)

    def _begin(self, kind: Kind, call_id: str = "", name: str = "", *, is_custom: bool = False) -> Iterator[Event]:
        if self._open:
            yield Closed(self.reply, self._open)
        self._open = Part(kind, len(self.reply.parts), call_id, name, is_custom)
        self.reply.parts.append(self._open)
        yield Opened(self.reply, self._open)

    def _finish(self, *, is_cut_short: bool) -> Iterator[Event]:
        reply = self.reply
        yield from self._write("text", self._stops.release())
        if not is_cut_short and all(part.kind == "reasoning" for part in reply.parts):
            yield from self._begin("text")  # An empty answer is still an answer.
        if self._open:
            self._open.is_cut_short = is_cut_short
            yield Closed(reply, self._open)
        reply.end = "length" if is_cut_short else "tool_calls" if reply.of_kind("call") else "stop"
        reply.stop_string = self._stops.found
        yield Finished(reply)
