"""What /metrics reports. Each server has a registry of its own."""

from __future__ import annotations

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from maskwright.decoding.decoder import Decoder
from maskwright.vocabulary import Vocabulary

_SECONDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)


class Metrics:
    def __init__(self, decoder: Decoder, vocabulary: Vocabulary) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("maskwright_requests", "Requests that ended", ["route", "status"], registry=registry)
        self.prompt_tokens = Counter("maskwright_prompt_tokens", "Tokens in accepted prompts", registry=registry)
        self.cached_tokens = Counter("maskwright_cached_tokens", "Prompt tokens not read again", registry=registry)
        self.generated_tokens = Counter("maskwright_generated_tokens", "Tokens in replies", registry=registry)
        self.preparation = Histogram(
            "maskwright_prepare_seconds", "Rendering and compiling a request", buckets=_SECONDS, registry=registry
        )
        self.first_token = Histogram(
            "maskwright_first_token_seconds", "From a request to its first token", buckets=_SECONDS, registry=registry
        )
        registry.register(_Readings(decoder, vocabulary))


class _Readings(Collector):
    """What others count for themselves."""

    def __init__(self, decoder: Decoder, vocabulary: Vocabulary) -> None:
        self._decoder, self._vocabulary = decoder, vocabulary

    def collect(self) -> Iterator[Metric]:
        decoder, drafter = self._decoder, self._decoder.lanes.drafter
        yield GaugeMetricFamily("maskwright_running", "Replies that hold a lane", decoder.running)
        yield GaugeMetricFamily("maskwright_waiting", "Replies that wait for one", decoder.waiting)
        shared = self._vocabulary.native.cached_bytes
        yield GaugeMetricFamily("maskwright_cache_bytes", "States and token sets that grammars share", shared)
        prompts = prefixes.size if (prefixes := decoder.lanes.caches.prefixes) else 0
        yield GaugeMetricFamily("maskwright_prompt_cache_bytes", "What the prompt cache holds on this rank", prompts)
        yield CounterMetricFamily("maskwright_drafted_tokens", "Tokens in drafts", drafter.drafted)
        yield CounterMetricFamily("maskwright_kept_tokens", "Tokens in drafts that were then drawn", drafter.kept)
