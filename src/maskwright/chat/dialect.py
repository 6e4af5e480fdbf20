"""A model's styles as its vocabulary spells them.

The parser reads text in which each control token of a marker is one *symbol*: a lone surrogate, which decoded bytes
never hold. So a marker's control token and its mere letters differ for the parser, exactly as they do for the masks.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import astuple, is_dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from operator import itemgetter
from os.path import commonprefix

import numpy as np
from numpy.typing import NDArray

from maskwright.chat.scanner import Pattern
from maskwright.chat.styles import ThinkingStyle, ToolStyle
from maskwright.errors import DeadEndError
from maskwright.frontends.structural_tag.markers import BLANKS, first_literal, pieces
from maskwright.frontends.structural_tag.parameters import ParameterStyle
from maskwright.grammar import Matcher
from maskwright.masks import allocate_mask
from maskwright.vocabulary import Vocabulary

_FIRST_SYMBOL = 0xD800
_MOST_TOKENS = 1 << 20
"""No tokenizer has more, though its logits may be wider."""


def any_of(texts: Iterable[str]) -> re.Pattern[str]:
    """Finds the leftmost of the texts, and there the longest."""
    return re.compile(_branches(sorted(set(filter(None, texts)))) or "(?!)")


def _branches(texts: list[str]) -> str:
    """Sorted texts as a trie, since a flat list would be tried in full, a thousand strong, at every `<`."""
    ways = []
    for _, grouped in groupby(filter(None, texts), key=itemgetter(0)):
        group = list(grouped)
        shared = commonprefix(group)  # noqa: RUF071  (characters are what is meant)
        ways.append(re.escape(shared) + _branches([text[len(shared) :] for text in group]))
    return f"(?:{'|'.join(ways)}){'' if texts[0] else '?'}" if ways else ""


def _literals(described: object) -> Iterator[str]:
    """The fixed texts of all the markers in some styles."""
    if is_dataclass(described) and not isinstance(described, type):
        described = astuple(described)
    if isinstance(described, str):
        yield from (piece for piece in pieces(described) if isinstance(piece, str))
    elif isinstance(described, tuple):
        for part in described:
            yield from _literals(part)


class Dialect:
    def __init__(self, vocabulary: Vocabulary, tool_style: ToolStyle, thinking_style: ThinkingStyle | None) -> None:
        self.vocabulary, self.tool_style, self.thinking_style = vocabulary, tool_style, thinking_style
        self.stop_ids = frozenset(vocabulary.stop_ids)
        usable = sorted(token for token in vocabulary.control_ids | self.stop_ids if token < vocabulary.size)
        controls = {vocabulary.token_bytes(token).decode(errors="replace"): token for token in reversed(usable)}
        self._controls = any_of(controls)
        used = dict.fromkeys(self._controls.findall("\0".join(_literals((tool_style, thinking_style)))))
        self._symbol_of = {text: chr(_FIRST_SYMBOL + index) for index, text in enumerate(used)}
        self._letters = {ord(symbol): text for text, symbol in self._symbol_of.items()}
        self.symbols = {controls[text]: symbol for text, symbol in self._symbol_of.items()}
        """The symbol of each control token or stop token that a marker holds."""
        end = tool_style.parameters.end if isinstance(tool_style.parameters, ParameterStyle) else ""
        self.seals_values = self.symbolic(end) != end
        """Whether the marker that closes a parameter holds a control token, which no value can."""
        self.pattern = lru_cache(maxsize=256)(self._pattern)
        """What the parser looks for to find any of some markers."""

    def _pattern(self, *markers: str) -> Pattern:
        return Pattern([[self.symbolic(p) if isinstance(p, str) else p for p in pieces(marker)] for marker in markers])

    def symbolic(self, marker: str) -> str:
        return self._controls.sub(lambda found: self._symbol_of.get(found[0], found[0]), marker)

    def letters(self, text: str) -> str:
        return text if text.isascii() else text.translate(self._letters)

    def may_begin(self, start: Matcher, marker: str) -> bool:
        """Whether a reply can begin with the marker's first literal text. `start` is a new matcher, and stays one."""
        token_of = {symbol: token for token, symbol in self.symbols.items()}
        spelled: list[int] = []
        for character in self.symbolic(first_literal(marker)):
            spelled += [token_of[character]] if character in token_of else self.byte_tokens(character.encode())
        return all(map(start.fork().accept, spelled))

    def may_begin_blank(self, start: Matcher) -> bool:
        """Likewise for a blank. This asks the mask, since a grammar may allow whole tokens and not their letters."""
        matcher, mask = start.fork(), allocate_mask(1, self.vocabulary.size)
        if self.vocabulary.drops_leading_space:
            for space in self.byte_tokens(b" "):
                matcher.accept(space)
        try:
            matcher.fill_mask(mask)
        except DeadEndError:
            return False
        return bool((mask[0, self._blank_starts // 32] >> self._blank_starts % 32 & 1).any())

    def byte_tokens(self, text: bytes) -> list[int]:
        return [self._single_bytes[byte] for byte in text if byte in self._single_bytes]

    @cached_property
    def _blank_starts(self) -> NDArray[np.int64]:
        """The tokens that begin with a blank."""
        blanks = tuple(blank.encode() for blank in BLANKS)
        tokens = range(min(self.vocabulary.size, _MOST_TOKENS))
        return np.flatnonzero([self.vocabulary.token_bytes(token).startswith(blanks) for token in tokens])

    @cached_property
    def _single_bytes(self) -> dict[int, int]:
        found: dict[int, int] = {}
        reserved = self.vocabulary.control_ids | self.stop_ids
        for token in range(min(self.vocabulary.size, _MOST_TOKENS)):
            if len(piece := self.vocabulary.token_bytes(token)) == 1 and token not in reserved:
                found.setdefault(piece[0], token)
                if len(found) == 256:
                    break
        return found
