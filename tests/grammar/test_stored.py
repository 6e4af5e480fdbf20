"""The stored format. tests/library/fuzz.c damages it further, under the sanitizers."""

import os
import pickle
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

import maskwright as mw
from maskwright import _core

FIXTURES = Path(__file__).parent / "stored"
SCHEMA = {
    "type": "object",
    "properties": {
        "price": {"type": "number", "multipleOf": 0.25, "maximum": 9},
        "tags": {"type": "array", "items": {"type": "array", "items": {"type": "integer"}}, "uniqueItems": True},
        "kind": {"enum": ["å", "b"]},
        "code": {"type": "string", "pattern": r"(a)\1"},
    },
    "required": ["price"],
}
GOOD = '{"price": 1.75, "tags": [[1], [2]], "kind": "å", "code": "x", "more": 1}'
BAD = ['{"price": 1.7}', '{"price": 1, "tags": [[], []]}', '{"price": 1, "kind": "a"}', "{}"]


def grammar():
    return mw.json_schema(SCHEMA, on_unsupported="relax")


def sealed(body, version=1):
    return b"\x89MWG\r\n\x1a\n" + struct.pack("<III", version, len(body), zlib.crc32(body)) + body


@pytest.mark.parametrize("version", range(1, _core.STORED_VERSION + 1))
def test_every_version_still_loads(version):
    loaded = mw.Grammar.from_bytes((FIXTURES / f"schema.{version}.mwg").read_bytes())
    assert loaded.matches(GOOD) and not any(map(loaded.matches, BAD))
    assert [(dropped.pointer, dropped.keyword) for dropped in loaded.relaxed] == [
        ("#/properties/code/pattern", "pattern")
    ]

    loaded = mw.Grammar.from_bytes((FIXTURES / f"lark.{version}.mwg").read_bytes())
    vocabulary = mw.Vocabulary([b"a", b"b", b"!", b"<go>", b"</s>"], stop_ids=[4], control_ids=[3])
    assert loaded.captures("<go>ab!", vocabulary) == {"word": "ab"}
    assert not loaded.matches("<go>aba!", vocabulary)


def test_a_pickle_of_the_first_release_still_loads():
    loaded = pickle.loads((FIXTURES / "release-0.1.pickle").read_bytes())
    assert loaded.matches('{"n": 12}') and not loaded.matches('{"n": 13}')
    assert mw.Grammar.from_bytes(loaded.to_bytes()).matches('{"n": 12}')


def test_the_bytes_are_those_that_the_manual_describes():
    limits = mw.Limits(threads=1, search_states=2, call_steps=3, call_bytes=4, reply_steps=1 << 14, token_steps=6)
    stored_limits, code, texts = b"\1\2\3\4\x80\x80\1\6", b"\3\2\2\3", b"\2\1a\2bc"
    assert mw.choice(["a", "bc"], limits=limits).to_bytes() == sealed(stored_limits + code + b"\0" + texts + b"\0")


def test_a_copy_has_the_same_bytes_and_notes():
    original = grammar()
    for copy in mw.Grammar.from_bytes(bytearray(original.to_bytes())), pickle.loads(pickle.dumps(original)):
        assert copy.to_bytes() == original.to_bytes()
        assert copy.relaxed == original.relaxed != ()
    assert original.to_bytes() in pickle.dumps(original)


def test_another_process_writes_the_same_bytes():
    program = f"import maskwright as m; print(m.json_schema({SCHEMA!a}, on_unsupported='relax').to_bytes().hex())"
    printed = subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": "7"})
    assert bytes.fromhex(printed.decode()) == grammar().to_bytes()


def test_limits_are_stored_and_can_be_replaced():
    data = mw.regex("a+", limits=mw.Limits(call_steps=10)).to_bytes()
    vocabulary = mw.Vocabulary([b"a", b""], stop_ids=[1])
    with pytest.raises(mw.LimitError, match="call_steps=10"):
        mw.Matcher(mw.Grammar.from_bytes(data), vocabulary).accept(0)
    assert mw.Matcher(mw.Grammar.from_bytes(data, limits=mw.Limits()), vocabulary).accept(0)


def test_every_cut_and_every_changed_byte_is_refused():
    data = mw.regex("[a-c]+x").to_bytes()
    for size in range(1, len(data)):
        with pytest.raises(mw.GrammarError, match="cut short"):
            mw.Grammar.from_bytes(data[:size])
    for place in range(len(data)):
        with pytest.raises(mw.GrammarError):
            mw.Grammar.from_bytes(data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :])


LIMITS = b"\xff\xff\x7f" * 6


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "no stored grammar"),
        (b'{"type": "object"}', "no stored grammar"),
        (sealed(b"", version=_core.STORED_VERSION + 1), "upgrade maskwright"),
        (sealed(b"abc") + b"\n", "goes on past its end"),
        (sealed(b"abc")[:-1] + b"d", "checksum"),
        (sealed(b"\0" * 6), "limit of the stored grammar"),
        (sealed(LIMITS + b"\xff" * 8 + b"\x7f"), "malformed"),
        (sealed(LIMITS + b"\3\2\2\2\0\1\1\xff\0"), "not UTF-8"),
        (sealed(LIMITS + b"\3\2\4\1\0\0\0"), "no reply can match"),
    ],
)
def test_other_bytes_get_a_reason(data, message):
    with pytest.raises(mw.GrammarError, match=message):
        mw.Grammar.from_bytes(data)
