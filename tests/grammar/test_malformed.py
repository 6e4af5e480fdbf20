"""The core trusts no code: what is malformed is refused, and what it takes cannot crash it."""

import random
from collections import Counter

import pytest

import maskwright as mw
from maskwright import _core
from maskwright.grammar import terms
from maskwright.grammar.language import BYTES, pattern
from maskwright.grammar.nodes import Captured, Counted, Distinct, Sequence, Terminal, Tokens, Words
from maskwright.grammar.program import flatten
from maskwright.work import Work
from tests.grammar.generators import FAMILIES, random_root, random_term
from tests.grammar.masks import after, members, vocabulary_with

TERMINAL, WORDS, SEQUENCE, CHOICE, REPEAT, MEMBERS, TOKENS = range(7)  # as in native/parse/nodes.hpp
CHARS, TEXT, MARKUP, CONCAT, UNION, REPEATED, MEET, DECIMAL = range(8)  # as in native/text/pattern.hpp
LIMITS = mw.Limits(call_steps=300_000, call_bytes=4 << 20)
VOCABULARY = vocabulary_with("ab", '":', "<a>", control_ids=[258])
LETTER = [CHARS, 0, 2, 97, 97]


@pytest.mark.parametrize(
    "code",
    [
        [],
        [99, 0, 0],
        LETTER[:-1],
        [CHARS, 0, 2, 98, 97],
        [CHARS, 0, 2, 0xD800, 0xD800],
        [CHARS, 0, 2, 0, 0x110000],
        [CONCAT, 1, 0, 0],  # It holds itself.
        [CONCAT, 2**40, 0],
        [*LETTER, TEXT, 1, 0, 0],
        [*LETTER, REPEATED, 2, 2, 0, 0, 0, 1],
        [*LETTER, MEET, 1, 3, 0, 2, 0, -1],
        [*LETTER, DECIMAL, 1, 7, 0, 1, 0, 0, 0, 1, 0, 9],
        [DECIMAL, 0, 7, 1, 0, 0, 0, 1, 9, 0],  # From 9 to 0.
        [DECIMAL, 0, 7, 2, 0, 0, 0, 1, 0, 9],  # 9 is no multiple of 2.
        [*LETTER, *(number for depth in range(1000) for number in (REPEATED, 1, 2, depth, 0, 1))],
    ],
)
def test_a_malformed_pattern_is_refused(code):
    with pytest.raises(ValueError, match=r"malformed|pattern|decimal|repeat"):
        _core.Pattern(code)


@pytest.mark.parametrize(
    ("code", "texts"),
    [
        ([], []),
        ([2, CHOICE, 0], []),
        ([1, CHOICE, 0, 0], []),
        ([1, CHOICE, 1, 1], []),
        ([1, 99], []),
        ([1, TERMINAL, 0, 0], []),
        ([1, WORDS, 2], ["a"]),
        ([1, WORDS, 1], ["a", "b"]),
        ([1, REPEAT, 0, -1, 1], []),
        ([1, TOKENS, 0, 0, 1, 5, 4], []),
        ([1, MEMBERS, 2, 0, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0], ["a", "a"]),
        ([1, MEMBERS, 0, 0, 1, 0, 0, 0, -1, 0, 0, 0, 0, 0, 1, 0], []),  # An extra's key is no terminal.
    ],
)
def test_a_malformed_program_is_refused(code, texts):
    with pytest.raises(ValueError, match=r"malformed|node|terminal"):
        _core.Program(code, [], texts, LIMITS)


def damaged(code, rng):
    code = list(code)
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(code))
        code[at : at + rng.choice([1, 1, 1, 1, 0, 2])] = [
            rng.choice([code[at] + 1, code[at] - 1, 0, 1, 2, -1, 2**31 - 2])
        ]
    return code


def parts_of(rng):
    """The arguments of a program, as a front end would give them."""
    node = random_root(rng, rng.choice(FAMILIES))
    wrapped = [node, Counted(node, 4), Captured(node, "all"), Distinct([], node, Words([","]), 2, None, [["a", "b"]])]
    root = Sequence([rng.choice(wrapped), Tokens([(256, 259)], ["<a>"]), Terminal(random_term(rng, 2, markup=True))])
    return flatten(root, Work())._source()


def walk(program, rng):
    matcher, mask = (
        _core.Matcher(program, VOCABULARY.native, rng.choice([None, 20])),
        mw.allocate_mask(1, VOCABULARY.size),
    )
    for _ in range(10):
        matcher.fill_mask(mask)
        matcher.forced_tokens()
        matcher.guess_tokens(8, 0)
        matcher.accept(rng.choice(sorted(members(mask[0]))))


def test_damaged_code_is_refused_or_runs():
    outcomes = Counter()
    for seed in range(1500):
        rng = random.Random(seed)
        code, patterns, texts = parts_of(rng)
        try:
            if patterns and seed % 2:
                at = rng.randrange(len(patterns))
                patterns[at] = _core.Pattern(damaged(patterns[at].__getstate__(), rng))
            else:
                code = damaged(code, rng)
            walk(_core.Program(code, patterns, texts, LIMITS), rng)
            outcomes["runs"] += 1
        except mw.MaskwrightError:
            outcomes["fails"] += 1
        except ValueError:
            outcomes["refused"] += 1
    assert min(outcomes["runs"], outcomes["refused"]) > 100


def test_terms_threads_and_frames_can_be_dumped():
    term = terms.meet([terms.repeat(terms.one_of("abc"), 1)], [terms.text("ab")], most=9)
    assert BYTES.dump(pattern(term), _core.Allowance(LIMITS)) == "all([a-c]{1,})&none(ab){0,9}"
    grammar = mw.Grammar(Sequence([Counted(Terminal(terms.text("abc")), 3), Words(["x"])]))
    assert after(grammar, VOCABULARY, "a")._dump().splitlines() == [
        "2 more tokens of node 1 -> frame 0",
        "  terminal bc -> frame 1",
        "frame 0: item 1 of node 0 -> frame 1",
        "frame 1: stop",
    ]
