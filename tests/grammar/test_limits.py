"""Each limit is passed, names itself, and fails one matcher alone. So do an allocation that fails, and Ctrl-C."""

import dataclasses
import os
import pickle
import random
import subprocess
import sys
import textwrap

import pytest

import maskwright as mw
from tests.grammar.masks import after, allowed, members, spellings, vocabulary_with

TANGLE = 'root ::= [a-z] root [a-z] | [a-z] root | [a-z] root root "!"? | [a-z]'
HARD_SEARCH = "(?![ab]*a[ab]{24}$)(?![ab]*b[ab]{24}$)[ab]{25,}"
LONG_WORDS = vocabulary_with("a" * 40, "a" * 90 + "?")


def read_on(matcher, count=400):
    for _ in range(count):
        allowed(matcher)
        assert matcher.accept(ord("a"))


def nested_reply(limits):
    vocabulary = vocabulary_with(limits=limits)
    grammar = mw.ebnf('root ::= "(" a ")" | "x"\na ::= ' + " | ".join(f'root "{n}" root' for n in range(60)))
    after(grammar, vocabulary, "(" * 1_000_000)


PASSING = {
    "spec_size": (10, lambda limits: mw.regex("a" * 11, limits=limits)),
    "nesting": (2, lambda limits: mw.regex("(((a)))", limits=limits)),
    "expansion_work": (10, lambda limits: mw.regex("[ab][cd]" * 10, limits=limits)),
    "threads": (5, lambda limits: after(mw.ebnf(many_ways(), limits=limits), LONG_WORDS, "(a")),
    "search_states": (500, lambda limits: mw.regex(HARD_SEARCH, limits=limits)),
    "cache_bytes": (1 << 20, nested_reply),
    "call_steps": (20_000, lambda limits: read_on(after(mw.ebnf(TANGLE, limits=limits), LONG_WORDS))),
    "call_bytes": (20_000, lambda limits: read_on(after(mw.ebnf(TANGLE, limits=limits), LONG_WORDS))),
    "reply_steps": (1000, lambda limits: read_on(after(mw.ebnf(TANGLE, limits=limits), LONG_WORDS))),
}


def many_ways():
    return 'root ::= "x" | ' + " | ".join(f'"(a{n}" root ")"' for n in range(9))


@pytest.mark.parametrize("field", PASSING)
def test_a_limit_that_is_passed_names_itself(field):
    value, work = PASSING[field]
    with pytest.raises((mw.GrammarError, mw.LimitError), match=f"Limits.{field}") as failure:
        work(mw.Limits(**{field: value}))
    assert pickle.loads(pickle.dumps(failure.value)).limit == field


def test_every_limit_is_passed_above():
    assert {field.name for field in dataclasses.fields(mw.Limits)} == {*PASSING, "token_steps"}


def test_each_token_earns_steps():
    def read(token_steps):
        grammar = mw.regex("[ab]*a[ab]{12}", limits=mw.Limits(reply_steps=100_000, token_steps=token_steps))
        rng, matcher = random.Random(0), after(grammar, vocabulary_with())
        for _ in range(3000):
            allowed(matcher)
            assert matcher.accept(rng.choice(b"ab"))

    read(10_000)
    with pytest.raises(mw.LimitError, match=r"Limits\.token_steps=1 "):
        read(1)


def test_a_compile_has_one_allowance_for_all_its_questions():
    def schema(patterns, letter):
        return {"properties": {f"k{n}": {"pattern": f"^(?!.*z){letter}{n}a{{30}}$"} for n in range(patterns)}}

    limits = mw.Limits(reply_steps=50_000)
    mw.json_schema(schema(1, "p"), limits=limits)
    with pytest.raises(mw.GrammarError) as refusal:
        mw.json_schema(schema(60, "q"), limits=limits)
    assert refusal.value.limit == "reply_steps"


def test_a_row_past_its_limit_fails_alone_and_stays_where_it_was():
    heavy = after(mw.ebnf(TANGLE, limits=mw.Limits(call_steps=20_000)), LONG_WORDS, "aaa")
    light, mask = after(mw.regex("[ab]"), LONG_WORDS), mw.allocate_mask(2, LONG_WORDS.size)
    with pytest.raises(mw.LimitError) as failure:
        mw.fill_masks([heavy, light], mask)
    assert list(failure.value.rows) == [0] and members(mask[1]) == set(b"ab")
    assert heavy.tokens == list(b"aaa") and heavy.can_stop and heavy.accept(ord("!"))


def test_limits_travel_with_a_pickled_grammar():
    grammar = pickle.loads(pickle.dumps(mw.ebnf(TANGLE, limits=mw.Limits(call_steps=20_000))))
    with pytest.raises(mw.LimitError, match="call_steps=20000"):
        read_on(after(grammar, LONG_WORDS))


