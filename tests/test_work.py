"""One allowance for a whole compile, whatever has been compiled before."""

import json
import pickle

import pytest

import maskwright as mw
from maskwright.work import Work, remembered, with_work

_OWN_KEYS = [{f"{key}{n}": {"type": "integer"} for key in "abcdefgh"} for n in range(8)]
NEEDS_SECOND_TRY = {
    "type": "object",
    "maxProperties": 1,
    "oneOf": [{"required": ["mode"]}, *({"properties": {"mode": {"const": 0}} | keys} for keys in _OWN_KEYS)],
}
SECOND_TRY_LIMITS = mw.Limits(expansion_work=20_000)


def patterned(parts):
    patterns = ["|".join(f"^w{n}_{k}[a-f]+$" for k in range(60)) for n in range(parts)]
    return {"properties": {f"k{n}": {"pattern": pattern} for n, pattern in enumerate(patterns)}}


def either(kind, field, specs):
    return {"type": "or", "elements": [{"type": kind, field: spec} for spec in specs]}


@pytest.mark.parametrize(
    ("front_end", "of"),
    [
        (mw.json_schema, patterned),
        (mw.structural_tag, lambda n: either("json_schema", "json_schema", [{"enum": list(range(400))}] * n)),
        (mw.structural_tag, lambda n: either("regex", "pattern", [f"{k}" + "(a|b)" * 40 for k in range(n)])),
        (mw.structural_tag, lambda n: either("grammar", "grammar", ["root ::= " + '"a"? ' * 100] * n)),
    ],
)
def test_all_parts_share_the_allowance_even_when_they_are_cached(front_end, of):
    limits = mw.Limits(expansion_work=3000)
    front_end(of(1), limits=limits)
    errors = []
    for _ in range(2):
        with pytest.raises(mw.GrammarError) as caught:
            front_end(of(100), limits=limits)
        errors.append((caught.value.limit, str(caught.value)))
    assert errors[0] == errors[1] and errors[0][0] == "expansion_work"


def test_a_remembered_result_is_paid_for_once_in_each_compile():
    built = []

    @remembered(8)
    def part(key, work):
        work.spend(100)
        built.append(key)

    @remembered(8)
    def whole(key, work):
        work.spend(10)
        part("shared", work)
        built.append(key)

    def spent(*calls, allowance=1000):
        work = Work(mw.Limits(expansion_work=allowance))
        for function, key in calls:
            function(key, work)
        return allowance - work.left

    assert spent((whole, "a"), (whole, "b"), (whole, "a")) == 120
    assert spent((whole, "b")) == spent((part, "shared"), (whole, "a")) == spent((whole, "a"), (part, "shared")) == 110
    assert built == ["shared", "a", "b"]
    assert spent((whole, "a"), allowance=115) == spent((whole, "b"), allowance=115) == 110
    with pytest.raises(mw.GrammarError, match="expansion_work=115"):
        spent((whole, "a"), (whole, "b"), allowance=115)


def test_only_a_compile_that_made_clauses_and_ran_out_is_tried_again():
    def tries(*, made_clauses, steps):
        seen = []

        def build(work):
            seen.append(work.avoids_clauses)
            work.made_clauses = made_clauses
            work.spend(steps)
            raise mw.GrammarError("malformed")

        with pytest.raises(mw.GrammarError):
            with_work(mw.Limits(expansion_work=10), build)
        return seen

    assert tries(made_clauses=True, steps=11) == [False, True]
    assert tries(made_clauses=True, steps=10) == tries(made_clauses=False, steps=11) == [False]


def test_the_second_try_serves_tags_and_comes_before_relaxing():
    tag = mw.structural_tag({"type": "json_schema", "json_schema": NEEDS_SECOND_TRY}, limits=SECOND_TRY_LIMITS)
    lenient = mw.json_schema(NEEDS_SECOND_TRY, on_unsupported="relax", limits=SECOND_TRY_LIMITS)
    for grammar in (tag, lenient):
        assert grammar.matches('{"mode": 1}') and not grammar.matches('{"mode": 0}')
        assert not grammar.relaxed


def test_a_pattern_that_takes_too_much_is_relaxed_alone():
    schema = {"properties": {"dear": {"pattern": "(a|b)c*" * 2000}, "cheap": {"pattern": "^a+$"}}}
    limits = mw.Limits(expansion_work=3000)
    with pytest.raises(mw.GrammarError, match=r"^#/properties/dear/pattern: .*relax") as caught:
        mw.json_schema(schema, limits=limits)
    assert caught.value.limit == "expansion_work"
    grammar = mw.json_schema(schema, on_unsupported="relax", limits=limits)
    assert [each.pointer for each in grammar.relaxed] == ["#/properties/dear/pattern"]
    assert grammar.matches('{"dear": "x", "cheap": "a"}') and not grammar.matches('{"cheap": "b"}')


DEEP = "(" * 9 + "a" + ")" * 9
DEEP_SCHEMA = json.loads('{"allOf": [' * 9 + '{"type": "null"}' + ', {"minimum": 0}]}' * 9)
DEEP_TAG = json.loads('{"type": "star", "content": ' * 9 + '{"value": "a"}' + "}" * 9)


@pytest.mark.parametrize(
    ("limit", "front_end", "spec"),
    [
        ("spec_size", mw.regex, "abcdef"),
        ("spec_size", mw.choice, ["abc", "def"]),
        ("spec_size", mw.json_schema, '{"enum": [1]}'),
        ("spec_size", mw.ebnf, 'root ::= "a"'),
        ("spec_size", mw.lark, 'start: "a"'),
        ("spec_size", mw.structural_tag, '{"value": "a"}'),
        ("nesting", mw.regex, DEEP),
        ("nesting", mw.json_schema, DEEP_SCHEMA),
        ("nesting", mw.json_schema, {"pattern": DEEP}),
        ("nesting", mw.ebnf, "root ::= " + DEEP.replace("a", '"a"')),
        ("nesting", mw.ebnf, f'root ::= Regex("{DEEP}")'),
        ("nesting", mw.lark, "start: " + DEEP.replace("a", '"a"')),
        ("nesting", mw.lark, f"start: /{DEEP}/"),
        ("nesting", mw.structural_tag, DEEP_TAG),
        ("nesting", mw.structural_tag, {"type": "json_schema", "json_schema": DEEP_SCHEMA}),
        ("nesting", mw.structural_tag, {"type": "regex", "pattern": DEEP}),
        ("expansion_work", mw.regex, "(a|b)" * 9),
        ("expansion_work", mw.ebnf, "root ::= " + '"a"? ' * 9),
        ("expansion_work", mw.lark, "start: " + '"a"? ' * 9),
    ],
)
def test_an_error_names_the_limit_that_was_passed(limit, front_end, spec):
    front_end(spec)
    with pytest.raises(mw.GrammarError) as caught:
        front_end(spec, limits=mw.Limits(**{limit: 5}))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.limit, str(copy)) == (limit, str(caught.value))


def test_other_errors_name_none():
    with pytest.raises(mw.GrammarError) as caught:
        mw.json_schema({"$ref": "#/$defs/Limits.Cpu"})
    assert caught.value.limit is None
    copy = pickle.loads(pickle.dumps(mw.LimitError("too many", "threads")))
    assert (str(copy), copy.limit, mw.LimitError("too many").limit) == ("too many", "threads", None)
