"""The string formats of JSON Schema, as terms over decoded text. They follow the grammars of their RFCs."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from maskwright.frontends.regex import pattern_term
from maskwright.frontends.regex.dialects import PYTHON_LETTERS
from maskwright.grammar.terms import Term, concat, meet, text, union
from maskwright.work import Work

_HEX = "[0-9A-Fa-f]"
_PERCENT = f"%{_HEX}{{2}}"

_FOURTHS = "(?:0[48]|[2468][048]|[13579][26])"
_DATE = (
    "(?:[0-9]{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
    f"|(?:[0-9]{{2}}{_FOURTHS}|(?:00|{_FOURTHS})00)-02-29)"
)
_MINUTE = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_FRACTION = r"(?:\.[0-9]+)?"
_OFFSET = f"(?:[Zz]|[+-]{_MINUTE})"
# A leap second falls at 23:59 UTC. Offsets with minutes would give every minute of the day states of its own.
_LEAP_SECOND = f"23:59:60{_FRACTION}(?:[Zz]|[+-]00:00)|" + "|".join(
    rf"{hour:02}:59:60{_FRACTION}(?:-{23 - hour:02}|\+{hour + 1:02}):00" for hour in range(23)
)
_TIME = f"(?:{_MINUTE}:[0-5][0-9]{_FRACTION}{_OFFSET}|{_LEAP_SECOND})"
_ANY_TIME = f"{_MINUTE}:(?:[0-5][0-9]|60){_FRACTION}{_OFFSET}"

_CLOCK_SPAN = "T[0-9]+(?:H(?:[0-9]+M(?:[0-9]+S)?)?|M(?:[0-9]+S)?|S)"
_DURATION = f"P(?:[0-9]+(?:W|(?:Y(?:[0-9]+M(?:[0-9]+D)?)?|M(?:[0-9]+D)?|D)(?:{_CLOCK_SPAN})?)|{_CLOCK_SPAN})"

_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_GROUP = f"{_HEX}{{1,4}}"


def _term(pattern: str) -> Term:
    """These patterns are few and fixed, so no compile pays for them."""
    return pattern_term(pattern, Work(), PYTHON_LETTERS)


def _ipv6() -> str:
    def groups(most: int) -> str:
        return f"(?:{_GROUP}(?::{_GROUP}){{0,{most - 1}}})?" if most else ""

    heads = [f"(?:{_GROUP}:){{6}}", *(f"{groups(before)}::(?:{_GROUP}:){{{5 - before}}}" for before in range(6))]
    return f"(?:(?:{'|'.join(heads)})(?:{_GROUP}:{_GROUP}|{_IPV4})|{groups(6)}::{_GROUP}|{groups(7)}::)"


_IPV6 = _ipv6()

_UCS = "\xa0-\ud7ff\uf900-\ufdcf\ufdf0-\uffef\U000e1000-\U000efffd" + "".join(
    f"{chr(plane << 16)}-{chr(plane << 16 | 0xFFFD)}" for plane in range(1, 14)
)
_PRIVATE = "\ue000-\uf8ff\U000f0000-\U000ffffd\U00100000-\U0010fffd"


def _uri(*, relative: bool, wide: bool) -> str:
    plain = r"A-Za-z0-9._~!$&'()*+,;=\-"

    def one(more: str) -> str:
        return f"(?:[{plain}{_UCS * wide}{more}]|{_PERCENT})"

    host = rf"(?:\[(?:{_IPV6}|[Vv]{_HEX}+\.[{plain}:]+)\]|{one('')}*)"
    path = f"{one(':@/')}*"
    located = f"//(?:{one(':')}*@)?{host}(?::[0-9]*)?(?:/{path})?"
    scheme = "[A-Za-z][A-Za-z0-9+.-]*:"
    start = f"{scheme}(?:{located}|/?(?:{one(':@')}{path})?)"
    if relative:
        start = f"(?:{scheme})?(?:{located}|/(?:{one(':@')}{path})?|)|{scheme}{one(':@')}{path}|{one('@')}+(?:/{path})?"
    return rf"(?:{start})(?:\?{one(':@/?' + _PRIVATE * wide)}*)?(?:#{one(':@/?')}*)?"


_VARIABLE = rf"(?:[A-Za-z0-9_]|{_PERCENT})(?:\.?(?:[A-Za-z0-9_]|{_PERCENT}))*(?::[1-9][0-9]{{0,3}}|\*)?"
_TEMPLATE = rf"(?:[!#$&-;=?-\[\]_a-z~{_UCS}{_PRIVATE}]|{_PERCENT}|\{{[+#./;?&=,!@|]?{_VARIABLE}(?:,{_VARIABLE})*\}})*"
_POINTER = "(?:/(?:[^~]|~[01])*)?"


def _label(letters: str, longest: int) -> str:
    """Without hyphens in both the third and the fourth place, which mark an encoded label."""
    edge, inner = f"[{letters}]", f"[{letters}-]"
    long = f"{inner}(?:{edge}{inner}|-{edge}){inner}{{0,{longest - 5}}}"
    return f"{edge}(?:(?:{inner}{{0,2}}|{long}){edge})?"


_ASCII_LABEL = _label("A-Za-z0-9", 63)
_DOMAIN = rf"{_ASCII_LABEL}(?:\.{_ASCII_LABEL})*"
_ANY_LABEL = "[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
# Letters that IDNA allows in any context, in labels so short that their Punycode always fits.
_WIDE_LABEL = f"(?:{_label('a-z0-9ß-öø-ÿά-ία-ώа-џ', 16)}|{_label('a-z0-9ぁ-ゖァ-ヺー一-龥가-힣', 10)})"
_WIDE_DOMAIN = rf"{_WIDE_LABEL}(?:\.{_WIDE_LABEL}){{0,3}}"
_ATOM = r"A-Za-z0-9!#$%&'*+/=?^_`{|}~\-"


def _hostname(*, wide: bool) -> Term:
    narrow = meet([_term(_DOMAIN)], most=253)
    return union(narrow, _term(_WIDE_DOMAIN)) if wide else narrow


def _email(*, wide: bool) -> Term:
    local = _term(rf'[{_ATOM}]+(?:\.[{_ATOM}]+)*|"(?:[ !#-\[\]-~]|\\[!-~])*"')
    local_parts = [meet([local], most=64)]
    if wide:  # The limit of 64 counts bytes.
        letters = f"[{_ATOM}\xa1-\ud7ff]+"
        local_parts.append(meet([_term(rf"{letters}(?:\.{letters})*")], most=21))
    address = _term(rf"\[(?:{_IPV4}|IPv6:{_IPV6})\]")
    return concat(union(*local_parts), text("@"), union(_hostname(wide=wide), address))


def _regex() -> str:
    """Patterns that ECMA-262 accepts with and without its `u` flag, with groups up to four deep."""
    escape = rf"\\(?:[dDsSwWfnrtv^$\\.*+?()\[\]{{}}|/]|x{_HEX}{{2}}|u{_HEX}{{4}})"
    spans = "a-[a-z]|A-[A-Z]|" + "|".join(f"{first}-[{first}-9]" for first in range(10))
    member = rf"(?:[^\\\[\]^-]|{escape}|\\-|{spans})"
    bracketed = rf"\[\^?(?:-?{member}(?:{member}|\^)*-?|-)\]"
    ordered = "|".join(f"{least},[{least}-9]" for least in range(10))
    counts = rf"\{{(?:[0-9]{{1,4}},?|{ordered}|[0-9],[1-9][0-9]{{1,3}}|[0-9]{{2}},[1-9][0-9]{{2,3}})\}}"
    pattern = ""
    for depth in range(5):
        groups = rf"|\((?:\?:)?{pattern}\)" if depth else ""
        looks = rf"|\(\?<?[=!]{pattern}\)" if depth == 4 else ""  # One level, as each doubles the size.
        atom = rf"(?:[^\\\[\](){{}}|*+?^$]|{escape}|{bracketed}{groups})"
        pattern = rf"(?:{atom}(?:(?:[*+?]|{counts})\??)?|[|^$]|\\[bB]{looks})*"
    return pattern


_SOURCES: dict[str, Callable[[], str | Term]] = {
    "date": lambda: _DATE,
    "date-time": lambda: f"{_DATE}[Tt]{_TIME}",
    "time": lambda: _TIME,
    "duration": lambda: _DURATION,
    "email": lambda: _email(wide=False),
    "idn-email": lambda: _email(wide=True),
    "hostname": lambda: _hostname(wide=False),
    "idn-hostname": lambda: _hostname(wide=True),
    "ipv4": lambda: _IPV4,
    "ipv6": lambda: _IPV6,
    "uri": lambda: _uri(relative=False, wide=False),
    "uri-reference": lambda: _uri(relative=True, wide=False),
    "iri": lambda: _uri(relative=False, wide=True),
    "iri-reference": lambda: _uri(relative=True, wide=True),
    "uri-template": lambda: _TEMPLATE,
    "uuid": lambda: f"{_HEX}{{8}}-(?:{_HEX}{{4}}-){{3}}{_HEX}{{12}}",
    "json-pointer": lambda: _POINTER,
    "relative-json-pointer": lambda: f"(?:0|[1-9][0-9]*)(?:#|{_POINTER})",
    "regex": _regex,
}

# For each format that is generated in part, a pattern that every valid text matches.
_SUPERSETS = {
    "date-time": f"{_DATE}[Tt]{_ANY_TIME}",
    "time": _ANY_TIME,
    "email": rf'(?s)(?:[{_ATOM}.]+|".*")@(?:[A-Za-z0-9.-]+|\[.*\])',
    "idn-email": r"(?s).+@[^@]+",
    "hostname": rf"(?=.{{1,253}}\Z){_ANY_LABEL}(?:\.{_ANY_LABEL})*",
    "idn-hostname": "[A-Za-z0-9.\x80-\U0010ffff-]+",
    "regex": "(?s).*",
}

FORMATS = frozenset(_SOURCES)


def format_term(name: str) -> Term | None:
    """Texts that have the format; for most formats, all of them. None for an unknown format."""
    return _subset(name) if name in _SOURCES else None


def format_superset(name: str) -> Term | None:
    """Every text that has the format, and for some formats others too. This is the term to negate."""
    return _superset(name) if name in _SUPERSETS else format_term(name)


@cache
def _subset(name: str) -> Term:
    source = _SOURCES[name]()
    return source if isinstance(source, Term) else _term(source)


@cache
def _superset(name: str) -> Term:
    return _term(_SUPERSETS[name])
