import random

import pytest

import maskwright as mw
from maskwright.integrations.tracker import Tracker
from tests.models import allowed_tokens

TOKENS = [b"a", b"b", b"c", b"x", b"", b""]
A, B, C, X, STOP, OTHER_STOP = range(6)
VOCABULARY = mw.Vocabulary(TOKENS, stop_ids=[STOP])


def masks(tracker, *rows):
    return [allowed_tokens(row) for row in tracker.step(rows).mask]


def follow(tracker, prompt, reply):
    """Calls the tracker as a host would for each token of a reply, and returns the last mask."""
    return [masks(tracker, prompt + reply[:length])[0] for length in range(len(reply) + 1)][-1]


@pytest.fixture
def tracker():
    return Tracker(mw.regex("abc"), VOCABULARY, None)


@pytest.mark.parametrize(
    "prompt", [[X, X], [X], [B, X, A], [X, X, X], [X, X, B, A], [X, X, A, B, C, STOP], [X, X, A, B, C, STOP, X]]
)
def test_any_new_prompt_starts_a_new_reply(tracker, prompt):
    assert follow(tracker, [X, X], [A, B, C]) == [STOP]
    assert masks(tracker, prompt) == [[A]]
    assert follow(tracker, prompt, [A, B]) == [C]


def test_a_prompt_that_reads_as_a_rewind_needs_reset(tracker):
    follow(tracker, [X], [A, B])
    assert masks(tracker, [X, A]) == [[B]]
    tracker.reset()
    assert masks(tracker, [X, A]) == [[A]]


@pytest.mark.parametrize("draft", [[A, X, A, B], [A, X, X, X], [A, B, C, STOP, A]])
def test_a_reply_goes_on_after_a_rejected_draft(tracker, draft):
    follow(tracker, [X], draft)
    assert masks(tracker, [X, A, B]) == [[C]]


def test_a_stop_that_the_host_does_not_know_starts_no_second_reply():
    tracker = Tracker(mw.regex("a"), mw.Vocabulary(TOKENS, stop_ids=[STOP, OTHER_STOP]), None)
    assert follow(tracker, [X], [A, OTHER_STOP, OTHER_STOP]) == [STOP, OTHER_STOP]


def test_random_reordering_agrees_with_fresh_matchers():
    generator, grammars = random.Random(0), [mw.regex("(ab|ba|cc)*x{40}"), None, mw.regex("(a|bc)*c{40}")]
    tracker, rows = Tracker(grammars, VOCABULARY, None), [[X]] * 9
    for _ in range(30):
        step = tracker.step(rows)
        assert step.rows == [0, 1, 2, 6, 7, 8]
        allowed = dict(zip(step.rows, map(allowed_tokens, step.mask), strict=True))
        for row in step.rows:
            matcher = mw.Matcher(grammars[row // 3], VOCABULARY)
            assert all(map(matcher.accept, rows[row][1:]))
            assert allowed[row] == list(filter(matcher.grammar_allows, range(6)))
        sources = [row // 3 * 3 + generator.randrange(3) for row in range(9)]
        rows = [[*rows[source], generator.choice(allowed.get(source, [A]))] for source in sources]


def test_a_matcher_is_a_starting_point_and_is_left_alone():
    matcher = mw.Matcher(mw.regex("abc"), VOCABULARY)
    matcher.accept(A)
    tracker = Tracker(matcher, VOCABULARY, None)
    assert follow(tracker, [X], [B]) == [C] and masks(tracker, [X]) == [[B]] and matcher.tokens == [A]


def test_bad_arguments():
    grammar = mw.regex("abc")
    with pytest.raises(TypeError, match="expected a Grammar"):
        Tracker({"type": "object"}, VOCABULARY, None)
    with pytest.raises(ValueError, match="empty"):
        Tracker([], VOCABULARY, None)
    with pytest.raises(ValueError, match="no stop ids"):
        Tracker(grammar, mw.Vocabulary(TOKENS, stop_ids=[]), None)
    with pytest.raises(ValueError, match="its own max_tokens"):
        Tracker(mw.Matcher(grammar, VOCABULARY), VOCABULARY, 9)
    with pytest.raises(mw.BudgetError, match="4 would do"):
        Tracker(grammar, VOCABULARY, 3)
    with pytest.raises(ValueError, match="2 grammars do not fit a batch of 3"):
        Tracker([grammar, grammar], VOCABULARY, None).step([[X]] * 3)


def test_a_limit_ends_one_generation_and_spares_the_next(tracker, monkeypatch):
    def accept(matcher, token):
        raise mw.LimitError("out of fuel", "threads")

    follow(tracker, [X], [A])
    with monkeypatch.context() as patch, pytest.raises(mw.LimitError):
        patch.setattr(mw.Matcher, "accept", accept)
        masks(tracker, [X, A, B])
    assert follow(tracker, [X, A, B], [A, B]) == [C]


def test_a_host_that_goes_on_after_a_matchers_own_stop_token_gets_no_second_reply():
    tracker = Tracker(mw.Matcher(mw.regex("ab"), VOCABULARY, stop_ids=[C]), VOCABULARY, None)
    assert follow(tracker, [X], [A, B]) == [C]
    assert masks(tracker, [X, A, B, C]) == [[STOP]]
