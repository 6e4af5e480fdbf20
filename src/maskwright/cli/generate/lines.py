"""Reads a file of prompts, one a line. A bad line stays in its place, with what is wrong with it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from maskwright.cli.spec import UsageError, read_text
from maskwright.model.options import Options, Prompt

_FORMATS = {".txt": "text", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_NOT_LINES = {".csv", ".tsv", ".xlsx", ".parquet", ".gz", ".zip"}
"""As text, a table's header would be a prompt, and a cell with a line break two."""
_NOT_UTF8 = re.compile("[\0\udc80-\udcff]")
"""What is left of a byte that did not decode. UTF-16 has zeros."""
_UTF16_MARKS = "\udcff\udcfe", "\udcfe\udcff"
_FOR_ALL_LINES = {*Options.__annotations__, "schema", "response_format", "tools", "model"}
_OF_RECORDS = {"index", "output", "line", "error", "steered", "overrides", "removed", "run"}
"""A label with such a name is copied as `input_` and that name."""


class Line(NamedTuple):
    number: int
    prompt: Prompt = ""
    labels: dict[str, Any] = {}  # noqa: RUF012  (never changed)
    """An object's other fields, such as an id, which are copied to the line's record."""
    error: str = ""


def read_lines(name: str, form: str | None) -> list[Line]:
    """`form` is "text" or "jsonl". Blank lines count only in the numbers."""
    suffix = Path(name).suffix.lower()
    if form is None and suffix in _NOT_LINES:
        advice = "save it as JSON Lines, or pass --input-format text if each line is a prompt"
        raise UsageError(f"{name}: {suffix} files are not read; {advice}")
    text = read_text(name, errors="surrogateescape")
    if text.startswith(_UTF16_MARKS):
        raise UsageError(f"{name} is UTF-16; save the file as UTF-8")
    numbered = enumerate(text.replace("\n\ufeff", "\n").split("\n"), 1)  # Files that were joined keep their marks.
    filled = [(number, line) for number, line in numbered if line.strip()]
    form = form or _FORMATS.get(suffix) or ("jsonl" if filled and _is_json(filled[0][1]) else "text")
    if form == "jsonl" and len(filled) > 1 and _is_json_document(text):
        raise UsageError(f"{name} is one JSON value on several lines; write each prompt on a line of its own")
    return [_line(number, line, form) for number, line in filled]


def _is_json(line: str) -> bool:
    """Whether it was meant as JSON. Prose, too, may begin with a quote or a bracket."""
    return line.lstrip().startswith('{"') or (line.lstrip()[0] in '"[{' and _is_json_document(line))


def _is_json_document(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        json.loads(text)
        return True
    return False


def _line(number: int, text: str, form: str) -> Line:
    if _NOT_UTF8.search(text):
        return Line(number, text, error="it is not UTF-8, or holds a NUL; save the file as UTF-8")
    if form == "text":
        return Line(number, text.rstrip(" \t"))
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else "too large"
        return Line(number, text, error=f"it is not JSON: {cause}; for plain text pass --input-format text")
    if not isinstance(value, dict):
        value = {"prompt" if isinstance(value, str) else "messages": value}
    others = [key for key in value if key not in ("prompt", "messages")]
    labels = {f"input_{key}" if key in _OF_RECORDS else key: value[key] for key in others}
    # A table's empty cells are exported as null.
    given = {key: each for key, each in value.items() if each is not None}
    if fault := next(_faults(given), None):
        return Line(number, text, labels, fault)
    return Line(number, given["prompt" if "prompt" in given else "messages"], labels)


def _faults(fields: dict[str, Any]) -> Iterator[str]:
    has_prompt, has_messages = isinstance(fields.get("prompt"), str), isinstance(fields.get("messages"), list)
    if not (has_prompt or has_messages) or fields.keys() >= {"prompt", "messages"}:
        yield 'it must be a string, a list of messages, or an object with either a "prompt" or "messages"'
    if (has_prompt and not fields["prompt"].strip()) or fields.get("messages") == []:
        yield "its prompt is empty, so the model could only invent a reply"
    if has_messages and not all(isinstance(each, dict) and "role" in each for each in fields["messages"]):
        yield 'a list is one conversation, and each message needs a "role"; write each prompt on a line of its own'
    for key in fields:
        if key in _FOR_ALL_LINES:
            yield f'"{key}" cannot be set for one line; use the options of the command'
