"""Keeps a server with a tiny random model busy with mixed requests, and checks that it stays well.

    python -m benchmarks.soak [--model llava|omni] [--requests 2000] [--clients 8] [--seed 0]

traffic.py has the kinds of request. Most have a new schema, as a response format or as a forced tool, on one of the
four routes, whole or streamed. It fails on a 5xx, an unexpected status, a finished reply that is not valid, a lane that
is never freed, or memory that still grows from the middle third of the run to the last.
"""

import argparse
import random
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import httpx
import psutil

from benchmarks import traffic
from maskwright.server.memory import TRIM_SECONDS
from tests.server.checkpoints import save_llava, save_omni
from tests.server.running import COMPLETIONS, as_command, wait_until

LANES = 4
SAMPLES = 12
MOST_GROWTH = 1.01
# The caches are small, and there are as few workers as can be, so that all of them fill well within the run.
OPTIONS = ["--parallel", LANES, "--no-thinking", "--compile-workers", 1]
OPTIONS += ["--cache-bytes", 4 << 20, "--store-bytes", 1 << 18, "--prompt-cache-bytes", 2 << 20]
MODELS = {"llava": (save_llava, ["--vision"]), "omni": (save_omni, [])}
"""One that sees, and one with recurrent layers."""


def exchange(client, kinds, seed):
    """Makes one request, and names what came of it. A name in capitals is a failure."""
    chance = random.Random(seed)
    [kind] = chance.choices(list(kinds), list(kinds.values()))
    try:
        return kind(client, chance)
    except (traffic.Failure, httpx.TransportError) as failure:
        print(f"request {seed}, {kind.__name__}: {failure!r}")
        return "FAILED"


def megabytes(pid):
    """Of the server and its workers together."""
    server = psutil.Process(pid)
    return sum(process.memory_info().rss for process in (server, *server.children(recursive=True))) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", choices=MODELS, default="llava")
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    save, options = MODELS[arguments.model]
    kinds = traffic.KINDS | ({} if "--vision" in options else {traffic.awkward_image: 0})
    counts, memory = Counter(), []
    with (
        tempfile.TemporaryDirectory() as folder,
        as_command(save(Path(folder)), *OPTIONS, *options) as client,
        ThreadPoolExecutor(arguments.clients) as pool,
    ):
        for sample in range(SAMPLES):
            seeds = [f"{arguments.seed}-{number}" for number in range(sample, arguments.requests, SAMPLES)]
            counts.update(pool.map(partial(exchange, client, kinds), seeds))
            wait_until(lambda: client.metric("maskwright_running") + client.metric("maskwright_waiting") == 0)
            time.sleep(TRIM_SECONDS + 0.5)
            memory.append(megabytes(client.process.pid))
        busy = pool.submit(client.whole, {"prompt": "Count.", "guided_regex": "[0-9]{500}", "n": LANES}, COMPLETIONS)
        wait_until(lambda: client.metric("maskwright_running") == LANES)
        busy.result()
        counts["TRACEBACK IN THE LOG"] = client.log().count("Traceback")
        counts["5XX IN THE LOG"] = client.log().count('HTTP/1.1" 5')

    print("| outcome | requests |\n| --- | --: |")
    print(*(f"| {name} | {count} |" for name, count in (+counts).most_common()), sep="\n")
    third = SAMPLES // 3
    growth = median(memory[-third:]) / median(memory[-2 * third : -third])
    print(f"\nAll {LANES} lanes were freed, and then used at once.")
    print(f"Resident MB: {', '.join(f'{each:.0f}' for each in memory)}; {growth - 1:+.1%} in the last third.")
    raise SystemExit(any(name.isupper() for name in +counts) or growth > MOST_GROWTH)


if __name__ == "__main__":
    main()
