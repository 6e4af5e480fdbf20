"""Shows a model the schema that its answer must follow. A mask alone cannot tell it what a field means."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from maskwright.chat.messages import Message


def instruction(schema: Any, description: str = "") -> str:
    """The words that ask for an instance of a schema, which may be JSON text."""
    with suppress(ValueError, RecursionError):  # The schema's front end says what is wrong with it.
        document = json.loads(schema) if isinstance(schema, str) else schema
        schema = json.dumps(document, ensure_ascii=False, default=float)
    return "\n".join(filter(None, ["Answer with JSON that follows this JSON Schema:", schema, description]))


def with_instruction(messages: list[Message], text: str) -> list[Message]:
    """It joins the opening system messages, so that prompts with one schema share their start in a prompt cache."""
    opening = next((index for index, message in enumerate(messages) if message["role"] != "system"), len(messages))
    return [*messages[:opening], {"role": "system", "content": text}, *messages[opening:]]
