"""The grammar of a whole reply: a thinking block, and then text, calls or a constrained answer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from maskwright.chat.calls import calls_node
from maskwright.chat.styles import ThinkingStyle, ToolStyle
from maskwright.chat.thinking import Block
from maskwright.frontends.dispatch import FreeText, triggered
from maskwright.frontends.structural_tag.markers import BLANKS, PAUSE, marker_node, marker_term
from maskwright.grammar import terms
from maskwright.grammar.nodes import NO_TEXT, Choice, Counted, Node, Repeat, Sequence, Terminal
from maskwright.grammar.terms import Term
from maskwright.work import Work


@dataclass(frozen=True)
class ReplyGrammar:
    style: ToolStyle
    thinking: ThinkingStyle | None
    block: Block
    offered: bool
    """Whether the prompt has tools. Only then is the text kept from opening a call that it may not make."""
    arguments: Mapping[str, Node]
    """Those of each tool that may be called."""
    parallel: bool
    free: bool
    """Whether the answer may be free text. If not, it is `answer` or calls."""
    answer: Node | None
    pauses: bool
    """Whether blanks round the block are markup. They are not if `answer` could begin with one."""

    def root(self, thinking_budget: int | None = None) -> Node:
        """`thinking_budget` is the most tokens between the markers of the block."""
        if self.thinking is None or self.block is Block.NONE:
            return self._answer(after_block=False)
        begin, thought = self.thinking.begin, self._thought(self.thinking.end, thinking_budget)
        if self.block is Block.OPEN:
            return thought
        opened = Sequence([marker_node((PAUSE if self.pauses else "") + begin), thought])
        return Choice([opened, self._answer(after_block=False, not_starting=(begin,))])

    def _thought(self, end: str, budget: int | None) -> Node:
        """The reply from the start of its reasoning on. Unless an answer is owed, it may stop inside the block."""
        text = Terminal(FreeText((end,)).before(end))
        closed = Sequence([marker_node(end), self._answer(after_block=True)])
        if budget is None:
            return Sequence([text, Repeat(closed, int(not self.free), 1)])
        whole = Sequence([Counted(text, budget), closed])
        # A model that is cut off must go on to an answer, so it may stop only while some of the budget is left.
        return Choice([whole, Counted(text, budget - 1)]) if self.free and budget else whole

    def _answer(self, *, after_block: bool, not_starting: tuple[str, ...] = ()) -> Node:
        if self.free and self.offered and not self.style.whole_reply:
            return self._text_with_calls(_starting(not_starting))
        ways: list[Node] = []
        if self.free:
            triggers = self.style.triggers if self.offered else ()
            ways.append(Terminal(terms.complement(_starting(not_starting + triggers))))
        if self.answer is not None:
            ways.append(Sequence([marker_node(PAUSE) if after_block and self.pauses else NO_TEXT, self.answer]))
        if self.arguments:
            calls = calls_node(self.style, self.arguments, parallel=self.parallel and not self.style.whole_reply)
            ways.append(Sequence([marker_node(PAUSE), calls, marker_node(PAUSE)]))
        return Choice(ways)

    def _text_with_calls(self, bad_start: Term) -> Node:
        style = self.style
        # Without a closing marker each call stands alone in the text, which would otherwise have two readings.
        together = self.parallel and bool(style.closing)
        branches: dict[str, list[Node]] = {}
        for trigger, opening in zip(style.triggers, style.openings, strict=True):
            calls = calls_node(style, self.arguments, parallel=together, opening=opening)
            branches.setdefault(trigger, []).append(calls)
        choices: dict[str, Node] = {trigger: Choice(ways) for trigger, ways in branches.items()}
        return triggered(
            choices, FreeText(tuple(choices)), Work(), most=None if self.parallel else 1, bad_start=bad_start
        )


@lru_cache(maxsize=64)
def _starting(markers: tuple[str, ...]) -> Term:
    """The texts that start with one of the markers, after any blanks."""
    return terms.concat(terms.repeat(terms.one_of(BLANKS)), terms.union(*map(marker_term, markers)), terms.ANY_TEXT)
