import calendar
import random

import jsonschema_rs
import pytest

from maskwright.frontends.schema.formats import FORMATS, format_superset, format_term
from maskwright.grammar.language import contains
from maskwright.work import Work
from tests.reference.sampling import mutate, sample


@pytest.mark.parametrize("name", sorted(FORMATS))
def test_a_format_lies_between_its_term_and_its_superset(name):
    rng, validator = random.Random(name), jsonschema_rs.validator_for({"format": name}, validate_formats=True)
    term, superset = format_term(name), format_superset(name)
    verdicts = set()
    for _ in range(150):
        text = sample(term, rng)[:400]
        for candidate in (text, mutate(text, rng, 'a0-.:/%@ "\\[]{}9~#?é')):
            valid = validator.is_valid(candidate)
            assert contains(term, candidate, Work()) <= valid <= contains(superset, candidate, Work()), candidate
            verdicts.add(contains(term, candidate, Work()))
    assert verdicts == {True, False}


@pytest.mark.parametrize("year", [1900, 2000, 2023, 2024, 2100, 2400])
def test_dates_follow_the_calendar(year):
    for month in range(1, 13):
        days = [day for day in range(33) if contains(format_term("date"), f"{year}-{month:02}-{day:02}", Work())]
        assert days == list(range(1, calendar.monthrange(year, month)[1] + 1))


@pytest.mark.parametrize(
    ("name", "valid", "invalid"),
    [
        ("date-time", ["2031-03-09T08:15:00.25+05:30", "1998-12-31T15:59:60-08:00"], ["2031-03-09T08:15:00"]),
        ("time", ["23:59:60Z", "00:59:60+01:00"], ["22:59:60Z", "23:59:60+01:00", "24:00:00Z"]),
        ("duration", ["P3DT12H30M5S", "P2W"], ["P", "PT", "P1Y2W"]),
        ("email", ["a" * 64 + "@b", '"a b"@[1.2.3.4]', "o.p+x@example.org"], ["a" * 65 + "@b", "a..b@c", "a@b."]),
        ("idn-email", ["실례@실례.테스트", "a@b"], ["é"]),
        (
            "hostname",
            ["localhost", "abc--d", ("a" * 62 + ".") * 4 + "a"],
            ["a:80", "ab--c", "a" * 64, "a." * 127 + "a"],
        ),
        ("idn-hostname", ["bücher.example", "пример.рф", "例え.jp"], ["é-"]),
        ("ipv6", ["::", "1:2:3:4:5:6:7::", "::ffff:1.2.3.4"], ["1::2::3", "1:2:3:4:5:6:7:8:9"]),
        ("uri", ["urn:a:b", "https://u@[::1]:80/a%20b?c#d"], ["/a", "http://a b", "http://é"]),
        ("uri-reference", ["", "../a", "//a"], ["1:a"]),
        ("regex", ["", r"^\s*(it|test)\(['\x22]([^'a-z]+){1,20}(?!b)"], ["[", "*", "\\", "(", "a{2,1}", "[z-a]"]),
    ],
)
def test_examples(name, valid, invalid):
    assert [text for text in valid + invalid if contains(format_term(name), text, Work())] == valid


def test_an_unknown_format_has_no_term():
    assert format_term("int32") is format_superset("int32") is None
