"""What the tokens of a vocabulary stand for, given a reply's stop tokens."""

from tests.reference import expressions as ex


class Lexicon:
    """The arguments are those of a `Vocabulary`, and then a matcher's `stop_ids`."""

    def __init__(self, tokens, stop_ids, control_ids=(), drops_leading_space=False, own_stop_ids=None):
        self.tokens, self.drops_leading_space = tokens, drops_leading_space
        self.stop_ids = set(stop_ids if own_stop_ids is None else own_stop_ids)
        named_stops = {token for token in stop_ids if len(tokens[token]) > 1 and tokens[token].strip()}
        self.names = {token: tokens[token].decode() for token in {*control_ids, *named_stops} if tokens[token]}
        self.nameless = set(stop_ids) - self.names.keys()
        self.unspelled = self.nameless | (self.stop_ids - self.names.keys())
        self.stops = tuple(self.names[token] for token in self.stop_ids & self.names.keys())
        self.usual_stops = tuple(self.names[token] for token in self.names.keys() & stop_ids)

    def expression(self, term):
        return ex.expression(term, tuple(self.names.values()), self.usual_stops)

    def symbols(self, token, is_first):
        if token in self.names:
            return [self.names[token]]
        if token in self.unspelled:
            return [f"token {token}"]
        return list(
            self.tokens[token].removeprefix(b" ") if is_first and self.drops_leading_space else self.tokens[token]
        )

    def listed(self, node):
        """The tokens that a `Tokens` node matches."""
        names = [name.encode() for name in node.names]

        def is_listed(token):
            is_named = self.tokens[token] in names and token not in self.nameless
            return is_named or any(first <= token <= last for first, last in node.ids)

        existing = self.stop_ids.union(token for token, spelling in enumerate(self.tokens) if spelling)
        if node.negated and node.spares_stops:
            existing -= self.stop_ids
        return {token for token in existing if is_listed(token) != node.negated}
