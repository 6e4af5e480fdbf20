"""`generate --input`: a record for each prompt, in their order, each as soon as those before it are written."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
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
from maskwright.frontends.schema.python_types import adapter_of, is_type
from maskwright.model.model import PARALLEL, PROMPT_CACHE_BYTES
from maskwright.model.progress import progress_bar
from maskwright.model.replies import Reply, finished

Result = TypeVar("Result")


def run(writer: Writer, arguments: argparse.Namespace, spec: Spec, lines: list[Line]) -> int:
    """Returns 1 if any line has failed, now or before an interruption."""
    this_run = _run(writer, lines, spec, arguments.explain)
    with _opened(arguments.output, this_run) as (output, progress):
        return _write(writer, arguments, lines, this_run, output, progress)


def _write(
    writer: Writer, arguments: argparse.Namespace, lines: list[Line], run: Run, output: BinaryIO, progress: Progress
) -> int:
    done, failures = progress.records, progress.failures
    if not lines:
        print(f"maskwright: {arguments.input} has no prompts", file=sys.stderr)
    elif done:
        print(f"maskwright: {arguments.output} has {done} of {len(lines)} replies already", file=sys.stderr)

    replies = _replies(writer, lines[done:], arguments.parallel)
    with closing(replies), progress_bar(len(lines), done) as bar:
        for index, reply in enumerate(_in_order(replies), done):
            text, fields = _fields(writer, lines[index], reply, arguments.explain)
            with bar.external_write_mode():
                output.write(records.encode(index, text, fields, run))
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
    if is_type(spec.spec):
        content = [content, sorted(set(records.sources_in(adapter_of(spec.spec).core_schema)))]
    return Run(
        input=digest([(line.prompt, line.labels) for line in lines], sort_keys=True),
        spec=digest([spec.kind, content, spec.options]),
        model=records.digest_of_model(checkpoint.model, getattr(checkpoint.config, "_commit_hash", None)),
        options=digest([writer.options, checkpoint.precision, explains]),
    )


@contextmanager
def _opened(name: str | None, run: Run) -> Iterator[tuple[BinaryIO, Progress]]:
    """The output at the end of its whole records, and what those are."""
    if name is None or name == "-":
        yield sys.stdout.buffer, Progress()
        return
    with open(name, "ab") as file:
        progress = Progress()
        if Path(name).is_file():
            records.claim(file)
            progress = records.progress_of(Path(name), run)
            file.truncate(progress.size)
        yield file, progress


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
