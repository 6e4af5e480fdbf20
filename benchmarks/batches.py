"""Times each engine's batch call on rows of mixed grammars.

    python -m benchmarks.batches TOKENIZER_FOLDER FILE ... [--engines NAME ...] [--every N] [--rows 256]

Each row has its own schema and follows a valid reply; a row whose reply is over stays where it is. Only the calls that
fill the masks are timed, from empty caches, with one thread and then (with the caches warm) with one and with all.
"""

import argparse
import os
from time import perf_counter_ns

import numpy as np

import maskwright as mw
from benchmarks import corpus
from benchmarks.engines import ENGINES

STEPS = 40


def rows_for_all(engines, cases, count):
    """For each engine its grammars, and the tokens of the replies, for schemas that all of them compile."""
    grammars, replies = {name: [] for name in engines}, []
    for case in cases:
        texts = [text for text, valid in case.texts if valid]
        try:
            compiled = {name: engine.compile("json_schema", case.schema) for name, engine in engines.items() if texts}
        except (ValueError, RuntimeError):
            continue
        if compiled and compiled["maskwright"].matches(texts[0]):
            replies.append(engines["maskwright"].encode(texts[0])[:-1])
            for name, grammar in compiled.items():
                grammars[name].append(grammar)
        if len(replies) == count:
            break
    chosen = [row % len(replies) for row in range(count)]
    return {name: [own[row] for row in chosen] for name, own in grammars.items()}, [replies[row] for row in chosen]


def time_batches(engine, grammars, replies, threads):
    mask = mw.allocate_mask(len(grammars), engine.vocabulary.size)
    fill, accepts = engine.batch(grammars, mask, threads)
    times, following = [], list(range(len(replies)))
    for step in range(STEPS):
        start = perf_counter_ns()
        fill()
        times.append((perf_counter_ns() - start) / 1000)
        following = [row for row in following if step < len(replies[row]) and accepts[row](replies[row][step])]
    return np.mean(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    corpus.add_arguments(parser)
    peers = ["llguidance", "xgrammar"]
    parser.add_argument("--engines", nargs="*", default=peers, choices=peers)
    parser.add_argument("--rows", type=int, default=256)
    arguments = parser.parse_args()
    engines = {name: ENGINES[name](arguments.tokenizer) for name in ["maskwright", *arguments.engines]}
    grammars, replies = rows_for_all(engines, corpus.load(arguments), arguments.rows)
    print(f"Mean microseconds to fill {arguments.rows} rows, with maskwright's ratio to each")
    for caches, threads in (("cold", 1), ("warm", 1), ("warm", os.cpu_count())):
        means = {name: time_batches(engine, grammars[name], replies, threads) for name, engine in engines.items()}
        cells = [f"{name} {mean:,.0f} ({means['maskwright'] / mean:.3f})" for name, mean in means.items()]
        print(f"{caches}, threads={threads}:", *cells, sep="  ")


if __name__ == "__main__":
    main()
