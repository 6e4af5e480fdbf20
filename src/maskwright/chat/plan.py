"""Compiles what a request asks of its reply, once: an agent sends the same tools on every turn."""

from __future__ import annotations

import hashlib
import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from maskwright.chat.cache import WeighedCache
from maskwright.chat.constraints import Constraint
from maskwright.chat.dialect import Dialect
from maskwright.chat.fields import blaming
from maskwright.chat.readings import Readings
from maskwright.chat.reply import ReplyGrammar
from maskwright.chat.styles import BARE_TEXT, TextStyle, ToolStyle
from maskwright.chat.thinking import Block
from maskwright.chat.tool_compiler import ToolCompiler
from maskwright.chat.tools import Tools
from maskwright.errors import RequestError
from maskwright.frontends.structural_tag.markers import first_literal, spell
from maskwright.grammar import Grammar, Matcher, Relaxed
from maskwright.grammar.nodes import Node
from maskwright.limits import Limits

CACHE_SHARE = 64
"""A `ChatFormat` keeps `Limits.cache_bytes` over this, as pickled, of whole replies, and as much of single tools."""


@dataclass(frozen=True)
class Plan:
    """What the matcher and the parser need to know about a reply. It holds no vocabulary."""

    key: str
    grammar: Grammar | None
    """The replies as texts, which a thinking budget does not restrict."""
    counted: Grammar | None
    """What a matcher follows instead, if there is such a budget."""
    relaxed: tuple[Relaxed, ...]
    block: Block
    pauses: bool
    """Whether blanks round the thinking block are markup."""
    tools: Mapping[str, Readings | None]
    """The tools that may be called."""
    free: bool
    """Whether the content is free text."""
    forced: bool
    """Whether the answer must be calls."""
    keeps_leading_space: bool
    """Whether the reply goes on from the prompt's text, and no grammar says how it starts."""
    calls_only: Grammar | None
    """The replies that are calls, if the constrained answer could begin like one."""
    style: ToolStyle | None = None
    """The model's style, where the prompt has left out some of it."""
    custom: frozenset[str] = frozenset()
    """The names of the custom tools."""
    relaxed_in_answer: tuple[Relaxed, ...] = ()
    """Their pointers start at the constraint's spec, which another request may give in another field."""

    @cached_property
    def packed(self) -> bytes:
        return pickle.dumps(self, pickle.HIGHEST_PROTOCOL)


class _Demands(NamedTuple):
    """All that a plan depends on."""

    tools: Tools
    constraint: Constraint | None
    block: Block
    thinking_budget: int | None
    continues_text: bool
    in_answer: bool

    def key(self) -> str:
        tools = self.tools  # Their descriptions are the prompt's concern alone.
        wanted = tools.offered, tools.callable, tools.mode, tools.most_calls, self[1:]
        return hashlib.sha256(ascii(wanted).encode()).hexdigest()


class _Answer(NamedTuple):
    """A constrained answer, if there is one, and the markup for which its start could be taken."""

    node: Node | None = None
    alone: Grammar | None = None
    like_blanks: bool = False
    like_calls: bool = False
    like_thinking: bool = False


def _left_to_write(style: ToolStyle, demands: _Demands) -> ToolStyle:
    """The style without the markers that are not the reply's to write."""
    if demands.continues_text and style.answer != BARE_TEXT:
        return replace(style, answer=BARE_TEXT, preamble=None, whole_reply=True)
    if not demands.in_answer:
        return style
    lead = style.preamble.end if style.preamble else style.answer.end
    opening, *others = [lead + opening for opening in style.openings]
    return replace(
        style,
        opening=opening,
        other_openings=tuple(others),
        answer=TextStyle(end=style.answer.end),
        preamble=None,
        whole_reply=not first_literal(lead),
        one_call=not style.is_parallel,
        ends_reply=True,
    )


