"""maskwright and its peers behind one interface, each on one thread and called as directly as its API allows."""

import json
import os
from functools import partial

import numpy as np
from tokenizers import Tokenizer

import maskwright as mw


class Engine:
    """`compile(kind, spec)` gives a grammar, and `start(grammar)` the functions that fill `mask` and take a token."""

    def __init__(self, folder):
        self.vocabulary = mw.Vocabulary.from_pretrained(folder)
        self.tokenizer = Tokenizer.from_file(os.path.join(folder, "tokenizer.json"))
        self.tokenizer.encode_special_tokens = True
        self.stop = self.vocabulary.stop_ids[-1]
        self.mask = mw.allocate_mask(1, self.vocabulary.size)

    def encode(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def allows(self, token):
        word, bit = divmod(token, 32)
        return bool(int(self.mask[0, word]) >> bit & 1)


class Maskwright(Engine):
    def __init__(self, folder, key_order="schema"):
        super().__init__(folder)
        self.key_order = key_order

    def compile(self, kind, spec):
        return mw.json_schema(spec, key_order=self.key_order) if kind == "json_schema" else getattr(mw, kind)(spec)

    def matcher(self, grammar):
        return mw.Matcher(grammar, self.vocabulary)

    def start(self, grammar):
        matcher = self.matcher(grammar)
        return partial(matcher.fill_mask, self.mask), matcher.accept

    def batch(self, grammars, mask, threads):
        """The function that fills all rows, and each row's function that takes a token."""
        matchers = list(map(self.matcher, grammars))
        return partial(mw.fill_masks, matchers, mask, threads), [matcher.accept for matcher in matchers]


class Llguidance(Engine):
    def __init__(self, folder):
        import llguidance.numpy

        super().__init__(folder)
        self.library = llguidance
        self.tokens = llguidance.LLTokenizer(self.tokenizer.to_str(), n_vocab=self.vocabulary.size, eos_token=self.stop)

    def compile(self, kind, spec):
        text = spec if isinstance(spec, str) else json.dumps(spec)
        source = self.library.grammar_from("gbnf" if kind == "ebnf" else kind, text)
        template = self.library.LLMatcher(self.tokens, source, log_level=0)
        if template.is_error():
            raise ValueError(template.get_error())
        return template

    def start(self, grammar):
        matcher = grammar.deep_copy()
        return partial(matcher.unsafe_compute_mask_ptr, self.mask.ctypes.data, self.mask.nbytes), matcher.consume_token

    def batch(self, grammars, mask, threads):
        rows = [(grammar.deep_copy(), row) for row, grammar in enumerate(grammars)]
        fill = partial(self.library.numpy.fill_next_token_bitmask_par, self.library.LLExecutor(threads), rows, mask)
        return fill, [matcher.consume_token for matcher, _ in rows]


class Xgrammar(Engine):
    def __init__(self, folder, **options):
        import torch
        import xgrammar
        from transformers import AutoTokenizer

        super().__init__(folder)
        torch.set_num_threads(1)
        self.library, self.as_tensor = xgrammar, torch.from_numpy
        tokens = xgrammar.TokenizerInfo.from_huggingface(
            AutoTokenizer.from_pretrained(folder), vocab_size=self.vocabulary.size, stop_token_ids=[self.stop]
        )
        self.compiler = xgrammar.GrammarCompiler(tokens, max_threads=1, cache_limit_bytes=2 << 30, **options)

    def compile(self, kind, spec):
        if kind == "json_schema":
            return self.compiler.compile_json_schema(json.dumps(spec), strict_mode=False)
        if kind == "regex":
            return self.compiler.compile_regex(spec)
        return self.compiler.compile_grammar(self.library.Grammar.from_lark(spec) if kind == "lark" else spec)

    def start(self, grammar):
        matcher = self.library.GrammarMatcher(grammar)
        return partial(matcher.fill_next_token_bitmask, self.as_tensor(self.mask)), matcher.accept_token

    def batch(self, grammars, mask, threads):
        matchers = list(map(self.library.GrammarMatcher, grammars))
        fill = self.library.BatchGrammarMatcher(threads).batch_fill_next_token_bitmask
        return partial(fill, matchers, self.as_tensor(mask)), [matcher.accept_token for matcher in matchers]


class Glrmask(Engine):
    def __init__(self, folder):
        os.environ["RAYON_NUM_THREADS"] = "1"
        import glrmask

        super().__init__(folder)
        self.library = glrmask
        special = self.vocabulary.control_ids.union(self.vocabulary.stop_ids)
        ordinary = [token for token in range(self.tokenizer.get_vocab_size()) if token not in special]
        self.tokens = glrmask.Vocab.from_id_to_bytes({token: self.vocabulary.token_bytes(token) for token in ordinary})

    def compile(self, kind, spec):
        if kind not in ("json_schema", "lark"):
            raise ValueError(f"GLRMask reads no {kind}")
        read = self.library.Grammar.from_lark if kind == "lark" else self.library.Grammar.from_json_schema
        return read(spec if kind == "lark" else json.dumps(spec)).compile(self.tokens)

    def start(self, grammar):
        self.state = grammar.start()
        return partial(self.state.fill_mask, np.ravel(self.mask)), self.state.commit_token

    def allows(self, token):
        return self.state.is_accepting() if token == self.stop else super().allows(token)


ENGINES = {
    "maskwright": Maskwright,
    "maskwright-any": partial(Maskwright, key_order="any"),
    "llguidance": Llguidance,
    "xgrammar": Xgrammar,
    "xgrammar-lazy": partial(Xgrammar, enable_dynamic_compilation=True),  # 0.2.9 and later
    "glrmask": Glrmask,
}
