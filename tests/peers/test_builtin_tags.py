"""The tags that xgrammar builds for each model family: we take their replies, and every walk through ours is one."""

import json
import random
import re
from functools import partial
from itertools import product
from string import printable

import pytest

import maskwright as mw
from tests.frontends.structural_tag.formats import cohere, gemma, inside, minimax
from tests.grammar.masks import allowed
from tests.peers.both import STOP, Both, Engines

FAMILIES = [
    *("llama", "kimi", "kimi_k3", "deepseek_r1", "deepseek_v3_1", "deepseek_v3_2", "deepseek_v4", "deepseek_v4_1"),
    *("qwen_3", "qwen_3_5", "qwen_3_coder", "mimo", "harmony", "minimax", "minimax_m3", "glm_4_7", "gemma_4"),
    *("cohere", "exaone"),
]
WITH_TOKEN_MARKERS = ["qwen_3", "qwen_3_5", "qwen_3_coder", "glm_4_7"]

PLACE = {"type": "object", "properties": {"lat": {"type": "integer", "minimum": 0, "maximum": 90}}, "required": ["lat"]}
SEARCH = {
    "type": "object",
    "properties": {
        "query": {"type": "string"},
        "scope": {"enum": ["code", "docs"]},
        "tags": {"type": "array", "items": {"type": "string"}, "minItems": 1, "maxItems": 2},
        "near": PLACE,
    },
    "required": ["query"],
}
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": parameters}}
    for name, parameters in (("search", SEARCH), ("locate", PLACE))
]
ARGUMENTS = {
    "query": [{"query": 'a < "b"\n'}, {"query": "", "scope": "docs", "tags": ["x", "y z"], "near": {"lat": 7}}],
    "lat": [{"lat": 90}],
}
"""By the required key of their schema."""

NAMED = {"type": "function", "function": {"name": "search"}}
CHOICES = [
    "auto",
    "required",
    "none",
    NAMED,
    {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [NAMED]}},
]

CONTROL = re.compile(
    r"<\|\w+\|?>|<\w+\|>|<｜[^<>]+｜>|｜DSML｜|]<]minimax\[>\[|</?(?:(?:mm:)?think|(?:minimax:)?tool_call|arg_\w+)>"
)
OTHER_CONTROLS = ['<|"|>', "<|unused|>"]
ORDINARY = [*printable.strip(), *" \n｜▁", "><", '"}', '": ', ">\n", "\n\n", "</"]


def parameters(string, other, arguments):
    kinds = {int: "number", list: "array", dict: "object"}
    return "".join(
        string.format(key, value)
        if isinstance(value, str)
        else other.format(key, json.dumps(value), kinds[type(value)])
        for key, value in arguments.items()
    )


def dsml(name):
    return partial(parameters, *(f'<{name} name="{{}}" string="{raw}">{{}}</{name}>\n' for raw in ("true", "false")))


KIMI = '<|open|>argument key="{0}" type="{2}"<|sep|>{1}<|close|>argument<|sep|>'
STYLES = {
    "json": json.dumps,
    "gemma": gemma,
    "qwen_xml": partial(parameters, *["<parameter={}>\n{}\n</parameter>\n"] * 2),
    "minimax_xml": partial(parameters, *['<parameter name="{}">{}</parameter>\n'] * 2),
    "glm_xml": partial(parameters, *["<arg_key>{}</arg_key><arg_value>{}</arg_value>"] * 2),
    "deepseek_xml": dsml("｜DSML｜parameter"),
    "deepseek_v4_1_xml": dsml("｜DSML｜ parameter"),
    "kimi_k3_xml": partial(parameters, KIMI.replace("{2}", "string"), KIMI),
    "cohere_xml": partial(inside, cohere),
    "minimax_m3_xml": partial(inside, minimax),
}


