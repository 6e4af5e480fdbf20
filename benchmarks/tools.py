"""Times tool calling in DeepSeek-V4.1's format, beside xgrammar and llguidance where they are installed.

    python -m benchmarks.tools FOLDER_OR_HUB_ID [--tools 100] [--runs 7]

Any tokenizer serves: the DSML and think tokens are added to one that lacks them. Every run has tools with new names,
keys and values, on a vocabulary that earlier runs have used, as in a server. The first run, on a cold vocabulary, is
reported apart; other figures are medians.
"""

import argparse
import gc
import json
import random
import statistics
import time
from functools import partial
from importlib.util import find_spec

from tokenizers import AddedToken
from transformers import AutoTokenizer

import maskwright as mw

WORDS = ["file", "path", "user", "query", "order", "item", "page", "date", "range", "level", "color", "label", "zone"]
PROSE = "The forecast for the coast is mild, with light rain after noon and a clear evening. " * 12
# It writes next to nothing of the tools, so that tokenising the prompt is not what is timed.
TEMPLATE = "{{ tools[0].function.name if tools }}{{ messages[0].content }}<think>"
MESSAGES = [{"role": "user", "content": "Go on."}]


def make_tools(count, seed):
    generator = random.Random(seed)

    def name():
        return "_".join(generator.sample(WORDS, 2)) + str(generator.randrange(100))

    def closed(size, nested):
        properties = {name(): value(nested) for _ in range(size)}
        required = [key for key in properties if generator.random() < 0.5]
        return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}

    def value(nested):
        kind = generator.choice(["string"] * 4 + ["integer", "number", "boolean", "enum", "array", "object"])
        if kind == "enum":
            return {"type": "string", "enum": [name() for _ in range(4)]}
        if kind == "object" and not nested:
            return closed(3, True)
        return {"type": "array", "items": {"type": "string"}} if kind in ("array", "object") else {"type": kind}

    functions = [{"name": f"{name()}_{n}", "parameters": closed(generator.randint(2, 7), False)} for n in range(count)]
    return [{"type": "function", "function": function} for function in functions]


def seconds(action, *arguments):
    gc.collect()  # With torch loaded, a full collection takes longer than what is timed here.
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


class Ours:
    def __init__(self, tokenizer):
        self.vocabulary = mw.Vocabulary.from_tokenizer(tokenizer)
        self.chat = mw.ChatFormat(tokenizer, self.vocabulary, chat_template=TEMPLATE, tool_style="deepseek-v4.1")
        self.mask = mw.allocate_mask(1, self.vocabulary.size)

    def request(self, tools):
        matcher = self.chat.prepare({"messages": MESSAGES, "tools": tools}).matcher()
        matcher.fill_mask(self.mask)
        return matcher

    def prompt(self, tools):
        self.chat.prepare({"messages": MESSAGES, "tools": tools, "tool_choice": "none"})

    def tag(self, tag):
        mw.Matcher(mw.structural_tag(tag), self.vocabulary).fill_mask(self.mask)

    def step(self, matcher, tokens):
        """Seconds for one mask and one token, on a second pass."""
        passes = []
        for twin in (matcher.fork(), matcher.fork()):
            start = time.perf_counter()
            for token in tokens:
                twin.fill_mask(self.mask)
                if not twin.accept(token):
                    raise RuntimeError(f"token {token} was refused")
            passes.append((time.perf_counter() - start) / len(tokens))
        return passes[1]


def xgrammar_first_mask(tokenizer):
    """The function that gives a tag for tools, and the one that takes a tag to its first mask."""
    import xgrammar

    info = xgrammar.TokenizerInfo.from_huggingface(tokenizer)
    compiler, mask = xgrammar.GrammarCompiler(info, max_threads=1), xgrammar.allocate_token_bitmask(1, info.vocab_size)

    def tag(tools):
        return xgrammar.get_model_structural_tag("deepseek_v4_1", tools).model_dump_json()

    return tag, lambda tag: xgrammar.GrammarMatcher(compiler.compile_structural_tag(tag)).fill_next_token_bitmask(mask)


