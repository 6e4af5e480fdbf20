"""Proposes the ways in which a template may be writing a call's arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from maskwright.chat.inference.atoms import (
    Atom,
    Atoms,
    as_marker,
    as_text,
    places,
    shared_end,
    shared_start,
    starts_with,
    without_last,
)
from maskwright.chat.inference.probes import KEY, NAME, NUMBER, OTHER_KEY, OTHER_VALUE, VALUE, Probes, Unreadable
from maskwright.chat.styles import ArgumentStyle
from maskwright.frontends.structural_tag.keywords import LiteralStyle
from maskwright.frontends.structural_tag.markers import escape, spell
from maskwright.frontends.structural_tag.nested import NestedStyle
from maskwright.frontends.structural_tag.parameters import ParameterStyle

_MOST_SPLITS = 4
_CDATA = "<![CDATA[", "]]>"
_SAMPLES: list[tuple[str, str, Any, str]] = [
    ("number", "countkey", NUMBER, str(NUMBER)),
    ("number", "ratiokey", 2.5, r"2\.5"),
    ("boolean", "flagkey", True, "[Tt]rue"),
    ("null", "nothingkey", None, "null|None"),
    ("array", "wordskey", [VALUE], rf"\[\s*\S{{0,9}}{VALUE}\S{{0,9}}\s*\]"),
    ("object", "recordkey", {"note": VALUE}, rf"\{{\s*.?note[^{{}}]*{VALUE}[^{{}}]*\}}"),
]
"""A JSON type, the key that the probes' tool declares for it, a value, and the ways to write that."""


class Arguments(NamedTuple):
    style: ArgumentStyle
    before: int
    """How many atoms before the first key belong to the arguments."""
    after: int
    """Likewise after the last value, if that is a string."""


class _Parts(NamedTuple):
    """A call of one argument, cut at its key and its value."""

    lead: Atoms
    key: Atom
    middle: Atoms
    value: Atom
    trail: Atoms


def argument_styles(probes: Probes) -> Iterator[Arguments]:
    string = _parts(probes, KEY, VALUE)
    if string is None:
        raise Unreadable("it does not write an argument's key and then its value")
    words = probes.text(calls=[(NAME, {"flagkey": True, "nothingkey": None})])
    has_words = "True" in words or "None" in words
    yield from _as_one_value(string, has_words=has_words)
    number, both = (
        _parts(probes, "countkey", NUMBER),
        probes.reply(calls=[(NAME, {KEY: VALUE, OTHER_KEY: OTHER_VALUE})]),
    )
    if number is None or not (places(both, OTHER_KEY) and places(both, VALUE)):
        raise Unreadable("it leaves out a number, or a second argument")
    second = places(both, OTHER_KEY)[0]
    between = both[places(both, VALUE)[0] + 1 : second]
    wrapping = _CDATA if _CDATA[0] in probes.text(calls=[(NAME, {KEY: "<b>&\n"})]) else None
    wrapped = 0
    if wrapping and as_text(string.middle).endswith(wrapping[0]):  # Every string has it, so look at what is round it.
        wrapped = len(probes.atoms(wrapping[1]))
        middle = without_last(string.middle, len(probes.atoms(wrapping[0])))
        string, between = string._replace(middle=middle, trail=string.trail[wrapped:]), between[wrapped:]
    quote = string.middle[len(number.middle) :]
    is_literal = bool(quote) and starts_with(string.middle, number.middle) and starts_with(string.trail, quote)
    skipped = len(quote) * is_literal
    empty = probes.reply(calls=[(NAME, {})])
    for ends, begins in _splits(string.lead, between[skipped:], string.trail[skipped:], empty, is_literal):
        end, first = string.trail[skipped : skipped + ends], string.lead[len(string.lead) - begins :]
        separator, later = between[skipped + ends : len(between) - begins], between[len(between) - begins :]
        before_key = _typed(first, number.lead) + string.key.gap
        # Only one of the two places may have blanks.
        spacing = (later[0] if later else both[second]).gap
        joint = as_marker(separator) + ("" if before_key.startswith(spacing) else spacing)
        with suppress(ValueError):
            style: ArgumentStyle
            if is_literal:
                mark = "" if as_text(quote).strip() in "'\"" else as_text(quote).strip()
                after_key = as_marker(number.middle) + "~" + " " * bool(quote[0].blanks)
                after_key = after_key if number.middle else quote[0].blanks
                style = LiteralStyle(before_key, after_key, as_marker(end), joint, mark, has_words and bool(mark))
            else:
                style = _tagged(
                    probes, string, ParameterStyle(before_key, "=", _raw(end), separator=joint, wrapping=wrapping)
                )
            yield Arguments(style, begins, wrapped + skipped + ends)


def _parts(probes: Probes, key: str, value: object) -> _Parts | None:
    atoms = probes.reply(calls=[(NAME, {key: value})])
    keys, values = places(atoms, key), places(atoms, str(value))
    if not (keys and values and keys[0] < values[0]):
        return None
    start, end = keys[0], values[0]
    return _Parts(atoms[:start], atoms[start], atoms[start + 1 : end], atoms[end], atoms[end + 1 :])


