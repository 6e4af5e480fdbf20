"""Damaged specs are refused with their place, or compile. What compiles never reaches a dead end, and its finished
replies match it."""

import contextlib
import json
import random
import re

import pytest

import maskwright as mw
from tests.grammar.masks import allowed, vocabulary_with

LIMITS = mw.Limits(expansion_work=20_000, search_states=5000)
VOCABULARY = vocabulary_with("<t>", "</t>", "ab", "a+(", "é", ") ", '"a"', control_ids=[256, 257])

PATTERNS = [
    r"^(?!a$)(?=.{1,9}$)[a-c\d\]-]+(\.b{2,3}|\x41\u00e9)*?$",
    r"(?i)\b(?P<n>é|[^\W\p{Greek}])(?<!ab)\B((?!a).)+(?:$|\n)",
    r"(?x) (a|ab)+ b++ \N{DIGIT ONE} (?#c) [\0-\177]{,3} \Z # d",
    r"\A(?i)[[:alpha:]&&[^b-y]--[Z]]\pN\x{2192}(?-i)[a[:^print:]]\z",
    r"(?!.*t>a)(?=.{0,12}$)(<t>|a|(?i:</T>))+(?<!a<t>)b?",
]
RUST_PATTERNS = [
    r"(?x) \b{start} [\w&&\p{ASCII}~~[ a - c ] # d" + "\n" + r"]{ 1, 2 }+ \> (?-u:\s) (?mR)$ <t>",
    r"^(?P<a.b>[]a--b]|\U{41})*?(?U)\P{sc!=Greek}+$",
]
GRAMMARS = [
    'root ::= root "+" a | a{1,3} # c\na ::= "(" root? ")" | [^a-c\\]]+ "\\u00e9" | .\n',
    'root ::= (a | "b")* <t> b (= "x")\na ::= b "a" a | ""\nb ::= Regex("a+", flags="i") | Substring("a", "b") a\n',
    "root ::= <[256]> (!</t>){0,3} Token(97, 257) a\na[max_tokens=3] ::= a ExcludeToken(98) | !<[256]>\n",
    'root ::= a "." b\na[max_chars=8, capture="n"] ::= "(" c* ")" | "<t>"\nc ::= "[" c "]" | [a-c]\n'
    'b[lazy, temperature=0.5] ::= [ab]* "</t>"\n',
    'root ::= TagDispatch(("<t>", a), ("aa", v1..), excludes=("t>b",))\nv1.. ::= "b"\n'
    "a ::= TokenTagDispatch((257, v1..), loop_after_dispatch=false, excludes=(97,))\n",
]
LARK_GRAMMARS = [
    '%grammar_options {}\nstart: (a "1" | b ";2")* /.*/\na[lazy]: /.*/ "<t>"\nb[stop=";", max_chars=3]: /.*/\n',
    'start: a+ [B] t{"a", a}\n?a.2: "(" a ")" -> x | "a"i~1..2\nt{x, y}: x y?\nB: /b.*?c/s | "0".."9" INT\n'
    '%import common.INT\n%ignore " "\n%ignore /#[^\\n]*/\n',
    "start: (S | N)* // c\n  | start W\n%import common.ESCAPED_STRING -> S\n%import common (WS, C_COMMENT)\n"
    'N: /\\s?\\d*/\n%extend N: "x"\nW: WS\n%declare D\n%ignore WS\n%ignore C_COMMENT\n',
    '%llguidance {"ignore_once": true}\nstart: a-b{1,2} (<t> | <[97-98,257]> | <[^5]>) v ""\n'
    'a-b[capture="c", max_tokens=3]: "a" W\nW: /[a-c]+/ & ~("ab" | %regex {"substring_words": "a b"})\n'
    'v: %json {"enum": [1, "a"]} | %lark {\nstart: "x"+\n%ignore "-"\n}\n%ignore / +/\n',
    'start: s l p::0x1\ns[stop=/a+b/, capture, stop_capture="t", temperature=0.5]: /.*/\nl[lazy]: /^a*$/ "b"\n'
    'p::_: "" %if and(bit_set(0), ge([1:3], 2)) | "a" p::incr([1:3]) | "b" p::bit_or(6) %if not(is_ones(_))\n',
    'start: (K N | N "(" start ")" | S)+\nK: /\\bif\\b/\nN: /(?!if\\b)[a-z]+(?![a-z(]|\\.\\d)/\n'
    'S: /"(?!"").*?(?<!\\\\)"/ | /(?<=a )b+$/m\n%ignore " "\n%ignore /#.*?(?=\\n)/\n',
    'start: a b c N\na[lazy, capture]: /[ab]*<t>/\nb[suffix="</t>"]: /[a<]*/\nc[stop=/b+/]: /^[ab]*$/\n'
    'N: /[a-c]{1,3}/ & ~("ab" | /c.*/)\n',
]

