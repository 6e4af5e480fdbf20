"""Grammars in llama.cpp's GBNF and in xgrammar's EBNF.

`scanner` cuts the text into lexemes, and `reader` builds rules from them, with `macros` for calls such as `Regex(...)`
and `options` for what stands in brackets after a rule's name. `regular` serves the options that narrow a rule's texts.
"""

from __future__ import annotations

import re

from maskwright.frontends.ebnf.reader import Reader
from maskwright.frontends.ebnf.scanner import OPTIONS
from maskwright.frontends.folding import read_and_fold
from maskwright.grammar import Grammar
from maskwright.grammar.nodes import Node
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.work import Work

_RULE = re.compile(rf"^[ \t\ufeff]*[\w.-]+(?:{OPTIONS})?\s*::=", re.MULTILINE)


def ebnf(text: str, *, root: str = "root", limits: Limits = DEFAULT_LIMITS) -> Grammar:
    """The replies that the rule `root` derives. Any context-free grammar will do."""
    work = Work(limits)
    return Grammar(ebnf_node(text, work, root=root), work=work)


def ebnf_node(text: str, work: Work, *, root: str = "root") -> Node:
    return read_and_fold(text, work, lambda source, work: Reader(source, work).read(root))


def is_ebnf(text: str) -> bool:
    """Tells this notation from Lark's, where either may be given."""
    return _RULE.search(text) is not None
