"""Reads the schema files that a benchmark is given."""

import gzip
import json
import random
from pathlib import Path
from typing import Any, NamedTuple

import maskwright as mw

_BYTES = mw.Vocabulary([bytes([byte]) for byte in range(128)] + [b""], stop_ids=[128])


class Case(NamedTuple):
    schema: Any
    texts: list[tuple[str, bool]]
    """Each with whether it is valid."""


def add_arguments(parser):
    parser.add_argument("tokenizer", help="a folder with tokenizer.json and config.json")
    parser.add_argument(
        "files",
        nargs="+",
        type=Path,
        help='.json files, or .jsonl and .jsonl.gz files of many. An entry is a schema, or as in MaskBench {"schema": '
        '..., "tests": [{"data": ..., "valid": ...}]}. Replies for a bare schema are drawn at random.',
    )
    parser.add_argument("--every", type=int, default=1, help="take every Nth schema")


def load(arguments):
    entries = []
    for path in arguments.files:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            entries += [line for line in file if line.strip()] if ".jsonl" in path.suffixes else [file.read()]
    return [_case(json.loads(entry)) for entry in entries[:: arguments.every]]


def _case(entry):
    if isinstance(entry, dict) and {"schema", "tests"} <= entry.keys():
        return Case(
            entry["schema"], [(json.dumps(it["data"], ensure_ascii=False), it["valid"]) for it in entry["tests"]]
        )
    try:
        grammar = mw.json_schema(entry, whitespace="compact", close_objects=True)
        return Case(entry, [(_draw(grammar, random.Random(seed)), True) for seed in range(3)])
    except (mw.GrammarError, mw.BudgetError):
        return Case(entry, [])


def _draw(grammar, rng):
    matcher = mw.Matcher(grammar, _BYTES, max_tokens=2000)
    while not matcher.is_stopped:
        matcher.accept(rng.choice([128, ord('"'), *rng.choices(range(32, 127), k=8)]))
    return json.dumps(json.loads(_BYTES.decode(matcher.tokens)), ensure_ascii=False)
