"""Shows how time and memory grow with a schema's size, a reply's length, the number of schemas and the vocabulary.

    python -m benchmarks.growth TOKENIZER_FOLDER [--cache-megabytes 64]

Each line runs in a new process on made-up records. The larger vocabulary is the given one, plus as many tokens again
that each join two of its words. The program is the C of benchmarks/languages, whose text is repeated to make it longer.
Memory is the peak that the work adds to the process, which only Linux can tell.
"""

import argparse
import ctypes
import json
import multiprocessing
import random
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import maskwright as mw
from benchmarks.corpus import Case
from benchmarks.engines import Maskwright
from benchmarks.grammars import WORKLOADS
from benchmarks.schemas import Run, time_case, time_reply

USUAL = {"keys": 20, "records": 10, "schemas": 200, "vocabulary": 1, "programs": 0}
WORDS = "amber birch cedar delta ember fjord grove heron inlet juniper kestrel larch meadow north".split()  # noqa: SIM905


def made_up_case(rng, keys, records):
    """Bounds and patterns differ from schema to schema, so that each needs states and token sets of its own."""
    fields, record = {}, {}
    for number in range(keys):
        word, bound = rng.choice(WORDS), rng.randrange(20, 100_000)
        key = f"{word}_{number}"
        fields[key], record[key] = rng.choice(
            [
                ({"type": "string"}, " ".join(rng.sample(WORDS, 4))),
                ({"type": "string", "maxLength": bound}, word),
                ({"type": "string", "pattern": f"^{word}{bound}-[a-z]+$"}, f"{word}{bound}-{word}"),
                ({"type": "integer", "minimum": 0, "maximum": bound}, bound // 3),
                ({"enum": WORDS}, word),
                ({"type": "boolean"}, True),
            ]
        )
    schema = {"type": "array", "items": {"type": "object", "properties": fields, "required": list(fields)}}
    return Case(schema, [(json.dumps([record] * records), True)])


def time_program(engine, copies):
    kind, spec, texts = WORKLOADS["c"]
    began = time.perf_counter()
    grammar = engine.compile(kind, spec)
    engine.start(grammar)[0]()
    first_mask = (time.perf_counter() - began) * 1e6
    passes, steps = time_reply(engine, grammar, engine.encode("\n".join(texts * copies)))
    return Run("right" if passes else "rejects valid", first_mask, (steps,))


def doubled(vocabulary, limits):
    tokens = [vocabulary.token_bytes(token) for token in range(vocabulary.size)]
    words, rng = [token for token in tokens if token.strip().isalpha()], random.Random(0)
    tokens += [rng.choice(words) + rng.choice(words).strip() for _ in range(len(tokens))]
    return mw.Vocabulary(tokens, stop_ids=vocabulary.stop_ids, control_ids=vocabulary.control_ids, limits=limits)


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(arguments, keys, records, schemas, vocabulary, programs):
    engine, limits = Maskwright(arguments.tokenizer), mw.Limits(cache_bytes=arguments.cache_megabytes << 20)
    own = mw.Vocabulary.from_pretrained(arguments.tokenizer, limits=limits)
    engine.vocabulary = own if vocabulary == 1 else doubled(own, limits)
    engine.mask = mw.allocate_mask(1, engine.vocabulary.size)
    ctypes.CDLL(None).malloc_trim(0)  # or the work would reuse what loading the tokenizer freed, unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, rng, cached, rows = megabytes("VmRSS"), random.Random(0), 0, []
    for _ in range(1 if programs else schemas):
        run = time_program(engine, programs) if programs else time_case(engine, made_up_case(rng, keys, records))
        if run.verdict != "right":
            raise AssertionError(f"the verdict on a made-up case was: {run.verdict}")
        (steps,) = run.replies
        tenth = len(steps) // 10
        rows.append((run.first_mask, steps.mean(), steps[tenth : 2 * tenth].mean(), steps[-tenth:].mean(), len(steps)))
        cached = max(cached, engine.vocabulary.native.cached_bytes / 2**20)
    return *np.mean(rows, axis=0), cached, megabytes("VmHWM") - before


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tokenizer", help="a folder with tokenizer.json and config.json")
    parser.add_argument("--cache-megabytes", type=int, default=64)
    arguments = parser.parse_args()
    columns = ["first mask µs", "step µs", "2nd tenth µs", "last tenth µs", "reply tokens", "cache MB", "added MB"]
    print(" " * 16, *(f"{column:>14}" for column in columns))
    lines = {"usual": {}} | {f"{name} x10": {name: 10 * USUAL[name]} for name in ("keys", "records", "schemas")}
    lines |= {"vocabulary x2": {"vocabulary": 2}, "program": {"programs": 1}, "program x10": {"programs": 10}}
    for label, change in lines.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            row = pool.submit(measure, arguments, **(USUAL | change)).result()
        print(f"{label:16}", *(f"{value:>14,.1f}" for value in row), flush=True)


if __name__ == "__main__":
    main()
