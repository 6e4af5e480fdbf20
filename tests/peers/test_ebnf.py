"""Random grammars, and those that xgrammar prints, give its verdicts. docs/grammars.md lists what is left out here."""

import functools
import json
import random

import pytest

import maskwright as mw
from tests.peers import verdicts
from tests.peers.verdicts import CLOSE, OPEN, PAIR

ASCII_TEXTS = verdicts.rows("abc", 4)
TEXTS = ASCII_TEXTS + verdicts.rows("aAé\n", 2)
TOKEN_ROWS = verdicts.rows(["b", "c", PAIR, OPEN, CLOSE], 4)

LEAVES = [
    '"a"',
    '"b"',
    '"ab"',
    '"c"',
    '""',
    r'"\u00e9"',
    "[ab]",
    "[^a]",
    "[^]",
    r"[b-c\n]",
    "( )",
    'Substring("a", "bc")',
]
REGEXES = ['"a."', '"a.", flags=""', '"a.|é", flags="i"', '".+", flags="s"', r'"\\w{2}", json_string=true', '"(?i)a+"']
TOKEN_LEAVES = ['"c"', "[bc]", f"Token({OPEN})", f"Token(99, {PAIR}, {CLOSE})", f"ExcludeToken({CLOSE}, 98)"]
REPEATS = ["*", "+", "?", "{2}", "{0,2}", "{1, -1}"]
TRIGGERS = ["a", "ab", "bc", "cc", "aba", "cab"]


