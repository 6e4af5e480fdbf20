"""vLLM's manager of structured outputs, driven as its scheduler drives it but without a model."""

import itertools
from concurrent.futures import Future
from types import SimpleNamespace
from unittest import mock

from transformers import AutoConfig
from vllm.config import StructuredOutputsConfig
from vllm.sampling_params import SamplingParams, StructuredOutputsParams
from vllm.tokenizers import get_tokenizer
from vllm.v1 import structured_output
from vllm.v1.request import Request

from maskwright.integrations.vllm.manager import Manager

_STOCK_NAMES = {"xgrammar": "xgrammar", "llguidance": "guidance"}


class Driver:
    def __init__(self, folder, backend="maskwright", drafts=0, reasoning_parser="", compact=False):
        self.tokenizer, self.name = get_tokenizer(folder), _STOCK_NAMES.get(backend, backend)
        model = AutoConfig.from_pretrained(folder)
        config = SimpleNamespace(
            parallel_config=SimpleNamespace(distributed_executor_backend="uni"),
            scheduler_config=SimpleNamespace(max_num_seqs=256),
            speculative_config=SimpleNamespace(num_speculative_tokens=drafts) if drafts else None,
            num_speculative_tokens=drafts,
            structured_outputs_config=StructuredOutputsConfig(
                backend="xgrammar", reasoning_parser=reasoning_parser, disable_any_whitespace=compact
            ),
            model_config=SimpleNamespace(
                skip_tokenizer_init=False,
                is_diffusion=False,
                tokenizer=folder,
                tokenizer_revision=None,
                max_model_len=4096,
                hf_config=model,
                get_vocab_size=lambda: model.vocab_size,
            ),
        )
        make = Manager if backend == "maskwright" else structured_output.StructuredOutputManager
        with mock.patch.object(structured_output, "cached_tokenizer_from_config", return_value=self.tokenizer):
            self.manager = make(config)
        self.backend = self.manager._get_backend(self.name)
        self._numbers = itertools.count()

    def request(self, kind, spec, options=None, max_tokens=1000, stop_ids=(), reasons=False):
        constraint = StructuredOutputsParams(**{kind: spec})
        constraint._backend = self.name
        params = SamplingParams(
            structured_outputs=constraint, max_tokens=max_tokens, stop_token_ids=list(stop_ids), extra_args=options
        )
        params.update_from_generation_config({}, self.tokenizer.eos_token_id)
        return Request(str(next(self._numbers)), [1], params, None, reasoning_ended=not reasons)

    def admit(self, request):
        """Raises `ValueError` where the client would get a 400."""
        self.manager.grammar_init(request)
        pending = request.structured_output_request._grammar
        if isinstance(pending, Future) and (error := pending.exception()):
            raise ValueError(str(error))
        return request

    def compile_here(self, request):
        """As `admit`, but without the hop to the host's pool of threads."""
        request.structured_output_request.grammar = self.manager._create_grammar(request, self.backend)
        return request

    def fill(self, requests):
        by_name = {request.request_id: request for request in requests}
        return self.manager.grammar_bitmask(by_name, list(by_name), {})

    def fill_chain(self, request, draft):
        name = request.request_id
        return self.manager.grammar_bitmask({name: request}, [name], {name: draft})[: len(draft) + 1]

    def accept(self, request, tokens):
        """False where the request would end with an error."""
        self.record(request, tokens)
        return self.advance(request, tokens)

    def record(self, request, tokens):
        request.append_output_token_ids(tokens)

    def advance(self, request, tokens):
        return self.manager.accept_tokens(request, tokens)

    def close(self):
        self.manager.clear_backend()
