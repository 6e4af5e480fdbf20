import itertools
import random
import re
import sys

import pytest
import regex

import maskwright as mw
from maskwright.frontends.regex import UnsupportedPattern, ecma_term, regex_term
from maskwright.frontends.regex.classes import character
from maskwright.frontends.regex.unicode import Casing, in_any_case, property_class, python_class, rust_class
from maskwright.grammar.language import contains
from maskwright.grammar.terms import chars
from maskwright.work import Work

TEXTS = ["".join(letters) for length in range(5) for letters in itertools.product("ab-\n", repeat=length)]
ATOMS = ["a", "b", "-", ".", "[ab]", "[^a]", "ab", r"\w", r"\n", "", "A"]
ASSERTIONS = ["^", "$", r"\b", r"(?:\B.)", r"\A", r"\Z", "(?<=a)", "(?<!b)", "(?<!ab)", "(?<=^a)"]
QUANTIFIERS = ["*", "+", "?", "{2}", "{1,2}", "{2,}", "{,2}", "*?", "+?"]


def random_pattern(rng, depth):
    draw = rng.random()
    if depth == 0 or draw < 0.15:
        return rng.choice(ASSERTIONS if rng.random() < 0.25 else ATOMS)
    first, second = random_pattern(rng, depth - 1), random_pattern(rng, depth - 1)
    if draw < 0.62:
        return first + second if draw < 0.5 else f"({first}|{second})"
    return (
        f"(?:{first}){rng.choice(QUANTIFIERS)}" if draw < 0.85 else rng.choice(["(?=%s)", "(?!%s)", "(?=%s$)"]) % first
    )


@pytest.mark.parametrize("seed", range(12))
def test_random_patterns_match_what_re_matches(seed):
    rng = random.Random(seed)
    for _ in range(40):
        pattern = rng.choice(["", "(?m)", "(?s)", "(?i)", "(?a)"]) + random_pattern(rng, rng.randint(2, 4))
        term, oracle = regex_term(pattern, Work()), re.compile(pattern)
        assert [text for text in TEXTS if contains(term, text, Work()) != bool(oracle.fullmatch(text))] == [], pattern


@pytest.mark.parametrize("seed", range(100, 106))
def test_random_schema_patterns_find_what_re_finds(seed):
    rng = random.Random(seed)
    for _ in range(40):
        pattern = random_pattern(rng, rng.randint(2, 4)).replace("{,", "{0,").replace(r"\A", "^").replace(r"\Z", "$")
        term, oracle = ecma_term(pattern, Work()), re.compile(pattern.replace("$", r"\Z"))
        assert [text for text in TEXTS if contains(term, text, Work()) != bool(oracle.search(text))] == [], pattern


