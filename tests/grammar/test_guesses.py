"""`guess_tokens`: that guesses are legal and harmless, and that they are good."""

import json
import operator
from itertools import takewhile

import pytest

import maskwright as mw
from tests import models
from tests.chat import families
from tests.grammar.generators import FAMILIES, Case
from tests.grammar.masks import after, allowed, vocabulary_with

BYTES = vocabulary_with()
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
PERSON = {
    "type": "object",
    "properties": {"name": TEXT, "born": NUMBER, "home_city": TEXT, "retired": {"type": "boolean"}},
    "required": ["name"],
}
PEOPLE = {"type": "array", "items": PERSON}
THREE = [
    {"name": "Ada", "born": 1815, "home_city": "London", "retired": True},
    {"name": "Mary", "born": 1780, "home_city": "Paris", "retired": False},
    {"name": "Grace", "born": 1906, "home_city": "Boston", "retired": True},
]


def guess(grammar, text, most=60, **options):
    """What is guessed after a text, on a vocabulary of single bytes."""
    return bytes(after(grammar, BYTES, text).guess_tokens(most, **options)).decode()


def replay(matcher, tokens):
    """Tokens a pass, and the share of drafted tokens that is kept, if the model writes these."""
    passes = drafted = kept = 0
    while rest := tokens[len(matcher.tokens) :]:
        draft = matcher.guess_tokens(8)
        right = sum(takewhile(bool, map(operator.eq, draft, rest)))
        assert all(map(matcher.accept, rest[: right + 1]))
        passes, drafted, kept = passes + 1, drafted + len(draft), kept + right
    return len(tokens) / passes, kept / drafted


@pytest.mark.parametrize("family", FAMILIES)
def test_guesses_are_legal_and_leave_the_matcher_where_it_was(family):
    guessed = 0
    for seed in range(300, 330):
        case = Case(family, seed)
        try:
            matcher = mw.Matcher(case.grammar, case.vocabulary, max_tokens=case.rng.choice([None, 6, 12]))
        except mw.BudgetError:
            continue
        while (mask := allowed(matcher)) and len(accepted := matcher.tokens) < 10:
            draft = matcher.guess_tokens(5, least_chance=0)
            assert len(draft) <= 5 and not set(draft) & set(matcher.stop_ids)
            assert all(map(matcher.fork().accept, draft)), seed
            assert matcher.tokens == accepted and allowed(matcher) == mask
            assert matcher.accept(case.pick(mask))
            guessed += len(draft)
    assert guessed > 100


@pytest.mark.parametrize("order", ["schema", "any"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('[{"', 'name": "'),
        ('[{"name":"Ada"', ',"born":'),
        ('[{"name": "Ada", "home_city": "Rome"', ', "retired": '),
        ('[\n    {\n        "name": "Ada"', ',\n        "born": '),
        ('[\r\n\t{\r\n\t\t"name" : "Ada"', ',\r\n\t\t"born" : '),
        ('[\n  {\n    "name": "Ada",\n    "retired": true', '\n  },\n  {\n    "name": "'),
        ('[{"name": "Ada", "retired": true}, {"name": "Bo"', ', "retired": '),
        ('[{"name": "Ada", "own": 1}, {"name": "Bo"', ', "own": '),
    ],
)
def test_keys_and_layout_follow_the_schema_and_then_the_reply(order, text, expected):
    assert guess(mw.json_schema(PEOPLE, key_order=order), text).startswith(expected)


def test_keys_in_any_order_follow_that_of_the_item_before():
    text = '[{"retired": true, "born": 1, "name": "A"}, {"retired": false'
    assert guess(mw.json_schema(PEOPLE, key_order="any"), text).startswith(', "born": ')


def test_a_value_is_expected_to_end_where_the_last_under_its_key_did():
    start = '[{"name": "A", "born": 1815, "retired": true}, {"name": "B", "born": '
    grammar = mw.json_schema(PEOPLE)
    assert guess(grammar, start + "207") == ""
    assert guess(grammar, start + "2071").startswith(', "retired": ')


def test_a_guess_stops_where_a_value_begins():
    assert guess(mw.json_schema(PERSON), '{"name": "Ada",') == ' "born": '


def test_a_lower_least_chance_guesses_further():
    grammar = mw.choice(["red", "green", "blue", "yellow"])
    assert guess(grammar, "") == ""
    assert guess(grammar, "", least_chance=0.1) == "blue"
    assert guess(grammar, "g", least_chance=1) == "reen"


@pytest.mark.parametrize(
    ("grammar", "text", "expected"),
    [
        (mw.regex(r"The answer is \d+ metres"), "The answer is 4 ", "metres"),
        (mw.ebnf('root ::= ("item " [a-z] ";" " "?)+ "end"'), "item a; item b;", " item "),
        (mw.lark('start: "select" NAME "from" NAME\nNAME: /[A-Z]+/\n%ignore /[ \\n]+/'), "select A ", "from"),
    ],
)
def test_regexes_and_grammars(grammar, text, expected):
    assert guess(grammar, text).startswith(expected)


