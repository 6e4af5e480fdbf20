"""Compiles the arguments of a request's tools: each once, each apart from the others, and all within bounds.

A tool has an allowance of work to itself, so that its grammar can be cached and an odd tool fails no other. Two rules
bound a whole request. Apart from the dearest, its tools must fit in one allowance together. And from the second tool
that runs out of work on, each such tool quarters the allowance of those after it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from maskwright.chat.cache import WeighedCache
from maskwright.chat.calls import CompiledArguments, compile_arguments
from maskwright.chat.dialect import Dialect
from maskwright.chat.fields import blaming
from maskwright.chat.leniency import any_object, compile_leniently
from maskwright.chat.tools import Tool, Tools
from maskwright.errors import GrammarError, LimitError, RequestError
from maskwright.grammar import Relaxed
from maskwright.grammar.nodes import NO_MATCH
from maskwright.limits import Limits
from maskwright.work import Work, with_work

_STEPS_PER_TOOL = 32
"""What a tool costs however simple it is."""

_LEAST_SHARE = 100
"""A tool's allowance is never less than `Limits.expansion_work` over this."""


class CompiledTools(NamedTuple):
    arguments: dict[str, CompiledArguments]
    """By name, for each tool that can be called."""
    relaxed: tuple[Relaxed, ...]
    """Their pointers start at the request."""


class _Priced(NamedTuple):
    """A tool's arguments and their cost, which a request is charged whether or not they were cached."""

    arguments: CompiledArguments
    steps: dict[Hashable, int]
    """By what they paid for, since tools may share patterns and whole schemas."""
    ran_out: bool


class ToolCompiler:
    def __init__(self, dialect: Dialect, limits: Limits, cache_bytes: int) -> None:
        self._dialect, self._limits = dialect, limits
        self._least = max(limits.expansion_work // _LEAST_SHARE, 1)
        self._cache: WeighedCache[_Priced] = WeighedCache(cache_bytes)

    def compile(self, tools: Tools) -> CompiledTools:
        compiled = self._within_bounds(tools.callable)
        arguments = {tool.name: each for tool, each in compiled.items() if each.node is not NO_MATCH}
        if tools.mode == "required" and not arguments:
            last = tools.callable[-1]
            cause = compiled[last].relaxed[-1]
            raise RequestError(f"{cause.pointer}: {cause.reason}", _field(last))
        relaxed = tuple(
            replace(item, pointer=f"#/tools/{tool.place}/function/parameters{item.pointer.removeprefix('#')}")
            for tool, each in compiled.items()
            for item in each.relaxed
        )
        return CompiledTools(arguments, relaxed)

    def _within_bounds(self, tools: Iterable[Tool]) -> dict[Tool, CompiledArguments]:
        most = allowance = self._limits.expansion_work
        compiled: dict[Tool, CompiledArguments] = {}
        paid: set[Hashable] = set()
        total = dearest = run_outs = 0
        for tool in tools:
            priced = self._cached(tool, allowance)
            compiled[tool] = priced.arguments
            price = _STEPS_PER_TOOL + sum(steps for name, steps in priced.steps.items() if name not in paid)
            paid.update(priced.steps)
            total, dearest = total + price, max(dearest, price)
            if total - dearest > most:
                reason = f"the first {len(compiled)} take more than Limits.expansion_work={most} steps; offer fewer"
                raise RequestError(reason, "tools")
            run_outs += priced.ran_out
            if priced.ran_out and run_outs > 1:
                allowance = max(allowance // 4, self._least)
        return compiled

    def _cached(self, tool: Tool, allowance: int) -> _Priced:
        key = tool.parameters, tool.strict, allowance
        with blaming(_field(tool)):
            return self._cache.get(key, partial(self._priced, tool, allowance), lambda made: made.arguments.weight)

    def _priced(self, tool: Tool, allowance: int) -> _Priced:
        style, sealed = self._dialect.tool_style, self._dialect.seals_values
        exactly = partial(compile_arguments, style=style, strict=tool.strict, sealed=sealed)
        tries: list[Work] = []

        def build(work: Work) -> CompiledArguments:
            tries.append(work)
            work.left = allowance
            compile_text = partial(exactly, work=work)
            return compile_text(tool.parameters) if tool.strict else compile_leniently(tool.parameters, compile_text)

        try:
            arguments = with_work(self._limits, build)
        except (GrammarError, LimitError) as error:
            if tool.strict:
                raise
            arguments = any_object(tool.parameters, error, partial(exactly, work=Work()))
        # Work that ran out is bounded by the shrinking allowance, and is not held against the other tools.
        last = tries[-1]
        shared = last.shared_steps() if last.left >= 0 else {}
        own = allowance - last.left - sum(shared.values()) if last.left >= 0 else 0
        ran_out = tries[0].ran_out
        steps = max(own, 0) + ran_out * 2 * self._least
        return _Priced(arguments, shared | {(tool.parameters, tool.strict): steps}, ran_out)


def _field(tool: Tool) -> str:
    return f"tools[{tool.place}].function.parameters"
