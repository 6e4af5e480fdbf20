"""Reads a reply one token at a time. `Turn.parse` is this parser too, so streamed and whole replies cannot differ."""

from __future__ import annotations

import codecs
import operator
from collections.abc import Callable
from typing import Literal

from maskwright.chat.arguments import read_arguments
from maskwright.chat.deltas import Arguments, CallStart, Content, Delta, Reasoning
from maskwright.chat.dialect import Dialect
from maskwright.chat.plan import Plan
from maskwright.chat.scanner import Scan, Scanner
from maskwright.chat.thinking import Block
from maskwright.frontends.structural_tag.markers import BLANKS, PAUSE
from maskwright.grammar import Matcher


class ReplyParser:
    """Turns tokens into deltas. Text that may yet prove to be markup is held back until that is known.

    It expects a reply that passed the masks. From markup that did not, it gives the rest as content."""

    def __init__(self, plan: Plan, dialect: Dialect, call_prefix: str = "call_") -> None:
        self.phase: Literal["start", "reasoning", "content", "calls"] = "start"
        self.reasoning_tokens = 0
        """The tokens fed while the thinking block was open, those of its closing marker too."""
        self.calls = 0
        """The calls started so far."""
        self._plan, self._dialect, self._call_prefix = plan, dialect, call_prefix
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._drops_space = dialect.vocabulary.drops_leading_space and not plan.keeps_leading_space
        self._as_calls = None if plan.calls_only is None else Matcher(plan.calls_only, dialect.vocabulary)
        self._has_content = False
        self._deltas: list[Delta] = []
        self._scanner = Scanner()
        self._scan = self._reply()
        self._advance("")

    @property
    def in_free_text(self) -> bool:
        """Whether the reply is in content that nothing constrains: not in reasoning, a call or a constrained answer."""
        return self.phase == "content" and self._plan.free

    @property
    def is_holding(self) -> bool:
        """Whether the last token ended inside a character, or inside what may be a marker."""
        return bool(self._scanner.text or self._decoder.getstate()[0])

    def feed(self, token: int) -> list[Delta]:
        """The deltas that this token completes. A stop token ends the reply, as `finish` does."""
        if self._scanner.ended:
            return []
        token = operator.index(token)
        if self._as_calls is not None and not self._as_calls.accept(token):
            self._as_calls = None
        if token in self._dialect.stop_ids:
            self._scanner.stop = self._dialect.symbols.get(token, "")
            return self.finish()
        self.reasoning_tokens += self.phase == "reasoning"
        drops_space, self._drops_space = self._drops_space, False
        if symbol := self._dialect.symbols.get(token):
            return self._advance(self._decoder.decode(b"", final=True) + symbol)
        piece = self._dialect.vocabulary.token_bytes(token)
        return self._advance(self._decoder.decode(piece.removeprefix(b" ") if drops_space else piece))

    def finish(self) -> list[Delta]:
        """Ends the reply, and gives what was held back. Calling it again gives nothing."""
        self._scanner.ended = True
        return self._advance(self._decoder.decode(b"", final=True))

    def _advance(self, text: str) -> list[Delta]:
        self._scanner.text += text
        next(self._scan, None)
        deltas, self._deltas = self._deltas, []
        return deltas

    def _reply(self) -> Scan[None]:
        yield from self._thinking()
        if self._plan.tools and (yield from self._may_call()):
            mixed = self._plan.free and not self._dialect.tool_style.whole_reply
            yield from self._text_with_calls() if mixed else self._calls_alone()
        # What is left of calls when the reply ends is markup that was cut short.
        if not (self.phase == "calls" and self._scanner.ended):
            self.phase = "content"
            yield from self._scanner.rest(self._content)

    def _thinking(self) -> Scan[None]:
        style, scanner, pattern = self._dialect.thinking_style, self._scanner, self._dialect.pattern
        if style is None or self._plan.block is Block.NONE:
            return
        pause = PAUSE if self._plan.pauses else ""
        if self._plan.block is Block.OPTIONAL and not (yield from scanner.take(pattern(pause + style.begin))):
            self.phase = "content"
            return
        self.phase = "reasoning"
        write = _Trimmed(lambda text: self._deltas.append(Reasoning(self._dialect.letters(text))), at_start=True)
        if not (yield from scanner.until(pattern(style.end), write)):
            yield from scanner.rest(write)
        self.phase = "content"
        yield from scanner.take(pattern(style.end + pause))

    def _may_call(self) -> Scan[bool]:
        if self._plan.calls_only is None:
            return True
        # The answer's own grammar may allow what looks like a call, so only a whole valid call counts as one.
        while self._as_calls is not None and not self._scanner.ended:
            yield
        return self._as_calls is not None

    def _calls_alone(self) -> Scan[None]:
        scanner, pattern = self._scanner, self._dialect.pattern
        opened = pattern(*[PAUSE + trigger for trigger in self._dialect.tool_style.triggers])
        if self._plan.forced or (yield from scanner.sees(opened)):
            self.phase = "calls"
            yield from scanner.take(pattern(PAUSE))
            if (yield from self._calls()):
                yield from scanner.take(pattern(PAUSE))

    def _text_with_calls(self) -> Scan[None]:
        scanner, triggers = self._scanner, self._dialect.pattern(*self._dialect.tool_style.triggers)
        while True:
            self.phase = "content"
            write = _Trimmed(self._content, at_start=self.calls > 0 and not self._has_content)
            if not (yield from scanner.until(triggers, write)):
                yield from scanner.rest(write)
                return None if self.calls else self._content(write.held)
            self.phase = "calls"
            if not (yield from self._calls()):
                return None

    def _calls(self) -> Scan[bool]:
        """Reads from the opening marker to the closing one. False if the markup breaks off."""
        style, scanner, pattern = self._dialect.tool_style, self._scanner, self._dialect.pattern
        found = yield from scanner.sees(pattern(*[opening + style.head for opening in style.openings]))
        while found and (name := next(filter(None, found.groups()))) in self._plan.tools:
            scanner.text = scanner.text[found.end() :]
            self._deltas.append(CallStart(self.calls, f"{self._call_prefix}{self.calls:04}", name))
            self.calls += 1
            if not (yield from read_arguments(scanner, self._dialect, self._plan.tools[name], self._arguments)):
                break
            if not (found := (yield from scanner.sees(pattern(style.separator + style.head)))):
                return (yield from scanner.take(pattern(style.closing)))
        return False

    def _content(self, text: str) -> None:
        if text:
            self._has_content = True
            self._deltas.append(Content(self._dialect.letters(text), self._plan.free))

    def _arguments(self, text: str) -> None:
        if self._deltas and isinstance(last := self._deltas[-1], Arguments):
            self._deltas[-1] = Arguments(last.index, last.text + text)
        elif text:
            self._deltas.append(Arguments(self.calls - 1, text))


class _Trimmed:
    """Passes text on, but holds blanks back until more text follows them. With `at_start` it drops leading ones."""

    def __init__(self, write: Callable[[str], None], *, at_start: bool) -> None:
        self._write, self._at_start, self.held = write, at_start, ""

    def __call__(self, text: str) -> None:
        if self._at_start:
            text = text.lstrip(BLANKS)
        if kept := text.rstrip(BLANKS):
            self._write(self.held + kept)
            self._at_start, self.held = False, ""
        self.held += text[len(kept) :]
