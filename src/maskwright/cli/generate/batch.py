"""`generate --input`: a record for each prompt, in their order, each as soon as those before it are written."""

from __future__ import annotations

import argparse
import inspect
import json
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from maskwright.cli.generate import explanation, records
from maskwright.cli.generate.lines import Line
from maskwright.cli.generate.records import Progress, Run, digest
from maskwright.cli.generate.writer import Writer
from maskwright.cli.spec import Spec, UsageError
from maskwright.decoding.errors import HaltedError
from maskwright.decoding.sequence import Sequence
from maskwright.errors import MaskwrightError
from maskwright.frontends.schema.kept import KeptSchema
from maskwright.model.model import PARALLEL, PROMPT_CACHE_BYTES
from maskwright.model.progress import progress_bar
from maskwright.model.replies import Reply, finished

Result = TypeVar("Result")


def run(writer: Writer, arguments: argparse.Namespace, spec: Spec, lines: list[Line]) -> int:
    """Returns 1 if any line has failed, now or before an interruption."""
    this_run = _run(writer, lines, spec, arguments.explain)
    path = None if arguments.output in (None, "-") else Path(arguments.output)
    done, failures, size = records.progress_of(path, this_run) if path and path.is_file() else Progress()
    if not lines:
        print(f"maskwright: {arguments.input} has no prompts", file=sys.stderr)
    elif done:
        print(f"maskwright: {path} has {done} of {len(lines)} replies already", file=sys.stderr)

    replies = _replies(writer, lines[done:], arguments.parallel)
    with _opened(path, size) as output, closing(replies), progress_bar(len(lines), done) as bar:
        for index, reply in enumerate(_in_order(replies), done):
            text, fields = _fields(writer, lines[index], reply, arguments.explain)
            with bar.external_write_mode():
                output.write(records.encode(index, text, fields, this_run))
                output.flush()
                if "error" in fields:
                    failures += 1
                    print(f"maskwright: {arguments.input}: line {fields['line']}: {fields['error']}", file=sys.stderr)
            bar.update()
    if failures:
        print(f"maskwright: {failures} of {len(lines)} lines failed", file=sys.stderr)
    return 1 if failures else 0


def _run(writer: Writer, lines: list[Line], spec: Spec, explains: bool) -> Run:
    """By content, so that nothing changes if a file is moved, or saved with other line ends."""
    kept, checkpoint = writer.grammar.source, writer.checkpoint
    content = kept.document() if isinstance(kept, KeptSchema) else spec.spec
    with suppress(TypeError, OSError):  # A class's validators are not in its schema.
        content = [content, inspect.getsource(spec.spec)]
    return Run(
        input=digest([(line.prompt, line.labels) for line in lines], sort_keys=True),
        spec=digest([spec.kind, content, spec.options]),
        model=records.digest_of_model(checkpoint.model, getattr(checkpoint.config, "_commit_hash", None)),
        options=digest([writer.options, explains]),
    )


def _opened(path: Path | None, size: int) -> AbstractContextManager[BinaryIO]:
    """At the end of its whole records."""
    if path is None:
        return nullcontext(sys.stdout.buffer)
    file = path.open("ab")
    if path.is_file():
        file.truncate(size)
    return file


def _replies(writer: Writer, lines: list[Line], parallel: int | None) -> Generator[tuple[int, Reply | MaskwrightError]]:
    def prepare(line: Line) -> Sequence:
        if line.error:
            raise UsageError(line.error)
        return writer.sequence(line.prompt)

    if lines:
        yield from finished(writer.decoder(parallel or PARALLEL, PROMPT_CACHE_BYTES), lines, prepare)


def _in_order(results: Iterable[tuple[int, Result]]) -> Iterator[Result]:
    early: dict[int, Result] = {}
    due = 0
    for index, result in results:
        early[index] = result
        while due in early:
            yield early.pop(due)
            due += 1


def _fields(
    writer: Writer, line: Line, reply: Reply | MaskwrightError, explains: bool
) -> tuple[str | None, dict[str, Any]]:
    """A record's output as JSON text, and its other fields."""
    try:
        if isinstance(reply, MaskwrightError):
            raise reply
        reply.value(writer.form, writer.vocabulary)
    except HaltedError:
        raise
    except MaskwrightError as error:
        return None, line.labels | {"line": line.number, "error": " ".join(str(error).split())}
    is_json = isinstance(writer.grammar.source, KeptSchema)
    fields = line.labels | ({"steered": True} if reply.was_steered else {})
    if explains:
        fields |= explanation.fields(reply, writer.grammar, writer.vocabulary)
    return reply.text if is_json else json.dumps(reply.text, ensure_ascii=False), fields
