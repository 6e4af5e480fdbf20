"""Replies under a host's loop: drafts, budgets with hidden tokens, and errors that stay with their row."""

import numpy as np
import pytest

import maskwright as mw
from maskwright.integrations.hosting import replies
from maskwright.integrations.hosting.replies import HostedReply, fill_replies
from tests.grammar.masks import members

A, B, C, STOP, OTHER_STOP = 0, 1, 2, 31, 32
VOCABULARY = mw.Vocabulary([b"a", b"b", b"c", *[b""] * 30], stop_ids=[STOP])
EVERYTHING = set(range(64))
MANY_WAYS = 'root ::= "c" | ' + " | ".join(f'"ab{"b" * count}" root "a"' for count in range(20))


def reply_to(pattern, *arguments, **options):
    return HostedReply(mw.regex(pattern), VOCABULARY, *arguments, **options)


def doomed():
    """It passes a limit as soon as it looks past its first token."""
    return HostedReply(mw.ebnf(MANY_WAYS, limits=mw.Limits(threads=5)), VOCABULARY)


def rows(mask):
    return list(map(members, mask))


def allowed(reply):
    mask = mw.allocate_mask(1, VOCABULARY.size)
    reply.fill(mask, 0)
    return rows(mask)[0]


def test_tokens_are_taken_all_or_none_and_those_after_a_stop_are_ignored():
    reply = reply_to("abc")
    assert not reply.accept([A, B, B]) and allowed(reply) == {A}
    assert not reply.accept([-1]) and not reply.accept([999]) and reply.error is None
    assert reply.legal_prefix([A, B, A]) == [A, B] and reply.legal_prefix([A, B, C, STOP, STOP]) == [A, B, C, STOP]
    assert reply.accept([A, B, C, STOP, A]) and reply.is_stopped and reply.accept([B])
    reply.rollback(2)
    assert not reply.is_stopped and allowed(reply) == {C}


def test_a_request_s_own_stop_tokens_end_it():
    reply = reply_to("a[bc]?", {STOP, C, 5000})
    assert reply.accept([A]) and allowed(reply) == {B, C, STOP}
    assert reply.accept([C]) and reply.is_stopped


def test_hidden_tokens_come_out_of_the_budget_and_go_back_in():
    reply = reply_to("a*b", max_tokens=6)
    assert reply.room_to_reason(closing=1) == 3
    assert reply.legal_prefix([A] * 9) == [A] * 4
    reply.hide(3)
    assert reply.legal_prefix([A] * 9) == [A]
    assert reply.accept([A])
    reply.hide(2)
    assert reply.legal_prefix([A] * 9) == [A]
    with pytest.raises(mw.BudgetError, match="7 would do"):
        reply.room_to_reason(closing=5)


def test_a_reply_whose_reasoning_took_too_much_hurries_and_does_not_fail():
    reply = reply_to("a*bb", max_tokens=6)
    reply.hide(9)
    assert allowed(reply) == {B} and reply.error is None

    reply = reply_to("a*bb", max_tokens=6)
    assert reply.accept([A, A])
    reply.hide(4)
    assert reply.accept([B, B, STOP])


def test_a_reply_that_cannot_begin_keeps_the_reason():
    assert isinstance(reply_to("abc", max_tokens=2).error, mw.BudgetError)
    tag = mw.structural_tag({"type": "token", "token": "<gone>"})
    assert isinstance(HostedReply(tag, VOCABULARY).error, mw.GrammarError)


def test_one_token_is_taken_as_a_list_of_one_would_be():
    reply = reply_to("a")
    assert list(map(reply.accept_one, [B, A, STOP, B])) == [False, True, True, True] and reply.matcher.tokens == [
        A,
        STOP,
    ]
    reply = doomed()
    assert not all(map(reply.accept_one, [A, B, B])) and isinstance(reply.error, mw.LimitError)
    assert not reply.accept_one(STOP)


def test_after_an_error_a_reply_offers_only_to_stop_and_accepts_nothing():
    reply = doomed()
    assert not reply.accept([A, B, B]) and isinstance(reply.error, mw.LimitError)
    reply.rollback(3)
    reply.hide(1)
    assert allowed(reply) == {STOP} and not reply.is_stopped
    assert not reply.accept([STOP]) and not reply.accept([]) and reply.legal_prefix([A]) == []


def test_a_row_that_fails_leaves_the_others_of_its_batch_alone():
    dead_end = reply_to("ad", [OTHER_STOP])
    batch, mask = [reply_to("a|b"), dead_end, None, reply_to("c")], mw.allocate_mask(4, VOCABULARY.size)
    assert dead_end.accept([A])
    for _ in range(2):
        mask[:] = 0
        fill_replies(batch, mask)
        assert rows(mask) == [{A, B}, {OTHER_STOP}, EVERYTHING, {C}]
    assert isinstance(dead_end.error, mw.DeadEndError) and batch[0].error is None


def test_an_error_of_the_whole_batch_is_traced_row_by_row(monkeypatch):
    def out_of_memory(*arguments):
        raise MemoryError

    monkeypatch.setattr(replies, "fill_masks", out_of_memory)
    mask = np.zeros((2, 2), np.int32)
    fill_replies([reply_to("b"), None], mask)
    assert rows(mask) == [{B}, EVERYTHING]
