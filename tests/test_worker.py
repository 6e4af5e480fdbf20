"""The compile worker, spoken to as a parent does."""

import struct
import subprocess

import pytest

import maskwright as mw
from maskwright import _core, worker
from tests import models


@pytest.fixture(scope="module")
def ask():
    with subprocess.Popen(worker.command(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={}, cwd="/") as child:
        assert worker.receive(child.stdout)[:3] == [b"maskwright", b"1", b"%d" % _core.STORED_VERSION]

        def ask(*fields):
            worker.send(child.stdin, fields)
            return worker.receive(child.stdout)

        yield ask
    assert child.returncode == 0


def test_a_spec_compiles_with_its_options(ask):
    answer = ask(b"compile", b"json_object", b"", b'{"whitespace": "compact", "limits": {"threads": 77}}')
    assert (
        worker.grammar_of(answer).to_bytes()
        == mw.json_object(whitespace="compact", limits=mw.Limits(threads=77)).to_bytes()
    )


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("json_schema", '{"items": {"type": 3}}'),
        ("ebnf", "root ::= a\na ::= b"),
        ("regex", "(" * 99),
        ("regex", r"(a)\1"),
    ],
)
def test_a_refusal_keeps_its_place_and_limit(ask, kind, spec):
    with pytest.raises(mw.GrammarError) as direct:
        mw.compile(kind, spec)
    with pytest.raises(mw.GrammarError) as remote:
        worker.grammar_of(ask(b"compile", kind.encode(), spec.encode(), b""))
    for field in ("reason", "pointer", "line", "column", "limit"):
        assert getattr(remote.value, field) == getattr(direct.value, field)


@pytest.mark.parametrize(
    ("request_fields", "message"),
    [
        ((b"compile", b"regex", b"\xff", b""), b"byte 1 of the spec"),
        ((b"compile", b"regex", b"a", b"[1]"), b"must be a JSON object"),
        ((b"compile", b"regex", b"a", b'{"limits": {"size": 1}}'), b"fields of Limits"),
        ((b"compile", b"regex", b"a", b'{"spec": 1}'), b"not an option"),
        ((b"compile", b"yaml", b"a", b""), b"not a kind"),
        ((b"tokenizer", b'{"model": 1}'), b"not laid out"),
        ((b"dance",), b"the compiler failed"),
    ],
)
def test_a_bad_request_gets_an_error(ask, request_fields, message):
    answer = ask(*request_fields)
    assert answer[0] == b"error" and message in answer[2]


def test_a_tokenizer_gives_the_tokens_of_its_vocabulary(ask, tiny_vocabulary):
    name, sizes, joined, controls, drops = ask(b"tokenizer", models.byte_level_tokenizer().to_str().encode())
    tokens = [tiny_vocabulary.token_bytes(token) for token in range(len(sizes) // 4)]
    assert (name, joined, drops) == (b"tokens", b"".join(tokens), b"0")
    assert [size for (size,) in struct.iter_unpack("<I", sizes)] == [*map(len, tokens)]
    assert {token for (token,) in struct.iter_unpack("<I", controls)} == tiny_vocabulary.control_ids
