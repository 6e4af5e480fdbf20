import math
from collections import Counter

import pytest
import torch
import transformers

from maskwright.decoding.columns import Columns
from maskwright.decoding.sampling import Sampler, Sampling, elect


def sampler_for(logits, prompt=(), **settings):
    return Sampler(Sampling(seed=0, **settings), prompt, [0], Columns([len(logits)]), logits.device)


def draw(sampler, logits):
    return elect(sampler.propose(logits[None]), Columns([len(logits)]))[0]


def warped(logits, temperature=1.0, top_k=0, top_p=1.0, min_p=0.0):
    """The probabilities by transformers' own processors."""
    scores = logits[None] / temperature
    if top_k:
        scores = transformers.TopKLogitsWarper(top_k)(None, scores)
    scores = transformers.MinPLogitsWarper(min_p)(None, transformers.TopPLogitsWarper(top_p)(None, scores))
    return scores[0].softmax(-1)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"temperature": 0.5},
        {"top_k": 3},
        {"top_p": 0.7},
        {"min_p": 0.3},
        {"temperature": 2.0, "top_k": 4, "top_p": 0.6},
    ],
)
def test_draws_follow_the_distribution(settings):
    logits = torch.tensor([1.0, -math.inf, 0.2, 2.0, -1.0, 1.4, 0.0])
    sampler, expected = sampler_for(logits, **settings), warped(logits, **settings)
    counts = Counter(draw(sampler, logits) for _ in range(3000))
    assert set(counts) == set(expected.nonzero().flatten().tolist())
    assert [counts[token] / 3000 for token in range(7)] == pytest.approx(expected.tolist(), abs=0.03)


@pytest.mark.parametrize("top_p", [0.0, 0.05, 0.95])
def test_top_p_over_a_wide_vocabulary(top_p):
    logits = torch.randn(2000, generator=torch.Generator().manual_seed(0))
    kept = logits >= sampler_for(logits, top_p=top_p)._floor(logits[None])[0]
    assert kept.equal(warped(logits, top_p=top_p) > 0)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [0, 0, 0, 0]),
        ({"presence_penalty": 1.5}, [0, 1, 0, 0]),
        ({"frequency_penalty": 0.6}, [0, 0, 1, 0]),
        ({"repetition_penalty": 2.0, "prompt": [0]}, [1, 0, 0, 0]),
        ({"logit_bias": {2: 9}, "frequency_penalty": 0.6}, [2, 2, 0, 2]),
        ({"min_tokens": 2}, [1, 1, 0, 0]),
    ],
)
def test_penalties(settings, expected):
    logits = torch.tensor([3.0, 2.0, -5.0])
    sampler, tokens = sampler_for(logits, temperature=0, **settings), []
    for _ in expected:
        tokens.append(draw(sampler, logits))
        sampler.accept(tokens[-1])
    assert tokens == expected


@pytest.mark.parametrize("settings", [{"temperature": 0}, {}, {"top_p": 0.5, "top_k": 2, "min_p": 0.1}])
def test_nothing_is_drawn_from_a_row_with_nothing_allowed(settings):
    logits = torch.full((5,), -math.inf)
    assert draw(sampler_for(logits, **settings), logits) is None


@pytest.mark.parametrize("settings", [{"temperature": 0}, {"top_p": 0.5}])
def test_a_bias_neither_lifts_a_masked_token_nor_bans_the_only_one_allowed(settings):
    logits = torch.tensor([0.0, -math.inf])
    assert draw(sampler_for(logits, logit_bias={0: -math.inf, 1: math.inf}, min_tokens=1, **settings), logits) == 0
