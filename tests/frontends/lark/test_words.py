import random
import re

from maskwright import _core

COMMENT = r"(?://|\#)[^\n]*"
EXPONENT = r"[eE][+-]?[0-9]+"
WORD = re.compile(
    rf"""(?:[ \t]+|\\[ ]*\r?\n|{COMMENT})*(?:
      (?P<rule>_?[a-z][_a-z0-9]*(?:-(?!>)[_a-z0-9]*)*)
    | (?P<terminal>_?[A-Z][_A-Z0-9]*(?:-(?!>)[_A-Z0-9]*)*)
    | (?P<string>"[^"\\\n]*(?:\\.[^"\\\n]*)*"i?)
    | (?P<regex>/[^/\\]*(?:\\[\s\S][^/\\]*)*/[imslux]*)
    | (?P<newline>\r?\n\s*(?:{COMMENT}\s*)*(?P<continued>\|)?|\Z)
    | (?P<hexadecimal>0[xX][0-9a-fA-F]+)
    | (?P<real>[+-]?[0-9]+(?:\.(?!\.)[0-9]*(?:{EXPONENT})?|{EXPONENT}))
    | (?P<number>[+-]?\d+)
    | (?P<modifier>(?:!\??|\?!?)(?=[_a-z]))
    | (?P<symbol>%(?:ignore|import|declare|override|extend|lark|if)|->|\.\.|::|[][(){{}}:,|.~+*?&=_])
    | (?P<token><[^<>\s]+>)
    | (?P<stray>.)
    )""",
    re.VERBOSE,
)
PIECES = [
    *'aZ_-e019xF.+?!i"""//\\#<>|:~[}% \t\r\n\n\x1c\xa0٣é😀\ud800',
    "%if",
    "%import",
    "0x",
    "\r\n",
    "->",
    "..",
    "<b",
]


def expected_words(text):
    for match in WORD.finditer(text):
        group = match.lastgroup
        kind = match[group] if group == "symbol" else "|" if match["continued"] else group
        yield kind, match[group], match.start(group)
        if kind == "stray" or not match[group]:
            return


def test_words_are_those_of_the_regular_expression():
    rng, kinds = random.Random(0), set()
    for _ in range(20_000):
        text = "".join(rng.choices(PIECES, k=rng.randrange(12)))
        words = [(word.kind, word.text, word.offset) for word in _core.lark_words(text, 100, max)]
        assert words == list(expected_words(text)), text
        kinds.update(kind for kind, _, _ in words)
    assert kinds >= WORD.groupindex.keys() - {"symbol", "continued"}


def test_blanks_are_those_of_python():
    letters = list(map(chr, range(0x3100)))
    ending_a_token = [it for it in letters if _core.lark_words(f"<a{it}>", 1, max)[0].kind != "token"]
    assert ending_a_token == [it for it in letters if it.isspace() or it == "<"]


def test_json_is_one_word_and_words_stop_at_the_most():
    words = _core.lark_words('%json\n {"a": 1} b c', 2, lambda directive, start: start + 8)
    assert [(word.kind, word.text, word.offset) for word in words] == [("%json", '{"a": 1}', 0), ("rule", "b", 16)]
