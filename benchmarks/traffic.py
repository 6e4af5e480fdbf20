"""The kinds of request in the soak. Each sends one, and says what came of it or raises `Failure`."""

import json
import re
import time

import httpx
import jsonschema

from tests.server.awkward import BODIES, IMAGES, unread
from tests.server.running import CHAT, COMPLETIONS, MESSAGES, RESPONSES, read_events

SPOILERS = [
    {"temperature": "warm"},
    {"max_tokens": -7},
    {"max_tokens": 1, "grammar_budget": True},
    {"guided_regex": 7},
    {"mirostat": 2},
    {"stop": [""]},
]


class Failure(Exception):
    pass


def expect(response, status=200):
    if response.status_code != status:
        raise Failure(f"{response.status_code} {response.text[-300:]}")
    return response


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


def sentence(chance):
    """Some start alike, as the prompts of one application do."""
    return chance.choice(["", "Answer in JSON. " * 12]) + " ".join(word(chance) for _ in range(chance.randint(1, 40)))


def random_request(chance, schema):
    route = chance.choice([CHAT, COMPLETIONS, RESPONSES, MESSAGES])
    body = spell(route, sentence(chance), schema, chance.random() < 0.4)
    body |= {"stream": chance.random() < 0.5, "seed": chance.getrandbits(32), "top_p": chance.choice([1, 0.9])}
    body |= chance.choice([{}, {}, {"drafts": False}, {"cache_salt": word(chance)}, {"logit_bias": {"70": 3}}])
    return route, body | chance.choice([{"max_tokens": 60}, {"max_tokens": 400, "grammar_budget": True}])


def shaped(client, chance):
    route, body = random_request(chance, schema := random_object(chance))
    response = expect(client.post(route, json=body))
    documents = read_events(response.text) if body["stream"] else [response.json()]
    if "maskwright" not in documents[-1]:
        raise Failure(f"the stream ends with {documents[-1]}")
    if (text := finished_text(route, documents)) is None:
        if body.get("grammar_budget"):
            raise Failure("cut short despite its budget")
        return "cut short by max_tokens"
    try:
        jsonschema.validate(json.loads(text), schema)
    except (ValueError, jsonschema.ValidationError):
        raise Failure(f"{text!r} is not valid for {schema}") from None
    return "finished and valid"


def malformed(client, chance):
    route, body = random_request(chance, random_object(chance))
    dangling = random_request(chance, {"type": "object", "properties": {word(chance): {"$ref": "#/$defs/Gone"}}})
    spoiled = route, json.dumps(body | chance.choice(SPOILERS))
    route, content = chance.choice(
        [spoiled, spoiled, (route, json.dumps(body)[:-9]), (dangling[0], json.dumps(dangling[1]))]
    )
    expect(client.post(route, content=content), 400)
    return "malformed, and refused"


def awkward_body(client, chance):
    name = chance.choice(list(BODIES))
    if wrong := BODIES[name](chance.choice([2, 2, 8, 20]) * 10**6).check(client):
        raise Failure(f"{name}: {wrong}")
    return "huge or awkward, and answered as it should be"


def awkward_image(client, chance):
    name = chance.choice(list(IMAGES))
    if wrong := IMAGES[name]().check(client):
        raise Failure(f"{name}: {wrong}")
    return "an odd image, answered as it should be"


def abandoned(client, chance):
    route, body = random_request(chance, random_object(chance))
    if chance.random() < 0.5:
        with client.stream("POST", route, json=body | {"stream": True}) as stream:
            if not stream.is_success:
                raise Failure(f"{stream.status_code} {stream.read()}")
            next(stream.iter_lines())
        return "abandoned"
    try:
        expect(client.post(route, json=body, timeout=chance.uniform(0.002, 0.03)))
    except httpx.TimeoutException:
        return "abandoned"
    return "answered before it could be abandoned"


def silent(client, chance):
    body = {"prompt": sentence(chance), "max_tokens": 60, "logprobs": 20, "stream": True, "user": "x" * 500_000}
    with unread(client, body, COMPLETIONS, missing=chance.choice([0, 0, 1, 300_000])):
        time.sleep(chance.random())
    return "never read, or never sent in full"


def conversation(client, chance):
    pattern = f"{word(chance)}[0-9]{{2}}"
    grammar = {"type": "grammar", "syntax": "lark", "definition": f'start: /{pattern}/ ("," start)?'}
    tools = {"tools": [{"type": "custom", "name": "dial", "format": grammar}, {"type": "web_search"}]}
    forced = {"tool_choice": {"type": "custom", "name": "dial"}, "max_output_tokens": 200, "grammar_budget": True}
    first = expect(client.post(RESPONSES, json={"input": sentence(chance)} | tools | forced)).json()
    call = first["output"][-1]
    if not re.fullmatch(f"{pattern}(,{pattern})*", call["input"]):
        raise Failure(f"{call['input']!r} is not a list of {pattern}")
    result = {"type": "custom_tool_call_output", "call_id": call["call_id"], "output": word(chance)}
    referring = {"input": [{"type": "item_reference", "id": call["id"]}, result]}
    later = chance.choice([referring, {"input": [result], "previous_response_id": first["id"]}])
    expect(client.post(RESPONSES, json=later | {"max_output_tokens": 8}))
    return "a custom call, and a turn that refers to it"


def batch(client, chance):
    prompts, count = [sentence(chance) for _ in range(chance.randint(1, 5))], chance.randint(1, 2)
    body = {"prompt": prompts, "n": count, "max_tokens": 3, "logprobs": 2, "echo": chance.random() < 0.5}
    if len(expect(client.post(COMPLETIONS, json=body)).json()["choices"]) != len(prompts) * count:
        raise Failure("a choice is missing")
    return "a batch of prompts"


def counted(client, chance):
    text = sentence(chance)
    tokens = expect(client.post("/tokenize", json={"prompt": text})).json()["tokens"]
    if expect(client.post("/detokenize", json={"tokens": tokens})).json()["prompt"] != text:
        raise Failure(f"the tokens of {text!r} spell another text")
    route, tail = chance.choice([(MESSAGES, "count_tokens"), (RESPONSES, "input_tokens")])
    expect(client.post(f"{route}/{tail}", json=spell(route, text, random_object(chance), as_tool=True)))
    return "tokens counted"


KINDS = {
    shaped: 60,
    malformed: 9,
    abandoned: 9,
    awkward_body: 5,
    awkward_image: 4,
    silent: 3,
    conversation: 4,
    batch: 3,
    counted: 3,
}
"""With their weights."""
