"""libtfgrammar, called as TensorFold calls it."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_int32, c_size_t, c_void_p, create_string_buffer

import pytest

from tests import models

TOKENIZER = models.byte_level_tokenizer(["<call>"])
STOPS, WIDTH, WORDS = (0, 2), 400, 13
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
CALL = {"type": "tag", "begin": "<call>", "content": {"type": "json_schema", "json_schema": CITY}, "end": "."}
TAGS = {"type": "structural_tag", "format": {"type": "triggered_tags", "triggers": ["<call>"], "tags": [CALL]}}


def encode(text):
    return TOKENIZER.encode(text).ids


def text(value):
    data = value.encode()
    return data + b"junk", c_size_t(len(data))


class Host:
    def __init__(self, library, tokenizer=TOKENIZER, stops=STOPS):
        for name in ("open", "compile", "matcher"):
            getattr(library, f"tfg_{name}").restype = c_void_p
        self.library, self.error = library, create_string_buffer(512)
        ids = (c_int32 * len(stops))(*stops)
        self.handle = c_void_p(self.open(*text(tokenizer.to_str()), WIDTH, ids, len(ids), self.error, c_size_t(512)))
        assert self.handle, self.error.value

    def __getattr__(self, name):
        return getattr(self.library, f"tfg_{name}")

    def grammar(self, kind, spec, room=512):
        return c_void_p(self.compile(self.handle, kind, *text(spec), self.error, c_size_t(room)))

    def start(self, kind, spec, written=""):
        grammar = self.grammar(kind, spec)
        assert grammar, self.error.value
        matcher = c_void_p(self.matcher(grammar))
        self.free(grammar)
        assert all(self.accept(matcher, token) == 1 for token in encode(written))
        return matcher

    def allowed(self, matcher, left=None):
        words = (c_int32 * WORDS)(*[0x55555555] * WORDS)
        assert self.fill(matcher, words, WORDS) == 0
        assert left is None or self.budget(matcher, words, WORDS, left) == 0
        return {token for token in range(32 * WORDS) if words[token // 32] >> token % 32 & 1}

    def matches(self, kind, spec, reply):
        matcher = self.start(kind, spec)
        for token in [*encode(reply), STOPS[0]]:
            is_allowed = token in self.allowed(matcher)
            assert self.terminated(matcher) == 0 and self.accept(matcher, token) == is_allowed
            if not is_allowed:
                break
        is_terminated = self.terminated(matcher)
        self.matcher_free(matcher)
        return is_terminated


@pytest.fixture(scope="module")
def host(load):
    host = Host(load("tfgrammar"))
    yield host
    host.close(host.handle)


@pytest.mark.parametrize(
    ("kind", "spec", "good", "bad"),
    [
        (0, "ignored", '{"a": [1]}', " {}"),
        (1, json.dumps(CITY), "{" + " " * 32 + '"city":"é"}', "{" + " " * 33 + '"city":"é"}'),
        (1, json.dumps(CITY), '{"city": ""}', '{"city": "", "x": 1}'),
        (1, '{"type": "object", "properties": {}}', "{}", '{"x": 1}'),
        (1, '{"type": "object"}', '{"x": 1}', "{} "),
        (1, '{"type": "array", "prefixItems": [{"type": "integer"}]}', "[1]", "[1, 2]"),
        (2, r"\d+(<call>)?", "12<call>", "١"),
        (3, '["yes", "a \\"b\\""]', 'a "b"', '"yes"'),
        (4, 'root ::= "(" root ")" | "x"', "((x))", "((x)"),
        (5, json.dumps(TAGS), 'so <call>{"city": "a"}. ok', '<call>{"city": "a", "x": 1}.'),
    ],
)
def test_each_kind(host, kind, spec, good, bad):
    assert host.matches(kind, spec, good) and not host.matches(kind, spec, bad)


def test_a_stop_token_ends_the_reply_until_it_is_rolled_back(host):
    matcher = host.start(2, "a", "a")
    assert host.words(host.handle) == WORDS and host.allowed(matcher) == {*STOPS}
    assert [host.accept(matcher, STOPS[1]), host.terminated(matcher), host.accept(matcher, STOPS[1])] == [1, 1, 0]
    assert [host.rollback(matcher, 3), host.rollback(matcher, 2), host.terminated(matcher)] == [-1, 0, 0]
    assert host.allowed(matcher) == {*encode("a")}


def test_drafts_leave_out_the_last_byte(host):
    matcher, out = host.start(2, "the quick fox(es|y)"), (c_int32 * 20)()
    assert host.drafts(matcher, out, 1) == 1 and out[1] == 0
    assert TOKENIZER.decode(out[: host.drafts(matcher, out, 20)]) == "the quick fo"
    assert host.drafts(host.start(3, '["yes", "no"]'), out, 20) == 0


def test_errors_are_one_line_cut_between_characters(host):
    spec = json.dumps({"properties": {"é\né": {"$ref": "#/gone"}}})
    assert not host.grammar(1, spec) and host.error.value.decode().startswith("#/properties/é é")
    assert not host.grammar(1, spec, room=15) and host.error.value == b"#/properties/"
    assert not host.grammar(6, "") and not host.grammar(-1, "") and b"kind" in host.error.value
    assert not host.open(*text("{}"), WIDTH, None, 0, host.error, c_size_t(512)) and b"tokenizer" in host.error.value


def test_a_budget_narrows_only_the_mask_that_it_is_given(host):
    grammar = host.grammar(2, "q{0,9}ZZ")
    assert host.budget_status(grammar) == host.budget_ready(grammar) == 1
    matcher, (q, z) = c_void_p(host.matcher(grammar)), encode("qZ")
    assert host.budget(matcher, (c_int32 * WORDS)(), WORDS, 5) == 1  # not armed
    assert host.budget(matcher, None, 0, 0) == 0
    for _ in range(3):
        masks = [host.allowed(matcher, left) for left in (3, 1, None, 9, 2)]
        assert masks == [{q, z}, {q, z}, {q, z}, {q, z}, {z}]  # With 1 nothing fits, and the reply is just cut short.
        assert host.accept(matcher, q) == 1
    assert host.rollback(matcher, 2) == 0 and host.allowed(matcher, 2) == {z}


@pytest.mark.parametrize("draws", [12, 14, 20])
def test_a_reply_with_guesses_is_complete_within_its_draws(host, draws):
    for seed in range(20):
        matcher, choose = host.start(1, json.dumps(CITY)), random.Random(seed).choice
        assert host.budget(matcher, None, 0, draws) == 0
        for left in range(draws, 0, -1):
            if guesses := sorted(host.allowed(matcher) - {*STOPS}):
                assert host.accept(matcher, choose(guesses)) == 1
                assert host.allowed(matcher, left - 1) and host.rollback(matcher, 1) == 0
            if tokens := sorted(host.allowed(matcher, left) - {*STOPS}):
                assert host.accept(matcher, choose(tokens)) == 1
        assert STOPS[0] in host.allowed(matcher)
        host.matcher_free(matcher)


def test_threads_compile_and_step_at_once(host):
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda number: host.matches(2, f"x{{{number}}}", "x" * number), range(24)))
    assert host.compiling(host.handle) == 0


def test_a_grammar_outlives_its_compiler_and_no_space_is_dropped(load):
    tokenizer = models.sentencepiece_tokenizer()
    own = Host(load("tfgrammar"), tokenizer, [2])
    grammar = own.grammar(2, "no")
    own.close(own.handle)
    allowed = own.allowed(c_void_p(own.matcher(grammar)))
    assert tokenizer.token_to_id("no") in allowed and tokenizer.token_to_id("▁no") not in allowed
