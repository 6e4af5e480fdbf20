"""`maskwright generate`: a local model's reply to one prompt, or to each in a file.

`writer` loads the model and decodes. `batch` reads `lines` of prompts, and writes and resumes `records`.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from maskwright.cli.generate.lines import read_lines
from maskwright.cli.spec import UsageError, add_options, read_spec
from maskwright.extras import needs_extra
from maskwright.model.model import PARALLEL
from maskwright.model.options import BACKENDS, COUNT, DEFAULT_MAX_TOKENS, PRECISIONS, RULES, Rule

if TYPE_CHECKING:
    from maskwright.cli.generate.writer import Writer


def add_parser(subparsers: Any) -> None:
    summary = "have a model write replies that follow a spec"
    parser = subparsers.add_parser("generate", help=summary, description=f"{summary.capitalize()}.")
    add = parser.add_argument
    add("model", metavar="MODEL", help="a checkpoint's folder or hub id")
    # With nargs="?", argparse would find no prompt that comes after an option.
    add("prompt", metavar="[PROMPT]", help="the user's message, unless there is an --input").required = False
    form = parser.add_mutually_exclusive_group().add_argument
    form("--system", metavar="TEXT", help="a system message")
    form("--raw", action="store_true", help="continue the prompt as it is, without the chat template")
    add("--show-schema", action="store_true", help="write the --schema, with its descriptions, into the prompt")
    add("--explain", action="store_true", help="show where the mask overrode the model")
    add(
        "--max-tokens",
        type=_number(RULES["max_tokens"]),
        metavar="N",
        help=f"the reply is complete within N tokens (default: {DEFAULT_MAX_TOKENS}, or the rest of the context)",
    )
    add("--backend", choices=BACKENDS, default="auto", help="the device (default: auto)")
    add("--precision", choices=PRECISIONS, default="auto", help="default: auto, which suits the device")
    add_options(parser)

    add = parser.add_argument_group("many prompts").add_argument
    add("--input", metavar="FILE", help="a prompt on each line, as text or JSON; - is standard input")
    add("--input-format", choices=["text", "jsonl"], help="default: by the file's suffix, or else by its first line")
    add("--output", metavar="FILE", help="the JSON Lines to write, or to resume (default: standard output)")
    add("--parallel", type=_number(COUNT), metavar="N", help=f"replies in one batch (default: {PARALLEL})")

    add = parser.add_argument_group("sampling (greedy without these)").add_argument
    add(
        "--temperature",
        type=_number(RULES["temperature"]),
        metavar="T",
        help="0 is greedy (default: 1 with --top-p or --top-k)",
    )
    add("--top-p", type=_number(RULES["top_p"]), metavar="P")
    add("--top-k", type=_number(RULES["top_k"]), metavar="K")
    add("--seed", type=_number(RULES["seed"]), metavar="N")
    parser.set_defaults(run=run)


def _number(rule: Rule) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            if rule.holds(value := rule.kind(text)):
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"{text!r} is not {rule.words}")

    return parse


def run(arguments: argparse.Namespace) -> int:
    """Whatever can be refused is refused before the weights are read."""
    _check(arguments)
    spec = read_spec(arguments)
    grammar = spec.compile()
    spec.warn()
    lines = None if arguments.input is None else read_lines(arguments.input, arguments.input_format)
    with needs_extra("server"):
        import torch  # noqa: F401  (transformers would miss it only later)

        from maskwright.cli.generate import batch
        from maskwright.cli.generate.writer import Writer

    writer = Writer(arguments, spec, grammar)
    return _answer(writer, arguments) if lines is None else batch.run(writer, arguments, spec, lines)


def _check(arguments: argparse.Namespace) -> None:
    if (arguments.prompt is None) == (arguments.input is None):
        advice = "" if arguments.input is None else "; an instruction for every line goes in --system"
        raise UsageError(f"give either a PROMPT or --input FILE{advice}")
    for option in ("output", "input_format", "parallel"):
        if getattr(arguments, option) is not None and arguments.input is None:
            raise UsageError(f"--{option.replace('_', '-')} has an effect only with --input")
    if arguments.show_schema and arguments.schema is None and not arguments.json_object:
        raise UsageError("--show-schema has an effect only with --schema or --json-object")
    if arguments.input == "-" and "-" in (arguments.schema, arguments.grammar, arguments.structural_tag):
        raise UsageError("standard input can hold the prompts or the spec, but not both")


def _answer(writer: Writer, arguments: argparse.Namespace) -> int:
    """Writes the reply as UTF-8 with its own line ends, whatever the platform's are."""
    from maskwright.cli.generate.explanation import report
    from maskwright.model.replies import Reply, pieces

    sequence = writer.sequence(arguments.prompt)
    reply = Reply(sequence)
    for piece in pieces(writer.decoder(), sequence, reply):
        sys.stdout.buffer.write(piece.encode())
        sys.stdout.buffer.flush()
    if sys.stdout.isatty():
        print(flush=True)
    if len(reply.drawn) == (most := reply.job.max_tokens):
        print(f"maskwright: the reply took all {most} tokens; --max-tokens allows a longer one", file=sys.stderr)
    if arguments.explain:
        print("", report(reply, writer.grammar, writer.vocabulary), sep="\n", file=sys.stderr)
    reply.value(writer.form, writer.vocabulary)  # A type's own validators may still refuse it.
    return 0
