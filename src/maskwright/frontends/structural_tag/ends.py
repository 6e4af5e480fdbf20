"""What ends the nearest tag round a format. Free text and free tokens inside the tag stop there."""

from __future__ import annotations

from dataclasses import dataclass

from maskwright.frontends.dispatch import FreeText


@dataclass(frozen=True)
class Ends:
    texts: tuple[str, ...] = ()
    """None of them is empty."""

    def free_text(self, triggers: tuple[str, ...] = (), banned: tuple[str, ...] = ()) -> FreeText:
        return FreeText(triggers + self.texts, banned)
