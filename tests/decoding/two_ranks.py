"""Runs `conversation` on two ranks for each checkpoint that is named, and pickles the results to standard output."""

import multiprocessing
import pickle
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import torch

import maskwright as mw
from maskwright.decoding import layers, ranks
from maskwright.decoding.checkpoint import Checkpoint
from maskwright.decoding.sampling import Sampler
from tests.decoding.replies import VOCABULARY, decode, decoder_for, sequence, text

FORM = mw.regex('(\\{"name": "[a-z]{2}", "age": [0-9]\\} ?){2}')
DOOMED = 666
"""The seed of a reply whose sampler fails on rank 1."""
OPTIONS = {"prompt_cache_bytes": 1 << 24}


def conversation(decoder):
    """Two turns of four replies. Returns them, and the draft tokens that were kept and refused."""
    samplings = [
        {"logprobs": 2},
        {"temperature": 1, "seed": 1, "presence_penalty": 1, "logit_bias": {100: 2, 300: 2}},
        {"temperature": 1, "seed": 2, "top_p": 0.9},
        {},
    ]
    options = [
        {"grammar": FORM, "explain": True},
        {"grammar": FORM},
        {"grammar": mw.regex('\\{"name": "[a-z]+", "age": 7\\}'), "is_budgeted": True},
        {"ignore_eos": True, "prompt_logprobs": 1},
    ]
    prompts, turns = [text(length) for length in (20, 9, 14, 3)], []
    for _ in range(2):
        jobs = zip(prompts, samplings, options, strict=True)
        turns += decode(decoder, *(sequence(prompt, 28, sampling, **own) for prompt, sampling, own in jobs))
        prompts = [prompt + reply.tokens + text(3) for prompt, reply in zip(prompts, turns[-4:], strict=True)]
    drafter = decoder.lanes.drafter
    return turns, drafter.kept, drafter.drafted - drafter.kept


def spoil_rank():
    """Its sampler fails for one seed, and it finds no memory for one in ten layers that join a batch."""
    propose, stacked, calls = Sampler.propose, layers._stacked, iter(range(10**6))
    Sampler.propose = lambda sampler, logits: 1 / 0 if sampler._sampling.seed == DOOMED else propose(sampler, logits)
    layers._stacked = lambda *pair: torch.empty(1 << 60) if next(calls) % 10 == 4 else stacked(*pair)


def rank(number, meeting_place, folders):
    torch.set_num_threads(2)
    group, results = ranks.Ranks(2, torch.device("cpu"), number, meeting_place, replicates=False), []
    leave, group._leave = group._leave, lambda: None  # One group serves all the models.
    if number:
        spoil_rank()
    for folder in folders:
        decoder = decoder_for(Checkpoint(folder, "cpu", tensor_parallel=2).load(), group=group, **OPTIONS)
        if number:
            group.follow(decoder.lanes.step, SimpleNamespace(vocabulary=VOCABULARY))
        else:
            results.append((conversation(decoder), decode(decoder, sequence(4, 3, {"seed": DOOMED}), sequence(4, 3))))
            group.dismiss()
    leave()
    return results


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        arguments = Path(folder, "ranks").as_uri(), sys.argv[1:]
        # Nothing has been computed yet, so a fork is safe, and it spares a second import of torch.
        multiprocessing.get_context("fork").Process(target=rank, args=(1, *arguments), daemon=True).start()
        sys.stdout.buffer.write(pickle.dumps(rank(0, *arguments)))
