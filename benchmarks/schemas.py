"""Times masks on JSON Schemas beside other engines, and counts their verdicts.

    python -m benchmarks.schemas TOKENIZER_FOLDER FILE ... [--engines NAME ...] [--every N] [--chart FILE]

Each engine runs alone in a new process and sees each schema once, so its caches start empty. A step is one mask and
one accepted token. The first mask includes the compile. Times cover the schemas that all engines get right.
"""

import argparse
import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from time import perf_counter_ns
from typing import NamedTuple

import numpy as np

from benchmarks import corpus
from benchmarks.engines import ENGINES


class Run(NamedTuple):
    verdict: str
    first_mask: float = 0
    replies: tuple = ()


def time_reply(engine, grammar, tokens):
    """Whether the reply passes, and each step's microseconds."""
    fill, accept = engine.start(grammar)
    times = []
    for token in [*tokens, engine.stop]:
        start = perf_counter_ns()
        fill()
        spent = perf_counter_ns() - start
        allowed = engine.allows(token)
        if allowed and token != engine.stop:
            start = perf_counter_ns()
            accept(token)
            spent += perf_counter_ns() - start
        times.append(spent)
        if not allowed:
            break
    return allowed, np.array(times) / 1000


def time_case(engine, case):
    start = perf_counter_ns()
    try:
        grammar = engine.compile("json_schema", case.schema)
        engine.start(grammar)[0]()
    except (ValueError, RuntimeError):
        return Run("refused")
    first_mask = (perf_counter_ns() - start) / 1000
    replies = [(valid, *time_reply(engine, grammar, engine.encode(text))) for text, valid in case.texts]
    wrong = {valid for valid, allowed, _ in replies if valid != allowed}
    verdict = "accepts invalid" if False in wrong else "rejects valid" if wrong else "right"
    return Run(verdict, first_mask, tuple(times for _, _, times in replies))


def run_engine(name, arguments):
    engine = ENGINES[name](arguments.tokenizer)
    return [time_case(engine, case) for case in corpus.load(arguments)]


def figures(runs):
    steps = np.concatenate([times for run in runs for times in run.replies])
    first_masks = [run.first_mask for run in runs]
    return {
        "step mean": steps.mean(),
        **{f"step p{point}": np.percentile(steps, point) for point in (50, 99, 99.9)},
        "first reply mean": np.concatenate([run.replies[0] for run in runs if run.replies]).mean(),
        "first mask p50": np.median(first_masks),
        "first mask mean": np.mean(first_masks),
    }


def draw_chart(table, schemas, path):
    import matplotlib.pyplot as plt

    plt.rcParams["svg.fonttype"] = "none"
    panels = ["step mean", "step p99", "first mask p50"]
    figure, axes = plt.subplots(1, len(panels), figsize=(10, 2.4), sharey=True, layout="constrained")
    for axis, panel in zip(axes, panels, strict=True):
        values = [row[panel] for row in table.values()]
        colours = ["#1f6feb" if name.startswith("maskwright") else "#8c959f" for name in table]
        axis.bar_label(axis.barh(list(table), values, color=colours), [f"{value:,.1f}" for value in values], padding=3)
        axis.set(title=f"{panel}, µs (log scale)", xscale="log", xlim=(1, max(values) * 30))
        axis.spines[["top", "right"]].set_visible(False)
    axes[0].invert_yaxis()
    figure.supxlabel(f"{schemas} schemas that every engine gets right; one core; shorter is better", fontsize=9)
    figure.savefig(path, metadata={"Date": None} if path.endswith(".svg") else None)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    corpus.add_arguments(parser)
    parser.add_argument("--engines", nargs="*", default=["llguidance", "xgrammar", "glrmask"], choices=ENGINES)
    parser.add_argument("--chart", help="draw the main figures into this .svg or .png file")
    arguments = parser.parse_args()
    results = {}
    for name in dict.fromkeys(["maskwright", *arguments.engines]):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            results[name] = pool.submit(run_engine, name, arguments).result()
        print(f"{name}: {dict(Counter(run.verdict for run in results[name]))}", flush=True)
    shared = [row for row in zip(*results.values(), strict=True) if all(run.verdict == "right" for run in row)]
    if not any(row[0].replies for row in shared):
        parser.exit(1, "No schema with replies is right in every engine.\n")
    table = dict(zip(results, map(figures, zip(*shared, strict=True)), strict=True))
    print(f"\nMicroseconds on {len(shared)} schemas, with maskwright's ratio to each")
    print(" " * 17, *(f"{name:>24}" for name in table))
    for figure, ours in table["maskwright"].items():
        print(f"{figure:17}", *(f"{row[figure]:>15,.1f} ({ours / row[figure]:6.3f})" for row in table.values()))
    if arguments.chart:
        draw_chart(table, len(shared), arguments.chart)


if __name__ == "__main__":
    main()
