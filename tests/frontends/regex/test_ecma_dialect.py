import pytest

import maskwright as mw
from maskwright.frontends.regex import UnsupportedPattern, ecma_term
from maskwright.grammar.language import contains
from maskwright.grammar.terms import ANY_TEXT, Kind
from maskwright.work import Work


@pytest.mark.parametrize(
    ("pattern", "found", "not_found"),
    [
        (r"\S", ["a b", "\x1c"], ["", " \xa0\ufeff\u2028"]),
        ("^fix/", ["fix/logs"], ["a fix/"]),
        ("^a$", ["a"], ["a\n"]),
        (r"^\d\w$", ["1a"], ["٣a", "1é"]),
        ("^.$", ["😀"], ["\r", "\u2028"]),
        (r"\bé", ["aé"], ["é", " é"]),
        ("^$|^(a$|b)|c$", ["", "a", "bx", "xc"], ["ax", "xb", "cx"]),
        ("^([^,]+(,|$)){3,}$", ["a,b,c", "a,b,c,"], ["a,b", "a,,b,c"]),
        ("(^|/)src(/|$)", ["src", "a/src/b"], ["asrc", "srcs"]),
        (r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$", ["7.25", "-.5"], ["", ".", "+"]),
        (r"^\:\_\<]}a{,2}$", [":_<]}a{,2}"], [":_<]}a"]),
        (r"^[\w-.]+$", ["a-."], ["a/"]),
        ("a[]|^[^]$", ["\n"], ["ab"]),
        (r"^\cJ\0\u{1F600}\ud83d\ude00\xZ\c$", ["\n\0😀😀xZ\\c"], [""]),
        (r"^(?<year>\p{Nd}+)(?<=1|22)$", ["٣1", "22"], ["12"]),
        (r"h://[a-z.]{1,256}\.[a-z()]{1,6}\b[a-z/]*$", ["h://a.org/b", "h://a.(b"], ["h://a.abcdefg", "h://a.()"]),
        ("(?i)^a", ["A"], ["b"]),
        ("^(?i)(fast|safe)$", ["SAFE"], ["faster"]),
        ("^a(?i)b(?-i)c$", ["aBc"], ["Abc", "abC"]),
        (r"\A[a-z]+\z", ["ab"], ["Aabz", "ab\n"]),
        (r"^\pL\PN\x{2192}[\pN\x{41}]$", ["é-→A", "aa→٣"], ["1-→A", "a1→A"]),
        ("^[[:alpha:]]$", ["a]", ":]"], ["a", "b"]),
        ("^[a-c&&[^b]]$", ["b]", "&]"], ["a"]),
    ],
)
def test_meaning(pattern, found, not_found):
    term = ecma_term(pattern, Work())
    assert [text for text in found + not_found if contains(term, text, Work())] == found


@pytest.mark.parametrize("pattern", [r"a\Z", r"\h", r"(a)\1", r"(?<a>.)\k<a>", r"\plain"])
def test_backreferences_and_escapes_of_other_dialects_can_be_relaxed(pattern):
    with pytest.raises(UnsupportedPattern):
        ecma_term(pattern, Work())


@pytest.mark.parametrize("pattern", ["^(ab[0-9]$", "a++", "{1}", "[b-a]"])
def test_a_malformed_pattern_cannot(pattern):
    with pytest.raises(mw.GrammarError) as refusal:
        ecma_term(pattern, Work())
    assert not isinstance(refusal.value, UnsupportedPattern)


def test_common_patterns_get_the_plainest_term():
    letters = ecma_term("^[a-z]+$", Work())
    assert (letters.kind, letters.parts[0].numbers) == (Kind.REPEAT, (97, 122))
    label = ecma_term("^(?=.{1,63}$)[a-z]+(-[a-z]+)*$", Work())
    assert (label.kind, label.numbers) == (Kind.MEET, (1, 1, 63))
    assert ecma_term("[a-z]{1,255}", Work()).depth == ecma_term("[a-z]", Work()).depth
    assert ecma_term("^[a-z]*", Work()) is ANY_TEXT
    assert ecma_term(r"^a$|(^|-)b", Work()).plain
