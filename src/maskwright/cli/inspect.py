"""`maskwright inspect`: what is found in a model's tokenizer and template."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterable
from typing import Any

from maskwright.chat import ChatFormat
from maskwright.chat.inline_tools import write_calls
from maskwright.frontends.structural_tag.markers import spell
from maskwright.vocabulary import Vocabulary

_MOST_LISTED = 40
_SAMPLE = {"name": "get_weather", "arguments": {"city": "Oslo", "days": 2}}


def add_parser(subparsers: Any) -> None:
    summary = "show a model's stop and control tokens, and how it writes calls and reasoning"
    parser = subparsers.add_parser("inspect", help=summary, description=f"{summary.capitalize()}.")
    parser.add_argument("model", metavar="MODEL", help="a checkpoint's folder or hub id")
    parser.add_argument("--chat-template", metavar="FILE", help="a Jinja template in place of the checkpoint's")
    parser.add_argument("--tool-style", metavar="NAME", help="the tool-call format (default: found from the template)")
    parser.add_argument("--all", action="store_true", help=f"list every control token, not the first {_MOST_LISTED}")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    chat = ChatFormat.from_pretrained(
        arguments.model, chat_template=arguments.chat_template, tool_style=arguments.tool_style
    )
    vocabulary, style, thinking = chat.vocabulary, chat.tool_style, chat.thinking_style
    controls = sorted(vocabulary.control_ids)
    listed = controls if arguments.all else controls[:_MOST_LISTED]
    more = f", and {len(controls) - len(listed)} more" if listed != controls else ""
    print(f"Vocabulary size: {vocabulary.size}")
    print(f"Stop tokens: {_tokens(vocabulary, vocabulary.stop_ids)}")
    print(f"Control tokens: {_tokens(vocabulary, listed)}{more}")
    print(f"Tool style: {style.name} ({chat.tool_style_origin})")
    print(f"Thinking markers: {_pair(thinking.begin, thinking.end) if thinking else 'none'}")
    if style.answer.begin or style.answer.end:
        print(f"Answer markers: {_pair(spell(style.answer.begin), spell(style.answer.end))}")
    print("Sample call:", write_calls(style, [_SAMPLE]), sep="\n")
    return 0


def _tokens(vocabulary: Vocabulary, ids: Iterable[int]) -> str:
    texts = {token: vocabulary.token_bytes(token).decode(errors="replace") for token in ids}
    return ", ".join(f"{token} {_quoted(text)}" for token, text in texts.items()) or "none"


def _pair(begin: str, end: str) -> str:
    return f"{_quoted(begin)} ... {_quoted(end)}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
