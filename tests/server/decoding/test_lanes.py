import pytest

import maskwright as mw
from maskwright.server.decoding.columns import Columns
from maskwright.server.decoding.lanes import Drawn, Job, Lanes, Turnover, local_masker
from maskwright.server.decoding.runner import Prompt, Runner
from maskwright.server.decoding.sampling import Sampling
from tests.server.decoding.failing_rank import Tiring


@pytest.fixture
def lanes(tiny_model):
    runner = Runner(tiny_model, chunk=8)
    return Lanes(runner, Columns([runner.width]), local_masker(4, runner.width, runner.device))


def job(length, matcher=None):
    return Job(Prompt(list(range(5, 5 + length))), Sampling(temperature=0), 99, (matcher,))


def test_a_long_prompt_holds_up_neither_a_reply_nor_a_short_prompt(lanes):
    lanes.step(Turnover(join={0: job(3)}))
    steps = [lanes.step(Turnover(join={1: job(40), 2: job(5)}))] + [lanes.step(Turnover()) for _ in range(4)]
    assert [sorted(outcomes) for outcomes in steps] == [[0], [0, 2], [0, 2], [0, 2], [0, 1, 2]]


def test_a_lane_may_leave_in_the_middle_of_its_prompt(lanes):
    assert lanes.step(Turnover(join={0: job(20)})) == {}
    assert [sorted(lanes.step(turnover)) for turnover in (Turnover(leave=[0], join={1: job(2)}), Turnover())] == [
        [1],
        [1],
    ]


def test_a_row_that_allows_no_token_fails_alone(lanes):
    without_b = mw.Vocabulary([b"a", b"c", b""], stop_ids=[2], size=384)
    stuck, healthy = (mw.Matcher(mw.regex(text), without_b) for text in ("ab", "cccc"))
    first = lanes.step(Turnover(join={0: job(3, stuck), 1: job(4, healthy)}))
    second = lanes.step(Turnover())
    assert (first[0].token, second[0].status) == (0, 400)
    assert first[1] == second[1] == lanes.step(Turnover(leave=[0]))[1] == Drawn(1, None, False)


def test_a_matcher_that_cannot_accept_fails_its_lane_at_the_next_step(lanes):
    letters = mw.Vocabulary([b"a", b"c", b""], stop_ids=[2], size=384)
    tiring, healthy = Tiring(mw.regex("a{9}"), letters), mw.Matcher(mw.regex("c{9}"), letters)
    steps = [lanes.step(Turnover(join={0: job(3, tiring), 1: job(4, healthy)}))]
    steps += [lanes.step(turnover) for turnover in (Turnover(), Turnover(), Turnover(leave=[0]))]
    assert [outcomes[0].token for outcomes in steps[:2]] == [0, 0]
    assert (steps[2][0].status, steps[2][0].reason) == (400, "accept is out of fuel")
    assert [outcomes[1].token for outcomes in steps] == [1] * 4
