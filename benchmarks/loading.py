"""Times loading a vocabulary, beside llguidance and xgrammar where they are installed.

    python -m benchmarks.loading FOLDER_OR_HUB_ID [--runs 3]

Each run is a fresh process. The time runs from before the library's import until the vocabulary is ready for a
grammar, and the memory is the whole process's peak. The fastest run is reported.
"""

import argparse
import subprocess
import sys
from importlib.util import find_spec

from maskwright.vocabulary.files import locate

LOADERS = {
    "maskwright": "import maskwright; maskwright.Vocabulary.from_pretrained(folder)",
    "llguidance": "import llguidance; llguidance.LLTokenizer(open(folder + '/tokenizer.json', 'rb').read().decode())",
    "xgrammar": (
        "import transformers, xgrammar; "
        "xgrammar.TokenizerInfo.from_huggingface(transformers.AutoTokenizer.from_pretrained(folder))"
    ),
}

PROGRAM = """
import resource, sys, time
folder, start = sys.argv[1], time.perf_counter()
{loader}
unit = 1 if sys.platform == "darwin" else 1024
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6)
"""


def measure(loader, folder):
    command = [sys.executable, "-c", PROGRAM.format(loader=loader), str(folder)]
    return tuple(map(float, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", metavar="FOLDER_OR_HUB_ID")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    folder, results = locate(arguments.source), {}
    print("| library | seconds | peak MB | maskwright's time, as a ratio |\n| --- | --: | --: | --: |")
    for name in filter(find_spec, LOADERS):
        seconds, megabytes = results[name] = min(measure(LOADERS[name], folder) for _ in range(arguments.runs))
        print(f"| {name} | {seconds:.2f} | {megabytes:.0f} | {results['maskwright'][0] / seconds:.2f} |")


if __name__ == "__main__":
    main()
