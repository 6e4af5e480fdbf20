"""Masks by definition: a token is allowed if the text with it can still be finished."""

from maskwright.grammar.nodes import Terminal
from maskwright.grammar.terms import Term
from tests.reference.lexicon import Lexicon
from tests.reference.reading import BEYOND, STOPPED, Reading


def matches(root, text):
    """Whether a node or a term matches the whole text."""
    encoded = tuple(text.encode())
    return len(encoded) in Reading(encoded).solve(Terminal(root) if isinstance(root, Term) else root)


class Reference:
    """Answers for any list of accepted tokens. The arguments after the root are those of a `Lexicon`.

    Unless it is told to `see_tokens`, it knows only their text, which is quicker but no use for sets and counts."""

    def __init__(self, root, *arguments, see_tokens=False, **options):
        self.root, self.lexicon, self.see_tokens = root, Lexicon(*arguments, **options), see_tokens
        self.stop_ids = self.lexicon.stop_ids
        self.known = {}

    def spell(self, accepted):
        text, spans = [], []
        for index, token in enumerate(accepted):
            start = len(text)
            text += self.lexicon.symbols(token, is_first=index == 0)
            spans.append((start, len(text), token))
        return tuple(text), tuple(spans if self.see_tokens else ())

    def text(self, accepted):
        return self.spell(accepted)[0]

    def ends(self, text, spans):
        if (text, spans) not in self.known:
            may_live = not text or spans or self.is_live(text[:-1])
            self.known[text, spans] = Reading(text, self.lexicon, spans).solve(self.root) if may_live else set()
        return self.known[text, spans]

    def is_live(self, text, spans=()):
        return not self.ends(text, spans).isdisjoint({len(text), BEYOND, STOPPED})

    def is_whole(self, accepted):
        text, spans = self.spell(accepted)
        return len(text) in self.ends(text, spans)

    def is_stopped(self, accepted):
        return not self.stop_ids.isdisjoint(accepted)

    def allowed_stops(self, accepted):
        """A stop token may follow a whole reply, or be its last token."""
        if self.is_stopped(accepted) or self.is_whole(accepted):
            return set(self.stop_ids)
        return {stop for stop in self.stop_ids if self.is_whole([*accepted, stop])}

    def can_stop(self, accepted):
        return self.is_whole(accepted) or bool(self.allowed_stops(accepted))

    def allowed(self, accepted):
        if self.is_stopped(accepted):
            return set(self.stop_ids)
        others = (
            token for token, spelling in enumerate(self.lexicon.tokens) if spelling and token not in self.stop_ids
        )
        return {token for token in others if self.is_live(*self.spell([*accepted, token]))} | self.allowed_stops(
            accepted
        )
