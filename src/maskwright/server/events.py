"""The one stream of events that every protocol translates from, and the replies that those events build."""

from __future__ import annotations

import hashlib
import secrets
import time
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple

from maskwright.grammar import Relaxed

Kind = Literal["reasoning", "text", "call"]


@dataclass
class Part:
    """A stretch of reasoning, a stretch of text, or a tool call, whose `text` is its arguments."""

    kind: Kind
    index: int
    """Its place among the reply's parts."""
    id: str = ""
    name: str = ""
    is_custom: bool = False
    """Whether it calls a custom tool, so that its `text` is that tool's input."""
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
class Reply:
    index: int
    parts: list[Part] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    reasoning_tokens: int = 0
    end: Literal["stop", "tool_calls", "length"] | None = None
    stop_string: str | None = None
    steered: bool = False
    prompt: list[bytes] = field(default_factory=list)
    """Its prompt's tokens, if they are to be echoed."""
    cached_tokens: int = 0
    """Those of its prompt that the prompt cache held."""
    prompt_scores: list[Score] = field(default_factory=list)
    """From the prompt's second token on, if they were asked for."""

    def of_kind(self, kind: Kind) -> list[Part]:
        return [part for part in self.parts if part.kind == kind]

    def text(self, kind: Kind = "text") -> str:
        return "".join(part.text for part in self.of_kind(kind))


@dataclass(frozen=True)
class LeftOut:
    """A hosted tool, or a past use of one, which the model was not shown."""

    pointer: str
    type: str


@dataclass
class Generation:
    """All the replies to one request."""

    model: str
    prompt_tokens: int
    replies: list[Reply]
    relaxed: tuple[Relaxed, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    replies_per_prompt: int = 1
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    """Whoever has it can read a stored reply, so it cannot be guessed."""
    created: int = field(default_factory=lambda: int(time.time()))

    @property
    def completion_tokens(self) -> int:
        return sum(len(reply.tokens) for reply in self.replies)

    @property
    def cached_tokens(self) -> int:
        """Like `prompt_tokens`, it counts each prompt once."""
        return sum(reply.cached_tokens for reply in self.replies[:: self.replies_per_prompt])

    @property
    def reasoning_tokens(self) -> int:
        return sum(reply.reasoning_tokens for reply in self.replies)

    def report(self, index: int = 0) -> dict[str, Any]:
        """The `maskwright` field of a finished reply."""
        reply = self.replies[index]
        report: dict[str, Any] = {"token_sha": token_sha(reply.tokens)}
        if reply.steered:
            report["steered"] = True
        if self.relaxed:
            report["relaxed"] = [asdict(keyword) for keyword in self.relaxed]
        if self.left_out:
            report["left_out"] = [asdict(each) for each in self.left_out]
        return {"maskwright": report}


def token_sha(tokens: list[int]) -> str:
    return hashlib.sha256(",".join(map(str, tokens)).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Opened:
    """A part begins. A reply has one part open at a time."""

    reply: Reply
    part: Part


@dataclass(frozen=True)
class Delta:
    reply: Reply
    part: Part
    text: str
    scores: list[Score]
    """Of the tokens since the last delta."""


@dataclass(frozen=True)
class Closed:
    reply: Reply
    part: Part


@dataclass(frozen=True)
class Scored:
    """A token's log probability. It comes before any text of that token."""

    reply: Reply
    score: Score


@dataclass(frozen=True)
class Finished:
    reply: Reply


Event = Opened | Delta | Closed | Scored | Finished
