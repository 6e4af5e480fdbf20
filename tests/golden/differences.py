"""The known kinds of difference from xgrammar. In each, xgrammar allows a token that maskwright does not.

A predicate sees the reply so far and the token, as bytes. In both, a control token is spelled as in `SYMBOLS`.
"""

import codecs
import re

from tests.golden.cases import MARKERS

SYMBOLS = {marker.encode(): bytes([0x1C + index]) for index, marker in enumerate(MARKERS)}
"""Bytes that stand for the control tokens. No reply holds them."""

_DSML = SYMBOLS["｜DSML｜".encode()]
_STRING = rb'"(?:[^"\\]|\\.)*"'


def _keys(text):
    """For JSON that may be cut short: whether some object has a key twice, and each key's text, the unfinished too."""
    stack, keys, twice, expects_key = [], [], False, False
    for lexeme in re.findall(_STRING + rb'|".*|[{}\[\],]', text, re.DOTALL):
        if lexeme in b"{[":
            stack.append(set() if lexeme == b"{" else None)
        elif lexeme in b"}]":
            del stack[-1:]
        elif expects_key and lexeme != b",":
            keys.append(lexeme)
            twice = twice or lexeme in stack[-1]
            stack[-1].add(lexeme)
        expects_key = lexeme in b"{," and bool(stack) and stack[-1] is not None
    return twice, keys


def control_token_in_text(before, token, control, allowed):
    """xgrammar reads a control token as its letters. It is text here if ordinary characters are allowed too."""
    return control and {b"j", b"Q", b"%"} <= allowed


def letters_of_a_control_token(before, token, control, allowed):
    """Where a marker has a control token, xgrammar also takes that token's letters."""
    if not before:
        return not control and b"<think>".startswith(token)
    found = re.search(rb"</?(\xef.*)\Z", before + token, re.DOTALL)
    return bool(found) and "｜DSML｜".encode().startswith(found[1])


def leaving_a_marker(before, token, control, allowed):
    """Once the DSML token of a marker has come, xgrammar may still read it as text and go on with any other."""
    for start, rest in ((b"</", b" parameter>"), (b"<", b" calls>")):
        _, begun, written = before.rpartition(start + _DSML)
        if begun and rest.startswith(written) and not rest.startswith((written + token)[: len(rest)]):
            return True
    return False


def invalid_utf8(before, token, control, allowed):
    try:
        codecs.getincrementaldecoder("utf-8")().decode(before + token)
    except UnicodeDecodeError:
        return True
    return (before + token).endswith(b"\xed\xa0")  # Python's decoder waits for the third byte of a surrogate.


def too_many_blanks(before, token, control, allowed):
    return bool(re.search(rb"[ \t\n\r]{33}", before[-32:] + token))


def duplicate_key(before, token, control, allowed):
    return _keys(before + token)[0]


def needless_escape_in_a_key(before, token, control, allowed):
    keys = _keys(before + token)[1]
    return bool(keys and re.search(rb"\\(/|u(?!00[01])[0-9a-fA-F]{4})", keys[-1])) and b"\\" in token


def number_beyond_a_double(before, token, control, allowed):
    found = re.search(rb"(?<=[ :\[])-?[0-9]+(\.[0-9]+)?[eE][-+]?[0-9]+(?=[, ]*\Z)", before + token)
    return bool(found) and abs(float(found[0])) == float("inf")


KINDS = [
    control_token_in_text,
    letters_of_a_control_token,
    invalid_utf8,
    too_many_blanks,
    duplicate_key,
    needless_escape_in_a_key,
    number_beyond_a_double,
    leaving_a_marker,
]
