"""The JSON Lines that a batch writes, and how one goes on after an interruption.

Each record names its run by digests of all that decides the replies. So the file alone says whether it may be resumed.
"""

from __future__ import annotations

import hashlib
import inspect
import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from maskwright.cli.spec import UsageError

_MODEL_FILES = (
    "*.safetensors",
    "*.bin",
    "*.gguf",
    "*.model",
    "*.jinja",
    "*config.json",
    "chat_template.json",
    "tokenizer.json",
    "tekken*.json",
    "*.tiktoken",
    "vocab.json",
    "merges.txt",
    "added_tokens.json",
    "special_tokens_map.json",
)
_BLOCKS, _BLOCK_BYTES = 1024, 16 << 10
"""A file larger than so many blocks is known by its size and by that many, evenly spaced."""
_BLANKS_OR_STRING = re.compile(r'\s+|("[^"\\]*(?:\\.[^"\\]*)*")')
_LIKE_LINE_ENDS = re.compile("[\x85\u2028\u2029\ud800-\udfff]")
"""Some readers end a line at the first three, and the rest have no UTF-8."""
_START = b'{"index": 0,'


class Run(NamedTuple):
    input: str
    spec: str
    model: str
    options: str

    def __str__(self) -> str:
        return "-".join(self)


class Progress(NamedTuple):
    """What an output file already holds."""

    records: int = 0
    failures: int = 0
    size: int = 0
    """The bytes of its whole records."""


def digest(value: Any, *, sort_keys: bool = False) -> str:
    return hashlib.sha256(json.dumps(value, default=str, sort_keys=sort_keys).encode()).hexdigest()[:8]


def sources_in(core_schema: Any) -> Iterator[str]:
    """Of the classes and validators that a type is made of, since its JSON Schema leaves out some of their checks."""
    if isinstance(core_schema, dict | list | tuple):
        for part in core_schema.values() if isinstance(core_schema, dict) else core_schema:
            yield from sources_in(part)
    elif callable(core_schema) and not str(getattr(core_schema, "__module__", "")).startswith("pydantic"):
        with suppress(TypeError, OSError):  # It is built in, or was made by a program.
            yield inspect.getsource(core_schema)


def digest_of_model(model: str, revision: str | None) -> str:
    """A folder is known by its files, wherever it lies. A hub model is known by its `revision`."""
    if not Path(model).is_dir():
        return digest(revision or model)
    content = hashlib.sha256()
    for path in sorted({path for pattern in _MODEL_FILES for path in Path(model).glob(pattern)}):
        size = path.stat().st_size
        content.update(f"{path.name}:{size}".encode())
        with path.open("rb") as file:
            for start in range(0, size, max(size // _BLOCKS, _BLOCK_BYTES)):
                file.seek(start)
                content.update(file.read(_BLOCK_BYTES))
    return digest(content.hexdigest())


def encode(index: int, output: str | None, fields: dict[str, Any], run: Run) -> bytes:
    """One line. `output` is JSON text, which is kept as it is but for its blanks, so that no number is rounded."""
    members = [f'"index": {index}']
    if output is not None:
        members.append('"output": ' + _BLANKS_OR_STRING.sub(r"\1", output))
    members.append(json.dumps(fields | {"run": str(run)}, ensure_ascii=False)[1:-1])
    line = _LIKE_LINE_ENDS.sub(lambda found: f"\\u{ord(found[0]):04x}", ", ".join(members))
    return f"{{{line}}}\n".encode()


def claim(file: BinaryIO) -> None:
    """Two runs that add to one file would repeat and mix its records. The claim ends when the file is closed."""
    if sys.platform == "win32":
        return
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise UsageError(f"another run is writing {file.name}; wait for its end, or name another --output") from None
    except OSError:  # Some network file systems have no locks.
        pass


def progress_of(path: Path, run: Run) -> Progress:
    """Refuses a file that this run did not begin. A last line that is not whole does not count."""
    records = failures = size = torn = 0
    advice = "remove it, or name another --output"
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            content = line.removeprefix(b"\xef\xbb\xbf").strip()
            if not content:
                size += 0 if torn else len(line)
                continue
            record = _record(content)
            may_be_torn = record is None and _may_begin_record(content, is_first=records == 0)
            if torn or not (may_be_torn or (record and record["index"] == records)):
                raise UsageError(f"line {torn or number} of {path} is not a record of this run; {advice}")
            if record and (changed := _changes(record["run"], run)):
                raise UsageError(f"the {changed} changed since {path} was begun, so it cannot be resumed; {advice}")
            if record is None or not line.endswith(b"\n"):
                torn = number
            else:
                records, failures, size = records + 1, failures + ("error" in record), size + len(line)
    return Progress(records, failures, size)


def _may_begin_record(line: bytes, *, is_first: bool) -> bool:
    """A loss of power can leave zeros in place of a file's end."""
    start = _START if is_first else b"{"
    return b"\r" not in line and start.startswith(line.rstrip(b"\0")[: len(start)])


def _record(line: bytes) -> dict[str, Any] | None:
    """None if the line is not JSON, and an empty record if it is some other JSON."""
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    is_ours = isinstance(record, dict) and "index" in record and isinstance(record.get("run"), str)
    return record if is_ours and record["run"].count("-") == len(Run._fields) - 1 else {}


def _changes(recorded: str, run: Run) -> str:
    return " and the ".join(
        name for name, old, new in zip(Run._fields, recorded.split("-"), run, strict=True) if old != new
    )
