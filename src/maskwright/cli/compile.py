"""`maskwright compile`: stores a spec's grammar, for `Grammar.from_bytes` or the C library."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

from maskwright.cli.spec import UsageError, add_options, read_spec


def add_parser(subparsers: Any) -> None:
    summary = "write a spec's grammar to a file, which loads without a compiler"
    parser = subparsers.add_parser("compile", help=summary, description=f"{summary.capitalize()}.")
    parser.add_argument("-o", "--output", metavar="FILE", required=True, help="the file, or - for standard output")
    add_options(parser, positional=True)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    if arguments.output == "-" and sys.stdout.isatty():
        raise UsageError("a stored grammar is not text; name a file, or redirect the output")
    data = read_spec(arguments).compile().to_bytes()
    if arguments.output == "-":
        sys.stdout.buffer.write(data)
    else:
        Path(arguments.output).write_bytes(data)
    return 0
