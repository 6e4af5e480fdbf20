"""Random grammars have the same short replies here and in llguidance.

They keep clear of the differences that docs/lark.md lists: each terminal shows where it ends, so that a greedy lexer
loses nothing, and each reply is read up to the semicolon that ends it, without ignored text after that.
"""

import json
import random

import llguidance
import numpy as np
import pytest

import maskwright as mw
from tests.grammar.masks import BYTES, allowed, members

STOP, FIRST, SECOND = 256, 257, 258
VOCABULARY = mw.Vocabulary([*BYTES, b"<stop>", b"<first>", b"<second>"], stop_ids=[STOP], control_ids=[FIRST, SECOND])
ALPHABET = {*b"abxy;._-1[", FIRST, SECOND}


class Tokenizer:
    tokens = (*BYTES, b"\xff<stop>", b"\xff<first>", b"\xff<second>")
    eos_token_id, bos_token_id, special_token_ids = STOP, None, (STOP, FIRST, SECOND)

    def __call__(self, text):
        return list(text)


TOKENIZER = llguidance.LLTokenizer(llguidance.TokenizerWrapper(Tokenizer()))


def replies(matcher, options, fork, longest):
    found, pending = set(), [(matcher, ())]
    while pending:
        matcher, tokens = pending.pop()
        following = options(matcher)
        if tokens[-1:] == (ord(";"),):
            found |= {tokens} if STOP in following else set()
        elif len(tokens) < longest:
            pending += [(fork(matcher, token), (*tokens, token)) for token in following & ALPHABET]
    return found


def our_replies(text, longest):
    def options(matcher):
        tokens = allowed(matcher)
        assert tokens, text
        return tokens

    def fork(matcher, token):
        matcher = matcher.fork()
        assert matcher.accept(token)
        return matcher

    try:
        return replies(mw.Matcher(mw.lark(text), VOCABULARY), options, fork, longest)
    except mw.GrammarError as error:
        assert "no reply" in error.reason, text
        return set()


def their_replies(text, longest):
    def options(matcher):
        return members(np.frombuffer(matcher.compute_bitmask(), np.uint8))

    def fork(matcher, token):
        matcher = matcher.deep_copy()
        matcher.consume_token(token)
        return matcher

    def checked(matcher):  # After an error it allows only the stop token.
        tokens = options(matcher)
        return set() if matcher.is_error() else tokens - {STOP} | ({STOP} if matcher.is_accepting() else set())

    matcher = llguidance.LLMatcher(TOKENIZER, llguidance.LLMatcher.grammar_from_lark(text), log_level=0)
    assert not matcher.is_error(), matcher.get_error()
    return replies(matcher, checked, fork, longest)


def counts(rng):
    return rng.choice(["*", "+", "?", "{2}", "{,2}", "{1,}", "{1,2}", "~0 .. 2"])


def pattern(rng, depth):
    """Of the letters a and b, unless it is negated."""
    if not depth or rng.random() < 0.2:
        text = "".join(rng.choices("ab", k=rng.randint(1, 4)))
        substring = rng.choice([{"substring_chars": text}, {"substring_chunks": [text[:1], text[1:], "b"]}])
        plain = ['"a"', '"b"', '"ab"', '""', "/^[ab]+$/", "/a*/", r"/\x62|^aa/", '"A"i', '"a".."b"', r"/\x{61}b?\z/"]
        return rng.choice([*plain, f"%regex {json.dumps(substring)}"])
    one, other = pattern(rng, depth - 1), pattern(rng, depth - 1)
    forms = [f"{one} {other}", f"{one} | {other}", f"{one} & {other}", f"{one} & ~{other} | {pattern(rng, 0)}"]
    return f"({rng.choice([*forms, f'~{one}', f'{one}{counts(rng)}', f'~{one}{counts(rng)}', f'[{one}]'])})"


def expression(rng, leaves, depth):
    if not depth or rng.random() < 0.2:
        return rng.choice(leaves)
    one, other = expression(rng, leaves, depth - 1), expression(rng, leaves, depth - 1)
    return f"({rng.choice([f'{one} {other}', f'{one} {other}', f'{one} | {other}', f'{one}{counts(rng)}'])})"


def with_operators(rng):
    return f'start: THE-WORD ";"\nTHE-WORD: "x" ({pattern(rng, 3)} & /[ab]*/)', 7


