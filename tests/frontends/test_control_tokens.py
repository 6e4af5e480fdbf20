"""A literal that spells a control token allows that token, and every condition judges the token by its letters."""

import itertools
import random

import pytest
import regex

import maskwright as mw
from maskwright.frontends.regex import regex_term
from maskwright.grammar.terms import Kind
from maskwright.work import Work
from tests.grammar.masks import allowed, vocabulary_with

TOKEN, THINK, BARE = 256, 257, 258
VOCABULARY = vocabulary_with("<t>", "</think>", "DONE", control_ids=[TOKEN, THINK, BARE])
(STOP,) = VOCABULARY.stop_ids


def tokens_of(parts):
    return [token for part in parts for token in ([part] if isinstance(part, int) else part.encode())]


def letters_of(parts):
    return b"".join(map(VOCABULARY.token_bytes, tokens_of(parts))).decode()


def takes(start, parts):
    return all(map(start.fork().accept, [*tokens_of(parts), STOP]))


def check(grammar, good, bad):
    start = mw.Matcher(grammar, VOCABULARY)
    assert [parts for parts in good + bad if takes(start, parts)] == good
    for parts in good:
        assert takes(start, [letters_of(parts)]) and grammar.matches(letters_of(parts))


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"[a-z]*<\/think>(a|b)", [["hm", THINK, "a"]], [["hm", TOKEN, "a"], ["hm", THINK]]),
        ("a[<][/]think[>]", [["a", THINK]], [[THINK]]),
        ("x(?:<t>y|DONE)+", [["x", TOKEN, "y", BARE]], [["x", TOKEN]]),
        ("(?s).*?</think>.*", [["a", THINK, "b"]], [[THINK, THINK], [TOKEN, THINK]]),
        ("(?s)((?!</think>).)*</think>.*", [["<", THINK, "b"]], [["</think>", THINK], [THINK, THINK]]),
        ("(?i)so:</THINK>(?!a).", [["So:", THINK, "b"]], [["so:", THINK, "A"]]),
        (r"(?i).{0,5000}</think>\b.", [["a", THINK, "b"]], [["a", THINK, " "]]),
        (r".{0,5000}</think>(?<!x).", [["a", THINK, "b"]], [["a", THINK]]),
        ("(?!.*think)(<t>|</think>)+", [[TOKEN, TOKEN]], [[THINK], [TOKEN, THINK]]),
        ("(?!.*>a)<t>[ab]", [[TOKEN, "b"]], [[TOKEN, "a"]]),
        ("(?!.*ON)(DONE|x)", [["x"]], [[BARE]]),
        ("(?=.*ink>!)[a-z]{0,9000}</think>.", [["a", THINK, "!"]], [["a", THINK, "?"]]),
        ("(?=.*</think>).*", [["a", THINK, "b"]], [["a", TOKEN, THINK]]),
        ("(<t>|</think>)[ab](?<!k>a)c", [[TOKEN, "ac"], [THINK, "bc"]], [[THINK, "ac"]]),
        ("(?=.{9,10}$)(a|<t>|</think>)*", [[THINK, "a"], [TOKEN] * 3], [[THINK], [THINK, TOKEN], [TOKEN] * 9]),
        ("(?=.{0,500}$)a*</think>", [["a" * 492, THINK], ["a" * 492 + "</think>"]], [["a" * 493, THINK]]),
        ("(?=.{0,500}$)(a|</think>)*", [[THINK] * 62, ["a" * 500]], [[THINK] * 63]),
        ("(?!.*a.{12}b).*</think>", [["x</think>"]], [["aaaaaaaaaaaaab", THINK]]),
    ],
)
def test_patterns(pattern, good, bad):
    check(mw.regex(pattern), good, bad)


@pytest.mark.parametrize("dialect", ["ecma", "rust"])
def test_every_dialect(dialect):
    check(mw.regex(r".*\x3c/think>", dialect), [["a", THINK]], [[TOKEN, THINK]])


@pytest.mark.parametrize(
    ("grammar", "good", "bad"),
    [
        ('root ::= [a-z] root | end\nend ::= "</think>\\n" | "DONE"', [["a", THINK, "\n"], [BARE]], [[TOKEN]]),
        ('root ::= "<" [t] ">" Regex("</think>+")', [[TOKEN, "</think>>"]], [[THINK]]),
        ('root ::= Regex("<T>", flags="i")', [[TOKEN]], [[THINK]]),
        ('root ::= a "!"\na[lazy] ::= [^]* "</think>"', [["a", THINK, "!"]], [["</think>", THINK, "!"]]),
        ('root[lazy] ::= "</th" | "</think>" | "<t>"', [[TOKEN]], [[THINK]]),
        ('root[max_chars=9] ::= ("a" | "</think>" | "DONE")*', [["a", THINK]], [["aa", THINK], [BARE] * 3]),
        ('root ::= TagDispatch(("<t>", a), excludes=("ink",))\na ::= "1"', [["x", TOKEN, "1y"]], [[TOKEN], [THINK]]),
    ],
)
def test_grammars(grammar, good, bad):
    check(mw.ebnf(grammar), good, bad)