def expression(rng, leaves, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(leaves)
    first, second = expression(rng, leaves, depth - 1), expression(rng, leaves, depth - 1)
    return rng.choice([f"{first} {second}", f"({first} | {second})", f"({first}){rng.choice(REPEATS)}"])


def dispatch(rng, macro, triggers, excludes):
    pairs = "".join(f"({trigger}, {rng.choice(['x', 'y'])}), " for trigger in triggers)
    return f"{macro}({pairs}loop_after_dispatch={rng.choice(['true', 'false'])}, excludes=({', '.join(excludes)}))"


def plain_grammar(rng):
    leaves = [*LEAVES, f"Regex({rng.choice(REGEXES)})", "root", "x", "x", "y"]
    options = ["", "", "[capture]", '[capture="n", temperature=0.5]']
    bodies = [f"{expression(rng, leaves, 3)} | {rng.choice(LEAVES)}" for _ in range(3)]
    rules = zip(["root", "x", "y"], bodies, strict=True)
    return "".join(f"{name}{rng.choice(options)} ::= {body}\n" for name, body in rules), TEXTS


def narrowed_grammar(rng):
    """The bounded rule can end anywhere, since xgrammar lets any other pass its bound. Two occurrences of a rule are
    never open at once, since it confuses them, and no character is split, since its dispatch then miscounts."""
    lazy = rng.choice(["[ab]+", '[^]* "bc"', '"a" | "ab" | "ca"', 'Regex("a*b+")', "[a]*", '[^c]* "c" [a]*'])
    bounded = rng.choice(["[ab]*", "[^]*", '"a"* "b"*', '"" | [ab] y', 'TagDispatch(excludes=("ab",))'])
    root = rng.choice(["x y", 'x "a"*', '"b" y', 'y "c"', "x | y", '("c" x)+'])
    return f"root ::= {root}\nx[lazy] ::= {lazy}\ny[max_chars={rng.randint(0, 3)}] ::= {bounded}\n", ASCII_TEXTS


def dispatching_grammar(rng):
    """No trigger or exclusion lies inside another, where xgrammar overlooks the inner one."""
    chosen = rng.sample(TRIGGERS, rng.randint(1, 3))
    texts = [json.dumps(text) for text in chosen if sum(text in other for other in chosen) == 1]
    cut = rng.randint(0, len(texts))
    root = rng.choice(["%s", '%s "c"', '"b" %s']) % dispatch(rng, "TagDispatch", texts[:cut], texts[cut:])
    return f"root ::= {root}\nx ::= {expression(rng, LEAVES, 1)}\ny ::= {expression(rng, LEAVES, 2)}\n", TEXTS


def token_grammar(rng):
    """It ends in text, since a stop token may be the last of any tokens, which `is_completed` does not show. No text
    starts the longer ordinary token, since xgrammar can then take its rest for a token."""
    tokens = list(map(str, rng.sample([99, PAIR, OPEN, CLOSE], 3)))
    cut = rng.randint(0, 3)
    root = expression(rng, [*TOKEN_LEAVES, dispatch(rng, "TokenTagDispatch", tokens[:cut], tokens[cut:])], 2)
    x, y = (expression(rng, TOKEN_LEAVES, 1) for _ in range(2))
    return f"root ::= {root} [bc]\nx ::= {x}\ny ::= {y}\n", TOKEN_ROWS


def disagreements(xgrammar, text, samples):
    return verdicts.disagreements(functools.partial(mw.ebnf, text), verdicts.xgrammars(xgrammar, text), samples)


@pytest.mark.parametrize("generate", [plain_grammar, narrowed_grammar, dispatching_grammar, token_grammar])
def test_random_grammars(xgrammar, generate):
    for seed in range(40):
        text, samples = generate(random.Random(seed))
        assert disagreements(xgrammar, text, samples) == [], text
        printed = str(xgrammar.Grammar.from_ebnf(text))
        assert disagreements(xgrammar, printed, samples[::3]) == [], printed


SCHEMA = {
    "type": "object",
    "properties": {
        "a": {"$ref": "#/$defs/v1.2.3"},
        "b": {"type": "string", "pattern": "^[a-c]+\\d$"},
        "c": {"anyOf": [{"type": "string", "maxLength": 2}, {"enum": [None, 'é"']}, {"$ref": "#"}]},
        "d": {"type": "string", "format": "date"},
    },
    "$defs": {"v1.2.3": {"type": "array", "items": {"type": "number", "minimum": -1.5, "maximum": 20}}},
}
CALL = {"type": "tag", "begin": "<t>f", "content": {"type": "json_schema", "json_schema": SCHEMA}, "end": "</t>"}
THOUGHT = {"type": "tag", "begin": "<t>", "content": {"type": "any_text", "max_chars": 3}, "end": "</t>"}
TOKEN_TAG = {"begin": {"type": "token", "token": OPEN}, "content": {"type": "any_tokens"}}
VALUE = '{"a": [-1.25, 20], "b": "ab1", "c": {"c": "é\\""}, "d": "2024-12-31"}'


@pytest.mark.parametrize(
    ("kind", "spec", "reply"),
    [
        ("json_schema", SCHEMA, [VALUE]),
        ("regex", r"(?:<t>|é)[^\s,]{2,3}\.", [OPEN, "abc."]),
        ("structural_tag", {"type": "triggered_tags", "triggers": ["<t>"], "tags": [CALL]}, ["a", OPEN, "f{}</t>b"]),
        ("structural_tag", THOUGHT, [OPEN, "abc", CLOSE]),
        ("structural_tag", {"type": "tag", **TOKEN_TAG, "end": {"type": "token", "token": CLOSE}}, [OPEN, "a", CLOSE]),
        ("lark", 'start: head "a"i\nhead[suffix="</t>", capture]: /[a-z]*/', ["abc", CLOSE, "A"]),
        ("lark", 'start: head "c"\nhead[stop=/b+a/, stop_capture="s"]: /[a-c]*/', ["acbbac"]),
    ],
)
def test_printed_grammars(xgrammar, kind, spec, reply):
    spec = {"type": "structural_tag", "format": spec} if kind == "structural_tag" else spec
    printed = str(getattr(xgrammar.Grammar, f"from_{kind}")(spec))
    row = [token for part in reply for token in ([part] if isinstance(part, int) else part.encode())]
    cuts = range(len(row) + 1)
    damaged = [[*row[:at], *added, *row[at + 1 - len(added) :]] for at in cuts for added in ([], b"a", b"1", b" ")]
    assert verdicts.ours(mw.ebnf(printed))(row)
    assert disagreements(xgrammar, printed, damaged) == []