def _as_one_value(call: _Parts, *, has_words: bool) -> Iterator[Arguments]:
    """The arguments as one object: JSON's, Python's, or one with marks round its strings."""
    lead, middle, trail = ("".join(atom.text for atom in atoms) for atoms in (call.lead, call.middle, call.trail))
    for quote, style in (('"', None), ('"', LiteralStyle()), ("'", LiteralStyle())):
        if lead.endswith("{" + quote) and middle == f"{quote}:{quote}" and trail.startswith(quote + "}"):
            yield Arguments(style, 2, 2)
    mark = middle[1:]
    if lead.endswith("{") and middle.startswith(":") and mark not in "'\"" and trail.startswith(mark + "}"):
        yield Arguments(LiteralStyle(string_mark=mark, python_words=has_words), 1, len(call.middle))


def _splits(lead: Atoms, between: Atoms, trail: Atoms, empty: Atoms, is_literal: bool) -> list[tuple[int, int]]:
    """Guesses at how many atoms end a value and how many begin a key, the likeliest first.

    `between` lies between two arguments, so it starts as `trail` does and ends as `lead` does. Taking both from a call
    of one argument should leave the `empty` call."""
    ranked = []
    for ends in range(int(not is_literal), shared_start(between, trail) + 1):
        for begins in range(shared_end(between[ends:], lead) + 1):
            fits = [*without_last(lead, begins), *trail[ends:]] == list(empty)
            is_closed = not ends or trail[ends - 1].is_tag or trail[ends - 1].text in ">]})"
            left_over = len(between) - ends - begins
            ranked.append((not fits, not is_closed, left_over, ends, begins))
    return [(ends, begins) for *_, ends, begins in sorted(ranked)[:_MOST_SPLITS]]


def _typed(before_key: Atoms, in_number: Atoms) -> str:
    """A type that comes before the key is only read past, and the schema gives the value its type."""
    others = in_number[len(in_number) - len(before_key) :]
    pairs = zip(before_key, others, strict=False)
    return as_marker([one if one == other else replace(one, marker="$type") for one, other in pairs])


def _raw(end: Atoms) -> str:
    return as_text(end).replace(KEY, "$key")


def _tagged(probes: Probes, string: _Parts, style: ParameterStyle) -> ParameterStyle | NestedStyle:
    """Adds to `style` what follows a key, which may tell the value's type, and how values are spelled."""
    after_string = as_text(string.middle) + string.value.blanks
    labels: list[tuple[str, str]] = []
    spelled: dict[str, str] = {}
    for kind, key, value, spelling in _SAMPLES:
        rest = probes.text(calls=[(NAME, {key: value})]).partition(key)[2]
        closed = re.escape(style.end.replace("$key", key))
        if found := re.match(f"(.*?)({spelling}){closed}", rest, re.DOTALL):
            labels.append((kind, found[1]))
            spelled[kind] = found[2]
    style = replace(style, after_key=escape(after_string))
    in_python = any("'" in spelled.get(kind, "") for kind in ("array", "object"))
    has_words = spelled.get("boolean") == "True" or spelled.get("null") == "None"
    style = replace(style, python_values=in_python, python_words=has_words)
    if "array" not in spelled and (nested := _nested(probes, style)):
        return nested
    if not labels or any(label == after_string for _, label in labels):
        # With no labels, or ones that do not set strings apart, the schema decides.
        varies = {label for _, label in labels} - {after_string}
        other = probes.atoms(min(varies)) if varies else string.middle
        return replace(style, after_key=_typed(string.middle, other) + string.value.blanks) if varies else style
    shared = min(shared_start(string.middle, probes.atoms(label)) for _, label in labels)
    after_key = as_text(string.middle[:shared])
    own = tuple(dict.fromkeys((kind, escape(label[len(after_key) :])) for kind, label in labels))
    style = replace(
        style,
        after_key=escape(after_key),
        string_label=escape(after_string[len(after_key) :]),
        other_label=own[0][1],
        type_labels=own if len({label for _, label in own}) > 1 else (),
    )
    return style if "array" in spelled else _labelled_nested(probes, style) or style


def _nested(probes: Probes, style: ParameterStyle) -> NestedStyle | None:
    """For a template that writes a list's items as parameters too."""
    end, _, name = style.end.partition("</")
    listed = probes.reply(calls=[(NAME, {"wordskey": [VALUE]})])
    item = re.search(rf"(\w+){re.escape(style.after_key)}{VALUE}", as_text(listed))
    if name != "$key>" or item is None:
        return None
    return NestedStyle(replace(style, end=end), style.before_key + item[1] + style.after_key, item_name=item[1])


def _labelled_nested(probes: Probes, flat: ParameterStyle) -> NestedStyle | None:
    """Likewise, where a label says whether a value is a string, a list, an object or anything else."""
    before_string, after_key = spell(flat.string_label), spell(flat.after_key)
    listed = probes.text(calls=[(NAME, {"wordskey": [VALUE, OTHER_VALUE]})]).partition("wordskey" + after_key)[2]
    first, _, second = listed.partition(OTHER_VALUE)[0].partition(VALUE + flat.end)
    item = second.removesuffix(before_string).lstrip()
    record = probes.text(calls=[(NAME, {"recordkey": {KEY: VALUE}})]).partition("recordkey" + after_key)[2]
    array_label = first.removesuffix(item + before_string).rstrip()
    object_label = record.partition(spell(flat.before_key).lstrip() + KEY)[0].rstrip()
    if flat.type_labels or not (item and array_label and object_label):
        return None
    return NestedStyle(flat, "~" + escape(item), escape(object_label), escape(array_label))
