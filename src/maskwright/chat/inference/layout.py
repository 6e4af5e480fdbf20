"""Proposes whole descriptions: what surrounds the arguments of one call, of several, and a text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from maskwright.chat.inference.atoms import (
    Atoms,
    as_marker,
    ends_with,
    places,
    shared_end,
    shared_start,
    starts_with,
    without_last,
)
from maskwright.chat.inference.parameters import Arguments, argument_styles
from maskwright.chat.inference.probes import ANSWER, KEY, NAME, ONE_CALL, VALUE, Probes, Unreadable
from maskwright.chat.styles import BARE_TEXT, TextStyle, ToolStyle
from maskwright.frontends.structural_tag.keywords import LiteralStyle
from maskwright.frontends.structural_tag.markers import first_literal

INFERRED = "inferred"

_MOST_FIXED_BLANKS = 8
"""As many as any style allows round its calls."""

_SHORTEST_TRIGGER = 8
"""A shorter text that is no tag, such as `[` or `Action:`, is too common to start a call wherever it stands."""


def propose_styles(probes: Probes) -> Iterator[ToolStyle]:
    """Raises `Unreadable`, with the first fault, once there are no more."""
    if not places(probes.reply(calls=ONE_CALL), NAME):
        raise Unreadable("it does not write the name of a past call")
    faults = []
    for arguments in argument_styles(probes):
        try:
            yield _style(probes, arguments)
        except ValueError as error:
            faults.append(str(error).removeprefix(f"{INFERRED}: "))
    raise Unreadable(faults[0] if faults else "its arguments are not JSON, literals or tagged parameters")


def _style(probes: Probes, arguments: Arguments) -> ToolStyle:
    reply = probes.reply(calls=ONE_CALL * 3)
    if len(places(reply, VALUE)) < 3:
        reply = probes.reply(calls=ONE_CALL)
    is_counted = _counts(_outside(reply, arguments))
    lead, *betweens, trail = _outside(_indexed(reply) if is_counted else reply, arguments)
    between = betweens[0] if betweens else [*trail, *lead]
    tail = trail[: shared_start(between, trail)]
    while betweens and len(tail) < len(trail) and tail and tail[-1].text in "</[":  # These begin what follows.
        tail = tail[:-1]
    head = lead[len(lead) - shared_end(between[len(tail) :], lead) :]
    opening, separator = without_last(lead, len(head)), between[len(tail) : len(between) - len(head)]
    if places([*opening, *separator, *trail[len(tail) :]], NAME):
        raise ValueError("its first call is not written like its later ones")

    written = arguments.style
    is_object = written is None or (isinstance(written, LiteralStyle) and not written.after_key)
    before_object = (reply[len(lead)].gap or "~") * is_object
    in_json = is_object and bool(tail) and not tail[0].gap and tail[0].text in "},"
    call = f"{as_marker(head, leading=False)}{before_object}$arguments{'~' * in_json}{as_marker(tail)}"
    text = probes.text(calls=ONE_CALL)
    fields: dict[str, Any] = {
        "opening": _padding(text.removesuffix(text.lstrip())) + _joint(opening, head, leading=False),
        "separator": _joint(separator, between[len(between) - len(head) :], leading=True) if betweens else "",
        "closing": as_marker(trail[len(tail) :]) + _padding(text.removeprefix(text.rstrip())),
        "answer": _answer(probes),
    }
    if fields["answer"].begin:
        fields |= _preamble(probes, lead, opening, head)
    elif not _can_trigger(lead):
        fields["whole_reply"] = True
    if probes.empty_text:
        after_text = as_marker(probes.empty_text, leading=False) + lead[0].gap + fields["opening"]
        fields["other_openings"] = (*fields.get("other_openings", ()), after_text)

    empty = probes.reply(calls=[(NAME, {})])
    empty = _indexed(empty) if is_counted else empty
    inside = without_last(empty[len(opening) :], len(trail) - len(tail))
    if len(inside) != len(head) + len(tail) + 2 * is_object and places(inside, NAME):
        fields["empty_call"] = as_marker(inside, leading=False)
    is_delimited = first_literal(fields["closing"]) or not fields["opening"]
    return ToolStyle(
        INFERRED,
        call,
        parameters=written,
        history_id=probes.history_id,
        one_call=not betweens,
        ends_reply=not (is_delimited and (tail or is_object)),
        **fields,
    )


def _outside(reply: Atoms, arguments: Arguments) -> list[Atoms]:
    """The stretches before, between and after the arguments of a reply's calls."""
    stretches, start = [], 0
    for value in places(reply, VALUE):
        key = start + places(reply[start:], KEY)[0]
        stretches.append(reply[start : key - arguments.before])
        start = value + 1 + arguments.after
    return [*stretches, reply[start:]]


def _counts(stretches: list[Atoms]) -> bool:
    """Whether equal calls are written differently, as they are if they are numbered."""
    return len(stretches) > 3 and stretches[1] != stretches[2]


def _indexed(atoms: Atoms) -> Atoms:
    return [replace(atom, marker="$index") if atom.text.isdecimal() and int(atom.text) < 4 else atom for atom in atoms]


def _joint(atoms: Atoms, following: Atoms, *, leading: bool) -> str:
    """A marker with the blanks after it."""
    gap = following[0].gap if following and (atoms or leading) else ""
    in_json = bool(atoms and following) and atoms[-1].text in "[," and following[0].text == "{"
    return as_marker(atoms, leading=leading) + (gap or "~" * in_json)


def _padding(blanks: str) -> str:
    return "~" * (len(blanks) > _MOST_FIXED_BLANKS)


def _can_trigger(lead: Atoms) -> bool:
    """Whether the first fixed text of a call would hardly stand in ordinary text."""
    if not lead or lead[0].marker.startswith("$"):
        return False
    first = first_literal(as_marker(lead))
    is_rare = first.startswith("<") or (len(first) >= _SHORTEST_TRIGGER and not first.startswith("`"))
    return is_rare or any(atom.is_tag and atom.text in first for atom in lead)


def _answer(probes: Probes) -> TextStyle:
    reply = probes.reply(ANSWER)
    for place in places(reply, ANSWER)[:1]:
        return TextStyle(_joint(reply[:place], reply[place:], leading=False), as_marker(reply[place + 1 :]))
    return BARE_TEXT


def _preamble(probes: Probes, lead: Atoms, opening: Atoms, head: Atoms) -> dict[str, Any]:
    """The fields that describe text before calls, if the template writes any there."""
    reply = probes.reply(ANSWER, ONE_CALL)
    texts, names = places(reply, ANSWER), places(reply, NAME)
    if not (texts and names and places(lead, NAME) and 0 < texts[0] < names[0]):
        return {}
    before, after = reply[: texts[0]], reply[texts[0] + 1 : names[0]]
    begin, start = _joint(before, reply[texts[0] :], leading=False), lead[: places(lead, NAME)[0]]
    if len(after) >= len(start) and ends_with(_fixed(after), _fixed(start)):
        return {"preamble": TextStyle(begin, as_marker(without_last(after, len(start))))}
    if starts_with(opening, before) and after:  # The calls stand inside the text's markers, or close them.
        inside = _joint(opening[len(before) :], head, leading=False)
        return {"preamble": TextStyle(begin), "other_openings": (inside,)}
    return {}


def _fixed(atoms: Atoms) -> Atoms:
    return [atom for atom in atoms if not atom.text.isdecimal()]
