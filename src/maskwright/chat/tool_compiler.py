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
from maskwright.chat.custom import compile_input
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
"""A tool's allowance is never less than the limit over this."""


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
    core_steps: dict[Hashable, int]
    ran_out: bool


class _Total:
    """The steps of a request's tools. Without those of the dearest, they may not pass one field of `Limits`."""

    def __init__(self, limits: Limits, field: str) -> None:
        self._field, self._most = field, getattr(limits, field)
        self._paid: set[Hashable] = set()
        self._tools = self._steps = self._dearest = 0

    def add(self, steps: dict[Hashable, int], least: int = 0) -> None:
        price = least + sum(each for name, each in steps.items() if name not in self._paid)
        self._paid.update(steps)
        self._tools += 1
        self._steps += price
        self._dearest = max(self._dearest, price)
        if self._steps - self._dearest > self._most:
            reason = f"the first {self._tools} take more than Limits.{self._field}={self._most} steps; offer fewer"
            raise RequestError(reason, "tools")


class ToolCompiler:
    def __init__(self, dialect: Dialect, limits: Limits, cache_bytes: int) -> None:
        self._dialect, self._limits = dialect, limits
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
        compiled: dict[Tool, CompiledArguments] = {}
        own, core = _Total(self._limits, "expansion_work"), _Total(self._limits, "reply_steps")
        run_outs = 0
        for tool in tools:
            share = min(4 ** max(run_outs - 1, 0), _LEAST_SHARE)
            priced = self._cached(tool, share)
            own.add(priced.steps, _STEPS_PER_TOOL)
            core.add(priced.core_steps)
            compiled[tool] = priced.arguments
            run_outs += priced.ran_out
        return compiled

    def _cached(self, tool: Tool, share: int) -> _Priced:
        key = tool.parameters, tool.strict, tool.syntax, share
        with blaming(_field(tool)):
            return self._cache.get(key, partial(self._priced, tool, share), lambda made: made.arguments.weight)

    def _priced(self, tool: Tool, share: int) -> _Priced:
        style, sealed, limits = self._dialect.tool_style, self._dialect.seals_values, self._limits
        exactly = partial(compile_arguments, style=style, strict=tool.strict, sealed=sealed)
        tries: list[Work] = []

        def build(work: Work) -> CompiledArguments:
            tries.append(work)
            work.narrow(share)
            if tool.syntax in ("regex", "lark"):
                return compile_input(tool.syntax, tool.parameters, self._dialect, work)
            compile_text = partial(exactly, work=work)
            return compile_text(tool.parameters) if tool.strict else compile_leniently(tool.parameters, compile_text)

        is_spent = False
        try:
            arguments = with_work(limits, build)
        except (GrammarError, LimitError) as error:
            if tool.strict:
                raise
            arguments = any_object(tool.parameters, error, partial(exactly, work=Work()))
            is_spent = error.limit not in (None, "nesting", "spec_size")

        # Work that ran out is bounded by the shrinking share, so the other tools are charged only a small sum for it.
        name, last = (tool.parameters, tool.strict, tool.syntax), tries[-1]
        ran_out = is_spent or tries[0].ran_out
        wasted = ran_out * 2 * limits.expansion_work // _LEAST_SHARE
        if is_spent:
            return _Priced(arguments, {name: wasted}, {}, ran_out)
        shared = last.shared_steps()
        steps = max(limits.expansion_work // share - last.left - sum(shared.values()), 0)
        return _Priced(arguments, shared | {name: steps + wasted}, {name: last.allowance.spent}, ran_out)


def _field(tool: Tool) -> str:
    return f"tools[{tool.place}].{'custom.format' if tool.syntax else 'function.parameters'}"
