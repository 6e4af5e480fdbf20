"""`dialect=`. tests/peers compares random patterns with the dialects' own engines."""

import pytest

import maskwright as mw
from maskwright.frontends.regex import UnsupportedPattern

SAMPLES = ["a", "é", "٣", "²", "\u0301", "\n", "\r", "\x1c", "\x85", "\ufeff"]


@pytest.mark.parametrize(
    ("pattern", "python", "ecma", "rust"),
    [
        (r"\d", "٣", "", "٣"),
        (r"\w", "aé٣²", "a", "aé٣\u0301"),
        (r"\s", "\n\r\x1c\x85", "\n\r\ufeff", "\n\r\x85"),
        (r"(?=[\n\r]).", "\r", "\n\r", "\r"),
        (r"$\n|a", "a\n", "a", "a"),
    ],
)
def test_each_dialect_has_its_own_meaning(pattern, python, ecma, rust):
    for dialect, expected in {"python": python, "ecma": ecma, "rust": rust}.items():
        assert "".join(filter(mw.regex(pattern, dialect).matches, SAMPLES)) == expected, dialect


@pytest.mark.parametrize(
    ("dialect", "pattern", "good", "bad"),
    [
        ("ecma", r"\a\e\cJ\U0001F600\u{41}\q", ["\a\x1b\n😀Aq"], [""]),
        ("ecma", "[[:alpha:]]", ["a]"], ["b"]),
        ("rust", "a++a", ["aa"], ["a"]),
        ("rust", "a{2}{ 1 , 2 }", ["aa", "aaaa"], ["aaa"]),
        ("rust", "[+--][a~~[ab]][--c][a-c-e]", ["+b--", "+bce"], [",b--", "+a--", "+b0-", "+b-d"]),
        ("rust", r"[\w&&\p{ASCII}--\d][]a][[:other:]]", ["a]o"], ["é]o", "1]o"]),
        ("rust", "(?x)[a - c # d\n]\u2003( ?:e)", ["be"], [" e", "de"]),
        ("rust", "(?i)i[[:upper:]]", ["Iſ"], ["İa", "ıa"]),
        ("rust", r"(?-u:\w)\w", ["aé"], ["éa"]),
        ("rust", r"\p{sc!=Greek}\p{ L_u }\U{41}(?<a.b[0]>x)", ["aÉAx"], ["αÉAx"]),
        ("rust", r"\<.\>.\b{start}.\b{end-half}.\b{start-half}.\b{end}", ["a-b-c"], ["ab--c", "a-bbc", "a-b--"]),
        ("rust", r"(?Rm)(?:.|\s)$(?:\s|.)", ["a\r", "\n\r", "a\n"], ["\r\n", "aa"]),
        ("rust", r"\p{IDC}\p{isL}", ["1a"], ["\u2ff0a", "11"]),
        ("rust", "(?R).", ["a"], ["\r"]),
        ("rust", "(?U)a*^*b", ["aab"], ["a"]),
    ],
)
def test_syntax(dialect, pattern, good, bad):
    assert list(filter(mw.regex(pattern, dialect=dialect).matches, good + bad)) == good


@pytest.mark.parametrize(
    ("pattern", "column"), [("a{,2}", 2), ("a{", 2), (r"a\Z", 2), (r"[\b]", 2), ("(?a)b", 1), ("[a[b]", 1)]
)
def test_what_rust_does_not_read_is_refused_with_its_column(pattern, column):
    with pytest.raises(mw.GrammarError) as refusal:
        mw.regex(pattern, "rust")
    assert refusal.value.column == column


@pytest.mark.parametrize("pattern", [r"(?-u)\xff", r"\0"])
def test_bytes_and_octal_escapes_are_unsupported_in_rust(pattern):
    with pytest.raises(UnsupportedPattern):
        mw.regex(pattern, "rust")


def test_an_unknown_dialect_is_refused():
    with pytest.raises(mw.GrammarError, match="'python', 'ecma', 'rust'"):
        mw.regex("a", "pcre")