def json_calls_first_mask(tokenizer, ours):
    """llguidance has no tagged parameters, so both engines get JSON arguments behind a trigger. Ours comes first."""
    import llguidance

    peer = llguidance.LLTokenizer(tokenizer.backend_tokenizer.to_str(), eos_token=tokenizer.eos_token_id)

    def structures(tools):
        functions = [tool["function"] for tool in tools]
        return [
            {"begin": f"<function={f['name']}>", "schema": f["parameters"], "end": "</function>"} for f in functions
        ]

    def theirs(tools):
        tags = [
            llguidance.StructTag(trigger="<function=", begin=s["begin"], grammar=s["schema"], end=s["end"])
            for s in structures(tools)
        ]
        matcher = llguidance.LLMatcher(peer, llguidance.StructTag.to_grammar(tags, assume_special=False))
        matcher.compute_bitmask()
        if matcher.is_error():
            raise RuntimeError(matcher.get_error())

    return lambda tools: ours.tag({"structures": structures(tools), "triggers": ["<function="]}), theirs


def report(title, times, peer=None, peer_times=None):
    line = f"{title:<46}{statistics.median(times) * 1e3:9.3f} ms"
    if peer_times:
        ratio = statistics.median(times) / statistics.median(peer_times)
        line += f"   {ratio:.3f} of {peer} ({statistics.median(peer_times) * 1e3:.3f} ms)"
    print(line)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tokenizer")
    parser.add_argument("--tools", type=int, default=100)
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(options.tokenizer)
    tokenizer.add_tokens([AddedToken(marker, normalized=False) for marker in ("<think>", "</think>", "｜DSML｜")])
    encode = partial(tokenizer.encode, add_special_tokens=False)
    sets = [make_tools(options.tools, seed) for seed in range(options.runs + 1)]
    print(f"{options.tools} tools, {len(tokenizer)} tokens, one thread")

    ours, peer_times = Ours(tokenizer), []
    request_times = [seconds(ours.request, tools) for tools in sets]
    if find_spec("xgrammar"):
        make_tag, first_mask = xgrammar_first_mask(tokenizer)
        tags, cold = [make_tag(tools) for tools in sets], Ours(tokenizer)
        peer_times, tag_times = [seconds(first_mask, tag) for tag in tags], [seconds(cold.tag, tag) for tag in tags]
        report("first mask of xgrammar's tag, cold", tag_times[:1], "xgrammar", peer_times[:1])
        report("first mask of xgrammar's tag", tag_times[1:], "xgrammar", peer_times[1:])
    report("first mask of a chat request, cold", request_times[:1], "xgrammar", peer_times[:1])
    report("first mask of a chat request", request_times[1:], "xgrammar", peer_times[1:])
    repeated = [seconds(ours.request, json.loads(json.dumps(sets[-1]))) for _ in sets]
    report("first mask when the tools come again", repeated, "the first time", request_times[1:])
    prompts = [seconds(ours.prompt, sets[-1]) for _ in sets]
    report("the same, beside a request that compiles none", repeated, 'tool_choice "none"', prompts)
    if find_spec("llguidance"):
        mine, theirs = ([seconds(run, tools) for tools in sets][1:] for run in json_calls_first_mask(tokenizer, ours))
        report("first mask of a tag with JSON arguments", mine, "llguidance", theirs)

    text, string = ours.request(sets[0]), mw.Matcher(mw.json_schema(True), ours.vocabulary)
    if not (all(map(text.accept, encode("</think>"))) and all(map(string.accept, encode('{"text": "')))):
        raise RuntimeError("the start of a reply was refused")
    steps = [(ours.step(text, encode(PROSE)), ours.step(string, encode(PROSE))) for _ in range(options.runs * 5)]
    free, quoted = (statistics.median(column) * 1e6 for column in zip(*steps, strict=True))
    print(f"{'a step of free text under auto':<46}{free:9.3f} µs   {free / quoted:.3f} of a string's ({quoted:.3f} µs)")


if __name__ == "__main__":
    main()
