"""Masks as sets, and small vocabularies written out."""

import numpy as np

import maskwright as mw

BYTES = [bytes([byte]) for byte in range(256)]


def members(row):
    return set(np.flatnonzero(np.unpackbits(row.view(np.uint8), bitorder="little")).tolist())


def allowed(matcher):
    """The tokens of the matcher's mask; none at a dead end. The row starts full, so stale bits would show."""
    mask = np.full_like(mw.allocate_mask(1, matcher.vocabulary.size), -1)
    try:
        matcher.fill_mask(mask)
    except mw.DeadEndError:
        return set()
    return members(mask[0])


def vocabulary_with(*words, **options):
    """Every byte as the token of that id, then the words, then the stop token."""
    tokens = [*BYTES, *(word if isinstance(word, bytes) else word.encode() for word in words), b""]
    return mw.Vocabulary(tokens, stop_ids=[len(tokens) - 1], **options)


def after(grammar, vocabulary, text="", **options):
    """A matcher that has read the text byte by byte."""
    matcher = mw.Matcher(grammar, vocabulary, **options)
    for byte in text if isinstance(text, bytes) else text.encode():
        assert matcher.accept(byte)
    return matcher


def spellings(matcher):
    """The allowed tokens as text, with "" for the stop token."""
    return {matcher.vocabulary.token_bytes(token).decode(errors="backslashreplace") for token in allowed(matcher)}
