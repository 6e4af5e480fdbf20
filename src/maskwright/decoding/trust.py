"""How well one reply has followed the guesses about it."""

from __future__ import annotations

_PRIOR = 3.0
"""The weight, in tokens, of the belief that the guesses are as good as they say."""
_FADING = 0.98
"""For each pass, as one part of a reply may be easier to guess than another."""


class Trust:
    def __init__(self) -> None:
        self._expected = self._kept = 0.0

    @property
    def value(self) -> float:
        """The draft tokens that were kept lately, as a share of those that were expected to be."""
        return (self._kept + _PRIOR) / (self._expected + _PRIOR)

    def note(self, expected: float, kept: int) -> None:
        """After each pass, with a draft or without."""
        self._expected = _FADING * self._expected + expected
        self._kept = _FADING * self._kept + kept
