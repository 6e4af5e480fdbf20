"""Sets of tokens, stop tokens that a grammar names, a request's own stop tokens, and counts of tokens."""

import pickle
import random
from itertools import product

import pytest

import maskwright as mw
from maskwright.grammar import terms
from maskwright.grammar.nodes import Choice, Counted, Repeat, Rule, Sequence, Terminal, Tokens, Words
from tests.grammar.generators import CLASSES, CONTROLS, random_counts, random_term, random_text, random_tokens
from tests.grammar.masks import after, allowed, spellings, vocabulary_with
from tests.reference import Reference

NAMES = [*CONTROLS, "</s>"]
MARKERS = vocabulary_with("ab", "<a>", "<eot>", "<call>", control_ids=[257, 258, 259])
AB, A, EOT, CALL, STOP = range(256, 261)


def random_leaf(rng, size):
    draw = rng.random()
    if draw < 0.2:
        return Words([random_text(rng, 2, "ab ") for _ in range(2)])
    if draw < 0.3:
        return Terminal(terms.repeat(terms.union(CLASSES[0], terms.ANY_CONTROL), 0, 2))
    if draw < 0.35:
        covered = terms.covering(random_text(rng, 1, "a>") + rng.choice(["<a", "a", ">", "<a>"]))
        return Terminal(terms.meet([terms.repeat(terms.union(CLASSES[0], terms.ANY_CONTROL), 0, 2)], [covered]))
    if draw < 0.6:
        spell = rng.choice([terms.markup, terms.markup, terms.literal])
        marker = spell(random_text(rng, 1, "ab") + rng.choice(NAMES) + rng.choice(["", "", "a"]))
        return Terminal(rng.choice([marker, terms.optional(marker), terms.union(marker, CLASSES[0])]))
    if draw < 0.75:
        return Counted(Terminal(terms.repeat(rng.choice(CLASSES[:3]))), rng.randint(0, 2))
    first = rng.choice([rng.randrange(size - 8), size - 6])
    ids = [(first, min(first + rng.randint(1, 7), size - 1))] * rng.randint(0, 1)
    names, negation = rng.sample([*NAMES, "b"], rng.randint(not ids, 2)), rng.random()
    return Tokens(ids, names, negated=negation < 0.3, spares_stops=negation < 0.15)


def random_node(rng, depth, leaf, counts=False):
    def part():
        return random_node(rng, depth - 1, leaf, counts)

    draw = rng.random()
    if depth == 0 or draw < 0.1:
        return leaf()
    if draw < 0.5:
        return Sequence([part() for _ in range(rng.randint(2, 3))])
    if draw < 0.7:
        return Choice([part(), part()])
    if counts and draw < 0.9:
        return Counted(part(), rng.randint(1, 6))
    least, most = random_counts(rng)
    return Repeat(part(), min(least, 2), most and min(most, 3))


class Case:
    """A random grammar over tokens. `matcher` is None if the core has refused it for its vocabulary."""

    def __init__(self, seed, counts=False):
        self.rng = rng = random.Random(seed)
        arguments = random_tokens(rng, every_byte=counts)
        arguments["drops_leading_space"] &= counts
        self.vocabulary = mw.Vocabulary(**arguments)
        size, rule = self.vocabulary.size, Rule()

        def leaf():
            if counts and rng.random() < 0.5:
                return Terminal(terms.union(random_term(rng, 2), CLASSES[0]))
            return Sequence([Words(["a"]), rule]) if rng.random() < 0.1 else random_leaf(rng, size)

        rule.body = Choice([random_node(rng, 3, leaf, counts), random_leaf(rng, size)])
        text = rng.choice([token for token, spelling in enumerate(arguments["tokens"]) if len(spelling) > 1])
        self.stop_ids = rng.choice([None, None, [size - 4], [size - 2, text]])
        self.reference = Reference(rule, **arguments, own_stop_ids=self.stop_ids, see_tokens=True)
        self.grammar = pickle.loads(pickle.dumps(mw.Grammar(rule)))

    def matcher(self, max_tokens=None):
        try:
            return mw.Matcher(self.grammar, self.vocabulary, max_tokens, self.stop_ids)
        except mw.GrammarError:
            return None

    def pick(self, options):
        rare = [token for token in options if token >= self.vocabulary.size - 5]
        ordinary = sorted(options - self.reference.stop_ids)
        return self.rng.choice(rare if rare and self.rng.random() < 0.3 else ordinary or sorted(options))


