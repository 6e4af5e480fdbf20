"""Times grammars and regexes beside llguidance and xgrammar, as ratios of our time to theirs.

    python -m benchmarks.grammars TOKENIZER_FOLDER [--engines NAME ...] [--only WORKLOAD ...] [--runs 3]

Each run is a forked process, so every cache starts cold. It compiles the spec and replays a few different texts, once
each. `first mask` is the compile and one mask; a step is one mask and one accepted token. Each figure is the least of
the runs. An engine that refuses the spec or one of its texts is reported as such.
"""

import argparse
import multiprocessing
import time
from pathlib import Path

import numpy as np

from benchmarks.engines import ENGINES

LANGUAGES = Path(__file__).parent / "languages"
FIGURES = ["first mask", "step, first text", "step, other texts", "step p99", "in all"]

GREEK_AND_CYRILLIC = [
    "Η θάλασσα ήταν ήσυχη το πρωί, και οι βάρκες γύρισαν νωρίς στο λιμάνι με γεμάτα δίχτυα.",
    "Вечером над рекой поднялся туман, и паром остался у берега до самого утра.",
    "Το τρένο για τα βουνά φεύγει στις οκτώ, αλλά το χειμώνα συχνά αργεί.",
    "Библиотека открыта каждый день, кроме понедельника, а читальный зал работает допоздна.",
]
JAPANESE = [
    "朝の電車はとても混んでいたので、次の駅で降りて会社まで歩きました。",
    "この図書館には古い地図がたくさんあり、週末には研究者が集まります。",
    "コーヒーを飲みながら、明日の会議の資料をもう一度確認しました。",
    "山の天気は変わりやすいので、雨具を忘れないでください。",
]
MIXED = [*GREEK_AND_CYRILLIC[:2], "Über den Dächern der Altstadt kreisen früh die Möwen.", JAPANESE[0]]


def language(kind, grammar, separator="----"):
    texts = (LANGUAGES / grammar).with_suffix(".txt").read_text(encoding="utf-8").split(f"\n{separator}\n")
    return kind, (LANGUAGES / grammar).read_text(encoding="utf-8"), [text.strip() for text in texts]


WORKLOADS = {
    "json": language("ebnf", "json.gbnf"),
    "script": language("ebnf", "script.gbnf"),
    "script-lark": language("lark", "script.lark"),
    "sql": language("ebnf", "sql.gbnf"),
    "lua": language("lark", "lua.lark"),
    "c": language("lark", "c.lark", separator="// ----"),
    "two-scripts": ("regex", "[Α-ΩА-Я][ά-ώа-яё]*(,? [ά-ώа-яё]+){3,40}\\.", GREEK_AND_CYRILLIC),
    "japanese": ("regex", "([ぁ-ゖァ-ヺー一-龥]{1,40}[、。]){1,8}", JAPANESE),
    "negated": ("regex", "[^\\n<>😀-🙏]{10,300}", MIXED),
    "letters": ("regex", "\\p{L}+([ ,、]+\\p{L}+)*[.。]", MIXED),
}
# Compiled before the clock starts, so that no figure holds the import of a module.
IMPORTS = {"ebnf": 'root ::= "a"', "lark": 'start: "a"', "regex": "a", "property": "\\p{Ogham}"}


def replay(engine, kind, spec, texts):
    """The figures in seconds, or why there are none."""
    replies = [engine.encode(text) for text in texts]
    try:
        engine.compile(kind, IMPORTS["property" if "\\p{" in spec else kind])
        began = time.perf_counter()
        grammar = engine.compile(kind, spec)
    except Exception:  # Each engine refuses with errors of its own.
        return "refuses the spec"
    steps = []
    for reply in replies:
        fill, accept = engine.start(grammar)
        if not steps:
            compiling = time.perf_counter() - began
        steps.append([])
        for token in reply:
            start = time.perf_counter()
            fill()
            accept(token)
            steps[-1].append(time.perf_counter() - start)
            if not engine.allows(token):
                return "rejects a text"
    first, first_text, others = compiling + steps[0][0], steps[0][1:], np.concatenate(steps[1:])
    later = np.concatenate([first_text, others])
    return [first, np.mean(first_text), others.mean(), np.percentile(later, 99), first + later.sum()]


def forked(engine, workload):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=lambda: sender.send(replay(engine, *workload)))
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return "died"
    finally:
        process.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tokenizer")
    parser.add_argument("--engines", nargs="*", default=["llguidance", "xgrammar"], choices=ENGINES)
    parser.add_argument("--only", nargs="+", default=list(WORKLOADS), choices=WORKLOADS)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    engines = {name: ENGINES[name](arguments.tokenizer) for name in ["maskwright", *arguments.engines]}
    print(f"{'µs (ours / theirs)':24}" + "".join(f"{figure:>20}" for figure in FIGURES))
    for workload in arguments.only:
        ours = None
        for name, engine in engines.items():
            runs = [forked(engine, WORKLOADS[workload]) for _ in range(arguments.runs)]
            label = f"{workload:12}{name:12}"
            if failures := [run for run in runs if isinstance(run, str)]:
                print(label, failures[0])
                continue
            figures = np.min(runs, axis=0)
            ours = figures if name == "maskwright" else ours
            ratios = [""] * len(FIGURES) if ours is None or ours is figures else [f"({r:.2f})" for r in ours / figures]
            print(
                label + "".join(f"{time * 1e6:11.1f} {ratio:>8}" for time, ratio in zip(figures, ratios, strict=True))
            )


if __name__ == "__main__":
    main()
