"""Times our back end inside vLLM or SGLang beside the host's own, without a model. Run it with the host's Python:

    build/hosts/vllm/bin/python -m benchmarks.hosts TOKENIZER_FOLDER FILE ... [--backends NAME ...] [--every N]

The first mask is a request's compile and one row, with each schema seen once. A step is the host's call that fills 256
rows, and its call that accepts a token for each; the rows replay valid instances, and a finished row takes the next.
Both cover the schemas that every back end compiles. Steps use the cores that the host would use.

With --stalls, 256 rows are filled over and over while another thread compiles a schema of 100 to 150 KB.
"""

import argparse
import gc
import itertools
import json
import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from time import perf_counter, sleep

import numpy as np

import maskwright as mw
from benchmarks import corpus

ROWS = 256
LARGE = range(100_000, 150_000)


def first_mask(driver, schema):
    """In milliseconds, or None for a schema that is refused."""
    request = driver.request("json", schema)
    start = perf_counter()
    try:
        driver.fill([driver.compile_here(request)])
    except Exception:
        return None
    return (perf_counter() - start) * 1000


def steps(driver, replies):
    """Yields the milliseconds of each step. `replies` are pairs of a schema and a text."""
    waiting = itertools.cycle(replies)

    def next_row():
        schema, text = next(waiting)
        tokens = driver.tokenizer.encode(text, add_special_tokens=False)
        return driver.admit(driver.request("json", schema)), tokens[::-1]

    rows = [next_row() for _ in range(ROWS)]
    while True:
        requests = [request for request, _ in rows]
        drawn = [[tokens.pop()] for _, tokens in rows]
        for request, tokens in zip(requests, drawn, strict=True):
            driver.record(request, tokens)
        start = perf_counter()
        driver.fill(requests)
        accepted = list(map(driver.advance, requests, drawn))
        yield (perf_counter() - start) * 1000
        rows = [row if row[1] and goes_on else next_row() for row, goes_on in zip(rows, accepted, strict=True)]


def longest_fill(driver, requests, compile):
    """In milliseconds, while `compile` runs. If that gives a request, the fill that it then joins counts too."""
    with ThreadPoolExecutor(1) as thread:
        ends, compiling = [perf_counter()], thread.submit(compile)
        while not compiling.done():
            driver.fill(requests)
            ends.append(perf_counter())
        driver.fill([*requests[1:], compiling.result() or requests[0]])
    return np.diff([*ends, perf_counter()]).max() * 1000


def report_stalls(driver, small, large):
    requests = [
        driver.admit(driver.request("json", schema)) for schema in itertools.islice(itertools.cycle(small), ROWS)
    ]
    driver.fill(requests)

    def compile_in_place(schema):
        mw.json_schema(schema, close_objects="strict")

    ways = {
        "nothing": lambda schema: sleep(0.05),
        "maskwright.compile": compile_in_place,
        "our back end": lambda schema: driver.admit(driver.request("json", schema)),
    }
    for name, compile in ways.items():
        times = [longest_fill(driver, requests, partial(compile, schema)) for schema in large]
        print(
            f"longest fill beside {name}, for {len(times)} schemas: p50 {np.median(times):.1f}, worst {max(times):.1f}"
        )


def valid_replies(schemas, cases):
    """Those that hold with closed objects and keys in order, as xgrammar has them."""
    for schema, case in zip(schemas, cases, strict=True):
        grammar = mw.json_schema(schema, close_objects="strict")
        yield from [(schema, text) for text, valid in case.texts if valid and grammar.matches(text)][:1]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    corpus.add_arguments(parser)
    parser.add_argument("--backends", nargs="*", default=["llguidance", "xgrammar"], choices=["llguidance", "xgrammar"])
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--stalls", action="store_true", help="also time fills beside large compiles")
    arguments = parser.parse_args()
    host = next(filter(find_spec, ["vllm", "sglang"]), None) or parser.error("this Python has neither host")
    make_driver = import_module(f"tests.hosts.{host}_driver").Driver
    drivers = {name: make_driver(arguments.tokenizer, name) for name in ["maskwright", *arguments.backends]}
    logging.disable(logging.ERROR)  # The hosts log each schema that they refuse.

    cases = corpus.load(arguments)
    schemas = [json.dumps(case.schema) for case in cases]
    gc.freeze()  # As vLLM does, or a collection of all that the host has imported would fall on some back end.
    firsts = {name: [first_mask(driver, schema) for schema in schemas] for name, driver in drivers.items()}
    shared = [None not in times for times in zip(*firsts.values(), strict=True)]
    replies = list(valid_replies(itertools.compress(schemas, shared), itertools.compress(cases, shared)))
    table = {}
    for name, driver in drivers.items():
        first = list(itertools.compress(firsts[name], shared))
        step = list(itertools.islice(steps(driver, replies), arguments.steps))
        table[name] = {"first mask p50": np.median(first), "first mask mean": np.mean(first)}
        table[name] |= {"step p50": np.median(step), "step mean": np.mean(step)}

    print(f"Milliseconds in {host} on {sum(shared)} of {len(cases)} schemas, with maskwright's ratio to each")
    print(" " * 15, *(f"{name:>20}" for name in table))
    for figure, ours in table["maskwright"].items():
        print(f"{figure:15}", *(f"{row[figure]:>11,.2f} ({ours / row[figure]:6.3f})" for row in table.values()))
    if arguments.stalls:
        arguments.every = 1
        # The blank keeps them out of the caches.
        large = [text for case in corpus.load(arguments) if len(text := json.dumps(case.schema) + " ") in LARGE]
        gc.collect()
        report_stalls(drivers["maskwright"], [schema for schema, _ in replies], large)


if __name__ == "__main__":
    main()
