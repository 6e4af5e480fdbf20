"""What `--explain` prints."""

from __future__ import annotations

from typing import Any

from maskwright.grammar import Grammar
from maskwright.grammar.mismatch import quoted, visible
from maskwright.model.overrides import Override, overrides_of, removed_share
from maskwright.model.replies import Reply
from maskwright.vocabulary import Vocabulary

_CONTEXT = 30
"""Characters shown before a place."""


def report(reply: Reply, grammar: Grammar, vocabulary: Vocabulary) -> str:
    overrides = overrides_of(reply, grammar, vocabulary)
    heading = f"The mask overrode the model at {len(overrides)} of {len(reply.drawn)} tokens."
    share = f"The grammar removed {removed_share(reply):.1%} of the model's probability, as a mean over the tokens."
    return "\n".join([heading, *map(_lines, overrides), share])


def fields(reply: Reply, grammar: Grammar, vocabulary: Vocabulary) -> dict[str, Any]:
    """The same for a record of a batch."""
    overrides = [
        each._replace(before=each.before[-_CONTEXT:], probability=round(each.probability, 4))._asdict()
        for each in overrides_of(reply, grammar, vocabulary)
    ]
    return {"overrides": overrides, "removed": round(removed_share(reply), 4)}


def _lines(override: Override) -> str:
    cut = "..." * (len(override.before) > _CONTEXT)
    place = f"after {cut}{visible(override.before[-_CONTEXT:])}" if override.before else "at the start"
    wanted, written = ("the end" if text is None else quoted(text) for text in (override.wanted, override.written))
    choice = f"wanted {wanted} ({override.probability:.1%}), wrote {written}"
    return f"token {override.token}, {place}\n  {choice}: {override.reason}"
