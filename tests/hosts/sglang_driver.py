"""SGLang's grammar manager, driven as its scheduler drives it but without a model."""

import itertools
from array import array
from contextlib import ExitStack
from types import SimpleNamespace

import torch
from sglang.srt.constrained.base_grammar_backend import InvalidGrammarObject
from sglang.srt.constrained.grammar_manager import GrammarManager
from sglang.srt.managers.req import Req
from sglang.srt.managers.req_types import FINISH_ABORT
from sglang.srt.managers.scheduler_components.request_list import IndexedReqList, ListKind, move
from sglang.srt.plugins import load_plugins
from sglang.srt.runtime_context import get_context, get_parallel
from sglang.srt.sampling.grammar_mask import _generate_token_bitmask, build_grammar_mask
from sglang.srt.sampling.sampling_params import SamplingParams
from transformers import AutoConfig, AutoTokenizer

_FIELDS = {"json": "json_schema", "grammar": "ebnf"}


class Driver:
    def __init__(self, folder, backend="maskwright", drafts=0, reasoning_parser=None, compact=False, **arguments):
        """SGLang needs no warning of `drafts`. `arguments` are those of its server."""
        load_plugins()
        self.tokenizer, self.size = AutoTokenizer.from_pretrained(folder), AutoConfig.from_pretrained(folder).vocab_size
        self.tokenizer.additional_stop_token_ids = None
        self._context = ExitStack()
        server_args = self._context.enter_context(
            get_context().override_server_args(
                grammar_backend=backend,
                tokenizer_path=folder,
                reasoning_parser=reasoning_parser,
                constrained_json_disable_any_whitespace=compact,
                **arguments,
            )
        )
        self._context.enter_context(get_parallel().override(pp_rank=0, tp_rank=0))
        scheduler = SimpleNamespace(
            server_args=server_args,
            tokenizer=self.tokenizer,
            model_config=SimpleNamespace(
                vocab_size=self.size, hf_eos_token_id={self.tokenizer.eos_token_id}, think_end_ids=None
            ),
            dp_tp_cpu_group=None,
            dp_tp_group=SimpleNamespace(world_size=1, first_rank=0, is_first_rank=True),
            pp_group=None,
        )
        self.manager = GrammarManager(scheduler)
        self.backend = self.manager.grammar_backend
        self._numbers = itertools.count()

    def request(self, kind, spec, options=None, max_tokens=1000, stop_ids=(), reasons=False):
        params = SamplingParams(
            max_new_tokens=max_tokens,
            stop_token_ids=set(stop_ids),
            custom_params=options,
            **{_FIELDS.get(kind, kind): spec},
        )
        params.normalize(self.tokenizer)
        request = Req(str(next(self._numbers)), "", array("q", [1]), params, require_reasoning=reasons)
        request.tokenizer, request.vocab_size = self.tokenizer, self.size
        return request

    def admit(self, request):
        """Raises `ValueError` where the client would get a 400."""
        if self.manager.process_req_with_grammar(request):
            request.grammar.exception()
            move(self.manager.get_ready_grammar_requests(), IndexedReqList(ListKind.GRAMMAR, abort=None))
        if request.to_finish is not None:
            assert request.to_finish.status_code == 400
            raise ValueError(request.to_finish.message)
        return request

    def compile_here(self, request):
        """As `admit` for a schema, but without the hop to the host's pool of threads."""
        request.grammar = self.backend._init_value_dispatch(("json", request.sampling_params.json_schema), False)
        if isinstance(request.grammar, InvalidGrammarObject):
            raise ValueError(request.grammar.error_message)
        self.manager._apply_request_reasoning_config(request)
        return request

    def fill(self, requests):
        grammars = [request and request.grammar for request in requests]
        return build_grammar_mask(grammars, vocab_size=self.size, device="cpu").vocab_mask.numpy()

    def fill_tree(self, request, tokens, children, siblings):
        """Node 0 is the token that was last accepted."""
        tree = [torch.tensor([part]) for part in (children, siblings, tokens)]
        return _generate_token_bitmask([request.grammar], *tree, self.size)[0].numpy()

    def fill_chain(self, request, draft):
        return self.fill_tree(request, [0, *draft], [*range(1, len(draft) + 1), -1], [-1] * (len(draft) + 1))

    def accept(self, request, tokens):
        """False where the request would end with an error."""
        self.record(request, tokens)
        return self.advance(request, tokens)

    def record(self, request, tokens):
        request.output_ids.extend(tokens)

    def advance(self, request, tokens):
        try:
            for token in tokens:
                request.grammar.accept_token(token)
        except ValueError:
            return False
        return not isinstance(request.to_finish, FINISH_ABORT)

    def close(self):
        self._context.close()
