"""Reads a reply one token at a time. `Turn.parse` is this parser too, so streamed and whole replies cannot differ."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Iterator
from typing import Literal

from maskwright.chat.arguments import ArgumentReader
from maskwright.chat.deltas import Arguments, CallStart, Content, Delta, Reasoning
from maskwright.chat.dialect import Dialect
from maskwright.chat.plan import Plan
from maskwright.chat.scanner import Scanner, Step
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
        self._as_calls = plan.calls_only and Matcher(plan.calls_only, dialect.vocabulary)
        self._has_content = False
        self._deltas: list[Delta] = []
        self._scanner = Scanner()
        self._steps = self._reply()
        self._advance("")

    @property
    def in_free_text(self) -> bool:
        """Whether the reply is in content that nothing constrains: not in reasoning, a call or a constrained answer."""
        return self.phase == "content" and self._plan.free

    def feed(self, token: int) -> list[Delta]:
        """The deltas that this token completes. A stop token ends the reply, as `finish` does."""
        if self._scanner.ended:
            return []
        if token in self._dialect.stop_ids:
            self._follow(token)
            return self.finish()
        self._follow(token)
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

    def _follow(self, token: int) -> None:
        if self._as_calls is not None and not self._as_calls.accept(token):
            self._as_calls = None

    def _advance(self, text: str) -> list[Delta]:
        self._scanner.text += text
        next(self._steps, None)
        deltas, self._deltas = self._deltas, []
        return deltas

    def _reply(self) -> Step[None]:
        yield from self._thinking()
        if self._plan.tools and (yield from self._may_call()):
            yield from self._content_and_calls()
        if not self._scanner.in_cut_markup:
            self.phase = "content"
            yield from self._scanner.rest(self._content)

    def _thinking(self) -> Step[None]:
        style, scanner, pattern = self._dialect.thinking_style, self._scanner, self._dialect.pattern
        if style is None or self._plan.block is Block.NONE:
            return
        if self._plan.block is Block.OPTIONAL:
            lead = PAUSE if self._plan.pauses else ""
            if not (yield from scanner.take(pattern(lead + style.begin))):
                return
        self.phase = "reasoning"
        write = _Trimmed(lambda text: self._deltas.append(Reasoning(self._dialect.letters(text))), at_start=True)
        yield from scanner.until(pattern(style.end), write)
        self.phase = "content"
        if self._plan.pauses:
            yield from scanner.take(pattern(PAUSE), at_most=True)

    def _may_call(self) -> Step[bool]:
        if self._plan.calls_only is None:
            return True
        # The answer's own grammar may allow what looks like a call, so only a whole valid call counts as one.
        while self._as_calls is not None and not self._scanner.ended:
            yield
        return self._as_calls is not None

    def _content_and_calls(self) -> Step[None]:
        style, scanner, pattern = self._dialect.tool_style, self._scanner, self._dialect.pattern
        if style.whole_reply or not self._plan.free:
            if (yield from scanner.sees(pattern(*[PAUSE + trigger for trigger in style.triggers]))):
                yield from scanner.take(pattern(PAUSE), at_most=True)
                if (yield from self._calls()):
                    yield from scanner.take(pattern(PAUSE), at_most=True)
            elif self._plan.forced:
                scanner.in_cut_markup = scanner.ended and scanner.was_viable
            return
        while True:
            self.phase = "content"
            write = _Trimmed(self._content, at_start=self.calls > 0 and not self._has_content)
            if not (yield from scanner.until(pattern(*style.triggers), write, keep=True)):
                if not self.calls:
                    self._content(write.held)
                return
            if not (yield from self._calls()):
                return

    def _calls(self) -> Step[bool]:
        """Reads from the opening marker to the closing one. False if the markup breaks off."""
        style, scanner, pattern = self._dialect.tool_style, self._scanner, self._dialect.pattern
        self.phase = "calls"
        head = pattern(*[opening + style.head for opening in style.openings])
        while found := (yield from scanner.sees(head)):
            name = next(filter(None, found.groups()))
            if name not in self._plan.tools:
                return False
            scanner.text = scanner.text[found.end() :]
            self._deltas.append(CallStart(self.calls, f"{self._call_prefix}{self.calls:04}", name))
            self.calls += 1
            reader = ArgumentReader(scanner, self._dialect, self._plan.tools[name], self._arguments)
            if not (yield from reader.read(pattern(*style.tails))):
                break
            head = pattern(style.separator + style.head)
            if not (yield from scanner.sees(head)):
                cut = scanner.ended and scanner.was_viable and bool(scanner.text.strip(BLANKS))
                if not cut and (yield from scanner.take(pattern(style.closing))):
                    return True
                break
        scanner.in_cut_markup = scanner.ended and scanner.was_viable
        return False

    def _content(self, text: str) -> None:
        if text:
            self._has_content = True
            self._deltas.append(Content(self._dialect.letters(text), self._plan.free))

    def _arguments(self, text: str) -> None:
        if text:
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
