"""What ends the nearest tag round a format. Free text and free tokens inside the tag stop there."""

from __future__ import annotations

from dataclasses import dataclass

from maskwright.frontends.dispatch import FreeText, Token
from maskwright.frontends.structural_tag.fields import Compile


@dataclass(frozen=True)
class Ends:
    texts: tuple[str, ...] = ()
    """None of them is empty."""
    tokens: tuple[Token, ...] = ()

    def free_text(
        self, compile: Compile, triggers: tuple[str, ...] = (), banned: tuple[str, ...] = (), *, controls: bool = True
    ) -> FreeText:
        """A term can leave out a control token only by its text, so before an end that is an id it has none at all."""
        compile.work.spend(sum(3 + len(text) // 16 for text in (*triggers, *self.texts, *banned)))
        names = tuple(token for token in self.tokens if isinstance(token, str))
        return FreeText(triggers + self.texts, banned, controls and names == self.tokens, names + compile.reserved)
