"""SGLang's interface for a back end: specs come in as text, on the threads of its pool."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Collection, Sequence
from typing import Any

from sglang.srt.constrained.base_grammar_backend import BaseGrammarBackend, GrammarStats, InvalidGrammarObject
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarBackend
from sglang.srt.constrained.torch_ops.token_filter_torch_ops import set_token_filter_torch
from sglang.srt.parser.reasoning_parser import ReasoningParser

from maskwright.errors import GrammarError
from maskwright.integrations.hosting.grammars import Grammars, as_hosted, read_vocabulary
from maskwright.integrations.hosting.options import (
    LIKE_XGRAMMAR,
    Options,
    Spec,
    make_spec,
    server_limits,
    server_options,
)
from maskwright.integrations.sglang import logger
from maskwright.integrations.sglang.grammar import RequestGrammar
from maskwright.integrations.sglang.tags import as_format, with_schemas


class TextWithOptions(str):
    """A request's spec. SGLang caches grammars by their text, which is also all that it passes on."""

    options: Options

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TextWithOptions) and self.options == other.options and str.__eq__(self, other)

    def __hash__(self) -> int:
        return hash((str.__hash__(self), *sorted(self.options.items())))


class Backend(BaseGrammarBackend):  # type: ignore[misc]
    is_support_token_filter = True
    set_token_filter = staticmethod(set_token_filter_torch)
    allocate_vocab_mask = staticmethod(RequestGrammar.allocate_vocab_mask)
    move_vocab_mask = staticmethod(RequestGrammar.move_vocab_mask)
    apply_vocab_mask = staticmethod(RequestGrammar.apply_vocab_mask)

    def __init__(
        self, serving: Any, revision: str | None, tokenizer: Any, vocab_size: int, eos_token_ids: Collection[int]
    ) -> None:
        super().__init__()
        self._limits = server_limits()
        self.options = {
            **LIKE_XGRAMMAR,
            "whitespace": "compact" if serving.constrained_json_disable_any_whitespace else "flexible",
            "most_blanks": serving.constrained_json_max_whitespace_cnt,
            "whitespace_pattern": serving.constrained_json_whitespace_pattern,
            **server_options(),
        }
        source = serving.tokenizer_path, revision
        stop_ids = [
            *eos_token_ids,
            tokenizer.eos_token_id,
            *(getattr(tokenizer, "additional_stop_token_ids", None) or ()),
        ]
        self._vocabulary = read_vocabulary(tokenizer, *source, vocab_size, stop_ids, self._limits)
        self._grammars = Grammars(self._limits, logger)

    def dispatch_json(self, key_string: str) -> Any:
        return self._dispatch("json", "json_schema", "true" if str(key_string) == "$$ANY$$" else key_string, key_string)

    def dispatch_regex(self, key_string: str) -> Any:
        return self._dispatch("regex", "regex", key_string, key_string)

    def dispatch_ebnf(self, key_string: str) -> Any:
        return self._dispatch("ebnf", "grammar", key_string, key_string)

    def dispatch_structural_tag(self, key_string: str) -> Any:
        return self._dispatch("structural_tag", "structural_tag", with_schemas(key_string), key_string)

    def _init_value_dispatch(self, key: tuple[str, str], require_reasoning: bool) -> Any:
        """SGLang's own first walks the spec, holding the GIL, to refuse the NUL that would crash xgrammar."""
        name, text = key
        return getattr(self, f"dispatch_{name.removeprefix('full_assistant_')}")(text)

    def reserve_framing_tokens(self, token_ids: Sequence[int]) -> None:
        self._vocabulary = as_hosted(self._vocabulary, self._limits, token_ids)

    def compile_framed_grammar(self, grammar: RequestGrammar, frame: Callable[[dict[str, Any]], Any]) -> Any:
        tag = json.dumps(frame(as_format(grammar.spec)))
        return self._compile("structural_tag", make_spec("structural_tag", tag, dict(grammar.spec.options)))

    def reset(self) -> None:
        super().reset()
        self._grammars.clear()

    def _dispatch(self, name: str, kind: str, text: str, key_string: str) -> Any:
        options = key_string.options if isinstance(key_string, TextWithOptions) else self.options
        return self._compile(name, make_spec(kind, str(text), options))

    def _compile(self, name: str, spec: Spec) -> Any:
        """SGLang answers an exception with 400 too, but does not remember it."""
        start = time.perf_counter()
        try:
            grammar = self._grammars.get(spec)
        except GrammarError as error:
            return InvalidGrammarObject(str(error))
        stats = GrammarStats(compilation_time=time.perf_counter() - start, dispatch_type=name)
        return RequestGrammar(spec, grammar, self._vocabulary, stats)


def with_reasoning(backend: Backend, serving: Any, tokenizer: Any) -> Any:
    """SGLang wraps only its own back ends."""
    if not serving.reasoning_parser:
        return backend
    parser = ReasoningParser(model_type=serving.reasoning_parser, stream_reasoning=False, tokenizer=tokenizer)
    if not parser.detector.get_think_end_token_ids(tokenizer):
        return backend
    return ReasonerGrammarBackend(backend, parser, tokenizer, enable_strict_thinking=serving.enable_strict_thinking)
