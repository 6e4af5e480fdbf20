"""Random structural tags have xgrammar's masks at every step. docs/structural-tags.md lists where they do not."""

import random
from itertools import count

import pytest

from tests.frontends.structural_tag.formats import ANY, const, schema, sequence, tag, token
from tests.peers.both import STOP, Both, Engines

ORDINARY = [*"abc()!#@,:1[] ", "ab", "ba", "a(", "(a", ")a", "b)", "!#", "a#1", "))", "1]", "  ", "true"]
CONTROLS = ["X", "Y", "Z"]
"""xgrammar reads a control token as its letters. These cannot be spelled by other tokens, nor cut in two."""

WORDS = ["a", "b", "ab", "(", ")", "1", "!", "X", "aY"]
ENDS = [")", "))", "!", "a)", "Z", "bZ"]
TRIGGERS = ["#", "@", "#1", "(a", "((", "X", "Ya", "ab", "ba"]
EXCLUDES = ["c", "cc", "bc", ",:", "Y", "aZ", "Xc"]
SINGLES = ["a", "ab", "#", ")", *CONTROLS]
SCHEMAS = [{"type": "boolean"}, {"enum": [1, 11]}, {"type": "array", "items": {"const": 1}, "maxItems": 2}]


class Formats:
    def __init__(self, engines, rng, *, free_tokens):
        self.engines, self.rng, self.free_tokens = engines, rng, free_tokens
        self.serials = count()

    def some(self, options, least=0):
        return self.rng.sample(options, self.rng.randint(least, 2))

    def flags(self, *names):
        return {name: self.rng.random() < 0.4 for name in names}

    def spelled(self, text):
        return self.rng.choice([text, self.engines.ids[text]])

    def tokens(self, least=0):
        return self.some(SINGLES, least)

    def excluded_tokens(self, triggers=()):
        """No two lists are equal, as xgrammar compiles equal formats once, even in tags with different end tokens."""
        return [self.spelled(text) for text in self.tokens() if text not in triggers] + ["true"] * next(self.serials)

    def leaf(self, *, text_allowed):
        rng = self.rng
        leaves = [
            const(rng.choice(["", *WORDS])),
            {"type": "regex", "pattern": rng.choice(["[ab]+", "1?", "a|b!"])},
            {"type": "grammar", "grammar": 'root ::= "(" root? ")"'},
            {"type": "grammar", "syntax": "lark", "grammar": 'start: "a" ("," "b")*'},
            schema(rng.choice(SCHEMAS), max_whitespace_cnt=rng.randint(1, 3)),
            token(self.spelled(rng.choice(SINGLES))),
            {"type": "repeat", "min": rng.randint(0, 2), "max": rng.choice([-1, 2, 3]), "content": const("a")},
        ]
        leaves += self.free_tokens * [
            {"type": "exclude_token", "exclude_tokens": self.excluded_tokens()},
            {"type": "any_tokens", "exclude_tokens": self.excluded_tokens()},
        ]
        return rng.choice(leaves + [ANY | {"excludes": self.some(EXCLUDES)}] * 4 * text_allowed)

    def tag(self, depth, begin=None):
        rng = self.rng
        end = rng.choice([rng.choice(ENDS), self.some(ENDS, 1), token(self.spelled(rng.choice(SINGLES)))])
        begin = begin or rng.choice(["", *WORDS, token(self.spelled(rng.choice(SINGLES)))])
        return tag(begin, self.format(depth - 1, text_allowed=not isinstance(end, dict)), end)

    def triggers(self):
        """Triggers and excluded texts of which none holds another, nor an end marker."""
        while True:
            triggers, excludes = self.some(TRIGGERS, 1), self.some(EXCLUDES)
            if not any(other != trigger and other in trigger for trigger in triggers for other in triggers + excludes):
                return triggers, excludes

    def format(self, depth, *, text_allowed=True):
        """Without `text_allowed`, the nearest tag ends in a token, at which xgrammar's free text would not stop."""
        rng = self.rng

        def inner():
            return self.format(depth - 1, text_allowed=text_allowed)

        kinds = ["sequence", "or", "optional", "star", "plus", "tag", "tags_with_separator", "dispatch"]
        kinds += ["token_dispatch", "token_triggered_tags"] * self.free_tokens + ["triggered_tags"] * 2 * text_allowed
        kind = rng.choice(kinds) if depth and rng.random() < 0.85 else None
        counts = self.flags("at_least_one", "stop_after_first")
        if kind is None:
            return self.leaf(text_allowed=text_allowed)
        if kind == "tag":
            return self.tag(depth)
        if kind in ("sequence", "or"):
            fields = {"elements": [inner() for _ in range(rng.randint(1, 3))]}
        elif kind in ("optional", "star", "plus"):
            fields = {"content": inner()}
        elif kind == "tags_with_separator":
            fields = {"tags": [self.tag(depth), self.tag(depth)], "separator": rng.choice(["", ",", "Y"]), **counts}
        elif kind == "dispatch":
            triggers, excludes = self.triggers()
            fields = {"rules": [[text, inner()] for text in triggers], "excludes": excludes, **self.flags("loop")}
        elif kind == "triggered_tags":
            triggers, excludes = self.triggers()
            tags = [self.tag(depth, trigger + rng.choice(["", "a", ":"])) for trigger in triggers * rng.randint(1, 2)]
            fields = {"triggers": triggers, "tags": tags, "excludes": excludes, **counts}
        else:
            triggers = self.tokens(1)
            fields = {"exclude_tokens": self.excluded_tokens(triggers)}
            if kind == "token_dispatch":
                fields |= {"rules": [[self.spelled(text), inner()] for text in triggers], **self.flags("loop")}
            else:
                tags = [self.tag(depth, token(self.spelled(text))) for text in triggers]
                fields |= {"trigger_tokens": [*map(self.spelled, triggers)], "tags": tags, **counts}
        return {"type": kind, **fields}


