"""Two real ranks on gloo."""

import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from tests.server import failing_rank
from tests.server.bodies import NAMED, OK, TOOLS, ask, shaped
from tests.server.running import as_command, wait_until

pytestmark = pytest.mark.skipif(torch.accelerator.is_available(), reason="transformers would put the ranks on the GPU")

COMMAND = [sys.executable, failing_rank.__file__, "serve"]
OPTIONS = ["--name", "tiny", "--parallel", "6", "--tensor-parallel", "2", "--compile-workers", "1"]
MIXED = [
    ask(response_format=shaped(OK), max_tokens=40, grammar_budget=True),
    ask(tools=TOOLS, tool_choice=NAMED, max_tokens=120, grammar_budget=True),
    ask("Find it.", tools=TOOLS),
    ask(),
    ask(temperature=1, seed=1, repetition_penalty=1.5, presence_penalty=1),
    ask(temperature=1, seed=2, top_p=0.8, top_k=50, logprobs=True, guided_regex="[0-9]{9}"),  # All on rank 0's columns.
]


def assert_same_as_one_rank(two, one):
    with ThreadPoolExecutor(len(MIXED)) as pool:
        replies, expected = list(pool.map(two.whole, MIXED)), list(pool.map(one.whole, MIXED))
    assert [reply["maskwright"] for reply in replies] == [reply["maskwright"] for reply in expected]
    assert replies[1]["choices"][0]["finish_reason"] == "tool_calls"
    logprobs = [
        [each["logprob"] for each in last["choices"][0]["logprobs"]["content"]] for last in (replies[-1], expected[-1])
    ]
    assert logprobs[0] == pytest.approx(logprobs[1], abs=1e-3)


def assert_failures_are_contained(two, one, ranks):
    failing = {text: (rank, call) for text, (rank, call) in failing_rank.FAILURES.items() if rank in ranks}
    with ThreadPoolExecutor(2 * len(failing)) as pool:
        refusals = {
            pool.submit(two.refusal, ask(guided_choice=[text], grammar_budget=budgeted, max_tokens=40)): cause
            for text, cause in failing.items()
            for budgeted in (False, True)
        }
        assert_same_as_one_rank(two, one)
    for refusal, (rank, call) in refusals.items():
        assert refusal.result()["message"] == "on rank 1: " * rank + f"{call} is out of fuel"


def test_rank_0_sends_the_bits_and_outlives_no_other_rank(deepseek_folder, deepseek):
    with as_command(deepseek_folder, *OPTIONS, command=COMMAND) as client, ThreadPoolExecutor(2) as pool:
        assert_failures_are_contained(client, deepseek, ranks=[0])

        follower = int(re.search(r"Rank 1 is process (\d+)", client.log())[1])
        wait_until(lambda: client.open_replies() == 0)
        os.kill(follower, signal.SIGSTOP)  # So that neither reply can end first.
        try:
            whole, streamed = pool.submit(client.refusal, ask(), status=503), pool.submit(client.events, ask())
            wait_until(lambda: client.open_replies() == 2)
        finally:
            os.kill(follower, signal.SIGKILL)
        assert "exiting" in whole.result()["message"] and "exiting" in streamed.result()[-1]["error"]["message"]
        assert client.process.wait(60) == 1


def test_replicas_under_a_launcher(deepseek_folder, deepseek):
    """The test plays torchrun's part, which is to hold a store and set these variables."""
    listener = socket.create_server(("127.0.0.1", 0))
    host, port = listener.getsockname()
    store = torch.distributed.TCPStore(host, port, is_master=True, master_listen_fd=listener.detach())
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    shared = {"MASTER_ADDR": host, "MASTER_PORT": str(store.port), "TORCHELASTIC_USE_AGENT_STORE": "True"}
    shared |= {"WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": loopback, "OMP_NUM_THREADS": "1"}
    first, second = (os.environ | shared | {"RANK": rank, "LOCAL_RANK": rank} for rank in "01")
    options = [*OPTIONS, "--rank-masks", "replicate"]
    with subprocess.Popen([*COMMAND, deepseek_folder, *options], env=second) as follower:
        try:
            with as_command(deepseek_folder, *options, env=first, command=COMMAND) as client:
                follower.terminate()  # A launcher signals every rank, and only rank 0 may act on it.
                assert_failures_are_contained(client, deepseek, ranks=[0, 1])
            assert (client.process.returncode, follower.wait(60)) == (0, 0)
        finally:
            follower.kill()
