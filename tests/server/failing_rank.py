"""`maskwright serve`, with matchers that pass a limit on one rank alone, as they may when its cache is colder."""

import os
import sys

import maskwright as mw
from maskwright.cli import main
from maskwright.decoding import ranks

FAILURES = {"a1" * 9: (1, "start"), "a2" * 9: (1, "accept"), "a3" * 9: (0, "accept")}
"""For the grammar of each text, the rank and the call that fail."""

make_matcher = mw.Turn.matcher


class Tiring(mw.Matcher):
    def accept(self, token):
        if self.tokens:
            raise mw.LimitError("accept is out of fuel", "threads")
        return super().accept(token)


def matcher(turn, max_tokens=None, stop_ids=None):
    for text, (rank, call) in FAILURES.items():
        if turn.constrained and rank == int(os.environ.get("RANK", 0)) and turn.grammar.matches(text):
            if call == "start":
                raise mw.LimitError("start is out of fuel", "threads")
            return Tiring(turn.grammar, make_matcher(turn).vocabulary, max_tokens)
    return make_matcher(turn, max_tokens, stop_ids)


if __name__ == "__main__":
    mw.Turn.matcher = matcher
    ranks._GRACE_SECONDS = 600  # However slow the machine, rank 0 tells its clients and exits by itself.
    sys.exit(main())
