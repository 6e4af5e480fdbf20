"""A real server with SmolLM2, through the openai client. Replies are kept short, as it runs on one core."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import openai
import psutil
import pytest

from tests.hosts.specs import COLOURS, DOOMED, END_THINK, FLAG, LIMITS, WORDS, record

COMMANDS = {
    "vllm": "vllm.entrypoints.cli.main serve {folder} --enforce-eager --max-model-len 2048 --max-num-seqs 8"
    " --kv-cache-memory-bytes 256M --enable-auto-tool-choice",
    "sglang": "sglang.launch_server --model-path {folder} --grammar-backend maskwright --device cpu"
    " --attention-backend torch_native --max-total-tokens 4096 --context-length 2048",
}
ARGUMENTS = "--served-model-name small --dtype float32 --tool-call-parser hermes --reasoning-parser qwen3"
ENVIRONMENT = {
    "MASKWRIGHT_VLLM": "1",
    "MASKWRIGHT_LIMITS": LIMITS,
    "DO_NOT_TRACK": "1",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_HOST_IP": "127.0.0.1",
    "SGLANG_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
}
BUDGET = {"grammar_budget": True}
RED = 'Reply with ["red", "red"].'


class Server:
    def __init__(self, host, port, process, log):
        self.host, self.process, self.log = host, process, log
        self.client = openai.OpenAI(
            base_url=f"http://127.0.0.1:{port}/v1",
            api_key="none",
            max_retries=0,
            http_client=openai.DefaultHttpxClient(trust_env=False),
        )

    def wait(self):
        deadline = time.monotonic() + 900
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(openai.APIError):
                return self.client.models.list()
            time.sleep(1)
        pytest.fail(f"the server did not start:\n{self.log.read_text()[-5000:]}")

    def ask(self, text="Hi", schema=None, options=None, reasons=False, extra=None, **fields):
        body = {"chat_template_kwargs": {"enable_thinking": reasons}, **(extra or {})}
        body["vllm_xargs" if self.host == "vllm" else "custom_params"] = options
        if schema is not None:
            fields["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        messages = [{"role": "user", "content": text}]
        fields = {"max_tokens": 48, "temperature": 0} | fields
        return self.client.chat.completions.create(model="small", messages=messages, extra_body=body, **fields)

    def content(self, *arguments, **fields):
        [choice] = self.ask(*arguments, **fields).choices
        assert choice.finish_reason == "stop"
        return choice.message.content

    def constraint(self, kind, spec):
        return {"structured_outputs": {kind: spec}} if self.host == "vllm" else {kind.replace("grammar", "ebnf"): spec}


@pytest.fixture(scope="module")
def server(host, folder, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("server")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = f"{COMMANDS[host]} {ARGUMENTS} --host 127.0.0.1 --port {port}".split()
    # Ranks meet through a file, since torch's TCP store would listen on every interface.
    environment = os.environ | ENVIRONMENT | {"SGLANG_DISTRIBUTED_INIT_METHOD_OVERRIDE": f"file://{scratch}/store"}
    with open(scratch / "log", "w") as log:
        command = [sys.executable, "-m", *(word.format(folder=folder) for word in words)]
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True)
    try:
        server = Server(host, port, process, scratch / "log")
        server.wait()
        yield server
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            os.killpg(process.pid, signal.SIGKILL)


def test_it_logs_one_line(server):
    assert len(re.findall(r"use maskwright \d", server.log.read_text())) == 1


def test_every_kind_of_constraint_in_one_batch(server):
    tag = {"type": "tag", "begin": "<", "content": {"type": "json_schema", "json_schema": COLOURS}, "end": ">"}
    cases = [
        (r"\d{3}", {"extra": server.constraint("regex", r"\d{3}")}),
        (r"a\+[0-9]", {"extra": server.constraint("grammar", 'root ::= "a+" [0-9]')}),
        (r"b-[0-9]", {"extra": server.constraint("grammar", 'start: "b-" /[0-9]/')}),
        (r"\{.*\}", {"response_format": {"type": "json_object"}, "options": BUDGET, "max_tokens": 12}),
        (r'<\[\s*"red",\s*"green"\s*\]>', {"response_format": {"type": "structural_tag", "format": tag}}),
        (r'\[\s*"red",\s*"green"\s*\]', {"schema": COLOURS}),
        (r"false", {"schema": {"type": "boolean", "not": {"const": True}}}),
    ]
    if server.host == "vllm":
        cases.append(("up|down", {"extra": server.constraint("choice", ["up", "down"])}))
    with ThreadPoolExecutor(len(cases)) as threads:
        replies = threads.map(lambda case: server.content(RED, **case[1]), cases)
    for (pattern, _), reply in zip(cases, replies, strict=True):
        assert re.fullmatch(pattern, reply, re.DOTALL)


def test_a_stream_and_several_replies(server):
    options = {"whitespace": "compact"}
    chunks = server.ask(schema=FLAG, options=options, n=2, temperature=1, stream=True)
    replies = ["", ""]
    for choice in (choice for chunk in chunks for choice in chunk.choices):
        replies[choice.index] += choice.delta.content or ""
    assert set(replies) <= {'{"ok":true}', '{"ok":false}'}


def test_a_tool_s_schema_is_exact(server):
    tool = {"type": "function", "function": {"name": "paint", "parameters": record(with_=COLOURS), "strict": True}}
    choice = {"type": "function", "function": {"name": "paint"}}
    [call, *_] = server.ask(RED, tools=[tool], tool_choice=choice, options=BUDGET).choices[0].message.tool_calls
    assert sorted(json.loads(call.function.arguments)["with_"]) == ["green", "red"]


def test_a_request_s_own_stop_token_waits_for_the_end(server):
    dot = 30
    extra = server.constraint("regex", "ab") | {"stop_token_ids": [dot]}
    assert server.content(extra=extra, logit_bias={str(dot): 100}).removesuffix(".") == "ab"


@pytest.mark.parametrize("bias", [100, -100], ids=["ends at once", "would never end"])
def test_a_budget_covers_the_reasoning_too(server, bias):
    biases = {str(END_THINK): bias, "2": -50}
    answer = server.ask("Describe France.", WORDS, BUDGET, reasons=True, max_tokens=24, logit_bias=biases)
    [choice] = answer.choices
    reasoning = getattr(choice.message, "reasoning", None) or getattr(choice.message, "reasoning_content", None)
    assert choice.finish_reason == "stop" and answer.usage.completion_tokens <= 24
    assert len(json.loads(choice.message.content)) >= 3 and bool(reasoning) == (bias < 0)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"schema": {"items": {"$ref": "#/gone"}}}, "#/items/$ref"),
        ({"schema": WORDS, "options": BUDGET, "max_tokens": 2}, "would do"),
        ({"schema": FLAG, "options": {"key_order": "sorted"}}, "key_order"),
        ({"response_format": {"type": "structural_tag", "format": {"type": "token", "token": "<gone>"}}}, "<gone>"),
    ],
)
def test_a_refusal_is_a_400_that_says_why(server, fields, words):
    with pytest.raises(openai.BadRequestError, match=re.escape(words)):
        server.ask(**fields)


def test_an_error_while_masking_ends_its_request_alone(server):
    with ThreadPoolExecutor(2) as threads:
        healthy = threads.submit(server.content, extra=server.constraint("regex", "[0-9]{12}"))
        doomed = threads.submit(server.content, extra=server.constraint("grammar", DOOMED))
    assert isinstance(doomed.exception(), openai.InternalServerError)
    assert len(healthy.result()) == 12 and "Limits.threads" in server.log.read_text()


def test_compiles_go_on_after_their_children_are_lost(server):
    family = psutil.Process(server.process.pid).children(recursive=True)
    children = [child for child in family if "maskwright.worker" in " ".join(child.cmdline())]
    assert children
    for child in children:
        child.kill()
    time.sleep(1)
    assert server.content(extra=server.constraint("regex", "again")) == "again"


def test_vllm_allows_calls_beside_a_schema_that_xgrammar_refuses(server):
    if server.host != "vllm":
        pytest.skip("SGLang drops the tools beside any response format")
    tool = {"type": "function", "function": {"name": "paint", "parameters": FLAG, "strict": True}}
    angle = {"44": 15}
    answer = server.ask(RED, COLOURS, BUDGET, tools=[tool], tool_choice="auto", logit_bias=angle)
    assert answer.choices[0].message.tool_calls[0].function.name == "paint"
