"""maskwright as a grammar back end of SGLang.

SGLang's registry gives a back end specs and nothing else. So `admission` adds each request's own settings to the
`grammar` that `backend` has compiled, in the scheduler's process. `switch_on` is for the API's process."""

from __future__ import annotations

import logging
from collections.abc import Collection
from functools import cache, wraps
from importlib import import_module
from typing import Any

from maskwright import _core
from maskwright.integrations.hosting.seams import Seam, check_seams

NAME = "maskwright"
VERSIONS = "1.0.1"

logger = logging.getLogger(__name__)

_TEMPLATES = "sglang.srt.function_call.response_template_structural_tag"
_QWEN = "sglang.srt.function_call.qwen4_detector"
_BASE = "sglang.srt.constrained.base_grammar_backend"
_MANAGER = "sglang.srt.constrained.grammar_manager:GrammarManager"
_REASONER = "sglang.srt.constrained.reasoner_grammar_backend"
_REQUEST = "sglang.srt.managers.req:Req"

API_SEAMS = (
    Seam("sglang.srt.runtime_context:RuntimeContext.config_leaf", "self name"),
    Seam(f"{_TEMPLATES}:_json_compiles", "schema"),
    Seam(f"{_TEMPLATES}:_regex_compiles", "pattern"),
    Seam(f"{_QWEN}:_compiles", "pattern"),
)
SCHEDULER_SEAMS = (
    Seam(f"{_BASE}:BaseGrammarBackend._init_value_dispatch", "self key require_reasoning"),
    Seam(f"{_BASE}:BaseGrammarBackend.compile_framed_grammar", "self grammar frame"),
    Seam(f"{_BASE}:BaseGrammarObject.fill_vocab_mask_batched", "entries vocab_mask"),
    Seam(f"{_MANAGER}.__init__", uses="grammar_sync_size grammar_sync_cp_group pp_size"),
    Seam(
        f"{_MANAGER}.process_req_with_grammar",
        "self req",
        uses="_apply_request_reasoning_config json_schema regex ebnf structural_tag",
    ),
    Seam(f"{_MANAGER}.get_ready_grammar_requests", uses="_apply_request_reasoning_config"),
    Seam(f"{_MANAGER}._apply_request_reasoning_config", "self req"),
    Seam(
        f"{_REASONER}:ReasonerGrammarBackend",
        "grammar_backend reasoning_parser tokenizer enable_strict_thinking cache_limit_bytes",
    ),
    Seam(f"{_REASONER}:ReasonerGrammarObject.accept_token", uses="_num_accepted _awaits_opener reasoning_in_grammar"),
    Seam(f"{_REASONER}:ReasonerGrammarObject.fill_vocab_mask", uses="enable_token_filter _is_generation think_end_ids"),
    Seam(f"{_REASONER}:ReasonerGrammarObject._can_think_more", uses="max_think_tokens"),
    Seam(f"{_REQUEST}.update_finish_state", uses="to_finish"),
    Seam(f"{_REQUEST}._check_token_based_finish", uses="stop_token_ids eos_token_ids additional_stop_token_ids"),
    Seam(f"{_REQUEST}.set_finish_with_abort"),
    Seam("sglang.srt.managers.req_types:FINISH_ABORT"),
    Seam(
        "sglang.srt.constrained.torch_ops.token_filter_torch_ops:set_token_filter_torch",
        "vocab_mask token_ids batch_idx is_allowed reset_vocab_mask",
    ),
    Seam("sglang.srt.constrained.xgrammar_backend:_allocate_token_bitmask", "vocab_size batch_size"),
    Seam("sglang.srt.constrained.xgrammar_backend:_apply_token_bitmask", "logits vocab_mask"),
)


@cache
def switch_on() -> None:
    """SGLang's chat route keeps some tags from every back end but xgrammar, and drops schemas that xgrammar refuses."""
    check_seams("sglang", VERSIONS, API_SEAMS)
    vars(import_module(_TEMPLATES)).update(_json_compiles=lambda schema: True, _regex_compiles=lambda pattern: True)
    vars(import_module(_QWEN)).update(_compiles=lambda pattern: True)
    context = import_module("sglang.srt.runtime_context").RuntimeContext
    read = context.config_leaf

    @wraps(read)
    def config_leaf(self: Any, name: str) -> Any:
        """Only that route reads the back end's name in this way."""
        value = read(self, name)
        return "xgrammar" if name == "grammar_backend" and value == NAME else value

    context.config_leaf = config_leaf


def create_backend(server_args: Any, tokenizer: Any, vocab_size: int, eos_token_ids: Collection[int] | None) -> Any:
    """Raises `HostError`, which stops the server, in an SGLang that has changed."""
    check_seams("sglang", VERSIONS, SCHEDULER_SEAMS)
    from sglang.srt.runtime_context import get_serving

    from maskwright.integrations.sglang.admission import watch_requests
    from maskwright.integrations.sglang.backend import Backend, with_reasoning

    watch_requests()
    backend = Backend(get_serving(), server_args.revision, tokenizer, vocab_size, eos_token_ids or ())
    logger.info("Grammars use maskwright %s.", _core.VERSION)
    return with_reasoning(backend, get_serving(), tokenizer)