SCHEMA = {"type": "object", "properties": {"a": {"type": "string", "maxLength": 2}}, "required": ["a"]}
VALUE = {"type": "json_schema", "json_schema": SCHEMA, "style": "gemma", "max_whitespace_cnt": 1, "excludes": ["b"]}
TEXT = {"type": "any_text", "max_tokens": 3, "max_chars": 5, "excludes": ["ab"]}
TOKEN = {"type": "token", "token": 256}
TOKEN_TAG = {
    "begin": TOKEN,
    "content": {"type": "any_tokens", "exclude_tokens": [97]},
    "end": {**TOKEN, "token": "</t>"},
}
TAGS = [
    {
        "type": "triggered_tags",
        "triggers": ["<t>"],
        "tags": [{"begin": "<t>a", "content": VALUE, "end": ["</t>", "b"]}],
    },
    {
        "type": "dispatch",
        "rules": [["aa", {"type": "regex", "pattern": "b+</t>"}], ["<t>", VALUE]],
        "excludes": ["t>b"],
    },
    {"type": "token_triggered_tags", "trigger_tokens": [256], "tags": [TOKEN_TAG], "at_least_one": True},
    {"type": "token_dispatch", "rules": [[257, {"type": "exclude_token", "exclude_tokens": ["<t>"]}]], "loop": False},
    {"type": "repeat", "min": 1, "max": 2, "content": {"type": "tag", "begin": "<t>", "content": TEXT, "end": "</t>"}},
]

PIECES = [
    *'()[]{}|*+?^$\\."/-,:~<>!=#%&\n\r\0 0aé😀\ud800',
    *["{99999999999}", "{300}", "(?", "(?<=", "(?=", "\\u", "\\p{", "<t>", "&&[", "99999999999"],
]
VALUES = [None, True, -1, 0, 1, 257, 10**12, 0.5, "", "a", "<t>", "</t>", "\ud800", [], {}, [""], TOKEN, TEXT]


def damaged_text(spec, rng):
    for _ in range(rng.randint(1, 3)):
        words = re.findall(r"\w+|.", spec, re.DOTALL)
        at, other = rng.randrange(len(words)), rng.randrange(len(words))
        added = rng.choice([[], [rng.choice(PIECES)], words[other : other + rng.randint(1, 6)]])
        spec = "".join([*words[:at], *added, *words[at + rng.choice([0, 0, 1, 3]) :]])
    return spec


def places(value):
    """Each container inside the value, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


def damaged_tree(spec, rng):
    spec = json.loads(json.dumps(spec))
    (container, key), (source, other) = rng.choices(places(spec), k=2)
    if rng.random() < 0.2:
        del container[key]
    else:
        container[key] = json.loads(json.dumps(rng.choice([source[other], rng.choice(VALUES)])))
    return spec


def schema_pattern(pattern, limits):
    return mw.json_schema({"type": "string", "pattern": pattern}, limits=limits)


FRONT_ENDS = {
    "regex": (mw.regex, PATTERNS, damaged_text),
    "ecma": (lambda pattern, limits: mw.regex(pattern, "ecma", limits=limits), PATTERNS, damaged_text),
    "rust": (lambda pattern, limits: mw.regex(pattern, "rust", limits=limits), PATTERNS + RUST_PATTERNS, damaged_text),
    "schema pattern": (schema_pattern, PATTERNS, damaged_text),
    "ebnf": (mw.ebnf, GRAMMARS, damaged_text),
    "lark": (mw.lark, LARK_GRAMMARS, damaged_text),
    "structural tag": (mw.structural_tag, TAGS, damaged_tree),
}


def walk(matcher, spec, rng):
    """Favours the control tokens and stopping, which are few among the rest."""
    while not matcher.is_stopped and len(matcher.tokens) < 20:
        options = sorted(allowed(matcher))
        assert options, spec
        rare = [token for token in options if token in {256, 257, *VOCABULARY.stop_ids}]
        assert matcher.accept(rng.choice(rare if rare and rng.random() < 0.4 else options)), spec


def check_reply(kind, spec, grammar, text):
    assert grammar.matches(text, VOCABULARY), (spec, text)
    with contextlib.suppress(mw.VocabularyError):  # Token ids and counts cannot be read without it.
        assert grammar.matches(text), (spec, text)
    is_read_by_re = kind == "regex" and not re.search(r"\\[pP]|\[:|&&\[|--\[", spec)
    if is_read_by_re:
        with contextlib.suppress(re.error, OverflowError):
            assert re.fullmatch(spec, text), (spec, text)


def exercise(kind, spec, rng):
    """Returns whether the spec compiles, for this vocabulary."""
    try:
        grammar = FRONT_ENDS[kind][0](spec, limits=LIMITS)
    except mw.GrammarError as error:
        is_about_the_whole = error.limit or re.search("no (reply|value) can match|no rule named", error.reason)
        assert error.pointer or error.column or is_about_the_whole, (spec, error)
        return False
    try:
        matcher = mw.Matcher(grammar, VOCABULARY, max_tokens=rng.choice([None, 20]))
        walk(matcher, spec, rng)
    except (mw.GrammarError, mw.LimitError, mw.BudgetError):
        return False
    if matcher.is_stopped:
        with contextlib.suppress(UnicodeDecodeError):  # A set of tokens may hold a lone byte.
            check_reply(kind, spec, grammar, b"".join(map(VOCABULARY.token_bytes, matcher.tokens)).decode())
    return True


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("kind", FRONT_ENDS)
def test_damaged_specs(kind):
    rng, (_, specs, damaged) = random.Random(kind), FRONT_ENDS[kind]
    assert {exercise(kind, damaged(rng.choice(specs), rng), rng) for _ in range(250)} == {True, False}


@pytest.mark.parametrize("kind", ["ebnf", "lark", "structural tag"])
def test_the_specs_compile_before_they_are_damaged(kind):
    for spec in FRONT_ENDS[kind][1]:
        assert exercise(kind, spec, random.Random(kind)), spec
