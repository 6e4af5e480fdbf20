"""Reads one text with a graph of nodes, by the definitions, iterating to a least fixed point.

A text is a tuple of bytes and control tokens' texts. `ends(node, start)` is every position at which a match of the
node from `start` can end. `BEYOND` is the position past the known text, where anything may follow: so the text can be
finished exactly when the root has some end that is the text's length or `BEYOND`. `STOPPED` is past a stop token
there, where nothing may follow.

A counted node is judged by the tokens so far. Whether the rest of it fits in its count is not asked.
"""

import json
from functools import cache
from itertools import islice

from maskwright.grammar.nodes import Captured, Choice, Counted, Members, Repeat, Rule, Sequence, Terminal, Tokens, Words
from tests.reference import expressions as ex
from tests.reference.lexicon import Lexicon

BEYOND, STOPPED = 10**9, 10**9 + 1
ESCAPED = [*range(32), ord('"'), ord("\\")]


@cache
def spell(symbol, escaped):
    if isinstance(symbol, str):
        return (symbol,)
    return tuple((json.dumps(chr(symbol), ensure_ascii=False)[1:-1] if escaped else chr(symbol)).encode())


@cache
def first_with_prefix(prefix):
    """The least code point whose UTF-8 starts with the bytes, in a list; an empty list if there is none."""
    for padding in (b"", b"\x80", b"\x80\x80", b"\x80\x80\x80", b"\xa0\x80", b"\x90\x80\x80"):
        try:
            return [ord((bytes(prefix) + padding).decode())]
        except (UnicodeDecodeError, TypeError):
            continue
    return []


def unspell(written, escaped):
    """The text that is written so, or None."""
    if not escaped:
        return written
    try:
        value = json.loads(f'"{written}"')
    except ValueError:
        return None
    return value if json.dumps(value, ensure_ascii=False)[1:-1] == written else None