@pytest.mark.parametrize(
    ("pattern", "texts"),
    [
        ("[^Α-ω]+", ["größe", "雨", "λ", "a π b", ""]),
        (r"\d\s\w", ["1 a", "٣\u2003é", "1\x1c_", "² a", "1\ufeffa", "1 ́"]),
        (r"(?a)\d\s\w", ["1 a", "٣ a", "1\x1ca", "1 é"]),
        (r"[^\W\d_]+", ["é", "_", "1"]),
        ("(?i)straße k[^a-f]", ["STRAẞE \u212ag", "STRASSE kg", "ſtraße kF"]),
        ("(?ia)k", ["K", "\u212a"]),
        ("(?i)a(?-i:b)c|d", ["AbC", "ABC", "D"]),
        ("(?x) a b + # comment\n [ #] \\  c {2}", ["abb  cc", "ab# cc", "a b"]),
        (r"[]a][^]a][a\]-]a{,}x{y}{", ["]b-x{y}{", "a]-x{y}{", "ab]aax{y}{"]),
        (r"\x41\u00e9\U0001F600\N{DIGIT ONE}\101\0\a[\b\1]", ["Aé😀1A\0\a\b", "Aé😀1A\0\a\1", "Aé😀1A\0\ab"]),
        ("(?x)a # goes on \\\nb\nc", ["ac", "abc"]),
        ("(?P<word>a)(?#note)+", ["aa", ""]),
        ("a$\n?", ["a", "a\n"]),
        (r"(?!000)\d{3}-[A-Z]{2}", ["007-QX", "000-AB"]),
        (r"(?=.*\d)(?=.*[a-z])(?=.{4,6}$)\S+", ["ab12", "abcd", "a1", "abcde12"]),
        (r"(?=.{3,})(?s:.)*", ["abc", "a\nb", "abc\n"]),
        (r"/\*((?!\*/).)*\*/", ["/* a */", "/* */ */", "/***/"]),
        ("((?!ab)(?!c).){2,3}", ["ba", "ab", "bac", "aaa", "aaaa", "a"]),
        (
            r"((?!-)[a-z-]{1,63}(?<!-)\.){1,127}[a-z]{2,}",
            ["a-b.cd", "-a.cd", "a-.cd", "a" * 63 + ".cd", "a" * 64 + ".cd"],
        ),
        (r"^(?!-)[a-z-]{1,5000}(?<!-)$", ["a-b", "a-", "-a", "a" * 5000, "a" * 5001]),
        (r"\b\w{3,5000}\b", ["éé", "ééé", "a" * 5000, "a" * 5001]),
    ],
)
def test_features(pattern, texts):
    grammar, expected = mw.regex(pattern), [bool(re.fullmatch(pattern, text)) for text in texts]
    assert [grammar.matches(text) for text in texts] == expected
    assert any(expected)


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        ("[[:upper:]][[:^alpha:]x][^[:digit:][:space:]]", ["A1a", "Ax-"], ["a1a", "Aaa", "A1 ", "É1a"]),
        ("[A-Z&&[^IO]]+", ["KLM"], ["KIM", "&]"]),
        (r"[\w--[0-9_]]", ["é"], ["1", "_"]),
        ("[[a-f]&&[d-z]--[e]]", ["d", "f"], ["a", "e"]),
        ("[^a-z&&[b]]", ["a"], ["b"]),
        ("(?i)[a-z--[K]]", ["A"], ["k", "K"]),
        ("(?x)[[:digit:] ]", ["1", " "], ["d"]),
        ("[[:digit:][]", ["1", "["], ["d"]),
        ("[+--][a&&][b&&c][[x][[:digit:]]", [",&b[1", "-acx2"], ["+ab[d]"]),
        ("[a&&[]", ["[", "&"], ["b"]),
        ("[[:other:]]", ["o]"], ["o"]),
        (r"\pL\pn\x{2192}\u{41}\z", ["é1→A"], ["11→A"]),
        ("(a(?i)b|c)d", ["aBd", "Cd"], ["Abd", "cD"]),
    ],
)
def test_what_is_read_as_rust_reads_it(pattern, good, bad):
    assert list(filter(mw.regex(pattern).matches, good + bad)) == good


def test_unicode_properties():
    grammar = mw.regex(r"\p{Lu}\P{L}[\p{Script=Greek}\p{Nd}]+\p{Han}")
    assert [grammar.matches(text) for text in ("É λ7雨", "é λ雨", "Éaλ雨", "É a雨")] == [True, False, False, False]


@pytest.mark.parametrize(
    "name", ["L", "Mn", "Cf", "Co", "Cn", "Han", "Noncharacter_Code_Point", "Default_Ignorable_Code_Point"]
)
def test_a_property_is_right_in_every_plane(name):
    everything = "".join(map(chr, range(sys.maxunicode + 1)))
    expected = chars((run.start(), run.end() - 1) for run in regex.finditer(rf"\p{{{name}}}+", everything))
    assert regex_term(rf"\p{{{name}}}", Work()).numbers == expected.numbers


def test_a_possessive_repeat_gives_nothing_back():
    assert [mw.regex("[ab]++b?c").matches(text) for text in ("abc", "c")] == [True, False]
    assert [mw.regex("a{1,2}+a").matches(text) for text in ("aaa", "aa")] == [True, False]


@pytest.mark.parametrize("letter", "dsw")
def test_a_shorthand_is_that_of_re_in_every_plane(letter):
    everything = "".join(map(chr, range(sys.maxunicode + 1)))
    runs = [(run.start(), run.end() - 1) for run in re.finditer(rf"\{letter}+", everything)]
    assert chars(python_class(letter)).numbers == chars(runs).numbers


