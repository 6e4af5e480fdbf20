"""Counts the tokens that one forward pass yields when `guess_tokens` gives the draft.

    python -m benchmarks.drafts TOKENIZER FILE ... [--every N] [--most 8] [--least-chance 0.3]

No model runs: it is taken to write each schema's first valid reply, as its tokenizer spells it. A pass keeps the draft
up to its first wrong token, and adds one. The counts do not depend on the machine.
"""

import argparse
import json
import operator
import statistics
import time
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from tokenizers import Tokenizer

import maskwright as mw
from benchmarks import corpus

LAYOUTS = {"compact": {"separators": (",", ":")}, "spaced": {}, "indented": {"indent": 2}}


@dataclass
class Tally:
    tokens: int = 0
    drafted: int = 0
    kept: int = 0
    seconds: list[float] = field(default_factory=list)
    """Of each draft."""

    def replay(self, matcher, tokens, propose):
        place = 0
        while place < len(tokens):
            start = time.perf_counter()
            draft = propose(matcher)
            self.seconds.append(time.perf_counter() - start)
            kept = sum(takewhile(bool, map(operator.eq, draft, tokens[place : place + len(draft)])))
            if not all(map(matcher.accept, tokens[place : place + kept + 1])):
                raise RuntimeError("a valid reply was refused")
            self.drafted += len(draft)
            self.kept += kept
            place += kept + 1
        self.tokens += len(tokens)

    def __str__(self):
        gain, kept = self.tokens / len(self.seconds), self.kept / max(self.drafted, 1)
        times = f"median {statistics.median(self.seconds) * 1e6:.1f} µs, mean {statistics.mean(self.seconds) * 1e6:.1f}"
        return f"{gain:.2f} tokens a pass, {kept:4.0%} kept, {times}"


def replies(cases):
    """Each grammar with its first valid reply, as a value."""
    for case in cases:
        try:
            grammar = mw.json_schema(case.schema)
        except mw.GrammarError:
            continue
        for text in [text for text, is_valid in case.texts if is_valid and grammar.matches(text)][:1]:
            yield grammar, json.loads(text)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    corpus.add_arguments(parser)
    parser.add_argument("--most", type=int, default=8, help="tokens in a draft")
    parser.add_argument("--least-chance", type=float, nargs="+", default=[0.3])
    arguments = parser.parse_args()
    vocabulary = mw.Vocabulary.from_pretrained(arguments.tokenizer)
    tokenizer = Tokenizer.from_file(str(Path(arguments.tokenizer) / "tokenizer.json"))
    tokenizer.encode_special_tokens = True
    proposers = {"forced_tokens": lambda matcher: matcher.forced_tokens()[: arguments.most]}
    for chance in arguments.least_chance:
        proposers[f"guess_tokens, {chance}"] = lambda matcher, chance=chance: matcher.guess_tokens(
            arguments.most, chance
        )

    written = list(replies(corpus.load(arguments)))
    if not written:
        parser.error("no schema has a valid reply")
    print(f"{len(written)} replies")
    for layout, options in LAYOUTS.items():
        tallies = {name: Tally() for name in proposers}
        for grammar, value in written:
            text = json.dumps(value, ensure_ascii=False, **options)
            tokens = [*tokenizer.encode(text, add_special_tokens=False).ids, vocabulary.stop_ids[0]]
            for name, propose in proposers.items() if grammar.matches(text) else ():
                tallies[name].replay(mw.Matcher(grammar, vocabulary), tokens, propose)
        for name, tally in tallies.items():
            print(f"{layout:<10}{name:<20}{tally}")


if __name__ == "__main__":
    main()
