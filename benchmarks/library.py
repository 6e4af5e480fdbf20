"""Times a step and a first mask through the C library, beside the same from Python.

    python -m benchmarks.library TOKENIZER_FOLDER FILE ... [--every N]

Each side has caches of its own, sees each schema once as text, and is timed in its own language. The first mask
includes the compile, which for C is a round trip to a child that has already started. It needs cc and pkg-config.
"""

import argparse
import ctypes
import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import corpus
from benchmarks.engines import Maskwright
from benchmarks.schemas import Run, figures, time_case
from tests.library.programs import build


class Library:
    def __init__(self, engine, folder):
        self.engine, self.mask = engine, engine.mask.copy()
        with tempfile.TemporaryDirectory() as scratch:
            built = build(Path(__file__).with_suffix(".c"), Path(scratch), "-O2", "-shared", "-fPIC")
            self.calls = ctypes.CDLL(str(built))
        self.calls.start.restype, self.calls.first_mask.restype = ctypes.c_char_p, ctypes.c_double
        tokenizer, stops = Path(folder, "tokenizer.json").read_bytes(), np.int32(engine.vocabulary.stop_ids)
        if error := self.calls.start(tokenizer, engine.vocabulary.size, stops.ctypes, len(stops), self.mask.ctypes):
            raise SystemExit(error.decode())

    def time_reply(self, text):
        tokens = np.int32([*self.engine.encode(text), self.engine.stop])
        times = np.zeros(len(tokens))
        return times[: self.calls.reply(tokens.ctypes, len(tokens), times.ctypes)]

    def time_case(self, case):
        first_mask = self.calls.first_mask(case.schema.encode())
        if first_mask < 0:
            return Run("refused")
        return Run("compiled", first_mask, tuple(self.time_reply(text) for text, _ in case.texts))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    corpus.add_arguments(parser)
    arguments = parser.parse_args()
    cases = [case._replace(schema=json.dumps(case.schema)) for case in corpus.load(arguments)]
    engine = Maskwright(arguments.tokenizer)
    library = Library(engine, arguments.tokenizer)
    pairs = list(zip([time_case(engine, case) for case in cases], map(library.time_case, cases), strict=True))
    pairs = [(python, c) for python, c in pairs if "refused" not in (python.verdict, c.verdict)]
    if not any(python.replies for python, _ in pairs):
        parser.exit(1, "No schema with replies compiles.\n")
    for python, c in pairs:
        assert [*map(len, python.replies)] == [*map(len, c.replies)], "the two sides allow different tokens"
    from_python, from_c = map(figures, zip(*pairs, strict=True))
    print(f"Microseconds on {len(pairs)} schemas\n{'':17}{'Python':>10}{'C':>10}")
    for figure in from_python:
        print(f"{figure:17}{from_python[figure]:>10,.2f}{from_c[figure]:>10,.2f}")
    added = [c.first_mask - python.first_mask for python, c in pairs]
    print(f"The round trip adds {np.median(added):,.0f} at the median, and {np.percentile(added, 90):,.0f} at p90.")


if __name__ == "__main__":
    main()
