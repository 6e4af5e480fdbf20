"""Any run of neighbouring chunks of a text, as one term whose size is linear in the text's.

A run is a prefix of some tail of the text. The prefixes of a tail nest two deep for each chunk, and a term may be only
so deep. So the nesting stops at the end of a block, and goes on through the later blocks one whole block at a time.
The core pays for each place where a run could still be, so tails that start alike share those first letters.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from maskwright.grammar.terms import EMPTY, NOTHING, Term, concat, text, union
from maskwright.work import Work

_BLOCK = 64
_FEW_PLACES = 32
_DEEPEST_FORK = 24


class _Piece(NamedTuple):
    chunks: list[Term]
    prefixes: Term
    """Those that end between its chunks. The whole need not be among them."""


def substring_term(chunks: Sequence[str], work: Work) -> Term:
    """The empty run is among them. The chunks are users' text, and name no control token."""
    chunks, letters = [chunk for chunk in chunks if chunk], "".join(chunks)
    work.spend(5 * len(chunks) + len(letters))
    spelled = cache(text)
    edges = [0, *accumulate(map(len, chunks))]
    tails = _prefixes_of_tails([_Piece([spelled(chunk)], EMPTY) for chunk in chunks])
    at_edge = dict(zip(edges, tails, strict=True))

    def from_one(offset: int) -> Term:
        edge = edges[bisect_left(edges, offset)]
        return concat(spelled(letters[offset:edge]), at_edge[edge])

    def from_any(offsets: list[int], depth: int) -> Term:
        if len(offsets) <= _FEW_PLACES or depth == _DEEPEST_FORK:
            return union(*map(from_one, offsets))
        work.spend(len(offsets) // 16)
        forks: dict[str, list[int]] = defaultdict(list)
        for offset in offsets:
            if offset < len(letters):
                forks[letters[offset]].append(offset + 1)
        ways = [concat(spelled(letter), from_any(after, depth + 1)) for letter, after in forks.items()]
        return union(NOTHING if at_edge.keys().isdisjoint(offsets) else EMPTY, *ways)

    return from_any(edges, 0)


def _prefixes_of_tails(pieces: list[_Piece]) -> list[Term]:
    """One for the start of each piece, and one for the end."""
    if len(pieces) <= _BLOCK:
        return _nested(pieces, EMPTY)
    blocks = [pieces[start : start + _BLOCK] for start in range(0, len(pieces), _BLOCK)]
    larger = [
        _Piece([chunk for piece in block for chunk in piece.chunks], _nested(block, EMPTY)[0]) for block in blocks
    ]
    rests = _prefixes_of_tails(larger)[1:]
    return [term for block, rest in zip(blocks, rests, strict=True) for term in _nested(block, rest)[:-1]] + [EMPTY]


def _nested(pieces: list[_Piece], rest: Term) -> list[Term]:
    found = [rest]
    for piece in reversed(pieces):
        found.append(union(piece.prefixes, concat(*piece.chunks, found[-1])))
    return found[::-1]