@pytest.mark.parametrize("layout", [{"separators": (",", ":")}, {}, {"indent": 2}, {"indent": 4}], ids=str)
def test_records_take_few_passes_as_a_real_tokenizer_spells_them(hub_vocabulary, hub_tokenizer, layout):
    tokens = hub_tokenizer.encode(json.dumps(THREE, **layout)).ids
    gain, kept = replay(mw.Matcher(mw.json_schema(PEOPLE), hub_vocabulary), tokens)
    assert gain > 2.4 and kept > 0.5


@pytest.mark.parametrize("style", families.FAMILIES)
def test_tool_calls_take_few_passes_in_every_style(style):
    chat = families.chat_for(style)
    turn = families.ask(chat, tools=[families.tool("add_person", PERSON)], tool_choice="required")
    gain, kept = replay(turn.matcher(), families.encode(chat, families.written(style, ("add_person", THREE[0]))))
    assert gain > 1.8 and kept > 1 / 3


def test_a_text_is_cut_as_the_tokenizer_cuts_it(hub_vocabulary, hub_tokenizer):
    text = '{\n    "unsubscribeToken": "deoxyribonucleic acid",\n\n"is_retired": [1984]}'
    assert mw.Matcher(mw.choice([text]), hub_vocabulary).guess_tokens(99) == hub_tokenizer.encode(text).ids


def test_a_token_that_may_straddle_the_start_of_a_value_is_left_out():
    vocabulary = vocabulary_with(" yes", " no", " maybe", " never")
    matcher = mw.Matcher(mw.regex("A: (yes|no|maybe|never)"), vocabulary)
    assert matcher.guess_tokens(9, least_chance=0.9) == list(b"A:")


def test_the_reply_s_own_spelling_wins():
    vocabulary = vocabulary_with("home")
    grammar = mw.regex("(=home;){2}")
    assert after(grammar, vocabulary, "=").guess_tokens(1) == [256]
    assert after(grammar, vocabulary, "=home;=").guess_tokens(4) == list(b"home")


def test_sentencepiece_starts_with_a_space_and_prefers_pieces_to_fallback_bytes():
    tokenizer = models.sentencepiece_tokenizer()
    vocabulary, text = mw.Vocabulary.from_tokenizer(tokenizer, stop_ids=[2]), 'yes {"no": "é"}'
    assert mw.Matcher(mw.choice([text]), vocabulary).guess_tokens(99) == tokenizer.encode(text).ids


def test_control_tokens_are_guessed_as_tokens():
    tokens = [*(bytes([byte]) for byte in range(256)), b"<call>", b"<x>", b""]
    vocabulary = mw.Vocabulary(tokens, control_ids=[256, 257], stop_ids=[258])
    grammar = mw.lark('start: "a<call>b" <[257]> "c"')
    assert mw.Matcher(grammar, vocabulary).guess_tokens(9) == [ord("a"), 256, ord("b"), 257, ord("c")]


def test_a_guess_keeps_within_max_tokens_and_avoids_stop_ids():
    grammar = mw.json_schema(PERSON)
    assert after(grammar, BYTES, '{"name":""', max_tokens=99).guess_tokens(9) == list(b',"born":')
    assert after(grammar, BYTES, '{"name":""', max_tokens=12).guess_tokens(9) == []
    vocabulary = vocabulary_with("ab")
    assert mw.Matcher(mw.choice(["abc"]), vocabulary, stop_ids=[256]).guess_tokens(9) == list(b"abc")


def test_a_guess_depends_on_the_tokens_and_not_on_the_way_there():
    grammar, start = mw.json_schema(PEOPLE), '[{"name": "A"'
    matcher = after(grammar, BYTES, start + ',"retired":true},{"name":"B"')
    first = matcher.guess_tokens(9)
    assert matcher.fork().guess_tokens(9) == first == list(b',"retired')
    matcher.rollback(len(matcher.tokens) - len(start))
    assert bytes(matcher.guess_tokens(9)) == b', "born":'


def test_guessing_spends_nothing_of_the_reply_s_allowance():
    grammar = mw.regex("a{3000}", limits=mw.Limits(reply_steps=50_000, token_steps=100))
    matcher = after(grammar, BYTES, "a")
    for _ in range(100):
        assert matcher.guess_tokens(50) == list(b"a" * 50)
    assert matcher.accept(ord("a"))


def test_a_guess_that_runs_out_of_fuel_is_cut_short():
    matcher = mw.Matcher(mw.regex("a{3000}", limits=mw.Limits(call_steps=20_000)), BYTES)
    assert 0 < len(matcher.guess_tokens(10**12)) < 1000


@pytest.mark.parametrize("arguments", [(-1,), (8, -0.1), (8, 1.5), (8, float("nan"))])
def test_bad_arguments(arguments):
    with pytest.raises(ValueError, match="must be"):
        after(mw.regex("abc"), BYTES).guess_tokens(*arguments)


def test_nothing_is_guessed_if_nothing_is_wanted_or_left():
    matcher = after(mw.regex("abc"), BYTES, "a")
    assert matcher.guess_tokens(0) == [] and matcher.guess_tokens(1) == list(b"b")
    assert all(map(matcher.accept, [*b"bc", 256])) and matcher.guess_tokens(8) == []
