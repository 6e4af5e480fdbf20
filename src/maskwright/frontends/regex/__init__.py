"""Regular expressions: Python's dialect for `regex` and Lark, ECMA-262's for JSON Schema and xgrammar's notations.

`parser` (with `classes` and `unicode`) reads a pattern into a `tree`. `translation` removes its assertions, with
`lookbehind`, `automaton` and `elimination` for the hard ones.
"""

from __future__ import annotations

from collections.abc import Callable

from maskwright.errors import GrammarError
from maskwright.frontends.regex.automaton import automaton_term
from maskwright.frontends.regex.parser import Parser
from maskwright.frontends.regex.translation import search_term, whole_term
from maskwright.frontends.regex.tree import Reach, Tree, UnsupportedPattern
from maskwright.grammar import Grammar
from maskwright.grammar.language import MAX_DEPTH
from maskwright.grammar.nodes import Terminal
from maskwright.grammar.terms import Term
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.work import Work, check_text, remembered

__all__ = ["UnsupportedPattern", "ecma_term", "regex", "regex_term", "token_term", "xgrammar_term"]

_LONGEST_CACHED = 4096


def regex(text: str, *, limits: Limits = DEFAULT_LIMITS) -> Grammar:
    """The replies that `re.fullmatch(text, reply)` accepts."""
    work = Work(limits)
    return Grammar(Terminal(regex_term(text, work)), work=work)


def regex_term(text: str, work: Work) -> Term:
    """The texts that a pattern in Python's dialect matches as a whole."""
    check_text(text, "a pattern", work.limits)
    return _compile(text, work, whole_term, ecma=False)


def ecma_term(pattern: str, work: Work) -> Term:
    """The texts in which an ECMA-262 pattern matches somewhere."""
    check_text(pattern, "a pattern", work.limits)
    return (_remembered_ecma_term if len(pattern) <= _LONGEST_CACHED else _ecma_term)(pattern, work)


def _ecma_term(pattern: str, work: Work) -> Term:
    return _compile(pattern, work, search_term, ecma=True)


_remembered_ecma_term = remembered(2048)(_ecma_term)


def xgrammar_term(pattern: str, work: Work, flags: str = "") -> Term:
    """The texts that a pattern in xgrammar's dialect matches as a whole: ECMA-262's, in which `.` is any character."""
    check_text(pattern, "a pattern", work.limits)
    return _compile(pattern, work, whole_term, ecma=True, flags="s" + flags)


def token_term(text: str, work: Work) -> Term:
    """A pattern in Python's dialect as one token of a longer text: a lazy repeat ends it at its first match, and no
    assertion may look outside it."""
    return _compile(text, work, whole_term, ecma=False, is_token=True)


def _compile(
    text: str,
    work: Work,
    translate: Callable[[Tree, Work], Term],
    *,
    ecma: bool,
    is_token: bool = False,
    flags: str = "",
) -> Term:
    parser = Parser(text, work, ecma=ecma, keeps_lazy=is_token)
    parser.flags = flags
    try:
        tree = parser.parse()
        if is_token and not Reach().stays_inside(tree):
            raise UnsupportedPattern("an anchor, \\b or lookaround may look outside this terminal; remove it")
        term = automaton_term(tree, work, first_match=True) if parser.has_lazy else translate(tree, work)
        if term.depth > MAX_DEPTH - 50:  # Callers wrap the term in a few more.
            raise RecursionError
    except RecursionError:
        raise UnsupportedPattern("groups and assertions are nested too deeply; flatten them", column=1) from None
    except GrammarError as error:
        if error.column is not None:
            raise
        column = parser.at + 1 if parser.at < len(text) else parser.first_assertion or 1
        raise UnsupportedPattern(error.reason, column=column, limit=error.limit) from None
    return term
