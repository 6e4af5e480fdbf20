"""Regular expressions, in each of the `dialects`.

`parser` (with `classes`, `escapes`, `literals` and `unicode`) reads a pattern into a `tree`. `translation` removes its
assertions, with `lookbehind`, `automaton` and `elimination` for the hard ones. `conditions` keeps control tokens from
getting round them.
"""

from __future__ import annotations

from collections.abc import Callable

from maskwright.errors import GrammarError
from maskwright.frontends.regex.conditions import lettered
from maskwright.frontends.regex.dialects import DIALECTS, EMBEDDED, SCHEMA, Dialect
from maskwright.frontends.regex.parser import Parser
from maskwright.frontends.regex.translation import search_term, whole_term
from maskwright.frontends.regex.tree import START, Tree, UnsupportedPattern, chain
from maskwright.grammar import Grammar
from maskwright.grammar.language import MAX_DEPTH
from maskwright.grammar.nodes import Terminal
from maskwright.grammar.terms import Term
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.work import Work, check_text, remembered

__all__ = ["UnsupportedPattern", "ecma_term", "found_term", "pattern_term", "regex", "regex_term", "xgrammar_term"]

_LONGEST_CACHED = 4096


def regex(text: str, dialect: str = "python", *, limits: Limits = DEFAULT_LIMITS) -> Grammar:
    """The replies that a pattern matches as a whole. `dialect` is "python" (that of `re`), "ecma" (xgrammar's) or
    "rust" (llguidance's)."""
    work = Work(limits)
    return Grammar(Terminal(regex_term(text, work, dialect=dialect)), work=work)


def regex_term(text: str, work: Work, *, dialect: str = "python") -> Term:
    if not isinstance(dialect, str) or dialect not in DIALECTS:
        raise GrammarError(f"dialect must be one of {', '.join(map(repr, DIALECTS))}, not {dialect!r}")
    return pattern_term(text, work, DIALECTS[dialect])


def pattern_term(text: str, work: Work, dialect: Dialect, flags: str | None = None) -> Term:
    """The texts that a pattern matches as a whole. `flags` take the place of the dialect's own."""
    check_text(text, "a pattern", work.limits)
    return _compile(text, work, whole_term, dialect, flags)


def found_term(pattern: str, work: Work, dialect: Dialect, flags: str = "", *, at_start: bool = False) -> Term:
    """The texts in which a pattern matches somewhere, or `at_start`."""
    check_text(pattern, "a pattern", work.limits)
    before = [START] if at_start else []
    return _compile(pattern, work, lambda tree, _: search_term(chain([*before, tree]), work), dialect, flags)


def ecma_term(pattern: str, work: Work) -> Term:
    """The texts in which a schema's pattern matches somewhere."""
    check_text(pattern, "a pattern", work.limits)
    return (_remembered_ecma_term if len(pattern) <= _LONGEST_CACHED else _ecma_term)(pattern, work)


def _ecma_term(pattern: str, work: Work) -> Term:
    return _compile(pattern, work, search_term, SCHEMA)


_remembered_ecma_term = remembered(2048)(_ecma_term)


def xgrammar_term(pattern: str, work: Work) -> Term:
    """The texts that a pattern in a structural tag matches as a whole."""
    return pattern_term(pattern, work, EMBEDDED)


def _compile(
    text: str, work: Work, translate: Callable[[Tree, Work], Term], dialect: Dialect, flags: str | None = None
) -> Term:
    parser = Parser(text, work, dialect, flags=flags)
    try:
        tree = parser.parse()
        term = translate(tree, work)
        if dialect.names_tokens:
            term = lettered(term, work)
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
