"""What llguidance adds to Lark, but for tokens and captures."""

import itertools
import json
import random

import llguidance
import pytest

import maskwright as mw

PATCH = r"""
start: "*** Begin Patch" LF section+ "*** End Patch" LF?
section: "*** Add File: " path ("+" /(.*)/ LF -> line)+
    | "*** Update File: " path (("@@" | "@@ " /(.+)/) LF | ("+" | "-" | " ") /(.*)/ LF)+
path: /(.+)/ LF
%import common.LF
"""
UNIQUE = """
start: items::0
items::_: "" %if bit_count_ge(_, 2)
    | "a" items::set_bit(0) %if bit_clear(0)
    | "b" items::set_bit(1) %if bit_clear(1)
    | "c" items::set_bit(63) %if and(bit_clear(63), true())
"""
CASES = {
    "json": (
        'start: "=" %json {\n"type": "array", "maxItems": 1} ";"',
        ["=[];", "=[ 1 ];"],
        ["= [];", "=[] ;", "=[1,2];"],
    ),
    "json keeps digits": (
        'start: %json {"const": 0.12345678901234567891}',
        ["0.12345678901234567891"],
        ["0.1234567890123456"],
    ),
    "json refers to itself": (
        'start: (%json {"type": "array", "items": {"$ref": "#"}} "\\n")+',
        ["[[],[[]]]\n[]\n"],
        ["[1]\n"],
    ),
    "json after ignored": ('start: "=" v ";"\nv: %json {"const": 1}\n%ignore " "', ["=1 ;", " =1;"], ["= 1;"]),
    "nested": (
        'start: "(" %lark {\n start: N ("+" N)*\n N: /[0-9]+/\n %ignore " "\n} ")" N\nN: "n"',
        ["(1 + 2)n", "(1 )n"],
        ["( 1)n", "(1) n", "(n)n", "(1)1"],
    ),
    "nested closes": ('start: %lark {start: "<" ">"\n%ignore " "} "."', ["< >."], ["<> ."]),
    "header": ('%llguidance {}\nstart: "a" "b"\n%ignore " "', ["a  b"], [" ab", "ab "]),
    "header and a blank of the terminal": ('%llguidance {}\nstart: /[ a]/? "b"\n%ignore " "', [" b", "  b"], [" ab"]),
    "a setting of a nested grammar": (
        '%llguidance {}\nstart: "a" %lark {%llguidance {"allow_initial_skip": true} start: "b"}\n%ignore " "',
        [" ab"],
        ["a b"],
    ),
    "settings merge": (
        '%llguidance {"ignore_once": true}\n%llguidance {"allow_initial_skip": true}\nstart: "a"+\n%ignore / {1,2}/',
        ["  a a  "],
        ["   a", "a   a", "a   "],
    ),
    "once is capped": (
        '%llguidance {"ignore_once": true}\nstart: "a" "b"\n%ignore / +/',
        [f"a{'':32}b"],
        [f"a{'':33}b"],
    ),
    "once and a comment": (
        '%llguidance {"ignore_once": true}\nstart: "a" "\\n"\n%ignore " "\n%ignore /#.*/',
        ["a#b\n", "a \n"],
        ["a #b\n"],
    ),
    "words": (
        'start: "<" %regex {"substring_words": "día_1,  ñu?! 二"} ">"',
        ["<>", "<día_1>", "<,  ñu?!>", "< 二>"],
        ["<día>", "<, >", "<ñu?>", "<día_1 二>"],
    ),
    "substring in a terminal": (
        'start: Q\nQ: (%regex {"substring_chars": "abcab"} & /..+/ & ~"ca") "!"+',
        ["ab!", "bcab!!"],
        ["a!", "ca!", "ac!"],
    ),
    "and before or": ("start: A\nA: /[ab]+/ | /[cd]+/ & /[def]+/", ["ab", "dd"], ["c", "e"]),
    "not before a count": ('start: A\nA: /a*/ & ~"a"{2} & /.{0,4}/', ["", "aa", "aaaa"], ["a"]),
    "not after an item": ('start: A\nA: "a" ~"b" "c"~2', ["acc", "abbcc"], ["abcc"]),
    "counts": (
        'start: a-b{2} "x"{,1} C-1{2,} t{"y"}{0}\na-b: "a"->c\nC-1: "c"{1,2}\nt{p}: p',
        ["aacc", "aaxccc"],
        ["aac", "aaccy"],
    ),
    "empty": ('start: "" A\nA: "" | "a" ""', ["", "a"], ["aa"]),
    "lazy": ('start: x "b"?\nx[lazy]: /[ab]*/ "ab"', ["aab", "abb"], ["abab", "a"]),
    "lazy from nothing": ('start: x "."\nx[lazy]: /a*/', ["."], ["a."]),
    "suffix": ('start: x "!"\nx[suffix="--"]: /.+/', ["a--!", "---!", "a-b--!"], ["a---!", "--!", "a!"]),
    "stop": ('start: x\nx[stop=END]: /.*/\nEND: "." | /[0-9]+%/', ["a.", "a12%"], ["a", "1%.", "a.b."]),
    "empty stop": ('start: x "b"\nx[stop="", temperature=1e-1]: /[ab]*/', ["b", "abab"], ["a"]),
    "no ignored text in a lazy rule": ('start: "a" x\nx[lazy]: "b" "c"\n%ignore " "', ["a bc"], ["ab c"]),
    "no tokens at all": ('start: "a" x\nx[max_tokens=0]: /b+/', ["a"], ["ab"]),
    "states": (UNIQUE, ["ab", "ca", "bca"], ["a", "aa", "cc", "abca"]),
    "a counter without a most": ('start: n::0\nn::_: "a" n::incr(_) | "" %if ge(_, 3)', ["aaa", "a" * 50], ["aa"]),
    "a counter that fills": (
        'start: n::0\nn::_: "a" n::incr([1:3]) | "" %if bit_count_eq(_, 2)',
        ["aaa", "a" * 9],
        ["aa"],
    ),
    "a condition in a group": ('start: p::1 p::0\np::_: ("a" %if bit_set(0) | "b") "."', ["a.b.", "b.b."], ["a.a."]),
    "anchors": (r'start: "<" /^a+$/ /^b|\Ac\z/ A' + '\nA: /^(d$|e$)/ "f"', ["<aabdf", "<acef"], ["<a\nbdf"]),
    "anchors close a pattern": (r'start: /^(?=.*1)[a1]+$/ "1" /^b.*?$/', ["a11bcc"], ["a1b"]),
    "an empty anchored pattern": (r'start: "a" /^$/ "b"', ["ab"], ["a\nb"]),
    "an anchor alone": (r'%llguidance {} start: /a(b|$)/ "c"', ["ac", "abc"], ["a"]),
    "escapes": (r'start: /\x2e[^\\"]/ "\/\b\x41"{1}', [".a/\bA"], ["aa/\bA", ".\\/\bA"]),
    "escapes of lark": (r'start: /\x2e/ "\/"', ["a\\/"], ["a/"]),
    "escapes that lark cannot read": (r"start: /[^\x00-\x1f\x5c]\x{263a}/", ["a☺"], ["\\☺", "\n☺"]),
    "a lazy rule wins over free text": (
        'start: (head /[0-9]+/ ">")* TEXT\nhead[lazy]: TEXT "<n="\nTEXT: /(.|\\n)*/',
        ["", "so <n", "a<n=1> b <n=23> c"],
        ["<n=", "<n=x>", "a<n=1> b <n=x>"],
    ),
    "the earlier of two lazy rules wins": (
        'start: (a "1" | b "2")+\na[lazy]: /.*A/\nb[suffix="B", capture]: /.*/',
        ["xA1", "xB2yA1"],
        ["xBA1", "xAB2"],
    ),
    "a lazy rule that has been taken has no rival": ('start: a? /.*/\na[lazy]: /.*A/ "!"', ["A", "A!A!"], []),
    "a lazy rule that ends in a token": ("start: a /[0-9]/\na[lazy]: /[a-z]*/ <end>", ["ab<end>1"], ["ab1"]),
    "a stop that the next string repeats": ('start: a "\\";"\na[stop="\\""]: /.*/', ['hi";'], ['hi"";', "hi;"]),
    "a suffix that the next string repeats": ('start: a "!;"\na[suffix="!"]: /.*/', ["hi!!;"], ["hi!;"]),
    "max_chars": ('start: a ">"\na[max_chars=2]: /.*/ | "abc"', [">", "éé>"], ["abc>"]),
    "max_chars and a suffix": ('start[max_chars=2, suffix="!"]: /.*/', ["ab!"], ["abc!"]),
    "xgrammar's settings": ('%grammar_options {}\nstart: "a" "b"\n%ignore " "', ["a b "], [" ab"]),
    "a surrogate pair leaves Lark's escapes alone": (r'start: "\ud83d\ude00" | "\/"', ["😀", "\\/"], ["/"]),
    "a surrogate pair": (f"start: {json.dumps('é😀')}", ["é😀"], ["é"]),
    "what only python reads": (r'start: /[^[]{,2}\Z/ ""', ["ab"], ["[", "abc"]),
    "imported strings end": (
        '%llguidance {}\nstart: A\nA: ESCAPED_STRING "!"\n%import common.ESCAPED_STRING',
        ['"a\\""!'],
        ['"a"b"!'],
    ),
    "unused rules": ('start: "a"{2}\nother: missing', ["aa"], ["a"]),
    "a patch": (
        PATCH,
        ["*** Begin Patch\n*** Add File: a b\n+\n+x\n*** Update File: c\n@@ f\n-y\n*** End Patch"],
        ["*** Begin Patch\n*** Add File: a\nx\n*** End Patch"],
    ),
}


