"""The words of a mismatch, for grammars that know no schema."""

import pickle

import pytest

import maskwright as mw

QUERY = mw.ebnf('root ::= "SELECT " [a-z]+ (" FROM " | " WHERE " | ",") [a-z]+')
VEHICLE = mw.regex("(red|blue|café) (car|bus)[0-9]*")
TAGGED = mw.lark('start: <think> "hello" ("<=" | "</end>")')
CITY = mw.choice(["New York", "Boston"])


@pytest.mark.parametrize(
    ("grammar", "text", "message"),
    [
        (VEHICLE, "rex", 'found "rex"; expected one of "blue", "café", "red"'),
        (VEHICLE, "caf", 'the text ends too soon; expected one of "blue", "café", "red"'),
        (VEHICLE, "red bike", 'found "bike"; expected one of "bus", "car"'),
        (VEHICLE, "red car1x", "found 'x'; expected '0' to '9' or the end of the text"),
        (QUERY, "SELCT a", 'found "SELCT"; expected "SELECT"'),
        (QUERY, "SELECT a FRM b", 'found "FRM"; expected one of "FROM", "WHERE"'),
        (QUERY, "SELECT a;", "found ';'; expected ' ', ',' or 'a' to 'z'"),
        (TAGGED, "x", "found 'x'; expected \"<think>\""),
        (TAGGED, "<think>help", 'found "help"; expected "hello"'),
        (TAGGED, "<think>hello?", 'found \'?\'; expected one of "</end>", "<="'),
        (mw.regex("[ab]+"), "abc", "found 'c'; expected 'a', 'b' or the end of the text"),
        (mw.regex("none|[0-9]+"), "?", "found '?'; expected \"none\" or '0' to '9'"),
        (CITY, "New Yrk", 'found "New Yrk"; expected one of "New York", "Boston"'),
        (mw.regex("-0{0,5}"), "-.", "found '.'; expected '0' or the end of the text"),
        (CITY, "New", 'the text ends too soon; expected one of "New York", "Boston"'),
        (pickle.loads(pickle.dumps(CITY)), "New Yrk", 'found "Yrk"; expected "York"'),
    ],
)
def test_whole_words(grammar, text, message):
    assert str(grammar.mismatch(text)) == message


def test_of_many_choices_the_nearest_are_named():
    mismatch = mw.choice(f"{name} {number}" for name in ("Lane", "Road") for number in range(500)).mismatch("Road 77x")
    assert mismatch.reason.startswith('expected one of "Road 77", ') and mismatch.reason.endswith(" and 988 more")


def test_the_words_do_not_count_in_comparisons():
    mismatch = VEHICLE.mismatch("rex")
    assert mismatch == mw.Mismatch(2, "d", False, False)
    assert str(pickle.loads(pickle.dumps(mismatch))) == str(mismatch)
