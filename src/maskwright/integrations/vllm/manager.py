"""vLLM's manager, with what its back ends cannot do alone: read a request's options, count its reasoning, and fill a
batch in one call."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from vllm.v1.structured_output import StructuredOutputManager
from vllm.v1.structured_output.utils import allocate_token_bitmask, strip_speculative_padding

from maskwright import _core
from maskwright.integrations.hosting.options import request_options
from maskwright.integrations.hosting.replies import allow_only, fill_replies
from maskwright.integrations.vllm import NAME
from maskwright.integrations.vllm.backend import Backend, RequestGrammar, logger, stock_options
from maskwright.masks.layout import Mask

_WAITING_THREADS = 32
"""They mostly wait for a child process. With too few, a grammar that is cached would queue behind a slow compile."""


class Manager(StructuredOutputManager):  # type: ignore[misc]
    def __init__(self, vllm_config: Any) -> None:
        super().__init__(vllm_config)
        self._drafts = vllm_config.num_speculative_tokens
        # Where each rank has a scheduler, one thread keeps their caches alike, and so their failures.
        self._threads = None if self._use_async_grammar_compilation else 1
        if vllm_config.model_config.skip_tokenizer_init:
            return
        self.executor = ThreadPoolExecutor(_WAITING_THREADS, thread_name_prefix=NAME)
        self.backends[NAME] = Backend(vllm_config, self.tokenizer, vllm_config.model_config.get_vocab_size())
        logger.info("Structured outputs use maskwright %s.", _core.VERSION)

    def _get_backend(self, backend_name: str) -> Any:
        """A front end that is not written in Python names a stock back end."""
        return self.backends[NAME]

    def _create_grammar(self, request: Any, backend: Backend) -> RequestGrammar:
        params, structured = request.sampling_params, request.structured_output_request
        extras = params.extra_args or {}
        options = backend.options | stock_options(structured.params) | request_options(extras)
        # An instance that only prefills is asked for one token, whatever the client's limit.
        only_prefills = (extras.get("kv_transfer_params") or {}).get("do_remote_decode")
        max_tokens = None
        if options.get("grammar_budget") and not only_prefills:
            max_tokens = min(params.max_tokens, self.vllm_config.model_config.max_model_len - request.num_prompt_tokens)
        kind, text = structured.structured_output_key
        grammar = backend.compile_grammar(kind, text, params.all_stop_token_ids, options=options, max_tokens=max_tokens)
        if max_tokens is not None and super()._get_constraint_bounds(request, ()).constraint_start:
            marker = self._get_reasoner(request).reasoning_end_str
            closing = self.tokenizer.encode(marker, add_special_tokens=False) if marker else []
            grammar.forced = dict(enumerate(closing, start=grammar.reply.room_to_reason(len(closing))))
        return grammar

    def _get_constraint_bounds(
        self, request: Any, spec_tokens: Sequence[int], spec_tokens_committed: bool = False
    ) -> Any:
        """vLLM asks this before each use of a grammar, so it is where the end of the reasoning is first known."""
        bounds = StructuredOutputManager._get_constraint_bounds(self, request, spec_tokens, spec_tokens_committed)
        structured = request.structured_output_request
        if structured.reasoning_ended is False and bounds.grammar_start <= len(spec_tokens):
            earlier = request.num_output_tokens - (len(spec_tokens) if spec_tokens_committed else 0)
            structured.grammar.reply.hide(earlier + bounds.grammar_start)
        return bounds

    def grammar_bitmask(
        self,
        requests: dict[str, Any],
        structured_output_request_ids: list[str],
        scheduled_spec_decode_tokens: dict[str, list[int]],
    ) -> Mask | None:
        batch = [requests[name] for name in structured_output_request_ids]
        if not batch:
            return None
        mask: Mask
        if self._drafts:
            mask = super().grammar_bitmask(requests, structured_output_request_ids, scheduled_spec_decode_tokens)
        else:
            mask = self._fill_batch(batch)
        if self.reasoner_cls is not None:
            for place, request in enumerate(batch):
                draft = scheduled_spec_decode_tokens.get(request.request_id, [])
                self._end_reasoning_in_time(request, draft, mask, place * (self._drafts + 1))
        return mask

    def _fill_batch(self, batch: list[Any]) -> Mask:
        if self._grammar_bitmask is None:  # type: ignore[has-type]
            rows, size = self.vllm_config.scheduler_config.max_num_seqs, self.vllm_config.model_config.get_vocab_size()
            self._grammar_bitmask = allocate_token_bitmask(rows, size)
        mask: Mask = self._grammar_bitmask.numpy()[: len(batch)]
        grammars = [request.structured_output_request.grammar for request in batch]
        replies = [None if grammar.reply.is_stopped else grammar.reply for grammar in grammars]
        reasoning = []
        if self.reasoner_cls is not None:
            for row, request in enumerate(batch):
                if self._get_constraint_bounds(request, ()).constraint_start:
                    replies[row] = None
                    reasoning.append((grammars[row], row, False, self._masked_reasoning_ends(request)))
        fill_replies(replies, mask, self._threads)
        self._fill_bitmasks(reasoning)
        return mask

    def _end_reasoning_in_time(self, request: Any, draft: list[int], mask: Mask, first_row: int) -> None:
        structured = request.structured_output_request
        if structured.reasoning_ended or not structured.grammar.forced:
            return
        draft = strip_speculative_padding(draft)
        for ahead in range(min(self._get_constraint_bounds(request, draft).constraint_start, len(draft) + 1)):
            token = structured.grammar.forced.get(request.num_output_tokens + ahead)
            if token is not None:
                allow_only(mask, first_row + ahead, [token])
