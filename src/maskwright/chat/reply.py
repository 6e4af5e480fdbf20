"""The grammar of a whole reply: its reasoning, and then text, calls or a constrained answer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from maskwright.chat.calls import CompiledArguments, calls_node
from maskwright.chat.styles import TextStyle, ThinkingStyle, ToolStyle
from maskwright.chat.thinking import Block
from maskwright.frontends.dispatch import FreeText, overlaps, triggered
from maskwright.frontends.structural_tag.markers import (
    BLANKS,
    PAUSE,
    escape,
    first_literal,
    marker_node,
    marker_term,
    spell,
)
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
    arguments: Mapping[str, CompiledArguments]
    """Those of each tool that may be called."""
    most_calls: int | None
    free: bool
    """Whether the answer may be free text. If not, it is `answer` or calls."""
    answer: Node | None
    pauses: bool
    """Whether blanks round the block are markup. They are not if `answer` could begin with one."""

    def root(self, thinking_budget: int | None = None) -> Node:
        """`thinking_budget` is the most tokens between the markers of the block."""
        if self.thinking is None or self.block is Block.NONE:
            return self._rest(after_block=False)
        begin, empty, pause = self.thinking.begin, self.thinking.empty, PAUSE if self.pauses else ""
        if self.block is Block.OPEN:
            return self._thought(self.thinking.end, thinking_budget)
        ways = [self._rest(after_block=False, not_starting=(begin, empty) if empty else (begin,))]
        if self.block is Block.OPTIONAL:
            ways.append(Sequence([marker_node(pause + begin), self._thought(self.thinking.end, thinking_budget)]))
        if empty:
            ways.append(Sequence([marker_node(pause + empty), self._rest(after_block=True)]))
        return Choice(ways)

    def _thought(self, end: str, budget: int | None) -> Node:
        """The reply from the start of its reasoning on. Unless an answer is owed, it may stop inside the block."""
        text = Terminal(FreeText((end,)).before(end))
        closed = Sequence([marker_node(end), self._rest(after_block=True)])
        if budget is None:
            return Sequence([text, Repeat(closed, int(not self.free), 1)])
        whole = Sequence([Counted(text, budget), closed])
        # A model that is cut off must go on to an answer, so it may stop only while some of the budget is left.
        return Choice([whole, Counted(text, budget - 1)]) if self.free and budget else whole

    def _rest(self, *, after_block: bool, not_starting: tuple[str, ...] = ()) -> Node:
        """The segments after the reasoning."""
        style = self.style
        if self.free and self.offered and style.text_follows:
            return self._text_with_calls(_starting(not_starting))
        ways: list[Node] = []
        if self.free:
            ways.append(self._free_answer(not_starting))
        if self.answer is not None:
            pause = marker_node(PAUSE) if style.answer.begin or (after_block and self.pauses) else NO_TEXT
            exact = exactly(style.answer)
            ways.append(Sequence([pause, _any_of(exact.begins), self.answer, marker_node(exact.end)]))
        if self.arguments:
            calls = Sequence([calls_node(style, self.arguments, most=self.most_calls), marker_node(PAUSE)])
            ways.append(Sequence([marker_node(PAUSE), calls]))
            if self.free and style.text_before:
                ways.append(Sequence([self._preamble(style.text_before, not_starting), calls]))
        return Choice(ways)

    def _free_answer(self, not_starting: tuple[str, ...]) -> Node:
        style = self.style
        if self.offered and style.whole_reply:
            named = tuple(start.replace("$name", name) for start in style.every_start for name in self.arguments)
            not_starting += style.triggers or named
        text = FreeText(style.text_ends if self.offered else ()).term()
        return Sequence([_opened(style.answer, text, not_starting), Repeat(marker_node(style.answer.end), 0, 1)])

    def _preamble(self, markers: TextStyle, not_starting: tuple[str, ...]) -> Node:
        ends = self.style.text_ends
        text = FreeText(ends).term(frozenset().union(*overlaps(ends, ends, Work()).values()))
        return Sequence([_opened(markers, text, not_starting), marker_node(markers.end and markers.end + PAUSE)])

    def _text_with_calls(self, bad_start: Term) -> Node:
        style = self.style
        # Without a closing marker each call stands alone in the text, which would otherwise have two readings.
        alone = not style.closing and not style.separator.strip("~" + BLANKS)
        branches: dict[str, list[Node]] = {}
        for opening in style.openings:
            calls = calls_node(style, self.arguments, most=1 if alone else self.most_calls, opening=opening)
            for trigger in dict.fromkeys(map(first_literal, style.starts([opening]))):
                branches.setdefault(trigger, []).append(calls)
        choices: dict[str, Node] = {trigger: Choice(ways) for trigger, ways in branches.items()}
        # Calls are counted in one place: in the text if each stands alone, and otherwise within a single block.
        is_repeated = style.is_parallel and (alone or self.most_calls is None)
        most = self.most_calls if is_repeated else 1
        return triggered(choices, FreeText(tuple(choices)), Work(), most=most, bad_start=bad_start)


def exactly(markers: TextStyle) -> TextStyle:
    """The markers round a constrained answer. Blanks next to it cannot vary, since they might be part of it."""
    begin, *others = [each if not each.rstrip().endswith("~") else escape(spell(each)) for each in markers.begins]
    return TextStyle(begin, escape(spell(markers.end)), tuple(others))


def _any_of(markers: tuple[str, ...]) -> Node:
    return Choice([marker_node(marker) for marker in markers])


def _opened(markers: TextStyle, text: Term, not_starting: tuple[str, ...]) -> Node:
    if markers.begin:
        return Sequence([marker_node(PAUSE), _any_of(markers.begins), Terminal(text)])
    return Terminal(terms.meet([text], [_starting(not_starting)]))


@lru_cache(maxsize=64)
def _starting(markers: tuple[str, ...]) -> Term:
    """The texts that start with one of the markers, after any blanks."""
    return terms.concat(terms.repeat(terms.one_of(BLANKS)), terms.union(*map(marker_term, markers)), terms.ANY_TEXT)
