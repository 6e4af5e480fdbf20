"""The child process in which a host compiles: requests come on standard input, and answers go to standard output.

A message is its size and then its fields, each a size and as many bytes. Sizes are four bytes, the low one first, and
do not count themselves. Texts are UTF-8 and numbers are decimal. The child speaks first, answers each request in turn,
and ends when its input does.

| Request | Answer |
| --- | --- |
| | `maskwright`, `PROTOCOL`, the stored format's version, the package's version |
| `compile`, kind, spec, options as a JSON object | `grammar`, its bytes |
| `tokenizer`, a tokenizer.json | `tokens`, their sizes, their bytes, the control ids, 1 if a leading space is dropped |
| either | `error`, its class, its message, reason, pointer, line, column, limit; empty where it has none |

Sizes and ids in `tokens` are four bytes each too. native/c/child.cpp is the C library's side.
"""

from __future__ import annotations

import json
import os
import signal
import struct
import sys
from collections.abc import Callable, Sequence
from typing import IO, Any

from maskwright import _core
from maskwright.errors import GrammarError, MaskwrightError, VocabularyError
from maskwright.frontends import kinds
from maskwright.grammar import Grammar
from maskwright.limits import Limits
from maskwright.vocabulary.config import Configuration
from maskwright.vocabulary.control import default_control_ids
from maskwright.vocabulary.formats.tokenizer_json import parse_tokenizer, read_description

PROTOCOL = 1

_START = "import sys; sys.path[:0] = sys.argv[1:]; from maskwright.worker import main; main()"
_SIZE = struct.Struct("<I")
_USUAL_ANSWER = 64 << 10
"""Bytes. An answer that fits the buffer takes one write, so it wakes the parent once."""


def search_path() -> list[str]:
    """Where a child finds this maskwright and what it needs, although it ignores the environment."""
    home = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    places = [place for place in sys.path[0 if sys.flags.isolated else 1 :] if os.path.isabs(place)]
    return places if home in places else [*places, home]


def command() -> list[str]:
    """The arguments that start a child."""
    return [sys.executable, "-I", "-c", _START, *search_path()]


def send(stream: IO[bytes], fields: Sequence[bytes | bytearray]) -> None:
    """A large field is not copied, which would hold the GIL."""
    stream.write(_SIZE.pack(sum(_SIZE.size + len(field) for field in fields)))
    for field in fields:
        stream.write(_SIZE.pack(len(field)))
        stream.write(field)
    stream.flush()


def receive(stream: IO[bytes]) -> list[bytes]:
    """The next message of a buffered stream. Raises `EOFError` if the other side has gone."""
    body = _read(stream, *_SIZE.unpack(_read(stream, _SIZE.size)))
    fields, end = [], 0
    while end < len(body):
        start = end + _SIZE.size
        end = start + _SIZE.unpack_from(body, end)[0]
        fields.append(body[start:end])
    return fields


def grammar_of(answer: Sequence[bytes]) -> Grammar:
    """For a parent in Python: the grammar that an answer to `compile` holds. Raises the error that it holds."""
    if answer[0] == b"grammar":
        return Grammar.from_bytes(answer[1])
    name, message, reason, pointer, line, column, limit = (field.decode() for field in answer[1:])
    if name != GrammarError.__name__:
        raise MaskwrightError(message)
    raise GrammarError(reason, pointer or None, int(line or 0) or None, int(column or 0) or None, limit or None)


def _read(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data


def _fields(*values: object) -> list[bytes]:
    return [b"" if value is None else str(value).encode(errors="backslashreplace") for value in values]


def _words(numbers: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(numbers)}I", *numbers)


def _options(text: bytes) -> dict[str, Any]:
    try:
        options: dict[str, Any] = {**json.loads(text)} if text else {}
        if "limits" in options:
            options["limits"] = Limits(**options["limits"])
    except (TypeError, ValueError, RecursionError) as error:
        raise GrammarError(f"the options must be a JSON object, with the fields of Limits in limits: {error}") from None
    if taken := options.keys() & {"kind", "spec"}:
        raise GrammarError(f"{min(taken)!r} is not an option")
    return options


def _compile(kind: bytes, spec: bytes, options: bytes) -> list[bytes]:
    try:
        text = spec.decode(errors="surrogatepass")
    except UnicodeDecodeError as error:
        raise GrammarError(f"byte {error.start + 1} of the spec is not UTF-8") from None
    return [b"grammar", kinds.compile(kind.decode(errors="replace"), text, **_options(options)).to_bytes()]


def _tokenizer(description: bytes) -> list[bytes]:
    parsed = parse_tokenizer(description, "the tokenizer")
    try:
        pieces = read_description(parsed)
        controls = default_control_ids(pieces, Configuration(), stop_ids=())
        tokens = pieces.token_bytes(controls)
    except (AttributeError, LookupError, TypeError) as error:
        raise VocabularyError(f"the tokenizer is not laid out as tokenizers writes it: {error!r}") from None
    drops = b"1" if pieces.spelling.drops_leading_space else b"0"
    return [b"tokens", _words([*map(len, tokens)]), b"".join(tokens), _words(sorted(controls)), drops]


_REQUESTS: dict[bytes, Callable[..., list[bytes]]] = {b"compile": _compile, b"tokenizer": _tokenizer}


def _answer(request: list[bytes]) -> list[bytes]:
    try:
        return _REQUESTS[request[0]](*request[1:])
    except Exception as error:  # One request must not end the child that others wait for.
        message = str(error) if isinstance(error, MaskwrightError) else f"the compiler failed: {error!r}"
        details = [getattr(error, name, None) for name in ("reason", "pointer", "line", "column", "limit")]
        blamed = next((kind for kind in (GrammarError, VocabularyError) if isinstance(error, kind)), type(error))
        return _fields("error", blamed.__name__, message, *details)


def serve(
    requests: IO[bytes],
    answers: IO[bytes],
    answer: Callable[[list[bytes]], list[bytes]],
    tidy: Callable[[], None] = lambda: None,
) -> None:
    """A child's life. `tidy` follows each answer."""
    try:
        send(answers, _fields("maskwright", PROTOCOL, _core.STORED_VERSION, _core.VERSION))
        while True:
            send(answers, answer(receive(requests)))
            tidy()
    except (EOFError, ConnectionError):
        os._exit(0)  # Nothing is left to save, and the parent may be waiting.


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C ends.
    answers = os.fdopen(os.dup(1), "wb", buffering=_USUAL_ANSWER)
    os.dup2(2, 1)  # so that a stray print is no message
    serve(sys.stdin.buffer, answers, _answer)
