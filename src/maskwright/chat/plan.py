"""Compiles what a request asks of its reply, once: an agent sends the same tools on every turn."""

from __future__ import annotations

import hashlib
import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter

from maskwright.chat.cache import WeighedCache
from maskwright.chat.calls import CompiledArguments, compile_arguments
from maskwright.chat.constraints import Constraint
from maskwright.chat.dialect import Dialect
from maskwright.chat.leniency import compile_leniently
from maskwright.chat.readings import Readings
from maskwright.chat.reply import Reply
from maskwright.chat.thinking import Block
from maskwright.chat.tools import Tool, Tools
from maskwright.errors import GrammarError, LimitError, RequestError
from maskwright.frontends.structural_tag.markers import BLANKS, first_literal
from maskwright.grammar import Grammar, Matcher, Relaxed
from maskwright.grammar.nodes import NO_MATCH, Choice, Repeat, Sequence, Words
from maskwright.limits import Limits
from maskwright.work import with_work

CACHE_SHARE = 64
"""A `ChatFormat` keeps `Limits.cache_bytes` over this, as pickled, of whole replies, and as much of single tools."""

THINK_ON, SKIP, CLOSE_NOW = "abc"
"""The hidden first tokens of `Plan.switchable`."""


@dataclass(frozen=True)
class Plan:
    """What the matcher and the parser need to know about a reply. It holds no vocabulary."""

    key: str
    grammar: Grammar | None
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
    switchable: Grammar | None
    """The grammar that a thinking budget runs; see thinking_budget.py."""

    @cached_property
    def packed(self) -> bytes:
        return pickle.dumps(self, pickle.HIGHEST_PROTOCOL)


class Planner:
    def __init__(self, dialect: Dialect, limits: Limits) -> None:
        self._dialect, self._limits = dialect, limits
        self._plans: WeighedCache[Plan] = WeighedCache(limits.cache_bytes // CACHE_SHARE)
        self._arguments: WeighedCache[CompiledArguments] = WeighedCache(limits.cache_bytes // CACHE_SHARE)

    def plan(
        self,
        tools: Tools,
        constraint: Constraint | None,
        block: Block,
        *,
        budgeted: bool = False,
        continues_text: bool = False,
    ) -> Plan:
        if tools.mode == "required":
            constraint = None
        budgeted = budgeted and block is not Block.NONE
        wanted = tools.offered, tools.callable, tools.mode, tools.parallel, constraint, block, budgeted, continues_text
        key = hashlib.sha256(ascii(wanted).encode()).hexdigest()
        return self.adopt(key, lambda: self._compile(key, tools, constraint, block, budgeted, continues_text))

    def adopt(self, key: str, make: Callable[[], Plan]) -> Plan:
        return self._plans.get(key, make, lambda plan: len(plan.packed))

    def _compile(
        self, key: str, tools: Tools, constraint: Constraint | None, block: Block, budgeted: bool, continues_text: bool
    ) -> Plan:
        style, thinking, limits = self._dialect.tool_style, self._dialect.thinking_style, self._limits
        compiled = {tool: self._compile_tool(tool) for tool in tools.callable}
        relaxed = tuple(
            replace(item, pointer=f"#/tools/{tool.place}/function/parameters{item.pointer.removeprefix('#')}")
            for tool, arguments in compiled.items()
            for item in arguments.relaxed
        )
        compiled = {tool: arguments for tool, arguments in compiled.items() if arguments.node is not NO_MATCH}
        if tools.mode == "required" and not compiled:
            last, cause = tools.callable[-1], relaxed[-1]
            where = cause.pointer.replace(f"/tools/{last.place}/function/parameters", "", 1)
            raise RequestError(f"{where}: {cause.reason}", f"tools[{last.place}].function.parameters")
        answer = alone = None
        pauses, like_calls = True, False
        if constraint is not None:
            with _blaming(constraint.source):
                answer, alone = with_work(limits, constraint.compile)
                if compiled or block is not Block.NONE:
                    pauses = not any(_begins_with_letters(alone, blank) for blank in BLANKS)
                    like_calls = not pauses or any(self._begins(alone, trigger) for trigger in style.triggers)
                if thinking and block is Block.OPTIONAL and self._begins(alone, thinking.begin):
                    block = Block.NONE  # The constraint has its own say on that marker.

        forced = tools.mode == "required"
        free = constraint is None and not forced
        arguments = {tool.name: each.node for tool, each in compiled.items()}
        reply = Reply(style, thinking, block, tools.offered, arguments, tools.parallel, free, answer, pauses)
        grammar = calls_only = switchable = None
        if alone is not None and not compiled and block is Block.NONE:
            grammar = alone
        elif tools.offered or constraint or budgeted:
            with _blaming(constraint.source if constraint else "tools"):
                root = reply.root()
                grammar = Grammar(root, limits=limits, relaxed=relaxed)
                if like_calls and arguments:
                    calls_only = Grammar(replace(reply, answer=None).root(), limits=limits)
                if budgeted and block is not Block.NONE:
                    closing = Sequence([Repeat(Words([SKIP])), Words([CLOSE_NOW]), reply.closed()])
                    switchable = Grammar(Choice([Sequence([Words([THINK_ON]), root]), closing]), limits=limits)
        return Plan(
            key=key,
            grammar=grammar,
            relaxed=relaxed,
            block=block,
            pauses=pauses,
            tools={tool.name: each.readings for tool, each in compiled.items()},
            free=free,
            forced=forced,
            keeps_leading_space=continues_text and grammar is None,
            calls_only=calls_only,
            switchable=switchable,
        )

    def _compile_tool(self, tool: Tool) -> CompiledArguments:
        style, sealed = self._dialect.tool_style, self._dialect.seals_values

        def exactly(parameters: str) -> CompiledArguments:
            build = partial(compile_arguments, parameters, style, strict=tool.strict, sealed=sealed)
            return with_work(self._limits, build)

        with _blaming(f"tools[{tool.place}].function.parameters"):
            return self._arguments.get(
                (tool.parameters, tool.strict),
                lambda: exactly(tool.parameters) if tool.strict else compile_leniently(tool.parameters, exactly),
                attrgetter("weight"),
            )

    def _begins(self, grammar: Grammar, marker: str) -> bool:
        """Whether a text of the grammar can begin as the marker does."""
        matcher = Matcher(grammar, self._dialect.vocabulary)
        return all(map(matcher.accept, self._dialect.tokens(first_literal(marker))))


def _begins_with_letters(grammar: Grammar, text: str) -> bool:
    mismatch = grammar.mismatch(text)
    return mismatch is None or mismatch.position == len(text)


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    try:
        yield
    except (GrammarError, LimitError) as error:
        raise RequestError(str(error), field) from error
