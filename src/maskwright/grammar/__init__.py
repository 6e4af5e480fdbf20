"""The intermediate form (`terms` and `nodes`), its compiled `Grammar`, and the `Matcher` that runs it."""

from maskwright.grammar.grammar import Grammar, Relaxed
from maskwright.grammar.matcher import Matcher
from maskwright.grammar.mismatch import Mismatch

__all__ = ["Grammar", "Matcher", "Mismatch", "Relaxed"]
