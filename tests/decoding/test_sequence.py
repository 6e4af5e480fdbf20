"""What a job can ask for."""

import pytest

import maskwright as mw
from maskwright.decoding.jobs import Prompt
from tests.decoding.replies import STOP, VOCABULARY, decode, decoder_for, model_of, plain_logits, sequence, text

EAGER = {"logit_bias": {STOP: 100}}


@pytest.fixture(scope="module")
def decoder():
    return decoder_for("llama")


def test_a_job_has_stop_tokens_of_its_own(decoder):
    (free,) = decode(decoder, sequence())
    own = free.tokens[3]
    stopped, usual = decode(decoder, sequence(stop_ids=(own,)), sequence(sampling=EAGER, stop_ids=(own,)))
    assert (stopped.tokens, stopped.drawn[-1].end) == (free.tokens[:4], "stop")
    assert stopped.text == decode(decoder, sequence(max_tokens=3))[0].text
    assert usual.tokens == [STOP]


def test_under_a_grammar_they_come_only_where_it_can_end(decoder):
    seven = next(token for token in range(300) if VOCABULARY.token_bytes(token) == b"7")
    (reply,) = decode(
        decoder, sequence(sampling={"logit_bias": {seven: 100}}, grammar=mw.regex(r"\d{3}"), stop_ids=(seven,))
    )
    assert len(reply.text) == 3 and reply.text.isdigit() and reply.tokens[-1] == seven


def test_ignore_eos_runs_a_free_reply_to_its_limit(decoder):
    free, held = decode(
        decoder,
        sequence(sampling=EAGER, ignore_eos=True),
        sequence(sampling=EAGER, ignore_eos=True, grammar=mw.regex("a")),
    )
    assert (free.tokens, free.text, free.drawn[-1].end) == ([STOP] * 8, "", "length")
    assert (held.text, held.drawn[-1].end) == ("a", "stop")


@pytest.mark.parametrize(
    ("options", "field"),
    [({"stop_ids": (387,)}, "stop_token_ids"), ({"sampling": {"logit_bias": {-1: 1}}}, "logit_bias")],
)
def test_an_id_outside_the_vocabulary_is_refused(options, field):
    with pytest.raises(mw.RequestError, match=f"{field}: .* from 0 to 386"):
        sequence(**options)


@pytest.mark.parametrize(("length", "max_tokens"), [(1, 0), (14, 0), (15, 2), (17, 1)])
def test_the_log_probabilities_of_a_prompt(decoder, length, max_tokens):
    ids = text(length)
    (reply,) = decode(decoder, sequence(ids, max_tokens, prompt_logprobs=2))
    expected = plain_logits(model_of("llama"), Prompt(ids), []).log_softmax(-1)
    assert len(reply.drawn) == max_tokens
    for row, token, logprobs in zip(expected[:-1], ids[1:], reply.started.prompt_logprobs, strict=True):
        assert logprobs.chosen == pytest.approx(row[token].item(), abs=1e-4)
        assert [token for token, _ in logprobs.top] == row.topk(2).indices.tolist()


def test_an_explanation_is_of_the_unmasked_model(decoder):
    grammar = mw.regex("[a-m]{4}")
    explained, plain = decode(
        decoder, *(sequence(grammar=grammar, is_budgeted=True, explain=explain) for explain in (True, False))
    )
    assert explained.tokens == plain.tokens and plain.drawn[0].explanation is None
    matcher = mw.Matcher(grammar, VOCABULARY)
    rows = plain_logits(model_of("llama"), Prompt(text(5)), explained.tokens[:-1])[4:].softmax(-1)
    for row, drawn in zip(rows, explained.drawn, strict=True):
        removed = sum(row[token].item() for token in range(len(row)) if not matcher.grammar_allows(token))
        assert drawn.explanation == pytest.approx((row.argmax().item(), row.max().item(), removed), abs=1e-4)
        assert matcher.accept(drawn.token)