@pytest.mark.parametrize(("most", "fits"), [(9, 1), (500, 492)])
def test_a_named_token_counts_as_its_letters_but_is_never_written_so(most, fits):
    grammar = mw.ebnf(f'root[max_chars={most}] ::= "a"* </think>')
    start, reply = mw.Matcher(grammar, VOCABULARY), ["a" * fits, THINK]
    assert takes(start, reply) and grammar.matches(letters_of(reply))
    assert not takes(start, ["a", *reply]) and not takes(start, ["</think>"])


@pytest.mark.parametrize(
    ("grammar", "opening"),
    [
        (lambda: mw.choice(["</think>"]), ""),
        (lambda: mw.json_schema({"type": "string", "pattern": "^</think>$"}), '"'),
        (lambda: mw.json_schema({"type": "string", "pattern": "(?i)^</think>$"}), '"'),
        (lambda: mw.ebnf('root ::= Regex("</think>", json_string=true)'), ""),
        (lambda: mw.ebnf('root ::= Substring("</think>") "<"'), ""),
    ],
)
def test_users_text_stays_letters(grammar, opening):
    matcher = mw.Matcher(grammar(), VOCABULARY)
    assert all(map(matcher.accept, opening.encode()))
    assert allowed(matcher) == {ord("<")}


@pytest.mark.parametrize("pattern", ["(?!.*ink)(%s)", "(%s)(?<!nk>).?"])
def test_too_many_tokens_for_a_condition_stay_letters(pattern):
    names = [*(f"<a{number}>" for number in range(100)), "</think>"]
    check(mw.regex(pattern % "|".join(names)), [["<a99>"]], [[THINK], ["</think>"]])


def test_ordinary_literals_get_no_automaton():
    term = regex_term("(?!.*x)https://[a-z]{1,5000}", Work())
    assert [part.kind for part in term.parts[0].parts] == [Kind.TEXT, Kind.REPEAT]


LITERAL = "L"  # stands for `<t>` outside the lookarounds
ATOMS = [LITERAL, LITERAL, "a", "t", "<", ">", ".", ".*", "[^a]", r"\b", "$"]
LOOKS = ["<t>", "t", ".*t", ".*>a", ".*<t>$", ".{2,5}$", ".{4}", "[^t]*$", "a", "(?!.*t)"]
BEHINDS = ["(?<!>)", "(?<=>)", "(?<!t>)", "(?<=<t>)", "(?<!a<t>)"]
ROWS = [list(row) for length in range(5) for row in itertools.product(["a", "t>", "<", TOKEN], repeat=length)]


def random_pattern(rng, depth):
    if depth == 0:
        look = rng.choice([f"(?={rng.choice(LOOKS)})", f"(?!{rng.choice(LOOKS)})", rng.choice(BEHINDS)])
        return rng.choice(ATOMS) if rng.random() < 0.7 else look
    first, second = random_pattern(rng, depth - 1), random_pattern(rng, rng.randrange(depth))
    return rng.choice([first + second] * 3 + [f"({first}|{second})", f"({first}){rng.choice(['*', '+?', '{1,2}'])}"])


def matches_with_the_literal_at(pattern, offset, text):
    marked = pattern.replace(LITERAL, f"(?:(?<=^.{{{offset}}})(?P<here>)<t>|<t>)")
    return regex.fullmatch(f"(?:{marked})(?(here)|(?!))", text) is not None


@pytest.mark.parametrize("seed", range(4))
def test_random_patterns(seed):
    rng, tokens_taken = random.Random(seed), 0
    for _ in range(25):
        pattern = rng.choice(["", "(?i)"]) + random_pattern(rng, 3) + "|x"
        spelled = pattern.replace(LITERAL, "(?:<t>)")
        start, oracle = mw.Matcher(mw.regex(spelled), VOCABULARY), regex.compile(spelled)
        for row in ROWS:
            text, taken = letters_of(row), takes(start, row)
            if TOKEN not in row or not oracle.fullmatch(text):
                assert taken == bool(oracle.fullmatch(text)), (spelled, row)
            elif row.count(TOKEN) == 1 and LITERAL in pattern:
                offset = len(letters_of(row[: row.index(TOKEN)]))
                assert taken or not matches_with_the_literal_at(pattern, offset, text), (spelled, row)
                tokens_taken += taken
    assert tokens_taken
