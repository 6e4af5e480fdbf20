"""The table of fields agrees with the manual, with the protocols' bodies, and with what the real clients can send."""

import importlib
import json
import re
from pathlib import Path

import pytest

from maskwright.chat.table import EVERY_ROUTE, TABLE
from maskwright.server.protocols.chat import ChatBody
from maskwright.server.protocols.completions import CompletionsBody
from maskwright.server.protocols.messages_request import MessagesBody
from maskwright.server.protocols.responses_request import ResponsesBody

PAGE = (Path(__file__).parents[3] / "docs" / "fields.md").read_text(encoding="utf-8")


def documented(section):
    """Each field under a heading, with the second cell of its row. `.part` belongs to the last whole name."""
    rows = re.findall(r"^\| (`.*?) \|(.*?)\|", PAGE.split(f"\n## {section}\n")[1].split("\n## ")[0], re.MULTILINE)
    for names, cell in rows:
        whole = ""
        for name in re.findall(r"`(.*?)`", names):
            whole = whole if name.startswith(".") else name
            yield whole + name if name.startswith(".") else name, cell.strip()


def test_the_manual_follows_the_table():
    honoured, hints, refused = [], [], []
    for name, row in TABLE.items():
        if row.routes:
            routes = "all" if row.routes == EVERY_ROUTE else ", ".join(row.routes)
            honoured.append((name, routes + "; else a hint" * row.is_hint))
        elif row.is_hint:
            hints.append(name)
        else:
            refused.append((name, ", ".join(f"`{json.dumps(value)}`" for value in row.idle)))
    assert sorted(documented("Honoured")) == sorted(honoured)
    assert sorted(name for name, _ in documented("Hints")) == sorted(hints)
    assert sorted(documented("Refused")) == sorted(refused)


@pytest.mark.parametrize(
    ("route", "body"),
    [("chat", ChatBody), ("completions", CompletionsBody), ("responses", ResponsesBody), ("messages", MessagesBody)],
)
def test_whatever_is_honoured_has_a_reader(route, body):
    own = {
        name for name, row in TABLE.items() if route in row.routes and not (row.by_chat or row.same_as or "." in name)
    }
    assert own <= body.model_fields.keys()


@pytest.mark.parametrize(
    ("path", "within"),
    [
        ("openai.types.chat.completion_create_params.CompletionCreateParamsStreaming", ""),
        ("openai.types.chat.ChatCompletionStreamOptionsParam", "stream_options."),
        ("openai.types.completion_create_params.CompletionCreateParamsStreaming", ""),
        ("openai.types.responses.response_create_params.ResponseCreateParamsStreaming", ""),
        ("openai.types.responses.InputTokenCountParams", ""),
        ("openai.types.responses.ResponseTextConfigParam", "text."),
        ("openai.types.shared_params.Reasoning", "reasoning."),
        ("anthropic.types.message_create_params.MessageCreateParamsStreaming", ""),
        ("anthropic.types.beta.message_create_params.MessageCreateParamsStreaming", ""),
        ("anthropic.types.beta.MessageCountTokensParams", ""),
        ("anthropic.types.beta.BetaOutputConfigParam", "output_config."),
        ("anthropic.types.beta.BetaThinkingConfigEnabledParam", "thinking."),
    ],
)
def test_every_field_of_the_real_clients_is_decided(path, within):
    module, _, name = path.rpartition(".")
    fields = getattr(importlib.import_module(module), name).__annotations__
    assert fields and {within + field for field in fields} <= TABLE.keys()