@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("name", CASES)
def test_the_language(name, ending):
    text, accepted, rejected = CASES[name]
    grammar = mw.lark(text.replace("\n", ending))
    assert list(filter(grammar.matches, accepted + rejected)) == accepted


def test_llguidances_own_tags_read():
    tag = llguidance.StructTag(trigger="<fn", begin="<fn=f>", grammar={"type": "integer"}, end="</fn>")
    grammar = mw.lark(llguidance.StructTag.to_grammar([tag], text_regex="[a-z <]*"))
    assert grammar.matches("so <fn=f>1</fn> and <fn=f>2</fn>") and not grammar.matches("<fn=f>x</fn>")


@pytest.mark.parametrize(("trigger", "count"), [("<tool_call>", 300), ("<tool_%d>", 24)])
def test_many_tools_in_free_text(trigger, count):
    heads = [trigger.replace("%d", str(index)) for index in range(count)]
    lines = [f"start: ({' | '.join(f'call{index}' for index in range(count))})* TEXT", "TEXT: /.*/s"]
    for index, head in enumerate(heads):
        lines += [f'call{index}: head{index} "f{index}()"', f'head{index}[lazy]: TEXT "{head}"']
    grammar = mw.lark("\n".join(lines))
    assert grammar.matches(f"So {heads[7]}f7() it is") and not grammar.matches(f"So {heads[7]}f() {heads[8]}f8()")