class Reading:
    def __init__(self, text, lexicon=None, spans=()):
        """`spans` has the start, the end and the id of each token."""
        self.text, self.lexicon, self.spans = text, lexicon or Lexicon([], []), spans
        self.known, self.visited, self.open, self.is_cyclic, self.grew = {}, set(), set(), False, False

    def solve(self, root):
        while True:
            self.visited, self.grew = set(), False
            found = self.ends(root, 0)
            if not (self.grew and self.is_cyclic):
                return found

    def ends(self, node, start):
        """A question that depends on itself gets the last round's answer, and the rounds go on while answers grow."""
        key = node, start
        self.is_cyclic |= key in self.open
        if key not in self.visited and not (key in self.known and isinstance(node, Terminal | Words)):
            self.visited.add(key)
            self.open.add(key)
            found = frozenset(self.compute(node, start))
            self.open.remove(key)
            self.grew |= found != self.known.get(key, frozenset())
            self.known[key] = found
        return self.known.get(key, frozenset())

    def after(self, starts, *nodes):
        for node in nodes:
            starts = {end for start in starts for end in self.ends(node, start)}
        return set(starts)

    def compute(self, node, start):
        match node:
            case Terminal():
                return [end for end, _ in self.run(self.lexicon.expression(node.term), node.escaped, start)]
            case Tokens():
                return self.one_of(self.lexicon.listed(node), start)
            case Counted():
                return [end for end in self.ends(node.item, start) if self.overlapping(start, end) <= node.most]
            case Captured():
                return self.ends(node.item, start)
            case Words():
                return [end for word in node.texts for end in self.exactly(tuple(word.encode()), start)]
            case Sequence():
                return self.after({start}, *node.items)
            case Choice():
                return [end for item in node.items for end in self.ends(item, start)]
            case Rule():
                return self.ends(node.body, start) if node.body else []
            case Repeat():
                enough = node.least + len(self.text) + 2  # Further rounds reach no new position.
                found, reached = set(), {start}
                for count in range(min(enough, enough if node.most is None else node.most) + 1):
                    found |= reached if count >= node.least else set()
                    if reached == (reached := self.after(reached, node.item)):
                        return found | reached
                return found
            case Members():
                return self.members(node, start, frozenset(), frozenset(), 0)

    def one_of(self, tokens, start):
        if start in (BEYOND, len(self.text)):
            return {STOPPED if token in self.lexicon.stop_ids else BEYOND for token in tokens}
        return [end for begin, end, token in self.spans if begin == start and token in tokens]

    def overlapping(self, start, end):
        """The tokens that hold some of the text between, the stop token aside."""
        spans = [(begin, stop) for begin, stop, token in self.spans if token not in self.lexicon.stop_ids]
        return sum(max(start, begin) < min(end, stop) for begin, stop in spans)

    def exactly(self, spelling, start):
        if start == STOPPED:
            return [] if spelling else [STOPPED]
        if start == BEYOND:
            return [BEYOND]
        present = self.text[start : start + len(spelling)]
        if present != spelling[: len(present)]:
            return []
        return [start + len(spelling) if present == spelling else BEYOND]

    def run(self, state, escaped, start, symbols=()):
        """Each end of a match, with the symbols of one such match."""
        if start in (BEYOND, len(self.text)):
            for end, part in zip((BEYOND, STOPPED), ex.by_stop(state, self.lexicon.stops), strict=True):
                if (rest := ex.witness(part)) is not None:
                    yield end, symbols + rest
        if ex.nullable(state):
            yield start, symbols
        for symbol in self.candidates(state, escaped, start):
            for end in self.exactly(spell(symbol, escaped), start):
                if (following := ex.derive(state, symbol)) is not ex.NONE:
                    yield from self.run(following, escaped, end, (*symbols, symbol))

    def candidates(self, state, escaped, start):
        """Symbols whose spelling may stand at `start`. If the text ends inside one, every kind that it could be."""
        ahead = self.text[start : start + 4]
        if not ahead or isinstance(ahead[0], str):
            return ahead[:1]
        if ahead[0] < 128:
            return ESCAPED if escaped and ahead[0] == ord("\\") else ahead[:1]
        wide = {point for point in ex.samples(state) if isinstance(point, int) and 127 < point < 0x110000}
        wide -= {0xD800}
        return sorted(wide.union(*(first_with_prefix(ahead[:length]) for length in range(1, 5))))

    def members(self, node, start, *progress):
        return islice(self.more_members(node, start, *progress), 1 if start == BEYOND else None)

    def more_members(self, node, start, written, extras_used, next_index):
        """`written` holds the keys so far, and `extras_used` the indexes of the extras that gave some."""
        owed_keys = [index for index in node.required if node.keys[index] not in written]
        owed_extras = [index for index, extra in enumerate(node.extras) if extra.required and index not in extras_used]
        if node.most is not None and len(written) > node.most:
            return
        if not owed_keys and not owed_extras and len(written) >= node.least:
            yield start
            if start == BEYOND:
                return
        needs_more = start != BEYOND or len(written) < node.least
        for opened in self.ends(node.separator if written else node.first, start):
            for index, key in enumerate(node.keys):
                in_turn = index >= next_index or not node.ordered
                if key not in written and in_turn and (needs_more or index in owed_keys):
                    for end in self.after(self.exactly(tuple(key.encode()), opened), node.infix, node.values[index]):
                        yield from self.members(node, end, written | {key}, extras_used, index + 1)
            for index, extra in enumerate(node.extras):
                if index not in owed_extras and (extra.required or not needs_more):
                    continue
                for closed, key in self.fresh_keys(extra.key, {*node.keys, *written}, opened):
                    for end in self.after({closed}, node.infix, extra.value):
                        yield from self.members(node, end, written | {key}, extras_used | {index}, len(node.keys))

    def fresh_keys(self, terminal, taken, start):
        """Each end of a key that is not taken, with that key as written."""
        texts = {unspell(key, terminal.escaped) for key in taken} - {None}
        free = ex.minus(self.lexicon.expression(terminal.term), ex.either(map(ex.literal, texts)))
        for end, symbols in self.run(free, terminal.escaped, start):
            yield end, bytes(byte for symbol in symbols for byte in spell(symbol, terminal.escaped)).decode()
