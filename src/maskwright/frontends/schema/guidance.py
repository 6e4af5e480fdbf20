"""llguidance's `x-guidance`: options at a schema's root that say how its values are written."""

from __future__ import annotations

import json
from typing import Any

from maskwright.errors import GrammarError
from maskwright.frontends.regex import regex_term
from maskwright.frontends.schema import values
from maskwright.frontends.schema.formulas import Formulas
from maskwright.frontends.schema.places import Place, refusal
from maskwright.frontends.schema.punctuation import MOST_BLANKS, Layout, blanks, plain_layout
from maskwright.grammar import language, terms
from maskwright.grammar.terms import Term, concat, meet, text

KEYWORD = "x-guidance"

_PLACE: Place = ("#", KEYWORD)
_OPTION_TYPES = {
    "whitespace_flexible": bool,
    "whitespace_pattern": str,
    "item_separator": str,
    "key_separator": str,
    "json_allowed_escapes": str,
    "json_allow_general_unicode_escapes": bool,
    # These two excuse an engine from keywords that it cannot enforce. Here only the caller can do that.
    "coerce_one_of": bool,
    "lenient": bool,
}
_ESCAPES = 'nrbtf\\"u'
_ESCAPED = [*map(chr, range(0x20)), '"', "\\"]
_LONGEST_OWN_BOUND = 256
"""A pattern that allows more blanks than this counts as unbounded."""
_FEW_TEXTS = 16


class Guidance:
    def __init__(self, options: object, formulas: Formulas, whitespace_pattern: str | None = None) -> None:
        """`whitespace_pattern` is the caller's, which the schema's own replaces."""
        self._work = formulas.work
        self._options: dict[str, Any] = {}
        for name, value in {"whitespace_pattern": whitespace_pattern, **values.mapping(options, _PLACE)}.items():
            wanted = _OPTION_TYPES.get(name)
            if wanted is None:
                formulas.unsupported((_PLACE, name), f"this option is not one of {', '.join(_OPTION_TYPES)}", KEYWORD)
            elif isinstance(value, wanted):
                self._options[name] = value
            elif value is not None:
                raise refusal((_PLACE, name), "must be true or false" if wanted is bool else "must be a string")

    def layout(self, most_blanks: int | None) -> Layout:
        is_flexible = self._options.get("whitespace_flexible", True)
        plain = plain_layout("flexible" if is_flexible else "compact", most_blanks)
        if self._options.keys().isdisjoint(("whitespace_pattern", "item_separator", "key_separator")):
            return plain
        padding = plain.padding
        if "whitespace_pattern" in self._options:
            padding = terms.optional(self._pattern("whitespace_pattern", ""))

        def separator(name: str, mark: str) -> Term:
            bare = self._pattern(name, mark) if name in self._options else text(mark)
            return _capped(concat(padding, bare, padding), mark, most_blanks)

        comma, colon = separator("item_separator", ","), separator("key_separator", ":")
        return Layout(_capped(padding, "", most_blanks), comma, colon)

    def strings(self) -> list[Term]:
        """What strings and keys are held to, so that they need no escape that is ruled out."""
        letters = self._options.get("json_allowed_escapes")
        if letters is None:
            # A string that is held to any term is written without needless escapes.
            return [] if self._options.get("json_allow_general_unicode_escapes", True) else [terms.ANY_TEXT]
        if not set(letters) <= set(_ESCAPES):
            raise refusal((_PLACE, "json_allowed_escapes"), f"may hold only the characters {_ESCAPES}")
        ruled_out = [character for character in _ESCAPED if json.dumps(character)[2] not in letters]
        return [terms.repeat(terms.one_of("".join(ruled_out), negated=True))]

    def _pattern(self, name: str, mark: str) -> Term:
        """Those texts of an option's pattern that JSON allows: the mark and blanks."""
        work = self._work
        try:
            allowed = meet([regex_term(self._options[name], work, dialect="rust"), _padded(mark, None)])
            few = language.texts(allowed, _FEW_TEXTS, work)
            is_unbounded = not language.is_empty(meet([allowed], least=_LONGEST_OWN_BOUND + 1), work)
            if is_unbounded:
                allowed = _capped(allowed, mark, MOST_BLANKS)
            is_empty = language.is_empty(allowed, work)
        except GrammarError as error:
            raise refusal((_PLACE, name), str(error), limit=error.limit) from None
        if is_empty:
            wanted = f'"{mark}" with up to {MOST_BLANKS} blanks on each side' if mark else "a run of JSON's blanks"
            raise refusal((_PLACE, name), f"must match {wanted}")
        return allowed if few is None else terms.union(*map(text, few))


def _padded(mark: str, most: int | None) -> Term:
    return concat(blanks(most), text(mark), blanks(most)) if mark else blanks(most)


def _capped(term: Term, mark: str, most: int | None) -> Term:
    return term if most is None else meet([term, _padded(mark, most)])
