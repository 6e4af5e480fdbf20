"""Cuts a template's text into the units that a marker never splits, so that texts can be compared unit by unit."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from maskwright.frontends.structural_tag.markers import RUNS, escape

_TAG = r"</?[^\s<>\"'=]+>|\[/?[A-Z_]{3,}\]"
_UNITS = re.compile(rf"\s+|{_TAG}|[^\W\d]+|\d+|.", re.DOTALL)


@dataclass(frozen=True)
class Atom:
    """A control token, a tag, a word, a number or a single character. The blanks before it do not count."""

    marker: str
    """In the notation of markers."""
    text: str = field(compare=False)
    blanks: str = field(compare=False)
    gap: str = field(compare=False)
    """The blanks as a marker. They may vary unless they keep two words apart."""
    is_tag: bool = field(compare=False)


Atoms = Sequence[Atom]


def cut(text: str, wholes: re.Pattern[str], runs: dict[str, str], controls: Iterable[str]) -> list[Atom]:
    """`wholes` finds the control tokens and the probes' own words. `runs` has the notation for some of the latter."""
    units: list[str] = []
    for place, part in enumerate(re.split(f"({wholes.pattern})", text)):
        units += [part] if place % 2 else _UNITS.findall(part)
    atoms: list[Atom] = []
    blanks = ""
    for unit in units:
        if unit.isspace():
            blanks += unit
            continue
        before = atoms[-1].text[-1] if atoms else " "
        joins_words = (before.isalnum() or before in "\"'") and unit[0].isalnum()
        joins_name = bool(atoms) and atoms[-1].marker in runs.values() and unit[0] in RUNS["$name"].characters
        gap = blanks if joins_words or joins_name or not blanks else "~" + re.sub(r"[^\n]", " ", blanks)
        is_tag = unit in controls or bool(re.fullmatch(_TAG, unit))
        atoms.append(Atom(runs.get(unit) or escape(unit), unit, blanks, gap, is_tag))
        blanks = ""
    return atoms


def as_marker(atoms: Atoms, *, leading: bool = True) -> str:
    """`leading` keeps the blanks before the first atom. Inside JSON, blanks may come wherever JSON allows them."""
    written = []
    for place, atom in enumerate(atoms):
        pair = atoms[place - 1].text + atom.text if place else ""
        in_json = pair in ('{"', ',"', ':"', ":{", "[{", "},", "}]", '"}', "}}")
        gap = atom.gap if place or leading else ""
        written.append((gap or "~" * in_json) + atom.marker)
    return "".join(written)


def as_text(atoms: Atoms) -> str:
    return "".join(atom.blanks + atom.text for atom in atoms)


def shared_start(first: Atoms, second: Atoms) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((place for place, (one, other) in pairs if one != other), min(len(first), len(second)))


def shared_end(first: Atoms, second: Atoms) -> int:
    return shared_start(first[::-1], second[::-1])


def starts_with(atoms: Atoms, start: Atoms) -> bool:
    return shared_start(atoms, start) == len(start)


def ends_with(atoms: Atoms, end: Atoms) -> bool:
    return shared_end(atoms, end) == len(end)


def without_last(atoms: Atoms, count: int) -> Atoms:
    return atoms[: len(atoms) - count]


def places(atoms: Atoms, text: str) -> list[int]:
    return [place for place, atom in enumerate(atoms) if atom.text == text]
