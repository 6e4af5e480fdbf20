"""Servers on a free port of the loopback interface, in this process or as the command, and a plain client for them."""

import itertools
import json
import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

CHAT, COMPLETIONS, RESPONSES, MESSAGES = "/v1/chat/completions", "/v1/completions", "/v1/responses", "/v1/messages"
COMMAND = [sys.executable, "-m", "maskwright", "serve"]
PATIENT = dict.fromkeys(["compile_seconds", "client_seconds", "store_seconds"], 86_400)
"""No clock of a server in this process runs out, unless its test says so."""


class Client(httpx.Client):
    def __init__(self, url):
        super().__init__(base_url=url, timeout=120, trust_env=False)
        self.url = url

    def whole(self, body, route=CHAT):
        response = self.post(route, json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def events(self, body, route=CHAT):
        response = self.post(route, json=body | {"stream": True})
        assert response.status_code == 200, response.text
        return read_events(response.text)

    def sha(self, body, route=CHAT):
        return self.whole(body, route)["maskwright"]["token_sha"]

    def refusal(self, body, route=CHAT, status=400):
        response = self.post(route, json=body)
        assert response.status_code == status, response.text
        return response.json()["error"]

    def metric(self, *names):
        families = text_string_to_metric_families(self.get("/metrics").text)
        return sum(sample.value for family in families for sample in family.samples if sample.name in names)

    def open_replies(self):
        return self.metric("maskwright_running", "maskwright_waiting")


def read_events(text):
    return [json.loads(line[6:]) for line in text.split("\n") if line.startswith("data: {")]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


@contextmanager
def paused(client, after=0):
    """Holds the model of a server in this process, once it has made so many more forward passes."""
    gate, passes = threading.Event(), itertools.count()

    def hold(*_):
        if next(passes) >= after:
            gate.wait()

    with client.server.model.register_forward_pre_hook(hold):
        try:
            yield
        finally:
            gate.set()


@contextmanager
def in_thread(model, **settings):
    """Yields a client, whose `server` is the `Server`."""
    from maskwright.server.launch import Server
    from maskwright.server.settings import Settings

    with Server(Settings(str(model), name="tiny", port=0, backend="cpu", **PATIENT | settings)) as server:
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            with Client(server.url) as client:
                client.server = server
                yield client
        finally:
            server.stop()
            thread.join()


@contextmanager
def as_command(model, *options, env=None, command=COMMAND):
    """Yields a client, whose `process` is the command and whose `log()` is what that has printed."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        with log.open("w") as output:
            words = [*command, str(model), "--port", "0", *map(str, options)]
            process = subprocess.Popen(words, stdout=output, stderr=output, env=env)

        def address():
            assert process.poll() is None, log.read_text()
            return re.search(r"^Serving .* at (\S+)\n", log.read_text(), re.MULTILINE)

        try:
            with Client(wait_until(address, 600)[1]) as client:
                client.process, client.log = process, log.read_text
                yield client
        finally:
            process.terminate()
            try:
                process.wait(90)
            finally:
                process.kill()
