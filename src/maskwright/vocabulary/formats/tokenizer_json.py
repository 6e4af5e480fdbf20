"""The `tokenizer.json` of the tokenizers library."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from maskwright.errors import VocabularyError
from maskwright.vocabulary.files import parse_object
from maskwright.vocabulary.pieces import Pieces, Spelling

_MERGES = re.compile(rb'"merges"\s*:\s*\[')


def parse_tokenizer(data: bytes, where: str) -> dict[str, Any]:
    """A tokenizer's description, if possible without its merges.

    Merges say nothing about a token's bytes, and take most of the time and memory of parsing. `tokenizers` writes them
    last, so the text before them usually holds all that is needed."""
    if merges := _MERGES.search(data):
        with suppress(VocabularyError):
            head = parse_object(data[: merges.end()] + b"]}}", where)
            if head.keys() >= {"added_tokens", "pre_tokenizer", "decoder"} and "vocab" in head.get("model", ()):
                return head
    return parse_object(data, where)


def read_description(description: Mapping[str, Any]) -> Pieces:
    vocab, spelling = description["model"]["vocab"], _spelling(description)
    ids = vocab if isinstance(vocab, dict) else {entry[0]: token for token, entry in enumerate(vocab)}
    pieces = Pieces({token: spelling.bytes_of(piece) for piece, token in ids.items()}, spelling, ids)
    for entry in description.get("added_tokens") or ():
        pieces.add(entry["id"], entry["content"], special=bool(entry.get("special")))
    return pieces


def _steps(component: Mapping[str, Any] | None) -> Iterator[Mapping[str, Any]]:
    if component and component["type"] == "Sequence":
        for part in component.get("decoders") or component.get("pretokenizers") or ():
            yield from _steps(part)
    elif component:
        yield component


def _spelling(description: Mapping[str, Any]) -> Spelling:
    advice = "build the Vocabulary from a list of token bytes"
    steps = list(_steps(description.get("decoder")))
    if not steps:  # These two pre-tokenizers are their own decoders.
        steps = [
            step for step in _steps(description.get("pre_tokenizer")) if step["type"] in ("ByteLevel", "Metaspace")
        ]
    if not steps:
        raise VocabularyError(f"the tokenizer has no decoder, so its tokens' bytes are unknown; {advice}")
    spelling, fused = Spelling(), False
    for step in steps:
        kind = step["type"]
        if kind == "ByteLevel":
            spelling.byte_level = fused = True
        elif kind == "ByteFallback":
            spelling.byte_fallback = True
        elif kind == "Fuse":
            fused = True
        elif kind == "Metaspace":
            spelling.replacements.append((step["replacement"], " "))
            spelling.drops_leading_space = step.get("prepend_scheme") != "never" and step.get("add_prefix_space", True)
        elif kind == "Replace" and "String" in step["pattern"] and not fused:
            spelling.replacements.append((step["pattern"]["String"], step["content"]))
        elif kind == "Strip" and fused and (step["content"], step["start"], step["stop"]) == (" ", 1, 0):
            spelling.drops_leading_space = True
        else:
            raise VocabularyError(f"the tokenizer's {kind} decoder does not give each token fixed bytes; {advice}")
    return spelling
