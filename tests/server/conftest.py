import pytest

from tests.server import bodies, checkpoints, running


@pytest.fixture(scope="session")
def omni_folder(tmp_path_factory):
    request = {"conversation": bodies.ask(bodies.QUESTION)["messages"], "tools": bodies.TOOLS, "enable_thinking": False}
    return checkpoints.save_omni(tmp_path_factory.mktemp("omni"), [(request, bodies.CALL + "<|im_end|>")])


@pytest.fixture(scope="session")
def deepseek_folder(tmp_path_factory):
    return checkpoints.save_deepseek(tmp_path_factory.mktemp("deepseek"))


@pytest.fixture(scope="session")
def omni(omni_folder):
    with running.in_thread(omni_folder, parallel=4, thinking=False) as client:
        yield client


@pytest.fixture(scope="session")
def deepseek(deepseek_folder):
    with running.in_thread(deepseek_folder, parallel=4, compile_workers=1) as client:
        yield client
