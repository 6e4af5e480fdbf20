"""Reads a reply one token at a time. `Turn.parse` is this parser too, so streamed and whole replies cannot differ."""

from __future__ import annotations

import codecs
import operator
import re
from collections.abc import Callable, Sequence
from typing import Literal

from maskwright.chat.arguments import read_arguments
from maskwright.chat.custom import InputWriter
from maskwright.chat.deltas import Arguments, CallStart, Content, Delta, Reasoning
from maskwright.chat.dialect import Dialect
from maskwright.chat.plan import Plan
from maskwright.chat.reply import exactly
from maskwright.chat.scanner import Scan, Scanner, Write
from maskwright.chat.thinking import Block
from maskwright.frontends.structural_tag.markers import BLANKS, PAUSE, escape, first_literal
from maskwright.grammar import Matcher


class ReplyParser:
    """Turns tokens into deltas. Text that may yet prove to be markup is held back until that is known.

    It expects a reply that passed the masks. From markup that did not, it gives the rest as content."""

    def __init__(
        self,
        plan: Plan,
        dialect: Dialect,
        call_prefix: str = "call_",
        *,
        keeps_leading_space: bool = False,
        hides_controls: bool = False,
    ) -> None:
        """With `hides_controls`, a reply that nothing constrains leaves out control tokens."""
        self.phase: Literal["start", "reasoning", "content", "calls"] = "start"
        self.reasoning_tokens = 0
        """The tokens fed while the thinking block was open, those of its closing marker too."""
        self.calls = 0
        """The calls started so far."""
        self._plan, self._dialect, self._call_prefix = plan, dialect, call_prefix
        self._style = plan.style or dialect.tool_style
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        keeps_space = keeps_leading_space or plan.keeps_leading_space
        self._drops_space = dialect.vocabulary.drops_leading_space and not keeps_space
        self._hides_controls = hides_controls and plan.free
        self._as_calls = None if plan.calls_only is None else Matcher(plan.calls_only, dialect.vocabulary)
        self._symbols = frozenset(dialect.symbols.values())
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
        if token in self._dialect.stop_ids:
            return self.stop(token)
        if self._as_calls is not None and not self._as_calls.accept(token):
            self._as_calls = None
        self.reasoning_tokens += self.phase == "reasoning"
        drops_space, self._drops_space = self._drops_space, False
        if symbol := self._dialect.symbols.get(token):
            return self._advance(self._decoder.decode(b"", final=True) + symbol)
        if self._hides_controls and token in self._dialect.vocabulary.control_ids:
            return []
        piece = self._dialect.vocabulary.token_bytes(token)
        return self._advance(self._decoder.decode(piece.removeprefix(b" ") if drops_space else piece))

    def stop(self, token: int) -> list[Delta]:
        """Ends the reply with a stop token, which may be a request's own. It can end a marker, and is never text."""
        if self._scanner.ended:
            return []
        token = operator.index(token)
        if self._as_calls is not None and not _ends_with(self._as_calls, token):
            self._as_calls = None
        self._scanner.is_stopped, self._scanner.stop = True, self._dialect.symbols.get(token, "")
        return self.finish()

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
        may_call = bool(self._plan.tools) and (yield from self._may_call())
        if may_call and self._plan.free and self._style.text_follows:
            yield from self._text_with_calls()
        else:
            yield from self._segments(may_call=may_call)
        # What is left of calls when the reply ends is markup that was cut short.
        if not (self.phase == "calls" and self._scanner.ended):
            self.phase = "content"
            yield from self._last_text(self._content)

    def _thinking(self) -> Scan[None]:
        style, scanner, pattern = self._dialect.thinking_style, self._scanner, self._dialect.pattern
        if style is None or self._plan.block is Block.NONE:
            return
        pause = PAUSE if self._plan.pauses else ""
        if self._plan.block is not Block.OPEN:
            is_empty = bool(style.empty) and (yield from scanner.take(pattern(pause + style.empty + pause)))
            if is_empty or not (yield from scanner.take(pattern(pause + style.begin))):
                self.phase = "content"
                return
        self.phase = "reasoning"
        write = _Trimmed(lambda text: self._deltas.append(Reasoning(self._dialect.letters(text))), at_start=True)
        if not (yield from scanner.until(pattern(style.end), write)) and scanner.text[:1] not in self._symbols:
            yield from scanner.rest(write)
        self.phase = "content"
        if not (yield from scanner.take(pattern(style.end + pause))):
            scanner.text = ""  # The reply was cut short inside the marker.

    def _may_call(self) -> Scan[bool]:
        if self._plan.calls_only is None:
            return True
        # The answer's own grammar may allow what looks like a call, so only a whole valid call counts as one.
        while self._as_calls is not None and not self._scanner.ended:
            yield
        return self._as_calls is not None

    def _segments(self, *, may_call: bool) -> Scan[None]:
        """Reads calls, with any text before them, or an answer. Nothing follows either."""
        style, scanner, pattern = self._style, self._scanner, self._dialect.pattern
        while not (may_call and (yield from self._calls_are_next())):
            if not (yield from self._takes_text_begin()):
                return
            ends = style.text_ends if self._plan.free and (may_call or style.preamble) else ()
            if not ends:
                return
            self.phase, write = "content", _Trimmed(self._content, at_start=False)
            yield from scanner.until(pattern(*map(escape, ends)), write)
            before = (style.text_before.end if style.text_before else "") + PAUSE
            nexts = style.every_start + (style.answer.begins if style.answer.begin else ())
            if not (yield from scanner.sees(pattern(*[before + marker for marker in nexts]))):
                if scanner.ended and not scanner.is_stopped and pattern(*map(escape, ends)).whole.match(scanner.text):
                    scanner.text = ""  # Markup that was cut short.
                if not style.answer.end.startswith("~"):
                    self._content(write.held)
                return
            yield from scanner.take(pattern(before))
        self.phase = "calls"
        yield from scanner.take(pattern(PAUSE))
        if (yield from self._calls()):
            yield from scanner.take(pattern(PAUSE))

    def _calls_are_next(self) -> Scan[bool]:
        style, pattern = self._style, self._dialect.pattern
        if self._plan.forced:
            return True
        if style.triggers and (style.whole_reply or style.text_follows):
            triggers = style.triggers if style.whole_reply else map(escape, style.triggers)
            return bool((yield from self._scanner.sees(pattern(*[PAUSE + trigger for trigger in triggers]))))
        return bool((yield from self._next_call([PAUSE + opening for opening in style.openings])))

    def _takes_text_begin(self) -> Scan[bool]:
        """Consumes the marker that begins a text, if the style has one. False if there is none where it should."""
        style, scanner = self._style, self._scanner
        if not style.answer.begin:
            return True
        markers = (style.answer if self._plan.free else exactly(style.answer)).begins
        markers += style.preamble.begins if style.preamble and self._plan.free else ()
        if (yield from scanner.take(self._dialect.pattern(*[PAUSE + marker for marker in markers]))):
            return True
        thinking = self._dialect.thinking_style
        markers += (*style.every_start, *([thinking.begin] if thinking else []))
        if scanner.ended and self._dialect.pattern(*[PAUSE + marker for marker in markers]).partial.match(scanner.text):
            scanner.text = ""
        return False

    def _last_text(self, write: Write) -> Scan[None]:
        """The answer's closing marker counts only at the very end, since a constrained answer may hold its letters."""
        answer = self._style.answer if self._plan.free else exactly(self._style.answer)
        if not first_literal(answer.end):
            yield from self._scanner.rest(write)
            return
        end = self._dialect.pattern(answer.end)
        yield from self._scanner.up_to_last(end, write)
        if self._scanner.is_stopped and not end.whole.match(self._scanner.text + self._scanner.stop):
            yield from self._scanner.rest(write)

    def _text_with_calls(self) -> Scan[None]:
        scanner, triggers = self._scanner, self._dialect.pattern(*map(escape, self._style.triggers))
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
        found = yield from self._next_call(self._style.openings)
        while found and (yield from self._call(*found)):
            if not (found := (yield from self._next_call([self._style.separator]))):
                return (yield from self._scanner.take(self._dialect.pattern(self._style.closing)))
        return False

    def _next_call(self, leads: Sequence[str]) -> Scan[tuple[re.Match[str], bool] | None]:
        """The start of a call of a known tool, if one comes next, and whether arguments follow. Consumes nothing."""
        style = self._style
        ways = [(style.starts(leads), True)]
        if style.empty_call:
            is_shorter = style.head.startswith(style.empty_call)
            ways.insert(is_shorter, ([lead + style.empty_call for lead in leads], False))
        for markers, has_arguments in ways:
            found = yield from self._scanner.sees(self._dialect.pattern(*markers))
            if found and (_name(found) in self._plan.tools or (has_arguments and style.names_last)):
                return found, has_arguments
        return None

    def _call(self, head: re.Match[str], has_arguments: bool) -> Scan[bool]:
        scanner, name = self._scanner, _name(head)
        scanner.text = scanner.text[head.end() :]
        held: list[str] = []
        write = self._start_call(name) if name else held.append
        if not has_arguments:
            write("{}")
            return True
        if not (yield from read_arguments(scanner, self._dialect, self._plan.tools.get(name), write)):
            return False
        tail = yield from scanner.sees(self._dialect.pattern(*self._style.tails))
        if tail is None or (name or _name(tail)) not in self._plan.tools:
            return False
        scanner.text = scanner.text[tail.end() :]
        if not name:
            self._start_call(_name(tail))("".join(held))
        return True

    def _start_call(self, name: str) -> Write:
        """Gives what takes the call's arguments, as JSON."""
        is_custom = name in self._plan.custom
        self._deltas.append(CallStart(self.calls, f"{self._call_prefix}{self.calls:04}", name, is_custom))
        self.calls += 1
        return InputWriter(self._arguments) if is_custom else self._arguments

    def _content(self, text: str) -> None:
        if self._hides_controls:
            text = "".join(character for character in text if character not in self._symbols)
        if text:
            self._has_content = True
            self._deltas.append(Content(self._dialect.letters(text), self._plan.free))

    def _arguments(self, text: str) -> None:
        if self._deltas and isinstance(last := self._deltas[-1], Arguments):
            self._deltas[-1] = Arguments(last.index, last.text + text)
        elif text:
            self._deltas.append(Arguments(self.calls - 1, text))


def _ends_with(matcher: Matcher, stop: int) -> bool:
    return matcher.can_stop or (matcher.accept(stop) and (matcher.is_stopped or matcher.can_stop))


def _name(found: re.Match[str]) -> str:
    return next(filter(None, found.groups()), "")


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
