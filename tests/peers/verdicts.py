"""Asks each engine whether it takes a row of tokens as a whole reply, over one small vocabulary."""

import itertools

import maskwright as mw

WORDS = [b"ab", b"<t>", b"</t>"]
TOKENS = [*(bytes([byte]) for byte in range(256)), *WORDS, b"<stop>"]
PAIR, OPEN, CLOSE, STOP = range(256, 260)
VOCABULARY = mw.Vocabulary(TOKENS, stop_ids=[STOP], control_ids=[OPEN, CLOSE, STOP])


def rows(alphabet, longest):
    """Every row of up to so many members of the alphabet, each a token's id or a text in single bytes."""
    spellings = [[member] if isinstance(member, int) else list(member.encode()) for member in alphabet]
    lengths = range(longest + 1)
    return [[*itertools.chain(*row)] for length in lengths for row in itertools.product(spellings, repeat=length)]


def ours(grammar):
    start = mw.Matcher(grammar, VOCABULARY)
    return lambda row: all(map(start.fork().accept, [*row, STOP]))


def xgrammar_info(xgrammar):
    return xgrammar.TokenizerInfo(TOKENS, stop_token_ids=[STOP])


def xgrammars(xgrammar, grammar):
    compiler = xgrammar.GrammarCompiler(xgrammar_info(xgrammar), max_threads=1, cache_enabled=False)
    matcher = xgrammar.GrammarMatcher(compiler.compile_grammar(grammar))

    def takes(row):
        matcher.reset()
        return all(map(matcher.accept_token, row)) and matcher.is_completed()

    return takes


def disagreements(compile_ours, theirs, samples):
    """The samples on which the engines differ. Only we refuse a spec that no reply matches."""
    try:
        takes = ours(compile_ours())
    except mw.GrammarError as error:
        if error.line or error.column:
            raise
        takes = lambda row: False  # noqa: E731
    return [(b"".join(TOKENS[token] for token in row), row) for row in samples if takes(row) != theirs(row)]