@pytest.mark.parametrize("seed", range(60))
def test_masks_are_those_of_the_reference(seed):
    case = Case(seed)
    if (matcher := case.matcher()) is None:
        assert not case.reference.is_live(())
        return
    while not matcher.is_stopped and len(matcher.tokens) < 5:
        expected = case.reference.allowed(matcher.tokens)
        assert allowed(matcher) == expected, matcher.tokens
        assert {token for token in range(case.vocabulary.size) if matcher.grammar_allows(token)} == expected
        assert matcher.can_stop == case.reference.can_stop(matcher.tokens)
        if not expected:  # So few tokens cannot spell every text.
            break
        assert matcher.accept(case.pick(expected))


@pytest.mark.parametrize("seed", range(1000, 1080))
def test_any_counted_grammar_ends_validly_and_in_time(seed):
    case = Case(seed, counts=True)
    try:
        needed = 1 if case.matcher(1) else None
    except mw.BudgetError as error:
        needed = error.needed
    for budget in [None, needed, needed + 1, needed + 5] if needed else []:
        matcher = case.matcher(budget)
        while not matcher.is_stopped and (budget or len(matcher.tokens) < 12):
            options = allowed(matcher)
            assert options, (budget, matcher.tokens)
            for token in case.rng.sample(range(case.vocabulary.size), 20):
                assert matcher.fork().accept(token) == (token in options), (budget, matcher.tokens, token)
            assert matcher.accept(case.pick(options))
        if matcher.is_stopped:
            assert len(matcher.tokens) <= (budget or 13)
            assert matcher.tokens[-1] in case.reference.allowed_stops(matcher.tokens[:-1]), matcher.tokens


def marked(*texts):
    return Sequence([Terminal(terms.markup(text)) for text in texts])


def test_a_named_stop_token_is_the_only_way_to_end_and_costs_one_token():
    matcher = after(mw.Grammar(marked("x", "<eot>")), MARKERS, "x", max_tokens=2, stop_ids=[EOT, CALL])
    assert allowed(matcher) == {EOT} and matcher.can_stop
    assert matcher.accept(EOT) and matcher.is_stopped


def test_a_way_that_goes_on_after_a_stop_token_is_never_entered():
    grammar = mw.Grammar(Choice([marked("x", "<eot>", "y"), marked("z")]))
    assert spellings(after(grammar, MARKERS)) == {"x", "z"}
    assert spellings(after(grammar, MARKERS, stop_ids=[EOT])) == {"z"}
    with pytest.raises(mw.GrammarError, match="go on after one"):
        mw.Matcher(mw.Grammar(marked("<eot>y")), MARKERS, stop_ids=[EOT])


def test_own_stop_tokens_replace_the_usual_ones_and_are_never_text():
    grammar = mw.regex("[ab]{2}")
    assert allowed(after(grammar, MARKERS, stop_ids=[AB])) == {ord("a"), ord("b")}
    assert allowed(after(grammar, MARKERS, "ab", stop_ids=[AB, EOT])) == {AB, EOT}
    assert after(grammar, MARKERS, stop_ids=[EOT]).fork().stop_ids == (EOT,)
    assert allowed(after(grammar, MARKERS, "ab")) == {STOP}
    with pytest.raises(ValueError, match="stop_ids holds 999"):
        mw.Matcher(grammar, MARKERS, stop_ids=[999])


def test_a_budget_does_not_count_on_a_stop_token_as_text():
    mw.Matcher(mw.choice(["abab"]), MARKERS, max_tokens=3)
    with pytest.raises(mw.BudgetError) as refusal:
        mw.Matcher(mw.choice(["abab"]), MARKERS, max_tokens=3, stop_ids=[AB])
    assert refusal.value.needed == 5