class Planner:
    def __init__(self, dialect: Dialect, limits: Limits) -> None:
        self._dialect, self._limits = dialect, limits
        self._plans: WeighedCache[Plan] = WeighedCache(limits.cache_bytes // CACHE_SHARE)
        self._tools = ToolCompiler(dialect, limits, limits.cache_bytes // CACHE_SHARE)

    def plan(
        self,
        tools: Tools,
        constraint: Constraint | None,
        block: Block,
        *,
        thinking_budget: int | None = None,
        continues_text: bool = False,
        in_answer: bool = False,
    ) -> Plan:
        if tools.mode == "required":
            constraint = None
        if block in (Block.NONE, Block.EMPTY):
            thinking_budget = None
        demands = _Demands(tools, constraint, block, thinking_budget, continues_text, in_answer)
        key = demands.key()
        return self.adopt(key, lambda: self._compile(key, demands))

    def adopt(self, key: str, make: Callable[[], Plan]) -> Plan:
        return self._plans.get(key, make, lambda plan: len(plan.packed))

    def _compile(self, key: str, demands: _Demands) -> Plan:
        self._check_names(demands.tools)
        tools = self._tools.compile(demands.tools)
        forced = demands.tools.mode == "required"
        with blaming(demands.constraint.source if demands.constraint else "tools"):
            answer = self._answer(demands, may_call=bool(tools.arguments))
            reply = ReplyGrammar(
                style=_left_to_write(self._dialect.tool_style, demands),
                thinking=self._dialect.thinking_style,
                block=Block.NONE
                if answer.like_thinking
                else demands.block,  # The constraint has its say on the marker.
                offered=demands.tools.offered,
                arguments=tools.arguments,
                most_calls=demands.tools.most_calls,
                free=answer.node is None and not forced,
                answer=answer.node,
                pauses=not answer.like_blanks,
            )
            counted = self._counted(reply, demands.thinking_budget, tools.relaxed)
            is_constrained = counted is not None or reply.offered or not reply.free
            grammar = self._grammar(reply, answer, tools.relaxed) if is_constrained else None
            calls_only = Grammar(replace(reply, answer=None).root(), limits=self._limits) if answer.like_calls else None
        return Plan(
            key=key,
            grammar=grammar,
            counted=counted,
            relaxed=tools.relaxed,
            block=reply.block,
            pauses=reply.pauses,
            tools={name: each.readings for name, each in tools.arguments.items()},
            free=reply.free,
            forced=forced,
            keeps_leading_space=demands.continues_text and grammar is None,
            calls_only=calls_only,
            custom=frozenset(tool.name for tool in demands.tools.callable if tool.syntax),
            relaxed_in_answer=answer.alone.relaxed if answer.alone else (),
            style=None if reply.style is self._dialect.tool_style else reply.style,
        )

    def _check_names(self, tools: Tools) -> None:
        """Where a header names the recipient, a tool cannot have the name of the user, or of the model itself."""
        style, thinking = self._dialect.tool_style, self._dialect.thinking_style
        if not style.answer.begin:
            return
        begins = [*style.answer.begins, *(style.preamble.begins if style.preamble else ())]
        texts = [*map(spell, begins), *([thinking.begin] if thinking else ())]
        starts = self._dialect.pattern(*style.every_start).whole
        taken = {
            name for text in texts if (found := starts.match(self._dialect.symbolic(text))) for name in found.groups()
        }
        for tool in tools.callable:
            if tool.name in taken:
                reason = f"in this model's replies {tool.name!r} begins a text, not a call; rename the tool"
                raise RequestError(reason, f"tools[{tool.place}].{tool.kind}.name")

    def _answer(self, demands: _Demands, *, may_call: bool) -> _Answer:
        if demands.constraint is None:
            return _Answer()
        dialect, thinking = self._dialect, self._dialect.thinking_style
        reserved = dialect.tool_style.triggers + ((thinking.begin, thinking.end) if thinking else ())
        node, alone = demands.constraint.compile(self._limits, reserved)
        start = Matcher(alone, dialect.vocabulary)  # It refuses a spec that names a token which the model lacks.
        style = _left_to_write(dialect.tool_style, demands)
        if begin := first_literal(style.answer.begin):
            holds_calls = any(first_literal(opening).startswith(begin) for opening in style.openings)
            return _Answer(node, alone, like_calls=may_call and holds_calls)
        if not may_call and demands.block is Block.NONE:
            return _Answer(node, alone)
        like_blanks = dialect.may_begin_blank(start)
        like_trigger = may_call and (not style.triggers or any(dialect.may_begin(start, t) for t in style.triggers))
        like_calls = like_trigger or (may_call and like_blanks)  # Blanks may come before a call.
        may_think = thinking and demands.block in (Block.OPTIONAL, Block.EMPTY)
        markers = filter(None, (thinking.begin, thinking.empty) if thinking and may_think else ())
        like_thinking = any(dialect.may_begin(start, marker) for marker in markers)
        return _Answer(node, alone, like_blanks, like_calls, like_thinking)

    def _grammar(self, reply: ReplyGrammar, answer: _Answer, relaxed: tuple[Relaxed, ...]) -> Grammar:
        is_framed = reply.style.answer != BARE_TEXT
        if answer.alone is not None and not reply.arguments and reply.block is Block.NONE and not is_framed:
            return answer.alone
        return Grammar(reply.root(), limits=self._limits, relaxed=relaxed)

    def _counted(self, reply: ReplyGrammar, budget: int | None, relaxed: tuple[Relaxed, ...]) -> Grammar | None:
        if budget is None or reply.block is Block.NONE:
            return None
        return Grammar(reply.root(budget), limits=self._limits, relaxed=relaxed)
