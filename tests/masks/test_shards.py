import numpy as np
import pytest
import torch

import maskwright as mw
from tests.masks.cases import expected_logits, random_mask


def random_shards(random, size):
    ranks = int(random.integers(1, 9))
    kind = random.integers(3)
    if kind < 2:
        return mw.Shard.split(size, ranks, pad_to=int(random.choice([1, 8, 64])) if kind else None)
    end = size + int(random.integers(0, 80))
    return mw.Shard.from_widths(np.diff([0, *sorted(random.integers(0, end + 1, ranks - 1)), end]).tolist())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
def test_the_shards_joined_equal_the_whole(dtype):
    random = np.random.default_rng(0)
    for _ in range(150):
        size = int(random.integers(1, 1500))
        mask, shards = random_mask(random, 3, size), random_shards(random, size)
        logits = torch.tensor(random.normal(size=(3, sum(shard.width for shard in shards)))).to(dtype)
        whole = mw.apply_mask(logits.clone(), mask)
        np.testing.assert_array_equal(whole.double(), expected_logits(logits.double().numpy(), mask))
        with_mask = [mw.apply_mask(logits[:, shard.columns].clone(), mask, shard.offset) for shard in shards]
        with_words = [
            mw.apply_mask(logits[:, shard.columns].clone(), shard.words(mask).copy(), shard.offset, local=True)
            for shard in shards
        ]
        assert torch.equal(torch.cat(with_mask, 1), whole) and torch.equal(torch.cat(with_words, 1), whole)


@pytest.mark.parametrize(("size", "ranks"), [(128256, 8), (50257, 3), (9, 4), (2, 5)])
def test_split_agrees_with_torch_chunk(size, ranks):
    widths = [len(chunk) for chunk in torch.empty(size).chunk(ranks)]
    assert [shard.width for shard in mw.Shard.split(size, ranks)] == widths + [0] * (ranks - len(widths))


def test_padded_shards_have_one_width():
    assert mw.Shard.split(100, 3, pad_to=8) == [mw.Shard(0, 40), mw.Shard(40, 40), mw.Shard(80, 40)]


def test_a_shard_takes_only_the_words_that_it_touches():
    mask = np.arange(8, dtype=np.int32).reshape(2, 4)
    assert mw.Shard(63, 2).words(mask).tolist() == [[1, 2], [5, 6]]
    assert mw.Shard(64, 32).words(mask).tolist() == [[2], [6]]
    assert mw.Shard(70, 0).words(mask).shape == mw.Shard(200, 10).words(mask).shape == (2, 0)


def test_bad_shards():
    with pytest.raises(ValueError, match="negative"):
        mw.Shard.from_widths([4, -1])
    with pytest.raises(ValueError, match="0 ranks"):
        mw.Shard.split(10, 0)
