"""One reply in progress."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Iterable

from maskwright import _core
from maskwright.grammar.grammar import Grammar
from maskwright.vocabulary import Vocabulary


class Matcher(_core.Matcher):
    """Follows one reply through a grammar, and says which tokens may come next.

    With `max_tokens` the reply is complete within that many tokens, its stop token included; too few raise
    `BudgetError`. `stop_ids` take the place of the vocabulary's for this reply. The per-token methods are the core's
    own (see `_core.pyi`), so a step runs no Python.
    """

    __slots__ = ("grammar", "vocabulary")

    def __init__(
        self,
        grammar: Grammar,
        vocabulary: Vocabulary,
        max_tokens: int | None = None,
        stop_ids: Iterable[int] | None = None,
    ) -> None:
        if not isinstance(grammar, Grammar) or not isinstance(vocabulary, Vocabulary):
            raise TypeError("Matcher takes a Grammar, such as json_schema() returns, and then a Vocabulary")
        stops = None if stop_ids is None else list(map(operator.index, stop_ids))
        super().__init__(grammar.native, vocabulary.native, max_tokens, stops)
        self.grammar, self.vocabulary = grammar, vocabulary

    def fork(self) -> Matcher:
        """An independent matcher at the same place, with the same tokens to roll back."""
        twin = Matcher.__new__(Matcher)
        _core.Matcher.__init__(twin, self)
        twin.grammar, twin.vocabulary = self.grammar, self.vocabulary
        return twin

    def accept_bytes(self, text: bytes) -> int:
        """Deprecated. Takes each byte as the token of that id, up to the first that is refused, and returns how many
        it took. In a model's vocabulary those are not the tokens that spell the text."""
        warnings.warn(
            "Matcher.accept_bytes reads each byte as a token id; use accept, or Grammar.matches for a text",
            DeprecationWarning,
            stacklevel=2,
        )
        return self._accept_bytes(text)

    def __copy__(self) -> Matcher:
        return self.fork()

    def __deepcopy__(self, memo: object) -> Matcher:
        return self.fork()
