"""Finds a model's styles from its template. Neither its tokens nor its `model_type` settle them."""

from __future__ import annotations

import json
import warnings
from typing import NamedTuple

from maskwright.chat.calls import calls_node, compile_arguments
from maskwright.chat.inference.layout import propose_styles
from maskwright.chat.inference.probes import KEY, NAME, ONE_CALL, Probes, Unreadable
from maskwright.chat.inference.reasoning import infer_thinking
from maskwright.chat.inference.trial import fault
from maskwright.chat.styles import BUILT_IN, GENERIC, ThinkingStyle, ToolStyle, tool_styles
from maskwright.chat.template import Template
from maskwright.grammar import Grammar
from maskwright.grammar.nodes import Sequence, Terminal
from maskwright.grammar.terms import ANY_TEXT
from maskwright.vocabulary import Vocabulary
from maskwright.work import Work

_SCHEMA = json.dumps({"properties": {KEY: {"const": ONE_CALL[0][1][KEY]}}, "additionalProperties": False})


class Found(NamedTuple):
    tool_style: ToolStyle
    thinking_style: ThinkingStyle | None
    origin: str
    """How the tool style was found, in words."""


def find_styles(
    template: Template, vocabulary: Vocabulary, tool_style: ToolStyle | None, thinking_style: ThinkingStyle | None
) -> Found:
    """Fills in the styles that are not given."""
    probes = Probes(template, vocabulary)
    probes.thinking = thinking_style or infer_thinking(probes)
    style, origin = (tool_style, "given") if tool_style else _find_tool_style(probes)
    return Found(style, thinking_style or style.thinking or probes.thinking, origin)


def _find_tool_style(probes: Probes) -> tuple[ToolStyle, str]:
    """A known style that describes all the probes, or an inferred one, or else a known one that fits a plain call."""
    known = [style for style in tool_styles().values() if style != GENERIC and _fits_a_call(probes, style)]
    for style in known:
        if style.name not in BUILT_IN or fault(probes, style) is None:
            return style, "detected from the template"
    faults = []
    try:
        for style in propose_styles(probes):
            if (found := fault(probes, style)) is None:
                return style, "inferred from the template"
            faults.append(found)
    except Unreadable as error:
        faults.append(str(error))
    if known:
        return known[0], "detected from the template"
    if not (probes.template.shows_tools or "tool_calls" in probes.template.source):
        return GENERIC, "the default, as the template has no tools"
    reason = f"the chat template's tool calls could not be inferred: {faults[0]}"
    warnings.warn(f"{reason}; using the generic style, unless you pass tool_style", stacklevel=4)
    return GENERIC, f"the default, as {reason}"


def _fits_a_call(probes: Probes, style: ToolStyle) -> bool:
    written = probes.whole(calls=ONE_CALL, ids=style.history_id)
    if NAME not in written or not (style.whole_reply or any(trigger in written for trigger in style.triggers or [""])):
        return False
    arguments = compile_arguments(_SCHEMA, style, Work(), strict=True, sealed=False)
    calls = Grammar(Sequence([Terminal(ANY_TEXT), calls_node(style, {NAME: arguments}, most=1), Terminal(ANY_TEXT)]))
    return any(calls.matches(written + stop) for stop in ("", *probes.stops))
