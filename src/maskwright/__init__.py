"""Grammar-constrained decoding: a token mask per row, so that a model's reply is always valid."""

from maskwright._core import fill_masks
from maskwright.errors import (
    BudgetError,
    DeadEndError,
    GrammarError,
    LimitError,
    MaskwrightError,
    MissingExtraError,
    RequestError,
    VocabularyError,
)
from maskwright.frontends.choice import choice
from maskwright.frontends.ebnf import ebnf
from maskwright.frontends.lark import lark
from maskwright.frontends.regex import regex
from maskwright.frontends.schema import json_object, json_schema
from maskwright.grammar import Grammar, Matcher, Mismatch, Relaxed
from maskwright.limits import Limits
from maskwright.masks import Shard, allocate_mask, apply_mask
from maskwright.vocabulary import TextStream, Vocabulary

__all__ = [
    "BudgetError",
    "DeadEndError",
    "Grammar",
    "GrammarError",
    "LimitError",
    "Limits",
    "MaskwrightError",
    "Matcher",
    "Mismatch",
    "MissingExtraError",
    "Relaxed",
    "RequestError",
    "Shard",
    "TextStream",
    "Vocabulary",
    "VocabularyError",
    "allocate_mask",
    "apply_mask",
    "choice",
    "ebnf",
    "fill_masks",
    "json_object",
    "json_schema",
    "lark",
    "regex",
]
