"""All that is known of one text that fails."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from maskwright.frontends.schema.explaining.position import Position
from maskwright.frontends.schema.explaining.subschemas import Alternative, Subschemas
from maskwright.frontends.schema.kept import KeptSchema
from maskwright.frontends.schema.places import Place, pointer
from maskwright.grammar import Mismatch
from maskwright.grammar.probe import Probe

_NOT_BLANK = re.compile(r"[^ \t\r\n]|\Z")


@dataclass
class Failure:
    kept: KeptSchema
    text: str
    mismatch: Mismatch
    position: Position
    subschemas: Subschemas
    levels: list[list[Alternative]]
    """As `Subschemas.along` gives them."""
    probe_after: Callable[[str], Probe]

    @cached_property
    def probe(self) -> Probe:
        """It stands before the key or the value that fails."""
        return self.probe_after(self.text[: self.position.start])

    @property
    def is_cut_short(self) -> bool:
        return self.mismatch.position == len(self.text)

    @property
    def next_character(self) -> str:
        """The first one of the token that fails. It is empty at the text's end."""
        start = self.skip_blanks(self.position.start)
        return self.text[start : start + 1]

    @property
    def next_member(self) -> int:
        """Where the key or item that fails begins, which may be past a comma that does."""
        start = self.skip_blanks(self.position.start)
        return self.skip_blanks(start + 1) if self.next_character == "," else start

    def skip_blanks(self, start: int) -> int:
        return next(_NOT_BLANK.finditer(self.text, start)).start()

    def because(self, reason: str, place: Place, found: str = "") -> Mismatch:
        """`found` is what the text has in place of the right thing. A bare number is whole where the text ends."""
        is_bare_number = not self.position.containers and found[-1:].isdigit() and found[0] != '"'
        found = self.mismatch.found if self.is_cut_short and not is_bare_number else found and f"found {found}"
        return replace(self.mismatch, found=found, reason=reason, pointer=pointer(place))


def place_of(alternatives: list[Alternative], *keywords: str) -> Place:
    """The one subschema that has any of the keywords, or else the outermost."""
    having = {
        id(part.target.schema): part for parts in alternatives for part in parts if part.keywords.keys() & keywords
    }
    if len(having) == 1:
        return next(iter(having.values())).place
    return next((parts[0].place for parts in alternatives if parts), "#")
