"""Reads one reply's tokens into events."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from maskwright import chat
from maskwright.server.decoding.lanes import Drawn
from maskwright.server.events import Closed, Delta, Event, Finished, Kind, Opened, Part, Reply, Score, Scored
from maskwright.vocabulary import Vocabulary


class StopStrings:
    """Passes text on up to the first stop string. What may be the start of one is held back."""

    def __init__(self, stops: Sequence[str]) -> None:
        self.found: str | None = None
        self._stops, self._held = stops, ""
        self._firsts = {stop[0] for stop in stops}

    def feed(self, text: str) -> str:
        text = self._held + text
        # The one that ends first wins, so that the result does not depend on how the text was cut into tokens.
        matches = [(start + len(stop), start, stop) for stop in self._stops if (start := text.find(stop)) >= 0]
        if matches:
            _, start, self.found = min(matches)
            self._held = ""
            return text[:start]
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

    def __init__(
        self, reply: Reply, parser: chat.ReplyParser, vocabulary: Vocabulary, stops: Sequence[str], max_tokens: int
    ) -> None:
        self.reply = reply
        self._parser, self._vocabulary, self._max_tokens = parser, vocabulary, max_tokens
        self._stops = StopStrings(stops)
        self._open: Part | None = None
        self._scores: list[Score] = []

    def feed(self, drawn: Drawn) -> Iterator[Event]:
        """`reply.end` is set once the reply is over."""
        reply, spell = self.reply, self._vocabulary.token_bytes
        reply.tokens.append(drawn.token)
        reply.steered |= drawn.steered
        has_stopped = drawn.token in self._vocabulary.stop_ids
        is_last = has_stopped or len(reply.tokens) == self._max_tokens
        if drawn.logprobs and not has_stopped:
            top = tuple(Score(spell(token), logprob) for token, logprob in drawn.logprobs.top)
            score = Score(spell(drawn.token), drawn.logprobs.chosen, top)
            reply.scores.append(score)
            self._scores.append(score)
            yield Scored(reply, score)

        for delta in self._parser.feed(drawn.token) + (self._parser.finish() if is_last else []):
            yield from self._read(delta)
            if self._stops.found:
                break
        if is_last or self._stops.found:
            yield from self._finish(is_cut_short=not (has_stopped or self._stops.found))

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
        reply.stop_string, reply.reasoning_tokens = self._stops.found, self._parser.reasoning_tokens
        yield Finished(reply)
