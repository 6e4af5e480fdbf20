"""The options in brackets after a rule's name. `temperature` is for a sampler, and changes no mask."""

from __future__ import annotations

from dataclasses import dataclass

from maskwright.frontends.lark.definitions import Definition
from maskwright.frontends.lark.ignoring import Gaps
from maskwright.frontends.lark.literals import string_text
from maskwright.frontends.lark.rivals import Heads, Lazy
from maskwright.frontends.lark.stops import bodies_and_stops
from maskwright.frontends.lark.words import Expression, Word, fail
from maskwright.frontends.regex.conditions import lettered_meet
from maskwright.frontends.regex.parser import read_count
from maskwright.grammar.nodes import NO_TEXT, Captured, Choice, Counted, Node, Sequence, Terminal
from maskwright.grammar.terms import EMPTY, MAX_COUNT, Term, concat, has_surrogate
from maskwright.work import Work


@dataclass(frozen=True)
class Options:
    ending: Expression | None
    """The option that makes the rule one terminal with an end of its own: `stop`, `suffix`, `lazy` or `max_chars`."""
    stop: Expression | None
    """The pattern of `stop` or `suffix`, unless it is the empty string."""
    is_lazy: bool
    most_tokens: int | None
    most_characters: int | None
    capture: str | None
    stop_capture: str | None

    def wrapped(self, node: Node) -> Node:
        """The node itself if it is neither counted nor captured."""
        return self._counted(_captured(node, self.capture))

    def ended(self, body: Term, stop: Term, gaps: Gaps, heads: Heads) -> Node:
        """The rule as one terminal, with the ignored text before it."""
        if self.most_characters is not None:
            body = lettered_meet([body], [], heads.work, most=self.most_characters)
        matches = heads.shared(concat(body, stop))
        if self.capture is None and self.stop_capture is None:
            whole = heads.shortest(matches) if self.is_lazy else body
            node = gaps.before(whole if self.most_tokens is None else self._counted(Terminal(whole)))
        else:
            node = gaps.before(self._captured_apart(body, stop, heads.work))
        can_win = self.is_lazy and not matches.nullable and self.most_tokens != 0
        return Lazy(node, matches) if can_win else node

    def _captured_apart(self, body: Term, stop: Term, work: Work) -> Node:
        pairs = bodies_and_stops(body, stop, work) if self.is_lazy else [(body, EMPTY)]
        ways = [
            Sequence([_captured(Terminal(text), self.capture), _captured(Terminal(end), self.stop_capture)])
            for text, end in pairs
        ]
        return self._counted(Choice(ways))

    def _counted(self, node: Node) -> Node:
        if self.most_tokens == 0:  # As in llguidance, whatever the body is.
            return _captured(NO_TEXT, self.capture)
        return node if self.most_tokens is None else Counted(node, self.most_tokens)


def _captured(node: Node, name: str | None) -> Node:
    return node if name is None else Captured(node, name)


def read_options(definition: Definition) -> Options:
    given = definition.head.options
    if "stop" in given and "suffix" in given:
        fail("a rule has one stop or one suffix; join the patterns with | in a terminal", given["suffix"])
    written = given.get("stop", given.get("suffix"))
    if "stop_capture" in given and written is None:
        fail("stop_capture needs a stop or a suffix; add one", given["stop_capture"])
    stop = None if isinstance(written, Word) and written.text in ('""', '""i') else written
    return Options(
        ending=written or given.get("lazy") or given.get("max_chars"),
        stop=stop,
        is_lazy="lazy" in given or stop is not None,
        most_tokens=_count(given.get("max_tokens")),
        most_characters=_count(given.get("max_chars")),
        capture=_name(given.get("capture"), definition),
        stop_capture=_name(given.get("stop_capture"), definition),
    )


def _count(value: Expression | None) -> int | None:
    if not isinstance(value, Word):
        return None
    if value.text.startswith("-"):
        fail("this count must be zero or more", value)
    count = read_count(value.text.lstrip("+"))
    return count if count <= MAX_COUNT else None  # No reply is that long.


def _name(value: Expression | None, definition: Definition) -> str | None:
    if not isinstance(value, Word):
        return None
    name = string_text(value, True) if value.kind == "string" else definition.name.text
    if has_surrogate(name):
        fail("a capture's name cannot hold a lone surrogate; remove it", value)
    return name
