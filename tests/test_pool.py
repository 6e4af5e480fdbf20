"""Compiles in the caller's thread when they are quick, and otherwise in children."""

import json
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import maskwright as mw
from maskwright import worker
from maskwright.pool import CompilerError, CompilerPool
from maskwright.work import if_quick

SMALL = json.dumps({"type": "array", "items": {"type": "integer"}})
WIDE = json.dumps({"properties": {f"k{number}": {"maxLength": number} for number in range(500)}})
LIMITS = mw.Limits(nesting=20)


@pytest.fixture(scope="module")
def pool():
    pool = CompilerPool(LIMITS, size=2, seconds=600)
    yield pool
    pool.close()


@pytest.fixture
def requests(monkeypatch):
    """Those that have been sent to a child."""
    sent, send = [], worker.send
    monkeypatch.setattr(worker, "send", lambda stream, fields: (sent.append(fields), send(stream, fields)))
    return sent


@pytest.mark.parametrize(
    ("kind", "spec", "options", "is_sent"),
    [
        ("json_schema", SMALL, {"whitespace": "compact"}, False),
        ("json_schema", WIDE, {"key_order": "any"}, True),
        ("json_schema", SMALL + " " * 20_000, {}, True),
        ("json_schema", '{"pattern": "(a)\\\\1"}', {"on_unsupported": "relax"}, False),
        ("regex", "é\\d+", {"dialect": "ecma"}, True),
    ],
)
def test_the_grammar_is_that_of_compile_wherever_it_is_made(pool, requests, kind, spec, options, is_sent):
    assert pool.compile(kind, spec, **options).to_bytes() == mw.compile(kind, spec, limits=LIMITS, **options).to_bytes()
    assert len(requests) == is_sent


def test_a_quick_try_never_relaxes_what_a_whole_compile_would_keep():
    schema = {"type": "string", "pattern": "^" + "|".join(f"\\bw{number}\\b" for number in range(60)) + "$"}
    assert mw.json_schema(schema, on_unsupported="relax").relaxed == ()
    assert if_quick(100, lambda: mw.json_schema(schema, on_unsupported="relax")) is None
    assert if_quick(100_000, lambda: mw.json_schema(schema, on_unsupported="relax")).relaxed == ()


def test_a_refusal_keeps_its_place_and_its_limit(pool):
    with pytest.raises(mw.GrammarError) as caught:
        pool.compile("json_schema", '{"items": {"$ref": "#/gone"}}')
    assert caught.value.pointer == "#/items/$ref"
    with pytest.raises(mw.GrammarError) as caught:
        pool.compile("regex", "(" * 30 + ")" * 30)
    assert caught.value.limit == "nesting"


def test_threads_get_their_own_answers_from_at_most_so_many_children(pool):
    with ThreadPoolExecutor(6) as threads:
        grammars = list(threads.map(lambda count: pool.compile("regex", f"a{{{count}}}"), range(30)))
    assert all(grammar.matches("a" * count) for count, grammar in enumerate(grammars))
    assert len(pool._children.idle) <= 2


def test_a_child_that_died_is_replaced(pool):
    for child in pool._children.idle:
        child.process.kill()
        child.process.wait()
    assert pool.compile("regex", "a").matches("a")


def test_a_compile_that_takes_too_long_ends_its_child_and_no_other_compile(pool, monkeypatch):
    pool.compile("regex", "a")
    child = pool._children.idle[-1]
    psutil.Process(child.process.pid).suspend()
    with monkeypatch.context() as patch, pytest.raises(CompilerError, match="took more than"):
        patch.setattr(pool, "_seconds", 0.001)
        pool.compile("regex", "a")
    assert not psutil.pid_exists(child.process.pid)
    assert pool.compile("regex", "b").matches("b")
