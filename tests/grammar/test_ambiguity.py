"""Seeded random grammars that recurse over broad classes, and patterns of many lookaheads, under caps on fuel.

A call may run out at any point. That must leave the matcher where it was, and the shared cache whole.
"""

import itertools
import json
import random
import re
from collections import Counter

import pytest

import maskwright as mw
from tests.grammar.masks import after, allowed, spellings, vocabulary_with

RUNS = [letter * length for letter in "*_a " for length in (2, 3, 5, 8, 13, 21)]
MIXED = ["".join(letters) for letters in itertools.product("*_ae", repeat=3)]
WORDS = ["red", "ed", "de", "are", "ear", "dare", "read", "e e"]
TOKENS = list(dict.fromkeys([*RUNS, *MIXED, *WORDS]))
VOCABULARY = vocabulary_with(*TOKENS)
CAPS = mw.Limits(call_steps=3_000_000, call_bytes=8 << 20, reply_steps=6_000_000, token_steps=100_000)


def ambiguous_grammar(rng):
    def item(depth):
        draw = rng.random()
        if draw < 0.35:
            return rng.choice([".", "[a-z ]", "[^_]", "[a-z]"])
        if draw < 0.65:
            return rng.choice(["root", "one", "two"])
        return json.dumps(rng.choice("*_ e")) if draw < 0.8 or not depth else f"({ways(depth - 1)}){rng.choice('*?+')}"

    def ways(depth):
        return " | ".join(" ".join(item(depth) for _ in range(rng.randint(1, 3))) for _ in range(rng.randint(1, 3)))

    return "ebnf", "\n".join(f"{name} ::= {ways(1)} | [a-z]" for name in ("root", "one", "two"))


def lookahead_pattern(rng):
    wanted = "".join(f"(?=.*{word})" for word in rng.sample(WORDS, rng.randint(2, 7)))
    return (
        "regex",
        f"{wanted}(?!.*{rng.choice(['aa', '_e', 'dd'])}).{{{rng.choice([0, 30])},{rng.choice([40, 60, 500])}}}",
    )


def by_accepting(matcher):
    """The mask by definition: the tokens that the parser takes, one at a time."""
    return {token for token in range(VOCABULARY.size) if matcher.grammar_allows(token)}


@pytest.mark.parametrize("make", [ambiguous_grammar, lookahead_pattern])
def test_each_works_or_stops_at_its_cap(make):
    outcomes = Counter()
    for seed in range(25):
        rng = random.Random(seed)
        kind, spec = make(rng)
        vocabulary = vocabulary_with(*TOKENS)
        matcher = mw.Matcher(mw.compile(kind, spec, limits=CAPS), vocabulary)
        judge = mw.Matcher(mw.compile(kind, spec), VOCABULARY)
        try:
            while len(judge.tokens) < 4 and (options := allowed(matcher) - set(vocabulary.stop_ids)):
                assert options == by_accepting(judge) - set(vocabulary.stop_ids), (spec, judge.tokens)
                token = rng.choice(sorted(options.intersection(range(256, vocabulary.size)) or options))
                assert matcher.accept(token) and judge.accept(token)
            outcomes["works"] += 1
        except mw.LimitError as error:
            outcomes[error.limit] += 1
            assert matcher.tokens == judge.tokens
        assert vocabulary.native.cached_bytes < 5 * CAPS.call_bytes
    assert outcomes["works"] >= 20 and outcomes.keys() <= {"works", "call_steps", "call_bytes", "reply_steps"}


@pytest.mark.parametrize("make", [ambiguous_grammar, lookahead_pattern])
@pytest.mark.parametrize("seed", range(100, 106))
def test_running_out_at_any_point_spoils_nothing(make, seed):
    rng = random.Random(seed)
    kind, spec = make(rng)
    budget, failures = rng.choice([None, 40]), 0
    expected = allowed(after(mw.compile(kind, spec), vocabulary_with(*TOKENS), max_tokens=budget))
    vocabulary = vocabulary_with(*TOKENS)
    for steps in (int(300 * 1.3**power) for power in itertools.count()):
        try:
            matcher = mw.Matcher(mw.compile(kind, spec, limits=mw.Limits(call_steps=steps)), vocabulary, budget)
            try:
                options = allowed(matcher)
            except mw.LimitError:
                failures += 1
                options = allowed(matcher)  # in the same workspace, after what the failure has left there
            break
        except (mw.GrammarError, mw.LimitError) as error:
            assert error.limit == "call_steps"
            failures += 1
    assert failures and options == expected


def test_a_run_inside_a_loop_leaves_a_token_once_at_each_place():
    vocabulary = vocabulary_with(" " * 24 + "\n")
    grammar = mw.ebnf('root ::= ([a-z ]+ | "*" root "*")+', limits=CAPS)
    assert "*" in spellings(after(grammar, vocabulary)) and vocabulary.native.cached_bytes < 100_000


def test_emphasis_over_any_character_works():
    grammar = mw.ebnf('root ::= (. | "*" root "*" | "_" root "_" | "`" root "`")*', limits=CAPS)
    assert spellings(after(grammar, VOCABULARY, "Some *bold* and _slanted `code`_ words. " * 3)) >= {*TOKENS, ""}


@pytest.mark.parametrize("budget", [None, 14])
@pytest.mark.parametrize("seed", range(6))
def test_keys_of_many_patterns_have_the_values_of_all_that_they_match(seed, budget):
    rng = random.Random(seed)
    digits = {word: set(rng.sample(range(6), 4)) for word in WORDS[:5]}
    schema = {
        "type": "object",
        "minProperties": 1,
        "patternProperties": {word: {"enum": sorted(values)} for word, values in digits.items()},
        "additionalProperties": rng.choice([False, {"const": 9}]),
    }
    vocabulary = vocabulary_with(
        *WORDS, *(f'{end}":{digit}' for end in ("", "d", "e", "ar") for digit in (0, 1, 2, 9)), '":'
    )
    matcher = mw.Matcher(mw.json_schema(schema, whitespace="compact"), vocabulary, budget)
    plain = {*b'{}":,0123459ader', *range(256, vocabulary.size)}
    while not matcher.is_stopped and len(matcher.tokens) < 40:
        options = allowed(matcher)
        assert options == {token for token in range(vocabulary.size) if matcher.fork().accept(token)}
        assert matcher.accept(rng.choice(sorted(options & plain or options)))
    assert budget is None or len(matcher.tokens) <= budget
    members = re.findall(r'"([^"]*)":(\d)', vocabulary.decode(matcher.tokens))
    for key, value in members:
        matching = [values for word, values in digits.items() if word in key]
        assert int(value) in (set.intersection(*matching) if matching else {9}), key
    assert members