@pytest.fixture(scope="module")
def engines(xgrammar):
    return Engines(xgrammar, ORDINARY, CONTROLS)


def steps(engines, format, rng):
    """Along a few random replies: both matchers, our mask and xgrammar's."""
    both = Both(engines, format)
    for _ in range(4):
        both.restart()
        for _ in range(16):
            ours, theirs = both.masks()
            yield both, ours, theirs
            if not (options := sorted(ours & theirs - {STOP})):
                break
            assert both.accept(rng.choice(options)) == (True, True), (format, both.reply)


@pytest.mark.parametrize("seed", range(5))
def test_tags_without_free_tokens_have_the_same_masks(engines, seed):
    rng = random.Random(seed)
    for _ in range(200):
        format = Formats(engines, rng, free_tokens=False).format(rng.randint(1, 3))
        for both, ours, theirs in steps(engines, format, rng):
            assert ours == theirs, (format, both.reply)


@pytest.mark.parametrize("seed", range(2))
def test_tags_with_free_tokens(engines, seed):
    """xgrammar lets a token finish a text and be the first free token too. And where a token may be either free or a
    text, it now and then loses one of the readings, so a few tags allow more here than there."""
    rng, wider = random.Random(seed), []
    for _ in range(500):
        format = Formats(engines, rng, free_tokens=True).format(rng.randint(1, 3))
        for both, ours, theirs in steps(engines, format, rng):
            assert all(len(text) > 1 and text[0] in ours for text in theirs - ours), (format, both.reply)
            if ours - theirs:
                wider.append(format)
                break
    assert len(wider) <= 10, wider


@pytest.mark.parametrize("excluded", ["«x»", "x", "«", "x»a", "a«", "»«", "a«x»«y", "«x»a«y»"])
def test_no_control_token_gets_round_an_exclusion_that_it_overlaps(xgrammar, excluded):
    engines = Engines(xgrammar, ["a", "b"], ["«x»", "«y»"])
    for seed in range(20):
        for both, ours, theirs in steps(engines, ANY | {"excludes": [excluded]}, random.Random(seed)):
            assert ours == theirs, both.reply


@pytest.mark.parametrize(
    "format",
    [
        tag("X", ANY | {"max_tokens": 3}, "a)"),
        tag("X", ANY | {"max_tokens": 0}, "Y"),
        sequence(ANY | {"max_tokens": 2, "excludes": ["ab"]}, const("1")),
        tag(token("X"), {"type": "any_tokens", "max_tokens": 3, "exclude_tokens": ["a"]}, token("Y")),
        {"type": "plus", "content": tag("X", ANY | {"max_tokens": 2}, "Y")},
    ],
)
def test_counts_of_tokens(engines, format):
    for seed in range(10):
        for both, ours, theirs in steps(engines, format, random.Random(seed)):
            assert ours == theirs, both.reply
