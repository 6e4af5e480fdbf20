"""The model of one `generate`, whose weights are read last."""

from __future__ import annotations

import argparse
import os

from maskwright.chat import ChatFormat
from maskwright.chat.template import load_tokenizer
from maskwright.cli.spec import Spec, UsageError
from maskwright.decoding.checkpoint import Checkpoint, context_of
from maskwright.decoding.decoder import Decoder
from maskwright.decoding.sequence import Sequence
from maskwright.errors import BudgetError, RequestError
from maskwright.frontends.typed import is_type
from maskwright.grammar import Grammar, Matcher
from maskwright.model.forms import form_of
from maskwright.model.options import DEFAULT_MAX_TOKENS, Prompt
from maskwright.model.progress import loading
from maskwright.model.prompts import Prompter
from maskwright.vocabulary import Vocabulary

_OPTIONS = ("system", "raw", "show_schema", "max_tokens", "temperature", "top_p", "top_k", "seed")


class Writer:
    def __init__(self, arguments: argparse.Namespace, spec: Spec, grammar: Grammar) -> None:
        self.grammar, self._explains = grammar, arguments.explain
        self.options = {name: getattr(arguments, name) for name in _OPTIONS}
        if is_type(spec.spec):
            self.form = form_of(spec.spec, self.options | {"close_objects": False} | spec.options)
        else:
            self.form = form_of(grammar, self.options)
        self.vocabulary = Vocabulary.from_pretrained(arguments.model)
        self.checkpoint = Checkpoint(os.path.expanduser(arguments.model), arguments.backend, arguments.precision)
        context = context_of(self.checkpoint.config)
        if (arguments.max_tokens or 0) >= context:
            raise UsageError(f"the prompt leaves room for fewer than {context} tokens; lower --max-tokens")
        self._check_grammar(arguments.model, arguments.max_tokens or min(DEFAULT_MAX_TOKENS, context))
        tokenizer = load_tokenizer(arguments.model)
        if arguments.raw:
            tokenizer.chat_template = None  # It is not needed, and may be broken.
        chat = ChatFormat(tokenizer, self.vocabulary)
        if arguments.system is not None and not chat.has_template:
            raise UsageError(f"{arguments.model} has no chat template; put the text of --system into the prompt")
        self._prompter = Prompter(chat, context)

    def sequence(self, prompt: Prompt) -> Sequence:
        try:
            return self._prompter.sequence(prompt, self.form, self.options, explain=self._explains)
        except RequestError as error:
            if type(error) is RequestError and error.field:
                raise UsageError(f"the model's tokenizer or chat template refused the prompt: {error}") from error
            raise UsageError(error.reason) from error

    def decoder(self, lanes: int = 1, prompt_cache_bytes: int = 0) -> Decoder:
        with loading():
            model = self.checkpoint.load()
        return Decoder(model, self.vocabulary, lanes, prompt_cache_bytes=prompt_cache_bytes)

    def _check_grammar(self, model: str, max_tokens: int) -> None:
        """What would fail for every prompt alike."""
        try:
            Matcher(self.grammar, self.vocabulary, max_tokens)
        except BudgetError as error:
            advice = f"pass --max-tokens {error.needed}"
            raise UsageError(f"no complete reply fits in {max_tokens} tokens; {advice}") from error
        except ValueError as error:
            raise UsageError(f"{model}: {error}") from error
