import pytest

import maskwright as mw


def test_choices_are_exact_even_when_one_starts_another():
    options = ["No", "None", "None of these", " No", "", "a|b*", "雨"]
    grammar = mw.choice(iter(options * 2))
    assert [text for text in [*options, "Non", "No ", " None", "a"] if grammar.matches(text)] == options


def test_many_choices():
    grammar = mw.choice([f"label {number}" for number in range(50000)])
    assert grammar.matches("label 31337") and not grammar.matches("label 50000")


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([], "nothing to choose"),
        ("yes", "list of strings"),
        (None, "list of strings"),
        (["a", 1], "#/1"),
        (["\ud800"], "surrogate"),
    ],
)
def test_refusals(texts, message):
    with pytest.raises(mw.GrammarError, match=message):
        mw.choice(texts)


def test_the_size_limit_is_named():
    with pytest.raises(mw.GrammarError, match=r"Limits\.spec_size"):
        mw.choice(["abc", "def"], limits=mw.Limits(spec_size=5))
