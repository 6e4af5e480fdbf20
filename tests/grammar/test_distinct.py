"""Distinct items and ascending keys. The reference reads the same grammars with every allowed order spelled out."""

import json
import random
import re
from functools import cache

import pytest

import maskwright as mw
from maskwright.grammar import terms
from maskwright.grammar.nodes import (
    NO_MATCH,
    NO_TEXT,
    Choice,
    Distinct,
    Extra,
    Members,
    Rule,
    Sequence,
    Terminal,
    Words,
)
from tests.grammar.masks import after, allowed, spellings, vocabulary_with
from tests.reference import Reference

VALUES = ["1", "12", "[]", "[ ]", "[1]", "[ 1]", "[1,1]", "[1, 1]", "[1 ,2]", '" "', '""', '"\\" "', '"\\""', '[" "]']
KEYS = ["", "a", "ab", "b", "\n", '"', "é", "雨"]
COMMA = Words([",", ", "])


def compact(text):
    return re.sub(r'("(?:[^"\\]|\\.)*")| ', r"\1", text)


def as_node(texts, rng):
    """The texts, cut at random into words and terminals."""
    ways = []
    for text in texts:
        cut = rng.randint(0, len(text))
        ways.append(Sequence([Words([text[:cut]]), Terminal(terms.text(text[cut:]))]))
    return Choice(ways)


def distinct_items(rng):
    values = [rng.sample(VALUES, rng.randint(1, 5)) for _ in range(rng.choice([1, 1, 2]))]
    least = rng.randint(1, min(3, *[len(set(map(compact, texts))) for texts in values]))
    most = rng.choice([None, least, least + 1])

    @cache
    def spelled(seen):
        texts = values[min(len(seen), len(values) - 1)] if len(seen) != most else []
        more = [
            Sequence([Words([text]), spelled(seen | {compact(text)})]) for text in texts if compact(text) not in seen
        ]
        return Choice(
            [Sequence([COMMA if seen else NO_TEXT, Choice(more)]), NO_TEXT if len(seen) >= least else NO_MATCH]
        )

    *prefix, rest = [as_node(texts, rng) for texts in values]
    spares = [list({compact(text): text for text in texts}.values()) for texts in values]
    return Distinct(prefix, rest, COMMA, least, most, spares), spelled(frozenset()), VALUES


def ascending_keys(rng):
    keys = sorted(rng.sample(KEYS, rng.randint(2, 5)))
    declared, least = rng.choice(keys), rng.randint(0, 2)
    written = {key: json.dumps(key, ensure_ascii=False)[1:-1] for key in keys}
    first, separator, infix, value = Words(['"']), Words([',"']), Words(['":']), Words(["1"])

    def member(key, count):
        return Sequence([separator if count else first, Words([written[key]]), infix, value])

    @cache
    def spelled(count, floor):
        free = [key for key in keys if key != declared and (floor is None or key > floor) and count + 1 >= least]
        ways = [Sequence([member(key, count), spelled(count + 1, key)]) for key in free]
        ways += [Sequence([member(declared, 0), spelled(1, None)])] if not count else []
        return Choice([*ways, NO_TEXT if count >= least else NO_MATCH])

    extra = Extra(Terminal(terms.union(*map(terms.text, keys)), escaped=True), value, len(keys) - 1)
    node = Members([written[declared]], [value], [], first, separator, infix, [extra], True, least, ascending=True)
    return node, spelled(0, None), [f'"{key}":1' for key in written.values()]


@pytest.mark.parametrize("make", [distinct_items, ascending_keys])
@pytest.mark.parametrize("seed", range(25))
def test_masks_are_those_of_every_order_spelled_out(make, seed):
    rng = random.Random(seed)
    node, spelled, pieces = make(rng)
    text = ("[" + rng.choice([",", ", "]).join(rng.choices(pieces, k=30)) + "]").encode()
    tokens = [text[start : start + rng.randint(2, 7)] for start in rng.sample(range(len(text) - 1), 50)]
    tokens += [bytes([byte]) for byte in set("".join(pieces).encode() + b"[], ")] + [b"1]", b""]
    grammar = mw.Grammar(Sequence([Words(["["]), node, Words(["]"])]))
    vocabulary = mw.Vocabulary(tokens, stop_ids=[len(tokens) - 1])
    reference = Reference(Sequence([Words(["["]), spelled, Words(["]"])]), tokens, vocabulary.stop_ids)
    with pytest.raises(mw.BudgetError) as refusal:
        mw.Matcher(grammar, vocabulary, max_tokens=1)
    for budget in (None, refusal.value.needed, refusal.value.needed + 3, refusal.value.needed + 9):
        matcher = mw.Matcher(grammar, vocabulary, budget)
        while not matcher.is_stopped:
            options, expected = allowed(matcher), reference.allowed(matcher.tokens)
            assert options and (options <= expected if budget else options == expected), vocabulary.decode(
                matcher.tokens
            )
            assert {token for token in range(len(tokens)) if matcher.fork().accept(token)} == options
            going_on = [token for token in options if not tokens[token].endswith(b"]")]
            assert matcher.accept(rng.choice(sorted(going_on if going_on and rng.random() < 0.7 else options)))
        assert budget is None or len(matcher.tokens) <= budget


def nested_sets():
    sets = Rule()
    sets.body = Sequence([Words(["["]), Choice([Distinct([], sets, Words([","]), 1, None), NO_TEXT]), Words(["]"])])
    return mw.Grammar(sets)


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [("[[],[[]]]", True), ("[[],[]]", False), ("[[[],[[]]],[[[]],[]]]", True), ("[[[]],[[],[]]]", False)],
)
def test_items_may_hold_distinct_items_of_their_own(text, is_valid):
    assert nested_sets().matches(text) == is_valid


def test_an_item_that_could_only_repeat_another_is_cut_off_where_it_begins_to():
    item = Sequence([Words(['{"on":']), Words(["true", "false"]), Words(["}"])])
    grammar, vocabulary = mw.Grammar(Sequence([Distinct([], item, COMMA, 1, None), Words([";"])])), vocabulary_with()
    assert spellings(after(grammar, vocabulary, '{"on":true},{"on":')) == {"f"}
    assert spellings(after(grammar, vocabulary, '{"on":true},{"on":false}')) == {";"}
