"""Estimates when a workload's controller or the kubelet will next restart one of a job's pods."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from rankwire.kube.pod import OwnerReference
from rankwire.reporting.exits import find_failed_exits
from rankwire.reporting.job_view import JobView, parse_timestamp
from rankwire.workloads.registry import find_adapter

_CRASH_BACKOFF_PATTERN = re.compile(r"back-off (?:(?P<minutes>\d{1,4})m)?(?P<seconds>\d{1,4})s")


def find_next_restart_time(job: JobView) -> datetime | None:
    """Return the earliest future time at which a backoff in `job` expires, or None if there is none."""
    expiry_times = [*_list_replacement_times(job), *_list_container_restart_times(job)]
    if (stored := job.snapshot.supervisor_status) and stored.next_attempt_time:
        expiry_times.append(stored.next_attempt_time)
    next_time = min((time for time in expiry_times if time > job.snapshot_time), default=None)
    return datetime.fromtimestamp(next_time, UTC) if next_time else None


def _list_replacement_times(job: JobView) -> Iterable[float]:
    """Return, for each controller with unreplaced pods in `job`, the time at which its backoff expires."""
    consecutive_failures = Counter[OwnerReference | None]()
    finished_pods = [pod.summary for pod in job.pods if pod.summary.is_finished]
    for summary in sorted(finished_pods, key=lambda pod: (pod.finished_at or pod.created, pod.phase == "Succeeded")):
        if summary.phase == "Succeeded":
            consecutive_failures[summary.controller] = 0
        else:
            consecutive_failures[summary.controller] += 1
    replacement_times: dict[OwnerReference, float] = {}
    for pod in job.unreplaced_pods:
        controller = pod.summary.controller
        if controller is None or not (adapter := find_adapter(controller.api_version, controller.kind)):
            continue
        failure_count = consecutive_failures[controller]
        has_success = any(summary.phase == "Succeeded" for summary in pod.workload.pods)
        if controller.uid == pod.workload.reference.uid and not has_success:
            failure_count = max(failure_count, pod.workload.state.restarts)  # this count includes deleted pods
        delay = adapter.compute_replacement_delay(pod.stored.metadata, failure_count)
        if delay is not None:
            failure_time = max((failure.end_time for failure in find_failed_exits(pod)), default=0.0)
            replacement_times[controller] = max(replacement_times.get(controller, 0.0), failure_time + delay)
    return replacement_times.values()


def _list_container_restart_times(job: JobView) -> Iterator[float]:
    """Yield the time at which the kubelet restarts each container of `job` that is in CrashLoopBackOff."""
    for container in (*pod.containers for pod in job.pods if pod.summary.is_live):
        waiting = container.state.get("waiting")
        termination = container.last_termination
        if waiting and termination and (backoff := _CRASH_BACKOFF_PATTERN.search(waiting.message)):
            yield parse_timestamp(termination.finished_at) + 60 * int(backoff["minutes"] or 0) + int(backoff["seconds"])
