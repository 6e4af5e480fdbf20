"""Whatever the other rows do, a row's logits are those of one plain forward pass over its own tokens."""

import pytest
import torch
import transformers

from maskwright.decoding import caches, layers
from maskwright.decoding.jobs import Prompt
from tests.decoding.replies import (
    APART,
    STACKED,
    assert_matches_plain_pass,
    decode,
    decoder_for,
    model_of,
    sequence,
    text,
)
from tests.server.checkpoints import DENSE, TOWER, WIDTH, random_model

IMAGE = WIDTH - 1


def churn(model, prompts):
    """Replies of many lengths take turns on four lanes. Returns the most rows that ran in one batch."""
    decoder, heights = decoder_for(model), []
    # A drawn image token would be taken for a part of the image.
    sampling = {"temperature": 9, "seed": 0, "logprobs": 5, "logit_bias": {IMAGE: -1000}}
    sequences = [
        sequence(prompt, 1 + index * 5 % 17 + 4 * (index % 2), sampling, ignore_eos=True)
        for index, prompt in enumerate(prompts)
    ]
    with model.register_forward_hook(lambda _, inputs, output: heights.append(len(output.logits))):
        replies = decode(decoder, *sequences)
    for prompt, reply in zip(prompts, replies, strict=True):
        assert_matches_plain_pass(model, prompt, reply)
    assert not decoder.lanes.caches.holding(sequences)
    return max(heights)


def text_prompts(lengths=(9, 1, 30, 2, 14, 41, 5, 23, 3)):
    return [Prompt(text(length)) for length in lengths]


def pixels(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def started(decoder, *lengths):
    """Sequences with prompts of these lengths, stepped until all are in batches."""
    sequences = [sequence(length, 99, ignore_eos=True) for length in lengths]
    for each in sequences:
        decoder.submit(each, lambda outcome: None)
    while any(len(each.tokens) < 2 for each in sequences):
        decoder.step()
    return sequences


@pytest.mark.parametrize("name", STACKED)
def test_rows_join_and_leave_one_batch(name):
    assert churn(model_of(name), text_prompts()) >= 3


@pytest.mark.parametrize("name", APART)
def test_rows_that_would_disturb_each_other_run_apart(name):
    assert churn(model_of(name), text_prompts()) == 1


def test_a_short_row_is_not_padded_to_a_far_longer_one(monkeypatch):
    monkeypatch.setattr(caches, "MOST_PADDING", 10)
    decoder = decoder_for("llama")
    short, long, other = started(decoder, 3, 40, 5)
    assert [batch.sequences for batch in decoder.lanes.caches.batches] == [[short, other], [long]]


def test_padding_leaves_with_the_row_that_caused_it():
    decoder = decoder_for("llama")
    short, long = started(decoder, 3, 40)
    decoder.cancel(long)
    decoder.step()
    assert decoder.lanes.caches.batches[0].cache.get_seq_length() == short.length < 20


@pytest.mark.parametrize("name", ["sliding and full", "nemotron_h_omni", "deepseek_v4"])
def test_a_row_that_finds_no_memory_to_join_its_batch_harms_nobody(name, monkeypatch):
    stacked, calls = layers._stacked, []

    def run_out(layer, added):
        calls.append(layer)
        if len(calls) % 5 == 0:  # In the middle of some caches, and in none of others.
            raise torch.OutOfMemoryError
        return stacked(layer, added)

    monkeypatch.setattr(layers, "_stacked", run_out)
    assert churn(model_of(name), text_prompts()) >= 2 and len(calls) >= 5


def test_omni_images_are_read_in_chunks():
    images = {"pixel_values": pixels(48 + 16, 3 * 16 * 16), "image_grid_hw": torch.tensor([[6, 8], [4, 4]])}
    prompt = Prompt([5, 6, 7, *[IMAGE] * 12, 8, *[IMAGE] * 4, 9, 10], images, images_end=20)
    model, widths = model_of("nemotron_h_omni"), []
    decoder = decoder_for(model)
    with model.get_input_embeddings().register_forward_pre_hook(lambda _, inputs: widths.append(inputs[0].shape[1])):
        decode(decoder, sequence(prompt, 0))
    assert widths == [7, 7, 7, 1]
    assert churn(model, [*text_prompts((4, 30)), prompt, *text_prompts((11,))]) >= 2


def test_images_with_positions_on_three_axes():
    config = transformers.Qwen2VLConfig(
        text_config=DENSE
        | {"rope_parameters": {"rope_type": "default", "mrope_section": [2, 1, 1], "rope_theta": 1e4}},
        vision_config={"depth": 1, "embed_dim": 16, "hidden_size": 32, "num_heads": 2, "patch_size": 4},
        image_token_id=IMAGE,
    )
    ids = [5, 6, *[IMAGE] * 12, *range(20, 32)]
    images = {"pixel_values": pixels(48, 3 * 2 * 4 * 4), "image_grid_thw": torch.tensor([[1, 6, 8]])}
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
    model.model.multi_modal_projector.mm_input_projection_weight.data.normal_(
        generator=torch.Generator().manual_seed(1)
    )
    ids = [5, 6, *[IMAGE] * 16, *range(20, 32)]
    token_types = {"token_type_ids": (torch.tensor([ids]) == IMAGE).long()}
    prompt = Prompt(ids, {"pixel_values": pixels(1, 3, 32, 32)}, token_types, images_end=18)
    assert churn(model, [*text_prompts((4, 30)), prompt, *text_prompts((11,))]) >= 2
