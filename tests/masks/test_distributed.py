"""Real ranks. Each runs this file as a module, and writes what it saw for the test to compare with one process."""

import json
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
import torch
import torch.distributed as dist

import maskwright as mw
from maskwright.masks.distributed import ReplicatedMasks, ScatteredMasks

VOCABULARY = mw.Vocabulary([bytes([byte]) for byte in range(128)] + [b""], stop_ids=[128], size=131)
SHARDS = mw.Shard.from_widths([70, 80])  # The second starts inside a word, and ends past the mask.
STEPS = 12


def batch():
    """Digits lie in the first shard alone and small letters in the second, so a rank is often wholly masked."""
    grammars = mw.regex(r"[0-9]{3}[a-z]{3}"), None, mw.choice(["yes", "NO 1"]), mw.regex("[ -~]+")
    return [grammar and mw.Matcher(grammar, VOCABULARY) for grammar in grammars]


def decode(matchers, masked_logits):
    drawn = []
    for step in range(STEPS):
        logits = torch.randn(4, 150, generator=torch.Generator().manual_seed(step))
        drawn.append(masked_logits(step, logits).argmax(1).tolist())
        assert all(matcher.accept(token) for matcher, token in zip(matchers, drawn[-1], strict=False) if matcher)
    return drawn


def run_rank(rank, folder, backend):
    device = torch.device("cuda", rank) if backend == "nccl" else torch.device("cpu")
    if backend == "nccl":
        torch.cuda.set_device(device)
    store = dist.FileStore(str(folder / "store"), 2)
    dist.init_process_group(backend, store=store, rank=rank, world_size=2, timeout=timedelta(seconds=60))
    shard, seen = SHARDS[rank], {}
    scattered, replicated = ScatteredMasks(131, shard), ReplicatedMasks(131, shard)

    def send(matchers, plan=None):
        return scattered.receive() if rank else scattered.send(matchers, plan)

    def joined(step, logits):
        own, parts = logits[:, shard.columns].to(device), [None, None]
        step.apply(own)
        dist.all_gather_object(parts, own.cpu())
        return torch.cat(parts, 1)

    matchers = [] if rank else batch()
    seen["scattered"] = decode(matchers, lambda _, logits: joined(send(matchers), logits))
    replicas = batch()
    seen["replicated"] = decode(replicas, lambda _, logits: joined(replicated.fill(replicas), logits))

    step = send([] if rank else batch(), {"joins": [7]})
    seen["sent"] = [step.plan, step.rows, list(step.words.shape)]
    seen["free"] = send([None, None]).words.numel()
    step = scattered.receive() if rank else scattered.send_rows([2], mw.allocate_mask(1, 131) * 0)
    seen["rows"] = joined(step, torch.zeros(3, 150)).isfinite().sum(1).tolist()

    stuck, healthy = (mw.Matcher(mw.choice([text]), VOCABULARY) for text in ("é", "a"))
    steps = send([None, stuck, healthy]), replicated.fill([None, stuck if rank else healthy, healthy])
    for name, step in zip(("failed", "failed on one"), steps, strict=True):
        logits = torch.zeros(3, shard.width, device=device)
        with pytest.raises(mw.MaskwrightError) as caught:
            step.apply(logits)
        seen[name] = [type(caught.value).__name__, list(caught.value.rows), int(logits[2].isfinite().sum())]

    error = mw.LimitError("out of fuel", "threads")
    given = {
        "sent error": send([error, healthy]),
        "error on one": replicated.fill([error if rank else healthy, healthy]),
        "only row": replicated.fill([healthy if rank else error]),
    }
    for name, step in given.items():
        seen[name] = [step.rows, [[row, str(error), error.limit] for row, error in step.errors.items()]]
    (folder / f"{rank}.json").write_text(json.dumps(seen))
    dist.destroy_process_group()


needs_two_gpus = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="NCCL needs two CUDA devices")


@pytest.fixture(scope="module", params=["gloo", pytest.param("nccl", marks=needs_two_gpus)])
def ranks(request, tmp_path_factory):
    folder, root = tmp_path_factory.mktemp("ranks"), Path(__file__).parents[2]
    command = [sys.executable, "-m", "tests.masks.test_distributed", folder, request.param]
    processes = [subprocess.Popen([*command, str(rank)], cwd=root) for rank in range(2)]
    try:
        assert [process.wait(120) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(2)]


@pytest.mark.parametrize("mode", ["scattered", "replicated"])
def test_two_ranks_draw_what_one_process_does(ranks, mode):
    matchers, mask = batch(), mw.allocate_mask(4, 131)

    def masked_logits(_, logits):
        mw.fill_masks(matchers, mask)
        return mw.apply_mask(logits, mask, rows=[0, 2, 3])

    assert ranks[0][mode] == ranks[1][mode] == decode(matchers, masked_logits)
    assert matchers[0].is_stopped and matchers[2].is_stopped


def test_the_plan_arrives_with_only_the_ranks_words_of_the_constrained_rows(ranks):
    for seen in ranks:
        assert seen["sent"] == [{"joins": [7]}, [0, 2, 3], [3, 3]]
        assert seen["free"] == 0
        assert seen["rows"] == [150, 150, 0]


def test_a_failed_row_fails_on_every_rank_and_spares_the_others(ranks):
    assert [seen["failed"] for seen in ranks] == [["DeadEndError", [1], 0], ["DeadEndError", [1], 1]]
    assert [seen["failed on one"] for seen in ranks] == [["LimitError", [1], 0], ["DeadEndError", [1], 1]]


def test_an_error_in_a_matchers_place_fails_that_row_on_every_rank(ranks):
    def failed(message):
        return [[0, message, "threads"]]

    assert [seen["sent error"] for seen in ranks] == [[[1], failed("out of fuel")]] * 2
    assert [seen["error on one"] for seen in ranks] == [
        [[1], failed("on rank 1: out of fuel")],
        [[1], failed("out of fuel")],
    ]
    assert [seen["only row"] for seen in ranks] == [[[], failed("out of fuel")], [[], failed("on rank 0: out of fuel")]]


if __name__ == "__main__":
    run_rank(int(sys.argv[3]), Path(sys.argv[1]), sys.argv[2])
