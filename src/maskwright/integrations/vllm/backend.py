"""vLLM's two interfaces for a back end, over the host-neutral grammars and replies."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from vllm.logger import init_logger
from vllm.v1.structured_output.backend_types import StructuredOutputBackend, StructuredOutputGrammar

from maskwright.integrations.hosting.grammars import Grammars, read_vocabulary
from maskwright.integrations.hosting.options import LIKE_XGRAMMAR, Options, make_spec, server_limits, server_options
from maskwright.integrations.hosting.replies import HostedReply

logger = init_logger("vllm.maskwright")  # vLLM shows only the loggers below its own.


class Backend(StructuredOutputBackend):  # type: ignore[misc]
    def __init__(self, vllm_config: Any, tokenizer: Any, vocab_size: int) -> None:
        super().__init__(vllm_config, tokenizer, vocab_size)
        config, model, limits = vllm_config.structured_outputs_config, vllm_config.model_config, server_limits()
        like_stock = {"dialect": "rust"} if config.backend == "guidance" else LIKE_XGRAMMAR
        self.options = {**like_stock, **stock_options(config), **server_options()}
        source = model.tokenizer, model.tokenizer_revision
        self._vocabulary = read_vocabulary(tokenizer, *source, vocab_size, [tokenizer.eos_token_id], limits)
        self._grammars = Grammars(limits, logger)

    def compile_grammar(
        self,
        request_type: Any,
        grammar_spec: str,
        stop_token_ids: Collection[int] | None = None,
        *,
        options: Options | None = None,
        max_tokens: int | None = None,
    ) -> RequestGrammar:
        """vLLM answers any exception with 400."""
        kind = "json_schema" if request_type.name == "JSON" else request_type.name.lower()
        grammar = self._grammars.get(make_spec(kind, grammar_spec, self.options if options is None else options))
        reply = HostedReply(grammar, self._vocabulary, stop_token_ids or (), max_tokens)
        if reply.error is not None:
            raise reply.error
        return RequestGrammar(reply)

    def destroy(self) -> None:
        self._grammars.close()


def stock_options(source: Any) -> dict[str, Any]:
    """Our names for what vLLM's own options ask, in the server's configuration or in a request."""
    options: dict[str, Any] = {}
    if source.disable_any_whitespace:
        options["whitespace"] = "compact"
    if source.disable_additional_properties:
        options["close_objects"] = "strict"
    if pattern := getattr(source, "whitespace_pattern", None):
        options["whitespace_pattern"] = pattern
    return options


class RequestGrammar(StructuredOutputGrammar):  # type: ignore[misc]
    def __init__(self, reply: HostedReply) -> None:
        self.reply = reply
        self.forced: dict[int, int] = {}
        """The tokens that end the reasoning in time for a budget, by their places in the output."""
        self._has_reported = False

    def accept_tokens(self, request_id: str, tokens: list[int]) -> bool:
        if self.reply.accept_one(tokens[0]) if len(tokens) == 1 else self.reply.accept(tokens):
            return True
        if self.reply.error is not None and not self._has_reported:
            logger.error("maskwright ends request %s: %r", request_id, self.reply.error)
            self._has_reported = True
        return False

    def validate_tokens(self, tokens: list[int]) -> list[int]:
        return self.reply.legal_prefix(tokens)

    def rollback(self, num_tokens: int) -> None:
        self.reply.rollback(num_tokens)

    def fill_bitmask(self, bitmask: Any, batch_index: int) -> None:
        self.reply.fill(bitmask.numpy(), batch_index)

    def is_terminated(self) -> bool:
        return self.reply.is_stopped

    def reset(self) -> None:
        if self.reply.matcher is not None:
            self.reply.rollback(len(self.reply.matcher.tokens))