def test_a_long_reply_moves_to_a_new_cache_over_several_calls():
    vocabulary = vocabulary_with(limits=mw.Limits(cache_bytes=1))
    matcher = after(
        mw.ebnf('root ::= "(" root ")" | "x"', limits=mw.Limits(call_steps=50_000)), vocabulary, "(" * 90_000
    )
    matcher.rollback(80_000)
    assert all(map(matcher.accept, b"(" * 70_000 + b"x" + b")" * 79_999))
    assert spellings(matcher) == {")"} and matcher.accept(ord(")")) and matcher.can_stop


def run_alone(body):
    """In a process of its own, with a matcher `endless` whose mask nothing but its limits can end.

    No thread is ever made to give up the GIL there, so another runs only once a call has let go of it."""
    start = f"""
        import os, resource, signal, sys, threading
        import maskwright as mw
        sys.setswitchinterval(1000)
        vocabulary = mw.Vocabulary([bytes([byte]) for byte in range(256)] + [b"a" * 4000 + b"?", b""], stop_ids=[257])
        limits = mw.Limits(call_steps=1 << 60, reply_steps=1 << 60, call_bytes=1 << 60)
        endless = mw.Matcher(mw.ebnf({TANGLE!r}, limits=limits), vocabulary)
        mask = mw.allocate_mask(40, vocabulary.size)
        assert endless.accept(97)
    """
    program = textwrap.dedent(start) + textwrap.dedent(body)
    options = ["-S"] * sys.flags.no_site  # as scripts/sanitize has it
    result = subprocess.run(
        [sys.executable, *options, "-c", program], capture_output=True, text=True, timeout=600, check=False
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


@pytest.mark.parametrize("call", ["endless.fill_mask(mask)", "mw.fill_masks([None] * 39 + [endless], mask)"])
def test_ctrl_c_interrupts_a_long_call(call):
    body = f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it ignored.
        began = threading.Event()
        threading.Thread(target=lambda: (began.wait(), os.kill(os.getpid(), signal.SIGINT))).start()
        try:
            began.set()
            {call}
        except KeyboardInterrupt:
            print(endless.tokens, endless.accept(97), endless.can_stop)
    """
    assert run_alone(body) == ["[97]", "True", "True"]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the size of the process from /proc")
@pytest.mark.skipif("libasan" in os.environ.get("LD_PRELOAD", ""), reason="its allocator does not throw")
def test_an_allocation_that_fails_is_a_limit_error():
    body = """
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + (20 << 20), resource.RLIM_INFINITY))
        try:
            endless.fill_mask(mask)
        except mw.LimitError as error:
            resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
            print(error.limit, endless.tokens, endless.accept(97))
    """
    assert run_alone(body) == ["None", "[97]", "True"]


def test_others_go_on_beside_a_long_call_and_so_does_a_forked_child():
    body = """
        twin, began = endless.fork(), threading.Event()
        busy = threading.Thread(target=lambda: (began.set(), endless.fill_mask(mask)), daemon=True)
        busy.start()
        began.wait()
        mw.Matcher(mw.regex("parent[a-f]"), vocabulary).fill_mask(mask, 1)
        for number in range(5):
            if (child := os.fork()) == 0:
                mw.Matcher(mw.regex(f"child{number}[g-m]"), vocabulary).fill_mask(mask, 1)
                # These two were in the middle of a call, in a thread that the child does not have.
                os._exit(not all(each.accept(97) and each.tokens == [97, 97] for each in (endless, twin)))
            print(os.waitpid(child, 0)[1], flush=True)
        print(busy.is_alive(), flush=True)
        os._exit(0)
    """
    assert run_alone("import warnings; warnings.simplefilter('ignore')\n" + textwrap.dedent(body)) == ["0"] * 5 + [
        "True"
    ]


def test_deep_terms_tokens_and_counts_fit_a_small_stack():
    body = """
        from maskwright.grammar import nodes, terms

        def work():
            term = terms.text("a")
            for _ in range(330):
                longer = terms.union(terms.concat(term, terms.text("b")), terms.text("a"))
                term = terms.meet([longer], [terms.text("abb")])
            node = nodes.Words(["aa"])
            for _ in range(3000):
                node = nodes.Counted(node, 9)
            words = mw.Vocabulary([b"a", b"a" * 4096, b""], stop_ids=[2])
            row = mw.allocate_mask(1, words.size)
            letters = mw.Vocabulary([b"a", b"b", b""], stop_ids=[2])
            long_run = nodes.Terminal(terms.repeat(terms.text("a"), 1, 4096))
            deep = nodes.Terminal(term)
            long_word = nodes.Words(["a", "a" * 4096])
            for root, tokens in [(deep, letters), (node, letters), (long_run, words), (long_word, words)]:
                matcher = mw.Matcher(mw.Grammar(root, limits=limits), tokens, max_tokens=60)
                matcher.fill_mask(row)
                print(matcher.accept(0))

        threading.stack_size(512 << 10)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    """
    assert run_alone(body) == ["True"] * 4
