"""The prompt cache spares reading, and changes no reply."""

import logging
import random

import pytest
import torch

from maskwright.decoding import layers
from maskwright.decoding.jobs import Prompt
from maskwright.decoding.prefixes import Prefixes, State
from tests.decoding.replies import assert_matches_plain_pass, decode, decoder_for, model_of, sequence, text
from tests.server.checkpoints import WIDTH

FULL = ["llama", "no position ids"]
STATEFUL = ["sliding and full", "nemotron_h_omni", "deepseek_v4"]
SCORED = {"logprobs": 5, "logit_bias": {WIDTH - 1: -100}}


def caching(name, size=1 << 24):
    decoder = decoder_for(name, prompt_cache_bytes=size)
    decoder.lanes.runner.chunk = 32
    return decoder


def cached(decoder, *prompts, **options):
    """Decodes the prompts together, checks their logits, and returns the replies and their cached tokens."""
    sequences = [
        sequence(prompt, 4 + index, SCORED, ignore_eos=True, **options) for index, prompt in enumerate(prompts)
    ]
    replies = decode(decoder, *sequences)
    for each, reply in zip(sequences, replies, strict=True):
        assert_matches_plain_pass(decoder.lanes.runner.model, each.job.prompt, reply)
    return replies, [reply.started.cached_tokens for reply in replies]


@pytest.mark.parametrize("name", FULL + STATEFUL)
def test_later_turns_resume(name):
    decoder, first, other = caching(name), text(90), text(33)
    replies, counts = cached(decoder, first, other)
    assert counts == [0, 0]
    turns = [
        first + replies[0].tokens + text(9),
        other + replies[1].tokens + text(2),  # Its row was padded.
        first + text(20),
        first[:-3] + text(11),  # As when a template drops the opening of a thinking block.
    ]
    assert cached(decoder, *turns)[1] == [93, 37, 90, 87 if name in FULL else 82]
    assert cached(decoder, first)[1] == [89 if name in FULL else 82]
    assert cached(decoder, first[:60] + text(30))[1] == [60 if name in FULL else 26]
    assert cached(decoder, first[:60] + text(31))[1] == [60]


@pytest.mark.parametrize("name", ["llama", "nemotron_h_omni"])
def test_prompts_that_arrive_together_read_their_shared_start_once(name):
    start = text(100)
    counts = cached(caching(name), start + text(40), start + text(41), start + text(40))[1]
    assert counts[0] == 0 and 76 <= counts[1] <= 100 and counts[2] >= 132


def test_only_the_same_salt_shares():
    decoder = caching("llama")
    salts = ["a", None, "", "None", "\ud800", "a", None]
    assert [cached(decoder, text(9), cache_salt=salt)[1][0] for salt in salts] == [0, 0, 0, 0, 0, 8, 8]


def test_only_the_same_images_share():
    def seeing(seed, before, after):
        pixels = torch.randn(16, 3 * 16 * 16, generator=torch.Generator().manual_seed(seed))
        images = {"pixel_values": pixels, "image_grid_hw": torch.tensor([[4, 4]])}
        return Prompt([*before, *[WIDTH - 1] * 4, *after], images, images_end=len(before) + 4)

    decoder, start = caching("nemotron_h_omni"), text(30)
    prompts = [Prompt(start), seeing(0, start, [5]), seeing(1, start, [5, 6]), seeing(0, start, [5, 6])]
    assert [cached(decoder, prompt)[1][0] for prompt in prompts] == [0, 0, 0, 35]


def test_a_scored_prompt_is_read_whole():
    decoder = caching("llama")
    first, second = (decode(decoder, sequence(9, 0, prompt_logprobs=0))[0].started for _ in range(2))
    assert first == second and len(second.prompt_logprobs) == 8


def test_what_was_used_longest_ago_goes_first():
    decoder = caching("llama", 45_000)  # Room for two of these.
    first, second, third = (text(50, seed) for seed in range(3))
    prompts = [first, second, first, third, first, second]
    assert [cached(decoder, prompt)[1][0] for prompt in prompts] == [0, 0, 49, 0, 49, 0]
    assert 50 < [cached(decoder, text(200))[1][0] for _ in range(2)][1] < 199


@pytest.mark.parametrize("step", ["take_apart", "put_together"])
def test_a_lack_of_memory_costs_only_the_gain(step, monkeypatch):
    decoder = caching("llama")
    monkeypatch.setattr(layers, step, lambda *_: torch.empty(1 << 60))
    assert [cached(decoder, text(9))[1][0] for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("name", ["no cache", "longrope", "recurrent only"])
def test_a_model_that_cannot_resume_says_so(name, caplog):
    with caplog.at_level(logging.INFO, "maskwright"):
        decoder = caching(model_of(name))
    assert "prompts are not cached" in caplog.text
    assert [cached(decoder, text(30))[1][0] for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("needs_states", [False, True])
@pytest.mark.parametrize("size", [9000, 1 << 30])
def test_the_tree_gives_back_what_was_put_in_and_keeps_its_bound(needs_states, size):
    def keys(ids):
        return [torch.tensor(ids).cumsum(0)[None, :, None]]

    def held(node):
        own = sum(each.untyped_storage().nbytes() for each in node.keys) + (node.state.size if node.state else 0)
        return own + sum(map(held, node.children.values()))

    chance, prefixes, added, hits = random.Random(0), Prefixes(size, needs_states=needs_states), [], 0
    for _ in range(300):
        ids = chance.choices([1, 2], k=chance.randint(1, 9))
        match = prefixes.find(b"", ids)
        usable = [each if needs_states else each[:end] for each in added for end in range(1, 10)]
        longest = max((len(each) for each in usable if ids[: len(each)] == each), default=0)
        assert match.length == longest if size > 9000 else match.length <= longest
        if match.length:
            hits += 1
            assert match.keys[0].equal(keys(ids[: match.length])[0])
            assert not needs_states or match.state.cache == ids[: match.length]
        prefixes.add(b"", ids, keys(ids), State(ids, 500) if needs_states else None)
        added.append(ids)
        assert held(prefixes._root) <= prefixes.size <= size
    assert hits > 20
