"""Runs sequences on the decode loop, and gathers each one's reply."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from typing import Any, TypeVar

from maskwright.chat import Content
from maskwright.decoding.decoder import Decoder
from maskwright.decoding.jobs import Drawn
from maskwright.decoding.sequence import Sequence
from maskwright.errors import MaskwrightError, ReplyError
from maskwright.grammar import Grammar
from maskwright.model.forms import Form
from maskwright.vocabulary import Vocabulary

Item = TypeVar("Item")


class Reply:
    """The tokens of one sequence, as they are drawn."""

    def __init__(self, sequence: Sequence) -> None:
        self.job = sequence.job
        self.drawn: list[Drawn] = []

    @property
    def text(self) -> str:
        return "".join(map(text_of, self.drawn))

    @property
    def was_steered(self) -> bool:
        """Whether `max_tokens` changed it."""
        return any(drawn.steered for drawn in self.drawn)

    def value(self, form: Form, vocabulary: Vocabulary) -> Any:
        text = self.text
        if not (self.drawn and self.drawn[-1].end):
            raise ReplyError("the reply failed or was given up before its end", text)
        if self.drawn[-1].end == "length" and form.grammar and not self._is_whole(form.grammar, vocabulary):
            advice = "allow more tokens, or leave grammar_budget on"
            raise ReplyError(f"the reply was cut off at max_tokens={self.job.max_tokens}; {advice}", text)
        try:
            return form.read(text)
        except Exception as error:  # A validator is the caller's own code, and can raise anything.
            raise ReplyError(f"the type refuses the reply: {error}", text) from error

    def _is_whole(self, grammar: Grammar, vocabulary: Vocabulary) -> bool:
        """Without a budget, a match proves nothing: the start of a number is a number too."""
        return self.job.is_budgeted and grammar.matches(self.text, vocabulary)


def text_of(drawn: Drawn) -> str:
    return "".join(delta.text for delta in drawn.deltas if isinstance(delta, Content))


def pieces(decoder: Decoder, sequence: Sequence, reply: Reply) -> Generator[str]:
    """Fills in one reply, and yields its text as it comes."""
    with closing(decoder.run([sequence])) as outcomes:
        for _, outcome in outcomes:
            if isinstance(outcome, MaskwrightError):
                raise outcome
            if isinstance(outcome, Drawn):
                reply.drawn.append(outcome)
                if text := text_of(outcome):
                    yield text


def finished(
    decoder: Decoder, items: Iterable[Item], prepare: Callable[[Item], Sequence]
) -> Generator[tuple[int, Reply | MaskwrightError]]:
    """Each item's index and its reply or its error, as they finish. Items are prepared as lanes come free."""
    ready: deque[tuple[int, Reply | MaskwrightError]] = deque()
    started: dict[int, tuple[int, Reply]] = {}  # by their places among the sequences

    def sequences() -> Iterator[Sequence]:
        place = 0
        for index, item in enumerate(items):
            try:
                sequence = prepare(item)
            except MaskwrightError as error:
                ready.append((index, error))
                continue
            started[place] = index, Reply(sequence)
            place += 1
            yield sequence

    with closing(decoder.run(sequences())) as outcomes:
        for place, outcome in outcomes:
            if isinstance(outcome, MaskwrightError):
                ready.append((started.pop(place)[0], outcome))
            elif isinstance(outcome, Drawn):
                started[place][1].drawn.append(outcome)
                if outcome.end:
                    ready.append(started.pop(place))
            while ready:
                yield ready.popleft()
    yield from ready
