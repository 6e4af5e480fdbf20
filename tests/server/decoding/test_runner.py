"""Whatever the other rows do, a row's logits are those of one plain forward pass over its own tokens."""

import random

import pytest
import torch
import transformers

from maskwright.server.decoding import runner as runner_module
from maskwright.server.decoding.runner import Prompt, Runner
from tests.server.checkpoints import DENSE, SMALL, TOWER, WIDTH, deepseek_config, omni_config, random_model

IMAGE = WIDTH - 1
LONGROPE = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [4.0] * 4, "rope_theta": 1e4}

STACKED = {
    "llama": lambda: transformers.LlamaConfig(**DENSE),
    "learned positions": lambda: transformers.GPT2Config(**SMALL, num_hidden_layers=2),
    "sliding and full": lambda: transformers.Gemma2Config(**DENSE, head_dim=8, sliding_window=6),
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


@pytest.fixture(autouse=True)
def inference_mode():
    with torch.inference_mode():
        yield


def assert_matches_plain_pass(model, prompt, generated, logits):
    inputs = prompt.images | {
        name: torch.nn.functional.pad(types, (0, len(generated))) for name, types in prompt.token_types.items()
    }
    plain = model(input_ids=torch.tensor([prompt.ids + generated]), use_cache=False, **inputs).logits[0]
    torch.testing.assert_close(torch.stack(logits), plain[len(prompt.ids) - 1 :], atol=5e-4, rtol=0)


def churn(model, prompts):
    """Starts the prompts at random steps and ends them at others. Returns the most rows that ran in one batch."""
    runner, chance = Runner(model, chunk=7), random.Random(0)
    waiting, reading, rows, widest = list(enumerate(prompts)), {}, {}, 0
    while waiting or reading or rows:
        tokens = {key: chance.randrange(3, 300) for key in rows}
        for batch in runner.batches:
            widest = max(widest, len(batch.keys))
            for key, logits in zip(batch.keys, runner.advance(batch, tokens), strict=True):
                rows[key][0].append(tokens[key])
                rows[key][1].append(logits)
        if waiting and len(rows) + len(reading) < 4 and chance.random() < 0.6:
            key, prompt = waiting.pop()
            reading[key] = runner.read(key, prompt)
        for key in list(reading):
            if (logits := next(reading[key])) is not None:
                del reading[key]
                rows[key] = ([], [logits[0]])
        leaving = [key for key in rows if len(rows[key][0]) >= (key * 5) % 17]
        runner.drop(leaving)
        for key in leaving:
            assert_matches_plain_pass(model, prompts[key], *rows.pop(key))
    assert not runner.batches
    return widest


def text_prompts(lengths=(9, 1, 30, 2, 14, 41, 5, 23, 3)):
    chance = random.Random(1)
    return [Prompt([chance.randrange(3, 300) for _ in range(length)]) for length in lengths]


@pytest.mark.parametrize("name", STACKED)
def test_rows_join_and_leave_one_batch(name):
    assert churn(random_model(STACKED[name]()), text_prompts()) >= 3


@pytest.mark.parametrize("name", APART)
def test_rows_that_would_disturb_each_other_run_apart(name):
    assert churn(random_model(APART[name]()), text_prompts()) == 1


def test_a_short_row_is_not_padded_to_a_far_longer_one(monkeypatch):
    monkeypatch.setattr(runner_module, "MOST_PADDING", 10)
    runner = Runner(random_model(STACKED["llama"]()))
    for key, prompt in enumerate(text_prompts((3, 40, 5))):
        list(runner.read(key, prompt))
    assert [batch.keys for batch in runner.batches] == [[0, 2], [1]]


def test_padding_leaves_with_the_row_that_caused_it():
    runner = Runner(random_model(STACKED["llama"]()))
    for key, prompt in enumerate(text_prompts((3, 40))):
        list(runner.read(key, prompt))
    runner.drop([1])
    assert runner.batches[0].cache.get_seq_length() == 3


def test_omni_images_are_read_in_chunks():
    images = {"pixel_values": torch.randn(48 + 16, 3 * 16 * 16), "image_grid_hw": torch.tensor([[6, 8], [4, 4]])}
    prompt = Prompt([5, 6, 7, *[IMAGE] * 12, 8, *[IMAGE] * 4, 9, 10], images, images_end=20)
    model = random_model(omni_config())
    assert len(list(Runner(model, chunk=7).read(0, prompt))) == 4
    assert churn(model, [*text_prompts((4, 30)), prompt, *text_prompts((11,))]) >= 2


def test_images_with_positions_on_three_axes():
    config = transformers.Qwen2VLConfig(
        text_config=DENSE
        | {"rope_parameters": {"rope_type": "default", "mrope_section": [2, 1, 1], "rope_theta": 1e4}},
        vision_config={"depth": 1, "embed_dim": 16, "hidden_size": 32, "num_heads": 2, "patch_size": 4},
        image_token_id=IMAGE,
    )
    ids = [5, 6, *[IMAGE] * 12, *range(20, 32)]
    images = {"pixel_values": torch.randn(48, 3 * 2 * 4 * 4), "image_grid_thw": torch.tensor([[1, 6, 8]])}
    prompt = Prompt(ids, images, {"mm_token_type_ids": (torch.tensor([ids]) == IMAGE).long()}, images_end=14)
    assert churn(random_model(config), [*text_prompts((4, 30)), prompt, *text_prompts((11,))]) >= 2


def test_images_that_attend_to_their_own_later_tokens():
    config = transformers.Gemma3Config(
        text_config=DENSE | {"head_dim": 8, "sliding_window": 20},
        vision_config=TOWER | {"image_size": 32, "patch_size": 8, "intermediate_size": 32},
        mm_tokens_per_image=16,
        image_token_index=IMAGE,
    )
    model = random_model(config)
    model.model.multi_modal_projector.mm_input_projection_weight.normal_()
    ids = [5, 6, *[IMAGE] * 16, *range(20, 32)]
    token_types = {"token_type_ids": (torch.tensor([ids]) == IMAGE).long()}
    prompt = Prompt(ids, {"pixel_values": torch.randn(1, 3, 32, 32)}, token_types, images_end=18)
    assert churn(model, [*text_prompts((4, 30)), prompt, *text_prompts((11,))]) >= 2
