"""Keeps a server with a tiny random model busy with mixed requests, and checks that it stays well.

    python -m benchmarks.soak [--requests 2000] [--clients 8] [--seed 0]

Each request has a new schema, as a response format or as a forced tool, on one of the four routes, whole or streamed.
Some are malformed, and some clients hang up early. It fails on a 5xx, an unexpected status, a finished reply that is
not valid, a lane that is never freed, or memory that still grows over the last third of the run.
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import jsonschema
import psutil

from tests.server.checkpoints import save_omni
from tests.server.running import CHAT, COMPLETIONS, MESSAGES, RESPONSES, as_command, read_events, wait_until

LANES = 4
SAMPLES = 12
MOST_GROWTH = 1.01
# The caches are small and there is one worker's worth of them, so that they fill well within the run.
OPTIONS = ["--parallel", LANES, "--no-thinking", "--cache-bytes", 4 << 20, "--compile-workers", 1]
SPOILERS = [
    {"temperature": "warm"},
    {"max_tokens": 0},
    {"max_tokens": 1, "grammar_budget": True},
    {"guided_regex": 7},
    {"logit_bias": {"7": 100}},
    {"stop": [""]},
]


def word(chance):
    return "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=chance.randint(2, 5)))


def random_object(chance, depth=0):
    properties = {word(chance): random_schema(chance, depth + 1) for _ in range(chance.randint(1, 3))}
    required = [key for key in properties if chance.random() < 0.6]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def random_schema(chance, depth):
    low = chance.randint(-500, 500)
    kinds = [
        lambda: {"type": "boolean"},
        lambda: {"type": "integer", "minimum": low, "maximum": low + chance.randint(0, 900)},
        lambda: {"type": "number", "exclusiveMinimum": low / 8, "maximum": low / 8 + 3},
        lambda: {"type": "string", "minLength": chance.randint(0, 2), "maxLength": chance.randint(2, 9)},
        lambda: {"type": "string", "pattern": f"^{word(chance)}[0-9]{{1,{chance.randint(1, 5)}}}$"},
        lambda: {"enum": [word(chance), low, None]},
    ]
    if depth < 2:
        kinds += [
            lambda: random_object(chance, depth),
            lambda: {"type": "array", "items": random_schema(chance, depth + 1), "maxItems": 3},
            lambda: {"anyOf": [random_schema(chance, depth + 1), {"type": "null"}]},
        ]
    return chance.choice(kinds)()


def spell(route, text, schema, as_tool):
    """A request for a value of the schema."""
    messages = [{"role": "user", "content": text}]
    described = {"name": "make", "strict": True, "parameters" if as_tool else "schema": schema}
    if route == COMPLETIONS:
        return {"prompt": text, "guided_json": schema}
    if route == MESSAGES and as_tool:
        tools = [{"name": "make", "strict": True, "input_schema": schema}]
        return {"messages": messages, "tools": tools, "tool_choice": {"type": "tool", "name": "make"}}
    if route == MESSAGES:
        return {"messages": messages, "output_config": {"format": {"type": "json_schema", "schema": schema}}}
    if route == RESPONSES and as_tool:
        tools = [{"type": "function"} | described]
        return {"input": text, "tools": tools, "tool_choice": {"type": "function", "name": "make"}}
    if route == RESPONSES:
        return {"input": text, "text": {"format": {"type": "json_schema"} | described}}
    if as_tool:
        named = {"type": "function", "function": {"name": "make"}}
        return {"messages": messages, "tools": [{"type": "function", "function": described}], "tool_choice": named}
    return {"messages": messages, "response_format": {"type": "json_schema", "json_schema": described}}


def finished_text(route, documents):
    """The JSON text of a reply, from its body or its events, or None if it was cut short."""
    last = documents[-1]
    if route == RESPONSES:
        response = last.get("response", last)
        if response["status"] == "incomplete":
            return None
        item = response["output"][-1]
        return item["arguments"] if item["type"] == "function_call" else item["content"][0]["text"]
    if route == MESSAGES:
        deltas = [document.get("delta", document) for document in documents]
        if any(delta.get("stop_reason") == "max_tokens" for delta in deltas):
            return None
        if last["type"] == "message":
            block = last["content"][-1]
            return block.get("text") or json.dumps(block["input"])
        return "".join(delta.get("text", "") + delta.get("partial_json", "") for delta in deltas)
    if last["choices"][0]["finish_reason"] == "length":
        return None
    choices = [document["choices"][0] for document in documents]
    messages = [choice.get("message") or choice.get("delta") or {"content": choice.get("text")} for choice in choices]
    arguments = [call["function"]["arguments"] for message in messages for call in message.get("tool_calls", ())]
    return "".join(arguments or [message.get("content") or "" for message in messages])


def exchange(client, seed):
    """Makes one request, and names what came of it. A name in capitals is a failure."""
    chance = random.Random(seed)
    route, schema, fate = (
        chance.choice([CHAT, COMPLETIONS, RESPONSES, MESSAGES]),
        random_object(chance),
        chance.random(),
    )
    if fate < 0.03:
        schema["properties"][word(chance)] = {"$ref": "#/$defs/Gone"}
    body = spell(route, " ".join(word(chance) for _ in range(chance.randint(1, 40))), schema, chance.random() < 0.4)
    body |= {"stream": chance.random() < 0.5, "seed": chance.getrandbits(32), "top_p": chance.choice([1, 0.9])}
    body |= chance.choice([{"max_tokens": 60}, {"max_tokens": 400, "grammar_budget": True}])

    if fate < 0.12:
        content = json.dumps(body | chance.choice(SPOILERS) if fate >= 0.03 else body)
        response = client.post(route, content=content[:-9] if fate > 0.1 else content)
        return "malformed, and refused with a 400" if response.status_code == 400 else failure(seed, response)
    if fate < 0.17:
        with client.stream("POST", route, json=body | {"stream": True}) as stream:
            if stream.status_code != 200:
                return f"UNEXPECTED {stream.status_code}"
            next(stream.iter_lines())
        return "abandoned in mid-stream"
    try:
        response = client.post(route, json=body, timeout=chance.uniform(0.002, 0.03) if fate < 0.22 else 120)
    except httpx.TimeoutException:
        return "abandoned while waiting" if fate < 0.22 else "NEVER ANSWERED"
    documents = read_events(response.text) if body["stream"] else [response.json()]
    if response.status_code != 200 or "maskwright" not in documents[-1]:
        return failure(seed, response)
    if (text := finished_text(route, documents)) is None:
        return "CUT SHORT DESPITE ITS BUDGET" if body.get("grammar_budget") else "cut short by max_tokens"
    try:
        jsonschema.validate(json.loads(text), schema)
    except (ValueError, jsonschema.ValidationError):
        print(f"request {seed}: {text!r} is not valid for {schema}")
        return "FINISHED AND INVALID"
    return "finished and valid"


def failure(seed, response):
    print(f"request {seed}: {response.status_code} {response.text[-300:]}")
    return f"UNEXPECTED {response.status_code}"


def megabytes(pid):
    """Of the server and its workers together."""
    server = psutil.Process(pid)
    return sum(process.memory_info().rss for process in (server, *server.children(recursive=True))) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    counts, memory = Counter(), []
    with (
        tempfile.TemporaryDirectory() as folder,
        as_command(save_omni(Path(folder)), *OPTIONS) as client,
        ThreadPoolExecutor(arguments.clients) as pool,
    ):
        for sample in range(SAMPLES):
            seeds = [f"{arguments.seed}-{number}" for number in range(sample, arguments.requests, SAMPLES)]
            counts.update(pool.map(lambda seed: exchange(client, seed), seeds))
            memory.append(megabytes(client.process.pid))
        wait_until(lambda: client.metric("maskwright_running") + client.metric("maskwright_waiting") == 0)
        busy = pool.submit(client.whole, {"prompt": "Count.", "guided_regex": "[0-9]{500}", "n": LANES}, COMPLETIONS)
        wait_until(lambda: client.metric("maskwright_running") == LANES)
        busy.result()
        counts["TRACEBACK IN THE LOG"] = client.log().count("Traceback")

    print("| outcome | requests |\n| --- | --: |")
    print(*(f"| {name} | {count} |" for name, count in (+counts).most_common()), sep="\n")
    growth = memory[-1] / memory[SAMPLES * 2 // 3 - 1]
    print(f"\nAll {LANES} lanes were freed, and then used at once.")
    print(f"Resident MB: {', '.join(f'{each:.0f}' for each in memory)}; {growth - 1:+.1%} over the last third.")
    raise SystemExit(any(name.isupper() for name in +counts) or growth > MOST_GROWTH)


if __name__ == "__main__":
    main()
