"""Addresses of the internet: those of hosts, interfaces and networks, and of mail."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any

from pydantic import NameEmail, TypeAdapter

from maskwright.frontends.schema.formats import format_term
from maskwright.frontends.schema.python_types.context import Context, Core, Json, NoValue, fixed, judge
from maskwright.frontends.schema.python_types.strings import of_form
from maskwright.grammar import terms
from maskwright.grammar.terms import ANY_TEXT, Term, concat, meet, one_of, optional, repeat, text, union

_CLASS_NAME = re.compile(r"ip_?v(4|6|any)_?(address|interface|network)", re.IGNORECASE)
_HEX = "0123456789abcdef"
_LONGEST_EMAIL = 254 - 32
"""In characters, of which 32 in the local part may take a second byte."""
_ATOM = r"A-Za-z0-9!#$%&'*+/=?^_`{|}~\-"
_LETTERS = "À-ÖØ-öø-ÿΑ-ΡΣ-Ωά-ώА-я"
"""Beyond ASCII, in two bytes each, and the same in every normal form that is composed."""


def _format(name: str) -> Term:
    term = format_term(name)
    assert term
    return term


def ipv4() -> Term:
    return _format("ipv4")


@cache
def ipv6(*, canonical: bool) -> Term:
    """If `canonical`, `::` stands for all of a run of zeros, and there is no second run."""
    if not canonical:
        return _format("ipv6")
    needless = r".*[A-F.].*|(?:.*:)?0[0-9a-f].*|(?:.*:)?0:0(?::.*)?|(?:.*:)?0::.*|.*::0.*"
    one_left_out = meet([fixed(".*::.*"), fixed(":*(?:[^:]+:+){6}[^:]+:*")])
    return meet([_format("ipv6")], [fixed(needless), one_left_out])


def internet(name: str, inner: Core, context: Context) -> Json | None:
    """By the name of a class of `ipaddress`, or of one of Pydantic's validators."""
    if not (found := _CLASS_NAME.match(name)):
        return None
    versions = (4, 6) if found[1] == "Any" else (int(found[1]),)
    texts = union(*(_internet(version, found[2].lower(), context.canonical) for version in versions))
    return of_form(texts, inner, context.enforcing())


@cache
def _internet(version: int, kind: str, canonical: bool) -> Term:
    address, bits = (ipv4(), 32) if version == 4 else (ipv6(canonical=canonical), 128)
    if kind == "address":
        return address
    if kind == "interface":
        masked = concat(address, text("/"), terms.decimal(0, bits))
    elif version == 4:
        masked = union(*(concat(_ipv4_network(prefix), text(f"/{prefix}")) for prefix in range(bits + 1)))
    else:
        zeros = union(*(concat(_ipv6_ending(prefix), text(f"/{prefix}")) for prefix in range(bits + 1)))
        masked = meet([concat(address, fixed("/[0-9]+")), zeros])
    return masked if canonical else union(masked, address)


def _ipv4_network(prefix: int) -> Term:
    octets = [terms.decimal(0, 255, modulus=2 ** min(max(end - prefix, 0), 8)) for end in (8, 16, 24, 32)]
    return concat(octets[0], *(concat(text("."), octet) for octet in octets[1:]))


def _ipv6_ending(prefix: int) -> Term:
    """Of the texts that are addresses, those with only zeros past so many bits."""
    if not prefix:
        return text("::")
    groups = -(-prefix // 16)
    last, group = _group(16 * groups - prefix), fixed("[0-9a-f]{1,4}:")
    shorter = concat(repeat(group, 1, groups - 1), text(":"))
    ending = concat(repeat(group, groups - 1, groups - 1), last, text("::"))
    spelled_out = concat(optional(concat(fixed("[0-9a-f:]*"), text(":"))), last, text(":0" * (8 - groups)))
    return union(text("::"), shorter, ending, spelled_out)


def _group(zeros: int) -> Term:
    """Hexadecimal digits whose last so many bits are zeros."""
    whole, bits = divmod(zeros, 4)
    return union(text("0"), concat(repeat(one_of(_HEX)), one_of(_HEX[:: 2**bits]), text("0" * whole)))


def email(validate: Any, inner: Core, context: Context) -> Json:
    return of_form(_emails(is_normal=context.is_normal), inner, context)


def named_email(validate: Any, inner: Core, context: Context) -> Json:
    if context.hashed and NameEmail.__hash__ is None:
        raise NoValue(context.place, "a NameEmail cannot be hashed, so it is no key and in no set")
    address, word = _emails(is_normal=context.canonical), f"[{_ATOM}{_LETTERS}{'.' * _names_have_dots()}]+"
    quoted = terms.NOTHING if context.canonical else fixed(f'"[{_ATOM}{_LETTERS} .,@]+"')
    names = meet([union(fixed(f"{word}(?: {word})*"), quoted)], most=_LONGEST_EMAIL)
    named = concat(names, text(" <"), address, text(">"))
    return of_form(named if context.canonical else union(address, named), inner, context.enforcing())


@cache
def _names_have_dots() -> bool:
    return judge(TypeAdapter(NameEmail).core_schema)('"A. N. Other <a@example.org>"')


@cache
def _emails(*, is_normal: bool) -> Term:
    """What the package `email_validator` takes. It writes a domain, and some local parts, in small letters."""
    reserved = "|".join(map(re.escape, import_module("email_validator").SPECIAL_USE_DOMAIN_NAMES))
    domains = meet([_format("idn-hostname"), fixed(r".*\..*[A-Za-z]")], [fixed(rf"(?ai)(?:.*\.)?(?:{reserved})")])

    def local_parts() -> Iterator[Term]:
        for letters, most in ((_ATOM, 64), (_ATOM + _LETTERS, 32)):
            yield meet([fixed(rf"[{letters}]+(?:\.[{letters}]+)*")], most=most)

    capitals = [concat(ANY_TEXT, fixed("[A-Z]"), ANY_TEXT)] if is_normal else []
    return meet([concat(union(*local_parts()), text("@"), domains)], capitals, most=_LONGEST_EMAIL)
