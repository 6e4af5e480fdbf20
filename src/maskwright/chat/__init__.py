"""From an OpenAI chat request to a prompt and a grammar, and from a reply's tokens back to a message."""

from maskwright.chat.deltas import Arguments, CallStart, Content, Delta, Reasoning, assemble
from maskwright.chat.format import ChatFormat
from maskwright.chat.parser import ReplyParser
from maskwright.chat.styles import TextStyle, ThinkingStyle, ToolStyle, register_tool_style, tool_styles
from maskwright.chat.turn import Turn
from maskwright.frontends.structural_tag.keywords import LiteralStyle
from maskwright.frontends.structural_tag.nested import NestedStyle
from maskwright.frontends.structural_tag.parameters import ParameterStyle

__all__ = [
    "Arguments",
    "CallStart",
    "ChatFormat",
    "Content",
    "Delta",
    "LiteralStyle",
    "NestedStyle",
    "ParameterStyle",
    "Reasoning",
    "ReplyParser",
    "TextStyle",
    "ThinkingStyle",
    "ToolStyle",
    "Turn",
    "assemble",
    "register_tool_style",
    "tool_styles",
]