def test_the_blanks_of_rust_are_those_of_unicode():
    assert chars(rust_class("s")).numbers == chars(property_class("White_Space")).numbers


@pytest.mark.parametrize("casing", Casing)
def test_the_cases_of_ascii_need_no_larger_table(casing):
    for point in range(128):
        from_the_whole_table = in_any_case([(point, point), (0x10FFFF, 0x10FFFF)], casing)[:-1]
        assert in_any_case([(point, point)], casing) == from_the_whole_table


def test_case_folding_is_that_of_re():
    cased = "".join(letter for letter in map(chr, range(sys.maxunicode + 1)) if letter.lower() != letter.upper())
    for letter in cased[::7] + "iIıİkKsSſßẞσςΣµǅﬅ":
        numbers = character(ord(letter), Casing.PYTHON).numbers
        ours = {
            chr(point)
            for first, last in zip(numbers[::2], numbers[1::2], strict=True)
            for point in range(first, last + 1)
        }
        assert ours == set(re.findall(letter, cased, re.IGNORECASE)), letter


@pytest.mark.parametrize(
    ("pattern", "column"),
    [
        ("ab(c", 3),
        ("a)", 2),
        ("a[bc", 2),
        ("*a", 1),
        ("a**", 3),
        ("a{3,2}", 2),
        ("x[b-a]", 3),
        (r"[\w-a]", 2),
        ("a\\", 2),
        (r"a\q", 2),
        (r"\x4", 1),
        (r"a\p{Nope}", 2),
        ("(?z)", 1),
        ("a(?i)*", 6),
        ("a[[:alpha:]", 2),
        (r"\N{nope}", 1),
        (r"\U00110000", 1),
    ],
)
def test_a_malformed_pattern_is_refused_with_its_column(pattern, column):
    with pytest.raises(mw.GrammarError) as refusal:
        mw.regex(pattern)
    assert refusal.value.column == column and not isinstance(refusal.value, UnsupportedPattern)


@pytest.mark.parametrize(
    ("pattern", "column"),
    [
        (r"(a)\1", 4),
        ("(?P<a>a)(?P=a)", 9),
        ("a(?>b)", 2),
        ("(a)?(?(1)b)", 5),
        ("(ab)++", 6),
        (r"a(?<=a\b)-", 2),
        ("a.{5000}(?<!ab)c", 9),
    ],
)
def test_what_cannot_be_enforced_is_refused_with_its_column(pattern, column):
    with pytest.raises(UnsupportedPattern) as refusal:
        mw.regex(pattern)
    assert refusal.value.column == column


@pytest.mark.parametrize("pattern", ["a^b", "(?=a)b", r"[^\s\S]", "\ud800"])
def test_a_pattern_that_matches_nothing_is_refused(pattern):
    with pytest.raises(mw.GrammarError, match="no reply can match"):
        mw.regex(pattern)


@pytest.mark.parametrize(
    ("pattern", "limits", "name"),
    [
        ("(" * 20000 + ")" * 20000, mw.Limits(), "nesting"),
        (r"a" + r"\b" * 50000, mw.Limits(), "expansion_work"),
        ("[a&&" + "[" * 20000, mw.Limits(), "nesting"),
        ("a" * 11, mw.Limits(spec_size=10), "spec_size"),
        ("[ab]c" * 100, mw.Limits(expansion_work=50), "expansion_work"),
        (".*a.{30}(?<!ab).", mw.Limits(expansion_work=5000), "expansion_work"),
    ],
    ids=range(6),
)
def test_a_limit_is_named(pattern, limits, name):
    with pytest.raises(mw.GrammarError, match=f"Limits.{name}"):
        mw.regex(pattern, limits=limits)


def test_a_raised_nesting_limit_cannot_overflow_the_stack():
    with pytest.raises(mw.GrammarError, match="nested too deeply"):
        mw.regex("(a|b" * 5000 + "$)" * 5000, limits=mw.Limits(nesting=10**6))


def test_counts_are_not_unrolled():
    assert mw.regex("(((a{1,1000}){1,1000}){1,1000}){1,1000}").matches("a" * 20)
    assert not mw.regex("a{" + "9" * 100_000).matches("a")
    assert mw.regex("a{0," + "9" * 5000 + "}").matches("aaa")
