"""Brings the options, stop tokens and budget of a request to its grammar, by wrapping SGLang's manager."""

from __future__ import annotations

import weakref
from functools import cache, wraps
from typing import Any

from sglang.srt.constrained.grammar_manager import GrammarManager
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarBackend, ReasonerGrammarObject

from maskwright.errors import BudgetError, GrammarError, RequestError
from maskwright.integrations.hosting.options import Options, request_options
from maskwright.integrations.hosting.replies import HostedReply
from maskwright.integrations.sglang.backend import Backend, TextWithOptions
from maskwright.integrations.sglang.grammar import RequestGrammar

_SPEC_FIELDS = ("json_schema", "regex", "ebnf", "structural_tag")


@cache
def watch_requests() -> None:
    look_up, configure = GrammarManager.process_req_with_grammar, GrammarManager._apply_request_reasoning_config

    @wraps(look_up)
    def look_up_with_options(self: Any, req: Any) -> Any:
        params, backend = req.sampling_params, _backend(self)
        field = next((name for name in _SPEC_FIELDS if getattr(params, name) is not None), None)
        if backend is None or field is None:
            return look_up(self, req)
        try:
            options = _options(backend, req)
        except RequestError as error:
            req.set_finish_with_abort(f"custom_params.{error}")
            return False
        text = getattr(params, field)
        marked = TextWithOptions(text)
        marked.options = {name: value for name, value in options.items() if name != "grammar_budget"}
        setattr(params, field, marked)
        try:
            return look_up(self, req)
        finally:
            setattr(params, field, text)

    @wraps(configure)
    def configure_and_admit(self: Any, req: Any) -> None:
        configure(self, req)
        if (backend := _backend(self)) is not None:
            _admit(self, backend, req)

    GrammarManager.process_req_with_grammar = look_up_with_options
    GrammarManager._apply_request_reasoning_config = configure_and_admit


def _backend(manager: Any) -> Backend | None:
    backend = manager.grammar_backend
    if isinstance(backend, ReasonerGrammarBackend):
        backend = backend.grammar_backend
    return backend if isinstance(backend, Backend) else None


def _options(backend: Backend, req: Any) -> Options:
    return backend.options | request_options(req.sampling_params.custom_params)


def _admit(manager: Any, backend: Backend, req: Any) -> None:
    wrapper = req.grammar if isinstance(req.grammar, ReasonerGrammarObject) else None
    if wrapper is not None:
        wrapper.fill_vocab_mask_batched = RequestGrammar.fill_vocab_mask_batched  # The first row's serves the batch.
    grammar = req.grammar if wrapper is None else wrapper.grammar
    if not isinstance(grammar, RequestGrammar):
        return
    # A server that only prefills writes one token, whatever the client's limit.
    only_prefills = manager.server_args.disaggregation_mode == "prefill"
    is_budgeted = _options(backend, req).get("grammar_budget") and not only_prefills
    max_tokens = req.sampling_params.max_new_tokens if is_budgeted else None
    stop_ids = {*grammar.vocabulary.stop_ids, *(req.sampling_params.stop_token_ids or ())}
    grammar.reply = reply = HostedReply(grammar.grammar, grammar.vocabulary, stop_ids, max_tokens)
    grammar.request = weakref.ref(req)
    grammar.has_peers = (
        manager.grammar_sync_size > 1 or manager.pp_size > 1 or manager.grammar_sync_cp_group is not None
    )
    if wrapper is not None and max_tokens is not None and reply.error is None and not wrapper.reasoning_in_grammar:
        grammar.reasoner = weakref.ref(wrapper)
        _end_reasoning_in_time(wrapper, reply)
    is_same_on_every_rank = isinstance(reply.error, (BudgetError, GrammarError))
    if reply.error is not None and (is_same_on_every_rank or not grammar.has_peers):
        req.set_finish_with_abort(str(reply.error))


def _end_reasoning_in_time(wrapper: Any, reply: HostedReply) -> None:
    """With the wrapper's own thinking budget."""
    if wrapper._is_generation():
        return
    opening = int(wrapper._awaits_opener)  # The wrapper offers this token whatever its budget.
    try:
        room = opening + reply.room_to_reason(opening + len(wrapper.think_end_ids))
    except Exception as error:
        reply.fail(error)
        return
    has_own = wrapper.enable_token_filter and wrapper.max_think_tokens >= 0
    wrapper.max_think_tokens = min(room, wrapper.max_think_tokens) if has_own else room
    wrapper.enable_token_filter = True
