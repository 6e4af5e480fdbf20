"""Short texts, the verdicts of Lark's own parser on them, and walks that look for dead ends."""

import itertools

import lark

import maskwright as mw
from tests.grammar.masks import allowed, vocabulary_with

BYTES_ONLY = vocabulary_with()


def all_texts(alphabet, longest):
    rows = (itertools.product(alphabet, repeat=length) for length in range(longest + 1))
    return ["".join(letters) for row in rows for letters in row]


def lark_verdict(grammar, lexer):
    parser = lark.Lark(grammar, lexer=lexer, ambiguity="forest")

    def parses(text):
        try:
            return parser.parse(text) is not None
        except lark.LarkError:
            return False

    return parses


def assert_no_dead_end(grammar, alphabet, depth=3):
    """After any allowed text of the alphabet, some token is allowed."""
    matchers = [mw.Matcher(grammar, BYTES_ONLY)]
    for _ in range(depth + 1):
        following = []
        for matcher in matchers:
            options = allowed(matcher)
            assert options, bytes(matcher.tokens)
            for token in options.intersection(alphabet.encode()):
                following.append(matcher.fork())
                assert following[-1].accept(token)
        matchers = following
