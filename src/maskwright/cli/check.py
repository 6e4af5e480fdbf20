"""`maskwright check`: does a spec compile, and where does a text leave it?"""

from __future__ import annotations

import argparse
import io
import sys
import unicodedata
from typing import Any

from maskwright.cli.spec import UsageError, add_options, read_spec, read_text
from maskwright.errors import GrammarError, VocabularyError
from maskwright.grammar import Grammar, Matcher, Mismatch
from maskwright.grammar.mismatch import visible
from maskwright.vocabulary import Vocabulary

_EXCERPT = 60
"""Characters shown on each side of the one that fails."""


def add_parser(subparsers: Any) -> None:
    summary = "say whether a spec compiles, and whether a text matches it"
    parser = subparsers.add_parser("check", help=summary, description=f"{summary.capitalize()}.")
    text = parser.add_mutually_exclusive_group()
    text.add_argument("--text", help="a reply to check")
    text.add_argument("--text-file", metavar="FILE", help="a file that holds one, or - for standard input")
    parser.add_argument("--model", help="a folder, hub id or tokenizer file, whose tokens the spec may name or count")
    add_options(parser, positional=True)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    spec = read_spec(arguments)
    spec.warn()  # That may explain a refusal too.
    grammar = spec.compile()
    vocabulary = None if arguments.model is None else _vocabulary(arguments.model, grammar)
    from_file = arguments.text_file is not None
    text = read_text(arguments.text_file, newline="") if from_file else arguments.text
    if text is None:
        print("The spec compiles.")
        return 0
    mismatch = _mismatch(grammar, text, vocabulary)
    if mismatch and from_file and text.endswith(("\n", "\r")):  # Editors and `echo` add line ends.
        text = text.rstrip("\r\n")
        mismatch = _mismatch(grammar, text, vocabulary)
    report = "The text matches." if mismatch is None else describe(text, mismatch)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack some of the text's characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    print(report)
    return 0 if mismatch is None else 1


def _vocabulary(model: str, grammar: Grammar) -> Vocabulary:
    """The model's vocabulary, which must have every token that the grammar names."""
    vocabulary = Vocabulary.from_pretrained(model)
    try:
        Matcher(grammar, vocabulary)
    except GrammarError as error:
        raise UsageError(f"{model}: {error}") from error
    return vocabulary


def _mismatch(grammar: Grammar, text: str, vocabulary: Vocabulary | None) -> Mismatch | None:
    try:
        return grammar.mismatch(text, vocabulary)
    except VocabularyError as error:
        raise UsageError(
            "the spec has token ids or counts, so checking a text needs a vocabulary; pass --model"
        ) from error


def describe(text: str, mismatch: Mismatch) -> str:
    """Where the text fails and what could have come there, then its line with a caret under the place."""
    position = mismatch.position
    before, after = text[:position].rpartition("\n")[2], text[position:].partition("\n")[0]
    line, column = text.count("\n", 0, position) + 1, len(before) + 1
    left = visible(("..." if len(before) > _EXCERPT else "") + before[-_EXCERPT:])
    right = visible(after[:_EXCERPT] + ("..." if len(after) > _EXCERPT else ""))
    indent = sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in left)
    return f"line {line}, column {column}: {mismatch}\n  {left}{right}\n  {' ' * indent}^"