def test_own_stop_tokens_add_nothing_to_the_shared_cache():
    vocabulary, grammar = vocabulary_with(*map(str, range(10, 400))), mw.regex("[0-9]{1,30}x")
    allowed(after(grammar, vocabulary, "1", max_tokens=5))
    before = vocabulary.native.cached_bytes
    for stop in range(256, 600):
        assert stop not in allowed(after(grammar, vocabulary, "1", max_tokens=5, stop_ids=[stop]))
    assert vocabulary.native.cached_bytes == before


@pytest.mark.parametrize("node", [Tokens([(261, 261)]), Tokens([(5, 300)]), Tokens(names=["<b>"])])
def test_a_token_that_the_vocabulary_lacks_is_refused(node):
    with pytest.raises(mw.GrammarError, match="has no token"):
        mw.Matcher(mw.Grammar(node), MARKERS)


def test_a_way_that_needs_a_stop_token_as_text_is_never_entered():
    assert spellings(after(mw.regex("a\nb|c"), MARKERS, stop_ids=[ord("\n")])) == {"c"}
    assert spellings(after(mw.regex("[ab]c?a?"), MARKERS, stop_ids=[ord("a")])) == {"b"}
    with pytest.raises(mw.GrammarError, match="stop_ids as text"):
        mw.Matcher(mw.regex("a\n"), MARKERS, max_tokens=9, stop_ids=[ord("\n")])


def test_text_is_not_forced_where_a_token_may_come_instead():
    grammar = mw.Grammar(Sequence([Words(["ab"]), Counted(Choice([Words(["xy"]), Tokens([(A, A)])]), 5)]))
    assert mw.Matcher(grammar, MARKERS).forced_tokens() == [AB]


def test_one_token_may_fill_a_count_that_the_shortest_text_would_pass():
    word = Counted(Terminal(terms.union(terms.text("hello"), terms.text("xq"))), 1)
    grammar = mw.Grammar(Choice([Counted(Sequence([Words(["<"]), word]), 2), word, Words(["-"])]))
    vocabulary = vocabulary_with("hello")
    assert spellings(after(grammar, vocabulary)) == {"<", "hello", "-"}
    assert spellings(after(grammar, vocabulary, "<", max_tokens=3)) == {"hello"}


def test_a_count_holds_for_each_occurrence_and_leaves_room_to_finish():
    word = Counted(Terminal(terms.concat(terms.repeat(CLASSES[0]), terms.text(";"))), 3)
    grammar = mw.Grammar(Repeat(word))
    assert spellings(after(grammar, MARKERS, "a")) == {"a", "b", "ab", ";"}
    assert spellings(after(grammar, MARKERS, "ab")) == {";"}
    assert spellings(after(grammar, MARKERS, "ab;a")) == {"a", "b", "ab", ";"}


def test_a_part_that_its_count_cannot_hold_is_never_entered():
    long = Sequence([Words(["x"]), Counted(Words(["ababab"]), 2)])
    assert spellings(after(mw.Grammar(Choice([long, Words(["z"])])), MARKERS)) == {"z"}
    with pytest.raises(mw.GrammarError, match="more tokens than"):
        mw.Matcher(mw.Grammar(long), MARKERS)


@pytest.mark.parametrize("text", ["a", "é", "aé", "éa", "aa", "aéa", "aaé", "éaéa", "x"])
def test_a_covering_is_every_spelling_with_a_control_token(text):
    tokens = ["a", "é", "aé", "éaa", "aaa", "a"]
    vocabulary = mw.Vocabulary([*(token.encode() for token in tokens), b""], control_ids=range(2, 6), stop_ids=[6])
    anything = terms.repeat(terms.union(terms.ANY_CHAR, terms.ANY_CONTROL))
    holding = terms.concat(anything, terms.union(terms.text(text), terms.covering(text)), anything)
    grammar = mw.Grammar(Terminal(terms.meet([anything], [holding])))
    for reply in product(range(6), repeat=4):
        is_taken = all(map(mw.Matcher(grammar, vocabulary).accept, reply))
        assert is_taken == (text not in "".join(tokens[token] for token in reply)), reply
