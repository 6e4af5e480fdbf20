"""Finds a model's styles from its template. Neither its tokens nor its `model_type` settle them."""

from __future__ import annotations

import json

from maskwright.chat.calls import calls_node, compile_arguments
from maskwright.chat.messages import Message
from maskwright.chat.styles import GENERIC, THINKING_STYLES, ThinkingStyle, ToolStyle, tool_styles
from maskwright.chat.template import PROBE_NAME, PROBE_SCHEMA, PROBE_TOOLS, QUESTION, Template
from maskwright.grammar import Grammar
from maskwright.grammar.nodes import Sequence, Terminal
from maskwright.grammar.terms import ANY_TEXT
from maskwright.work import Work


def detect_tool_style(template: Template) -> ToolStyle:
    """The first style whose grammar accepts what the template writes for a known call."""
    function = {"name": PROBE_NAME, "arguments": {"word": "probe value"}}
    call = {"id": "probe0000", "type": "function", "function": function}
    messages: list[Message] = [QUESTION, {"role": "assistant", "content": "", "tool_calls": [call]}]
    written = template.probe(messages, PROBE_TOOLS, prompt=False)
    # The call names the tool last. What lies far before that is instructions, which are slow to search.
    written = written[max(0, written.rfind(PROBE_NAME) - 500) :]
    if PROBE_NAME in written:
        for style in tool_styles().values():
            arguments = compile_arguments(json.dumps(PROBE_SCHEMA), style, Work(), strict=True, sealed=False)
            calls = calls_node(style, {PROBE_NAME: arguments}, parallel=False)
            if Grammar(Sequence([Terminal(ANY_TEXT), calls, Terminal(ANY_TEXT)])).matches(written):
                return style
    return GENERIC


def detect_thinking_style(template: Template) -> ThinkingStyle | None:
    named = (style for style in THINKING_STYLES if style.begin in template.source or style.end in template.source)
    return next(named, None)
