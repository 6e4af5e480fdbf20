import itertools
import random

import pytest

import maskwright as mw
from maskwright.frontends.ebnf import ebnf_node
from maskwright.frontends.folding import Foreign, fold
from maskwright.grammar import terms
from maskwright.grammar.language import texts
from maskwright.grammar.nodes import NO_TEXT, Captured, Choice, Counted, Repeat, Rule, Sequence, Terminal, Tokens
from maskwright.work import Work
from tests.reference import Reference

TEXTS = ["".join(letters) for length in range(6) for letters in itertools.product("ab", repeat=length)]


def random_rules(seed, counted=False):
    """Rules that mostly call one another first or last, which is where folding rewrites them."""
    rng = random.Random(seed)
    rules = [Rule() for _ in range(rng.randint(1, 3))]
    ends = rng.choice([(0, 0.7), (0.7, 0), (0.5, 0.5)])

    def row(depth):
        middle = [Terminal(terms.text(rng.choice(["a", "b", "ab"]))) for _ in range(rng.randint(0, 2))]
        if depth and rng.random() < 0.4:
            middle.insert(
                rng.randint(0, len(middle)), Repeat(options(depth - 1), *rng.choice([(0, 1), (1, 1), (0, None)]))
            )
        before, behind = ([rng.choice(rules)] * (rng.random() < chance) for chance in ends)
        items = before + middle + behind
        return Sequence(items) if items else NO_TEXT

    def options(depth):
        return Choice([row(depth) for _ in range(rng.randint(1, 3))])

    for rule in rules:
        rule.body = Counted(options(1), rng.randint(1, 4)) if counted and rng.random() < 0.7 else options(1)
    return rules[0]


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_folding_keeps_the_language(first):
    for seed in range(first, first + 50):
        reference = Reference(random_rules(seed), [], [])
        if reference.is_live(()):
            grammar = mw.Grammar(fold(random_rules(seed), Work(mw.Limits())))
            expected = [text for text in TEXTS if len(text) in reference.ends(tuple(text.encode()), ())]
            assert list(filter(grammar.matches, TEXTS)) == expected, seed


def test_counts_that_begin_with_themselves_keep_their_meaning():
    tokens, stop = [b"a", b"b", b""], 2
    rows = [row for length in range(6) for row in itertools.product(range(stop), repeat=length)]
    vocabulary, compared = mw.Vocabulary(tokens, stop_ids=[stop]), 0
    for seed in range(30):
        reference = Reference(random_rules(seed, counted=True), tokens, [stop], see_tokens=True)
        if expected := list(filter(reference.is_whole, rows)):
            start = mw.Matcher(mw.Grammar(fold(random_rules(seed, counted=True), Work())), vocabulary)
            assert [row for row in rows if all(map(start.fork().accept, [*row, stop]))] == expected, seed
            compared += 1
    assert compared > 10


@pytest.mark.parametrize(
    "grammar",
    [
        'root ::= "\\"" char* "\\""\nchar ::= [^"\\\\] | "\\\\" ["n]',
        "root ::= ([ \\t] root)?",
        'root ::= item ("," root)?\nitem ::= [0-9] | item [0-9]',
        'root ::= root "+" root | "-" root | [0-9]',
        'root ::= "a" odd | ""\nodd ::= "a" root | "b" odd',
    ],
)
def test_a_regular_grammar_becomes_one_terminal(grammar):
    assert isinstance(ebnf_node(grammar, Work()).body, Terminal)


@pytest.mark.parametrize("last", ['"y"', '"(" r0 ")"'])
def test_thousands_of_chained_rules(last):
    rules = "".join(f'r{n} ::= "x" r{n + 1} | "y"\n' for n in range(3000))
    grammar = mw.ebnf(f"root ::= r0\n{rules}r3000 ::= {last}")
    assert grammar.matches("x" * 2999 + "y") and not grammar.matches("x" * 3001 + "y")


def test_levels_of_precedence_share_one_operator_terminal():
    grammar = """root ::= root "+" product | root "-" product | product
        product ::= power ("*" power)*
        power ::= atom ("^" power)?
        atom ::= "1" | "(" root ")" | "[" product "]"
    """
    operator, _ = ebnf_node(grammar, Work()).body.items[1].item.items
    assert sorted(texts(operator.term, 9, Work())) == sorted("+-*^")
    assert list(filter(mw.ebnf(grammar).matches, ["1+1^(1-1)*[1*1^1]", "[1+1]", "1+", "1**1"])) == ["1+1^(1-1)*[1*1^1]"]


def test_rules_that_double_are_not_written_out():
    rules = "".join(f'r{n} ::= "(" r{n + 1} r{n + 1} ")" | "."\n' for n in range(80))
    assert mw.ebnf(f'root ::= r0\n{rules}r80 ::= "x"').matches("((..).)")


def test_a_recursive_rule_may_fold_to_the_empty_text():
    assert mw.ebnf('root ::= root [] | ""').matches("")


def letter(text):
    return Terminal(terms.text(text))


def test_folding_goes_on_inside_counts_and_captures():
    word, token = Rule(Sequence([letter("a"), letter("b")])), Tokens(ids=[(7, 7)])
    root = fold(Rule(Sequence([Counted(Captured(Repeat(word, 1, 2), "x"), 3), token])), Work())
    counted, last = root.body.items
    assert (counted.most, counted.item.name, last) == (3, "x", token)
    assert sorted(texts(counted.item.item.term, 9, Work())) == ["ab", "abab"]


def test_a_foreign_graph_is_left_as_it_is():
    nested = Rule()
    body = nested.body = Sequence([letter("["), letter(" "), Repeat(nested, 0, 1), letter("]")])
    grammar = mw.Grammar(fold(Rule(Sequence([letter("a"), Foreign(nested)])), Work()))
    assert nested.body is body and len(body.items) == 4
    assert grammar.matches("a[ [ ]]") and not grammar.matches("a[ [ ]")


def test_shared_nodes_are_visited_once():
    node = Tokens(ids=[(7, 7)])
    for _ in range(60):
        node = Repeat(Sequence([node, node]), 0, 2)
    first, second = fold(Rule(node), Work()).body.item.items
    assert first is second


@pytest.mark.parametrize(
    ("compile", "defines", "token", "start"), [(mw.ebnf, "::=", "Token(1)", "root"), (mw.lark, ":", "<[1]>", "start")]
)
def test_each_copy_of_an_inlined_rule_is_paid_for(compile, defines, token, start):
    def grammar(copies):
        words = " | ".join(f'"w{index}" ("x" | "yy")' for index in range(200))
        uses = " ".join(f'{token} word "{index}"' for index in range(copies))
        return f"{start} {defines} {token} uses\nword {defines} {words}\nuses {defines} {uses}"

    limits = mw.Limits(expansion_work=8000)
    assert compile(grammar(2), limits=limits).native
    with pytest.raises(mw.GrammarError) as refusal:
        compile(grammar(100), limits=limits)
    assert (refusal.value.limit, refusal.value.line) == ("expansion_work", 3)


def test_a_limit_that_folding_passes_has_the_line_of_a_rule_in_it():
    ring = [f'r{at} ::= "" | ' + " | ".join(f'"{at}-{to}" r{to}' for to in range(12)) for at in range(12)]
    with pytest.raises(mw.GrammarError) as refusal:
        mw.ebnf("\n".join(["root ::= r0", *ring]), limits=mw.Limits(expansion_work=600))
    assert refusal.value.limit == "expansion_work" and refusal.value.line > 1
    assert any(entry.name == "fold" for entry in refusal.traceback)
