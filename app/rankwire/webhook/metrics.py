"""The webhook's Prometheus metrics. Every label has a fixed set of values, which bounds cardinality."""

from collections.abc import Callable
from typing import NamedTuple

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from rankwire.webhook.review import ReviewResult

_DURATION_BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 5)


class _ReviewRecorder(NamedTuple):
    increment_count: Callable[[], None]
    observe_duration: Callable[[float], None]


class Metrics:
    """The webhook's Prometheus registry and collectors."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._review_count = Counter(
            "rankwire_reviews", "Admission reviews handled", ["webhook", "outcome", "plugin"], registry=self.registry
        )
        self._review_duration = Histogram(
            "rankwire_review_duration_seconds",
            "Duration of admission reviews",
            ["webhook"],
            buckets=_DURATION_BUCKETS,
            registry=self.registry,
        )
        self._owner_read_count = Counter(
            "rankwire_owner_reads", "API reads of pods' owners", ["result"], registry=self.registry
        )
        self.certificate_expiry = Gauge(
            "rankwire_certificate_expiry_timestamp_seconds",
            "Expiry time of the serving certificate",
            registry=self.registry,
        )
        # Cached by label values, because `labels()` is slower than recording a sample.
        self._recorders: dict[tuple[str, str, str], _ReviewRecorder] = {}

    def record_review(self, webhook: str, result: ReviewResult, duration_seconds: float) -> None:
        """Count `result` under `webhook`, and add `duration_seconds` to the histogram."""
        labels = (webhook, result.outcome, result.plugin)
        recorder = self._recorders.get(labels)
        if recorder is None:
            recorder = _ReviewRecorder(
                increment_count=self._review_count.labels(*labels).inc,
                observe_duration=self._review_duration.labels(webhook).observe,
            )
            self._recorders[labels] = recorder
        recorder.increment_count()
        recorder.observe_duration(duration_seconds)

    def record_owner_read(self, result: str) -> None:
        """Count an owner read with `result`: `found`, `missing`, `error` or `shed`."""
        self._owner_read_count.labels(result).inc()
