"""Shows a model the schema that its answer must follow. A mask alone cannot tell it what a field means."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from numbers import Number
from typing import Any, SupportsFloat

from maskwright.chat.messages import Message


def instruction(schema: Any, description: str = "", documents: Mapping[str, Any] | None = None) -> str:
    """The words that ask for an instance of a schema. `documents` are those that it refers to, by URI."""
    others = [f"{uri} is {_on_one_line(other)}" for uri, other in (documents or {}).items()]
    lines = ["Answer with JSON that follows this JSON Schema:", _on_one_line(schema), *others, description]
    return "\n".join(filter(None, lines))


def _on_one_line(schema: Any) -> str:
    with suppress(ValueError, TypeError, RecursionError):  # The schema's front end says what is wrong with it.
        return json.dumps(json.loads(schema) if isinstance(schema, str) else schema, ensure_ascii=False, default=_plain)
    return str(schema)


def _plain(value: object) -> float | str:
    """An annotation may hold anything, such as the date that YAML makes of a `default`."""
    return float(value) if isinstance(value, Number) and isinstance(value, SupportsFloat) else str(value)


def with_instruction(messages: list[Message], text: str) -> list[Message]:
    """It joins the opening system messages, so that prompts with one schema share their start in a prompt cache."""
    opening = len(list(takewhile(lambda message: message.get("role") in ("system", "developer"), messages)))
    return [*messages[:opening], {"role": "system", "content": text}, *messages[opening:]]
