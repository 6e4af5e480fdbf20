"""Drafts change the number of forward passes, and nothing else."""

import logging
import random
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import transformers

import maskwright as mw
from maskwright.decoding import drafts, lanes
from tests.decoding.replies import (
    APART,
    STACKED,
    VOCABULARY,
    SetCosts,
    assert_matches_plain_pass,
    decode,
    decoder_for,
    model_of,
    sequence,
)
from tests.server.checkpoints import DENSE, SMALL, random_model

FIELDS = {"is_retired": {"type": "boolean"}, "town": {"enum": ["Oslo", "Orlando"]}, "age": {"enum": [7, 71]}}
RECORD = mw.json_schema({"properties": FIELDS, "required": [*FIELDS], "additionalProperties": False, "type": "object"})
LETTERS = mw.regex("[a-z]{200}")
NO_BLANKS = {"logit_bias": {token: -100 for token in range(300) if VOCABULARY.token_bytes(token).isspace()}}
SCORED = {"logprobs": 5}


@contextmanager
def shapes_of_passes(model):
    shapes = []
    with model.register_forward_hook(lambda _, inputs, output: shapes.append(output.logits.shape[:2])):
        yield shapes


def mixed(**options):
    sampled = SCORED | {"temperature": 1.5, "seed": 3, "top_p": 0.9, "repetition_penalty": 1.3, "frequency_penalty": 1}
    return [
        sequence(9, 26, SCORED, grammar=LETTERS, **options),
        sequence(2, 30, sampled, grammar=LETTERS, **options),
        sequence(20, 9, SCORED, ignore_eos=True, **options),
        sequence(
            13, 17, SCORED | {"temperature": 1, "seed": 1}, grammar=mw.regex("[a-z]+1"), is_budgeted=True, **options
        ),
        sequence(1, 20, SCORED, grammar=LETTERS, **options),
    ]


def guess_from(truths, monkeypatch):
    """Has each sequence guess its true tokens, to a random length, and with a wrong one among them half the time."""
    chance = random.Random(0)

    def guess(sequence, most):
        tokens = truths[sequence][len(sequence.tokens) : -1][: min(most, chance.randrange(8))]
        if tokens and chance.random() < 0.5:
            tokens[chance.randrange(len(tokens))] += 1
        return (tokens, [0.6] * len(tokens)) if sequence.job.drafts else ([], [])

    monkeypatch.setattr(drafts, "_guess", guess)


@pytest.mark.parametrize("name", [*STACKED, "no position ids"])
def test_rows_keep_and_refuse_drafts_of_different_lengths(name, monkeypatch):
    decoder, sequences = decoder_for(name), mixed()
    expected = decode(decoder, *mixed(drafts=False))
    assert decoder.lanes.drafter.drafted == 0
    guess_from({each: reply.tokens for each, reply in zip(sequences, expected, strict=True)}, monkeypatch)
    with shapes_of_passes(model_of(name)) as shapes:
        replies = decode(decoder, *sequences)

    for each, reply, plain in zip(sequences, replies, expected, strict=True):
        assert [(drawn.token, drawn.steered, drawn.end) for drawn in reply.drawn] == [
            (drawn.token, drawn.steered, drawn.end) for drawn in plain.drawn
        ]
        logprobs = [drawn.logprobs.chosen for drawn in reply.drawn]
        assert logprobs == pytest.approx([drawn.logprobs.chosen for drawn in plain.drawn], abs=1e-3)
        assert_matches_plain_pass(model_of(name), each.job.prompt, reply)
    assert 20 < decoder.lanes.drafter.kept < decoder.lanes.drafter.drafted - 10
    assert name in APART or any(rows > 2 and width > 2 for rows, width in shapes)


@pytest.mark.parametrize("max_tokens", [3, 11, 200])
def test_a_record_takes_fewer_passes(max_tokens):
    decoder = decoder_for("llama")
    (plain,) = decode(decoder, sequence(5, max_tokens, NO_BLANKS, grammar=RECORD, drafts=False))
    with shapes_of_passes(model_of("llama")) as shapes:
        (reply,) = decode(decoder, sequence(5, max_tokens, NO_BLANKS, grammar=RECORD))
    assert reply == plain
    assert len(shapes) == len(reply.drawn) - decoder.lanes.drafter.kept
    assert max_tokens < 200 or len(shapes) < 0.7 * len(reply.drawn)


def test_padding_stays_within_the_positions_that_the_model_has():
    config = transformers.GPT2Config(**SMALL | {"max_position_embeddings": 40}, num_hidden_layers=1)
    decoder, word = decoder_for(random_model(config)), mw.regex("~{60}")
    replies = decode(
        decoder, sequence(7, 33, grammar=word), sequence(1, 39, grammar=word), sequence(30, 10, grammar=word)
    )
    assert [(reply.error, len(reply.drawn)) for reply in replies] == [(None, 33), (None, 39), (None, 10)]
    assert decoder.lanes.drafter.kept > 30


