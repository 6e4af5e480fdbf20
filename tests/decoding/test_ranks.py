"""Two real ranks on gloo give the tokens of one, with drafts and the prompt cache."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tests.decoding import two_ranks
from tests.decoding.replies import decode, decoder_for, model_of, sequence

pytestmark = pytest.mark.skipif(torch.accelerator.is_available(), reason="transformers would put the ranks on the GPU")

NAMES = ["llama", "sliding and full", "nemotron_h_omni"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folders = [tmp_path_factory.mktemp("model") for _ in NAMES]
    for name, folder in zip(NAMES, folders, strict=True):
        model_of(name).save_pretrained(folder)
    command = [sys.executable, "-m", two_ranks.__name__, *folders]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=600, cwd=Path(__file__).parents[2])
    return dict(zip(NAMES, pickle.loads(output.stdout), strict=True))


def figures(reply):
    logprobs = [*reply.started.prompt_logprobs, *(drawn.logprobs for drawn in reply.drawn if drawn.logprobs)]
    return [each.chosen for each in logprobs] + [figure for drawn in reply.drawn for figure in drawn.explanation or ()]


@pytest.mark.parametrize("name", NAMES)
def test_two_ranks_with_drafts_and_the_cache_give_the_tokens_of_one_without(results, name):
    (replies, kept, refused), _ = results[name]
    expected, *_ = two_ranks.conversation(decoder_for(name, drafts=False))
    assert [reply.tokens for reply in replies] == [reply.tokens for reply in expected]
    for reply, plain in zip(replies, expected, strict=True):
        assert figures(reply) == pytest.approx(figures(plain), abs=1e-3)
    assert kept > 20 and refused > 0
    assert all(reply.started.cached_tokens > 30 for reply in replies[4:7])


def test_a_sampler_that_fails_on_one_rank_fails_its_row_alone(results):
    _, (failed, spared) = results["llama"]
    assert "another rank" in str(failed.error)
    assert spared.tokens == decode(decoder_for("llama"), sequence(4, 3))[0].tokens