def written(format, rng):
    """A reply that the format describes."""
    if isinstance(format, str):
        return format
    kind, text = format["type"], rng.choice(["", "Is a < b?\n", "So <|unused|>."])
    if kind in ("any_text", "any_tokens"):
        return text
    if kind == "json_schema":
        return STYLES[format["style"]](rng.choice(ARGUMENTS[format["json_schema"]["required"][0]]))
    if kind == "regex":
        return next(text for text in ("12", "\n", "") if re.fullmatch(format["pattern"], text))
    if kind in ("const_string", "token"):
        return format.get("value", format.get("token"))
    if kind == "tag":
        end = rng.choice(format["end"]) if isinstance(format["end"], list) else format["end"]
        return "".join(written(part, rng) for part in (format["begin"], format["content"], end))
    if kind in ("sequence", "or"):
        parts = [written(element, rng) for element in format["elements"]]
        return "".join(parts) if kind == "sequence" else rng.choice(parts)
    if "content" in format:
        least, most = format.get("min", kind == "plus"), format.get("max", 1 if kind == "optional" else -1)
        return "".join(written(format["content"], rng) for _ in range(rng.randint(least, 2 if most < 0 else most)))
    count = rng.randint(format["at_least_one"], 1 if format["stop_after_first"] else 2)
    tags = [written(rng.choice(format["tags"]), rng) for _ in range(count)]
    if kind == "tags_with_separator":
        return format["separator"].join(tags)
    return ("" if format["at_least_one"] else text) + text.join(tags) + ("" if format["stop_after_first"] else text)


def formats(xgrammar, family):
    options = product(CHOICES, ["enabled", "disabled", "auto"], [True, False], {False, family in WITH_TOKEN_MARKERS})
    tags = [
        xgrammar.get_model_structural_tag(family, TOOLS, choice, reasoning, parallel_tool_calls=many, token_markers=ids)
        for choice, reasoning, many, ids in options
    ]
    return list({tag.model_dump_json(): tag.model_dump()["format"] for tag in tags}.values())


def walk(both, rng, max_tokens):
    """Control tokens and closing characters are preferred, so that a walk gets through its calls."""
    both.restart(max_tokens)
    for _ in range(max_tokens or 100):
        ours, theirs = both.masks()
        assert ours, "".join(both.reply)
        assert ours <= theirs, "".join(both.reply)
        if ours == {STOP}:
            return
        wanted = sorted(text for text in ours - {STOP} if len(text) > 2 or text in '"]}')
        assert both.accept(rng.choice(wanted if wanted and rng.random() < 0.6 else sorted(ours - {STOP}))) == (
            True,
            True,
        )
    assert not max_tokens, "".join(both.reply)


def test_these_are_all_the_families(xgrammar):
    with pytest.raises(ValueError) as caught:
        xgrammar.get_model_structural_tag("none", TOOLS)
    assert sorted(re.findall(r"'(\w+)'", str(caught.value).partition("[")[2])) == sorted(FAMILIES)


@pytest.mark.parametrize("family", FAMILIES)
def test_builtin_tags(xgrammar, family):
    rng, every = random.Random(family), formats(xgrammar, family)
    sample = json.dumps(every, ensure_ascii=False) + "".join(written(format, rng) for format in every * 3)
    engines = Engines(xgrammar, ORDINARY, sorted({*CONTROL.findall(sample), *OTHER_CONTROLS}))
    for format in every:
        both = Both(engines, format)
        for reply in [written(format, rng) for _ in range(4)]:
            assert both.verdicts(engines.encode(reply)) == (True, True), reply
        walk(both, rng, None)
        try:
            walk(both, rng, rng.randint(1, 120))
        except mw.BudgetError as error:
            walk(both, rng, error.needed)


def test_harmony_s_tags_end_in_its_stop_tokens(xgrammar):
    rng, stops = random.Random(0), ["<|call|>", "<|return|>"]
    tokens = [*ORDINARY, "<|start|>", "<|channel|>", "<|constrain|>", "<|message|>", "<|end|>", *stops]
    controls, endings = range(len(ORDINARY), len(tokens)), set()
    vocabulary = mw.Vocabulary([text.encode() for text in tokens], control_ids=controls, stop_ids=controls[-2:])
    for format in formats(xgrammar, "harmony") * 5:
        matcher = mw.Matcher(mw.structural_tag(format), vocabulary, max_tokens=150)
        while not matcher.is_stopped:
            options = sorted(allowed(matcher))
            assert matcher.accept(rng.choice(options))
        reply = "".join(tokens[token] for token in matcher.tokens)
        endings.add(reply[-9:])
    assert "}<|call|>" in endings and any(ending.endswith("return|>") for ending in endings)
