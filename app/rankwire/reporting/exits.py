"""Extracts failures from pod statuses, and selects the candidates for a job's first failure."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rankwire.reporting.job_view import JobView, PodView, parse_timestamp
from rankwire.reporting.log_analysis import MAX_EXIT_DELAY_SECONDS

# Failures further apart than the maximum backoff plus a rendezvous timeout have separate causes.
_INCIDENT_GAP_SECONDS = 3600
_GENERIC_REASONS = ("", "Error", "Completed")


class FailedExit(NamedTuple):
    """One failure of a container, or of a whole pod if `container_name` is empty."""

    pod: PodView
    end_time: float
    reason: str  # such as OOMKilled or Evicted; empty for an ordinary non-zero exit
    message: str
    container_name: str = ""
    is_previous: bool = False  # the container has restarted since this failure
    start_time: float = 0.0
    exit_code: int | None = None

    @property
    def description(self) -> str:
        if self.reason == "OOMKilled":
            return "ran out of memory (OOMKilled)"
        if self.reason:
            return f"failed ({self.reason}: {self.message})" if self.message else f"failed ({self.reason})"
        if self.exit_code is None:
            return "failed"
        if self.container_name == self.pod.main_container.name:
            return f"exited with code {self.exit_code}"
        return f"had its container {self.container_name} exit with code {self.exit_code}"


def find_failed_exits(pod: PodView) -> Iterator[FailedExit]:
    """Yield the failures that the status of `pod` still records."""
    if not pod.summary.has_failed:
        return
    status = pod.stored.status
    disruptions = (
        condition
        for condition in status.conditions
        if condition.type == "DisruptionTarget" and condition.status == "True"
    )
    cause = next(disruptions, status)
    pod_reason = "" if pod.summary.is_live else status.reason or cause.reason
    failed_runs = list(status.find_failed_runs(pod.main_container))
    if not failed_runs:
        yield FailedExit(pod=pod, end_time=_get_last_transition_time(pod), reason=pod_reason, message=cause.message)
    for container, termination in failed_runs:
        container_reason = "" if termination.reason in _GENERIC_REASONS else termination.reason
        yield FailedExit(
            pod=pod,
            end_time=parse_timestamp(termination.finished_at) or _get_last_transition_time(pod),
            reason=pod_reason or container_reason,
            message=cause.message if pod_reason else termination.message,
            container_name=container.name,
            is_previous=termination is container.last_termination and "waiting" not in container.state,
            start_time=parse_timestamp(termination.started_at),
            exit_code=termination.exit_code,
        )


def _get_last_transition_time(pod: PodView) -> float:
    timestamps = (condition.last_transition_time or "" for condition in pod.stored.status.conditions)
    return parse_timestamp(max(timestamps, default="") or pod.summary.created)


def find_failure_candidates(job: JobView) -> list[FailedExit]:
    """Return the failures that may have started the latest incident of `job`: one per pod, most probable first."""
    failures = [*find_failed_exits(pod) for pod in job.pods if not _is_stopped_intentionally(job, pod)]
    if not failures:
        return []
    incident = _select_latest_incident(sorted(failures, key=lambda failure: failure.end_time))
    incident_start = incident[0].end_time
    candidates: dict[PodView, FailedExit] = {}
    for failure in incident:
        if failure.start_time <= incident_start and failure.end_time <= incident_start + MAX_EXIT_DELAY_SECONDS:
            candidates.setdefault(failure.pod, failure)
    code_counts = Counter(failure.exit_code for failure in candidates.values())
    return sorted(
        candidates.values(), key=lambda failure: (not failure.reason, code_counts[failure.exit_code], failure.end_time)
    )


def _is_stopped_intentionally(job: JobView, pod: PodView) -> bool:
    has_job_succeeded = job.status.outcome is not None and job.status.outcome.succeeded
    return pod.summary.is_deleting and (has_job_succeeded or pod.workload.state.phase in ("suspended", "succeeded"))


def _select_latest_incident(failures: Sequence[FailedExit]) -> Sequence[FailedExit]:
    """Return the suffix of the sorted `failures` after the last gap longer than `_INCIDENT_GAP_SECONDS`."""
    for index in range(len(failures) - 1, 0, -1):
        if failures[index].end_time - failures[index - 1].end_time > _INCIDENT_GAP_SECONDS:
            return failures[index:]
    return failures