def with_endings(rng):
    stop = rng.choice(['"b"', '"aa"', '"aba"', "/a+b/", "/ab|ba|bb/", "/b+/", "/ab*a/", "STOP"])
    captures = rng.choice(["", ", capture", ', capture="body", stop_capture="end"'])
    body = f"/[ab]*/ & {pattern(rng, 2)}" if rng.random() < 0.5 else rng.choice(["/[ab]*/", "/[ab]+/", "/[ab]{2,3}/"])
    head = rng.choice([f"[suffix={stop}{captures}]: {body}", f"[lazy, temperature=0.5]: ({body}) {stop}"])
    return f'start: "x" part /[ab]?;/\npart{head}\nSTOP: "bb" | "aab"', 8


def with_rivals(rng):
    """No free text comes before a letter that it could take, so the greedy lexer makes no other difference."""
    heads = rng.sample(['"ab"', '"ba"', '"aa"', '"abb"', '"b"', '"ab"'], 2)
    forms = ["[lazy]: /[ab]*/ %s", "[suffix=%s]: /[ab]*/", "[suffix=%s, capture]: /[ab]*/", "[lazy]: /a?b?/ %s"]
    calls = rng.choice([f"(one | two){counts(rng)}", f"one{counts(rng)}", "some", '(one | TEXT ";")'])
    free = rng.choice(["/[ab]*/", "/[ab]+/", "/b*a*/"])
    lines = [f"start: {calls} TEXT", f"TEXT: {free}", 'one: p "x"', 'two: q "y"', 'some: one some | two | ""']
    lines += ["p" + rng.choice(forms[:3]) % heads[0], "q" + rng.choice(forms[::3]) % heads[1]]
    return "\n".join(lines), 7


def with_rules(rng):
    leaves = ['"x"', '"y"', '""', "inner", "kept", "WORD", "<first>", f"<[{SECOND}-{SECOND}]>"]
    nested = '%lark {\n  start: "x" "y"* "1"\n  %ignore "-"\n}'
    embedded = rng.choice(['%json {"type": "integer", "minimum": 0, "maximum": 1}', "value", nested])
    settings = {"ignore_once": rng.random() < 0.5, "allow_initial_skip": rng.random() < 0.3, "no_forcing": True}
    lines = [
        f"%llguidance {json.dumps(settings)}",
        f'start: ({expression(rng, leaves, 2)} | "[" {embedded} {rng.choice(leaves)}) ";"',
        f'inner: {expression(rng, leaves, 1)} | "y"',
        f'kept[capture]: {expression(rng, leaves[:3], 1)} | "y" kept',
        'value[capture]: %json {"enum": [1]}',
        "WORD: /a+b/",
        rng.choice(["", '%ignore "_"', "%ignore /_{1,2}/", "%ignore /_+/", '%ignore "_"\n%ignore /\\.b*\\./']),
    ]
    return "\n".join(lines), 5


def with_states(rng):
    def bits():
        return rng.choice(["_", "[0:2]", "[1:3]", "[2:4]"])

    def condition(depth):
        order, bit = rng.choice(["eq", "ne", "lt", "le", "gt", "ge"]), rng.randrange(4)
        plain = [f"{order}({bits()}, {bit})", f"bit_count_{order}({bits()}, {bit})", f"bit_set({bit})"]
        plain += [f"bit_clear({bit})", f"is_ones({bits()})", f"is_zeros({bits()})"]
        if not depth or rng.random() < 0.6:
            return rng.choice([*plain, *["true"] * depth])  # llguidance takes not(true) for true.
        return rng.choice(
            [f"not({condition(0)})", *(f"{name}({condition(0)}, {condition(0)})" for name in ("and", "or"))]
        )

    def call():
        bit, value, small = rng.randrange(4), rng.randrange(16), rng.choice(["[0:2]", "[1:3]", "[2:4]"])
        changes = [f"set_bit({bit})", f"clear_bit({bit})", f"bit_and({value})", f"bit_or({hex(value)})", "_"]
        return (
            f"{rng.choice(['p', 'q'])}::{rng.choice([*changes, f'incr({small})', f'incr({small})', f'decr({bits()})'])}"
        )

    lines = [f'start: p::{rng.randrange(8)} ";"']
    for name in "pq":
        lines.append(f'{name}::_: "" %if {condition(1)}')
        lines += [f'  | "{letter}" {call()} %if {condition(1)}' for letter in "xya"]
    return "\n".join(lines), 6


@pytest.mark.parametrize("generator", [with_operators, with_endings, with_rivals, with_rules, with_states])
def test_random_grammars_have_the_same_replies(generator):
    sizes = set()
    for seed in range(30):
        text, longest = generator(random.Random(seed))
        expected = their_replies(text, longest)
        assert our_replies(text, longest) == expected, text
        sizes.add(len(expected))
    assert len(sizes) > 5
