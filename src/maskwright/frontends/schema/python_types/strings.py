"""Strings, their patterns, and the types that are strings of some form."""

from __future__ import annotations

import zoneinfo
from collections.abc import Iterator
from functools import cache
from typing import Any

from maskwright.frontends.schema.formats import format_term
from maskwright.frontends.schema.python_types.context import LENGTHS, Context, Core, Json, fixed, string
from maskwright.frontends.schema.python_types.patterns import pattern_texts
from maskwright.grammar import terms
from maskwright.grammar.terms import Term, concat, meet, union

CONSTRAINTS = (*LENGTHS, "pattern", "strip_whitespace", "to_lower", "to_upper", "ascii_only")

_UNCHANGED_BY = {
    "strip_whitespace": r"(?s)(?:\P{White_Space}(?:.*\P{White_Space})?)?",
    "to_lower": r"\P{Changes_When_Lowercased}*",
    "to_upper": r"\P{Changes_When_Uppercased}*",
}
_CARD_LENGTHS = {"4": (13, 16, 19), "5[1-5]": (16,), "3[47]": (15,)}


def text(schema: Core, context: Context) -> Json:
    """Pydantic strips, then checks the length and the pattern, and changes the case last."""
    least, most = context.lengths(schema, "str_")
    engine = context.option(schema, "regex_engine")
    required = [pattern_texts(pattern, engine, context) for pattern in context.every(schema, "pattern")]
    for change, unchanged in _UNCHANGED_BY.items():
        matters = context.is_normal or (change == "strip_whitespace" and (least or required))
        if matters and any(context.every(schema, change, f"str_{change}")):
            required.append(fixed(unchanged))
    if any(context.every(schema, "ascii_only")):
        required.append(fixed(r"[\x00-\x7f]*"))
    lengths = ({"minLength": least} if least else {}) | ({} if most is None else {"maxLength": most})
    return string(meet(required)) | lengths


def of_form(texts: Term, inner: Core, context: Context) -> Json:
    """The strings of `inner`, to which a config's lengths apply, that are also among `texts`."""
    written = context.read(inner, context)
    return {"allOf": [written, string(texts)]} if written not in ({}, {"type": "string"}) else string(texts)


def uuid(schema: Core, context: Context) -> Json:
    digit = "[0-9a-f]" if context.canonical else "[0-9a-fA-F]"
    version, variant = digit, digit
    if schema.get("version"):
        version, variant = str(schema["version"]), "[89ab]" if context.canonical else "[89abAB]"
    return string(fixed(f"{digit}{{8}}-{digit}{{4}}-{version}{digit}{{3}}-{variant}{digit}{{3}}-{digit}{{12}}"))


def path(validate: Any, inner: Core, context: Context) -> Json:
    if not context.canonical:
        return context.read(inner, context.enforcing())
    names = meet([fixed(r"/?[^/\\]+(?:/[^/\\]+)*")], [fixed(r"(?s)(?:.*/)?\.(?:/.*)?")])
    return of_form(names, inner, context.enforcing())


def import_path(context: Context) -> Json:
    return string(fixed(r"(?a)[^\W\d]\w*(?:\.[^\W\d]\w*)*(?::[^\W\d]\w*)?"))


def regex(validate: Any, inner: Core, context: Context) -> Json:
    """Python needs a lookbehind to have one width."""
    patterns = format_term("regex")
    assert patterns
    return of_form(meet([patterns], [fixed(r"(?s).*\(\?<.*")]), inner, context.enforcing())


def time_zone(validate: Any, inner: Core, context: Context) -> Json:
    context.enforcing()
    return {"enum": _time_zones()}


@cache
def _time_zones() -> list[str]:
    return sorted(zoneinfo.available_timezones())


def card_number(validate: Any, inner: Core, context: Context) -> Json:
    return of_form(_card_numbers(), inner, context)


@cache
def _card_numbers() -> Term:
    def alternatives() -> Iterator[Term]:
        for length in range(12, 20):
            other_brands = [fixed(f"{start}.*") for start, lengths in _CARD_LENGTHS.items() if length not in lengths]
            yield meet([_luhn(length, 0)], other_brands)

    return union(*alternatives())


@cache
def _luhn(length: int, total: int) -> Term:
    """So many digits that bring a sum to a multiple of ten, when every second one from the right counts double."""
    if not length:
        return terms.NOTHING if total else terms.EMPTY
    worth = [digit if length % 2 else sum(divmod(2 * digit, 10)) for digit in range(10)]
    return union(*(concat(terms.text(str(at)), _luhn(length - 1, (total + worth[at]) % 10)) for at in range(10)))
