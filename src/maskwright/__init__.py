"""Grammar-constrained decoding: a token mask per row, so that a model's reply is always valid."""

from typing import TYPE_CHECKING

from maskwright._core import fill_masks
from maskwright.errors import (
    BudgetError,
    ContextError,
    DeadEndError,
    GrammarError,
    LimitError,
    MaskwrightError,
    MissingExtraError,
    ReplyError,
    RequestError,
    VocabularyError,
)
from maskwright.frontends.choice import choice
from maskwright.frontends.ebnf import ebnf
from maskwright.frontends.kinds import compile
from maskwright.frontends.lark import lark
from maskwright.frontends.regex import regex
from maskwright.frontends.schema import json_object, json_schema
from maskwright.frontends.structural_tag import structural_tag
from maskwright.grammar import Grammar, Matcher, Mismatch, Relaxed
from maskwright.limits import Limits
from maskwright.masks import Shard, allocate_mask, apply_mask
from maskwright.vocabulary import TextStream, Vocabulary

if TYPE_CHECKING:
    from maskwright.chat import ChatFormat, Turn
    from maskwright.model import Model, Stream

__all__ = [
    "BudgetError",
    "ChatFormat",
    "ContextError",
    "DeadEndError",
    "Grammar",
    "GrammarError",
    "LimitError",
    "Limits",
    "MaskwrightError",
    "Matcher",
    "Mismatch",
    "MissingExtraError",
    "Model",
    "Relaxed",
    "ReplyError",
    "RequestError",
    "Shard",
    "Stream",
    "TextStream",
    "Turn",
    "Vocabulary",
    "VocabularyError",
    "allocate_mask",
    "apply_mask",
    "choice",
    "compile",
    "ebnf",
    "fill_masks",
    "json_object",
    "json_schema",
    "lark",
    "regex",
    "structural_tag",
]


def __getattr__(name: str) -> object:
    """These layers are loaded when they are first named, since an engine that only masks never needs them."""
    if name in ("ChatFormat", "Turn"):
        from maskwright import chat

        return getattr(chat, name)
    if name in ("Model", "Stream"):
        from maskwright import model

        return getattr(model, name)
    raise AttributeError(f"module 'maskwright' has no attribute {name!r}")
