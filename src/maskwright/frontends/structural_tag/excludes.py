"""`excludes` on a schema: texts that no string or key may hold as it is written."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from maskwright.frontends.dispatch import containing
from maskwright.grammar import terms
from maskwright.grammar.terms import Term
from maskwright.work import Work, remembered

_ESCAPES = {character: json.dumps(character)[1:-1] for character in (*map(chr, range(0x20)), '"', "\\")}
_WHOLE_CHARACTERS = re.compile(rf'(?:[^"\\\x00-\x1f]|{"|".join(map(re.escape, _ESCAPES.values()))})*')


class Excludes(NamedTuple):
    """Strings are written `raw`, or `escaped` as in JSON, or some in each way."""

    texts: tuple[str, ...]
    raw: bool
    escaped: bool


@remembered(64)
def strings_without(excludes: Excludes, work: Work) -> Term:
    texts, raw, escaped = excludes
    work.spend(sum(20 + len(text) // 4 for text in texts))
    found = [terms.text(text) for text in texts if raw]
    found += [source for text in texts if escaped for source in _sources(text)]
    return terms.complement(containing(terms.union(*found)))


def _sources(text: str) -> list[Term]:
    """What spells the text once it is escaped: a newline and `o` are written as `\\no`, which holds `no`."""
    sources = [_written_as(text)]
    for character, escape in _ESCAPES.items():
        if text in escape:
            sources.append(terms.text(character))
        for cut in range(1, len(escape)):
            if text.startswith(escape[cut:]):
                sources.append(terms.concat(terms.text(character), _written_as(text[len(escape) - cut :])))
    return sources


def _written_as(text: str) -> Term:
    """The shortest strings whose escaped form starts with the text."""
    whole = _WHOLE_CHARACTERS.match(text)
    assert whole
    decoded, rest = terms.text(json.loads(f'"{whole[0]}"')), text[whole.end() :]
    if not rest:
        return decoded
    begun = "".join(character for character, escape in _ESCAPES.items() if escape.startswith(rest))
    return terms.concat(decoded, terms.one_of(begun))
