"""Tiny models of each kind of cache, and whole replies from a decoder."""

import random
from dataclasses import dataclass, field
from functools import cache

import torch
import transformers

import maskwright as mw
from maskwright.decoding.decoder import Decoder
from maskwright.decoding.drafts import Costs
from maskwright.decoding.jobs import Drawn, Job, Prompt, Started
from maskwright.decoding.sampling import Sampling
from maskwright.decoding.sequence import Sequence
from tests.models import byte_level_tokenizer
from tests.server.checkpoints import DENSE, SMALL, WIDTH, deepseek_config, omni_config, random_model

LONGROPE = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [4.0] * 4, "rope_theta": 1e4}
CHUNKED = {"attention_chunk_size": 8, "no_rope_layers": [1, 0], "floor_scale": 24, "moe_layers": []}
STACKED = {
    "llama": lambda: transformers.LlamaConfig(**DENSE),
    "learned positions": lambda: transformers.GPT2Config(**SMALL, num_hidden_layers=2),
    "sliding and full": lambda: transformers.Gemma2Config(**DENSE, head_dim=8, sliding_window=6),
    "scaled by length": lambda: transformers.Llama4TextConfig(**DENSE, **CHUNKED, head_dim=8, intermediate_size_mlp=32),
    "recurrent only": lambda: transformers.MambaConfig(**SMALL, num_hidden_layers=2),
    "nemotron_h_omni": omni_config,
    "deepseek_v4": deepseek_config,
}
APART = {
    "no cache": lambda: transformers.RwkvConfig(**SMALL, num_hidden_layers=2),
    "no position ids": lambda: transformers.BloomConfig(**SMALL, num_hidden_layers=2),
    "longrope": lambda: transformers.Phi3Config(
        **DENSE, rope_parameters=LONGROPE, original_max_position_embeddings=512
    ),
}
STOP = 2
VOCABULARY = mw.Vocabulary.from_tokenizer(byte_level_tokenizer(), size=WIDTH, stop_ids=[STOP])


@cache
def model_of(name):
    return random_model((STACKED | APART)[name]())


class SetCosts(Costs):
    def __init__(self, of):
        super().__init__()
        self.of = of


def decoder_for(model, lanes=4, **options):
    """It reads prompts 7 tokens at a time, and no clock decides its drafts: a wide pass costs it nothing."""
    decoder = Decoder(model_of(model) if isinstance(model, str) else model, VOCABULARY, lanes, **options)
    decoder.lanes.runner.chunk = 7
    decoder.lanes.drafter.costs = SetCosts(lambda rows, width: 1 + width / 1000)
    return decoder


def text(length, seed=1):
    chance = random.Random(seed * 1000 + length)
    return [chance.randrange(3, 300) for _ in range(length)]


def sequence(prompt=5, max_tokens=8, sampling=None, **options):
    """`prompt` may be a length or a list of ids. The reply is greedy unless `sampling` says otherwise."""
    prompt = text(prompt) if isinstance(prompt, int) else prompt
    prompt = prompt if isinstance(prompt, Prompt) else Prompt(prompt)
    return Sequence(Job(prompt, max_tokens, Sampling(**{"temperature": 0} | (sampling or {})), **options), VOCABULARY)


@dataclass
class Reply:
    started: Started | None = None
    drawn: list[Drawn] = field(default_factory=list)
    error: Exception | None = None

    @property
    def tokens(self):
        return [drawn.token for drawn in self.drawn]

    @property
    def text(self):
        return "".join(delta.text for drawn in self.drawn for delta in drawn.deltas)

    def take(self, outcome):
        assert self.error is None and not (self.drawn and self.drawn[-1].end)
        if isinstance(outcome, Started):
            self.started = outcome
        elif isinstance(outcome, Drawn):
            self.drawn.append(outcome)
        else:
            self.error = outcome


def decode(decoder, *sequences):
    replies = [Reply() for _ in sequences]
    for index, outcome in decoder.run(sequences):
        replies[index].take(outcome)
    return replies


def plain_logits(model, prompt, tokens):
    """After each token of the prompt and the reply, by one forward pass without a cache."""
    padded = {name: torch.nn.functional.pad(types, (0, len(tokens))) for name, types in prompt.token_types.items()}
    with torch.inference_mode():
        return model(input_ids=torch.tensor([prompt.ids + tokens]), use_cache=False, **prompt.images, **padded).logits[
            0
        ]


def assert_matches_plain_pass(model, prompt, reply):
    """The reply must report 5 alternatives with each token. Their gaps are compared, as a mask moves them all alike."""
    assert reply.error is None and reply.drawn
    logits = plain_logits(model, prompt, reply.tokens[:-1])[len(prompt.ids) - 1 :]
    for row, drawn in zip(logits, reply.drawn, strict=True):
        tokens, logprobs = zip(*drawn.logprobs.top, strict=True)
        offsets = row[list(tokens)] - torch.tensor(logprobs)
        assert offsets.max() - offsets.min() < 1e-3
