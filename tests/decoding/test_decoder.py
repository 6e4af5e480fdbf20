"""Turns at the lanes, and failures that must stay with their own rows."""

import pytest
import torch

import maskwright as mw
from maskwright.decoding import lanes
from maskwright.decoding.errors import DecodeError
from maskwright.decoding.sampling import Sampler
from maskwright.masks import failures
from tests.decoding.replies import Reply, decode, decoder_for, model_of, sequence

DIGITS = mw.regex("[0-9]{7}")


@pytest.fixture
def decoder():
    return decoder_for("llama")


def submit(decoder, *sequences):
    replies = [Reply() for _ in sequences]
    for each, reply in zip(sequences, replies, strict=True):
        decoder.submit(each, reply.take)
    return replies


def test_a_long_prompt_holds_up_neither_a_reply_nor_a_short_prompt(decoder):
    replies = submit(decoder, sequence(3))
    decoder.step()
    replies += submit(decoder, sequence(35), sequence(5))
    counts = [decoder.step() or [len(reply.drawn) for reply in replies] for _ in range(5)]
    assert counts == [[2, 0, 0], [3, 0, 1], [4, 0, 2], [5, 0, 3], [6, 1, 4]]


def test_a_sequence_may_leave_in_the_middle_of_its_prompt(decoder):
    (reply,) = submit(decoder, long := sequence(20))
    decoder.step()
    decoder.cancel(long)
    assert len(decode(decoder, sequence())[0].drawn) == 8
    assert reply == Reply() and not decoder.lanes.caches.holding([long])


class Broken(mw.Matcher):
    def accept(self, token):
        raise KeyError("a secret")


def break_matcher(victim, monkeypatch):
    victim.matchers = (Broken(DIGITS, victim.matchers[0].vocabulary),)


def break_mask(victim, monkeypatch):
    victim.matchers = (mw.Matcher(mw.regex("ab"), mw.Vocabulary([b"a", b"c", b""], stop_ids=[2], size=387)),)


def break_parser(victim, monkeypatch):
    monkeypatch.setattr(victim._parser, "feed", lambda token: {}["a secret"])


def break_sampler(victim, monkeypatch):
    propose = Sampler.propose
    monkeypatch.setattr(
        Sampler,
        "propose",
        lambda sampler, logits: 1 / 0 if victim.tokens[2:] and sampler is victim._sampler else propose(sampler, logits),
    )


def break_prompt(victim, monkeypatch):
    victim.job.prompt.ids[-1] = 10**6


@pytest.mark.parametrize("harm", [break_matcher, break_mask, break_parser, break_sampler, break_prompt])
def test_a_row_fails_alone(decoder, harm, monkeypatch):
    expected = decode(decoder, sequence(4), sequence(6, grammar=DIGITS))
    harm(victim := sequence(5, grammar=DIGITS), monkeypatch)
    first, failed, last = decode(decoder, sequence(4), victim, sequence(6, grammar=DIGITS))
    assert [first, last] == expected
    assert isinstance(failed.error, mw.DeadEndError if harm is break_mask else DecodeError)
    assert "secret" not in str(failed.error)


def test_a_mask_that_finds_no_memory_fails_its_row_alone(decoder, monkeypatch):
    expected, victim = decode(decoder, sequence(4), sequence(6, grammar=DIGITS)), sequence(5, grammar=DIGITS)

    def run_out(matchers, mask):
        """As the core does: with an error that is not ours, and that names no row."""
        if victim.tokens[2:] and victim.matchers[0] in matchers:
            raise MemoryError
        mw.fill_masks(matchers, mask)

    monkeypatch.setattr(failures, "fill_masks", run_out)
    first, failed, last = decode(decoder, sequence(4), victim, sequence(6, grammar=DIGITS))
    assert [first, last] == expected
    assert len(failed.drawn) == 3 and str(failed.error) == "the matcher failed with MemoryError"


def test_a_delivery_fails_alone(decoder):
    got = []

    def deliver(outcome):
        got.append(outcome)
        if len(got) == 3:
            raise OSError

    decoder.submit(sequence(3), deliver)
    assert decode(decoder, sequence()) == decode(decoder, sequence())
    assert [str(outcome) for outcome in got[3:]] == ["delivery failed with OSError"]


def test_a_step_that_fails_as_a_whole_spares_those_that_wait(monkeypatch):
    decoder = decoder_for("llama", lanes=1)
    (expected,) = decode(decoder, sequence())

    def run_out(*_):
        monkeypatch.undo()
        raise torch.OutOfMemoryError

    monkeypatch.setattr(lanes, "elect", run_out)
    failed, spared = decode(decoder, sequence(), sequence())
    assert "OutOfMemoryError" in str(failed.error) and spared == expected


def test_an_interrupt_leaves_the_decoder_usable(decoder):
    expected, passes = decode(decoder, sequence(4), sequence(6)), []

    def interrupt(*_):
        passes.append(1)
        if len(passes) == 4:
            raise KeyboardInterrupt

    with model_of("llama").model.layers[1].register_forward_pre_hook(interrupt), pytest.raises(KeyboardInterrupt):
        decode(decoder, *(sequence(length) for length in range(1, 7)))
    assert (decoder.running, decoder.waiting) == (0, 0)
    assert decode(decoder, sequence(4), sequence(6)) == expected


def test_runs_interleave_and_one_that_is_closed_frees_its_lane():
    decoder = decoder_for("llama", lanes=1)
    (expected,) = decode(decoder, sequence())
    paused, reply = decoder.run([sequence()]), Reply()
    reply.take(next(paused)[1])
    assert decode(decoder, sequence()) == [expected]
    for _, outcome in paused:
        reply.take(outcome)
    assert reply == expected

    closed = decoder.run([sequence(max_tokens=999, ignore_eos=True), sequence()])
    next(closed)
    closed.close()
    assert (decoder.running, decoder.waiting) == (0, 0)
