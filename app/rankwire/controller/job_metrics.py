"""The metrics of each supervised job. Every scrape computes them from the stored statuses, so all replicas agree."""

import time
from collections.abc import Iterator, Sequence

from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from rankwire.controller.pod_cache import PodCache
from rankwire.controller.status_cache import StatusCache
from rankwire.status.pods import PodSummary
from rankwire.status.progress import extend_progress, find_current_stall, get_goodput, get_seconds_by_activity
from rankwire.supervisor.notices import FailureReason
from rankwire.supervisor.progress import StallKind
from rankwire.supervisor.status import SupervisorStatus

# Prometheus attaches its own `job` and `namespace` to every series of a target.
_LABELS = ("job_namespace", "job_name")


class JobCollector(Collector):
    """The collector of the series of each job in `status_cache`. It runs in the metrics server's threads."""

    def __init__(self, status_cache: StatusCache, pod_cache: PodCache) -> None:
        self._status_cache = status_cache
        self._pod_cache = pod_cache

    def collect(self) -> Iterator[Metric]:
        families = _JobFamilies()
        # With an incomplete pod cache, a running job would appear to have no leader.
        if self._pod_cache.synced.is_set():
            for key, status in self._status_cache.list_summaries():
                families.add_job(key, status, tuple(self._pod_cache.get_pods(key)))
        yield from vars(families).values()


class _JobFamilies:
    """The metric families of one scrape."""

    def __init__(self) -> None:
        self._restarts = CounterMetricFamily(
            "rankwire_job_restarts", "Number of restarts, by the cause of the first failure", labels=[*_LABELS, "cause"]
        )
        self._steps = CounterMetricFamily(
            "rankwire_job_steps", "Number of optimizer steps, including repeated steps", labels=_LABELS
        )
        self._step_seconds = GaugeMetricFamily(
            "rankwire_job_step_seconds", "Median duration of the latest steps", labels=_LABELS
        )
        self._goodput = GaugeMetricFamily(
            "rankwire_job_goodput_ratio", "Share of the time since the first start spent training", labels=_LABELS
        )
        # This is a gauge, because a report can move seconds that were charged to training to a stall.
        self._activity_seconds = GaugeMetricFamily(
            "rankwire_job_activity_seconds", "Time since the first start, by activity", labels=[*_LABELS, "activity"]
        )
        self._stalled = GaugeMetricFamily("rankwire_job_stalled", "1 while the job is stalled", labels=_LABELS)
        self._straggler = GaugeMetricFamily("rankwire_job_straggler", "1 while the job has a straggler", labels=_LABELS)

    def add_job(self, labels: Sequence[str], status: SupervisorStatus, pods: Sequence[PodSummary]) -> None:
        """Add the samples of the job that has `status` and `pods`."""
        restart_counts = {entry.reason: entry.count for entry in status.history.cause_counts}
        for reason in FailureReason:  # `increase` misses the first restart unless the series starts at 0
            self._restarts.add_metric([*labels, reason.name.lower()], restart_counts.get(reason, 0))
        # A job without unfinished pods may have ended with no final report, so its time does not advance.
        is_active = any(not pod.is_finished for pod in pods)
        progress = extend_progress(status, pods, time.time()) if is_active else status.progress
        if progress is None:
            return
        self._steps.add_metric(labels, progress.step_count)
        if progress.step_seconds:
            self._step_seconds.add_metric(labels, progress.step_seconds)
        if (goodput := get_goodput(progress)) is not None:
            self._goodput.add_metric(labels, goodput)
        for activity, seconds in get_seconds_by_activity(progress).items():
            self._activity_seconds.add_metric([*labels, activity], seconds)
        stall = find_current_stall(status, pods)
        self._stalled.add_metric(labels, bool(stall and stall.kind is StallKind.STALLED))
        self._straggler.add_metric(labels, bool(stall and stall.kind is StallKind.STRAGGLER))
