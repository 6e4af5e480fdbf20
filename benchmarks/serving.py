"""Measures a running server: what a grammar costs it, and what lanes, drafts and the prompt cache gain it.

    python -m benchmarks.serving [FOLDER_OR_HUB_ID] [--only grammar|drafts|cache] [--tokens 96] [--rounds 5]
                                 [-- OPTIONS OF maskwright serve]

Every reply runs to the same token limit, and each constrained one has a schema that the server has not seen. A rate is
generated tokens over wall time as the client sees it, so it includes HTTP, the compile and the prompt. The cases take
turns within a round, and each figure is the median of the rounds.
"""

import argparse
import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from tests.models import HUB_MODEL
from tests.server.running import as_command

LANES = 4
TOPICS = ["cities", "ports", "capitals", "towns"]
SERIALS = itertools.count()


def listing(**fields):
    name = {"type": "string", "maxLength": 40 + next(SERIALS)}
    properties = {"name": name} | {key: {"type": kind} for key, kind in fields.items()}
    item = {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}
    return {"type": "array", "items": item, "minItems": 50}


def ask(text, tokens, **fields):
    """Its salt is new, so it finds nothing in the prompt cache."""
    messages = [{"role": "user", "content": text}]
    return {"messages": messages, "temperature": 0, "max_tokens": tokens, "cache_salt": str(next(SERIALS))} | fields


def cities(tokens, is_constrained):
    text = "List fifty cities, each with its country and population, and describe each at length."
    schema = listing(country="string", population="integer", description="string")
    return ask(text, tokens, drafts=False, guided_json=schema if is_constrained else None)


def records(tokens, topic):
    schema = listing(country="string", population="integer", year_founded="integer", is_coastal="boolean")
    return ask(f"List fifty {topic} as JSON.", tokens, guided_json=schema)


def prose(tokens, topic):
    schema = listing(history="string")
    schema["items"]["properties"]["history"]["minLength"] = 1000
    return ask(f"Tell the history of fifty {topic} at length, as JSON.", tokens, guided_json=schema)


def timed(client, bodies):
    """The seconds that the requests take together, and their replies."""
    start = time.perf_counter()
    with ThreadPoolExecutor(len(bodies)) as pool:
        replies = list(pool.map(client.whole, bodies))
    return time.perf_counter() - start, replies


def rate(client, bodies):
    seconds, replies = timed(client, bodies)
    if any(reply["choices"][0]["finish_reason"] != "length" for reply in replies):
        raise SystemExit("a reply ended before its limit, so the cases do not compare; lower --tokens")
    return sum(reply["usage"]["completion_tokens"] for reply in replies) / seconds


def in_turns(cases, rounds, measure):
    results = {case: [] for case in cases}
    for _ in range(rounds):
        for case in cases:
            results[case].append(measure(*case))
        cases = cases[::-1]  # So that a drift in the machine's speed favours no case.
    return results


def ratio(ours, theirs):
    return median(one / other for one, other in zip(ours, theirs, strict=True))


def grammar(client, tokens, rounds):
    def measure(lanes, is_constrained):
        return rate(client, [cities(tokens, is_constrained) for _ in range(lanes)])

    rates = in_turns(list(itertools.product((1, LANES), (False, True))), rounds, measure)
    print("| lanes in use | unconstrained tokens/s | constrained tokens/s | constrained, as a ratio |")
    print("| --- | --: | --: | --: |")
    for lanes in (1, LANES):
        free, held = rates[lanes, False], rates[lanes, True]
        print(f"| {lanes} | {median(free):.1f} | {median(held):.1f} | {ratio(held, free):.3f} |")
    gains = [ratio(rates[LANES, is_constrained], rates[1, is_constrained]) for is_constrained in (False, True)]
    print(f"| {LANES}, as a ratio to 1 | {gains[0]:.2f} | {gains[1]:.2f} | |")


def drafts(client, tokens, rounds):
    def counts():
        return [client.metric(f"maskwright_{name}_tokens_total") for name in ("drafted", "kept")]

    print(
        "| reply | lanes in use | tokens/s without drafts | with | ratio | drafted tokens kept | tokens from drafts |"
    )
    print("| --- | --- | --: | --: | --: | --: | --: |")
    for make, lanes in itertools.product((records, prose), (1, LANES)):

        def measure(is_drafted, make=make, lanes=lanes):
            return rate(client, [make(tokens, topic) | {"drafts": is_drafted} for topic in TOPICS[:lanes]])

        before = counts()
        plain, fast = in_turns([(False,), (True,)], rounds, measure).values()
        drafted, kept = (now - then for now, then in zip(counts(), before, strict=True))
        rates = f"{median(plain):.1f} | {median(fast):.1f} | {ratio(fast, plain):.2f}"
        shares = f"{kept / max(drafted, 1):.0%} | {kept / (tokens * lanes * rounds):.0%}"
        print(f"| {make.__name__} | {lanes} | {rates} | {shares} |", flush=True)


def cache(client, tokens, rounds):
    """Each reply is one token, so its time is that to the first token."""
    orders = " ".join(f"Order {number} went to gate {number * 7 % 23}." for number in range(80))
    firsts, seconds = [], []
    for _ in range(rounds):
        first = ask(f"{orders} Where did order 12 go?", 1)
        more = [{"role": "assistant", "content": "To gate 15."}, {"role": "user", "content": "And order 40?"}]
        firsts.append(timed(client, [first])[0])
        elapsed, (reply,) = timed(client, [first | {"messages": first["messages"] + more}])
        seconds.append(elapsed)
    usage = reply["usage"]
    counts = f"{usage['prompt_tokens']} | {usage['prompt_tokens_details']['cached_tokens']}"
    print("| second turn's prompt, tokens | cached | first turn, s | second turn, s | ratio |")
    print("| --: | --: | --: | --: | --: |")
    print(f"| {counts} | {median(firsts):.2f} | {median(seconds):.2f} | {ratio(seconds, firsts):.3f} |")


def main():
    parts = {part.__name__: part for part in (grammar, drafts, cache)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", nargs="?", default=HUB_MODEL)
    parser.add_argument("options", nargs="*")
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--tokens", type=int, default=96)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    with as_command(arguments.model, "--parallel", LANES, *arguments.options) as client:
        rate(client, [cities(4, lane % 2) for lane in range(LANES)])
        for name in arguments.only or parts:
            parts[name](client, arguments.tokens, arguments.rounds)
            print()


if __name__ == "__main__":
    main()
