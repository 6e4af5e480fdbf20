"""The one stream of events that every protocol translates from, and the reply that those events build."""

from __future__ import annotations

import hashlib
import time
import uuid
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple

from maskwright.grammar import Relaxed

Kind = Literal["reasoning", "text", "call"]


@dataclass
class Part:
    """A stretch of reasoning, a stretch of text, or a tool call, whose `text` is its arguments."""

    kind: Kind
    index: int
    """Its place among the choice's parts."""
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    is_cut_short: bool = False

    @property
    def text(self) -> str:
        return "".join(self.pieces)


class Score(NamedTuple):
    token: bytes
    logprob: float
    top: tuple[Score, ...] = ()

    @property
    def text(self) -> str:
        return self.token.decode(errors="replace")


@dataclass
class Choice:
    index: int
    parts: list[Part] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    reasoning_tokens: int = 0
    end: Literal["stop", "tool_calls", "length"] | None = None
    stop_string: str | None = None
    steered: bool = False

    def of_kind(self, kind: Kind) -> list[Part]:
        return [part for part in self.parts if part.kind == kind]

    def text(self, kind: Kind = "text") -> str:
        return "".join(part.text for part in self.of_kind(kind))


@dataclass
class Reply:
    model: str
    prompt_tokens: int
    choices: list[Choice]
    relaxed: tuple[Relaxed, ...] = ()
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    created: int = field(default_factory=lambda: int(time.time()))

    @property
    def completion_tokens(self) -> int:
        return sum(len(choice.tokens) for choice in self.choices)

    @property
    def reasoning_tokens(self) -> int:
        return sum(choice.reasoning_tokens for choice in self.choices)

    def report(self, index: int = 0) -> dict[str, Any]:
        """The `maskwright` field of a finished choice."""
        choice = self.choices[index]
        report: dict[str, Any] = {"token_sha": token_sha(choice.tokens)}
        if choice.steered:
            report["steered"] = True
        if self.relaxed:
            report["relaxed"] = [asdict(keyword) for keyword in self.relaxed]
        return {"maskwright": report}


def token_sha(tokens: list[int]) -> str:
    return hashlib.sha256(",".join(map(str, tokens)).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Opened:
    """A part begins. A choice has one part open at a time."""

    choice: Choice
    part: Part


@dataclass(frozen=True)
class Delta:
    choice: Choice
    part: Part
    text: str
    scores: list[Score]
    """Of the tokens since the last delta."""


@dataclass(frozen=True)
class Closed:
    choice: Choice
    part: Part


@dataclass(frozen=True)
class Scored:
    """A token's log probability. It comes before any text of that token."""

    choice: Choice
    score: Score


@dataclass(frozen=True)
class Finished:
    choice: Choice


Event = Opened | Delta | Closed | Scored | Finished
