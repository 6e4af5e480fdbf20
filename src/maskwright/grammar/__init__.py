"""The intermediate form (`terms` and `nodes`), its compiled `Grammar`, and the `Matcher` that runs it."""

from maskwright.grammar.grammar import Grammar, Mismatch, Relaxed
from maskwright.grammar.matcher import Matcher

__all__ = ["Grammar", "Matcher", "Mismatch", "Relaxed"]
