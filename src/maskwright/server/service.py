"""From a request to its stream of events: admission, preparation, decoding."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from maskwright.chat import Turn
from maskwright.decoding.decoder import Decoder
from maskwright.decoding.jobs import Job, Outcome, Prompt, Started
from maskwright.decoding.sampling import Sampling
from maskwright.decoding.sequence import Sequence
from maskwright.errors import BudgetError, MaskwrightError
from maskwright.server.events import Event, Generation, Reply
from maskwright.server.faults import Fault
from maskwright.server.metrics import Metrics
from maskwright.server.preparing import Preparer
from maskwright.server.replies import ReplyReader
from maskwright.server.request import Request
from maskwright.server.settings import Settings
from maskwright.server.store import Store
from maskwright.server.vision import Vision, take_images
from maskwright.vocabulary import Vocabulary


class Service:
    """Used from one event loop."""

    def __init__(
        self,
        settings: Settings,
        *,
        vocabulary: Vocabulary,
        context: int,
        sampling: Sampling,
        preparer: Preparer,
        vision: Vision | None,
        decoder: Decoder,
    ) -> None:
        """`sampling` holds the values for what a request leaves out."""
        self.settings, self.context, self.decoder = settings, context, decoder
        self.metrics = Metrics(decoder, vocabulary)
        self._vocabulary, self._sampling, self._preparer, self._vision = vocabulary, sampling, preparer, vision
        self._admitted = 0
        self.store = Store(settings.store_bytes, settings.store_seconds)

    def check_model(self, name: str | None) -> None:
        served = self.settings.served_name
        if name not in (None, served):
            raise Fault(404, f"there is no model {name!r}; this server has {served!r}", "model", "model_not_found")

    @asynccontextmanager
    async def answer(self, request: Request) -> AsyncIterator[tuple[Generation, AsyncIterator[Event]]]:
        """Entering raises `Fault` for whatever can be known before the first token. Leaving frees the lanes."""
        self.check_model(request.model)
        began = time.monotonic()
        with self._admission(request.reply_count):
            try:
                with self.metrics.preparation.time():
                    turn, sequences = await self._prepare(request)
            except MaskwrightError as error:
                fault = Fault.of(error)
                raise Fault(
                    fault.status, fault.reason, fault.field and request.name_of(fault.field), fault.code
                ) from None

            replies = [Reply(index) for index in range(request.reply_count)]
            relaxed = tuple(replace(each, pointer=request.pointer_of(each.pointer)) for each in turn.relaxed)
            generation = Generation(
                self.settings.served_name, len(sequences[0].job.prompt.ids), replies, relaxed, request.left_out
            )
            self.metrics.prompt_tokens.inc(generation.prompt_tokens)
            readers = [
                ReplyReader(reply, sequence.job, self._vocabulary, request.stop)
                for reply, sequence in zip(replies, sequences, strict=True)
            ]
            async with aclosing(self._decode(sequences, readers, began)) as events:
                yield generation, events

    @contextmanager
    def _admission(self, replies: int) -> Iterator[None]:
        room = self.settings.parallel + self.settings.queue
        if replies > room:
            raise Fault(400, f"this server has room for {room} replies at a time", "n")
        if self._admitted + replies > room:
            raise Fault(429, "every lane is taken and the queue is full; try again shortly", code="queue_full")
        self._admitted += replies
        try:
            yield
        finally:
            self._admitted -= replies

    async def _prepare(self, request: Request) -> tuple[Turn, list[Sequence]]:
        urls: dict[str, Any] = {}
        if not request.prompts:
            messages, urls = take_images(request.chat["messages"])
            if urls and self._vision is None:
                raise Fault(400, "this server takes no images; it was started without --vision", next(iter(urls)))
            turn = await self._preparer.prepare(request.chat | {"messages": messages})
        else:
            turn = await self._preparer.prepare(request.chat | {"prompt": request.prompts[0]})
        prompt = await self._vision.prompt(turn.prompt_ids, urls) if self._vision and urls else Prompt(turn.prompt_ids)
        return turn, await asyncio.to_thread(self._sequences, request, turn, prompt)

    def _sequences(self, request: Request, turn: Turn, prompt: Prompt) -> list[Sequence]:
        if not prompt.ids:
            raise Fault(400, "the chat template made an empty prompt of them", "messages")
        room = self.context - len(prompt.ids)
        if room < 1:
            reason = f"the prompt has {len(prompt.ids)} tokens, and the context holds {self.context}; shorten it"
            raise Fault(400, reason, "messages", "context_length_exceeded")
        max_tokens = min(request.max_tokens or room, room)
        is_budgeted = self.settings.grammar_budget if request.grammar_budget is None else request.grammar_budget

        sampling, sequences = replace(self._sampling, **request.sampling), []
        for index in range(request.reply_count):
            job = Job(prompt, max_tokens, sampling.for_reply(index), turn, is_budgeted=is_budgeted)
            try:
                sequences.append(Sequence(job, self._vocabulary))
            except BudgetError as error:
                field, cause = ("messages", "the context leaves") if max_tokens == room else ("max_tokens", "there are")
                reason = f"a complete reply needs up to {error.needed} tokens, and {cause} only {max_tokens}"
                raise Fault(400, reason, field) from None
        return sequences

    async def _decode(
        self, sequences: list[Sequence], readers: list[ReplyReader], began: float
    ) -> AsyncGenerator[Event]:
        loop = asyncio.get_running_loop()
        outcomes: asyncio.Queue[tuple[int, Outcome]] = asyncio.Queue()

        def deliver(index: int, outcome: Outcome) -> None:
            loop.call_soon_threadsafe(outcomes.put_nowait, (index, outcome))

        unfinished = dict(enumerate(sequences))
        try:
            for index, sequence in unfinished.items():
                self.decoder.submit(sequence, partial(deliver, index))
            while unfinished:
                index, outcome = await outcomes.get()
                if index not in unfinished:  # Drawn before the decoder heard of a stop string.
                    continue
                if isinstance(outcome, MaskwrightError):
                    raise Fault.of(outcome)
                reader = readers[index]
                if isinstance(outcome, Started):
                    self.metrics.first_token.observe(time.monotonic() - began)
                    events = reader.start(outcome)
                else:
                    self.metrics.generated_tokens.inc()
                    events = reader.feed(outcome)
                for event in events:
                    yield event
                if reader.reply.end:
                    self.decoder.cancel(unfinished.pop(index))
        finally:
            for sequence in unfinished.values():
                self.decoder.cancel(sequence)
