"""URLs that Pydantic's parser, which follows WHATWG's standard, is sure to take.

A *normal* URL is one that the parser writes back unchanged. Only then is its length that of the text.
"""

from __future__ import annotations

from functools import cache, lru_cache
from typing import NamedTuple

from maskwright.frontends.schema.python_types.addresses import ipv4, ipv6
from maskwright.frontends.schema.python_types.context import Context, Core, Json, fixed, string
from maskwright.grammar import terms
from maskwright.grammar.terms import NOTHING, Term, concat, meet, optional, repeat, text, union

_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443, "ftp": 21}
"""The schemes, beside `file`, whose hosts are domains or addresses."""
_PLAIN = r"A-Za-z0-9._~!$&()*+\-"
_PERCENT = "%[0-9A-Fa-f]{2}"


def url(schema: Core, context: Context) -> Json:
    is_normal = context.is_normal or bool(context.option(schema, "strict"))
    needs_host = any(schema.get(name) for name in ("host_required", "default_host", "default_port"))
    form = _Form(
        is_normal,
        has_many_hosts=schema["type"] == "multi-host-url",
        needs_host=needs_host,
        needs_port=context.is_normal and bool(schema.get("default_port")),
        needs_path=context.is_normal and bool(schema.get("default_path")),
    )
    schemes = schema.get("allowed_schemes")
    least, most = context.lengths(schema)
    return string(meet([_urls(form, None if schemes is None else tuple(schemes))], least=least, most=most))


class _Form(NamedTuple):
    is_normal: bool
    has_many_hosts: bool
    needs_host: bool
    needs_port: bool
    needs_path: bool
    """These two would otherwise be filled in with a default."""


@lru_cache(maxsize=64)
def _urls(form: _Form, schemes: tuple[str, ...] | None) -> Term:
    if schemes is None:
        others = meet([fixed("[a-z][a-z0-9+.-]*")], [text(scheme) for scheme in (*_PORTS, "file")])
    else:
        others = union(*(text(scheme) for scheme in schemes if scheme not in (*_PORTS, "file")))
    path, ending = _path(form), _ending(form)
    ways = []
    for scheme, port in _PORTS.items():
        if schemes is None or scheme in schemes:
            located = concat(_hosts(form, port if form.is_normal else None), path if form.is_normal else optional(path))
            ways.append(concat(text(f"{scheme}://"), located))
    if (schemes is None or "file" in schemes) and not form.needs_host:
        ways.append(concat(text("file://"), meet([path], [fixed("(?s)//.*|.*[:|].*")]) if form.is_normal else path))
    after_scheme = [concat(text("//"), _hosts(form, None), path if form.needs_path else optional(path))]
    if not (form.needs_host or form.has_many_hosts):
        after_scheme.append(concat(text("//"), path))
        if not form.needs_path:
            after_scheme.append(meet([repeat(_character(form, "',;=:@/"), 1)], [fixed("(?s)/.*")]))
    ways.append(concat(others, text(":"), union(*after_scheme)))
    return concat(union(*ways), ending)


def _character(form: _Form, more: str) -> Term:
    """Outside RFC 3986, a parser that is not strict takes what it would write back, and letters beyond ASCII."""
    return fixed(f"[{_PLAIN}{more}]|{_PERCENT}" if form.is_normal else rf"[{_PLAIN}{more}'%\[\]^|{{}}\xa1-\ud7ff]")


def _path(form: _Form) -> Term:
    path = concat(text("/"), repeat(_character(form, "',;=:@/"), int(form.needs_path)))
    return meet([path], [fixed(r"(?s).*/(?:\.|%2[eE]){1,2}(?:/.*)?")]) if form.is_normal else path


def _ending(form: _Form) -> Term:
    query, fragment = (repeat(_character(form, more)) for more in (",;=:@/?", ",;=:@/?" + "#" * (not form.is_normal)))
    return concat(optional(concat(text("?"), query)), optional(concat(text("#"), fragment)))


@cache
def _hosts(form: _Form, default_port: int | None) -> Term:
    ports = meet([terms.decimal(0, 65535)], [NOTHING if default_port is None else text(str(default_port))])
    port = concat(text(":"), ports)
    word = f"(?:[{_PLAIN}]|{_PERCENT})"
    user = terms.EMPTY if form.is_normal else optional(fixed(f"{word}+(?::{word}+)?@|:{word}+@"))
    numbered = union(ipv4(), concat(text("["), ipv6(canonical=form.is_normal), text("]")))
    host = concat(user, union(_domain(form.is_normal), numbered), port if form.needs_port else optional(port))
    return concat(host, repeat(concat(text(","), host))) if form.has_many_hosts else host


@cache
def _domain(is_normal: bool) -> Term:
    """A host whose last label is a number must be an address, and a label with `xn--` must be valid Punycode."""
    label = "[a-z0-9_-]+" if is_normal else "[A-Za-z0-9_-]+"
    numbered = r"(?:.*\.)?(?:[0-9]+|0[xX][0-9a-fA-F]*)\.?"
    return meet([fixed(rf"{label}(?:\.{label})*\.?")], [fixed(numbered), fixed(r"(?:.*\.)?[xX][nN]--.*")])
