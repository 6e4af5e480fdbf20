"""The command itself."""

import argparse
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from maskwright.cli import serve
from maskwright.decoding.checkpoint import Checkpoint
from maskwright.decoding.errors import StartError
from maskwright.server.launch import Server
from maskwright.server.settings import Settings
from tests.server import checkpoints
from tests.server.bodies import ask, data_url, image_part, lookup, picture
from tests.server.running import as_command, in_thread, wait_until

OPTIONS = (
    "--backend cpu --name tiny --host 127.0.0.1 --context 114688 --parallel 4 --precision checkpoint --thinking "
    "--vision --vision-max-images 4 --vision-image-tokens 13312 --no-update-check"
)


def test_the_command_serves_and_drains(tmp_path):
    with as_command(checkpoints.save_llava(tmp_path), *OPTIONS.split()) as client, ThreadPoolExecutor(1) as pool:
        assert client.get("/v1/models").json()["data"][0]["max_model_len"] == 4096
        content = [image_part(data_url(picture())), {"type": "text", "text": "a private matter"}]
        reply = pool.submit(client.whole, ask(content, guided_regex="[0-9]{900}", max_tokens=None))
        wait_until(lambda: client.metric("maskwright_running") or reply.done())
        client.process.terminate()
        assert len(reply.result()["choices"][0]["message"]["content"]) == 900
        assert client.process.wait(60) == 0
        assert "--context 114688 is more than the model has; using 4096" in client.log()
        assert "POST /v1/chat/completions" in client.log() and "private" not in client.log()


def test_the_template_and_the_tool_style_can_be_replaced(omni_folder, tmp_path):
    template = tmp_path / "bare.jinja"
    template.write_text("{{ tools[0].function.name if tools }}{{ messages[-1].content }}")
    with in_thread(omni_folder, chat_template=str(template), tool_style="hermes", compile_workers=1) as client:
        assert client.whole(ask("zzz"))["usage"]["prompt_tokens"] == 3
        reply = client.whole(lookup(tool_choice="required", grammar_budget=True, logprobs=True))
    written = "".join(entry["token"] for entry in reply["choices"][0]["logprobs"]["content"])
    assert '"name"' in written and "<function=" not in written


def test_defaults_are_those_of_the_settings(monkeypatch):
    monkeypatch.delenv("MASKWRIGHT_API_KEY", raising=False)
    parser = argparse.ArgumentParser()
    serve.add_parser(parser.add_subparsers())
    parsed = vars(parser.parse_args(["serve", "folder"]))
    assert parsed.items() >= vars(Settings("folder")).items()
    assert parsed["host"] == "127.0.0.1"
    assert parser.parse_args(["serve", "folder", "--no-thinking"]).thinking is False
    with pytest.raises(SystemExit):
        parser.parse_args(["serve", "folder", "--parallel", "0"])


@pytest.mark.parametrize("backend", ["cuda", "metal"])
def test_an_absent_backend(tiny_model_folder, monkeypatch, backend):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(StartError, match=f"--backend {backend}: .* use --backend cpu"):
        Server(Settings(str(tiny_model_folder), backend=backend))


def test_vision_on_a_text_only_model(tiny_model_folder):
    with pytest.raises(StartError, match="text-only"):
        Server(Settings(str(tiny_model_folder), vision=True))


def test_a_folder_without_a_model(tmp_path):
    with pytest.raises(StartError, match=tmp_path.name):
        Server(Settings(str(tmp_path)))


def test_weights_that_are_cut_short(tmp_path):
    weights = checkpoints.save_deepseek(tmp_path) / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:999])
    with pytest.raises(StartError, match="the weights do not load"):
        Server(Settings(str(tmp_path), port=0))


def test_a_port_that_is_taken(tiny_model_folder):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(StartError, match="--port"):
        Server(Settings(str(tiny_model_folder), port=taken.getsockname()[1]))


@pytest.mark.parametrize(
    ("precision", "dtype"), [("auto", "float32"), ("checkpoint", "bfloat16"), ("float16", "float16")]
)
def test_precision(tmp_path, precision, dtype):
    checkpoints.random_model(checkpoints.omni_config()).to(torch.bfloat16).save_pretrained(tmp_path)
    assert Checkpoint(str(tmp_path), "cpu", precision).load().dtype == getattr(torch, dtype)
