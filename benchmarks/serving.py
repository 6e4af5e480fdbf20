"""Measures what a grammar costs a running server, and what lanes gain it.

    python -m benchmarks.serving [FOLDER_OR_HUB_ID] [--tokens 96] [--rounds 5] [-- OPTIONS OF maskwright serve]

Every reply has the same prompt and runs to the same token limit, and each constrained one has a schema that the server
has not seen. A rate is generated tokens over wall time as the client sees it, so it includes HTTP, the compile and the
prompt. The four cases take turns within a round, and each figure is the median of the rounds.
"""

import argparse
import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from tests.models import HUB_MODEL
from tests.server.running import as_command

LANES = 4
PROMPT = "List fifty cities, each with its country and population, and describe each at length."


def cities(serial):
    city = {
        "type": "object",
        "properties": {
            "name": {"type": "string", "maxLength": 40 + serial},
            "country": {"type": "string"},
            "population": {"type": "integer", "minimum": 0},
            "description": {"type": "string"},
        },
        "required": ["name", "country", "population", "description"],
        "additionalProperties": False,
    }
    return {"type": "array", "items": city, "minItems": 50}


def rate(client, bodies):
    start = time.perf_counter()
    with ThreadPoolExecutor(len(bodies)) as pool:
        replies = list(pool.map(client.whole, bodies))
    seconds = time.perf_counter() - start
    if any(reply["choices"][0]["finish_reason"] != "length" for reply in replies):
        raise SystemExit("a reply ended before its limit, so the cases do not compare; lower --tokens")
    return sum(reply["usage"]["completion_tokens"] for reply in replies) / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", nargs="?", default=HUB_MODEL)
    parser.add_argument("options", nargs="*")
    parser.add_argument("--tokens", type=int, default=96)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    serials = itertools.count()

    def body(constrained, tokens=arguments.tokens):
        plain = {"messages": [{"role": "user", "content": PROMPT}], "temperature": 0, "max_tokens": tokens}
        return plain | {"guided_json": cities(next(serials))} if constrained else plain

    cases = list(itertools.product((1, LANES), (False, True)))
    rates = {case: [] for case in cases}
    with as_command(arguments.model, "--parallel", LANES, *arguments.options) as client:
        rate(client, [body(lane % 2, tokens=4) for lane in range(LANES)])
        for _ in range(arguments.rounds):
            for lanes, constrained in cases:
                rates[lanes, constrained].append(rate(client, [body(constrained) for _ in range(lanes)]))
            cases.reverse()  # So that a drift in the machine's speed favours no case.

    def ratio(case, base):
        return median(ours / theirs for ours, theirs in zip(rates[case], rates[base], strict=True))

    print("| lanes in use | unconstrained tokens/s | constrained tokens/s | constrained, as a ratio |")
    print("| --- | --: | --: | --: |")
    for lanes in (1, LANES):
        free, held = (lanes, False), (lanes, True)
        print(f"| {lanes} | {median(rates[free]):.1f} | {median(rates[held]):.1f} | {ratio(held, free):.3f} |")
    gains = [ratio((LANES, constrained), (1, constrained)) for constrained in (False, True)]
    print(f"| {LANES}, as a ratio to 1 | {gains[0]:.2f} | {gains[1]:.2f} | |")


if __name__ == "__main__":
    main()
