"""One reply in progress."""

from __future__ import annotations

from maskwright import _core
from maskwright.grammar.grammar import Grammar
from maskwright.vocabulary import Vocabulary


class Matcher(_core.Matcher):
    """Follows one reply through a grammar, and says which tokens may come next.

    With `max_tokens` the reply is complete within that many tokens, its stop token included; too few raise
    `BudgetError`. The per-token methods are the core's own (see `_core.pyi`), so a step runs no Python.
    """

    __slots__ = ("grammar", "vocabulary")

    def __init__(self, grammar: Grammar, vocabulary: Vocabulary, max_tokens: int | None = None) -> None:
        if not isinstance(grammar, Grammar) or not isinstance(vocabulary, Vocabulary):
            raise TypeError("Matcher takes a Grammar, such as json_schema() returns, and then a Vocabulary")
        super().__init__(grammar.native, vocabulary.native, max_tokens)
        self.grammar, self.vocabulary = grammar, vocabulary

    def fork(self) -> Matcher:
        """An independent matcher at the same place, with the same tokens to roll back."""
        twin = Matcher.__new__(Matcher)
        _core.Matcher.__init__(twin, self)
        twin.grammar, twin.vocabulary = self.grammar, self.vocabulary
        return twin

    def __copy__(self) -> Matcher:
        return self.fork()

    def __deepcopy__(self, memo: object) -> Matcher:
        return self.fork()
