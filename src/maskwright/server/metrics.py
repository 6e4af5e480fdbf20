"""What /metrics reports. Each server has a registry of its own."""

from __future__ import annotations

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from maskwright.decoding.decoder import Decoder
from maskwright.vocabulary import Vocabulary

_SECONDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)


class Metrics:
    def __init__(self, decoder: Decoder, vocabulary: Vocabulary) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("maskwright_requests", "Requests that ended", ["route", "status"], registry=registry)
        self.prompt_tokens = Counter("maskwright_prompt_tokens", "Tokens in accepted prompts", registry=registry)
        self.generated_tokens = Counter("maskwright_generated_tokens", "Tokens in replies", registry=registry)
        self.preparation = Histogram(
            "maskwright_prepare_seconds", "Rendering and compiling a request", buckets=_SECONDS, registry=registry
        )
        self.first_token = Histogram(
            "maskwright_first_token_seconds", "From a request to its first token", buckets=_SECONDS, registry=registry
        )
        for name, meaning, read in (
            ("running", "Replies that hold a lane", lambda: decoder.running),
            ("waiting", "Replies that wait for one", lambda: decoder.waiting),
            ("cache_bytes", "States and token sets that grammars share", lambda: vocabulary.native.cached_bytes),
        ):
            Gauge(f"maskwright_{name}", meaning, registry=registry).set_function(read)
