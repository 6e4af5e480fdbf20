"""From a request to its stream of events: preparation, then decoding."""

from __future__ import annotations

import asyncio
import itertools
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from functools import partial

from maskwright.chat import Turn
from maskwright.decoding.decoder import Decoder
from maskwright.decoding.jobs import Job, Outcome, Prompt, Started
from maskwright.decoding.sampling import Sampling
from maskwright.decoding.sequence import Sequence
from maskwright.errors import BudgetError, ContextError, GrammarError, MaskwrightError
from maskwright.server.admission import Admission
from maskwright.server.events import Event, Generation, Reply
from maskwright.server.faults import Fault
from maskwright.server.intake import Prepared, in_own_words
from maskwright.server.memory import Trimmer
from maskwright.server.metrics import Metrics
from maskwright.server.preparing import Preparer
from maskwright.server.replies import ReplyReader
from maskwright.server.request import Request
from maskwright.server.settings import Settings
from maskwright.server.store import Store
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
        decoder: Decoder,
    ) -> None:
        """`sampling` holds the values for what a request leaves out."""
        self.settings, self.context, self.decoder = settings, context, decoder
        self.metrics = Metrics(decoder, vocabulary)
        self._vocabulary, self._sampling, self._preparer = vocabulary, sampling, preparer
        self.chat = preparer.chat
        self.admission, self.trimmer = Admission(settings), Trimmer()
        self.store = Store(settings.store_bytes, settings.store_seconds)

    async def prepare(self, route: str, body: bytearray) -> Prepared | bytes:
        with self.metrics.preparation.time():
            return await self._preparer.prepare(route, body, self.store.get)

    def places_for(self, prepared: Prepared) -> int:
        """How many of its replies are submitted at a time. More would only keep other requests out of the queue."""
        return min(len(prepared.turns) * prepared.protocol.request.reply_count, self.settings.parallel)

    @asynccontextmanager
    async def answer(self, prepared: Prepared, began: float) -> AsyncIterator[tuple[Generation, AsyncIterator[Event]]]:
        """Entering raises `Fault` for whatever can be known before the first token. Leaving frees the lanes."""
        if prepared.fault:
            raise prepared.fault
        request = prepared.protocol.request
        prompts = [prepared.with_images or Prompt(turn.prompt_ids) for turn in prepared.turns]
        with in_own_words(request):
            pairs = zip(prepared.turns, prompts, strict=True)
            jobs = [job for turn, prompt in pairs for job in self._jobs(request, turn, prompt)]
            places = self.places_for(prepared)
            sequences = await asyncio.to_thread(self._first_sequences, jobs, places)

        replies = [Reply(index) for index in range(len(jobs))]
        prompt_tokens = sum(len(prompt.ids) for prompt in prompts)
        generation = Generation(
            self.settings.served_name, prompt_tokens, replies, prepared.relaxed, request.left_out, request.reply_count
        )
        self.metrics.prompt_tokens.inc(prompt_tokens)
        readers = [ReplyReader(reply, job, self._vocabulary, request) for reply, job in zip(replies, jobs, strict=True)]
        async with aclosing(self._decode(sequences, jobs[places:], readers, began)) as events:
            yield generation, events

    def _jobs(self, request: Request, turn: Turn, prompt: Prompt) -> list[Job]:
        if not prompt.ids:
            raise Fault(400, "the chat template made an empty prompt of them", "messages")
        room = self.context - len(prompt.ids)
        if room < 1 and request.max_tokens != 0:
            raise ContextError.of(len(prompt.ids) + 1, self.context, "messages", "with one for the reply")
        max_tokens = room if request.max_tokens is None else min(request.max_tokens, room)
        is_budgeted = self.settings.grammar_budget if request.grammar_budget is None else request.grammar_budget
        sampling = replace(self._sampling, **request.sampling)
        return [
            Job(prompt, max_tokens, sampling.for_reply(index), turn, is_budgeted=is_budgeted, **request.job)
            for index in range(request.reply_count)
        ]

    def _first_sequences(self, jobs: list[Job], count: int) -> list[Sequence]:
        """Matchers take time and memory, so the others are made in their turn. If one would fail, the tightest does."""
        tightest = min(jobs, key=lambda job: job.max_tokens)
        if tightest.max_tokens < jobs[0].max_tokens:
            self._sequence(tightest)
        return list(map(self._sequence, jobs[:count]))

    def _sequence(self, job: Job) -> Sequence:
        try:
            return Sequence(job, self._vocabulary)
        except BudgetError as error:
            if (length := len(job.prompt.ids)) + job.max_tokens == self.context:
                note = f"with {error.needed} for a complete reply"
                raise ContextError.of(length + error.needed, self.context, "messages", note) from None
            reason = f"a complete reply needs up to {error.needed} tokens, and there are only {job.max_tokens}"
            raise Fault(400, reason, "max_tokens") from None
        except GrammarError as error:
            if not job.stop_ids:
                raise
            self._sequence(replace(job, stop_ids=()))  # It raises if they are not to blame.
            raise Fault(400, str(error), "stop_token_ids") from None

    async def _decode(
        self, first: list[Sequence], later: list[Job], readers: list[ReplyReader], began: float
    ) -> AsyncGenerator[Event]:
        """Each reply that ends makes way for one of the `later`."""
        loop = asyncio.get_running_loop()
        outcomes: asyncio.Queue[tuple[int, Outcome]] = asyncio.Queue()

        def deliver(index: int, outcome: Outcome) -> None:
            loop.call_soon_threadsafe(outcomes.put_nowait, (index, outcome))

        def submit(sequence: Sequence) -> None:
            unfinished[index := next(indexes)] = sequence
            self.decoder.submit(sequence, partial(deliver, index))

        indexes, to_come = itertools.count(), iter(later)
        unfinished: dict[int, Sequence] = {}
        try:
            for sequence in first:
                submit(sequence)
            while unfinished:
                index, outcome = await outcomes.get()
                if index not in unfinished:  # Drawn before the decoder heard of a stop string.
                    continue
                if isinstance(outcome, MaskwrightError):
                    raise Fault.of(outcome)
                reader = readers[index]
                if isinstance(outcome, Started):
                    self.metrics.first_token.observe(time.monotonic() - began)
                    self.metrics.cached_tokens.inc(outcome.cached_tokens)
                    events = reader.start(outcome)
                else:
                    self.metrics.generated_tokens.inc()
                    events = reader.feed(outcome)
                for event in events:
                    yield event
                if reader.reply.end:
                    self.decoder.cancel(unfinished.pop(index))
                    if job := next(to_come, None):
                        submit(await asyncio.to_thread(self._sequence, job))
        finally:
            for sequence in unfinished.values():
                self.decoder.cancel(sequence)
