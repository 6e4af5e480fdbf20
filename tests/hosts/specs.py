"""What the tests of both hosts ask for, and a walk through whatever a tool parser makes of it."""

import json
import random
import re

import maskwright as mw
from maskwright.integrations.hosting.options import LIKE_XGRAMMAR, make_spec
from tests.grammar.masks import BYTES, allowed

THINK, END_THINK, STOP = 3, 4, 2
"""Their ids in the model of the fixture `folder`."""


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


FLAG = record(ok={"type": "boolean"})
COLOURS = {"type": "array", "items": {"enum": ["red", "green"]}, "uniqueItems": True, "minItems": 2}
WORDS = {"type": "array", "items": {"type": "string", "minLength": 3}, "minItems": 3}
ARGUMENTS = record(city={"type": "string"}, days={"type": "integer", "minimum": 1}, colours=COLOURS)

LIMITS = '{"threads": 200}'
DOOMED = 'root ::= "x" "y" ways\nways ::= ' + " | ".join(f'"(a{count}" ways? ")"' for count in range(400))
"""Under `LIMITS` it compiles and begins well, and then has too many readings."""


def tools(strict):
    functions = [{"name": "forecast", "parameters": ARGUMENTS}, {"name": "ping"}]
    return [{"type": "function", "function": function | {"strict": strict}} for function in functions]


CHOICES = ["auto", "required", {"type": "function", "function": {"name": "forecast"}}]

_MARKER = re.compile(r"<[|｜][^<>\s\"\\]+[|｜]>|</?(?:tool_call|think)>|｜DSML｜|\[TOOL_CALLS\]")
_STOP_MARKERS = ["<|call|>", "<|return|>", "<stop>"]


def walk(kind, text):
    """The texts of some random replies, on a vocabulary in which the spec's markers and tokens are control tokens."""
    spec = make_spec(kind, text, LIKE_XGRAMMAR)
    grammar = mw.compile(spec.kind, spec.text, **dict(spec.options))
    names, ids = set(_MARKER.findall(text)), set(map(int, re.findall(r"<\[(\d+)\]>", text)))
    if kind == "structural_tag":
        names = set(_MARKER.findall(json.dumps(json.loads(text), ensure_ascii=False)))
        for token in _tokens(json.loads(text)):
            (ids if isinstance(token, int) else names).add(token)
    tokens = [*BYTES, *[b""] * (max(ids, default=0) - 255)]
    for token in ids:
        tokens[token] = f"<{token}>".encode()
    first = len(tokens)
    tokens += [name.encode() for name in [*_STOP_MARKERS, *sorted(names.difference(_STOP_MARKERS))]]
    stops = range(first, first + len(_STOP_MARKERS))
    vocabulary = mw.Vocabulary(tokens, stop_ids=stops, control_ids=[*ids, *range(first, len(tokens))])
    replies, rng = [], random.Random(0)
    for _ in range(2):
        matcher = mw.Matcher(grammar, vocabulary, max_tokens=_shortest(grammar, vocabulary) + 20)
        while not matcher.is_stopped:
            assert matcher.accept(rng.choice(sorted(allowed(matcher))))
        replies.append(vocabulary.decode(matcher.tokens))
    return replies


def _shortest(grammar, vocabulary):
    try:
        mw.Matcher(grammar, vocabulary, max_tokens=0)
    except mw.BudgetError as error:
        return error.needed


def _tokens(part):
    if isinstance(part, dict):
        if part.get("type") == "token":
            yield part["token"]
        yield from [*part.get("trigger_tokens", ()), *part.get("exclude_tokens", ())]
        part = [value for name, value in part.items() if name != "json_schema"]
    if isinstance(part, list):
        for item in part:
            yield from _tokens(item)
