"""Random patterns give the verdicts of their dialect's own engine. docs/grammars.md lists what is left out here."""

import functools
import random

import pytest

import maskwright as mw
from tests.peers import verdicts

ODD = [
    "A",
    "é",
    "É",
    "ı",
    "ſ",
    "\u212a",
    "k",
    "٣",
    "²",
    "\u0301",
    "\r",
    "\x1c",
    "\x85",
    "\ufeff",
    "😀",
    *"_ &[]~^:,+\a\x1b",
]
SAMPLES = verdicts.rows("ab1-\n", 3) + [row for odd in ODD for row in verdicts.rows(["a", odd], 2)]

SHORTHANDS = [r"\d", r"\w", r"\s", r"\D", r"\W", r"\S"]
ATOMS = [*"ab1-.é", "", "ab", r"\n", r"\a", r"\.", r"\u00e9", r"\u{1F600}", r"\U0001F600", *SHORTHANDS]
MEMBERS = [*"ab1é&~:", "a-k", "A-Z", "0-9", r"\n", r"\-", r"\]", *SHORTHANDS]
REPEATS = ["*", "+", "?", "{2}", "{1,2}", "{2,}", "{0}", "*?", "+?", "{1,2}?"]

RUST_ATOMS = [*ATOMS, *"Aik ", r"\pL", r"\PN", r"\p{Lu}", r"\x61", r"\x{2d}", "(?i)", "(?-i)", "(?s)", "(?x)", "(?R)"]
RUST_MEMBERS = [*MEMBERS, *"-]^+ K", "&&", "--", "~~", "[:alpha:]", "[:^digit:]", "[:punct:]", "[:upper:]", r"\pL"]
RUST_GROUPS = ["(%s)", "(?:%s)", "(?i:%s)", "(?s-i:%s)", "(?x:%s)", "(?-u:%s)", "(?U:%s)"]


def random_class(rng, members, depth):
    items = [
        random_class(rng, members, depth - 1) if depth and rng.random() < 0.3 else rng.choice(members)
        for _ in range(rng.randint(1, 4))
    ]
    return f"[{rng.choice(['', '', '^'])}{''.join(items)}]"


def random_pattern(rng, leaf, groups, repeats, depth):
    if depth == 0 or rng.random() < 0.2:
        return leaf()
    first, second = (random_pattern(rng, leaf, groups, repeats, depth - 1) for _ in range(2))
    group = rng.choice(groups)
    return rng.choice([first + second, group % f"{first}|{second}", group % first + rng.choice(repeats)])


def random_ecma(rng):
    def leaf():
        return rng.choice([*ATOMS, r"\e", r"\cJ", r"\_"]) if rng.random() < 0.6 else random_class(rng, MEMBERS, 0)

    pattern = random_pattern(rng, leaf, ["(%s)", "(?:%s)", "(?<name>%s)"], REPEATS, rng.randint(0, 3))
    return rng.choice(["%s", "^%s$"]) % pattern


def random_rust(rng):
    def leaf():
        return rng.choice(RUST_ATOMS) if rng.random() < 0.5 else random_class(rng, RUST_MEMBERS, 2)

    pattern = random_pattern(rng, leaf, RUST_GROUPS, [*REPEATS, "++", "{ 1, 2 }{2}", " ?"], rng.randint(0, 3))
    return rng.choice(["%s", "^%s$", r"\A%s\z", "(?i)%s"]) % pattern


@functools.cache
def llguidance_tokenizer(llguidance):
    class Tokenizer:
        eos_token_id, bos_token_id, special_token_ids = verdicts.STOP, None, sorted(verdicts.VOCABULARY.control_ids)
        tokens = verdicts.TOKENS

        def __call__(self, text):
            return list(text if isinstance(text, bytes) else text.encode())

    return llguidance.LLTokenizer(llguidance.TokenizerWrapper(Tokenizer()))


def llguidances(pattern):
    """None if it refuses the pattern."""
    llguidance = pytest.importorskip("llguidance")
    grammar = llguidance.LLMatcher.grammar_from_regex(pattern)
    start = llguidance.LLMatcher(llguidance_tokenizer(llguidance), grammar, log_level=0)

    def takes(row):
        matcher = start.deep_copy()
        return matcher.try_consume_tokens(row) == len(row) and matcher.is_accepting()

    return None if start.is_error() else takes


@pytest.mark.parametrize("seed", range(4))
def test_rust_is_llguidances(seed):
    rng, compared = random.Random(seed), 0
    for pattern in (random_rust(rng) for _ in range(40)):
        if theirs := llguidances(pattern):
            compared += 1
            assert verdicts.disagreements(functools.partial(mw.regex, pattern, "rust"), theirs, SAMPLES) == [], pattern
    assert compared > 15


@pytest.mark.parametrize("seed", range(4))
def test_ecma_is_xgrammars(xgrammar, seed):
    rng = random.Random(seed)
    for pattern in (random_ecma(rng) for _ in range(40)):
        theirs = verdicts.xgrammars(xgrammar, xgrammar.Grammar.from_regex(pattern))
        assert verdicts.disagreements(functools.partial(mw.regex, pattern, "ecma"), theirs, SAMPLES) == [], pattern
