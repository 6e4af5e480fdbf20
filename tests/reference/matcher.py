"""Masks by definition: a token is allowed if the text with it can still be finished."""

from maskwright.grammar.nodes import Terminal
from maskwright.grammar.terms import Term
from tests.reference.reading import BEYOND, Reading


def matches(root, text):
    """Whether a node or a term matches the whole text."""
    encoded = tuple(text.encode())
    return len(encoded) in Reading(encoded, ()).solve(Terminal(root) if isinstance(root, Term) else root)


class Reference:
    """Answers for any list of accepted tokens. The arguments are those of a `Vocabulary`."""

    def __init__(self, root, tokens, stop_ids, control_ids=(), drops_leading_space=False):
        self.root, self.tokens, self.stop_ids = root, tokens, set(stop_ids)
        self.controls = {token: tokens[token].decode() for token in set(control_ids) - self.stop_ids if tokens[token]}
        self.drops_leading_space = drops_leading_space
        self.known = {}

    def text(self, accepted):
        symbols = []
        for index, token in enumerate(accepted):
            if token in self.controls:
                symbols.append(self.controls[token])
            else:
                drops = index == 0 and self.drops_leading_space
                symbols += self.tokens[token].removeprefix(b" ") if drops else self.tokens[token]
        return tuple(symbols)

    def ends(self, text):
        if text not in self.known:
            may_live = not text or self.is_live(text[:-1])
            self.known[text] = Reading(text, tuple(self.controls.values())).solve(self.root) if may_live else set()
        return self.known[text]

    def is_live(self, text):
        return not self.ends(text).isdisjoint({len(text), BEYOND})

    def is_stopped(self, accepted):
        return not self.stop_ids.isdisjoint(accepted)

    def can_stop(self, accepted):
        if self.is_stopped(accepted):
            return True
        text = self.text(accepted)
        return len(text) in self.ends(text)

    def allowed(self, accepted):
        if self.is_stopped(accepted):
            return set(self.stop_ids)
        ordinary = (token for token, spelling in enumerate(self.tokens) if spelling and token not in self.stop_ids)
        live = {token for token in ordinary if self.is_live(self.text([*accepted, token]))}
        return live | self.stop_ids if self.can_stop(accepted) else live