def cost_with_wrong_guesses(monkeypatch, lengths):
    """As a share of the cost without drafts, for replies of these lengths, one after the other."""
    decoder = decoder_for("llama", lanes=1)
    costs = decoder.lanes.drafter.costs = SetCosts(lambda rows, width: 1 + (width - 1) / 5)
    monkeypatch.setattr(drafts, "_guess", lambda sequence, most: ([0] * 5, [0.9] * 5))
    with shapes_of_passes(model_of("llama")) as shapes:
        decode(decoder, *(sequence(1, length, grammar=mw.regex("[a-z]{999}")) for length in lengths))
    return sum(costs.of(*shape) for shape in shapes) / sum(lengths)


@pytest.mark.parametrize("lengths", [[300], [20] * 50])
def test_drafts_that_are_all_refused_cost_under_three_per_cent(monkeypatch, lengths):
    assert 1 < cost_with_wrong_guesses(monkeypatch, lengths) < 1.03


@pytest.mark.parametrize("first_pass", [1, 9])
def test_a_reply_that_always_has_a_draft_still_learns_that_it_does_not_pay(monkeypatch, first_pass):
    """One token is kept of each draft, for the time of two more passes. A slow first pass makes that look cheap."""
    decoder, tilde = decoder_for("llama"), decode(decoder_for("llama"), sequence(grammar=mw.regex("~")))[0].tokens[0]
    decoder.lanes.drafter.costs = drafts.Costs()
    decoder.lanes.runner.chunk = 512
    monkeypatch.setattr(drafts, "_guess", lambda sequence, most: ([tilde], [0.9]))
    with shapes_of_passes(model_of("llama")) as shapes:

        def clock():
            return sum(3 if width > 1 else 1 for _, width in shapes) + (first_pass - 1) * (len(shapes) > 1)

        monkeypatch.setattr(lanes, "time", SimpleNamespace(perf_counter=clock))
        decode(decoder, sequence(256, 150, grammar=mw.regex("~{200}")))
    assert decoder.lanes.drafter.kept and {width for _, width in shapes[-30:]} == {1}


def test_a_reply_gets_its_drafts_back_when_its_guesses_come_true(monkeypatch):
    decoder = decoder_for("llama")
    decoder.lanes.drafter.costs = SetCosts(lambda rows, width: 2)
    truth = decode(decoder, sequence(1, 90, grammar=LETTERS, drafts=False))[0].tokens

    def guess(sequence, most):
        tokens = truth[len(sequence.tokens) : -1][:5] if len(sequence.tokens) > 20 else [0] * 5
        return tokens, [0.9] * len(tokens)

    monkeypatch.setattr(drafts, "_guess", guess)
    decode(decoder, sequence(1, 90, grammar=LETTERS))
    assert decoder.lanes.drafter.kept > 40
    assert decoder.lanes.drafter.drafted - decoder.lanes.drafter.kept <= 10


def test_drafts_stop_under_a_load_that_makes_them_dear():
    decoder = decoder_for("llama")
    decoder.lanes.drafter.costs = SetCosts(lambda rows, width: 1 + (width - 1) * rows / 4)
    with shapes_of_passes(model_of("llama")) as shapes:
        decode(decoder, *(sequence(3, count, grammar=mw.regex("~{60}")) for count in (9, 9, 9, 40)))
    assert {width for rows, width in shapes if rows == 4} == {1}
    assert max(width for rows, width in shapes if rows == 1) > 8


def test_costs_are_measured_and_in_time_forgotten():
    costs = drafts.Costs()
    hoped = costs.of(1, 4)
    for width, seconds in [(1, 0.1), (1, 5), (1, 0.1), (4, 0.3), (2, 0.4)]:
        costs.note(1, 100, width, seconds)
    assert (costs.of(1, 4), costs.of(1, 2)) == pytest.approx((3, 4)) and costs.of(8, 4) < 2
    for _ in range(256):
        costs.note(1, 100, 1, 0.1)
    assert costs.of(1, 4) == hoped


def test_a_guess_that_fails_costs_only_the_draft():
    class Blank(mw.Matcher):
        def guess_tokens(self, *_):
            raise MemoryError

    decoder, blank = decoder_for("llama"), sequence(grammar=RECORD)
    blank.matchers = (Blank(RECORD, VOCABULARY),)
    failed, usual = decode(decoder, blank, sequence(grammar=RECORD))
    assert failed == usual


def zamba():
    layers = {"num_hidden_layers": 5, "attn_layer_period": 2, "attn_layer_offset": 0, "num_key_value_heads": 4}
    return random_model(transformers.ZambaConfig(**DENSE | layers, use_mamba_kernels=False))


@pytest.mark.parametrize("make", [lambda: model_of("no cache"), lambda: model_of("longrope"), zamba])
def test_a_cache_that_cannot_forget_runs_without_drafts_and_says_so(make, caplog):
    with caplog.at_level(logging.INFO, "maskwright"):
        decoder = decoder_for(make())
    assert "without drafts" in caplog.text
    assert decode(decoder, sequence(grammar=mw.regex("~{6}")))[0].text == "~" * 6
    assert decoder.lanes.drafter.drafted == 0
