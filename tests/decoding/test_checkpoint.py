"""Which device a process takes, and which weights each rank loads."""

import pytest
import torch
import torch.distributed as distributed
import transformers
from torch.distributed.tensor import DTensor
from torch.distributed.tensor.debug import _clear_sharding_prop_cache
from torch.testing._internal.distributed.fake_pg import FakeStore

from maskwright.decoding import checkpoint
from maskwright.decoding.checkpoint import Checkpoint, choose_device
from maskwright.decoding.errors import StartError
from maskwright.decoding.ranks import check_ranks
from tests.server import checkpoints

on_cpu = pytest.mark.skipif(torch.accelerator.is_available(), reason="transformers would put the ranks on the GPU")


def weights_of_rank(folder, rank, size):
    """Loading needs no other rank, so a group that sends nothing will do."""
    distributed.init_process_group("fake", store=FakeStore(), rank=rank, world_size=size)
    try:
        model = Checkpoint(str(folder), "cpu", tensor_parallel=size).load()
    finally:
        distributed.destroy_process_group()
        _clear_sharding_prop_cache()  # It would give the next rank this one's mesh.
    return {name: own.to_local() if isinstance(own, DTensor) else own for name, own in model.named_parameters()}


def mixtral_config(experts):
    return transformers.MixtralConfig(**checkpoints.DENSE, num_local_experts=experts)


@on_cpu
@pytest.mark.parametrize("config", [checkpoints.deepseek_config, checkpoints.omni_config, lambda: mixtral_config(4)])
def test_each_rank_holds_its_own_half_of_the_experts(tmp_path, config):
    model = checkpoints.random_model(config())
    model.save_pretrained(tmp_path)
    experts = {name: weights for name, weights in model.named_parameters() if ".experts." in name}
    assert experts
    for rank in range(2):
        own = weights_of_rank(tmp_path, rank, 2)
        assert all(torch.equal(own[name], weights.chunk(2)[rank]) for name, weights in experts.items())


@on_cpu
def test_experts_that_do_not_divide_stay_whole(tmp_path, caplog):
    checkpoints.random_model(mixtral_config(3)).save_pretrained(tmp_path)
    own = weights_of_rank(tmp_path, 1, 2)
    assert {len(weights) for name, weights in own.items() if ".experts." in name} == {3}
    assert "2 ranks cannot share 3 experts" in caplog.text


def test_the_mask_kernel_is_compiled_before_the_weights_load(tiny_model_folder, monkeypatch):
    steps = []
    monkeypatch.setattr(checkpoint, "warm_up", steps.append)
    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", lambda *_, **__: steps.append("weights"))
    Checkpoint(str(tiny_model_folder), "cpu").load()
    assert steps == [torch.device("cpu"), "weights"]


@pytest.fixture
def four_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.delenv("LOCAL_RANK", raising=False)


@pytest.mark.parametrize(("local_rank", "expected"), [("3", "cuda:3"), ("0", "cuda:0"), ("-1", "cuda"), ("", "cuda")])
def test_local_rank_picks_the_gpu(four_gpus, monkeypatch, local_rank, expected):
    monkeypatch.setenv("LOCAL_RANK", local_rank)
    assert (choose_device("auto"), choose_device("cpu")) == (torch.device(expected), torch.device("cpu"))


@pytest.mark.parametrize("local_rank", ["4", "-2", "one"])
def test_a_local_rank_that_names_no_gpu_is_refused(four_gpus, monkeypatch, local_rank):
    monkeypatch.setenv("LOCAL_RANK", local_rank)
    with pytest.raises(StartError, match=f"LOCAL_RANK is {local_rank}, but .* from 0 to 3"):
        choose_device("cuda")


def test_launched_ranks_on_gpus_need_a_local_rank(four_gpus, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(StartError, match="LOCAL_RANK is not"):
        check_ranks(2, choose_device("cuda"))
    monkeypatch.setenv("LOCAL_RANK", "1")
    check_ranks(2, choose_device("cuda"))
