"""The guard against a closing marker, compared with a search of every short text."""

import random
from itertools import product

import pytest

from maskwright import GrammarError
from maskwright.chat.closing import check_apart_from_json, guard_against, guarded, last_characters
from maskwright.frontends.regex import regex_term
from maskwright.frontends.regex.tree import ranges
from maskwright.frontends.structural_tag.raw_text import without
from maskwright.grammar import Grammar
from maskwright.grammar.nodes import Choice, Repeat, Rule, Sequence, Terminal, Words
from maskwright.work import Work

TEXTS = ["".join(letters) for size in range(7) for letters in product("abc", repeat=size)]
PATTERNS = ["a", "b", "[ab]", "[abc]", "a*", "[bc]+", "(ab|c)*", "[abc]{0,2}", "c[abc]*", "b?a"]


def random_root(chance, marker):
    def node(depth):
        kind = chance.randrange(6 if depth else 2)
        if kind == 0:
            return Terminal(without(regex_term(chance.choice(PATTERNS), Work()), marker))
        if kind == 1:
            return Words(chance.sample(["", "a", "b", "c", "ba", "ca"], 2))
        parts = [node(depth - 1), node(depth - 1)]
        return [Sequence(parts), Choice(parts), Repeat(parts[0]), Sequence([parts[0], root, parts[1]])][kind - 2]

    root = Rule()
    root.body = Choice([node(3), Words(["c"])])
    return root


@pytest.mark.parametrize("marker", ["ab", "aba", "aab"])
@pytest.mark.parametrize("seed", range(6))
def test_just_the_texts_that_may_close_early_are_left_out(marker, seed):
    root, work = random_root(random.Random(seed), marker), Work()
    last = last_characters(root, work)
    letters = {letter for letter in "abc" if any(low <= ord(letter) <= high for low, high in ranges(last))}
    plain, kept = Grammar(root), Grammar(guarded(root, guard_against(marker, last, work), marker, work))
    for text in filter(plain.matches, TEXTS):
        assert not text or text[-1] in letters
        starts = [start for start in range(len(text)) if (text + marker).startswith(marker, start)]
        assert kept.matches(text) == all(start and text[start - 1] not in letters for start in starts), text


@pytest.mark.parametrize("marker", ["\n}", '",', "]\n"])
def test_a_marker_that_json_can_spell(marker):
    with pytest.raises(GrammarError, match="%json"):
        check_apart_from_json(marker)