def test_every_run_of_a_long_text_is_a_substring():
    rng = random.Random(0)
    chunks = ["".join(rng.choices("abc", k=rng.randint(1, 3))) + " " for _ in range(4200)]
    grammar = mw.lark(f"start: %regex {json.dumps({'substring_chunks': chunks})}")
    edges = [0, 1, 63, 64, 65, 128, 4032, 4095, 4096, 4097, 4199, 4200]
    for first, end in itertools.combinations(edges, 2):
        run = "".join(chunks[first:end])
        assert grammar.matches(run) and not grammar.matches(run[:-1])
    assert not grammar.matches("".join(chunks[:64] + chunks[128:192]))


@pytest.mark.parametrize(
    ("grammar", "place", "message"),
    [
        ('start: "a"\n  | %json {\n  "type": }', (3, 11), "followed by JSON"),
        ('start: "a"\n  | %json {"properties": {"a": {"pattern": "(a)\\\\1"}}}', (2, 5), "#/properties/a/pattern"),
        ("start: %json []", (1, 8), "in this schema"),
        ("start: A\nA: %json {}", (2, 4), "cannot use %json"),
        ("start: A\nA: <a>", (2, 4), "cannot use a token"),
        ('start: x\nx[lazy]: y\ny: "a"', (2, 10), "cannot use a rule"),
        ('start: %lark {\nstart: "a"', (1, 8), "never closed"),
        ('start: %lark {\nmain: "a"\n}', (1, 8), "no rule named start"),
        ('start: %lark {\nstart: A\n}\nA: "a"', (2, 8), "A is not defined"),
        ("start: @other", (1, 8), "paste it in"),
        ("start: %int_ranges {}", (1, 8), "not a supported directive"),
        ('start: %regex {"substring_words": 1}', (1, 8), "takes one of"),
        ('start: %regex {"substring_words": "a", "substring_chars": "a"}', (1, 8), "takes one of"),
        ('%llguidance {"fast": true}\nstart: "a"', (1, 1), "not an option"),
        ('%llguidance {"ignore_once": 1}\nstart: "a"', (1, 1), "true or false"),
        ('%llguidance {"allow_invalid_utf8": true}\nstart: "a"', (1, 1), "always valid UTF-8"),
        ("start: <[5-4]>", (1, 8), "rising range"),
        ("start: <[^*]>", (1, 8), "no token id"),
        ("start: <[,]>", (1, 8), "lists no token"),
        ('start: "a"{3,2}', (1, 12), "counts must rise"),
        ('start[fast]: "a"', (1, 7), "not an option of a rule"),
        ('start[lazy, lazy]: "a"', (1, 13), "given twice"),
        ('start[max_tokens="a"]: "a"', (1, 18), "takes a number"),
        ('start[max_tokens=-1]: "a"', (1, 18), "zero or more"),
        ('start[stop="a", suffix="b"]: "a"', (1, 24), "one stop or one suffix"),
        ('start[stop_capture="a"]: "a"', (1, 20), "needs a stop"),
        ("start[capture, stop=/1a2|a/]: /[a-z]*/", (1, 21), "lies inside another"),
        ('start: A\nA[lazy]: "a"', (2, 2), "only a rule takes options"),
        ('start: p\np::_: "a"', (1, 8), "needs a state"),
        ('start: p::1\np: "a"', (1, 8), "takes no state"),
        ('start: p::_\np::_: "a"', (1, 11), "has a state to pass on"),
        ('start: "a" %if true', (1, 16), "needs a state"),
        ("start: p::0\np::_: p::set_bit(64)", (2, 18), "from 0 to 63"),
        ("start: p::0\np::_: p::incr([3:3])", (2, 15), "range of bits"),
        ("start: p::0\np::_: p::double(_)", (2, 10), "not a function"),
        ("start: p::0\np::_: p::bit_set(0)", (2, 10), "expected one of set_bit"),
        ('start: p::0\np::_: "a" %if eq(_)', (2, 15), r"expected eq\("),
        ('start: p::0\np::_: "a" p::incr(_) | "" %if bit_set(40)', (2, 1), "expansion_work"),
        ('start: "a"\n | %regex {"substring_chars": "' + "ab" * 20_000 + '"}', (2, 4), "expansion_work"),
        ("start: " + "%lark {start: " * 100, (1, 1134), "Limits.nesting"),
        ("start: %json " + "[" * 100_000, (1, 8), "nested too deeply"),
    ],
    ids=itertools.count(),
)
def test_a_refusal_has_its_line_and_column(grammar, place, message):
    with pytest.raises(mw.GrammarError, match=message) as refusal:
        mw.lark(grammar, limits=mw.Limits(expansion_work=30_000))
    assert (refusal.value.line, refusal.value.column) == place
    assert (refusal.value.limit is not None) == ("Limits." in refusal.value.reason)


def test_the_schemas_of_a_grammar_share_its_work():
    def compiles(count):
        schemas = [json.dumps({"enum": [f"{index} {each}" for each in range(50)]}) for index in range(count)]
        return mw.lark("start: %json " + " | %json ".join(schemas), limits=mw.Limits(expansion_work=3000))

    assert compiles(2).matches('"1 49"')
    with pytest.raises(mw.GrammarError, match="expansion_work"):
        compiles(100)
