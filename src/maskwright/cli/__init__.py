"""The `maskwright` command. Each subcommand's module has an `add_parser` that sets `run` as a default."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from maskwright.cli import check, compile, generate, inspect, library, serve
from maskwright.errors import MaskwrightError

FAILED = 2
"""The exit status of every error. 1 is `check`'s answer that a text does not match."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(FAILED, f"{self.prog}: error: {message}; see {self.prog} --help\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="maskwright", description="Make a language model's replies follow a schema or a grammar.")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (generate, check, inspect, compile, library, serve):
        command.add_parser(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has left, as `head` does. Python flushes once more as it exits, and that must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (MaskwrightError, OSError) as error:
        print("maskwright: error:", *str(error).splitlines(), file=sys.stderr)
        return FAILED
    return status
