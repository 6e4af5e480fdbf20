"""xgrammar and maskwright on one small vocabulary, and a structural tag followed by both at once."""

import json
import re

import maskwright as mw
from tests.grammar.masks import allowed, members

STOP = "<stop>"


def _longest_first(texts):
    return re.compile(f"({'|'.join(map(re.escape, sorted(texts, key=len, reverse=True)))})")


class Engines:
    """The tokens are texts: the `ordinary` ones, the `controls`, and `STOP`."""

    def __init__(self, xgrammar, ordinary, controls):
        self.xgrammar, self.tokens = xgrammar, [*ordinary, *controls, STOP]
        self.ids = {text: token for token, text in enumerate(self.tokens)}
        pieces, self.stop = [text.encode() for text in self.tokens], self.ids[STOP]
        self.vocabulary = mw.Vocabulary(pieces, control_ids=range(len(ordinary), len(pieces)), stop_ids=[self.stop])
        information = xgrammar.TokenizerInfo(pieces, stop_token_ids=[self.stop])
        self.compiler = xgrammar.GrammarCompiler(information, max_threads=1, cache_enabled=False)
        self._ordinary, self._controls = _longest_first(ordinary), _longest_first([*controls, STOP])

    def encode(self, text):
        found = []
        for index, part in enumerate(self._controls.split(text)):
            found += [part] if index % 2 else self._ordinary.findall(part)
        assert "".join(found) == text
        return found


class Both:
    """xgrammar closes its objects, so we do too."""

    def __init__(self, engines, format):
        spec = json.dumps({"type": "structural_tag", "format": format}, ensure_ascii=False)
        self.engines, self.grammar = engines, mw.structural_tag(spec, close_objects=True)
        self._compiled = engines.compiler.compile_structural_tag(spec)
        self._mask = engines.xgrammar.allocate_token_bitmask(1, len(engines.tokens))
        self.restart()

    def restart(self, max_tokens=None):
        self.ours = mw.Matcher(self.grammar, self.engines.vocabulary, max_tokens)
        self.theirs = self.engines.xgrammar.GrammarMatcher(self._compiled)
        self.reply = []

    def masks(self):
        """Ours and theirs, as sets of texts."""
        self.theirs.fill_next_token_bitmask(self._mask)
        tokens = self.engines.tokens
        theirs = {tokens[token] for token in members(self._mask[0].numpy()) if token < len(tokens)}
        return {tokens[token] for token in allowed(self.ours)}, theirs

    def accept(self, text):
        """Our verdict and theirs."""
        self.reply.append(text)
        token = self.engines.ids[text]
        return self.ours.accept(token), self.theirs.accept_token(token)

    def verdicts(self, reply):
        """Whether we take a whole reply, and whether xgrammar's masks do."""
        self.restart()
        ours = all(self.ours.accept(self.engines.ids[text]) for text in [*reply, STOP])
        self.restart()
        return ours, all(text in self.masks()[1] and self.accept(text)[1] for text in [*reply, STOP])
