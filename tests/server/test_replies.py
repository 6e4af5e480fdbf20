import random

from maskwright.server.replies import StopStrings
from tests.server.bodies import ask, lookup


def test_stop_strings_do_not_depend_on_how_the_text_is_cut():
    chance = random.Random(0)
    for _ in range(2000):
        text = "".join(chance.choices("abc", k=12))
        stops = ["".join(chance.choices("abc", k=chance.randint(1, 5))) for _ in range(2)]
        ends = (text[:end] for end in range(len(text) + 1) if text[:end].endswith(tuple(stops)))
        if upto := next(ends, None):
            expected = upto.removesuffix(max((stop for stop in stops if upto.endswith(stop)), key=len))
        else:
            expected = text

        scanner, passed, rest = StopStrings(stops), "", text
        while rest and not scanner.found:
            size = chance.randint(1, 4)
            passed, rest = passed + scanner.feed(rest[:size]), rest[size:]
        assert (passed + scanner.release(), bool(scanner.found)) == (expected, bool(upto))


def test_a_stop_string_ends_free_text(omni):
    whole = omni.whole(ask())
    text = whole["choices"][0]["message"]["content"]
    stop = text[6:10]
    cut = omni.whole(ask(stop=stop))
    assert (cut["choices"][0]["message"]["content"], cut["choices"][0]["finish_reason"]) == (
        text[: text.index(stop)],
        "stop",
    )
    assert cut["usage"]["completion_tokens"] < whole["usage"]["completion_tokens"]
    assert cut["maskwright"] == omni.whole(ask(max_tokens=cut["usage"]["completion_tokens"]))["maskwright"]
    chunks = omni.events(ask(stop=stop))
    assert "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks) == text[: text.index(stop)]


def test_a_stop_string_cuts_no_constrained_value(omni):
    assert omni.whole(ask(guided_choice=["one, two"], stop=","))["choices"][0]["message"]["content"] == "one, two"
    assert omni.sha(lookup(stop=["Widget", "\n"])) == omni.sha(lookup())
