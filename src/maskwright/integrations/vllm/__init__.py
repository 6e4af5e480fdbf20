"""maskwright as vLLM's only back end for structured outputs.

vLLM has no registry of back ends, so `switch_on` replaces parts of it, once it has checked them. `manager` serves the
engine's process, with the grammars of `backend`. The rest is for the API's process, where vLLM asks xgrammar whether
it likes a spec, and refuses or drops what it does not."""

from __future__ import annotations

from copy import copy
from functools import cache, wraps
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from maskwright.integrations.hosting.seams import Seam, check_seams
from maskwright.integrations.vllm import cohere

NAME = "maskwright"
VERSIONS = "0.35.0"

_OUTPUT = "vllm.v1.structured_output"
_MANAGER = f"{_OUTPUT}:StructuredOutputManager"
_TEMPLATES = "vllm.parser.response_template_grammar"

SEAMS = (
    Seam("vllm.sampling_params:SamplingParams.verify", uses="_validate_structured_outputs"),
    Seam(
        "vllm.sampling_params:SamplingParams._validate_structured_outputs",
        "self model_config structured_outputs_config tokenizer",
        uses="validate_xgrammar_grammar _backend",
    ),
    Seam("vllm.sampling_params:SamplingParams.all_stop_token_ids"),
    Seam("vllm.v1.request:Request.num_output_tokens"),
    Seam("vllm.parser.abstract_parser:_xgrammar_supports", uses="validate_xgrammar_grammar"),
    Seam(f"{_TEMPLATES}:_json_compiles", "schema"),
    Seam(f"{_TEMPLATES}:_regex_compiles", "pattern"),
    Seam(f"{_OUTPUT}.backend_xgrammar:validate_xgrammar_grammar", "sampling_params"),
    Seam(
        f"{_OUTPUT}.backend_types:StructuredOutputBackend.compile_grammar",
        "self request_type grammar_spec stop_token_ids",
    ),
    Seam(f"{_OUTPUT}.backend_types:StructuredOutputGrammar.accept_tokens", "self request_id tokens"),
    Seam(f"{_OUTPUT}.backend_types:StructuredOutputGrammar.fill_bitmask", "self bitmask batch_index"),
    Seam(f"{_OUTPUT}.utils:allocate_token_bitmask", "num_rows vocab_size"),
    Seam(f"{_OUTPUT}.utils:strip_speculative_padding", "token_ids"),
    Seam(
        f"{_MANAGER}.__init__", "self vllm_config", uses="backends executor reasoner_cls _use_async_grammar_compilation"
    ),
    Seam(f"{_MANAGER}.grammar_init", "self request", uses="_get_backend _create_grammar executor"),
    Seam(f"{_MANAGER}._get_backend", "self backend_name"),
    Seam(f"{_MANAGER}._create_grammar", "request backend", uses="structured_output_key"),
    Seam(f"{_MANAGER}._get_reasoner", "self request"),
    Seam(f"{_MANAGER}._get_constraint_bounds", "self request spec_tokens spec_tokens_committed"),
    Seam(f"{_MANAGER}._masked_reasoning_ends", "self request"),
    Seam(f"{_MANAGER}._fill_bitmasks", "self batch", uses="_grammar_bitmask"),
    Seam(f"{_MANAGER}.accept_tokens", "self request new_token_ids", uses="_get_constraint_bounds reasoning_ended"),
    Seam(
        f"{_MANAGER}.grammar_bitmask",
        "self requests structured_output_request_ids scheduled_spec_decode_tokens",
        uses="_get_constraint_bounds _grammar_bitmask num_speculative_tokens",
    ),
)


@cache
def switch_on() -> None:
    """Raises `HostError`, and changes nothing, in a vLLM that has changed."""
    has_cohere = find_spec("cohere_melody") is not None  # Without it that parser cannot be imported.
    check_seams("vllm", VERSIONS, [*SEAMS, *cohere.SEAMS] if has_cohere else SEAMS)
    from maskwright.integrations.vllm.manager import Manager

    # The engine may already hold the class under a name of its own, so it is the class that must give way.
    import_module(_OUTPUT).StructuredOutputManager.__new__ = lambda *arguments, **options: object.__new__(Manager)
    # The engine compiles every spec, and refuses what it must with the place.
    vars(import_module(f"{_OUTPUT}.backend_xgrammar")).update(validate_xgrammar_grammar=lambda sampling_params: None)
    vars(import_module(_TEMPLATES)).update(_json_compiles=lambda schema: True, _regex_compiles=lambda pattern: True)
    _claim_requests(import_module("vllm.sampling_params").SamplingParams)
    if has_cohere:
        cohere.keep_schemas(import_module(cohere.MODULE))


def _claim_requests(params_class: Any) -> None:
    validate = params_class._validate_structured_outputs

    @wraps(validate)
    def claim(self: Any, model_config: Any, structured_outputs_config: Any, tokenizer: Any) -> None:
        if structured_outputs_config is None or self.structured_outputs is None:
            return
        # Under this name vLLM makes its general checks, and asks no back end but the one that is silenced.
        config = copy(structured_outputs_config)
        config.backend, self.structured_outputs._backend = "xgrammar", None
        validate(self, model_config, config, tokenizer)
        self.structured_outputs._backend = NAME

    params_class._validate_structured_outputs = claim
